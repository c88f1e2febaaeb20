//! Standard error: progress, questions and the error that ends a run.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::engine::Progress;
use crate::error::Error;
use crate::report::{printable, wrapped};
use crate::run::solution::{Answer, Doubt, Question};

/// The columns of a terminal, or `None` for a file or pipe.
pub(super) fn width_of(is_terminal: bool) -> Option<usize> {
    is_terminal.then(|| {
        terminal_size::terminal_size().map_or(80, |(width, _)| usize::from(width.0).clamp(40, 120))
    })
}

#[derive(Default)]
pub(super) struct Console {
    spinners: MultiProgress,
    last: Mutex<String>,
}

impl Progress for Console {
    /// On a terminal, a spinner for each step under way, with its time. In a log, a line.
    fn start(&self, step: &str) -> Box<dyn Send> {
        if io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            let spinner =
                ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
            let spinner = self.spinners.add(spinner).with_message(printable(step).into_owned());
            spinner.enable_steady_tick(Duration::from_millis(100));
            return Box::new(spinner);
        }
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut *last, step.to_owned()) != step {
            // Progress that cannot be shown is no reason to stop.
            let _ = writeln!(io::stderr(), "{}...", printable(step));
        }
        Box::new(())
    }

    fn announce(&self, news: &str) {
        let yellow = AnsiColor::Yellow.on_default().bold();
        let text = wrapped(news, "Warning: ".len(), "  ", width_of(io::stderr().is_terminal()));
        self.spinners
            .suspend(|| drop(writeln!(anstream::stderr(), "{yellow}Warning{yellow:#}: {text}")));
    }
}

impl Console {
    pub(super) fn ask(&self, question: &Question) -> Answer {
        self.spinners.suspend(|| {
            put(question, &mut io::stdin().lock(), &mut anstream::stderr()).unwrap_or(Answer::Stop)
        })
    }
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
