//! The one place that starts a process, and what happens to it on Ctrl-C.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::json;
use crate::text::without_colour;

/// Holds signals back while there is something to clean up, so that the run ends by returning.
#[derive(Clone)]
pub(crate) struct Interrupts {
    /// The number of the signal that arrived, or zero.
    received: Arc<AtomicUsize>,
    may_die: Arc<AtomicBool>,
}

impl Interrupts {
    pub(crate) fn catch() -> Result<Self> {
        let interrupts = Self { received: Arc::default(), may_die: Arc::default() };
        let mut signals = vec![signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM];
        #[cfg(unix)]
        signals.push(signal_hook::consts::SIGHUP);
        for signal in signals.drain(..) {
            let number = usize::try_from(signal).unwrap_or(1);
            signal_hook::flag::register_conditional_default(signal, interrupts.may_die.clone())
                .and_then(|_| {
                    signal_hook::flag::register_usize(signal, interrupts.received.clone(), number)
                })
                .map_err(|error| Error::new(format!("cannot handle signals: {error}")))?;
        }
        Ok(interrupts)
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.received.load(Ordering::SeqCst) {
            0 => Ok(()),
            _ => Err(Error::new("interrupted; your files are as they were")),
        }
    }

    /// Lets a signal end the process at once, for a wait that leaves nothing behind.
    pub(crate) fn allowing<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.may_die.store(true, Ordering::SeqCst);
        let result = wait();
        self.may_die.store(false, Ordering::SeqCst);
        result
    }
}

pub(super) struct Output {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub(super) fn run(
    command: &mut Command,
    input: Option<&str>,
    interrupts: &Interrupts,
) -> Result<Output> {
    interrupts.check()?;
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |error: io::Error| {
        Error::new(format!("cannot run {program}: {error}"))
            .next("name a working engine with --engine")
    };
    let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
    let shares_terminal = signals::prepare(command);
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());

    // Both pipes are drained at once, or a full one would stall the engine.
    let (done, waiting) = channel::<()>();
    let (stdout, stderr) = std::thread::scope(|scope| {
        scope.spawn(move || {
            stdin.zip(input).map(|(mut pipe, text)| pipe.write_all(text.as_bytes()))
        });
        let stderr = scope.spawn(move || drain(stderr));
        let stdout = scope.spawn(move || {
            let _held_until_drained = done;
            drain(stdout)
        });
        let mut is_told = false;
        while waiting.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
            let signal = interrupts.received.load(Ordering::SeqCst);
            if signal != 0 && !std::mem::replace(&mut is_told, true) {
                signals::forward(&child, signal, shares_terminal);
            }
        }
        [stdout, stderr]
            .map(|reader| reader.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())))
            .into()
    });
    let status = child.wait().map_err(failed)?;
    interrupts.check()?;
    let stderr = without_colour(&String::from_utf8_lossy(&stderr.map_err(failed)?));
    Ok(Output { succeeded: status.success(), stdout: stdout.map_err(failed)?, stderr })
}

fn drain(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(u64::from(json::MAX_BYTES) + 1).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// The engine stops cleanly on one interrupt and abruptly on two, so it must get exactly one.
#[cfg(unix)]
mod signals {
    use std::io::IsTerminal;
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process};

    use super::{Child, Command};

    /// On a terminal the engine stays in our group, where credential helpers can prompt.
    pub(super) fn prepare(command: &mut Command) -> bool {
        let shares_terminal = std::io::stdin().is_terminal() || std::io::stderr().is_terminal();
        if !shares_terminal {
            command.process_group(0);
        }
        shares_terminal
    }

    pub(super) fn forward(child: &Child, signal: usize, shares_terminal: bool) {
        let is_ctrl_c = i32::try_from(signal) == Ok(signal_hook::consts::SIGINT);
        if !(is_ctrl_c && shares_terminal) {
            // It fails only if the engine has ended already.
            let _ = kill_process(Pid::from_child(child), Signal::INT);
        }
    }
}

/// The console sends Ctrl-C to the engine too, and there is no other clean way to stop it.
#[cfg(not(unix))]
mod signals {
    use super::{Child, Command};

    pub(super) fn prepare(_: &mut Command) -> bool {
        true
    }

    pub(super) fn forward(_: &Child, _: usize, _: bool) {}
}
