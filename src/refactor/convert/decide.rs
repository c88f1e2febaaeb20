//! Settles every repeated block of one module: it gets new keys, is right as it is, or is refused.

use std::rc::Rc;
use std::sync::Arc;

use super::deployments::Deployments;
use super::index::{CountPurpose, Counted, Inference, Repeats, RowList, Rows};
use super::keys::{Chooser, KeyExpr, KeyProblem};
use super::new_keys::{BlockKeys, Unconvertible};
use super::rekey::{RekeyedBlock, Rekeyer, Rekeying};
use super::report;
use super::{Options, OwnModule};
use crate::address::{Key, Kind, Name};
use crate::diagnostic::{Diagnostic, Reason, listed};
use crate::refactor::Baseline;
use crate::refactor::counts::{Converted, Unconverted, Use};
use crate::semantic::eval::Type;
use crate::semantic::{Declaration, Snippet, Term};
use crate::syntax::display_path;
use crate::syntax::make::{self, Fragment};

/// A counted block that converts.
pub(super) struct ConvertedCount<'c> {
    pub counted: Counted<'c>,
    pub rows: Rows,
    pub key: KeyExpr,
    pub keys: BlockKeys<'c>,
    /// Whether the blocks that were asked for can do without it.
    is_optional: bool,
}

impl ConvertedCount<'_> {
    /// Whether each row is a string and its own key, so that `each.key` can stand for it.
    pub(super) fn is_keyed_by_itself(&self) -> bool {
        let holds_strings = |part: &RowList| part.items.item_type() == Some(&Type::String);
        self.key.is_whole_item() && self.rows.only_list().is_some_and(holds_strings)
    }

    /// Whether no input can give two rows the same key.
    pub(super) fn cannot_repeat(&self) -> bool {
        self.is_keyed_by_itself()
            && self.rows.only_list().is_some_and(|part| {
                matches!(part.items.repeats, Repeats::Never) && part.position == Term::Index
            })
    }

    /// Whether the same index has the same key in both blocks.
    pub(super) fn is_keyed_like(&self, other: &Self) -> bool {
        self.rows == other.rows && self.key == other.key
    }
}

pub(super) struct ModuleDecision<'c> {
    pub module: &'c OwnModule<'c>,
    pub converted: Vec<ConvertedCount<'c>>,
    pub rekeyed: Vec<RekeyedBlock<'c>>,
    pub unconverted: Vec<Unconverted>,
    pub notes: Vec<Diagnostic>,
    pub refusals: Vec<Diagnostic>,
    /// The lists of `--over` that some block has to do with.
    pub used_lists: Vec<Fragment>,
}

impl<'c> ModuleDecision<'c> {
    pub(super) fn of<'p>(
        own: &'c OwnModule<'c>,
        baselines: &'p [Baseline<'p>],
        options: &Options,
    ) -> Self {
        let module = &own.config.module;
        let deployments = &Deployments::new(module, baselines);
        let blocks: Vec<_> = module.declarations().filter_map(|b| Counted::of(module, b)).collect();
        let over: Vec<Snippet> = options.over.iter().map(|over| module.snippet(&over.0)).collect();
        let inference = Inference::new(module, deployments, &blocks, &over);
        let purposes: Vec<_> = blocks.iter().map(|block| inference.purpose(block)).collect();
        let used = over.iter().zip(&options.over);
        let used = used.filter(|(list, _)| blocks.iter().any(|block| block.has_to_do_with(list)));
        let used_lists = used.map(|(_, given)| given.0.clone()).collect();

        let judge = CountJudge { own, options, deployments, blocks: &blocks, purposes: &purposes };
        let Rekeying { blocks: rekeyed, refusals, notes } =
            Rekeyer { own, options, deployments, counted: &blocks }.decide();
        let mut decision = Self {
            module: own,
            converted: Vec::new(),
            unconverted: Vec::new(),
            rekeyed,
            notes,
            refusals,
            used_lists,
        };
        let (required, chosen) = (judge.chosen(false), judge.chosen(true));
        for (at, block) in blocks.iter().enumerate() {
            let is_optional = !required[at];
            match judge.verdict(at, chosen[at]) {
                CountVerdict::Converts(block) => {
                    decision.converted.push(ConvertedCount { is_optional, ..*block });
                }
                _ if is_optional && !options.blocks.is_empty() => {}
                CountVerdict::Refused(refusal) => decision.refusals.push(refusal),
                CountVerdict::Stays(stays) if judge.is_asked_for(block) => {
                    decision.refusals.push(stays.refusal(own, block.block));
                }
                CountVerdict::Stays(stays) => decision.unconverted.push(stays),
            }
        }
        decision
    }

    /// Those of each block that gets new keys.
    pub(super) fn block_keys(&self) -> impl Iterator<Item = &BlockKeys<'c>> {
        let rekeyed = self.rekeyed.iter().map(|block| &block.keys);
        self.converted.iter().map(|block| &block.keys).chain(rekeyed)
    }

    fn rekeyed(&self, block: &Name) -> Option<&RekeyedBlock<'c>> {
        self.rekeyed.iter().find(|own| **own.keys.block.name == *block)
    }

    pub(super) fn summaries(&self) -> impl Iterator<Item = Converted> {
        let summary = |block: Declaration<'_>, over, key: &KeyExpr| Converted {
            block: block.name.to_string(),
            file: display_path(&block.file.path),
            over,
            key: key.to_string(),
        };
        let counted = self.converted.iter().map(move |own| {
            summary(own.keys.block, own.rows.names().map(ToString::to_string).collect(), &own.key)
        });
        counted.chain(self.rekeyed.iter().map(move |RekeyedBlock { keys, family, .. }| {
            summary(keys.block, vec![family.over.to_string()], &family.key)
        }))
    }

    /// An expression of the old code for the key that an instance gets, with any inputs.
    pub(super) fn new_key(&self, block: &Name, old: &Key) -> Option<Fragment> {
        if let Some(rekeyed) = self.rekeyed(block) {
            return Some(rekeyed.family.new_keys.index(&make::string(&old.text())));
        }
        let block = self.converted.iter().find(|own| **own.keys.block.name == *block)?;
        let rows = block.rows.first(&make::name(old.index()?.checked_add(1)?));
        Some(block.key.of(&rows.index(&make::name(old.index()?))))
    }

    /// The new key of a block whose old keys are those of `items`, for one of the items.
    pub(super) fn key_of_items(&self, block: &Name, items: &Snippet) -> Option<&KeyExpr> {
        if let Some(RekeyedBlock { family, .. }) = self.rekeyed(block) {
            return (family.is_key_of_value && family.old_for_each == *items)
                .then_some(&family.key);
        }
        let block = self.converted.iter().find(|own| **own.keys.block.name == *block)?;
        let list = block.rows.only_list().filter(|own| own.position == Term::Index)?;
        (list.list == *items).then_some(&block.key)
    }

    /// Leaves a block as it is after all, if it is one of this module.
    pub(super) fn give_up(&mut self, obstacle: &Unconvertible) {
        let is_it = |keys: &BlockKeys<'_>| keys.path == obstacle.block;
        let counted = self.converted.extract_if(.., |own| is_it(&own.keys));
        let mut left: Vec<_> =
            counted.filter(|own| !own.is_optional).map(|own| own.keys.block).collect();
        if let Some(member) = self.rekeyed.iter().find(|own| is_it(&own.keys)) {
            let family = member.family.clone();
            left.push(family.leader);
            self.rekeyed.retain(|own| !Rc::ptr_eq(&own.family, &family));
        }
        for block in left {
            let refusal = self.module.refusal(block, Reason::NoEquivalent, &obstacle.reason);
            let help = "change that, or write the for_each yourself and run `tfmoved generate`";
            self.refusals.push(refusal.at(obstacle.location.clone()).help(help));
        }
    }
}

enum CountVerdict<'c> {
    Converts(Box<ConvertedCount<'c>>),
    Stays(Unconverted),
    Refused(Diagnostic),
}

struct CountJudge<'a, 'c, 'p> {
    own: &'c OwnModule<'c>,
    options: &'a Options,
    deployments: &'a Deployments<'p>,
    blocks: &'a [Counted<'c>],
    /// One for each block.
    purposes: &'a [CountPurpose],
}

impl<'c> CountJudge<'_, 'c, '_> {
    fn is_asked_for(&self, block: &Counted<'_>) -> bool {
        self.options.blocks.iter().any(|address| self.own.is_named(block.block, address))
    }

    fn rows(&self, at: usize) -> Option<&Rows> {
        match &self.purposes[at] {
            CountPurpose::Rows(rows) => Some(rows),
            _ => None,
        }
    }

    /// For each block, whether it was asked for or goes with one that was. A sibling is a block
    /// over the same list that such a one reads by its own index.
    fn chosen(&self, with_siblings: bool) -> Vec<bool> {
        let is_all = self.options.blocks.is_empty();
        let has_objects =
            |block: &Counted<'_>| matches!(block.block.name.kind, Kind::Managed | Kind::Module);
        let is_wanted = |block| if is_all { has_objects(block) } else { self.is_asked_for(block) };
        let mut chosen: Vec<bool> = self.blocks.iter().map(is_wanted).collect();
        let goes_with = |at: usize, leader: usize| {
            let (block, lead) = (&self.blocks[at], &self.blocks[leader]);
            // A data source has no object to move, and left behind it would need the index.
            let serves = !has_objects(block)
                && (lead.follows(block) || (is_all && self.rows(at) == self.rows(leader)));
            let is_sibling =
                with_siblings && lead.follows(block) && self.rows(at) == self.rows(leader);
            self.rows(at).is_some()
                && self.rows(leader).is_some()
                && (block.follows(lead) || serves || is_sibling)
        };
        let all = || 0..self.blocks.len();
        while let Some(next) = all()
            .find(|&at| !chosen[at] && all().any(|leader| chosen[leader] && goes_with(at, leader)))
        {
            chosen[next] = true;
        }
        chosen
    }

    fn verdict(&self, at: usize, is_chosen: bool) -> CountVerdict<'c> {
        let block = &self.blocks[at];
        let stays = |used_as, lists: &[Snippet]| {
            CountVerdict::Stays(Unconverted::of(self.own, block.block, used_as, lists))
        };
        match &self.purposes[at] {
            CountPurpose::Switch => stays(Use::Switch, &[]),
            CountPurpose::Number(lists) => stays(Use::Number, lists),
            _ if !is_chosen => stays(Use::Lookup, &[]),
            _ if let Some(unsupported) = self.own.config.unsupported_in(block.block) => {
                CountVerdict::Refused(self.own.unsupported(block.block, &unsupported))
            }
            CountPurpose::Choice(lists) => {
                CountVerdict::Refused(report::choice(self.own, block.block, lists))
            }
            CountPurpose::Unclear => CountVerdict::Refused(report::unclear(self.own, block.block)),
            CountPurpose::Rows(_) if self.is_shifted(block) => {
                CountVerdict::Refused(report::shifted(self.own, block.block))
            }
            CountPurpose::Rows(rows) => match self.converted(at, rows) {
                Ok(block) => CountVerdict::Converts(block.into()),
                Err(objection) => {
                    let others = block.list_reads().filter(|(list, read)| {
                        read.index.is_own_index() && rows.names().all(|own| own != *list)
                    });
                    let other =
                        others.map(|(list, _)| list).next().filter(|_| rows.only_list().is_some());
                    let lists = listed(rows.names());
                    CountVerdict::Refused(report::objection(
                        self.own,
                        block.block,
                        &lists,
                        other,
                        &objection,
                    ))
                }
            },
        }
    }

    /// Whether it, or a block that it follows, is out of step with the state.
    fn is_shifted(&self, block: &Counted<'_>) -> bool {
        let mut involved = block.leaders().chain([block.block.name]);
        involved.any(|name| self.deployments.is_shifted(name))
    }

    fn converted(&self, at: usize, rows: &Rows) -> Result<ConvertedCount<'c>, KeyProblem> {
        let (counted, deployments) = (self.blocks[at].clone(), self.deployments);
        let is_sensitive = rows.lists.iter().any(|own| deployments.hide_keys_of(&own.list));
        let rows = Rows { is_sensitive, ..rows.clone() };
        let chooser = Chooser { deployments, blocks: self.blocks, other_uses: &[] };
        let key =
            self.given_key(at).map_or_else(|| chooser.choose(&rows), |key| Ok(key.clone()))?;
        let by_index = |keys: Vec<Key>| Arc::new((0..).map(Key::Index).zip(keys).collect());
        let today = chooser.keys(&counted, &rows, &key)?.into_iter().map(by_index);
        let keys =
            BlockKeys::new(counted.block, self.own.path_of(counted.block), deployments, today);
        Ok(ConvertedCount { counted, rows, key, keys, is_optional: false })
    }

    /// Its own `--key`, or that of the nearest block that takes it along, or the one for all.
    fn given_key(&self, at: usize) -> Option<&KeyExpr> {
        let mut line = vec![at];
        let mut next = 0;
        while let Some(&own) = line.get(next) {
            let leads = |&other: &usize| {
                let (own, block) = (&self.blocks[own], &self.blocks[other]);
                let is_led_by_name = block.follows(own)
                    && !self.is_asked_for(&self.blocks[at])
                    && !self.options.blocks.is_empty();
                (own.follows(block) || is_led_by_name) && self.rows(other) == self.rows(at)
            };
            let leaders: Vec<_> = (0..self.blocks.len())
                .filter(leads)
                .filter(|other| !line.contains(other))
                .collect();
            line.extend(leaders);
            next += 1;
        }
        let own_key = |&at: &usize| self.options.own_key(self.own, self.blocks[at].block);
        line.iter().find_map(own_key).or(self.options.common_key())
    }
}
