//! Signals, held back while there is something to clean up, so that a run ends by returning.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::locked;
use crate::error::{Error, Result};

/// How urgently the user wants the run to end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Urgency {
    #[default]
    None,
    /// One signal, with its number: the engine is asked to stop.
    Stop(i32),
    /// Another after it: the engine is killed.
    Kill,
}

#[derive(Clone, Default)]
pub(crate) struct Interrupts {
    /// Where a handler leaves the number of its signal. Zero when there is none to collect.
    arrived: Arc<AtomicUsize>,
    urgency: Arc<Mutex<Urgency>>,
    may_die: Arc<AtomicBool>,
}

impl Interrupts {
    pub(crate) fn catch() -> Result<Self> {
        let interrupts = Self::default();
        #[cfg(unix)]
        let signals = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
        #[cfg(not(unix))]
        let signals = [SIGINT, SIGTERM];
        for signal in signals {
            let number = usize::try_from(signal).unwrap_or(1);
            signal_hook::flag::register_conditional_default(signal, interrupts.may_die.clone())
                .and_then(|_| {
                    signal_hook::flag::register_usize(signal, interrupts.arrived.clone(), number)
                })
                .map_err(|error| Error::new(format!("cannot handle signals: {error}")))?;
        }
        Ok(interrupts)
    }

    pub(super) fn urgency(&self) -> Urgency {
        let mut urgency = locked(&self.urgency);
        *urgency = match (*urgency, self.arrived.swap(0, Ordering::SeqCst)) {
            (unchanged, 0) => unchanged,
            (Urgency::None, signal) => Urgency::Stop(i32::try_from(signal).unwrap_or(SIGTERM)),
            _ => Urgency::Kill,
        };
        *urgency
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.urgency() {
            Urgency::None => Ok(()),
            Urgency::Stop(_) => Err(Error::new("interrupted")),
            Urgency::Kill => Err(Error::new("interrupted twice, so the engine was killed")),
        }
    }

    /// Forgets the signals so far, for a last call that cleaning up needs.
    pub(crate) fn resume(&self) {
        self.arrived.store(0, Ordering::SeqCst);
        *locked(&self.urgency) = Urgency::None;
    }

    /// Lets a signal end the process at once, for a wait that leaves nothing behind.
    pub(crate) fn allowing<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.may_die.store(true, Ordering::SeqCst);
        let result = wait();
        self.may_die.store(false, Ordering::SeqCst);
        result
    }
}
