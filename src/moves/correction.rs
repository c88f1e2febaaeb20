//! What a block should say instead, in addresses that can be pasted where it stands.

use super::{End, Statement};
use crate::address::{Address, Path, Step};

impl Statement {
    /// The steps of an address as seen from the block's module, if it lies in there.
    fn relative<'a>(&self, address: &'a Address) -> Option<&'a [Step]> {
        let (outside, rest) = address.path().split_at_checked(self.scope.len())?;
        (Path::from(outside).without_keys() == self.scope).then_some(rest)
    }

    /// Whether an address lies at or inside one end, in any instance of the block's module.
    pub(crate) fn reaches(&self, end: End, address: &Address) -> bool {
        self.relative(address).is_some_and(|steps| self.end(end).covers(steps))
    }

    /// What to write at one end, which now stands for `actual`, to have it stand for `meant`.
    /// `None` if no block in this module can say that.
    pub(crate) fn corrected(&self, end: End, actual: &Address, meant: &Address) -> Option<Path> {
        let (matched, inside) = self.relative(actual)?.split_at_checked(self.end(end).len())?;
        let written = Path::from(self.relative(meant)?.strip_suffix(inside)?);
        let keeps_key = self.is_whole() && written.key() == matched.last()?.key.as_ref();
        let is_same_instance = actual.path().starts_with(&meant.path()[..self.scope.len()]);
        (is_same_instance && !written.is_empty())
            .then(|| if keeps_key { written.with_key(None) } else { written })
    }

    /// The `from` with which the block would move an object, to `target` if that is known.
    pub(crate) fn source_for(&self, object: &Address, target: Option<&Address>) -> Option<Path> {
        if let Some(target) = target {
            return self.corrected(End::To, target, object);
        }
        let written = Path::from(self.relative(object)?.get(..self.from.len())?);
        Some(if self.is_whole() { written.with_key(None) } else { written })
    }
}
