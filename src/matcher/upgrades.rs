//! Tells an upgrade from a shift.
//!
//! When `["1.28", "1.29"]` becomes `["1.29", "1.30"]`, the first pool gets the value that the second
//! had, just as if the first had been removed. But a version or a size is no object's identity.

use foldhash::{HashMap, HashSet};

use crate::graph::items::Item;
use crate::graph::{BlockId, Graph, Held, InId, ObjectId, RepetitionId, Side, runs};
use crate::plan::Action;
use crate::values::text::is_later_version;
use crate::values::{AttributeRole, PathId};

#[derive(Default)]
pub(super) struct Upgrades<'g> {
    /// The attributes that only rise in an old block, which keeps all its indexes.
    attributes: HashSet<(BlockId, PathId)>,
    /// Their old and new values.
    edits: HashSet<(&'g str, &'g str)>,
}

impl<'g> Upgrades<'g> {
    pub(super) fn new(graph: &'g Graph<'g>) -> Self {
        let mut upgrades = Self::default();
        let is_edited = |id: ObjectId| graph[id].change.action != Action::Keep;
        for block in graph.blocks().filter(|&block| graph[block].side == Side::Old) {
            if graph[block].members().all(|id| keeps_index(graph, id))
                && graph[block].members().any(is_edited)
            {
                upgrades.add(graph, block);
            }
        }
        upgrades
    }

    fn add(&mut self, graph: &'g Graph<'g>, block: BlockId) {
        let mut edits = HashMap::<PathId, Vec<(Held, Held)>>::default();
        for (old, new) in graph[block].members().filter_map(|old| Some((old, graph[old].given?))) {
            for run in runs(graph.held(old)) {
                let now = runs(graph.held(new)).find(|other| other[0].path == run[0].path);
                if let (&[was], Some(&[now])) = (run, now)
                    && was != now
                {
                    edits.entry(was.path).or_default().push((was, now));
                }
            }
        }
        for (path, edits) in edits {
            let role = graph.paths.role(path);
            let texts = |&(was, now): &(Held, Held)| (graph.text(was.fact), graph.text(now.fact));
            let is_upgrade = |edit: &(Held, Held)| {
                let (was, now) = texts(edit);
                graph.fact(edit.0.fact).in_id == InId::No
                    && match role {
                        AttributeRole::Size => true,
                        AttributeRole::Setting | AttributeRole::Label => is_later_version(was, now),
                        _ => false,
                    }
            };
            if edits.iter().all(is_upgrade) {
                self.attributes.insert((block, path));
                self.edits.extend(edits.iter().map(texts));
            }
        }
    }

    pub(super) fn covers(&self, block: BlockId, path: PathId) -> bool {
        !self.attributes.is_empty() && self.attributes.contains(&(block, path))
    }

    /// The old lists in which nothing changes but what objects show to be upgrades.
    pub(super) fn lists(&self, graph: &Graph<'_>) -> HashSet<RepetitionId> {
        let mut verdicts = HashMap::<RepetitionId, (bool, bool)>::default();
        for old in graph.ids(Side::Old).filter(|_| !self.edits.is_empty()) {
            let Some(step) = graph.innermost(old) else { continue };
            let item = |id| Some(graph.item(graph.innermost(id)?)?.1);
            let new = graph[old].given.filter(|_| keeps_index(graph, old));
            let items = item(old).zip(new.and_then(item));
            let (is_edited, is_other) = verdicts.entry(step.repetition).or_default();
            *is_edited |= items.is_some_and(|(was, now)| was != now);
            *is_other |= !items.is_some_and(|(was, now)| self.explains(was, now));
        }
        let upgraded =
            verdicts.into_iter().filter(|&(_, (is_edited, is_other))| is_edited && !is_other);
        upgraded.map(|(list, _)| list).collect()
    }

    fn explains(&self, was: &Item, now: &Item) -> bool {
        was.fields.iter().all(|(path, was)| {
            // A version may be a part of a value, as in `"app:${var.versions[count.index]}"`.
            let is_part = |now: &str| {
                is_later_version(was, now)
                    && self.edits.iter().any(|edit| edit.0.contains(&**was) && edit.1.contains(now))
            };
            now.field(path).is_some_and(|now| {
                now == &**was || self.edits.contains(&(was, now)) || is_part(now)
            })
        })
    }
}

/// Whether an old object stays at its index, in a list that keeps its length.
fn keeps_index(graph: &Graph<'_>, old: ObjectId) -> bool {
    let length = |id| graph.innermost(id).map(|step| graph.repetition(step).len());
    graph.is_counted(old)
        && graph[old].is_in_place()
        && graph[old].given.is_some_and(|new| length(old) == length(new))
}
