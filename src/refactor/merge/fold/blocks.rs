//! The nested blocks of the merged block.

use super::{BodyMerger, Nesting, SiblingBlock, members, roots};
use crate::address::Quoted;
use crate::edit::{Edit, splice};
use crate::refactor::Refusal;
use crate::refactor::merge::differences::same;
use crate::refactor::merge::table::{FieldTable, FieldValue};
use crate::syntax::{Attribute, Block, Body};

impl<'c> BodyMerger<'c, '_> {
    /// The nested blocks of one type. `nested` has those of each row.
    pub(super) fn blocks(
        &mut self,
        rows: &[SiblingBlock<'c>],
        nested: &[Vec<SiblingBlock<'c>>],
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Result<String, Refusal> {
        let all: Vec<SiblingBlock<'c>> = nested.iter().flatten().copied().collect();
        let (first, count) = (all[0], nested[0].len());
        let column = |at: usize| nested.iter().map(|own| own[at]).collect::<Vec<_>>();
        let is_aligned = nested.iter().all(|own| {
            own.len() == count
                && own.iter().zip(&nested[0]).all(|(a, b)| same_header(a.block, b.block))
        });
        let is_meta = matches!(first.block.fills(), "lifecycle" | "provisioner" | "connection");
        let can_generate = !is_meta
            && all.iter().all(|row| row.block.labels.is_empty())
            && place.blocks.iter().all(|block| block.keyword != "content");
        let is_uniform =
            |at| column(at).iter().all(|row| same_block(row.block, nested[0][at].block));
        if is_aligned && (count == 1 || !can_generate || (0..count).all(is_uniform)) {
            (0..count).map(|at| self.block(&column(at), place, table)).collect()
        } else if first.block.keyword == "lifecycle" {
            // Those that there are have nothing in them.
            Ok(String::new())
        } else if can_generate {
            self.generated(nested, &all, place, table)
        } else if all.iter().all(|row| row.block.keyword == "dynamic")
            && nested.iter().all(|own| own.len() <= 1)
            && let Some(text) = self.sometimes_dynamic(rows, nested, place, table)
        {
            Ok(text)
        } else {
            let why = "each sibling would need the same such blocks";
            Err(self.refuse(first, &first.block.span, first.block.fills(), why))
        }
    }

    /// A nested block that every row has.
    fn block(
        &mut self,
        rows: &[SiblingBlock<'c>],
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Result<String, Refusal> {
        let SiblingBlock { block, .. } = rows[0];
        let body = self.body(rows, &place.inside(block), table)?;
        let labels = block.labels.iter().map(|label| Quoted(label).to_string());
        let words: Vec<_> =
            std::iter::once(block.keyword.clone()).chain(labels).chain([body]).collect();
        let spans: Vec<_> = rows.iter().map(|row| (*row, &row.block.span)).collect();
        Ok(self.line(&spans, &words.join(" ")))
    }

    /// Nested blocks that differ in number become a `dynamic` block over a list of their own.
    fn generated(
        &mut self,
        nested: &[Vec<SiblingBlock<'c>>],
        all: &[SiblingBlock<'c>],
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Result<String, Refusal> {
        let name = all[0].block.fills();
        let expressions = all.iter().flat_map(|row| row.block.body.expressions());
        let would_hide = name == "each" || roots(expressions).any(|root| root == name);
        let iterator = if would_hide { format!("{name}_block") } else { name.to_owned() };
        let mut inner = FieldTable::new(format!("{iterator}.value"), members(all));
        let content =
            self.body(all, &Nesting { blocks: Vec::new(), is_generated: true }, &mut inner)?;

        let mut objects = inner.objects(all.len()).into_iter();
        let cells = nested.iter().map(|own| {
            let items = own.iter().zip(objects.by_ref()).map(|(row, object)| {
                self.comments.take(row.sibling, &row.block.span).around(&format!("{object},"))
            });
            let text = match &items.collect::<Vec<_>>()[..] {
                [] => "[]".to_owned(),
                [only]
                    if let Some(object) = only.strip_suffix(",\n")
                        && !object.contains('\n') =>
                {
                    format!("[{object}]")
                }
                items => format!("[\n{}]", items.concat()),
            };
            FieldValue { text, ..FieldValue::default() }
        });
        let list = table.add(&place.names(&[name]), cells.collect());
        let named = if would_hide { format!("iterator = {iterator}\n") } else { String::new() };
        Ok(format!(
            "\ndynamic {} {{\nfor_each = {list}\n{named}\ncontent {content}\n}}\n",
            Quoted(name)
        ))
    }

    /// A `dynamic` block that some rows lack, and that the others have alike, repeats over nothing
    /// in those that lack it.
    fn sometimes_dynamic(
        &mut self,
        rows: &[SiblingBlock<'c>],
        nested: &[Vec<SiblingBlock<'c>>],
        place: &Nesting<'c>,
        table: &mut FieldTable<'c>,
    ) -> Option<String> {
        let all: Vec<SiblingBlock<'c>> = nested.iter().flatten().copied().collect();
        let (first, file) = (all[0], self.file(all[0]));
        let collections: Vec<_> =
            all.iter().filter_map(|row| row.block.body.value("for_each")).collect();
        let is_alike = |row: &SiblingBlock<'_>| {
            same_header(row.block, first.block) && same_blocks(&row.block.body, &first.block.body)
        };
        if !all.iter().all(is_alike) || self.objection(place, "for_each", &collections).is_some() {
            return None;
        }
        let cells = rows.iter().zip(nested).map(|(row, own)| {
            match own.first().and_then(|own| own.block.body.value("for_each")) {
                Some(collection) => self.cell(*row, collection),
                None => FieldValue { text: "[]".into(), ..FieldValue::default() },
            }
        });
        let read = table.add(&place.names(&[first.block.fills()]), cells.collect());
        let edit = Edit::new(collections.first()?.span.clone(), read);
        let text = splice(&file.text, first.block.span.clone(), vec![edit]).ok()?;
        self.comments.take_inside(first.sibling, &first.block.span);
        Some(self.line(&[(first, &first.block.span)], &text))
    }
}

fn same_header(a: &Block, b: &Block) -> bool {
    let labels = a.labels.iter().map(|it| &it.text).eq(b.labels.iter().map(|it| &it.text));
    a.keyword == b.keyword && labels && a.iterator() == b.iterator()
}

fn same_block(a: &Block, b: &Block) -> bool {
    let has = |it: &Attribute| b.body.value(&it.name).is_some_and(|other| same(&it.value, other));
    same_header(a, b)
        && a.body.attributes.len() == b.body.attributes.len()
        && a.body.attributes.iter().all(has)
        && same_blocks(&a.body, &b.body)
}

fn same_blocks(a: &Body, b: &Body) -> bool {
    a.blocks.len() == b.blocks.len()
        && a.blocks.iter().zip(&b.blocks).all(|(a, b)| same_block(a, b))
}
