//! The command line. Doc comments here are the help text.

#![expect(clippy::doc_markdown, reason = "backticks would show in the help")]

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum, ValueHint};

use crate::address::{Address, Path, Pattern};
use crate::matcher::Pin;
use crate::migration::WorkspaceChoice;
use crate::refactor::convert::CustomKey;
use crate::values::IgnoreRule;

/// Change Terraform and OpenTofu addresses without destroying anything, and prove it
#[derive(Parser)]
#[command(
    name = "tfmoved",
    version,
    max_term_width = 100,
    after_help = "\
Example:
  tfmoved snapshot     # record the state before you touch the code
  $EDITOR main.tf      # or: tfmoved convert aws_instance.web
  tfmoved generate     # pair old with new, prove it, write moved.tf
  tfmoved verify       # before and after the apply

Exit status: 0 safe, 1 could not run, 2 found something that needs a person."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Global {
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
pub(super) enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Planning")]
pub(super) struct Planning {
    /// A workspace, with its variables; repeatable [default: the selected one]
    #[arg(long = "workspace", value_name = "NAME[=VARFILE]")]
    pub workspaces: Vec<WorkspaceChoice>,
    /// Passed to plan; repeatable
    #[arg(long = "var-file", value_name = "FILE")]
    pub var_files: Vec<PathBuf>,
    /// Passed to plan; repeatable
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
    /// State a pair of instances, resources or modules; repeatable
    #[arg(long = "pair", value_name = "FROM=TO")]
    pub pins: Vec<Pin>,
    /// Overlook a difference: everything:TYPE:PATH, whitespace:TYPE:PATH or
    /// prefix:TYPE:PATH:PREFIX, with * in TYPE and PATH; repeatable
    #[arg(long, value_name = "RULE")]
    pub ignore: Vec<IgnoreRule>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Record the addresses and a copy of the state, before a refactor
    #[command(after_help = "Example:\n  tfmoved snapshot --name before-for-each")]
    Snapshot(Snapshot),
    /// Pair old addresses with new ones, prove it with a plan, and write moved.tf
    #[command(
        after_help = "Examples:\n  tfmoved generate\n  tfmoved generate --plan plan.json --out -\n  tfmoved generate --pair 'aws_eip.nat[0]=aws_eip.nat[\"a\"]'"
    )]
    Generate(Generate),
    /// Check that every object is accounted for, before or after the apply
    #[command(
        after_help = "Examples:\n  tfmoved verify && terraform apply\n  tfmoved verify --plan plan.json --allow-destroy 'aws_instance.old[*]'"
    )]
    Verify(Verify),
    /// Show why an address was paired or not
    #[command(after_help = "Example:\n  tfmoved explain 'aws_instance.web[1]'")]
    Explain(Explain),
    /// Rewrite count over a list to for_each, write the blocks, and prove an empty plan
    #[command(
        after_help = "Examples:\n  tfmoved convert aws_instance.web\n  tfmoved convert aws_subnet.this --key item.cidr\n  tfmoved convert --all --dry-run"
    )]
    Convert(Convert),
    /// Find the traps of count, for_each and moved; needs no engine
    #[command(after_help = "Example:\n  tfmoved lint --recursive")]
    Lint(Lint),
    /// Remove the moved blocks that every workspace has applied
    #[command(after_help = "Example:\n  tfmoved prune --dry-run")]
    Prune(Prune),
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  tfmoved completions zsh > ~/.zfunc/_tfmoved")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  tfmoved man > ~/.local/share/man/man1/tfmoved.1")]
    Man,
    /// Print the JSON Schema of --format json
    #[command(after_help = "Example:\n  tfmoved schema > report.schema.json")]
    Schema,
}

#[derive(Args)]
pub(super) struct Snapshot {
    /// Its name [default: the time]
    #[arg(long)]
    pub name: Option<String>,
    /// Read a state file, or - for standard input, with no engine
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// List the snapshots instead
    #[arg(long, conflicts_with_all = ["name", "state", "decrypt"])]
    pub list: bool,
    /// Keep a copy in clear of an encrypted OpenTofu state
    #[arg(long)]
    pub decrypt: bool,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(super) struct Generate {
    /// Use a saved plan, JSON or binary, or - for standard input; repeatable
    #[arg(long = "plan", value_name = "FILE", conflicts_with_all = ["script", "also"])]
    pub plans: Vec<PathBuf>,
    /// The file for the blocks, or - to print only them [default: moved.tf]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub hints: Hints,
    /// Write a script of `state mv` commands for what blocks cannot say
    #[arg(long, value_name = "FILE")]
    pub script: Option<PathBuf>,
    /// Another root module that objects move to or from; repeatable
    #[arg(long, value_name = "DIR")]
    pub also: Vec<PathBuf>,
    /// Let matching objects go unpaired; * is the wildcard; repeatable
    #[arg(long, value_name = "PATTERN")]
    pub allow_destroy: Vec<Pattern>,
    /// Ask about each object that stays unpaired
    #[arg(long, conflicts_with = "check")]
    pub interactive: bool,
    /// Write nothing, and exit 2 if blocks are missing
    #[arg(long)]
    pub check: bool,
    /// Show the diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(super) struct Verify {
    /// The snapshot that is "before" [default: the latest, else the current state]
    #[arg(long, value_name = "NAME")]
    pub snapshot: Option<String>,
    /// Judge a saved plan, JSON or binary, or - for standard input; repeatable
    #[arg(long = "plan", value_name = "FILE")]
    pub plans: Vec<PathBuf>,
    /// Compare this saved `state list` with that of --after, with no engine
    #[arg(long, value_name = "FILE", requires = "after", conflicts_with_all = ["plans", "snapshot"])]
    pub before: Option<PathBuf>,
    /// The saved `state list` from after the apply
    #[arg(long, value_name = "FILE", requires = "before")]
    pub after: Option<PathBuf>,
    /// Accept the loss of matching objects; * is the wildcard; repeatable
    #[arg(long, value_name = "PATTERN")]
    pub allow_destroy: Vec<Pattern>,
    /// Also fail on edits, creates and output changes
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(super) struct Explain {
    /// An old or a new instance
    pub address: Address,
    /// Use a saved plan, JSON or binary, or - for standard input
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    #[command(flatten)]
    pub hints: Hints,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["blocks", "all"]).required(true))]
pub(super) struct Convert {
    /// Resources and module calls; those that follow them by index convert too
    #[arg(value_name = "ADDRESS")]
    pub blocks: Vec<Path>,
    /// Convert everything that is counted over a list
    #[arg(long)]
    pub all: bool,
    /// The key of each element, as an expression of `item`
    #[arg(long, value_name = "EXPR")]
    pub key: Option<CustomKey>,
    /// Write a script of `state mv` commands where workspaces disagree
    #[arg(long, value_name = "FILE")]
    pub script: Option<PathBuf>,
    /// Show the diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(super) struct Lint {
    /// Also look for an index shift in a saved plan
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Check every module under the folder
    #[arg(long)]
    pub recursive: bool,
}

#[derive(Args)]
pub(super) struct Prune {
    /// Write nothing, and exit 2 if blocks could be removed
    #[arg(long)]
    pub check: bool,
    /// Show the diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub planning: Planning,
}
