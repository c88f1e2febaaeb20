//! What can speak against a pair, and how strongly.

use super::compare::{Comparison, Grade};
use super::learned::{aligned_steps, is_offset};
use super::matching::Matching;
use super::pair::Certainty;
use super::strength::Strength;
use crate::graph::{BlockId, Graph, KeyedStep, ObjectId, ObjectReference, Spread};
use crate::values::text::has_word;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PairObjection {
    /// The engine would not make the move.
    Refused,
    /// The object's target, or every object that refers to it, found no partner.
    Unfounded,
    OtherProvider,
    Differs,
    /// The old code shows that its item is gone.
    RemovedItem,
    /// The new object belongs to an item that was added, as the given object of that item shows.
    NewItem(ObjectId),
    OtherReference,
    /// Nothing ties the two blocks together, and they are configured differently.
    OtherBlock,
    /// Other blocks show that one of the keys goes with another.
    OtherKey,
    /// The object reads a neighbour, as in `t.a[count.index + 1]`, so its index may not name its key.
    Offset,
    /// The key is gone, while the siblings kept their keys or got similar keys.
    KeyGone,
}

/// One place in a pair of objects, with where the old and the new references lead.
pub(super) struct Slot<'g> {
    old: Vec<ObjectId>,
    new: &'g [ObjectReference],
}

impl<'g> Matching<'g, '_> {
    /// The strongest objection that is at least as strong as `support`.
    pub(super) fn objection(
        &self,
        (old, new): (ObjectId, ObjectId),
        comparison: &Comparison,
        support: Strength,
    ) -> Option<PairObjection> {
        use Strength::{Key, Likeness, Name, Provider, Reference, Sibling, Stated, Value};
        let graph = self.graph;
        let differs = |grade| comparison.worst() >= Some(grade);
        let if_so = |holds: bool, objection| holds.then_some(objection);
        let steps = || aligned_steps(graph, old, new);
        // One block that goes and one that comes share a CIDR or a port more easily than several do.
        let is_single = !(graph.block_of(old).has_siblings() && graph.block_of(new).has_siblings());
        let unlike = match self.certainty() {
            Certainty::Guess => Likeness,
            Certainty::Known if is_single => Value,
            Certainty::Known => Reference,
        };
        let objections: [(Strength, &dyn Fn() -> Option<PairObjection>); 13] = [
            (Stated, &|| {
                if_so(
                    self.feedback.refusal(graph[old].address(), graph[new].address()).is_some(),
                    PairObjection::Refused,
                )
            }),
            (Stated, &|| if_so(self.withdrawn.contains(&(old, new)), PairObjection::Unfounded)),
            (Provider, &|| if_so(changes_provider(graph, old, new), PairObjection::OtherProvider)),
            (Name, &|| if_so(differs(Grade::Identity), PairObjection::Differs)),
            (Value, &|| if_so(differs(Grade::Name), PairObjection::Differs)),
            (Value, &|| {
                if_so(
                    steps().any(|(old, new)| self.is_removed(old, new)),
                    PairObjection::RemovedItem,
                )
            }),
            (Value, &|| self.new_item(new).map(PairObjection::NewItem)),
            (unlike, &|| if_so(self.is_unlike(old, new, comparison), PairObjection::OtherBlock)),
            (Reference, &|| {
                if_so(self.conflicts(old, new).next().is_some(), PairObjection::OtherReference)
            }),
            (Sibling, &|| if_so(self.is_offset(old, new), PairObjection::Offset)),
            (Key, &|| if_so(self.has_other_key(old, new), PairObjection::OtherKey)),
            (Likeness, &|| if_so(differs(Grade::Minor), PairObjection::Differs)),
            (Likeness, &|| if_so(self.is_key_gone(old, new), PairObjection::KeyGone)),
        ];
        objections
            .iter()
            .filter(|(strength, _)| *strength >= support)
            .find_map(|(_, check)| check())
    }

    /// Whether two blocks have one address, or share a pair already.
    pub(super) fn are_tied(&self, old: BlockId, new: BlockId) -> bool {
        self.graph[old].name == self.graph[new].name
            || self.learned.partners(old).contains_key(&new)
    }

    pub(super) fn is_unlike(&self, old: ObjectId, new: ObjectId, comparison: &Comparison) -> bool {
        let graph = self.graph;
        let is_setting = |&(path, grade): &(_, Grade)| match grade {
            Grade::Wiring | Grade::Cosmetic => false,
            Grade::Minor => {
                !graph.paths.is_label(path)
                    && graph.column(graph[old].block, path).spread == Spread::Single
            }
            _ => true,
        };
        comparison.differences.iter().any(is_setting)
            && !self.are_tied(graph[old].block, graph[new].block)
    }

    /// An object that shows the item of `new` to be new: it has a name that no old object had,
    /// while its siblings kept theirs.
    fn new_item(&self, new: ObjectId) -> Option<ObjectId> {
        let items = self.graph.keyed_steps(new).iter().map(|step| step.item);
        items
            .filter(|&item| !self.learned.is_paired(item))
            .find_map(|item| self.new_items.get(&item).copied())
    }

    /// Whether the old code shows an item to be gone, and no object shows that it is the new one.
    fn is_removed(&self, old: KeyedStep, new: KeyedStep) -> bool {
        self.items.is_removed(old) && !self.learned.became(old.item, new.item)
    }

    fn is_offset(&self, old: ObjectId, new: ObjectId) -> bool {
        let is_unconfirmed =
            || self.graph.references(new).is_empty() || self.mismatches(old, new).next().is_some();
        is_offset(self.graph, old) && is_unconfirmed()
    }

    fn has_other_key(&self, old: ObjectId, new: ObjectId) -> bool {
        aligned_steps(self.graph, old, new).enumerate().any(|(depth, (old, new))| {
            let keys = [old, new].map(|step| self.graph.key(step).as_name());
            // An inner key says nothing of the module instance that it is in.
            let is_in_other_module =
                depth > 0 && matches!(keys, [Some(old), Some(new)] if old != new);
            self.learned.contradicts(old.item, new.item)
                || (is_in_other_module && !self.learned.became(old.item, new.item))
        })
    }

    fn is_key_gone(&self, old: ObjectId, new: ObjectId) -> bool {
        let graph = self.graph;
        let keys = [old, new].map(|id| graph.key(graph.innermost(id)?).as_name());
        let [Some(was), Some(is)] = keys else { return false };
        let has_paired_siblings =
            self.learned.partners(graph[old].block).contains_key(&graph[new].block);
        has_paired_siblings && !has_word(was, is) && !has_word(is, was)
    }

    fn slots(&self, old: ObjectId, new: ObjectId) -> impl Iterator<Item = Slot<'g>> {
        let graph = self.graph;
        graph.references(new).chunk_by(|a, b| a.path == b.path).map(move |new| {
            let inside = graph
                .references(old)
                .iter()
                .filter(|old| graph.paths.is_within(old.path, &[new[0].path]));
            Slot { old: inside.map(|reference| reference.target).collect(), new }
        })
    }

    /// Old and new targets of one kind, from the places in which no two targets are paired.
    pub(super) fn mismatches(
        &self,
        old: ObjectId,
        new: ObjectId,
    ) -> impl Iterator<Item = (ObjectId, &'g ObjectReference)> {
        let agrees = |slot: &Slot<'_>| {
            slot.new
                .iter()
                .any(|to| self.partner(to.target).is_some_and(|was| slot.old.contains(&was)))
        };
        self.slots(old, new)
            .filter(move |slot| !agrees(slot))
            .flat_map(|Slot { old, new }| {
                old.into_iter().flat_map(move |was| new.iter().map(move |now| (was, now)))
            })
            .filter(|(was, now)| self.graph[*was].kind == self.graph[now.target].kind)
    }

    /// The mismatches that no later pair can resolve.
    pub(super) fn conflicts(
        &self,
        old: ObjectId,
        new: ObjectId,
    ) -> impl Iterator<Item = (ObjectId, &'g ObjectReference)> {
        self.mismatches(old, new)
            .filter(|(was, now)| !self.is_free(*was) || !self.is_free(now.target))
    }
}

pub(super) fn changes_provider(graph: &Graph<'_>, old: ObjectId, new: ObjectId) -> bool {
    graph.provider(old).zip(graph.provider(new)).is_some_and(|(old, new)| old != new)
}
