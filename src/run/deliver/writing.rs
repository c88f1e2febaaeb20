//! Joins what the roots need into one change and one report, and writes it all or not at all.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{Destination, Mode, ModuleShare, Prepared, script};
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::edit::FileChange;
use crate::error::Result;
use crate::moves::{End, Flaw, Guesses, MoveSet, Statement};
use crate::refactor::add_blocks;
use crate::report::{ChangedFile, Migration};
use crate::run::repository::Repository;
use crate::syntax::display_path;

pub(crate) fn write(
    repository: &Repository<'_>,
    destination: &Destination,
    roots: Vec<Prepared>,
    guesses: Guesses,
) -> Result<Migration> {
    let mut reports = Vec::new();
    let (mut changes, mut sites, mut transfers) =
        (Vec::<FileChange>::new(), Vec::new(), Vec::new());
    let mut in_modules: IndexMap<PathBuf, Vec<ModuleShare>> = IndexMap::new();
    for mut root in roots {
        reports.push(root.report);
        // Two roots may confirm the same guess in a module that they share.
        root.changes.retain(|change| changes.iter().all(|other| other.path != change.path));
        changes.extend(root.changes);
        for share in root.in_modules {
            in_modules.entry(share.file.clone()).or_default().push(share);
        }
        transfers.extend(root.transfers.into_iter().map(|it| it.counted_from(sites.len())));
        sites.extend(root.sites);
    }
    let mut report = reports.into_iter().reduce(Migration::joined).unwrap_or_default();
    let mut obstacles = Vec::new();
    for (file, shares) in in_modules {
        let blocks = shares.iter().flat_map(|share| share.blocks.clone());
        let blocks = crate::emitter::once_each(blocks.collect());
        obstacles.extend(disagreement(&file, &blocks, &shares));
        report.blocks += blocks.len();
        add_blocks(&repository.project, &mut changes, &file, &blocks)?;
    }
    obstacles.extend(changes.iter().filter_map(|change| {
        let message =
            format!("{} {}", display_path(&change.path), repository.project.why_generated(change)?);
        Some(Diagnostic::new(Code::GeneratedUnit, message).help("name another file with --out"))
    }));
    let is_printing = report.printed.as_ref().is_some_and(|blocks| !blocks.is_empty());
    if destination.is_stdout() && !changes.is_empty() {
        let message = format!(
            "other roots need blocks too, in {}",
            listed(changes.iter().map(|it| display_path(&it.path)))
        );
        obstacles.push(
            Diagnostic::new(Code::BlocksMissing, message)
                .help("leave out --out, and each gets its own"),
        );
    }
    changes.extend(script::file(repository, destination, sites, &transfers, guesses)?);
    if destination.mode == Mode::Check && (is_printing || !changes.is_empty()) {
        report.findings.insert(0, missing(report.blocks).into());
    }
    let writes = destination.mode == Mode::Write && obstacles.is_empty();
    report.findings.extend(obstacles.into_iter().map(Into::into));
    if writes {
        repository.apply(&changes)?;
    }
    report.files = changes.into_iter().map(|change| ChangedFile::new(change, writes)).collect();
    Ok(report)
}

/// Each root has proved its own blocks for a module, and the module gets those of all.
fn disagreement(file: &Path, blocks: &[Statement], shares: &[ModuleShare]) -> Option<Diagnostic> {
    let set_of = |blocks: &[Statement]| {
        let mut set = MoveSet::default();
        set.extend(blocks.iter().cloned());
        set
    };
    let all = set_of(blocks);
    let unasked = |share: &ModuleShare| {
        let own = set_of(&share.blocks);
        let objects = share.objects.iter().map(|it| (it, End::From));
        let ends = objects.chain(share.targets.iter().map(|it| (it, End::To)));
        let unproved = ends.filter(|(it, end)| own.covering(it, *end).is_empty());
        unproved.map(|(it, end)| all.covering(it, end)).find(|taking| !taking.is_empty())
    };
    let flawed = all.flaws().first().map(Flaw::statements);
    let clashing = flawed.or_else(|| shares.iter().find_map(unasked))?;
    let clashing = clashing.into_iter().map(|at| &blocks[at]);
    let moves = listed(clashing.map(|block| format!("{} -> {}", block.from, block.to)));
    let message =
        format!("the roots disagree about the blocks for {}: {moves}", display_path(file));
    Some(
        Diagnostic::new(Code::WorkspacesDisagree, message)
            .help("apply what is pending in each root, and its own edits, first; or state the right pair with --pair"),
    )
}

fn missing(blocks: usize) -> Diagnostic {
    let what = if blocks == 0 { "moves are".into() } else { counted(blocks, "block") };
    Diagnostic::new(Code::BlocksMissing, format!("{what} missing"))
        .help("run `tfmoved generate`, and commit what it writes")
}
