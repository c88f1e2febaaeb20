//! Runs one process to its end, and passes interrupts on to it.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use super::interrupts::{Interrupts, Urgency};
use crate::error::{Error, Result};
use crate::json;
use crate::text::without_colour;

/// How often a wait looks for a signal.
const POLL: Duration = Duration::from_millis(50);
/// Reading a plan recurses as deep as its values are nested.
const READER_STACK_BYTES: usize = 64 << 20;

/// What is made of a process's output while it is being printed.
pub(super) trait Stdout: Sized + Send + 'static {
    fn read(pipe: &mut dyn Read) -> io::Result<Self>;

    /// The part that may say why the process failed.
    fn messages(&self) -> Option<&str> {
        None
    }
}

impl Stdout for Vec<u8> {
    fn read(pipe: &mut dyn Read) -> io::Result<Self> {
        let mut bytes = Self::new();
        pipe.take(u64::from(json::MAX_BYTES) + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub(super) struct Output<T> {
    pub status: ExitStatus,
    pub stdout: T,
    pub stderr: String,
}

/// A process that a signal or a panic ends is an error. Any other failure is in the output.
pub(super) fn run<T: Stdout>(
    command: &mut Command,
    input: Option<&str>,
    interrupts: &Interrupts,
) -> Result<Output<T>> {
    interrupts.check()?;
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |error: io::Error| {
        Error::new(format!("cannot run {program}: {error}"))
            .next("name a working engine with --engine")
    };
    command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
    let group = platform::Group::choose(command);
    let mut child =
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;

    // Each pipe has a thread, or a full one would stall the engine. None is joined, since a
    // process that the engine started can hold a pipe open after the engine is dead.
    if let Some((mut pipe, text)) = child.stdin.take().zip(input.map(str::to_owned)) {
        thread::spawn(move || pipe.write_all(text.as_bytes()));
    }
    let stdout = read_aside::<T>(child.stdout.take());
    let stderr = read_aside::<Vec<u8>>(child.stderr.take());
    let mut running = Running { child, group, interrupts, was_asked_to_stop: false };
    let printed = running.receive(&stdout).and_then(|out| Some((out, running.receive(&stderr)?)));
    let status = running.wait().map_err(failed)?;
    interrupts.check()?;

    let (stdout, stderr) = match printed {
        Some((stdout, stderr)) => (stdout, stderr.map_err(failed)?),
        None => (Err(io::ErrorKind::BrokenPipe.into()), Vec::new()),
    };
    let stderr = without_colour(&String::from_utf8_lossy(&stderr));
    if let Some(how) = crash(status, &stderr) {
        return Err(Error::new(format!("{program} {how}"))
            .next("run it again; if the engine dies again, check its memory and run it by hand"));
    }
    Ok(Output { status, stdout: stdout.map_err(failed)?, stderr })
}

fn read_aside<T: Stdout>(pipe: Option<impl Read + Send + 'static>) -> Receiver<io::Result<T>> {
    let (sender, receiver) = channel();
    if let Some(mut pipe) = pipe {
        // If no thread can be had, the channel closes, and the caller reports a broken pipe.
        let _ = thread::Builder::new().stack_size(READER_STACK_BYTES).spawn(move || {
            let result = T::read(&mut pipe);
            let _ = io::copy(&mut pipe, &mut io::sink());
            let _ = sender.send(result);
        });
    }
    receiver
}

/// How the engine died, if it did not end of its own accord.
fn crash(status: ExitStatus, stderr: &str) -> Option<String> {
    if status.success() {
        return None;
    }
    // A wrapper passes a signal on as a status, as shells do, or in words, as Terragrunt does.
    let passed_on = status.code().and_then(|code| code.checked_sub(128));
    let named = |number: i32| Some((number, signal_hook::low_level::signal_name(number)?));
    if let Some(number) = platform::signal(status) {
        let name = named(number).map(|(_, name)| format!(" ({name})")).unwrap_or_default();
        Some(format!("was killed by signal {number}{name}"))
    } else if let Some((number, name)) = passed_on.and_then(named) {
        Some(format!("ran an engine that was killed by signal {number} ({name})"))
    } else if stderr.contains("TERRAFORM CRASH") || stderr.contains("OPENTOFU CRASH") {
        Some("crashed with a panic".into())
    } else {
        let signal = stderr.lines().find_map(|line| line.trim().strip_prefix("signal: "))?;
        Some(format!("ran an engine that was ended by a signal ({signal})"))
    }
}

struct Running<'a> {
    child: Child,
    group: platform::Group,
    interrupts: &'a Interrupts,
    was_asked_to_stop: bool,
}

impl Running<'_> {
    /// `None` if the process was killed before the pipe closed.
    fn receive<T>(&mut self, pipe: &Receiver<T>) -> Option<T> {
        loop {
            match pipe.recv_timeout(POLL) {
                Ok(result) => return Some(result),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
            let ending = self.child.try_wait().ok().flatten();
            let was_interrupted = ending.is_some() && self.was_asked_to_stop;
            if was_interrupted || ending.and_then(platform::signal).is_some() {
                self.group.kill(&mut self.child);
                return None;
            }
            self.pass_on_interrupts();
        }
    }

    fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            self.pass_on_interrupts();
            // Its pipes are closed, so it is about to end.
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// The engine stops cleanly on one interrupt and abruptly on two, so it gets exactly one.
    fn pass_on_interrupts(&mut self) {
        match self.interrupts.urgency() {
            Urgency::Stop(signal) if !self.was_asked_to_stop => {
                self.was_asked_to_stop = true;
                self.group.interrupt(&self.child, signal);
            }
            Urgency::Kill => self.group.kill(&mut self.child),
            Urgency::None | Urgency::Stop(_) => {}
        }
    }
}

/// Sending a signal fails only if the process has ended already.
#[cfg(unix)]
mod platform {
    use std::io::IsTerminal;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Command, ExitStatus};

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    /// The engine's process group.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) enum Group {
        /// On a terminal, where credential helpers can prompt and Ctrl-C reaches it directly.
        Ours,
        ItsOwn,
    }

    impl Group {
        pub(super) fn choose(command: &mut Command) -> Self {
            if std::io::stdin().is_terminal() || std::io::stderr().is_terminal() {
                return Self::Ours;
            }
            command.process_group(0);
            Self::ItsOwn
        }

        pub(super) fn interrupt(self, child: &Child, received: i32) {
            if self == Self::ItsOwn || received != signal_hook::consts::SIGINT {
                let _ = kill_process(Pid::from_child(child), Signal::INT);
            }
        }

        pub(super) fn kill(self, child: &mut Child) {
            if self == Self::ItsOwn {
                let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
            }
            let _ = child.kill();
        }
    }

    pub(super) fn signal(status: ExitStatus) -> Option<i32> {
        status.signal()
    }
}

/// The console sends Ctrl-C to the engine too, and there is no other clean way to stop it.
#[cfg(not(unix))]
#[expect(clippy::unused_self, reason = "the same calls as on Unix")]
mod platform {
    use std::process::{Child, Command, ExitStatus};

    #[derive(Clone, Copy)]
    pub(super) struct Group;

    impl Group {
        pub(super) fn choose(_: &mut Command) -> Self {
            Self
        }

        pub(super) fn interrupt(self, _: &Child, _: i32) {}

        pub(super) fn kill(self, child: &mut Child) {
            let _ = child.kill();
        }
    }

    pub(super) fn signal(_: ExitStatus) -> Option<i32> {
        None
    }
}
