//! What stayed unpaired, why, and the nearest candidates.

use std::cell::OnceCell;
use std::cmp::Reverse;

use foldhash::HashMap;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::Pin;
use super::compare::{Comparison, Grade, compare};
use super::matching::Matching;
use super::objections::{PairObjection, changes_provider};
use super::strength::Strength;
use crate::address::Address;
use crate::diagnostic::listed;
use crate::graph::{FactId, KindId, ObjectId, Side};
use crate::values::Secrets;
use crate::values::conventions::{MAX_CANDIDATES, MAX_RIVALS};

/// An object that the plan deletes and that has no partner.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Leftover {
    pub address: Address,
    pub reason: String,
    /// The nearest new addresses, best first. A ranking, not evidence.
    pub candidates: Vec<Address>,
    /// The first candidate, if it is nearer than any other and could be the same object.
    #[serde(skip)]
    likeliest: Option<Address>,
}

impl Leftover {
    /// With no candidates.
    pub(crate) fn new(address: Address, reason: String) -> Self {
        Self { address, reason, candidates: Vec::new(), likeliest: None }
    }

    /// What would state the likeliest pair.
    pub(crate) fn pin(&self) -> Option<Pin> {
        self.likeliest.as_ref().map(|to| Pin::new(&self.address, to))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SharedTrait<'g> {
    Value(FactId),
    Label(KindId, &'g str),
    Kind(KindId),
}

/// An unpaired object of the other side.
pub(super) struct NearObject {
    pub id: ObjectId,
    pub comparison: Comparison,
    /// Less is nearer.
    distance: (bool, bool, usize),
}

pub(super) struct Finder<'f, 'g> {
    pub matching: &'f Matching<'g, 'f>,
    secrets: OnceCell<Secrets>,
    /// The unpaired objects of each side by what they may have in common, built on demand.
    index: [OnceCell<HashMap<SharedTrait<'g>, Vec<ObjectId>>>; 2],
}

impl<'f, 'g> Finder<'f, 'g> {
    pub(super) fn new(matching: &'f Matching<'g, 'f>) -> Self {
        Self { matching, secrets: OnceCell::new(), index: Default::default() }
    }

    pub(super) fn created(&self) -> Vec<Address> {
        let (matching, graph) = (self.matching, self.matching.graph);
        let is_new = |&id: &ObjectId| graph[id].given.is_none_or(|old| !matching.is_free(old));
        let mut created: Vec<_> =
            matching.free(Side::New).filter(is_new).map(|id| graph[id].address().clone()).collect();
        created.sort();
        created
    }

    pub(super) fn leftovers(&self) -> Vec<Leftover> {
        let (matching, graph) = (self.matching, self.matching.graph);
        let leftover = |old: ObjectId| {
            let address = graph[old].address().clone();
            if graph[old].given.is_some() {
                let heir = graph[matching.partner(graph[old].given?)?].address();
                let reason = format!("its item is gone, and {heir} takes its address");
                return Some(Leftover::new(address, reason));
            }
            let nearest = self.nearest(old);
            let candidates =
                nearest.iter().take(MAX_CANDIDATES).map(|new| graph[new.id].address().clone());
            Some(Leftover {
                address,
                reason: self.reason(old, &nearest),
                candidates: candidates.collect(),
                likeliest: self.likeliest(old, &nearest).map(|new| graph[new].address().clone()),
            })
        };
        let mut leftovers: Vec<_> = matching.free(Side::Old).filter_map(leftover).collect();
        leftovers.sort_by(|a, b| a.address.cmp(&b.address));
        leftovers
    }

    fn traits(&self, id: ObjectId) -> impl Iterator<Item = SharedTrait<'g>> {
        let graph = self.matching.graph;
        let is_rare = |fact: &FactId| {
            [Side::Old, Side::New]
                .iter()
                .all(|&side| (1..=MAX_CANDIDATES).contains(&graph.fact(*fact).holders(side)))
        };
        let values = graph.held(id).iter().map(|held| held.fact).filter(is_rare);
        values.map(SharedTrait::Value).chain([
            SharedTrait::Label(graph[id].kind, graph.block_of(id).label),
            SharedTrait::Kind(graph[id].kind),
        ])
    }

    fn sharing(&self, side: Side, shared: SharedTrait<'g>) -> &[ObjectId] {
        let index = self.index[side as usize].get_or_init(|| {
            let mut index: HashMap<_, Vec<ObjectId>> = HashMap::default();
            for id in self.matching.free(side).filter(|&id| self.matching.graph[id].given.is_none())
            {
                self.traits(id).for_each(|shared| index.entry(shared).or_default().push(id));
            }
            index
        });
        index.get(&shared).map_or(&[], Vec::as_slice)
    }

    /// The unpaired objects of the other side that differ least, nearest first.
    pub(super) fn nearest(&self, id: ObjectId) -> Vec<NearObject> {
        let graph = self.matching.graph;
        let others = self.traits(id).flat_map(|shared| {
            self.sharing(graph[id].side.other(), shared).iter().take(MAX_CANDIDATES + 1)
        });
        let others: IndexSet<ObjectId> = others.copied().take(MAX_RIVALS).collect();
        let candidate = |other: ObjectId| {
            let (old, new) = (id.min(other), id.max(other));
            let comparison = compare(graph, old, new);
            let is_renamed = graph.block_of(old).label != graph.block_of(new).label;
            NearObject {
                id: other,
                distance: (
                    changes_provider(graph, old, new),
                    is_renamed,
                    comparison.edits().count(),
                ),
                comparison,
            }
        };
        let is_comparable = |c: &NearObject| {
            graph[c.id].address().type_name() == graph[id].address().type_name()
                || c.comparison.telling > 0
        };
        let mut candidates: Vec<_> =
            others.into_iter().map(candidate).filter(is_comparable).collect();
        candidates.sort_by_key(|candidate| candidate.distance);
        candidates
    }

    /// The nearest candidate, unless another is as near or the move is ruled out.
    pub(super) fn likeliest(&self, id: ObjectId, nearest: &[NearObject]) -> Option<ObjectId> {
        let best = nearest.first().filter(|_| equally_near(nearest) == 1)?;
        let objection = self.matching.objection(
            (id.min(best.id), id.max(best.id)),
            &best.comparison,
            Strength::Provider,
        );
        matches!(objection, None | Some(PairObjection::Unfounded)).then_some(best.id)
    }

    pub(super) fn differing(&self, comparison: &Comparison) -> Vec<String> {
        let graph = self.matching.graph;
        let secrets = self.secrets.get_or_init(|| Secrets::of(graph.plan));
        let mut edits: Vec<_> = comparison.edits().collect();
        edits.sort_by_key(|(_, grade)| Reverse(*grade));
        let shown: IndexSet<_> =
            edits.iter().map(|(path, _)| graph.paths.show(*path, secrets)).collect();
        shown.into_iter().collect()
    }

    pub(super) fn reason(&self, old: ObjectId, nearest: &[NearObject]) -> String {
        let (matching, graph) = (self.matching, self.matching.graph);
        let Some(&NearObject { id: new, ref comparison, .. }) = nearest.first() else {
            return format!("no new {} is left for it", graph[old].address().type_name());
        };
        let paths = || listed(self.differing(comparison));
        let is_dealt_anew = comparison.differences.iter().any(|&(path, grade)| {
            grade >= Grade::Taken
                && graph
                    .held(new)
                    .iter()
                    .any(|held| held.path == path && graph.fact(held.fact).holders(Side::Old) > 0)
        });
        let provider =
            |id| graph.provider(id).map_or("", |provider| graph.origins.providers.name(provider));
        let reason = match matching.objection((old, new), comparison, Strength::Order) {
            Some(PairObjection::Refused) => {
                return matching
                    .feedback
                    .refusal(graph[old].address(), graph[new].address())
                    .unwrap_or_default()
                    .into();
            }
            Some(PairObjection::OtherProvider) => {
                return format!(
                    "it is managed by {}, and the nearest by {}",
                    provider(old),
                    provider(new)
                );
            }
            Some(PairObjection::RemovedItem) => {
                return "its item is in the old code and not in the new".into();
            }
            Some(PairObjection::Differs) if is_dealt_anew && comparison.telling > 0 => {
                return format!(
                    "its values are dealt out anew ({}), which no move can fix",
                    paths()
                );
            }
            Some(PairObjection::NewItem(witness)) if witness != new => {
                format!("the nearest goes with {}, which is new", graph[witness].address())
            }
            Some(
                PairObjection::Differs | PairObjection::OtherBlock | PairObjection::NewItem(_),
            ) => {
                format!("the nearest differs in {}", paths())
            }
            Some(PairObjection::Unfounded) => {
                "what it refers to, or what uses it, has no partner either".into()
            }
            Some(PairObjection::OtherReference) => "references lead to another object".into(),
            Some(PairObjection::OtherKey) => {
                "other resources put its item under another key".into()
            }
            Some(PairObjection::Offset) => {
                "it refers to another index than its own, and the new reference cannot be followed"
                    .into()
            }
            Some(PairObjection::KeyGone) => {
                "its key is gone, while its siblings' keys live on".into()
            }
            None if equally_near(nearest) > 1 => {
                return "nothing tells the candidates apart".into();
            }
            None => "nothing shows that it is the same object".into(),
        };
        match equally_near(nearest) {
            1 => reason,
            _ => format!("{reason}; several candidates are equally near"),
        }
    }
}

fn equally_near(nearest: &[NearObject]) -> usize {
    nearest.iter().take_while(|candidate| candidate.distance == nearest[0].distance).count()
}
