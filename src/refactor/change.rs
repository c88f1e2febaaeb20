//! What a refactoring decides: edits, new and deleted files, and `moved` blocks. It lands whole.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};

use super::AddressMap;
use super::counts::Counts;
use super::history::OlderMoves;
use crate::address::{Kind, Path, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::{Edit, FileChange};
use crate::error::{Error, Result};
use crate::moves::Statement;
use crate::project::Project;
use crate::project::Spelling;
use crate::semantic::Module;
use crate::syntax::make::{Edits, SourceText, with_newline};
use crate::syntax::{File, layout};
use crate::text::{is_blank, newline_of};

/// Why a refactoring is not made. No file changes, and the command exits 2.
#[derive(Debug)]
pub(crate) struct Refusal(pub Vec<Diagnostic>);

impl Refusal {
    pub(crate) fn invalid(cause: impl std::fmt::Display) -> Self {
        let message = format!("the result would not be valid: {cause}");
        Diagnostic::refusal(Reason::InvalidResult, message).into()
    }
}

impl From<Diagnostic> for Refusal {
    fn from(reason: Diagnostic) -> Self {
        Self(vec![reason])
    }
}

/// Paths are relative to the root module, like those of a [`File`].
///
/// New text is written with `\n` and needs no indentation or alignment: it takes the line ends of
/// its file, and the layout of `fmt`. Folders come and go with their files.
#[derive(Debug, Default)]
pub(crate) struct SourceChange {
    drafts: BTreeMap<PathBuf, Draft>,
    pub addresses: AddressMap,
    /// The comment that each new file starts with.
    pub(super) header: Option<String>,
    histories: BTreeMap<PathBuf, OlderMoves>,
    /// What was done, a line for each thing, for the report.
    pub done: Vec<String>,
    /// Worth knowing, and no reason to stop.
    pub notes: Vec<Diagnostic>,
    pub counts: Counts,
    /// What is gone besides addresses, as other files may spell it.
    pub outdated: Vec<Spelling>,
}

#[derive(Debug, Default)]
struct Draft {
    /// The text that the ranges refer to. `None` if the file is only added to.
    original: Option<String>,
    edits: Edits,
    appended: Vec<String>,
    /// The file's new place.
    relocated: Option<PathBuf>,
    /// What a later step of the change has made of it, after which it takes no more edits.
    finished: Option<FileChange>,
}

impl SourceChange {
    pub(crate) fn replace(&mut self, file: &File, span: Range<usize>, text: impl Into<String>) {
        self.edit(file, [Edit::new(span, text)]);
    }

    /// Text that lands inside a string of a JSON file is escaped.
    pub(crate) fn edit(&mut self, file: &File, edits: impl IntoIterator<Item = Edit>) {
        let buffer = &mut self.draft(file).edits;
        edits.into_iter().for_each(|edit| buffer.push(SourceText::of(file), edit));
    }

    /// Takes a block or an argument out, with its lines and a blank line that it leaves over.
    /// Edits inside it are dropped, and a file that is left blank is deleted.
    pub(crate) fn remove(&mut self, file: &File, span: Range<usize>) {
        self.draft(file).edits.remove(span);
    }

    pub(crate) fn delete(&mut self, file: &File) {
        self.remove(file, 0..file.text.len());
    }

    /// Moves a file of any kind, with the edits to it.
    pub(crate) fn relocate(&mut self, path: &FilePath, text: String, to: PathBuf) {
        let draft = self.drafts.entry(path.to_owned()).or_default();
        (draft.original, draft.relocated) = (Some(text), Some(to));
    }

    /// Takes over the edits of a change to other files.
    pub(super) fn take_edits(&mut self, other: Self) {
        self.drafts.extend(other.drafts);
    }

    /// Adds text after a blank line at the end of a file, which need not exist yet.
    pub(crate) fn append(&mut self, path: impl Into<PathBuf>, text: impl Into<String>) {
        self.drafts.entry(path.into()).or_default().appended.push(text.into());
    }

    /// Adds a `moved` block to a module, so that every caller gets it. Both ends are relative to it.
    ///
    /// If older blocks lead from `to` to `from`, the chain is turned so that it ends at `to`.
    /// A data source needs no block, and gets none.
    pub(crate) fn moved(&mut self, module: &Module, from: Path, to: Path) -> Result<(), Refusal> {
        self.record_move(module, from, to, |addresses| &mut addresses.blocks)
    }

    /// The same for a move that only some inputs call for. Each root that does gets the block.
    pub(crate) fn moved_instance(
        &mut self,
        module: &Module,
        from: Path,
        to: Path,
    ) -> Result<(), Refusal> {
        self.record_move(module, from, to, |addresses| &mut addresses.of_instances)
    }

    /// Says that the moves in a module depend on inputs, even if those known so far give none.
    pub(crate) fn depends_on_inputs(&mut self, module: &Module) {
        self.addresses.of_instances.entry(module.dir.clone()).or_default();
    }

    fn record_move(
        &mut self,
        module: &Module,
        from: Path,
        to: Path,
        written: fn(&mut AddressMap) -> &mut BTreeMap<PathBuf, Vec<Statement>>,
    ) -> Result<(), Refusal> {
        let is_stored = |step: &Step| matches!(step.name.kind, Kind::Managed | Kind::Module);
        let block = Statement::in_root(from, to);
        let history = self.histories.entry(module.dir.clone());
        let edits = history.or_insert_with(|| OlderMoves::of(module)).edits_for_return(&block)?;
        let needs_block = edits.is_empty() && block.from.last().is_some_and(is_stored);
        let blocks =
            if needs_block { written(&mut self.addresses) } else { &mut self.addresses.unwritten };
        blocks.entry(module.dir.clone()).or_default().push(block);
        for (end, address) in edits {
            let file = &module.files[end.file];
            self.replace(file, end.span, address.to_string());
        }
        Ok(())
    }

    /// The project as the edits so far leave it.
    pub(super) fn preview(&self, project: &Project) -> Result<Project, Refusal> {
        let files = self.files(|path| project.files().current(path)).map_err(Refusal::invalid)?;
        Ok(project.with(&files))
    }

    /// Adds a step that was made on the `preview` of `project`. Its moves are the caller's to add.
    pub(super) fn continue_with(
        &mut self,
        project: &Project,
        preview: &Project,
        next: Self,
    ) -> Result<(), Refusal> {
        for file in next.files(|path| preview.files().current(path)).map_err(Refusal::invalid)? {
            let before = project.files().current(&file.path).map_err(Refusal::invalid)?;
            let (path, finished) = (file.path.clone(), Some(FileChange { before, ..file }));
            self.drafts.insert(path, Draft { finished, ..Draft::default() });
        }
        self.done.extend(next.done);
        self.notes.extend(next.notes);
        Ok(())
    }

    fn draft(&mut self, file: &File) -> &mut Draft {
        let draft = self.drafts.entry(file.path.clone()).or_default();
        draft.original.get_or_insert_with(|| file.text.clone());
        draft
    }

    #[cfg(test)]
    pub(crate) fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    /// Each file that changes, without the new blocks. `read` gives the text of one that is only
    /// added to, if it exists.
    pub(crate) fn files(
        &self,
        read: impl Fn(&FilePath) -> Result<Option<String>>,
    ) -> Result<Vec<FileChange>> {
        let mut files = Vec::new();
        for (path, draft) in &self.drafts {
            if let Some(file) = &draft.finished {
                if draft.original.is_some() || !draft.appended.is_empty() {
                    return Err(Error::new("two steps change the same text").about(path.display()));
                }
                files.extend((file.after != file.before).then(|| file.clone()));
                continue;
            }
            let before =
                draft.original.clone().map_or_else(|| read(path), |text| Ok(Some(text)))?;
            let original = before.as_deref().unwrap_or_default();
            let header = self.header.as_deref().filter(|_| before.is_none());
            let mut text = draft.render(original, header).map_err(|e| e.about(path.display()))?;
            if layout::applies_to(path) && text != original {
                text = layout::keep_tidy(original, &text);
            }
            if let Some(to) = &draft.relocated {
                files.push(FileChange { path: path.clone(), before, after: None });
                files.push(FileChange { path: to.clone(), before: None, after: Some(text) });
                continue;
            }
            let after = (!is_blank(&text)).then_some(text);
            files.extend((after != before).then(|| FileChange {
                path: path.clone(),
                before,
                after,
            }));
        }
        Ok(files)
    }
}

impl Draft {
    fn render(&self, original: &str, header: Option<&str>) -> Result<String> {
        let newline = newline_of(match self.appended.first() {
            Some(first) if original.is_empty() => first,
            _ => original,
        });
        let mut text = self.edits.apply(original, newline)?;
        for addition in header.into_iter().chain(self.appended.iter().map(String::as_str)) {
            let line_breaks = text[text.trim_end().len()..].matches('\n').count();
            if !is_blank(&text) {
                text += &newline.repeat(2_usize.saturating_sub(line_breaks));
            }
            text += &with_newline(addition.trim_end(), newline);
            text += newline;
        }
        Ok(text)
    }
}
