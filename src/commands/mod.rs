//! A file or folder for each command, with its flags and its flow. Each returns a report, and
//! prints nothing. Doc comments on flags are the help text.

#![expect(clippy::doc_markdown, reason = "backticks would show in the help")]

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
mod verify;

pub(crate) use self::flags::{Context, Format, Global};
use crate::error::Result;
use crate::report::Report;

macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        // The commands that end in a report.
        #[derive(clap::Subcommand)]
        pub(crate) enum Task {
            $($variant($module::Args),)*
        }

        impl Task {
            pub(crate) fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => stringify!($module),)*
                }
            }

            pub(crate) fn run(self, context: &Context<'_>) -> Result<Report> {
                match self {
                    $(Self::$variant(args) => args.run(context),)*
                }
            }
        }
    };
}

commands! {
    Snapshot => snapshot,
    Generate => generate,
    Verify => verify,
    Explain => explain,
    Convert => convert,
    Mv => mv,
    Extract => extract,
    Inline => inline,
    Merge => merge,
    Lint => lint,
    Prune => prune,
    Envs => envs,
}
