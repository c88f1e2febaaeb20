//! Writes the one body that stands for several: what they share as it is, and the rest as fields.

mod arguments;
mod blocks;

use std::ops::Range;

use indexmap::IndexSet;

use super::Sibling;
use super::comments::Comments;
use super::table::FieldTable;
use crate::address::{Kind, Name, Quoted};
use crate::diagnostic::{Diagnostic, Reason, listed};
use crate::refactor::Refusal;
use crate::refactor::text::with_comments;
use crate::semantic::{Config, Declaration, Module, Reference, free_names, runs_on_destroy};
use crate::syntax::expr::Expr;
use crate::syntax::make::{self, object_key};
use crate::syntax::{Block, Body, File, layout};

pub(super) struct MergedBlock {
    /// The new block, with its comments.
    pub text: String,
    /// The fields of its map.
    pub differences: Vec<String>,
    pub notes: Vec<Diagnostic>,
}

/// `called` is the module that the siblings call, if they do and it is at hand.
pub(super) fn fold<'c>(
    config: &'c Config,
    siblings: &[Sibling<'c>],
    into: &Name,
    called: Option<&'c Module>,
) -> Result<MergedBlock, Refusal> {
    let comments = Comments::of(siblings);
    let mut fold = BodyMerger { config, siblings, called, comments, notes: Vec::new() };
    let rows = siblings
        .iter()
        .enumerate()
        .map(|(sibling, it)| SiblingBlock { sibling, block: it.block.block });
    let rows: Vec<_> = rows.collect();
    check_alike(siblings, &rows)?;
    let mut table = FieldTable::new("each.value".into(), members(&rows));
    let (mut head, mut body) = (String::new(), String::new());
    for name in members(&rows) {
        let text = fold.member(&rows, name, &Nesting::default(), &mut table)?;
        let is_head = into.kind == Kind::Module && matches!(name, "source" | "version");
        *(if is_head { &mut head } else { &mut body }) += &text;
    }

    let BodyMerger { comments, notes, .. } = fold;
    let (common, own) = comments.rest();
    let for_each = for_each(siblings, &table, &own);
    let keyword = &rows[0].block.keyword;
    let labels: Vec<&str> =
        [&*into.type_name, &into.label].into_iter().filter(|label| !label.is_empty()).collect();
    let block = make::block(
        keyword,
        &labels,
        [head.trim(), &format!("for_each = {for_each}"), body.trim()],
    );
    let text = layout::tidy(&[&common[..], &[&block]].concat().join("\n"));
    Ok(MergedBlock { text, differences: table.names(), notes })
}

/// Refuses a merge whose map would be mostly `null`, or copies of a module's defaults.
fn check_alike(siblings: &[Sibling<'_>], rows: &[SiblingBlock<'_>]) -> Result<(), Refusal> {
    // Between these, a block may leave out as many arguments as all of the blocks share.
    const ALWAYS_FINE: usize = 3;
    const NEVER_FINE: usize = 8;
    let mut all = members(rows);
    all.retain(|name| Declaration::is_argument(name) && !matches!(*name, "source" | "version"));
    let lacks = |sibling: &Sibling<'_>| {
        all.iter().copied().filter(|name| !sibling.block.sets(name)).collect::<Vec<_>>()
    };
    let shared = all.iter().filter(|name| siblings.iter().all(|own| own.block.sets(name))).count();
    let Some(odd) =
        siblings.iter().find(|own| lacks(own).len() > shared.clamp(ALWAYS_FINE, NEVER_FINE - 1))
    else {
        return Ok(());
    };
    let message = format!(
        "{} has little in common with the others: it leaves out {}",
        odd.path,
        listed(lacks(odd))
    );
    let location = odd.block.file.locate(odd.block.block.span.clone());
    Err(Diagnostic::refusal(Reason::HardToRead, message)
        .at(location)
        .help("leave it out of the merge")
        .into())
}

/// A map of the fields, or a set of the keys if there are none.
fn for_each(siblings: &[Sibling<'_>], table: &FieldTable<'_>, comments: &[Vec<&str>]) -> String {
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
        make::call("toset", [&make::list(&keys.map(make::string).collect::<Vec<_>>())])
            .text()
            .to_owned()
    } else {
        format!("toset([\n{}\n])", lines(keys.map(|key| format!("{},", Quoted(key))).collect()))
    }
}

/// One of the blocks that a body has to stand for.
#[derive(Clone, Copy)]
struct SiblingBlock<'c> {
    sibling: usize,
    block: &'c Block,
}

/// The nested blocks between the table's body and the one at hand, outermost first.
#[derive(Clone, Default)]
struct Nesting<'c> {
    blocks: Vec<&'c Block>,
    /// Whether the table's body is that of a `dynamic` block which the merge writes.
    is_generated: bool,
}

impl<'c> Nesting<'c> {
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
}

/// The arguments and types of nested block of all rows. One that an earlier row lacks comes after
/// what it follows in its own.
fn members<'c>(rows: &[SiblingBlock<'c>]) -> Vec<&'c str> {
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

struct BodyMerger<'c, 's> {
    config: &'c Config,
    siblings: &'s [Sibling<'c>],
    called: Option<&'c Module>,
    comments: Comments<'c>,
    notes: Vec<Diagnostic>,
}

impl<'c> BodyMerger<'c, '_> {
    fn file(&self, row: SiblingBlock<'_>) -> &'c File {
        self.siblings[row.sibling].block.file
    }

    /// Why a value that differs at a place cannot go into the map, if it cannot.
    fn objection(
        &self,
        place: &Nesting<'_>,
        argument: &str,
        values: &[&Expr],
    ) -> Option<&'static str> {
        let is_within = |keyword| place.blocks.iter().any(|block| block.keyword == keyword);
        let outermost = place.blocks.first().filter(|_| !place.is_generated);
        let may_fail = || values.iter().any(|value| self.config.module.may_fail(value));
        if is_within("provisioner") && matches!(argument, "when" | "on_failure") {
            Some("it cannot vary by key")
        } else if outermost
            .is_some_and(|nested| runs_on_destroy(self.siblings[0].block.block, nested))
        {
            Some("what runs on destroy cannot read each.value")
        } else if roots(values.iter().copied()).any(|root| root == "self") {
            Some("the map cannot refer to self")
        } else if is_within("content")
            && (values.iter().any(|value| !free_names(value).is_empty()) || may_fail())
        {
            Some("it may have a value only inside its dynamic block")
        } else if values.iter().any(|value| self.config.is_ephemeral(value)) {
            Some("for_each cannot hold an ephemeral value")
        } else {
            None
        }
    }

    fn body(
        &mut self,
        rows: &[SiblingBlock<'c>],
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Result<String, Refusal> {
        let members = members(rows).into_iter().map(|name| self.member(rows, name, place, table));
        let text = members.collect::<Result<String, _>>()?;
        Ok(if text.is_empty() { "{}".into() } else { format!("{{\n{}}}", text.trim_start()) })
    }

    /// The lines of an argument, or of the nested blocks of one type.
    fn member(
        &mut self,
        rows: &[SiblingBlock<'c>],
        name: &'c str,
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Result<String, Refusal> {
        let arguments: Vec<_> = rows.iter().map(|row| row.block.body.attribute(name)).collect();
        let nested = |row: &SiblingBlock<'c>| -> Vec<SiblingBlock<'c>> {
            let blocks = row.block.body.blocks.iter().filter(|block| block.fills() == name);
            blocks.map(|block| SiblingBlock { block, ..*row }).collect()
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
    fn line(&mut self, spans: &[(SiblingBlock<'c>, &Range<usize>)], text: &str) -> String {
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

    fn refuse(&self, row: SiblingBlock<'_>, span: &Range<usize>, name: &str, why: &str) -> Refusal {
        let path = self.siblings[row.sibling].path;
        Diagnostic::refusal(
            Reason::CannotVary,
            format!("{path} cannot be merged: its {name} differs, and {why}"),
        )
        .at(self.file(row).locate(span.clone()))
        .help("make them the same first, or leave it out of the merge")
        .into()
    }
}

/// The first word of each reference.
fn roots<'e>(values: impl IntoIterator<Item = &'e Expr>) -> impl Iterator<Item = &'e str> {
    values.into_iter().flat_map(Reference::all_in).filter_map(|reference| reference.expr.root())
}
