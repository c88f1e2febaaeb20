//! `tfmoved prune`.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::deliver::Mode;
use super::session::{Session, Settings, Workspace, WorkspaceChoice};
use crate::address::Path;
use crate::diagnostic::{Diagnostic, listed};
use crate::edit::FileChange;
use crate::emitter;
use crate::error::{Error, Result};
use crate::moves::{MoveSet, Statement};
use crate::report::{Block, ChangedFile, Pruning};

pub(crate) fn run(settings: &Settings<'_>, mode: Mode) -> Result<Pruning> {
    let session = Session::open(settings)?;
    let (workspaces, unchecked) = if settings.workspaces.is_empty() {
        let all = session
            .engine
            .workspaces()?
            .into_iter()
            .map(|name| WorkspaceChoice { name, var_file: None });
        (session.load(&all.collect::<Vec<_>>())?, None)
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
    let needs = needs(&blocks, &workspaces);

    let mut report = Pruning {
        engine: session.engine.name.clone(),
        workspaces: workspaces.iter().map(|workspace| workspace.name.clone()).collect(),
        notes: unchecked.into_iter().collect(),
        is_check: mode == Mode::Check,
        ..Pruning::default()
    };
    let mut changes = Vec::new();
    // A file of a Terragrunt source has other users, like a child module.
    for file in
        config.module.files.iter().filter(|file| session.workdir.root.join(&file.path).exists())
    {
        let mut applied = Vec::new();
        for (span, block) in file
            .body
            .blocks("moved")
            .filter_map(|b| Some((b.span.clone(), Statement::read(&Path::default(), file, b)?)))
        {
            let needed_by: Vec<String> = needs
                .get(&(&block.from, &block.to))
                .into_iter()
                .flatten()
                .map(|&name| name.to_owned())
                .collect();
            let entry = Block {
                from: block.from.to_string(),
                to: block.to.to_string(),
                location: block.location,
                needed_by,
            };
            match (entry.needed_by.is_empty(), file.is_json()) {
                (false, _) => report.kept.push(entry),
                (true, true) => report.notes.push(
                    Diagnostic::new(
                        "json-file",
                        format!(
                            "the block from {} is applied; JSON files are not edited",
                            entry.from
                        ),
                    )
                    .at(entry.location),
                ),
                (true, false) => {
                    applied.push(span);
                    report.removed.push(entry);
                }
            }
        }
        if !applied.is_empty() {
            let rest = Some(emitter::remove(file, &applied)?)
                .filter(|rest| !rest.trim_start_matches(crate::text::BOM).trim().is_empty());
            changes.push(FileChange {
                path: file.path.clone(),
                before: Some(file.text.clone()),
                after: rest,
            });
        }
    }
    let in_modules: BTreeSet<String> = blocks
        .statements()
        .iter()
        .filter(|b| !b.scope.is_empty())
        .map(|b| b.scope.to_string())
        .collect();
    if !in_modules.is_empty() {
        report.notes.push(Diagnostic::new(
            "child-modules",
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

/// The workspaces that need each block, by its two ends.
type Needs<'a> = HashMap<(&'a Path, &'a Path), BTreeSet<&'a str>>;

fn needs<'a>(blocks: &'a MoveSet, workspaces: &'a [Workspace]) -> Needs<'a> {
    let mut needs = Needs::default();
    for workspace in workspaces {
        for object in workspace
            .state
            .iter()
            .flat_map(|state| &state.objects)
            .filter(|object| object.address.is_managed())
        {
            for block in
                blocks.route(&object.address).via.into_iter().map(|at| &blocks.statements()[at])
            {
                needs.entry((&block.from, &block.to)).or_default().insert(&workspace.name);
            }
        }
    }
    needs
}
