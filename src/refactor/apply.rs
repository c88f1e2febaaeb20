//! From a refactoring to the files that it leaves. Nothing here reads the disk but through the
//! project, so an editor can call it on unsaved text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::counts::Counts;
use super::{AddressMap, Baseline, Refusal, SourceChange, breakage};
use crate::diagnostic::Diagnostic;
use crate::edit::FileChange;
use crate::emitter;
use crate::error::Result;
use crate::moves::Statement;
use crate::project::{Project, Spelling, View};
use crate::syntax::{File, display_path};

/// A change to the code that keeps every object. It is all that a new command has to supply.
pub(crate) trait Refactoring: Sync {
    /// The edits, with addresses that start at [`Project::config`].
    fn change<'b>(
        &self,
        project: &Project,
        baselines: &'b [Baseline<'b>],
    ) -> Result<SourceChange, Refusal>;

    /// Whether it has to know what variables and data sources hold, which takes a plan. There is no
    /// project yet for a step that follows another.
    fn needs_values(&self, _project: Option<&Project>) -> bool {
        false
    }

    /// Whether the command's folder has to have code.
    fn starts_from_code(&self) -> bool {
        true
    }

    /// Whether it can write better code with [`Project::facts`], which take a moment to get.
    fn wants_engine_facts(&self) -> bool {
        false
    }
}

/// What a refactoring says of its work, for the report.
#[derive(Debug, Default)]
pub(crate) struct Account {
    /// What was done, a line for each thing.
    pub done: Vec<String>,
    /// Worth knowing, and no reason to stop.
    pub notes: Vec<Diagnostic>,
    pub counts: Counts,
    /// The names that are gone, as other files may spell them.
    pub outdated: Vec<Spelling>,
}

impl Account {
    pub(super) fn absorb(&mut self, later: Self) {
        self.done.extend(later.done);
        self.notes.extend(later.notes);
        self.outdated.extend(later.outdated);
        self.counts.converted.extend(later.counts.converted);
        self.counts.unconverted.extend(later.counts.unconverted);
    }
}

pub(super) struct Refactored {
    /// Links are resolved, and the blocks that suit any input are in their modules.
    pub files: Vec<FileChange>,
    pub addresses: AddressMap,
    pub account: Account,
}

impl dyn Refactoring + '_ {
    /// Makes the change for every folder that reads the code, and refuses if one would break.
    pub(super) fn apply<'b>(
        &self,
        project: &Project,
        baselines: &'b [Baseline<'b>],
    ) -> Result<Refactored, Refusal> {
        let mut change = self.change(project, baselines)?;
        let mut files = BTreeMap::new();
        combine(project, &mut files, files_of(project, &change)?)?;
        let paths: Vec<_> = files.keys().cloned().collect();
        for twin in twins(project, &paths) {
            // Where it does not apply, that folder either needs nothing or is found broken below.
            let seen = project.seen_from(twin);
            let Ok(other) = self.change(&seen, baselines) else { continue };
            combine(project, &mut files, files_of(&seen, &other)?)?;
            change.addresses.absorb(other.addresses);
        }
        let files: Vec<_> = files.into_values().collect();
        let reasons = breakage::find([project, &project.with(&files)], &files, &change.addresses);
        if !reasons.is_empty() {
            return Err(Refusal(reasons));
        }
        let SourceChange { addresses, done, notes, counts, mut outdated, .. } = change;
        outdated.extend(addresses.outdated());
        Ok(Refactored { files, addresses, account: Account { done, notes, counts, outdated } })
    }
}

/// The other modules in which the subject's addresses mean the same blocks, because they have some
/// of its files: by links, under Terragrunt, or as the other engine reads its folder.
fn twins<'p>(project: &'p Project, changed: &[PathBuf]) -> Vec<&'p View> {
    let subject = project.subject();
    let paths =
        |view: &'p View| view.config.module.files.iter().map(|file| project.real(&file.path));
    let is_twin = |view: &&'p View| {
        let shares_edit = || {
            let mut own = paths(view).filter(|path| changed.iter().any(|other| other == path));
            own.any(|path| paths(subject).any(|other| other == path))
        };
        let is_same =
            view.config.module.dir == subject.config.module.dir && paths(view).eq(paths(subject));
        view.dir == subject.dir || (!is_same && shares_edit())
    };
    project.views().iter().skip(1).filter(is_twin).collect()
}

pub(super) fn files_of(
    project: &Project,
    change: &SourceChange,
) -> Result<Vec<FileChange>, Refusal> {
    let mut files = change.files(|path| project.files().current(path)).map_err(Refusal::invalid)?;
    let modules = project.config().modules();
    for (dir, blocks) in change.addresses.blocks() {
        let Some((_, module)) = modules.iter().find(|(_, module)| module.dir == dir) else {
            continue;
        };
        add_blocks(project, &mut files, &project.blocks_file(dir, module), blocks)
            .map_err(Refusal::invalid)?;
    }
    Ok(files)
}

/// Adds `moved` blocks to a file, which may be among the `files` that change already.
pub(crate) fn add_blocks(
    project: &Project,
    files: &mut Vec<FileChange>,
    path: &Path,
    blocks: &[Statement],
) -> Result<()> {
    let mut change = if let Some(earlier) = files.extract_if(.., |file| file.path == path).next() {
        earlier
    } else {
        let text = project.files().current(path)?;
        FileChange { path: path.to_owned(), before: text.clone(), after: text }
    };
    let file = change.after.clone().map(|text| File::parse(path.to_owned(), text)).transpose()?;
    change.after = emitter::append(file.as_ref(), blocks).or(change.after);
    files.extend((change.after != change.before).then_some(change));
    Ok(())
}

/// A file that several modules read can have only one new text.
fn combine(
    project: &Project,
    all: &mut BTreeMap<PathBuf, FileChange>,
    more: Vec<FileChange>,
) -> Result<(), Refusal> {
    for change in more {
        let change = FileChange { path: project.files().target(&change), ..change };
        if all.entry(change.path.clone()).or_insert_with(|| change.clone()).after != change.after {
            let file = display_path(&change.path);
            return Err(Refusal::invalid(format!(
                "the modules that share {file} would need different edits to it"
            )));
        }
    }
    Ok(())
}
