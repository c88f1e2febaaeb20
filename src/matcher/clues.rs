//! What an old and a new object can have in common. Those with the same clue form a cell.

use super::items::ItemName;
use super::matching::Matching;
use super::pair::Basis;
use super::strength::Strength;
use crate::address::Step;
use crate::graph::items::ItemList;
use crate::graph::providers::ProviderId;
use crate::graph::{
    Fact, Graph, Held, InId, InstanceKey, ItemId, ModuleId, ObjectId, Placeholder, Referrer, Side,
    Sort, Spells, Spread,
};
use crate::values::conventions::ITEM_NAMES;
use crate::values::text::phrases;
use crate::values::{AttributeRole, PathId, digest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Clue<'g> {
    Value(Held),
    /// All values, written exactly alike.
    Spelling(u64),
    Item(ItemName<'g>),
    /// Other objects are given by their new side, here and below.
    RefersTo(PathId, ObjectId),
    UsedBy(Referrer, PathId, Option<Placeholder>),
    Sibling(ItemId),
    /// The same names within a module instance.
    InModule(ModuleId, u64),
    /// The whole key of one side, and the key or a name of the other.
    Key(Side, &'g str),
    /// The whole key of one side, and some words of the other's.
    KeyPart(Side, &'g str),
    /// A new key that is a word in an old value, as `"web"` is in `name = "prod-web"`.
    SpelledKey(&'g str),
    /// The names in the address of one side, and those of the other less some modules.
    Names(Side, u64),
    Index(u64),
    Provider(ProviderId),
}

/// Where clues come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ClueSource {
    Values,
    Items,
    References,
    Siblings,
    Keys,
    SpelledKeys,
    Likeness,
    Providers,
}

impl ClueSource {
    /// The side whose objects tend to have fewer clues. An index gives fewer than a name.
    pub(super) fn sparser_side(self) -> Side {
        match self {
            Self::Keys | Self::Likeness | Self::Siblings => Side::Old,
            _ => Side::New,
        }
    }
}

impl<'g> Matching<'g, '_> {
    pub(super) fn clues(&self, source: ClueSource, id: ObjectId, add: &mut impl FnMut(Clue<'g>)) {
        let graph = self.graph;
        match source {
            ClueSource::Values if !graph.has_variety(graph[id].block) => {}
            ClueSource::Values => {
                let shared = graph.held(id).iter().filter(|&&held| is_shared(graph, id, held));
                let telling =
                    shared.filter(|held| !self.upgrades.covers(graph[id].block, held.path));
                telling.for_each(|&held| add(Clue::Value(held)));
            }
            ClueSource::Items => {
                let names = graph.keyed_steps(id).iter().flat_map(|&step| self.items.names(step));
                names.for_each(|&name| add(Clue::Item(name)));
            }
            ClueSource::References => self.reference_clues(id, add),
            ClueSource::Siblings => self.sibling_clues(id, add),
            ClueSource::Keys => key_clues(graph, id, add),
            ClueSource::SpelledKeys => spelled_key_clues(graph, id, add),
            ClueSource::Likeness => likeness_clues(graph, id, add),
            ClueSource::Providers => {
                graph.provider(id).into_iter().for_each(|id| add(Clue::Provider(id)));
            }
        }
    }

    fn reference_clues(&self, id: ObjectId, add: &mut impl FnMut(Clue<'g>)) {
        let graph = self.graph;
        // The code may not tell where in an argument a reference ends up, while a value does.
        let depth = if graph[id].side == Side::Old { usize::MAX } else { 1 };
        let paths = |path| graph.paths.ancestry(path).take(depth);
        for reference in graph.references(id) {
            if let Some(target) = self.as_new(reference.target) {
                paths(reference.path).for_each(|path| add(Clue::RefersTo(path, target)));
            }
        }
        for reference in graph.uses(id) {
            let user = match reference.user {
                Referrer::Object(user) => self.as_new(user).map(Referrer::Object),
                output @ Referrer::Output(_) => Some(output),
            };
            if let Some(user) = user {
                paths(reference.path).for_each(|path| add(Clue::UsedBy(user, path, None)));
                if reference.placeholder.is_some() {
                    paths(reference.path)
                        .for_each(|path| add(Clue::UsedBy(user, path, reference.placeholder)));
                }
            }
        }
    }

    fn sibling_clues(&self, id: ObjectId, add: &mut impl FnMut(Clue<'g>)) {
        let (graph, side) = (self.graph, self.graph[id].side);
        for step in graph.keyed_steps(id) {
            match side {
                Side::Old => self
                    .learned
                    .successors(step.item)
                    .for_each(|(item, _)| add(Clue::Sibling(item))),
                Side::New => add(Clue::Sibling(step.item)),
            }
        }
        for (module, inside) in graph.modules(id).zip(1..) {
            let rest = || graph[id].address().path().iter().rev().take(inside);
            let clue = |module| Clue::InModule(module, names(graph, id, rest()));
            match side {
                Side::Old => {
                    self.learned.modules(module).iter().for_each(|&(new, _)| add(clue(new)));
                }
                Side::New => add(clue(module)),
            }
        }
    }

    /// The strength of a clue that two objects share, and none of their siblings.
    pub(super) fn support(
        &self,
        clue: Clue<'_>,
        old: ObjectId,
        new: ObjectId,
    ) -> Option<(Strength, Basis)> {
        let graph = self.graph;
        let blocks = [old, new].map(|id| graph.block_of(id));
        // One object under a key says nothing of which block became which.
        let is_placed =
            blocks.iter().any(|block| block.has_siblings()) || blocks[0].label == blocks[1].label;
        let placed = |strength| if is_placed { strength } else { Strength::Likeness };
        Some(match clue {
            Clue::Value(held) => (value_strength(graph, held, [old, new]), Basis::Value(held.path)),
            Clue::Spelling(_) => (Strength::Likeness, Basis::AllValues),
            Clue::Item(_) => (placed(Strength::Item), Basis::Item),
            Clue::RefersTo(_, target) => (Strength::Reference, Basis::RefersTo(target)),
            Clue::UsedBy(user, path, _) => (Strength::Reference, Basis::UsedBy(user, path)),
            Clue::Sibling(item) => {
                let mut successors = graph
                    .keyed_steps(old)
                    .iter()
                    .flat_map(|step| self.learned.successors(step.item));
                (
                    placed(Strength::Sibling),
                    Basis::GoesWith(successors.find(|(to, _)| *to == item)?.1),
                )
            }
            Clue::InModule(module, _) => {
                let mut successors = graph.modules(old).flat_map(|old| self.learned.modules(old));
                (Strength::Sibling, Basis::GoesWith(successors.find(|(to, _)| *to == module)?.1))
            }
            Clue::Key(..) | Clue::Index(_) => (placed(Strength::Key), Basis::SameKey),
            Clue::KeyPart(..) => (Strength::Likeness, Basis::SimilarKey),
            Clue::SpelledKey(key) => {
                let spells = |held: &&Held| {
                    can_spell(graph, old, **held)
                        && phrases(graph.text(held.fact)).any(|word| word == key)
                };
                (placed(Strength::Key), Basis::SpellsKey(graph.held(old).iter().find(spells)?.path))
            }
            Clue::Names(..) => (Strength::Key, Basis::SameName),
            Clue::Provider(_) => (Strength::Provider, Basis::AllValues),
        })
    }
}

/// Whether a value is on both sides, and not simply shared by all siblings.
fn is_shared(graph: &Graph<'_>, id: ObjectId, held: Held) -> bool {
    let fact = graph.fact(held.fact);
    fact.is_on_both_sides()
        && fact.sort != Sort::Reference
        && graph.column(graph[id].block, held.path).spread != Spread::Uniform
}

/// The strength of a value that an old and a new object share.
fn value_strength(
    graph: &Graph<'_>,
    Held { path, fact }: Held,
    holders: [ObjectId; 2],
) -> Strength {
    let columns = || holders.iter().map(|&id| graph.column(graph[id].block, path));
    let (Fact { sort, in_id, .. }, role) = (graph.fact(fact), graph.paths.role(path));
    let is_alone = columns().all(|column| !column.has_lists);
    let is_identity = is_alone && (role.is_identity() || in_id == InId::End);
    let is_name = (is_alone && role == AttributeRole::Caption)
        || columns().any(|c| c.spells == Spells::OwnKey);
    let is_distinctive = columns()
        .any(|column| column.spread == Spread::Distinct || column.has_rivals)
        && columns().all(|column| column.spread != Spread::Mixed);
    // `web-1` at `[1]` on both sides says no more than the index does.
    let is_positional = columns().all(|column| column.spells == Spells::OwnIndex);
    match sort {
        Sort::Template if is_identity || is_name || is_distinctive => Strength::Reference,
        Sort::Template | Sort::Reference => Strength::Likeness,
        _ if is_identity => Strength::Name,
        Sort::Network if !is_name && (is_alone || is_distinctive) => Strength::Value,
        _ if is_positional => Strength::Likeness,
        _ if is_name => Strength::Name,
        Sort::Text if is_distinctive => Strength::Value,
        _ => Strength::Likeness,
    }
}

/// A digest of names and string keys. A position is left out, since it does not say which item it is.
fn names<'s>(graph: &Graph<'_>, id: ObjectId, steps: impl IntoIterator<Item = &'s Step>) -> u64 {
    let has_positions =
        graph.keyed_steps(id).iter().any(|&step| graph.key(step).as_name().is_none());
    let name = |step: &'s Step| {
        let key = step.key.as_ref().filter(|key| !has_positions || key.position().is_none());
        (&step.name.label, key.and_then(|key| key.as_name()))
    };
    steps.into_iter().fold(0, |outer, step| digest((outer, name(step))))
}

fn key_clues<'g>(graph: &'g Graph<'g>, id: ObjectId, add: &mut impl FnMut(Clue<'g>)) {
    let (side, steps) = (graph[id].side, graph[id].address().path());
    add(Clue::Names(side, names(graph, id, &**steps)));
    add(Clue::Names(side.other(), names(graph, id, &**steps)));
    for end in 1..steps.len() {
        for start in 0..end {
            add(Clue::Names(
                side.other(),
                names(graph, id, steps[..start].iter().chain(&steps[end..])),
            ));
        }
    }

    let Some(step) = graph.innermost(id) else {
        // A name can become a key, and a key a name.
        return steps.iter().for_each(|step| add(Clue::Key(side.other(), &step.name.label)));
    };
    match graph.key(step) {
        InstanceKey::Name(key) => {
            add(Clue::Key(side, key));
            let label =
                graph.repetition(step).is_copied().then(|| copied_label(graph, id)).flatten();
            let names = [Some(key), graph.own_part_of_key(step), label];
            names.into_iter().flatten().for_each(|name| add(Clue::Key(side.other(), name)));
        }
        InstanceKey::Index(index) => {
            if side == Side::Old || *graph.collection(step) == ItemList::Plain {
                add(Clue::Index(index));
            }
        }
    }
    if let Some((_, item)) = (side == Side::New).then(|| graph.item(step)).flatten() {
        let names = item.fields.iter().filter(|(path, _)| ITEM_NAMES.contains(&&**path));
        names.for_each(|(_, name)| add(Clue::Key(Side::Old, name)));
    }
}

/// The whole label of the copied block that gives an object its innermost key.
fn copied_label<'g>(graph: &'g Graph<'g>, id: ObjectId) -> Option<&'g str> {
    let depth = graph.repetition(graph.innermost(id)?).path.len();
    Some(&graph[id].address().path().get(depth.checked_sub(1)?)?.name.label)
}

fn can_spell(graph: &Graph<'_>, old: ObjectId, held: Held) -> bool {
    let spread = graph.column(graph[old].block, held.path).spread;
    graph.fact(held.fact).sort == Sort::Text && matches!(spread, Spread::Distinct | Spread::Single)
}

fn spelled_key_clues<'g>(graph: &'g Graph<'g>, id: ObjectId, add: &mut impl FnMut(Clue<'g>)) {
    if graph[id].side == Side::Old {
        let texts = graph.held(id).iter().filter(|&&held| can_spell(graph, id, held));
        texts
            .flat_map(|held| phrases(graph.text(held.fact)))
            .for_each(|words| add(Clue::SpelledKey(words)));
    } else if let Some(key) = graph.innermost(id).and_then(|step| graph.key(step).as_name()) {
        add(Clue::SpelledKey(key));
    }
}

fn likeness_clues<'g>(graph: &'g Graph<'g>, id: ObjectId, add: &mut impl FnMut(Clue<'g>)) {
    let side = graph[id].side;
    if !graph.held(id).is_empty() && graph.block_of(id).has_siblings() {
        add(Clue::Spelling(graph.spelling(id)));
    }
    let name = match graph.innermost(id) {
        Some(step) => graph.key(step).as_name(),
        None => Some(&*graph[id].address().resource().name.label),
    };
    if let Some(name) = name.filter(|name| name.contains(char::is_alphabetic)) {
        add(Clue::KeyPart(side, name));
        phrases(name).for_each(|words| add(Clue::KeyPart(side.other(), words)));
    }
}
