//! Text on its way to another file, with the edits that it needs there.

use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashMap;

use crate::address::Name;
use crate::edit::{Edit, removal, splice};
use crate::refactor::Refusal;
use crate::semantic::Declaration;
use crate::syntax::{Block, File, Label};
use crate::text::is_blank;

/// Edits that show only in what is cut out with [`Self::text`]. The files stay as they are.
#[derive(Default)]
pub(crate) struct Excerpts {
    edits: HashMap<PathBuf, Vec<Edit>>,
    removed: HashMap<PathBuf, Vec<Range<usize>>>,
}

impl Excerpts {
    pub(crate) fn edit(&mut self, file: &File, edits: impl IntoIterator<Item = Edit>) {
        self.edits.entry(file.path.clone()).or_default().extend(edits);
    }

    /// An edit that takes the place of those inside it.
    pub(crate) fn overwrite(&mut self, file: &File, edit: Edit) {
        let edits = self.edits.entry(file.path.clone()).or_default();
        edits.retain(|earlier| !lies_in(&earlier.range, &edit.range));
        edits.push(edit);
    }

    /// Gives a block and its overrides the label of `name`.
    pub(crate) fn relabel(&mut self, block: Declaration<'_>, name: &Name) {
        for (file, layer) in block.body.layers().filter(|_| **block.name != *name) {
            let label = |old: &Label| Edit::new(old.span.clone(), format!("\"{}\"", name.label));
            self.edit(file, layer.labels.last().map(label));
        }
    }

    /// Leaves a block or an argument out, with its lines.
    pub(crate) fn remove(&mut self, file: &File, span: Range<usize>) {
        self.removed.entry(file.path.clone()).or_default().push(span);
    }

    pub(crate) fn text(&self, file: &File, span: Range<usize>) -> Result<String, Refusal> {
        let removed = self.removed.get(&file.path).into_iter().flatten();
        let removed = removed.filter(|part| lies_in(part, &span) && **part != span);
        let gaps = removal(&file.text, removed.cloned().collect());
        let is_kept = |edit: &&Edit| {
            let is_inside =
                |gap: &Edit| gap.range.start < edit.range.end && edit.range.start < gap.range.end;
            lies_in(&edit.range, &span) && !gaps.iter().any(is_inside)
        };
        let edits = self.edits.get(&file.path).into_iter().flatten().filter(is_kept);
        let edits = edits.chain(&gaps).cloned().collect();
        splice(&file.text, span.clone(), edits).map_err(|error| {
            let help = "make this change by hand, then run `tfmoved generate`";
            Refusal::reason(error.to_string()).at(file.locate(span)).help(help).into()
        })
    }
}

fn lies_in(part: &Range<usize>, whole: &Range<usize>) -> bool {
    whole.start <= part.start && part.end <= whole.end
}

/// What one block gains, each in the place where the style guide has it.
#[derive(Default)]
pub(crate) struct Additions {
    /// Such as `for_each` and `provider`.
    pub first: Vec<String>,
    /// Paragraphs, such as arguments or a `lifecycle` block.
    pub last: Vec<String>,
    /// Entries of `depends_on`.
    pub dependencies: Vec<String>,
}

impl Additions {
    pub(crate) fn edits(mut self, file: &File, block: &Block) -> Vec<Edit> {
        let mut edits = Vec::from_iter(self.extend_dependencies(file, block));
        if self.first.is_empty() && self.last.is_empty() {
            return edits;
        }
        let (first, last) = (self.first.join("\n"), self.last.join("\n\n"));
        let Range { start, end } = block.body.span;
        let body = &file.text[start..end];
        if is_blank(body) {
            let paragraphs = format!("{first}\n\n{last}");
            return vec![Edit::new(start..end, format!("\n{}\n", paragraphs.trim()))];
        }

        let first_line_end = body.find('\n').map(|at| start + at + 1);
        let starts_below = |&at: &usize| block.body.attributes.iter().all(|a| a.span.start >= at);
        let first = if first.is_empty() { first } else { first + "\n\n" };
        let last = if last.is_empty() { last } else { format!("\n{last}\n") };
        let last_line = start + body.trim_end_matches([' ', '\t']).len();
        edits.extend(match first_line_end.filter(starts_below) {
            Some(at) => [Edit::new(at..at, first), Edit::new(last_line..last_line, last)],
            // A block on one line holds one argument at most, so it has to be opened up.
            None => [
                Edit::new(start..start, format!("\n{first}")),
                Edit::new(last_line..end, format!("\n{last}")),
            ],
        });
        edits
    }

    /// The edit to a `depends_on` that the block has already. Otherwise it gains one.
    fn extend_dependencies(&mut self, file: &File, block: &Block) -> Option<Edit> {
        let list = block.body.value("depends_on");
        let listed = list.map(|list| list.children()).unwrap_or_default();
        self.dependencies.retain(|new| listed.iter().all(|old| file.source(&old.span) != new));
        if self.dependencies.is_empty() {
            return None;
        }
        let Some(list) = list else {
            self.last.push(format!("depends_on = [{}]", self.dependencies.join(", ")));
            return None;
        };
        let at = list.span.start + 1;
        let text = match listed.first() {
            None => self.dependencies.join(", "),
            Some(old) if file.text[at..old.span.start].contains('\n') => {
                format!("\n{},", self.dependencies.join(",\n"))
            }
            Some(_) => self.dependencies.join(", ") + ", ",
        };
        Some(Edit::new(at..at, text))
    }
}
