//! What stayed unpaired, why, and the likeliest partner to suggest.

use std::cell::OnceCell;
use std::cmp::Reverse;

use foldhash::HashMap;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::Pin;
use super::board::{Basis, Board, Placed};
use super::compare::{Comparison, Gap, compare};
use super::gate::Refusal;
use super::sides::{Id, ObjectKind, Side};
use crate::address::Address;
use crate::diagnostic::listed;
use crate::plan::{Action, Plan};
use crate::values::{BlockId, Secrets};

/// An object that the plan deletes and that has no partner.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Leftover {
    pub address: Address,
    pub reason: String,
    /// The likeliest new addresses, best first. A ranking, not evidence.
    pub candidates: Vec<Address>,
}

impl Leftover {
    /// What would state the likeliest pair.
    pub(crate) fn pin(&self) -> Option<Pin> {
        self.candidates.first().map(|to| Pin::new(&self.address, to))
    }
}

/// Suggestions are compared one by one, so each object gets only a few.
const CANDIDATES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trait {
    Value(u64),
    Block(BlockId),
    Kind(ObjectKind),
}

pub(super) struct Finder<'f, 'b> {
    pub board: &'f Board<'b>,
    plan: &'f Plan,
    secrets: OnceCell<Secrets>,
    /// The unpaired objects of each side by what they may have in common, built on demand.
    index: [OnceCell<HashMap<Trait, Vec<Id>>>; 2],
}

impl<'f, 'b> Finder<'f, 'b> {
    pub(super) fn new(board: &'f Board<'b>, plan: &'f Plan) -> Self {
        Self { board, plan, secrets: OnceCell::new(), index: Default::default() }
    }

    pub(super) fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(self.plan))
    }

    pub(super) fn created(&self) -> Vec<Address> {
        let sides = self.board.sides;
        let is_new = |id: Id| {
            let loses_its_object =
                || sides[id].unsettled && !self.board.is_free(Id::at(id.position() - 1));
            self.board.is_free(id)
                && (sides[id].change.action == Action::Create || loses_its_object())
        };
        sides
            .ids(Side::New)
            .filter(|&id| is_new(id))
            .map(|id| sides[id].address().clone())
            .collect()
    }

    pub(super) fn all(&self) -> Vec<Leftover> {
        let sides = self.board.sides;
        let leftover = |old: Id| {
            let address = sides[old].address().clone();
            if sides[old].change.action != Action::Delete {
                let heir = sides.new_at(&address).and_then(|new| self.board.partner(new))?;
                let reason =
                    format!("its item is gone, and {} takes its address", sides[heir].address());
                return Some(Leftover { address, reason, candidates: Vec::new() });
            }
            let nearest = self.nearest(old);
            Some(Leftover {
                address,
                reason: self.reason(old, nearest.first()),
                candidates: nearest.iter().map(|(new, _)| sides[*new].address().clone()).collect(),
            })
        };
        sides.ids(Side::Old).filter(|&old| self.board.is_free(old)).filter_map(leftover).collect()
    }

    fn traits(&self, id: Id) -> impl Iterator<Item = Trait> {
        let sides = self.board.sides;
        let object = &sides[id];
        let is_rare = |value| {
            (1..=4).contains(&sides.census.holders(object.kind, value, Side::New))
                && (1..=4).contains(&sides.census.holders(object.kind, value, Side::Old))
        };
        let values = object.leaves.iter().filter(move |leaf| is_rare(leaf.value));
        values
            .map(|leaf| Trait::Value(object.kind.holding(leaf.value)))
            .chain([Trait::Block(object.block), Trait::Kind(object.kind)])
    }

    fn sharing(&self, side: Side, shared: Trait) -> &[Id] {
        let index = self.index[side as usize].get_or_init(|| {
            let mut index: HashMap<Trait, Vec<Id>> = HashMap::default();
            let is_candidate = |&id: &Id| !self.board.sides[id].unsettled;
            for id in self.board.free(side).filter(is_candidate) {
                self.traits(id).for_each(|shared| index.entry(shared).or_default().push(id));
            }
            index
        });
        index.get(&shared).map_or(&[], Vec::as_slice)
    }

    /// The unpaired objects of the other side that differ least.
    pub(super) fn nearest(&self, id: Id) -> Vec<(Id, Comparison)> {
        let sides = self.board.sides;
        let (side, other) = if sides[id].side == Side::Old {
            (Side::Old, Side::New)
        } else {
            (Side::New, Side::Old)
        };
        let mut candidates: Vec<Id> = Vec::new();
        for shared in self.traits(id) {
            // Starting at its own rank gives look-alikes different suggestions.
            let rank = self.sharing(side, shared).partition_point(|&earlier| earlier < id);
            let others = self.sharing(other, shared);
            for at in (0..others.len().min(CANDIDATES)).map(|step| (rank + step) % others.len()) {
                if !candidates.contains(&others[at]) && candidates.len() < 3 * CANDIDATES {
                    candidates.push(others[at]);
                }
            }
        }
        let couple = |other| if side == Side::Old { (id, other) } else { (other, id) };
        let mut ranked: Vec<_> =
            candidates.into_iter().map(|c| (c, compare(sides, couple(c).0, couple(c).1))).collect();
        ranked.sort_by_key(|(candidate, comparison)| {
            (sides[*candidate].block != sides[id].block, comparison.gaps.len())
        });
        ranked.truncate(CANDIDATES);
        ranked
    }

    pub(super) fn differing(&self, comparison: &Comparison) -> Vec<String> {
        let mut gaps: Vec<_> =
            comparison.gaps.iter().filter(|(_, gap)| *gap > Gap::Default).collect();
        gaps.sort_by_key(|(_, gap)| Reverse(*gap));
        let shown =
            gaps.iter().map(|(path, _)| self.board.sides.paths().show(*path, self.secrets()));
        shown.collect::<IndexSet<_>>().into_iter().collect()
    }

    pub(super) fn reason(&self, old: Id, nearest: Option<&(Id, Comparison)>) -> String {
        let (board, sides) = (self.board, self.board.sides);
        let Some(&(new, ref comparison)) = nearest else {
            return format!("no new {} is left for it", sides[old].address().type_name());
        };
        let paths = || listed(self.differing(comparison));
        let [olds, news] = [(Side::Old, old), (Side::New, new)]
            .map(|(side, id)| self.sharing(side, Trait::Block(sides[id].block)).len());
        match board.admit(&Placed { old, new, basis: Basis::Interchangeable(olds) }) {
            Err(Refusal::Refuted) => board.lessons.refutation(sides[old].address()).to_owned(),
            _ if comparison.worst() >= Some(Gap::Taken)
                && comparison.gaps.iter().any(|(_, gap)| *gap == Gap::Taken) =>
            {
                format!("its values are dealt out anew ({}), which no move can fix", paths())
            }
            Err(Refusal::Differs) => format!("the nearest differs in {}", paths()),
            Err(Refusal::OtherType) => "the nearest is of another type".into(),
            Err(Refusal::OtherReference) => "references lead to another object".into(),
            Err(Refusal::OtherKey) => "other resources disagree on the key of its index".into(),
            Err(Refusal::OtherModule) => "the rest of its module went elsewhere".into(),
            Err(Refusal::NewItem(witness)) if witness == new => {
                format!("the nearest differs in {}", paths())
            }
            Err(Refusal::NewItem(witness)) => {
                format!("the nearest goes with {}, which is new", sides[witness].address())
            }
            Err(Refusal::UnpairedTarget | Refusal::Unfounded) => {
                "what it refers to has no partner either".into()
            }
            Err(Refusal::Unverifiable) if !board.will_prove => {
                "only a second plan could tell; run without --plan".into()
            }
            Err(Refusal::Unverifiable) => "no known value ties it to the nearest".into(),
            Ok(()) if olds == news => "nothing shows that it is the same object".into(),
            Ok(()) => format!("nothing tells {olds} old and {news} new apart"),
        }
    }
}
