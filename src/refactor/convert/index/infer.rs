//! Works out the rows of each counted block of a module, from its count and from what it reads.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::counted::{Counted, Need, Overrun, Read, ReadCollection};
use super::items::{ItemShape, ListItems, Repeats};
use super::rows::{RowLayout, RowList, Rows};
use crate::address::{Kind, Name};
use crate::refactor::convert::deployments::Deployments;
use crate::refactor::convert::names::{last_name, noun_of};
use crate::semantic::eval::Type;
use crate::semantic::{CollectionKind, Measured, Module, Snippet, Term};
use crate::syntax::make;

/// What a count is for.
#[derive(Debug, Clone)]
pub(crate) enum CountPurpose {
    Rows(Rows),
    Switch,
    /// So many instances that stand for no item. They may be spread over some lists.
    Number(Vec<Snippet>),
    /// The index could stand for the items of any of these lists, the likeliest first.
    Choice(Vec<Snippet>),
    /// It is made from the lengths of lists, in a way that gives no item to each index.
    Unclear,
}

pub(crate) struct Inference<'a, 'p> {
    module: &'a Module,
    deployments: &'a Deployments<'p>,
    blocks: &'a [Counted<'a>],
    by_name: HashMap<&'a Name, &'a Counted<'a>>,
    /// The lists that the user has named.
    over: &'a [Snippet],
    /// `None` while a block is being worked out, which ends a circle.
    known: RefCell<HashMap<&'a Name, Option<CountPurpose>>>,
    /// How many are being worked out, each for the sake of one that follows it.
    depth: Cell<usize>,
}

impl<'a, 'p> Inference<'a, 'p> {
    pub(crate) fn new(
        module: &'a Module,
        deployments: &'a Deployments<'p>,
        blocks: &'a [Counted<'a>],
        over: &'a [Snippet],
    ) -> Self {
        let by_name = blocks.iter().map(|block| (&**block.block.name, block)).collect();
        Self {
            module,
            deployments,
            blocks,
            by_name,
            over,
            known: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    /// A block that says nothing itself takes after one that has the same count.
    pub(crate) fn purpose(&self, block: &'a Counted<'a>) -> CountPurpose {
        let own = self.own_purpose(block).unwrap_or(CountPurpose::Unclear);
        let is_open = !matches!(own, CountPurpose::Rows(_) | CountPurpose::Switch)
            && self.read_lists(block).is_empty();
        if !is_open {
            return own;
        }
        let is_linked =
            |other: &&Counted<'a>| !block.count.term.measured().is_empty() || other.follows(block);
        let says_more = |other| match self.own_purpose(other)? {
            found @ (CountPurpose::Rows(_) | CountPurpose::Choice(_))
                if !self.read_lists(other).is_empty() =>
            {
                Some(found)
            }
            _ => None,
        };
        self.siblings(block).filter(is_linked).find_map(says_more).unwrap_or(own)
    }

    fn own_purpose(&self, block: &'a Counted<'a>) -> Option<CountPurpose> {
        // Far above any real chain of followers, and far below what the stack holds.
        const MAX_DEPTH: usize = 100;
        if let Some(known) = self.known.borrow().get(&**block.block.name) {
            return known.clone();
        }
        let depth = Some(self.depth.get()).filter(|&depth| depth < MAX_DEPTH)?;
        self.known.borrow_mut().insert(block.block.name, None);
        self.depth.set(depth + 1);
        let purpose = self.infer(block);
        self.depth.set(depth);
        self.known.borrow_mut().insert(block.block.name, Some(purpose.clone()));
        Some(purpose)
    }

    /// The evidence, strongest first.
    fn infer(&self, block: &'a Counted<'a>) -> CountPurpose {
        if block.count.term.is_switch() {
            return CountPurpose::Switch;
        }
        let has_same_count = |leader: &Counted<'_>| leader.count.core() == block.count.core();
        (self.combined(block).or_else(|| self.named(block)).map(CountPurpose::Rows))
            .or_else(|| self.of_leader(block, has_same_count))
            .or_else(|| self.picked(block).or_else(|| self.counted(block)).map(CountPurpose::Rows))
            .unwrap_or_else(|| self.by_reads(block))
    }

    /// The block itself, and then the others that have its count when they are switched on.
    pub(super) fn siblings(&self, block: &'a Counted<'a>) -> impl Iterator<Item = &'a Counted<'a>> {
        let is_sibling = move |other: &&Counted<'_>| {
            other.block.name != block.block.name && other.count.core() == block.count.core()
        };
        std::iter::once(block).chain(self.blocks.iter().filter(is_sibling))
    }

    fn block(&self, name: &Name) -> Option<&'a Counted<'a>> {
        self.by_name.get(name).copied()
    }

    fn of_leader(
        &self,
        block: &Counted<'_>,
        fits: impl Fn(&Counted<'_>) -> bool,
    ) -> Option<CountPurpose> {
        let leaders = block.leaders().filter_map(|name| self.block(name));
        let purposes = leaders.filter(|leader| fits(leader)).map(|leader| self.purpose(leader));
        purposes
            .into_iter()
            .find(|found| matches!(found, CountPurpose::Rows(_) | CountPurpose::Choice(_)))
    }

    /// A list of `--over` that the block counts or reads.
    fn named(&self, block: &'a Counted<'a>) -> Option<Rows> {
        let measured = block.count.core().measured();
        let readers = if measured.is_empty() { 1 } else { self.blocks.len() };
        let reads = || self.siblings(block).take(readers).flat_map(Counted::list_reads);
        self.over.iter().find_map(|list| {
            let read = reads().find(|(read, how)| *read == list && how.index.is_own_index());
            let counted = measured.iter().find(|own| own.collection == *list);
            match (counted, read) {
                (Some(counted), _) => self.of_measured(block, counted),
                (None, read) => Some(self.over_list(list, read?.1.length.clone())),
            }
        })
    }

    /// The one list whose length the count is, or is at most.
    fn counted(&self, block: &Counted<'_>) -> Option<Rows> {
        let core = block.count.core();
        let ([measured], false) =
            (&core.measured()[..], matches!(core, Term::Sum(_) | Term::Product(_)))
        else {
            return None;
        };
        let rows = self.of_measured(block, measured)?;
        let reads = block.list_reads().filter(|(list, _)| **list == measured.collection);
        let reads: Vec<&Read<'_>> = reads.map(|(_, read)| read).collect();
        match reads.first() {
            Some(first) if reads.iter().all(|read| read.index.is_shifted_index()) => {
                Some(at(rows, first))
            }
            _ => Some(rows),
        }
    }

    fn of_measured(&self, block: &Counted<'_>, measured: &Measured) -> Option<Rows> {
        Some(self.over_list(&self.as_list(block, measured)?, Term::Length(measured.clone())))
    }

    /// The list that an index runs through: for a map its keys, and for a set its items in order.
    pub(super) fn as_list(&self, block: &Counted<'_>, measured: &Measured) -> Option<Snippet> {
        let Measured { collection, origin } = measured;
        let call = |function: &str, of: &Snippet| Snippet::new(make::call(function, [&of.code]));
        Some(match self.deployments.kind_of(self.module, collection) {
            Some(CollectionKind::Text) => return None,
            Some(CollectionKind::Map) => call("keys", collection),
            Some(CollectionKind::Set) => {
                let length = Term::Length(measured.clone());
                let read = block.list_reads().find(|(_, read)| read.length == length);
                read.map_or_else(|| call("tolist", collection), |(list, _)| list.clone())
            }
            _ if collection.meaning.call("values").is_some() => call("keys", origin),
            _ => collection.clone(),
        })
    }

    /// The items that a list of positions picks from another list.
    fn picked(&self, block: &Counted<'_>) -> Option<Rows> {
        let picks = |read: &&Read<'_>| match (&read.index, block.count.core()) {
            (Term::Item(positions, index), Term::Length(counted)) => {
                **index == Term::Index && *positions == counted.collection
            }
            _ => false,
        };
        let rows_of = |read: &Read<'_>| match &read.of {
            ReadCollection::Instances(name) => match self.purpose(self.block(name)?) {
                CountPurpose::Rows(rows) if rows.only_list()?.position == Term::Index => Some(rows),
                _ => None,
            },
            ReadCollection::List(list) => (self.deployments.kind_of(self.module, list)
                != Some(CollectionKind::Map))
            .then(|| self.over_list(list, read.length.clone())),
        };
        block.reads.iter().filter(picks).find_map(|read| Some(at(rows_of(read)?, read)))
    }

    /// For a count that names no list or several: what the block reads at its own index.
    fn by_reads(&self, block: &'a Counted<'a>) -> CountPurpose {
        let (reads, measured) = (self.read_lists(block), block.count.core().measured());
        let lists = |reads: &[(&Snippet, &Read<'_>)]| {
            reads.iter().map(|(list, _)| (*list).clone()).collect()
        };
        let is_named_after = |list: &Snippet| {
            block.count.written.code.text().contains(&noun_of(&list.written))
                || last_name(&block.count.written.meaning)
                    .is_some_and(|name| name.contains(&noun_of(&list.written)))
        };
        let mut likely = reads.clone();
        if measured.is_empty() {
            // `element` spreads any number of instances over a short list.
            likely.retain(|(list, read)| is_named_after(list) || is_strict(read));
            if likely.iter().filter(|(list, _)| is_named_after(list)).count() == 1 {
                likely.retain(|(list, _)| is_named_after(list));
            }
        }
        let is_bound_by = |leader: &Counted<'_>| {
            let of_leader = ReadCollection::Instances(leader.block.name.clone());
            !measured.is_empty()
                || block.reads.iter().any(|read| read.of == of_leader && is_strict(read))
        };
        match (&likely[..], &measured[..]) {
            ([(list, read)], _) => CountPurpose::Rows(self.over_list(list, read.length.clone())),
            ([_, _, ..], _) => CountPurpose::Choice(lists(&likely)),
            _ if let Some(purpose) = self.of_leader(block, is_bound_by) => purpose,
            (_, []) => CountPurpose::Number(lists(&reads)),
            (_, [_, _, ..]) if matches!(block.count.core(), Term::If(..) | Term::OneOf(..)) => {
                CountPurpose::Choice(measured.iter().map(|own| own.collection.clone()).collect())
            }
            _ => CountPurpose::Unclear,
        }
    }

    /// The lists that could tell its instances apart, each once, the likeliest first.
    fn read_lists<'b>(&self, block: &'b Counted<'b>) -> Vec<(&'b Snippet, &'b Read<'b>)> {
        let mut reads: Vec<_> = block.list_reads().collect();
        reads.retain(|(list, read)| {
            read.index.is_own_index()
                && read.need != Need::Never
                && !self.holds_instances(list)
                && self.module.collection_kind(&list.meaning) != Some(CollectionKind::Map)
        });
        reads.sort_by_key(|(list, read)| {
            let names_things = ["name", "zone", "az"].contains(&noun_of(&list.written).as_str());
            (read.need != Need::Always, !names_things, read.overrun != Overrun::Fails)
        });
        let mut lists: Vec<(&Snippet, &Read<'_>)> = Vec::new();
        for (list, read) in reads {
            lists.extend(lists.iter().all(|(seen, _)| *seen != list).then_some((list, read)));
        }
        lists
    }

    /// Whether a list is made from all the instances of a block, as their ids are.
    fn holds_instances(&self, list: &Snippet) -> bool {
        self.module.sources(&list.meaning).iter().any(|source| {
            let is_counted = |name: &Name| name.kind != Kind::Data && self.block(name).is_some();
            source.block().is_some_and(|name| is_counted(name)) && source.key().is_none()
        })
    }

    pub(super) fn items(&self, list: &Snippet) -> ListItems {
        ListItems::of(self.module, self.deployments, list)
    }

    /// One row for each item of a list.
    pub(crate) fn rows_of(&self, list: &Snippet) -> Rows {
        let length = Term::Length(Measured { collection: list.clone(), origin: list.clone() });
        Rows::of_items(RowList::new(list.clone(), self.items(list), length))
    }

    /// A list that has to repeat its items is replaced by their labels, if it has any.
    fn over_list(&self, list: &Snippet, length: Term) -> Rows {
        let mut part = RowList::new(list.clone(), self.items(list), length);
        if let Repeats::ByConstruction(Some(labels)) = &part.items.repeats {
            (part.list, part.noun) = (labels.clone(), "key".into());
            part.items =
                ListItems { shape: ItemShape::Known(Type::String), repeats: Repeats::Possibly };
        }
        Rows::of_items(part)
    }
}

/// Whether a read fails as soon as the count is above the length.
fn is_strict(read: &Read<'_>) -> bool {
    read.overrun == Overrun::Fails
}

/// The rows of one list, at the index of a read and not at their own.
fn at(mut rows: Rows, read: &Read<'_>) -> Rows {
    rows.layout = RowLayout::Items(read.written_index.clone());
    rows.lists[0].position = read.index.clone();
    rows
}
