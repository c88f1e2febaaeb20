//! Arguments and nested blocks that a block gains.

use std::ops::Range;

use crate::edit::Edit;
use crate::syntax::make::{self, SourceText};
use crate::syntax::{Block, File};
use crate::text::is_blank;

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
        if file.is_json() {
            return Vec::from_iter(self.dependencies_in_json(file, block));
        }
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

    /// All that a block in JSON can gain.
    fn dependencies_in_json(&self, file: &File, block: &Block) -> Option<Edit> {
        let list = block.body.attribute("depends_on");
        let listed = list.iter().flat_map(|list| list.value.children());
        let listed =
            listed.map(|entry| SourceText::of(file).slice(entry.span.clone()).into_owned());
        let all: indexmap::IndexSet<_> = listed.chain(self.dependencies.clone()).collect();
        let all = serde_json::Value::from_iter(all).to_string();
        let at = block.body.span.start;
        let comma = if is_blank(file.source(&block.body.span)) { "" } else { ", " };
        (!self.dependencies.is_empty()).then(|| match list {
            Some(list) => Edit::new(list.value.span.clone(), all),
            None => Edit::new(at..at, format!("\"depends_on\": {all}{comma}")),
        })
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
            let entries: Vec<_> = self.dependencies.iter().map(make::name).collect();
            self.last.push(make::argument("depends_on", &make::list(&entries)));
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
