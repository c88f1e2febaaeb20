//! A module call seen from both sides, and what has to change in code that crosses it.

pub(super) mod addresses;
mod constraint;
mod conversion;
mod excerpts;
pub(super) mod names;
pub(super) mod paths;
pub(super) mod phrase;
pub(super) mod providers;
pub(super) mod typing;

use std::ops::Range;
use std::sync::Arc;

pub(super) use self::constraint::TYPED_BY_CONDITIONAL;
pub(super) use self::excerpts::{Additions, Excerpts};
use super::Refusal;
use crate::address::{Kind, Name, Path, Step};
use crate::diagnostic::Diagnostic;
use crate::project::{Caller, Project};
use crate::semantic::{Config, Declaration};
use crate::syntax::{Attribute, File};

pub(super) struct Boundary<'c> {
    /// The module that has the call.
    pub outer: &'c Config,
    /// The module that is called. It has no files if it is new.
    pub inner: &'c Config,
    pub name: Arc<Name>,
    /// `None` if the call is still to be written.
    pub call: Option<Declaration<'c>>,
}

impl<'c> Boundary<'c> {
    /// The call at the end of a path, whose module is the user's to edit.
    pub(super) fn find(config: &'c Config, path: &[Step]) -> Result<Self, Refusal> {
        let call = super::target::find(config, path)?.block;
        let no_call = || Refusal::reason(format!("{} is not a module call", call.name));
        if call.name.kind != Kind::Module {
            return Err(no_call().help("name one, such as module.network").into());
        }
        super::target::module(config, path)?;
        let outer = config.descend(&path[..path.len() - 1]).ok_or_else(no_call)?;
        let inner = config.descend(path).ok_or_else(no_call)?;
        if let Some((file, block)) = call.body.layers().nth(1) {
            let reason = Refusal::reason(format!("an override file changes {}", call.name));
            let help = "merge the override into the call first";
            return Err(reason.at(file.locate(block.span.clone())).help(help).into());
        }
        native_only(call.file, &call.block.span, &call.name.to_string())?;
        Ok(Self { outer, inner, name: call.name.clone(), call: Some(call) })
    }

    /// What the call says, by the name of a variable or of a meta-argument.
    pub(super) fn argument(&self, name: &str) -> Option<(&'c File, &'c Attribute)> {
        self.call?.body.attribute(name)
    }

    /// The entries of the call's `depends_on`.
    pub(super) fn dependencies(&self) -> Vec<String> {
        let Some((file, list)) = self.argument("depends_on") else { return Vec::new() };
        list.value.children().iter().map(|entry| file.source(&entry.span).to_owned()).collect()
    }

    /// The address of a block of the inner module, as the outer one spells it.
    pub(super) fn inside(&self, name: &Arc<Name>) -> Path {
        Path::join(&path_of(&self.name), &path_of(name))
    }

    /// Whatever else runs the inner module, anywhere in the repository.
    pub(super) fn other_callers<'p>(&self, project: &'p Project) -> Vec<Caller<'p>> {
        let mut callers = project.callers(&self.inner.module.dir);
        callers.retain(|caller| {
            !matches!(caller, Caller::Call { module, call }
                if *call.name == self.name && module.dir == self.outer.module.dir)
        });
        callers
    }

    pub(super) fn refusal(&self, message: String) -> Diagnostic {
        let location = self.call.map(|call| call.file.locate(call.block.span.clone()));
        Refusal::reason(message).at(location)
    }
}

pub(super) fn path_of(name: &Arc<Name>) -> Path {
    vec![Step { name: name.clone(), key: None }].into()
}

/// Whether objects stand behind a block, which a `depends_on` on its module waits for.
pub(super) fn holds_objects(name: &Name) -> bool {
    matches!(name.kind, Kind::Managed | Kind::Module)
}

/// References in JSON can follow a block, but blocks are only written in the native syntax.
pub(super) fn native_only(file: &File, span: &Range<usize>, what: &str) -> Result<(), Refusal> {
    if !file.is_json() {
        return Ok(());
    }
    let reason =
        Refusal::reason(format!("{what} is written in JSON")).at(file.locate(span.clone()));
    Err(reason.help("write it in a .tf file first, or change the program that makes it").into())
}
