//! `tfmoved prune`.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::FileChange;
use crate::emitter;
use crate::error::{Error, Result};
use crate::migration::deliver::Mode;
use crate::migration::session::Session;
use crate::migration::settings::Settings;
use crate::migration::workspaces::Workspace;
use crate::moves::{Guess, MoveSet, Statement};
use crate::report::{Block, ChangedFile, Pruning};
use crate::syntax::File;
use crate::text::BOM;

pub(crate) fn run(settings: &Settings<'_>, mode: Mode) -> Result<Pruning> {
    let session = Session::open(settings)?;
    let (workspaces, unchecked) = if settings.workspaces.is_empty() {
        (session.all_workspaces()?, None)
    } else {
        session.workspaces()?
    };
    if workspaces.iter().all(|workspace| workspace.state.is_none()) {
        return Err(Error::new(
            "no workspace has a state, so nothing shows that any block was applied",
        )
        .next("check the folder and the backend"));
    }
    let config = session.config()?;
    let blocks = MoveSet::of(&config);
    if let Some(finding) = blocks.needing_skipped(&config).pop() {
        return Err(Error::new(finding.message).next(finding.help.unwrap_or_default()));
    }
    let needs = needs(&blocks, &workspaces);

    let mut report = Pruning {
        engine: session.engine.name.clone(),
        workspaces: workspaces.iter().map(|workspace| workspace.name.clone()).collect(),
        notes: unchecked.into_iter().chain(config.skipped_files()).collect(),
        is_check: mode == Mode::Check,
        ..Pruning::default()
    };
    let mut changes = Vec::new();
    // A file of a Terragrunt source has other users, like a child module.
    let is_own = |file: &&File| session.workdir.root.join(&file.path).exists();
    for file in config.module.files.iter().filter(is_own) {
        changes.extend(prune(file, &needs, &mut report)?);
    }
    let in_modules: BTreeSet<String> = blocks
        .statements()
        .iter()
        .filter(|b| !b.scope.is_empty())
        .map(|b| b.scope.to_string())
        .collect();
    if !in_modules.is_empty() {
        report.notes.push(Diagnostic::new(
            Code::ChildModules,
            format!("blocks inside {} stay, since other callers may need them", listed(in_modules)),
        ));
    }

    session.interrupts.check()?;
    if mode == Mode::Write {
        session.workdir.apply(&changes)?;
    }
    report.files =
        changes.into_iter().map(|change| ChangedFile::new(change, mode == Mode::Write)).collect();
    Ok(report)
}

/// Takes the blocks that no workspace needs out of a file, and reports on each block.
fn prune(file: &File, needs: &Needs<'_>, report: &mut Pruning) -> Result<Option<FileChange>> {
    let mut applied = Vec::new();
    for block in file.body.blocks("moved") {
        let Some(statement) = Statement::read(&Path::default(), file, block) else { continue };
        let workspaces = needs.get(&statement.ends()).into_iter().flatten();
        let entry = Block {
            needed_by: workspaces.map(|&name| name.to_owned()).collect(),
            from: statement.from.to_string(),
            to: statement.to.to_string(),
            location: statement.location,
        };
        if !entry.needed_by.is_empty() {
            report.kept.push(entry);
        } else if file.is_json() {
            let from = entry.from;
            let message = format!("the block from {from} is applied; JSON files are not edited");
            report.notes.push(Diagnostic::new(Code::JsonFile, message).at(entry.location));
        } else {
            // Left behind, the marker of a guess would mark the next block.
            let start = Guess::above(file, block).map_or(block.span.start, |(_, line)| line.start);
            applied.push(start..block.span.end);
            report.removed.push(entry);
        }
    }
    if applied.is_empty() {
        return Ok(None);
    }
    let rest = emitter::remove(file, &applied)?;
    let is_empty = rest.trim_start_matches(BOM).trim().is_empty();
    Ok(Some(FileChange {
        path: file.path.clone(),
        before: Some(file.text.clone()),
        after: (!is_empty).then_some(rest),
    }))
}

/// The workspaces that need each block, by its two ends.
type Needs<'a> = HashMap<(&'a Path, &'a Path), BTreeSet<&'a str>>;

fn needs<'a>(blocks: &'a MoveSet, workspaces: &'a [Workspace]) -> Needs<'a> {
    let mut needs = Needs::default();
    for workspace in workspaces {
        let objects = workspace.state.iter().flat_map(|state| &state.objects);
        for object in objects.filter(|object| object.address.is_managed()) {
            for at in blocks.route(&object.address).via {
                needs.entry(blocks.statements()[at].ends()).or_default().insert(&workspace.name);
            }
        }
    }
    needs
}
