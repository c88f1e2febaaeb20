//! Settles every counted block of one module: it gets keys, is right as it is, or is refused.

use std::sync::Arc;

use super::account::{self, Unconverted, Use};
use super::index::{Counted, Inference, Part, Purpose, Repeats, Rows, Term};
use super::keys::{Chooser, KeyExpr, Objection};
use super::rewrite::Obstacle;
use super::snippet::{Snippet, Source};
use super::values::Values;
use super::{Options, OwnModule};
use crate::address::{Key, Kind, Path, Step};
use crate::diagnostic::Diagnostic;
use crate::refactor::Baseline;
use crate::semantic::eval::Type;
use crate::syntax::parse;

/// A block that converts.
pub(super) struct Keyed<'c> {
    pub counted: Counted<'c>,
    /// What a user calls it.
    pub path: Path,
    pub rows: Rows,
    pub key: KeyExpr,
    pub today: Vec<Instances>,
}

/// The keys of a block in one instance of its module, in the order of its indexes.
pub(super) struct Instances {
    pub workspace: usize,
    pub block: Path,
    pub keys: Arc<[Key]>,
}

impl Keyed<'_> {
    /// Whether each row is a string and its own key, so that `each.key` can stand for it.
    pub(super) fn is_keyed_by_itself(&self) -> bool {
        let holds_strings = |part: &Part| part.items.item_type() == Some(&Type::String);
        self.key.is_whole_item() && self.rows.only_part().is_some_and(holds_strings)
    }

    /// Whether no input can give two rows the same key.
    pub(super) fn cannot_repeat(&self) -> bool {
        self.is_keyed_by_itself()
            && self.rows.only_part().is_some_and(|part| {
                matches!(part.items.repeats, Repeats::Never) && part.position == Term::Index
            })
    }

    /// Whether the same index has the same key in both blocks.
    pub(super) fn is_keyed_like(&self, other: &Self) -> bool {
        self.rows == other.rows && self.key == other.key
    }
}

pub(super) struct Decision<'c> {
    pub module: &'c OwnModule<'c>,
    pub keyed: Vec<Keyed<'c>>,
    pub unconverted: Vec<Unconverted>,
    pub refusals: Vec<Diagnostic>,
    /// The lists of `--over` that some block has to do with.
    pub used_lists: Vec<String>,
}

impl<'c> Decision<'c> {
    pub(super) fn of<'p>(
        own: &'c OwnModule<'c>,
        baselines: &'p [Baseline<'p>],
        options: &Options,
    ) -> Self {
        let module = &own.config.module;
        let values = Values::new(module, baselines);
        let blocks: Vec<_> = module.declarations().filter_map(|b| Counted::of(module, b)).collect();
        let list =
            |text: &str| Some(Source::of_text(module, text).snippet(&parse::expression(text)?));
        let over: Vec<Snippet> = options.over.iter().filter_map(|over| list(&over.0)).collect();
        let inference = Inference::new(module, &values, &blocks, &over);
        let purposes: Vec<Purpose> = blocks.iter().map(|block| inference.purpose(block)).collect();
        let is_used = |text: &String| {
            list(text).is_some_and(|list| blocks.iter().any(|block| block.has_to_do_with(&list)))
        };
        let used_lists = options.over.iter().map(|over| over.0.clone()).filter(is_used).collect();

        let judge = Judge { own, options, values: &values, blocks: &blocks, purposes: &purposes };
        let mut decision = Self {
            module: own,
            keyed: Vec::new(),
            unconverted: Vec::new(),
            refusals: Vec::new(),
            used_lists,
        };
        let chosen = judge.chosen();
        for (at, block) in blocks.iter().enumerate() {
            let is_asked_for = judge.is_asked_for(block);
            match judge.verdict(at, &chosen) {
                _ if !chosen[at] && !options.blocks.is_empty() => {}
                Verdict::Converts(keyed) => decision.keyed.push(*keyed),
                Verdict::Refused(refusal) => decision.refusals.push(refusal),
                Verdict::Stays(stays) if is_asked_for => {
                    decision.refusals.push(stays.refusal(own, block.block));
                }
                Verdict::Stays(stays) => decision.unconverted.push(stays),
            }
        }
        decision
    }

    /// Leaves a block as it is after all, if the obstacle is in the way of one of this module.
    pub(super) fn give_up(&mut self, obstacle: &Obstacle) {
        for keyed in self.keyed.extract_if(.., |keyed| keyed.path == obstacle.block) {
            let refusal = self.module.refusal(keyed.counted.block, obstacle.reason);
            let help = "change that, or write the for_each yourself and run `tfmoved generate`";
            self.refusals.push(refusal.at(obstacle.location.clone()).help(help));
        }
    }
}

enum Verdict<'c> {
    Converts(Box<Keyed<'c>>),
    Stays(Unconverted),
    Refused(Diagnostic),
}

struct Judge<'a, 'c, 'p> {
    own: &'c OwnModule<'c>,
    options: &'a Options,
    values: &'a Values<'p>,
    blocks: &'a [Counted<'c>],
    /// One for each block.
    purposes: &'a [Purpose],
}

impl<'c> Judge<'_, 'c, '_> {
    fn is_asked_for(&self, block: &Counted<'_>) -> bool {
        self.options.blocks.iter().any(|address| self.own.is_named(block.block, address))
    }

    fn rows(&self, at: usize) -> Option<&Rows> {
        match &self.purposes[at] {
            Purpose::Rows(rows) => Some(rows),
            _ => None,
        }
    }

    /// For each block, whether it was asked for or goes with one that was.
    fn chosen(&self) -> Vec<bool> {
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
            self.rows(at).is_some()
                && self.rows(leader).is_some()
                && (block.follows(lead) || serves)
        };
        let all = || 0..self.blocks.len();
        while let Some(next) = all()
            .find(|&at| !chosen[at] && all().any(|leader| chosen[leader] && goes_with(at, leader)))
        {
            chosen[next] = true;
        }
        chosen
    }

    fn verdict(&self, at: usize, chosen: &[bool]) -> Verdict<'c> {
        let block = &self.blocks[at];
        let stays = |used_as, lists: &[Snippet]| {
            Verdict::Stays(Unconverted::of(self.own, block.block, used_as, lists))
        };
        match &self.purposes[at] {
            Purpose::Switch => stays(Use::Switch, &[]),
            Purpose::Number(lists) => stays(Use::Number, lists),
            _ if !chosen[at] => stays(Use::Lookup, &[]),
            Purpose::Choice(lists) => {
                Verdict::Refused(account::choice(self.own, block.block, lists))
            }
            Purpose::Unclear => Verdict::Refused(account::unclear(self.own, block.block)),
            Purpose::Rows(_) if self.is_shifted(block) => {
                Verdict::Refused(account::shifted(self.own, block.block))
            }
            Purpose::Rows(rows) => match self.keyed(at, rows) {
                Ok(keyed) => Verdict::Converts(keyed.into()),
                Err(objection) => {
                    Verdict::Refused(account::objection(self.own, block, rows, &objection))
                }
            },
        }
    }

    /// Whether it, or a block that it follows, is out of step with the state.
    fn is_shifted(&self, block: &Counted<'_>) -> bool {
        let shifted = self.values.places.iter().flat_map(|place| {
            let own = place.baseline.shifted.iter().filter_map(|address| address.split_last());
            own.filter(|(_, calls)| **calls == *place.module.without_keys())
                .map(|(last, _)| &last.name)
        });
        let mut involved = self
            .blocks
            .iter()
            .filter(|other| other.block.name == block.block.name || block.follows(other));
        involved.any(|other| shifted.clone().any(|name| name == other.block.name))
    }

    fn keyed(&self, at: usize, rows: &Rows) -> Result<Keyed<'c>, Objection> {
        let counted = &self.blocks[at];
        let chooser =
            Chooser { module: &self.own.config.module, values: self.values, blocks: self.blocks };
        let key = self.given_key(at).map_or_else(|| chooser.choose(rows), |key| Ok(key.clone()))?;
        let step = [Step { name: counted.block.name.clone(), key: None }];
        let today = self.values.places.iter().zip(chooser.keys(counted, rows, &key)?);
        let today = today.map(|(place, keys)| Instances {
            workspace: place.workspace,
            block: Path::join(&place.module, &step),
            keys,
        });
        Ok(Keyed {
            counted: counted.clone(),
            path: self.own.path_of(counted.block),
            rows: rows.clone(),
            key,
            today: today.collect(),
        })
    }

    /// Its own `--key`, or that of the nearest block that it follows, or the one for all.
    fn given_key(&self, at: usize) -> Option<&KeyExpr> {
        let mut line = vec![at];
        let mut next = 0;
        while let Some(&own) = line.get(next) {
            let leads = |&other: &usize| {
                self.blocks[own].follows(&self.blocks[other]) && self.rows(other) == self.rows(at)
            };
            let leaders: Vec<_> = (0..self.blocks.len())
                .filter(leads)
                .filter(|other| !line.contains(other))
                .collect();
            line.extend(leaders);
            next += 1;
        }
        let options = || self.options.keys.iter().rev();
        let own = |&at: &usize| {
            options().find(|option| {
                option.block.as_ref().is_some_and(|to| self.own.is_named(self.blocks[at].block, to))
            })
        };
        let option =
            line.iter().find_map(own).or_else(|| options().find(|option| option.block.is_none()));
        option.map(|option| &option.key)
    }
}
