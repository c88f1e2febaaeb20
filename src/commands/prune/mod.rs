//! `tfmoved prune`.

mod blocks;
mod pending;

use strum::VariantArray;

use self::pending::Pending;
use super::flags::{ChangedSince, Context, Planning, Preview, Recursion};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::{Error, Result};
use crate::project::Root;
use crate::report::{BlockKind, ChangedFile, Pruning, Report};
use crate::run::deliver::Mode;
use crate::run::environments::{Environments, Named};
use crate::run::repository::Repository;
use crate::run::settings::{EmptyState, Purpose, Settings};
use crate::syntax::File;
use crate::workdir::Sharing;
use indexmap::{IndexMap, IndexSet};
use std::path::PathBuf;

/// Remove the moved blocks that every environment has applied
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved prune --dry-run\n  tfmoved prune --recursive --modules"
)]
pub(crate) struct Args {
    /// Remove applied import and removed blocks too
    #[arg(long)]
    imports: bool,
    /// Also the blocks of local modules, once every caller in the repository has applied them
    #[arg(long)]
    modules: bool,
    /// Write nothing, and exit 2 if blocks could be removed
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    recursion: Recursion,
    #[command(flatten)]
    since: ChangedSince,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let mode = if self.check { Mode::Check } else { self.preview.mode() };
        let kinds: &[_] = if self.imports { BlockKind::VARIANTS } else { &[BlockKind::Moved] };
        let settings = self.recursion.apply_to(context.settings(self.planning));
        let settings = Settings {
            base: self.since.base,
            purpose: Purpose::ReadStates,
            empty_state: EmptyState::AllowIfCertain,
            ..settings
        };
        let request = Request { kinds, modules: self.modules, mode };
        run(&settings, &request).map(Report::Prune)
    }
}

struct Request {
    kinds: &'static [BlockKind],
    modules: bool,
    mode: Mode,
}

fn run(settings: &Settings<'_>, request: &Request) -> Result<Pruning> {
    let repository = &Repository::open(settings, Sharing::WithOtherRoots)?.with_unit_sources();
    let project = &repository.project;
    let mut environments = Environments::asked_about(repository, Named::OnlySupplyInputs)?;
    let asked: Vec<Root> =
        environments.roots.iter().map(|open| open.session.root.clone()).collect();
    let mut report = Pruning { is_check: request.mode == Mode::Check, ..Pruning::default() };
    let files = candidates(repository, &asked, request, &mut report);
    let paths: Vec<_> = files.keys().cloned().collect();
    let readers = project.roots_reached_by(&paths).into_iter().filter(|root| {
        // A root reads only the files of its own, and of the modules that it calls.
        asked.iter().all(|own| own.dir() != root.dir())
    });
    environments.open(&asked.iter().chain(readers).collect::<Vec<_>>())?;
    report.findings = environments.findings().collect();
    report.environments = environments.coverage();
    report.engine = environments.engine_name().unwrap_or_default();
    if !report.findings.is_empty() {
        return Ok(report);
    }
    if environments.workspaces().all(|(_, workspace)| workspace.state.is_none()) {
        return Err(Error::new(
            "no workspace has a state, so nothing shows that any block was applied",
        )
        .next("check the folder and the backend; --recursive reads the roots under a folder"));
    }
    let pending = Pending::of(&environments, &asked, request.kinds)?;
    report.workspaces = environments.workspaces().map(|(_, own)| pending.name_of(own)).collect();
    report.notes.extend(environments.roots.iter().flat_map(|root| root.config.skipped_files()));
    let mut changes = Vec::new();
    for (path, file) in files {
        changes.extend(blocks::prune(
            project,
            (&path, file),
            request.kinds,
            &pending,
            &mut report,
        )?);
    }
    let writes = request.mode == Mode::Write;
    if writes {
        repository.apply(&changes)?;
    }
    report.files = changes.into_iter().map(|change| ChangedFile::new(change, writes)).collect();
    Ok(report)
}

/// The files that may lose blocks, by their real paths.
fn candidates<'r>(
    repository: &Repository<'_>,
    roots: &'r [Root],
    request: &Request,
    report: &mut Pruning,
) -> IndexMap<PathBuf, &'r File> {
    let project = &repository.project;
    // In a module's own folder, the roots are only its callers.
    let own_module = (!repository.is_in_root()
        && !project.config().module.files.is_empty()
        && repository.settings.extent == crate::run::settings::Extent::Folder)
        .then_some(std::path::Path::new(""));
    let (mut files, mut left) = (IndexMap::new(), IndexSet::new());
    for root in roots {
        let config = &root.view.config;
        for (calls, module) in
            config.modules().into_iter().filter(|(calls, _)| config.is_local(calls))
        {
            let has_blocks = |file: &&File| {
                file.body.blocks.iter().any(|block| {
                    block.keyword.parse().is_ok_and(|kind| request.kinds.contains(&kind))
                })
            };
            for file in module
                .files
                .iter()
                .filter(has_blocks)
                .filter(|_| own_module.is_none_or(|dir| module.dir == dir))
            {
                if file.path.parent() == Some(root.dir())
                    || (request.modules && project.is_editable(&file.path))
                {
                    files.insert(project.real(&file.path).to_owned(), file);
                } else if calls.is_empty() {
                    left.insert(project.origin().name(&module.dir));
                } else {
                    left.insert(calls.to_string());
                }
            }
        }
    }
    let message =
        format!("blocks inside {} stay, since other callers may need them", listed(&left));
    let note = Diagnostic::new(Code::ChildModules, message)
        .help("--modules removes those that every caller in this repository has applied");
    report.notes.extend((!left.is_empty()).then_some(note));
    files
}
