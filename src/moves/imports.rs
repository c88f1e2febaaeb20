//! Where an `import` block puts its objects.

use std::fmt;

use crate::address::{Address, Kind, Path, Step};
use crate::syntax::Block;
use crate::syntax::expr::{Expr, leading_name};

pub(crate) enum ImportTarget {
    Instance(Address),
    /// The resource, without keys. `for_each` or an expression says which instances, if any.
    Computed(Path),
}

impl ImportTarget {
    /// `None` if `to` is no address of a resource.
    pub(crate) fn read(block: &Block) -> Option<Self> {
        let to = block.body.value("to")?;
        match to.as_path() {
            Some(path) if block.body.value("for_each").is_none() => {
                path.into_address().map(Self::Instance)
            }
            Some(path) => Some(Self::Computed(path.without_keys())),
            None => resource_of(to).map(Self::Computed),
        }
    }
}

fn resource_of(address: &Expr) -> Option<Path> {
    let (mut root, mut accesses) = address.reference()?;
    let mut steps = Vec::new();
    loop {
        let (name, rest) = leading_name(root, accesses)?;
        let is_module = name.kind == Kind::Module;
        steps.push(Step { name, key: None });
        if !is_module {
            return Some(steps.into());
        }
        let next = rest.iter().position(|access| access.attribute().is_some())?;
        (root, accesses) = (rest[next].attribute()?, &rest[next + 1..]);
    }
}

impl fmt::Display for ImportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instance(address) => address.fmt(f),
            Self::Computed(resource) => resource.fmt(f),
        }
    }
}
