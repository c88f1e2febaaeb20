//! Text on its way to another file, with the edits that it needs there.

use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashMap;

use crate::address::Name;
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::semantic::Declaration;
use crate::syntax::expr::Expr;
use crate::syntax::make::{self, Edits, Fragment, SourceText};
use crate::syntax::{File, Label};

/// Edits that show only in what is cut out with [`Self::text`]. The files stay as they are.
#[derive(Default)]
pub(crate) struct Excerpts(HashMap<PathBuf, Edits>);

impl Excerpts {
    fn of(&mut self, file: &File) -> &mut Edits {
        self.0.entry(file.path.clone()).or_default()
    }

    pub(crate) fn edit(&mut self, file: &File, edits: impl IntoIterator<Item = Edit>) {
        let buffer = self.of(file);
        edits.into_iter().for_each(|edit| buffer.push(SourceText::of(file), edit));
    }

    /// An edit that takes the place of those inside it.
    pub(crate) fn overwrite(&mut self, file: &File, edit: Edit) {
        self.of(file).overwrite(SourceText::of(file), edit);
    }

    /// Gives a block and its overrides the label of `name`.
    pub(crate) fn relabel(&mut self, block: Declaration<'_>, name: &Name) {
        for (file, layer) in block.body.layers().filter(|_| **block.name != *name) {
            let label = |old: &Label| Edit::new(old.span.clone(), make::string(&name.label).text());
            self.edit(file, layer.labels.last().map(label));
        }
    }

    /// Leaves a block or an argument out, with its lines.
    pub(crate) fn remove(&mut self, file: &File, span: Range<usize>) {
        self.of(file).remove(span);
    }

    pub(crate) fn text(&self, file: &File, span: Range<usize>) -> Result<String, Refusal> {
        match self.0.get(&file.path) {
            Some(edits) => edits.excerpt(&file.text, span).map_err(Refusal::invalid),
            None => Ok(file.source(&span).to_owned()),
        }
    }

    pub(crate) fn whole(&self, file: &File) -> Result<String, Refusal> {
        let edited = self.0.get(&file.path).map(|edits| edits.apply(&file.text, "\n"));
        edited.unwrap_or_else(|| Ok(file.text.clone())).map_err(Refusal::invalid)
    }

    /// The value of an argument in the native syntax, which an edit may have replaced as a whole.
    pub(crate) fn value(&self, file: &File, value: &Expr) -> Result<Fragment, Refusal> {
        let text = self.text(file, value.span.clone())?;
        Fragment::parse(&text).ok_or_else(|| Refusal::invalid(format!("{text} is no expression")))
    }
}
