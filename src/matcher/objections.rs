//! What can speak against a pair, and how strongly.

use foldhash::{HashMap, HashSet};

use super::compare::{Comparison, Grade};
use super::learned::{aligned_steps, is_offset};
use super::matching::{Certainty, Matching};
use super::strength::Strength;
use crate::graph::{
    BlockId, Graph, ItemId, KeyedStep, ObjectId, Reference, Side, Sort, Spells, Spread,
};
use crate::values::Role;
use crate::values::text::has_word;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Objection {
    /// The engine would not make the move.
    Refused,
    /// What it refers to, or all that uses it, found no partner.
    Unfounded,
    OtherProvider,
    Differs,
    /// The old code shows that its item is gone.
    RemovedItem,
    /// The new object belongs to an item that is new, as this object of it shows.
    NewItem(ObjectId),
    OtherReference,
    /// Nothing ties the two blocks together, and they are configured differently.
    OtherBlock,
    /// Other blocks show that one of the keys goes with another.
    OtherKey,
    /// It refers to another item than its own, so its index may not name its key.
    Offset,
    /// Its siblings kept their keys or got like ones.
    KeyGone,
}

/// One place in a pair of objects, with where the old and the new references lead.
pub(super) struct Slot<'g> {
    old: Vec<ObjectId>,
    new: &'g [Reference],
}

impl<'g> Matching<'g, '_> {
    /// The strongest objection that is at least as strong as `support`.
    pub(super) fn objection(
        &self,
        (old, new): (ObjectId, ObjectId),
        comparison: &Comparison,
        support: Strength,
    ) -> Option<Objection> {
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
        let objections: [(Strength, &dyn Fn() -> Option<Objection>); 13] = [
            (Stated, &|| {
                if_so(
                    self.feedback.refusal(graph[old].address(), graph[new].address()).is_some(),
                    Objection::Refused,
                )
            }),
            (Stated, &|| if_so(self.withdrawn.contains(&(old, new)), Objection::Unfounded)),
            (Provider, &|| if_so(changes_provider(graph, old, new), Objection::OtherProvider)),
            (Name, &|| if_so(differs(Grade::Identity), Objection::Differs)),
            (Value, &|| if_so(differs(Grade::Name), Objection::Differs)),
            (Value, &|| {
                if_so(steps().any(|(old, new)| self.is_removed(old, new)), Objection::RemovedItem)
            }),
            (Value, &|| self.new_item(new).map(Objection::NewItem)),
            (unlike, &|| if_so(self.is_unlike(old, new, comparison), Objection::OtherBlock)),
            (Reference, &|| {
                if_so(self.conflicts(old, new).next().is_some(), Objection::OtherReference)
            }),
            (Sibling, &|| if_so(self.is_offset(old, new), Objection::Offset)),
            (Key, &|| if_so(self.has_other_key(old, new), Objection::OtherKey)),
            (Likeness, &|| if_so(differs(Grade::Minor), Objection::Differs)),
            (Likeness, &|| if_so(self.is_key_gone(old, new), Objection::KeyGone)),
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
        self.old_code.is_removed(old) && !self.learned.became(old.item, new.item)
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
    ) -> impl Iterator<Item = (ObjectId, &'g Reference)> {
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
    ) -> impl Iterator<Item = (ObjectId, &'g Reference)> {
        self.mismatches(old, new)
            .filter(|(was, now)| !self.is_free(*was) || !self.is_free(now.target))
    }
}

pub(super) fn changes_provider(graph: &Graph<'_>, old: ObjectId, new: ObjectId) -> bool {
    graph.provider(old).zip(graph.provider(new)).is_some_and(|(old, new)| old != new)
}

/// The items in which some object has a name that no old object had, while its siblings kept theirs.
pub(super) fn new_items(graph: &Graph<'_>) -> HashMap<ItemId, ObjectId> {
    let spelled_old_keys: HashSet<_> = graph
        .blocks()
        .filter(|&block| graph[block].side == Side::Old)
        .flat_map(|block| {
            graph.columns(block).iter().map(move |(path, column)| (block, path, column))
        })
        .filter(|(.., column)| column.spells == Spells::OwnKey)
        .map(|(block, &path, _)| (graph[block].kind, path))
        .collect();
    let is_new = |&id: &ObjectId| {
        let unseen =
            graph.held(id).iter().filter(|held| graph.fact(held.fact).holders(Side::Old) == 0);
        unseen.filter(|held| graph.fact(held.fact).sort != Sort::Reference).any(|held| {
            let (column, role) =
                (graph.column(graph[id].block, held.path), graph.paths.role(held.path));
            // A caption that spelled the old key and spells the new one may be a renamed key.
            let is_name = (role == Role::Caption || column.spells == Spells::OwnKey)
                && !spelled_old_keys.contains(&(graph[id].kind, held.path));
            column.lives_on
                && column.spread == Spread::Distinct
                && !column.has_lists
                && (is_name || role.is_identity())
        })
    };
    let witnesses = graph.ids(Side::New).filter(is_new);
    witnesses.filter_map(|id| Some((graph.innermost(id)?.item, id))).collect()
}
