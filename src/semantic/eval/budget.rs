//! Bounds what one question can cost, however the code is written.

use std::cell::Cell;

/// In parts of values that are walked or copied. A few seconds of work at the very most.
const UNITS: usize = 1 << 26;
/// Evaluating one expression costs about as much as copying this many parts.
const UNITS_PER_STEP: usize = 8;
/// Keeps a long chain of locals from overflowing the stack.
const MAX_DEPTH: usize = 200;

#[derive(Default)]
pub(super) struct Budget {
    spent: Cell<usize>,
    depth: Cell<usize>,
}

impl Budget {
    pub(super) fn renew(&self) {
        self.spent.set(0);
    }

    /// Whether there was enough left.
    #[must_use]
    pub(super) fn spend(&self, units: usize) -> bool {
        self.spent.update(|spent| spent.saturating_add(units));
        self.spent.get() <= UNITS
    }

    /// Runs one step of evaluation inside the present one, if there is enough left.
    pub(super) fn step<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if self.depth.get() == MAX_DEPTH || !self.spend(UNITS_PER_STEP) {
            return None;
        }
        self.depth.update(|depth| depth + 1);
        let result = work();
        self.depth.update(|depth| depth - 1);
        Some(result)
    }
}
