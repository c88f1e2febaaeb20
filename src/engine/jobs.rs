//! How many engines run at once.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::{panic, thread};

use super::locked;

/// Configurations and plans are read by recursion.
const STACK_BYTES: usize = 64 << 20;

pub(crate) struct Jobs {
    limit: usize,
    running: Mutex<usize>,
    ended: Condvar,
}

impl Jobs {
    pub(crate) fn new(limit: NonZeroUsize) -> Self {
        Self { limit: limit.get(), running: Mutex::new(0), ended: Condvar::new() }
    }

    /// Waits until one more process may run.
    pub(super) fn run<R>(&self, process: impl FnOnce() -> R) -> R {
        let running = self.ended.wait_while(locked(&self.running), |now| *now >= self.limit);
        *running.unwrap_or_else(PoisonError::into_inner) += 1;
        let result = process();
        *locked(&self.running) -= 1;
        self.ended.notify_one();
        result
    }

    /// The result for each item, in their order. The limit holds however such calls are nested.
    pub(crate) fn side_by_side<'t, T: Sync, R: Send>(
        &self,
        items: &'t [T],
        work: impl Fn(&'t T) -> R + Sync,
    ) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let worker = || {
            let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            positions.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
        };
        let mut results = thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).ok();
            let others: Vec<_> = (1..self.limit.min(items.len())).filter_map(spawn).collect();
            let mut results = worker();
            for other in others {
                results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            }
            results
        });
        results.sort_by_key(|(at, _)| *at);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
