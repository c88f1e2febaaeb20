//! A file or folder for each command, with its flags and its flow. Each returns a report, and
//! prints nothing. Doc comments on flags are the help text.

#![expect(clippy::doc_markdown, reason = "backticks would show in the help")]

mod batch;
mod convert;
mod envs;
mod explain;
mod extract;
mod flags;
mod generate;
mod inline;
mod lint;
mod merge;
mod mv;
mod prune;
mod snapshot;
mod split;
mod verify;

use std::path::PathBuf;

pub(crate) use self::flags::{Context, Format, Global};
use self::flags::{Refactor, RefactoringArgs};
use crate::error::Result;
use crate::refactor::{Batch, Refactoring, Step};
use crate::report::Report;

macro_rules! commands {
    (refactorings { $($step:ident => $own:ident,)* } others { $($variant:ident => $module:ident,)* }) => {
        // The commands that end in a report.
        #[derive(clap::Subcommand)]
        pub(crate) enum Task {
            $($step {
                #[command(flatten)]
                own: $own::Args,
                #[command(flatten)]
                shared: Refactor,
            },)*
            $($variant($module::Args),)*
        }

        impl Task {
            pub(crate) fn name(&self) -> &'static str {
                match self {
                    $(Self::$step { .. } => stringify!($own),)*
                    $(Self::$variant(_) => stringify!($module),)*
                }
            }

            pub(crate) fn run(self, context: &Context<'_>) -> Result<Report> {
                match self {
                    $(Self::$step { own, shared } => run_alone(own, shared, context),)*
                    $(Self::$variant(args) => args.run(context),)*
                }
            }
        }

        // A line of a batch.
        #[derive(clap::Subcommand)]
        enum RefactoringCommand {
            $($step($own::Args),)*
        }

        impl RefactoringCommand {
            fn into_parts(self) -> Result<(Option<PathBuf>, Box<dyn Refactoring>)> {
                match self {
                    $(Self::$step(args) => Ok((args.script(), args.refactoring()?)),)*
                }
            }
        }
    };
}

commands! {
    refactorings {
        Convert => convert,
        Mv => mv,
        Extract => extract,
        Inline => inline,
        Merge => merge,
    }
    others {
        Batch => batch,
        Split => split,
        Snapshot => snapshot,
        Generate => generate,
        Verify => verify,
        Explain => explain,
        Lint => lint,
        Prune => prune,
        Envs => envs,
    }
}

fn run_alone(own: impl RefactoringArgs, shared: Refactor, context: &Context<'_>) -> Result<Report> {
    let script = own.script();
    let step = Step { refactoring: own.refactoring()?, line: None };
    shared.run(context, &Batch(vec![step]), script)
}
