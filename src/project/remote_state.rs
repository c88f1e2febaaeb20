//! Which root's state a `terraform_remote_state` block reads.

use super::{Project, Root, STATE_SETTINGS};
use crate::semantic::{Declaration, Module};
use crate::syntax::expr::Expr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reads {
    No,
    /// The code does not show it, as when a key is computed.
    Perhaps,
    Yes,
}

impl Project {
    /// `data` is a block of `module`.
    pub(crate) fn reads_state(&self, module: &Module, data: Declaration<'_>, root: &Root) -> Reads {
        if !matches!(&*data.name.type_name, "terraform_remote_state" | "tfe_outputs") {
            return Reads::No;
        }
        let config = data.body.value("config").map_or(&[][..], Expr::entries);
        let nested = config.iter().flat_map(|(_, value)| value.entries());
        let given = |name: &str| {
            let mut entries = config.iter().chain(nested.clone());
            let (_, value) = entries.find(|(key, _)| key.as_text() == Some(name))?;
            value.as_text()
        };
        let is_root = self.roots().iter().any(|own| own.dir() == module.dir);
        if let Some(own) = self.local_state_file(&root.view).filter(|_| !root.is_unit) {
            return match (data.body.value("backend").and_then(Expr::as_text), given("path")) {
                (Some("local"), Some(path)) if is_root => {
                    if self.origin().join(&module.dir, path.as_ref()) == own {
                        Reads::Yes
                    } else {
                        Reads::No
                    }
                }
                _ => Reads::Perhaps,
            };
        }
        let own = &root.view.config.module;
        let backends = own.settings("backend").chain(own.settings("cloud")).map(|(_, block)| block);
        let bodies = backends.flat_map(|block| block.body.blocks.iter().chain([block]));
        let settings = bodies.flat_map(|block| &block.body.attributes);
        let both =
            settings.filter_map(|it| Some((&*it.name, it.value.as_text()?, given(&it.name)?)));
        let (telling, others): (Vec<_>, Vec<_>) =
            both.partition(|(name, ..)| STATE_SETTINGS.contains(name));
        match telling.first() {
            // A workspace's key is the default one's, behind a prefix.
            Some((_, own, read)) if root.backends.is_empty() && !read.ends_with(own) => Reads::No,
            Some((_, own, read))
                if own == read && others.iter().all(|(_, own, read)| own == read) =>
            {
                Reads::Yes
            }
            _ => Reads::Perhaps,
        }
    }
}
