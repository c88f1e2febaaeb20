//! The flags that several commands share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum, ValueHint};

use crate::engine::{
    PLAN_FLAG_VARIABLES, Progress, Refresh, inherited_flags, inherited_init_flags,
};
use crate::error::Result;
use crate::matcher::StatedPair;
use crate::moves::Guesses;
use crate::refactor::{Batch, Refactoring};
use crate::report::{Report, Rewrite};
use crate::run::deliver::{Destination, Mode};
use crate::run::refactoring;
use crate::run::settings::{EmptyState, Extent, Purpose, Settings, Skip, WorkspaceChoice};
use crate::run::solution::Ask;
use crate::values::IgnoreRule;
use crate::workdir::Base;

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Global {
    /// The folder to run in: a root module, a module, or one above them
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
    /// Go on without planning this environment; * is the wildcard; repeatable
    #[arg(long, value_name = "NAME")]
    pub skip: Vec<Skip>,
    /// How many engines run at once [default: 4]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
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
    pub command: &'static str,
    pub global: &'a Global,
    pub progress: &'a dyn Progress,
    pub ask: Ask<'a>,
}

impl<'a> Context<'a> {
    pub(super) fn settings(&self, planning: Planning) -> Settings<'a> {
        /// An engine mostly waits for its providers, so this does not depend on the cores.
        const USUAL_JOBS: NonZeroUsize = NonZeroUsize::new(4).unwrap();
        let selected = std::env::var("TF_WORKSPACE").ok();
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
            base: None,
            extent: Extent::Folder,
            purpose: Purpose::Plan,
            skip: planning.skip,
            jobs: planning.jobs.unwrap_or(USUAL_JOBS),
            selected: selected.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()),
            plan_flags: PLAN_FLAG_VARIABLES.into_iter().flat_map(inherited_flags).collect(),
            init_flags: inherited_init_flags(),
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
    /// Go on where no state has objects: in a new root, or in a module that no root calls
    #[arg(long)]
    allow_empty: bool,
}

impl NewRoots {
    pub(super) fn apply_to(self, settings: Settings<'_>) -> Settings<'_> {
        let empty_state = if self.allow_empty { EmptyState::Allow } else { EmptyState::Refuse };
        Settings { empty_state, ..settings }
    }
}

#[derive(Args, Clone, Copy)]
pub(super) struct Recursion {
    /// Every environment under the folder, in one report
    #[arg(long)]
    recursive: bool,
    /// Only those that the difference from --base reaches [default: where the branch left the
    /// default one]
    #[arg(long, requires = "recursive")]
    changed: bool,
}

impl Recursion {
    pub(super) fn apply_to(self, settings: Settings<'_>) -> Settings<'_> {
        let extent = match self {
            Self { changed: true, .. } => Extent::Changed,
            Self { recursive: true, .. } => Extent::Recursive,
            _ => Extent::Folder,
        };
        Settings { extent, ..settings }
    }
}

/// `--base` for the commands that read no old code.
#[derive(Args)]
pub(super) struct ChangedSince {
    /// The git commit or branch that --changed compares with
    #[arg(long, value_name = "REF", requires = "changed")]
    pub base: Option<Base>,
}

/// The arguments that are a refactoring's own, on the command line or in a batch.
pub(super) trait RefactoringArgs: Args {
    fn refactoring(self) -> Result<Box<dyn Refactoring>>;

    fn script(&self) -> Option<PathBuf> {
        None
    }
}

/// What every refactoring takes.
#[derive(Args)]
pub(crate) struct Refactor {
    #[command(flatten)]
    old_code: OldCode,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    new_roots: NewRoots,
    #[command(flatten)]
    planning: Planning,
}

impl Refactor {
    pub(super) fn run(
        self,
        context: &Context<'_>,
        batch: &Batch,
        script: Option<PathBuf>,
    ) -> Result<Report> {
        let destination = Destination { out: None, script, mode: self.preview.mode() };
        let settings = self.new_roots.apply_to(context.settings(self.planning));
        let settings = Settings { base: self.old_code.base, ..settings };
        let report = refactoring::run(&settings, batch, &destination)?;
        Ok(Report::Refactoring(Rewrite { command: context.command, ..report }))
    }
}
