//! The value of an argument in the merged block.

use std::ops::Range;

use indexmap::IndexSet;

use super::{BodyMerger, Nesting, SiblingBlock};
use crate::address::Kind;
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::{Edit, removal, splice};
use crate::refactor::Refusal;
use crate::refactor::merge::differences::{DifferingPart, differences, in_terms_of_key};
use crate::refactor::merge::table::{FieldTable, FieldValue};
use crate::syntax::Attribute;
use crate::syntax::expr::Expr;

impl<'c> BodyMerger<'c, '_> {
    /// The first row's value, with a read of the table wherever the others differ.
    pub(super) fn value(
        &mut self,
        set: &[(SiblingBlock<'c>, &'c Attribute)],
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Result<String, Refusal> {
        let (first, argument) = set[0];
        let is_fixed = place.blocks.iter().any(|block| block.keyword == "lifecycle")
            || (place.is_top() && self.is_meta(&argument.name));
        let values = set.iter().map(|(_, it)| &it.value).collect();
        let found = if is_fixed { Vec::new() } else { differences(&argument.name, values) };
        let (file, mut edits) = (self.file(first), Vec::new());
        for DifferingPart { names, values } in found {
            let each = || set.iter().map(|(row, _)| *row).zip(values.iter().copied());
            let strings = each().map(|(row, value)| {
                (self.file(row).source(&value.span), self.siblings[row.sibling].key.as_str())
            });
            let read = if let Some(text) = in_terms_of_key(strings) {
                text
            } else if let Some(why) = self.objection(place, &argument.name, &values) {
                return Err(self.refuse(first, &values[0].span, &argument.name, why));
            } else {
                let cells: Vec<_> = each().map(|(row, value)| self.cell(row, value)).collect();
                let is_inside = |span: &&Range<usize>| argument.value.span.contains(&span.start);
                let taken = cells[0].remarks.spans.iter().filter(is_inside).cloned();
                edits.extend(removal(&file.text, taken.collect()));
                table.add(&place.names(&names), cells)
            };
            edits.push(Edit::new(values[0].span.clone(), read));
        }
        let said = self.comments.take_inside(first.sibling, &argument.value.span);
        for (other, own) in &set[1..] {
            self.comments.drop_repeats(other.sibling, &own.value.span, &said);
        }
        splice(&file.text, argument.value.span.clone(), edits).map_err(Refusal::invalid)
    }

    /// Whether the checks have found a top-level argument to mean the same in all siblings.
    fn is_meta(&self, name: &str) -> bool {
        match self.siblings[0].block.name.kind {
            Kind::Module => matches!(name, "source" | "version" | "providers"),
            _ => name == "provider",
        }
    }

    /// A value for the table, with the comments of its lines.
    pub(super) fn cell(&mut self, row: SiblingBlock<'c>, value: &Expr) -> FieldValue<'c> {
        let (file, Range { start, end }) = (self.file(row), value.span.clone());
        self.comments.take_inside(row.sibling, &value.span);
        let line = &file.text[file.text[..start].rfind('\n').map_or(0, |at| at + 1)..start];
        let rest = file.text[end..].trim_start_matches([' ', ',', '}', ']', ')']);
        let lines = start - line.trim_start().len()..file.text.len() - rest.len();
        let remarks = self.comments.take_own(row.sibling, &lines);
        FieldValue { text: two_levels_in(file.source(&value.span).trim_end()), remarks }
    }

    /// An argument that some rows leave out. The others get what leaving it out means.
    pub(super) fn sometimes_set(
        &mut self,
        rows: &[SiblingBlock<'c>],
        set: &[(SiblingBlock<'c>, &'c Attribute)],
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Result<String, Refusal> {
        let (first, argument) = set[0];
        let values: Vec<_> = set.iter().map(|(_, it)| &it.value).collect();
        let absent = match self.objection(place, &argument.name, &values) {
            Some(why) => Err(why),
            None if argument.name == "iterator" => Err("it cannot vary by key"),
            None => self.when_absent(&argument.name).ok_or("its default is not at hand"),
        };
        let absent =
            absent.map_err(|why| self.refuse(first, &argument.span, &argument.name, why))?;
        let cell = |row: &SiblingBlock<'c>| match row.block.body.value(&argument.name) {
            Some(value) => self.cell(*row, value),
            None => FieldValue { text: absent.to_owned(), ..FieldValue::default() },
        };
        let cells = rows.iter().map(cell).collect();
        Ok(table.add(&place.names(&[&argument.name]), cells))
    }

    /// To a resource, null is the same as nothing. A module takes it as a value, unless the
    /// variable is not nullable.
    fn when_absent(&self, name: &str) -> Option<&'c str> {
        if self.siblings[0].block.name.kind != Kind::Module {
            return Some("null");
        }
        let variable = self.called?.variable(name)?;
        let (file, default) = variable.attribute("default")?;
        let written = (!file.is_json()).then(|| file.source(&default.value.span).trim_end());
        if variable.is_nullable() { written } else { Some("null") }
    }

    /// `depends_on` cannot vary by key, so every instance waits for what any of them did.
    pub(super) fn dependencies(&mut self, set: &[(SiblingBlock<'c>, &'c Attribute)]) -> String {
        let (first, argument) = set[0];
        let lists = set.iter().map(|(row, it)| (self.file(*row), it.value.children()));
        let lists: Vec<IndexSet<_>> = lists
            .map(|(file, items)| items.iter().map(|it| file.source(&it.span)).collect())
            .collect();
        let all: IndexSet<&str> = lists.iter().flatten().copied().collect();
        if set.len() < self.siblings.len() || lists.iter().any(|list| list.len() < all.len()) {
            let message = "depends_on cannot vary by key, so each instance now waits for all of it";
            self.notes.push(Diagnostic::new(Code::WiderDependency, message));
        }
        if lists[0].len() < all.len() {
            return format!("[{}]", Vec::from_iter(all).join(", "));
        }
        let said = self.comments.take_inside(first.sibling, &argument.value.span);
        for (other, own) in &set[1..] {
            self.comments.drop_repeats(other.sibling, &own.value.span, &said);
        }
        self.file(first).source(&argument.value.span).to_owned()
    }
}

/// A value as it stands in an entry of the map. Layout sees to all but the lines of a heredoc,
/// whose indentation means nothing after `<<-` unless a `~` trims some of it.
fn two_levels_in(value: &str) -> String {
    if !value.starts_with("<<-") || value.contains('~') {
        return value.to_owned();
    }
    let indented = textwrap::indent(value, "    ");
    indented.trim_start().to_owned()
}
