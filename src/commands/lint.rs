//! `tfmoved lint`.

use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::lint::{self, Release};
use crate::matcher::Options;
use crate::moves::MoveSet;
use crate::report::{Anchor, Lint};
use crate::run::old_code::OldCodeFinder;
use crate::run::settings::Settings;
use crate::run::solution::Solution;
use crate::semantic::{Config, Unreadable};
use crate::syntax::display_path;
use indexmap::IndexMap;
use std::path::PathBuf;

use crate::commands::flags::{Context, Planning};
use crate::report::Report;
use crate::workdir::Base;

/// Find the traps of count, for_each and moved; needs no engine
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfmoved lint --recursive\n  tfmoved lint --base v1.4.0")]
pub(crate) struct Args {
    /// Also look for an index shift in a saved plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Check every module under the folder
    #[arg(long)]
    recursive: bool,
    /// Check a release instead: would it lose an address of this git commit or folder?
    #[arg(long, value_name = "REF|DIR", conflicts_with = "plan")]
    base: Option<Base>,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let request = Request { plan: self.plan, recursive: self.recursive, base: self.base };
        run(&context.settings(Planning::default()), &request).map(Report::Lint)
    }
}

struct Request {
    plan: Option<PathBuf>,
    recursive: bool,
    base: Option<Base>,
}

fn run(settings: &Settings<'_>, request: &Request) -> Result<Lint> {
    let workdir = settings.workdir()?;
    let configs =
        if request.recursive { workdir.configs() } else { vec![settings.files(&workdir)?.into()] };
    let configs: Vec<&Config> = configs.iter().map(|config| &**config).collect();
    let read = configs.iter().flat_map(|config| &config.module.files);
    let files = read.filter(|file| !file.is_test()).count();
    let (mut findings, mut notes) = unreadable(&configs);
    if files == 0 && findings.is_empty() && request.plan.is_none() {
        return Err(Error::new(format!("there are no .tf files in {}", workdir.root.display()))
            .next("name a module with -C DIR, or add --recursive"));
    }

    if let Some(Base::Named(base)) = &request.base {
        let revision = workdir.revision(base)?;
        let earlier = match configs[..] {
            [current] if !request.recursive => {
                vec![revision.config(settings.dialect(&workdir), current)?.into()]
            }
            _ => revision.configs()?,
        };
        let earlier: Vec<&Config> = earlier.iter().map(|config| &**config).collect();
        let release =
            Release { base, earlier: &earlier, current: &configs, files: [&revision, &workdir] };
        findings.extend(release.findings());
        notes.extend(release.notes());
        revision.check_read()?;
    } else {
        findings.extend(lint::check(&configs));
    }
    if let Some(path) = &request.plan {
        let (workspace, plan) = settings.saved_plan(&workdir, path)?;
        let config = settings.files(&workdir)?;
        let options = Options { files: Some(&config), ..Options::default() };
        let finder =
            OldCodeFinder::new(&workdir, &config, settings.dialect(&workdir), Some(&Base::None))?;
        let solution =
            Solution::unproved(workspace, plan, &finder, &options, &MoveSet::of(&config))?;
        findings.extend(lint::check_plan(
            &solution.emission.needs_state_mv,
            &solution.baseline,
            &config,
        ));
    }
    let first = configs.iter().flat_map(|config| &config.module.files).next();
    let file = first.map_or(".".into(), |file| display_path(&file.path));
    Ok(Lint { files, findings, notes, anchor: Anchor { dir: workdir.path_in_repository(), file } })
}

/// The unreadable files that a rule needs, as findings, and the other skipped ones, as notes.
fn unreadable(configs: &[&Config]) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
    let (mut findings, mut notes) = (Vec::new(), IndexMap::new());
    for config in configs {
        findings.extend(config.module.missing().map(Unreadable::finding));
        if !config.skipped().is_empty() {
            findings.extend(MoveSet::of(config).needing_skipped(config));
        }
        notes.extend(config.skipped_files().into_iter().map(|note| (note.message.clone(), note)));
    }
    (findings, notes.into_values().collect())
}
