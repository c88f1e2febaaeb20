//! Standard error: progress, questions and the error that ends a run.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Error;
use crate::report::{printable, wrapped};
use crate::run::{Answer, Doubt, Question};

/// The columns of a terminal, or `None` for a file or pipe.
pub(super) fn width_of(is_terminal: bool) -> Option<usize> {
    is_terminal.then(|| {
        terminal_size::terminal_size().map_or(80, |(width, _)| usize::from(width.0).clamp(40, 120))
    })
}

#[derive(Default)]
pub(super) struct Console {
    spinner: OnceLock<ProgressBar>,
    last: Mutex<String>,
}

impl Console {
    /// A spinner with the time that the step has taken on a terminal, and a line for each step in a log.
    pub(super) fn progress(&self, step: &str) {
        if io::stderr().is_terminal() {
            let spinner = self.spinner.get_or_init(spinner);
            spinner.reset_elapsed();
            spinner.set_message(printable(step).into_owned());
        } else if std::mem::replace(
            &mut *self.last.lock().unwrap_or_else(PoisonError::into_inner),
            step.to_owned(),
        ) != step
        {
            // Progress that cannot be shown is no reason to stop.
            let _ = writeln!(io::stderr(), "{}...", printable(step));
        }
    }

    pub(super) fn announce(&self, news: &str) {
        let yellow = AnsiColor::Yellow.on_default().bold();
        let text = wrapped(news, "Warning: ".len(), "  ", width_of(io::stderr().is_terminal()));
        let show = || drop(writeln!(anstream::stderr(), "{yellow}Warning{yellow:#}: {text}"));
        self.spinner.get().map_or_else(show, |spinner| spinner.suspend(show));
    }

    pub(super) fn finish(&self) {
        self.spinner.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }

    pub(super) fn ask(&self, question: &Question) -> Answer {
        let ask = || {
            put(question, &mut io::stdin().lock(), &mut anstream::stderr()).unwrap_or(Answer::Stop)
        };
        self.spinner.get().map_or_else(ask, |spinner| spinner.suspend(ask))
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

fn put(question: &Question, input: &mut impl BufRead, out: &mut impl Write) -> io::Result<Answer> {
    let bold = Style::new().bold();
    let (state, reason, unanswered) = match &question.doubt {
        Doubt::Unpaired(reason) => ("would be destroyed", reason.clone(), "for none"),
        Doubt::Guessed(guess) => {
            ("is the first of these, at a guess", guess.to_string(), "to leave it marked")
        }
    };
    writeln!(out, "\n{bold}{}{bold:#} {state}:\n  {}", question.address, printable(&reason))?;
    for (number, candidate) in (1..).zip(&question.candidates) {
        writeln!(out, "  {number}) {candidate}")?;
    }
    loop {
        write!(out, "Which is the same object? Its number, Enter {unanswered}, q to stop: ")?;
        out.flush()?;
        let mut line = String::new();
        let is_closed = input.read_line(&mut line)? == 0;
        let chosen = line
            .trim()
            .parse::<usize>()
            .ok()
            .and_then(|number| question.candidates.get(number.checked_sub(1)?));
        match (line.trim(), chosen) {
            _ if is_closed => return Ok(Answer::Stop),
            (_, Some(candidate)) => return Ok(Answer::Pair(candidate.clone())),
            ("" | "n" | "s", _) => return Ok(Answer::Skip),
            ("q", _) => return Ok(Answer::Stop),
            _ => writeln!(out, "That is not one of the numbers above.")?,
        }
    }
}

pub(super) fn show_error(error: &Error) {
    let (red, bold) = (AnsiColor::Red.on_default().bold(), Style::new().bold());
    let (mut out, width) = (anstream::stderr(), width_of(io::stderr().is_terminal()));
    // With standard error gone too, the exit status is all that is left to say.
    let _ = writeln!(
        out,
        "{red}Error{red:#}: {}",
        wrapped(&error.to_string(), "Error: ".len(), "  ", width).replace("\n  \n", "\n\n")
    );
    if let Some(step) = error.next_step() {
        let width = width.filter(|_| !step.contains(" > "));
        let _ = writeln!(out, "{bold}Next{bold:#}: {}", wrapped(step, "Next: ".len(), "  ", width));
    }
}
