//! `tfmoved snapshot`.

use crate::report::Snapshots;
use crate::run::environments::{Environments, Named};
use crate::run::repository::Repository;
use crate::run::settings::{EmptyState, Purpose, Settings};
use crate::run::snapshots::{self, Encrypted};
use crate::workdir::Sharing;
use std::path::PathBuf;

use crate::commands::flags::{ChangedSince, Context, Planning, Recursion};
use crate::error::Result;
use crate::report::Report;

/// Record the addresses and a copy of the state, before a refactor
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfmoved snapshot --name before-for-each")]
pub(crate) struct Args {
    /// Its name [default: the time]
    #[arg(long)]
    name: Option<String>,
    /// Read a state file, or - for standard input, with no engine
    #[arg(long, value_name = "FILE", conflicts_with = "recursive")]
    state: Option<PathBuf>,
    /// List the snapshots instead
    #[arg(long, conflicts_with_all = ["name", "state", "decrypt", "recursive"])]
    list: bool,
    /// Keep a copy in clear of an encrypted OpenTofu state
    #[arg(long)]
    decrypt: bool,
    #[command(flatten)]
    recursion: Recursion,
    #[command(flatten)]
    since: ChangedSince,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let Self { name, state, list, decrypt, recursion, since, planning } = self;
        let (name, encrypted) =
            (name.as_deref(), if decrypt { Encrypted::Decrypt } else { Encrypted::Keep });
        let settings = recursion.apply_to(context.settings(planning));
        let settings = Settings {
            base: since.base,
            purpose: Purpose::Snapshot,
            empty_state: EmptyState::Allow,
            ..settings
        };
        let taken = Snapshots { taken: true, ..Snapshots::default() };
        Ok(Report::Snapshot(match state {
            _ if list => {
                Snapshots { snapshots: settings.workdir()?.snapshots()?, ..Snapshots::default() }
            }
            Some(state) => {
                Snapshots { snapshots: vec![snapshots::of_file(&settings, &state, name)?], ..taken }
            }
            None => of_environments(&settings, name, encrypted)?,
        }))
    }
}

fn of_environments(
    settings: &Settings<'_>,
    name: Option<&str>,
    encrypted: Encrypted,
) -> Result<Snapshots> {
    let repository = Repository::open(settings, Sharing::WithOtherRoots)?;
    let environments = Environments::asked_about(&repository, Named::AreAllThatCount)?;
    let mut snapshots = Vec::new();
    for root in &environments.roots {
        snapshots.extend(snapshots::of_workspaces(root, name, encrypted)?);
    }
    let (findings, environments) = (environments.findings().collect(), environments.coverage());
    Ok(Snapshots { taken: true, snapshots, findings, environments })
}
