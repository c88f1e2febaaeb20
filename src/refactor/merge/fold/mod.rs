//! Writes the one body that stands for several: what they share as it is, and the rest as fields.

mod arguments;
mod blocks;

use std::ops::Range;

use indexmap::IndexSet;

use super::Sibling;
use super::comments::Comments;
use super::table::Table;
use crate::address::{Kind, Name, Quoted};
use crate::diagnostic::Diagnostic;
use crate::refactor::Refusal;
use crate::refactor::text::{object_key, with_comments};
use crate::semantic::{Module, Reference};
use crate::syntax::expr::Expr;
use crate::syntax::{Block, Body, File, layout};

pub(super) struct Folded {
    /// The new block, with its comments.
    pub text: String,
    /// The fields of its map.
    pub differences: Vec<String>,
    pub notes: Vec<Diagnostic>,
}

/// `called` is the module that the siblings call, if they do and it is at hand.
pub(super) fn fold<'c>(
    siblings: &[Sibling<'c>],
    into: &Name,
    called: Option<&'c Module>,
) -> Result<Folded, Refusal> {
    let comments = Comments::of(siblings);
    let mut fold = Fold { siblings, called, comments, notes: Vec::new() };
    let rows =
        siblings.iter().enumerate().map(|(sibling, it)| Row { sibling, block: it.block.block });
    let rows: Vec<_> = rows.collect();
    let mut table = Table::new("each.value".into(), members(&rows));
    let (mut head, mut body) = (String::new(), String::new());
    for name in members(&rows) {
        let text = fold.member(&rows, name, &Place::default(), &mut table)?;
        let is_head = into.kind == Kind::Module && matches!(name, "source" | "version");
        *(if is_head { &mut head } else { &mut body }) += &text;
    }

    let Fold { comments, notes, .. } = fold;
    let (common, own) = comments.rest();
    let for_each = for_each(siblings, &table, &own);
    let keyword = &rows[0].block.keyword;
    let labels = [&into.type_name, &into.label].into_iter().filter(|label| !label.is_empty());
    let labels: Vec<_> = labels.map(|label| Quoted(label).to_string()).collect();
    let sections =
        [&head, &format!("for_each = {for_each}"), &body].map(|text| text.trim().to_owned());
    let sections: Vec<_> = sections.into_iter().filter(|text| !text.is_empty()).collect();
    let block = format!("{keyword} {} {{\n{}\n}}", labels.join(" "), sections.join("\n\n"));
    let text = layout::keep_tidy("", &[&common[..], &[&block]].concat().join("\n"));
    Ok(Folded { text, differences: table.names(), notes })
}

/// A map of the fields, or a set of the keys if there are none.
fn for_each(siblings: &[Sibling<'_>], table: &Table<'_>, comments: &[Vec<&str>]) -> String {
    let lines = |entries: Vec<String>| {
        let commented =
            entries.iter().zip(comments).map(|(it, above)| [&above[..], &[it]].concat());
        commented.flatten().collect::<Vec<_>>().join("\n")
    };
    let keys = siblings.iter().map(|sibling| sibling.key.as_str());
    if !table.names().is_empty() {
        let entries = keys.zip(table.objects(siblings.len()));
        let entries = entries.map(|(key, object)| format!("{} = {object}", object_key(key)));
        format!("{{\n{}\n}}", lines(entries.collect()))
    } else if comments.iter().all(Vec::is_empty) {
        format!(
            "toset([{}])",
            keys.map(|key| Quoted(key).to_string()).collect::<Vec<_>>().join(", ")
        )
    } else {
        format!("toset([\n{}\n])", lines(keys.map(|key| format!("{},", Quoted(key))).collect()))
    }
}

/// One of the blocks that a body has to stand for.
#[derive(Clone, Copy)]
struct Row<'c> {
    sibling: usize,
    block: &'c Block,
}

/// The nested blocks between the table's body and the one at hand, outermost first.
#[derive(Clone, Default)]
struct Place<'c> {
    blocks: Vec<&'c Block>,
    /// Whether the table's body is that of a `dynamic` block which the merge writes.
    is_generated: bool,
}

impl<'c> Place<'c> {
    fn inside(&self, block: &'c Block) -> Self {
        Self { blocks: [&self.blocks[..], &[block]].concat(), ..*self }
    }

    fn is_top(&self) -> bool {
        self.blocks.is_empty() && !self.is_generated
    }

    fn names(&self, last: &[&'c str]) -> Vec<&'c str> {
        let blocks = self.blocks.iter().filter(|block| block.keyword != "content");
        blocks.map(|block| block.fills()).chain(last.iter().copied()).collect()
    }

    /// Why a value that differs here cannot go into the map, if it cannot.
    fn objection(&self, argument: &str, values: &[&Expr]) -> Option<&'static str> {
        let within = |keyword| self.blocks.iter().find(|block| block.keyword == keyword);
        let roots = || roots(values.iter().copied());
        let is_on_destroy = |block: &&Block| {
            block.body.value("when").is_some_and(|when| when.root() == Some("destroy"))
        };
        if within("provisioner").is_some() && matches!(argument, "when" | "on_failure") {
            Some("it cannot vary by key")
        } else if within("provisioner").is_some_and(is_on_destroy) {
            Some("a provisioner that runs on destroy cannot read each.value")
        } else if roots().any(|root| root == "self") {
            Some("the map cannot refer to self")
        } else if within("content").is_some() && roots().next().is_some() {
            Some("it may have a value only inside its dynamic block")
        } else {
            None
        }
    }
}

/// The arguments and types of nested block of all rows. One that an earlier row lacks comes after
/// what it follows in its own.
fn members<'c>(rows: &[Row<'c>]) -> Vec<&'c str> {
    let mut names = IndexSet::new();
    for Body { attributes, blocks, .. } in rows.iter().map(|row| &row.block.body) {
        let arguments = attributes.iter().map(|it| (it.span.start, it.name.as_str()));
        let mut own: Vec<_> =
            arguments.chain(blocks.iter().map(|it| (it.span.start, it.fills()))).collect();
        own.sort_unstable();
        let mut next = 0;
        for (_, name) in own {
            next =
                names.get_index_of(name).unwrap_or_else(|| names.insert_before(next, name).0) + 1;
        }
    }
    names.into_iter().collect()
}

struct Fold<'c, 's> {
    siblings: &'s [Sibling<'c>],
    called: Option<&'c Module>,
    comments: Comments<'c>,
    notes: Vec<Diagnostic>,
}

impl<'c> Fold<'c, '_> {
    fn file(&self, row: Row<'_>) -> &'c File {
        self.siblings[row.sibling].block.file
    }

    fn body(
        &mut self,
        rows: &[Row<'c>],
        place: &Place<'c>,
        table: &mut Table<'c>,
    ) -> Result<String, Refusal> {
        let members = members(rows).into_iter().map(|name| self.member(rows, name, place, table));
        let text = members.collect::<Result<String, _>>()?;
        Ok(if text.is_empty() { "{}".into() } else { format!("{{\n{}}}", text.trim_start()) })
    }

    /// The lines of an argument, or of the nested blocks of one type.
    fn member(
        &mut self,
        rows: &[Row<'c>],
        name: &'c str,
        place: &Place<'c>,
        table: &mut Table<'c>,
    ) -> Result<String, Refusal> {
        let arguments: Vec<_> = rows.iter().map(|row| row.block.body.attribute(name)).collect();
        let nested = |row: &Row<'c>| -> Vec<Row<'c>> {
            let blocks = row.block.body.blocks.iter().filter(|block| block.fills() == name);
            blocks.map(|block| Row { block, ..*row }).collect()
        };
        let nested: Vec<_> = rows.iter().map(nested).collect();
        let set = rows.iter().zip(&arguments).filter_map(|(row, it)| Some((*row, (*it)?)));
        let set: Vec<_> = set.collect();
        match (set.first(), nested.iter().flatten().next()) {
            (Some(_), Some(&block)) => {
                Err(self.refuse(block, &block.block.span, name, "it is an argument in another"))
            }
            (Some(&(_, first)), None) => {
                let value = match name {
                    "depends_on" if place.is_top() => self.dependencies(&set),
                    _ if set.len() == rows.len() || (place.is_top() && name == "provider") => {
                        self.value(&set, place, table)?
                    }
                    _ => self.sometimes_set(rows, &set, place, table)?,
                };
                let spans: Vec<_> = set.iter().map(|(row, it)| (*row, &it.span)).collect();
                Ok(self.line(&spans, &format!("{} = {value}", first.name)))
            }
            (None, _) => self.blocks(rows, &nested, place, table),
        }
    }

    /// A shared line or block, with the comments and the blank line that it has in the first row.
    fn line(&mut self, spans: &[(Row<'c>, &Range<usize>)], text: &str) -> String {
        let (row, span) = spans[0];
        let remarks = self.comments.take(row.sibling, span);
        let said = [&remarks.above[..], &remarks.after].concat();
        for (other, span) in &spans[1..] {
            self.comments.drop_repeats(other.sibling, span, &said);
        }
        let file = self.file(row);
        let before = &file.text[..with_comments(file, span.clone()).start];
        let is_set_apart = before[before.trim_end().len()..].matches('\n').count() > 1;
        format!("{}{}", if is_set_apart { "\n" } else { "" }, remarks.around(text))
    }

    fn refuse(&self, row: Row<'_>, span: &Range<usize>, name: &str, why: &str) -> Refusal {
        let path = self.siblings[row.sibling].path;
        Refusal::reason(format!("{path} cannot be merged: its {name} differs, and {why}"))
            .at(self.file(row).locate(span.clone()))
            .help("make them the same first, or leave it out of the merge")
            .into()
    }
}

/// The first word of each reference.
fn roots<'e>(values: impl IntoIterator<Item = &'e Expr>) -> impl Iterator<Item = &'e str> {
    values.into_iter().flat_map(Reference::all_in).filter_map(|reference| reference.expr.root())
}
