//! `tfmoved batch`.

use std::path::PathBuf;

use clap::{Parser, ValueHint};

use super::RefactoringCommand;
use super::flags::{Context, Refactor};
use crate::error::{Error, Result};
use crate::refactor::{Batch, Step};
use crate::report::Report;
use crate::syntax::display_path;
use crate::text;
use crate::workdir::Workdir;

/// Make several refactorings, each on the result of the last, with one proof; all or nothing
#[derive(clap::Args)]
#[command(after_help = "Example:
  tfmoved batch - <<'STEPS'
  mv aws_instance.web aws_instance.frontend
  extract aws_instance.frontend --into module.frontend
  STEPS")]
pub(crate) struct Args {
    /// One refactoring a line, as it would follow `tfmoved`; # starts a comment; - is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Write a script of `state mv` commands where workspaces disagree
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    #[command(flatten)]
    refactor: Refactor,
}

#[derive(Parser)]
#[command(
    name = "tfmoved",
    no_binary_name = true,
    disable_help_flag = true,
    disable_help_subcommand = true
)]
struct Line {
    #[command(subcommand)]
    command: RefactoringCommand,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let text = text::decode(&Workdir::open(&context.global.dir)?.read_input(&self.file)?);
        let name = if self.file.as_os_str() == "-" {
            "line ".into()
        } else {
            display_path(&self.file) + ":"
        };
        let (mut steps, mut script) = (Vec::new(), self.script);
        for (number, line) in (1..).zip(text.lines()) {
            let place = format!("{name}{number}");
            let Some(command) = parse(line).map_err(|error| error.about(&place))? else { continue };
            let (own, refactoring) = command.into_parts().map_err(|error| error.about(&place))?;
            script = script.or(own);
            steps.push(Step { refactoring, line: Some(place) });
        }
        if steps.is_empty() {
            return Err(Error::new("there is no refactoring in it")
                .about(self.file.display())
                .next(USAGE));
        }
        self.refactor.run(context, &Batch(steps), script)
    }
}

const USAGE: &str = "write one refactoring a line, such as `mv FROM TO`; flags such as --var-file and --dry-run go after `tfmoved batch`";

/// `None` for a line with no words.
fn parse(line: &str) -> Result<Option<RefactoringCommand>> {
    let words = shlex::split(line).ok_or_else(|| {
        Error::new("a quote is not closed, or the line ends with a backslash").next(USAGE)
    })?;
    let words = words.strip_prefix(&["tfmoved".to_owned()]).unwrap_or(&words);
    let invalid = |error: clap::Error| {
        let text = error.render().to_string();
        let cause: Vec<_> =
            text.lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
        Error::new(cause.join(" ").trim_start_matches("error: ")).next(USAGE)
    };
    let line = (!words.is_empty()).then(|| Line::try_parse_from(words)).transpose();
    Ok(line.map_err(invalid)?.map(|line| line.command))
}
