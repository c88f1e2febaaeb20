//! The flags that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum, ValueHint};

use crate::cli::console::Console;
use crate::engine::Progress;
use crate::error::Result;
use crate::matcher::StatedPair;
use crate::moves::Guesses;
use crate::run::{EmptyState, Mode, Refresh, Settings, WorkspaceChoice};
use crate::values::IgnoreRule;
use crate::workdir::Base;

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Global {
    /// The root module
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".", value_hint = ValueHint::DirPath)]
    pub dir: PathBuf,
    /// terraform, tofu, terragrunt or a path [default: detected]
    #[arg(long, global = true, value_name = "BIN", env = "TFMOVED_ENGINE", hide_env_values = true)]
    pub engine: Option<String>,
    /// How to print the report; sarif is for lint
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// List everything, however long
    #[arg(long, global = true)]
    pub full: bool,
    /// When to use colour; NO_COLOR is honoured
    #[arg(long, global = true, value_enum, value_name = "WHEN", default_value_t = clap::ColorChoice::Auto)]
    pub color: clap::ColorChoice,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Planning")]
pub(super) struct Planning {
    /// A workspace, with its variables; repeatable [default: the selected one]
    #[arg(long = "workspace", value_name = "NAME[=VARFILE]", value_parser = WorkspaceChoice::workspace)]
    pub workspaces: Vec<WorkspaceChoice>,
    /// An environment chosen by `init -backend-config=CONFIG`, with its variables; repeatable
    #[arg(long = "backend", value_name = "NAME=CONFIG[,VARFILE]", value_parser = WorkspaceChoice::backend)]
    pub backends: Vec<WorkspaceChoice>,
    /// A file of variables for the engine; repeatable
    #[arg(long = "var-file", value_name = "FILE")]
    pub var_files: Vec<PathBuf>,
    /// A variable for the engine; repeatable
    #[arg(long = "var", value_name = "K=V")]
    pub vars: Vec<String>,
    /// Do not ask the providers what really exists
    #[arg(long)]
    pub no_refresh: bool,
    /// More arguments for plan
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub(super) struct Hints {
    /// State a pair of instances, resources or modules; * stands for the same text on both sides;
    /// repeatable
    #[arg(long = "pair", value_name = "FROM=TO")]
    pairs: Vec<StatedPair>,
    /// Read pairs from a file, one FROM=TO a line; repeatable
    #[arg(long = "pairs", value_name = "FILE")]
    pair_files: Vec<PathBuf>,
    /// Overlook a difference: everything:TYPE:PATH, whitespace:TYPE:PATH or
    /// prefix:TYPE:PATH:PREFIX, with * in TYPE and PATH; repeatable
    #[arg(long, value_name = "RULE")]
    pub ignore: Vec<IgnoreRule>,
}

#[derive(Args)]
pub(super) struct OldCode {
    /// The code as it was applied: a git commit, a folder, or none [default: the newest snapshot
    /// or commit that fits the state]
    #[arg(long, value_name = "REF|DIR|none")]
    pub base: Option<Base>,
}

#[derive(Args, Clone, Copy)]
pub(super) struct Confirmation {
    /// Confirm every guess unseen
    #[arg(long)]
    accept_guesses: bool,
}

impl Confirmation {
    pub(super) fn guesses(self) -> Guesses {
        if self.accept_guesses { Guesses::Accept } else { Guesses::Mark }
    }
}

impl Hints {
    pub(super) fn pairs(&self, settings: &Settings<'_>) -> Result<Vec<StatedPair>> {
        settings.pairs(&self.pairs, &self.pair_files)
    }
}

/// What every command has besides its own arguments.
pub(crate) struct Context<'a> {
    pub global: &'a Global,
    pub console: &'a Console,
    pub progress: Progress<'a>,
    pub announce: Progress<'a>,
}

impl<'a> Context<'a> {
    pub(super) fn settings(&self, planning: Planning) -> Settings<'a> {
        Settings {
            dir: self.global.dir.clone(),
            engine: self.global.engine.clone().filter(|name| !name.is_empty()),
            workspaces: [planning.workspaces, planning.backends].concat(),
            var_files: planning.var_files,
            vars: planning.vars,
            refresh: if planning.no_refresh { Refresh::No } else { Refresh::Yes },
            empty_state: EmptyState::Refuse,
            plan_arguments: planning.arguments,
            progress: self.progress,
            announce: self.announce,
        }
    }
}

#[derive(Args, Clone, Copy)]
pub(super) struct Preview {
    /// Show the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Preview {
    pub(super) fn mode(self) -> Mode {
        if self.dry_run { Mode::DryRun } else { Mode::Write }
    }
}

#[derive(Args, Clone, Copy)]
pub(super) struct NewRoots {
    /// Let a root that was never applied pass, for CI
    #[arg(long)]
    allow_empty: bool,
}

impl NewRoots {
    pub(super) fn apply_to(self, settings: Settings<'_>) -> Settings<'_> {
        let empty_state = if self.allow_empty { EmptyState::Allow } else { EmptyState::Refuse };
        Settings { empty_state, ..settings }
    }
}
