//! Pairs the items of the old code with those of the new, so that their objects can follow.

use foldhash::{HashMap, HashSet};

use super::pair::Pair;
use super::upgrades::Upgrades;
use crate::graph::items::{Item, ItemList};
use crate::graph::{CollectionId, Graph, KeyedStep, KindId, ObjectId, RepetitionId, Side};
use crate::values::conventions::ITEM_NAMES;
use crate::values::text::is_amount;

/// Something that an old and a new item have in common only if they are the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ItemName<'g> {
    /// A new key, and anything of an old item that it can have been made from.
    NewKey(&'g str),
    /// An old key, and anything of a new item.
    OldKey(&'g str),
    /// A field such as `name`, or an item that is one value.
    Name(&'g str),
    Whole(&'g [(Box<str>, Box<str>)]),
}

#[derive(Default)]
pub(super) struct MatchedItems<'g> {
    /// Those that an old and a new item share, for each key of each repetition.
    names: HashMap<KeyedStep, Vec<ItemName<'g>>>,
    /// The old repetitions of which some item lives on.
    living: HashSet<RepetitionId>,
    /// Old collections that the objects themselves contradict.
    stale: HashSet<CollectionId>,
}

impl<'g> MatchedItems<'g> {
    pub(super) fn new(graph: &'g Graph<'g>, upgrades: &Upgrades<'_>) -> Self {
        let mut found = Self::default();
        if graph.origins.old_items.is_none() {
            return found;
        }
        let [mut olds, news] = [Side::Old, Side::New].map(|side| names_by_step(graph, side));
        let rewritten = upgrades.lists(graph);
        olds.retain(|(_, step), _| !rewritten.contains(&step.repetition));
        let all = |names: &HashMap<(KindId, KeyedStep), Vec<ItemName<'g>>>| -> HashSet<_> {
            names
                .iter()
                .flat_map(|((kind, _), names)| names.iter().map(|name| (*kind, *name)))
                .collect()
        };
        let shared = &all(&olds) & &all(&news);
        for ((kind, step), mut names) in olds.into_iter().chain(news) {
            names.retain(|&name| shared.contains(&(kind, name)));
            found.living.extend(names.first().map(|_| step.repetition));
            let known = found.names.entry(step).or_default();
            names.retain(|name| !known.contains(name));
            known.extend(names);
        }
        found
    }

    pub(super) fn is_at_hand(&self) -> bool {
        !self.living.is_empty()
    }

    pub(super) fn names(&self, step: KeyedStep) -> &[ItemName<'g>] {
        let names = self.names.get(&step).filter(|_| !self.stale.contains(&step.item.collection));
        names.map_or(&[], Vec::as_slice)
    }

    /// Whether an old item is missing from the new code, while others of its list are there.
    pub(super) fn is_removed(&self, old: KeyedStep) -> bool {
        self.living.contains(&old.repetition)
            && !self.stale.contains(&old.item.collection)
            && self.names(old).is_empty()
    }

    /// Stops believing the lists that these pairs contradict. Code can be committed and never applied.
    pub(super) fn discard_contradicted(&mut self, graph: &Graph<'_>, pairs: &[Pair]) {
        for pair in pairs {
            let Some((old, new)) = graph.innermost(pair.old).zip(graph.innermost(pair.new)) else {
                continue;
            };
            let (ours, theirs) = (self.names(old), self.names(new));
            if !ours.is_empty()
                && !theirs.is_empty()
                && !ours.iter().any(|name| theirs.contains(name))
            {
                self.stale.insert(old.item.collection);
            }
        }
    }
}

fn names_by_step<'g>(
    graph: &'g Graph<'g>,
    side: Side,
) -> HashMap<(KindId, KeyedStep), Vec<ItemName<'g>>> {
    let mut distinct = HashMap::<RepetitionId, HashSet<&str>>::default();
    let mut names = HashMap::default();
    let steps =
        |id: ObjectId| graph.keyed_steps(id).iter().map(move |&step| (graph[id].kind, step));
    for (kind, step) in graph.ids(side).flat_map(steps) {
        let Some((_, item)) = graph.item(step) else { continue };
        let fields = distinct
            .entry(step.repetition)
            .or_insert_with(|| telling_fields(graph.collection(step)));
        names
            .entry((kind, step))
            .or_insert_with(|| names_of(item, graph.key(step).as_name(), side, fields));
    }
    names
}

/// The fields in which no two items agree.
fn telling_fields(collection: &ItemList) -> HashSet<&str> {
    let ItemList::Of(items) = collection else { return HashSet::default() };
    let mut columns = HashMap::<&str, (usize, HashSet<&str>)>::default();
    for (path, text) in items.iter().flat_map(|item| &item.fields) {
        let (count, texts) = columns.entry(path).or_default();
        *count += 1;
        texts.insert(text);
    }
    columns.retain(|_, (count, texts)| *count == texts.len());
    columns.into_keys().collect()
}

fn names_of<'g>(
    item: &'g Item,
    key: Option<&'g str>,
    side: Side,
    telling: &HashSet<&str>,
) -> Vec<ItemName<'g>> {
    let (own_key, other_key): (fn(_) -> _, fn(_) -> _) = match side {
        Side::Old => (ItemName::OldKey, ItemName::NewKey),
        Side::New => (ItemName::NewKey, ItemName::OldKey),
    };
    let mut names: Vec<_> =
        key.into_iter().flat_map(|key| [own_key(key), other_key(key)]).collect();
    let is_named = item.fields.iter().any(|(path, _)| ITEM_NAMES.contains(&&**path));
    for (path, text) in item.fields.iter().filter(|(path, _)| telling.contains(&**path)) {
        // Under a key of its own, an amount is a setting of the item. In a list, it may be the item.
        let is_setting = key.is_some_and(|key| key != &**text && is_amount(text));
        if ITEM_NAMES.contains(&&**path) && !is_setting {
            names.push(ItemName::Name(text));
        }
        if key.is_none() {
            names.push(other_key(text));
        }
    }
    if !is_named && item.fields.iter().any(|(_, text)| key.is_none() || !is_amount(text)) {
        names.push(ItemName::Whole(&item.fields));
    }
    names
}
