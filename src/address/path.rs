//! Runs of steps, which addresses are made of.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::str::FromStr;
use std::sync::LazyLock;

use triomphe::ThinArc;

use super::{Address, Key, Kind, Parser, Step};
use crate::error::Error;

/// Any run of steps: the root module (none), a module, a resource or one instance of either.
///
/// It is one word wide, since every entry, move and block holds several.
#[derive(Clone)]
pub(crate) struct Path(ThinArc<(), Step>);

impl Path {
    pub(super) fn of(steps: impl ExactSizeIterator<Item = Step>) -> Self {
        Self(ThinArc::from_header_and_iter((), steps))
    }

    pub(crate) fn join(head: &[Step], tail: &[Step]) -> Self {
        let step = |at: usize| head.get(at).unwrap_or_else(|| &tail[at - head.len()]).clone();
        Self::of((0..head.len() + tail.len()).map(step))
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        self.last()?.key.as_ref()
    }

    /// The same path with another key on its last step.
    pub(crate) fn with_key(&self, key: Option<Key>) -> Self {
        match self.split_last() {
            Some((last, head)) => Self::join(head, &[last.with_key(key)]),
            None => self.clone(),
        }
    }

    /// The path as the configuration knows it, with no keys at all.
    pub(crate) fn without_keys(&self) -> Self {
        Self::of(self.iter().map(|step| step.with_key(None)))
    }

    pub(crate) fn is_module(&self) -> bool {
        self.last().is_none_or(|step| step.name.kind == Kind::Module)
    }

    /// The address of a resource instance, unless the path ends at a module.
    pub(crate) fn into_address(self) -> Option<Address> {
        (!self.is_module()).then_some(Address(self))
    }

    /// Whether `steps` is this, or inside it. A last step with no key covers every key.
    pub(crate) fn covers(&self, steps: &[Step]) -> bool {
        let Some((last, head)) = self.split_last() else { return true };
        steps.starts_with(head)
            && steps.get(head.len()).is_some_and(|step| {
                step.name == last.name && (last.key.is_none() || last.key == step.key)
            })
    }
}

impl Deref for Path {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0.slice
    }
}

impl Borrow<[Step]> for Path {
    fn borrow(&self) -> &[Step] {
        self
    }
}

impl From<Vec<Step>> for Path {
    fn from(steps: Vec<Step>) -> Self {
        Self::of(steps.into_iter())
    }
}

impl From<&[Step]> for Path {
    fn from(steps: &[Step]) -> Self {
        Self::of(steps.iter().cloned())
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Vec::from_iter(steps).into()
    }
}

impl FromStr for Path {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Parser::default().path(text.trim())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Step { name, key }) in self.iter().enumerate() {
            if position > 0 {
                f.write_str(".")?;
            }
            name.fmt(f)?;
            key.iter().try_for_each(|key| key.fmt(f))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Default for Path {
    fn default() -> Self {
        static ROOT: LazyLock<Path> = LazyLock::new(|| Path::of(std::iter::empty()));
        ROOT.clone()
    }
}

// These go by the steps alone, as `Borrow` requires.

impl PartialEq for Path {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr() == other.0.ptr() || **self == **other
    }
}

impl Eq for Path {}

impl Hash for Path {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl Ord for Path {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(&**other)
    }
}

impl PartialOrd for Path {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
