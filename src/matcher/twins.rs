//! Objects that nothing tells apart, replaced by as many: one order is chosen.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::Proving;
use super::compare::compare;
use super::matching::Matching;
use super::pair::{Basis, Certainty, Pair};
use super::proof::Order;
use super::resemblance::likeliest_order;
use super::strength::Strength;
use crate::graph::items::ItemList;
use crate::graph::{BlockId, FactId, ItemId, ObjectId, Referrer, Side, Sort, narrow};
use crate::state::is_placeholder;
use crate::values::conventions::MAX_RIVALS;

/// Something that twins have in common.
#[derive(Clone, Copy)]
enum TwinTrait {
    Provider,
    OuterItem,
    Values,
    Targets,
}

/// Free objects, the old ones first.
type Twins = Vec<ObjectId>;

impl Matching<'_, '_> {
    /// Chooses an order for groups that do not bear on each other. One choice may decide many
    /// other pairs, so the rest has to wait for what follows from these.
    pub(super) fn choose_among_twins(&self) -> Vec<Pair> {
        let (graph, open) = (self.graph, self.open_blocks());
        let mut labels = IndexMap::<_, Vec<BlockId>, RandomState>::default();
        let mut kinds = IndexMap::<_, Vec<BlockId>, RandomState>::default();
        for &block in &open {
            labels.entry((graph[block].kind, graph[block].label)).or_default().push(block);
            kinds.entry(graph[block].kind).or_default().push(block);
        }
        let mut names = IndexMap::<_, Vec<BlockId>, RandomState>::default();
        for &block in &open {
            names.entry(graph[block].name).or_default().push(block);
        }
        let olds = open.iter().filter(|&&block| graph[block].side == Side::Old);
        let tied =
            olds.flat_map(|&old| self.learned.partners(old).keys().map(move |&new| vec![old, new]));

        let nearest_first = [
            names.into_values().collect(),
            tied.collect(),
            labels.into_values().collect(),
            kinds.into_values().collect::<Vec<_>>(),
        ];
        let choices = nearest_first.into_iter().map(|pools| {
            let mut choices = Vec::new();
            for blocks in pools {
                let members = blocks.iter().flat_map(|&block| graph[block].members());
                let group =
                    members.filter(|&id| self.is_free(id) && graph[id].given.is_none()).collect();
                let mut groups = Vec::new();
                self.arrange(
                    group,
                    &[
                        TwinTrait::Provider,
                        TwinTrait::OuterItem,
                        TwinTrait::Values,
                        TwinTrait::Targets,
                    ],
                    &mut groups,
                );
                choices.extend(groups);
            }
            self.independent(choices)
        });
        choices.into_iter().find(|pairs| !pairs.is_empty()).unwrap_or_default()
    }

    /// Pairs a group in order if nothing speaks against that, or else its parts by each trait.
    fn arrange(&self, group: Twins, traits: &[TwinTrait], found: &mut Vec<Vec<Pair>>) {
        let (olds, news) =
            group.split_at(group.partition_point(|&id| self.graph[id].side == Side::Old));
        if olds.is_empty() || news.is_empty() {
            return;
        }
        if let Some(pairs) = self.in_order(olds, news) {
            return found.push(pairs);
        }
        let Some((&first, others)) = traits.split_first() else { return };
        let mut parts = IndexMap::<_, Twins, RandomState>::default();
        for id in group {
            parts.entry(self.trait_of(first, id)).or_default().push(id);
        }
        parts.into_values().for_each(|part| self.arrange(part, others, found));
    }

    fn trait_of(&self, wanted: TwinTrait, id: ObjectId) -> impl std::hash::Hash + Eq + use<> {
        let graph = self.graph;
        let mut key: (Option<_>, Option<ItemId>, Vec<FactId>, Vec<ObjectId>) = Default::default();
        match wanted {
            TwinTrait::Provider => key.0 = graph.provider(id),
            TwinTrait::OuterItem => {
                let outer = graph.keyed_steps(id).iter().rev().nth(1).map(|step| step.item);
                key.1 = outer.and_then(|item| match graph[id].side {
                    Side::Old => self.learned.successors(item).next().map(|(new, _)| new),
                    Side::New => Some(item).filter(|&item| self.learned.is_paired(item)),
                });
            }
            TwinTrait::Values => {
                let facts = graph.held(id).iter().map(|held| held.fact);
                key.2 = facts
                    .filter(|&fact| {
                        graph.fact(fact).is_on_both_sides()
                            && graph.fact(fact).sort != Sort::Reference
                    })
                    .collect();
            }
            TwinTrait::Targets => {
                key.3 =
                    graph.references(id).iter().filter_map(|to| self.as_new(to.target)).collect();
                key.3.sort_unstable();
            }
        }
        key
    }

    fn in_order(&self, olds: &[ObjectId], news: &[ObjectId]) -> Option<Vec<Pair>> {
        let graph = self.graph;
        let sizes = |ids: &[ObjectId]| -> Vec<usize> {
            ids.chunk_by(|a, b| graph[*a].block == graph[*b].block).map(<[_]>::len).collect()
        };
        let (old_sizes, new_sizes) = (sizes(olds), sizes(news));
        // Two blocks that shrink and grow by as much have not traded objects.
        let is_one_refactor =
            old_sizes.len() == 1 || new_sizes.len() == 1 || old_sizes == new_sizes;
        let is_known = self.certainty() == Certainty::Known;
        if olds.len() != news.len()
            || !is_one_refactor
            || (is_known && !self.are_interchangeable(olds, news))
        {
            return None;
        }
        if !is_known && self.may_have_hidden_links(olds, news) {
            return None;
        }
        let written = |id: ObjectId| {
            let position = |&step| graph.item(step).map(|(position, _)| position);
            (graph[id].block, graph.keyed_steps(id).iter().map(position).collect::<Vec<_>>())
        };
        let mut news = news.to_vec();
        let is_listed = |id| graph.innermost(id).is_some_and(|step| graph.item(step).is_some());
        let mut basis = Basis::Twin(narrow(olds.len()));
        match self.feedback.order {
            Order::Written if graph.is_counted(olds[0]) && is_listed(news[0]) => {
                news.sort_by_cached_key(|&id| written(id));
                basis = if is_known || olds.len() == 1 { basis } else { Basis::ListOrder };
            }
            Order::Written | Order::Sorted => {}
            Order::Reversed => news.reverse(),
        }
        if !is_known && let Some(likelier) = self.by_resemblance(olds, &news) {
            news = likelier;
        }
        let pair = |(&old, new): (&ObjectId, ObjectId)| {
            let keeps_type = graph.type_of(old) == graph.type_of(new);
            let comparison = compare(graph, old, new);
            let fits = (keeps_type || comparison.telling > 0)
                && self.objection((old, new), &comparison, Strength::Order).is_none();
            fits.then_some(Pair { old, new, basis, strength: Strength::Order })
        };
        olds.iter().zip(news).map(pair).collect()
    }

    /// `news` in the order in which their addresses resemble those of `olds`. The instances of one
    /// list stay together and in order, since an index resembles nothing.
    fn by_resemblance(&self, olds: &[ObjectId], news: &[ObjectId]) -> Option<Vec<ObjectId>> {
        let graph = self.graph;
        let list =
            |id: ObjectId| graph.innermost(id).map(|step| (graph[id].block, step.repetition));
        let is_counted = graph.is_counted(olds[0]);
        let [olds, news] = [olds, news].map(|ids| {
            ids.chunk_by(|&a, &b| is_counted && list(a).is_some() && list(a) == list(b))
                .collect::<Vec<_>>()
        });
        let [old_groups, new_groups] = [&olds, &news].map(|groups| {
            groups.iter().map(|ids| (graph[ids[0]].address(), ids.len())).collect::<Vec<_>>()
        });
        let order = likeliest_order(&old_groups, &new_groups)?;
        Some(order.into_iter().flat_map(|position| news[position]).copied().collect())
    }

    /// Whether the code or a proof would tell these apart, and neither is at hand. A guess would
    /// then most likely be wrong.
    fn may_have_hidden_links(&self, olds: &[ObjectId], news: &[ObjectId]) -> bool {
        let graph = self.graph;
        let targets = |id| graph.references(id).iter().map(|reference| reference.target);
        let is_linked = |&old: &ObjectId| {
            graph.uses(old).next().is_some() || !targets(old).eq(targets(olds[0]))
        };
        let has_files = graph.code.declaration_in_files(graph[news[0]].address().path()).is_some();
        self.proving == Proving::No
            && olds.len() > 1
            && (graph.has_untraced_references() || !has_files)
            && olds.iter().any(is_linked)
    }

    /// Whether every order is known to be right.
    fn are_interchangeable(&self, olds: &[ObjectId], news: &[ObjectId]) -> bool {
        let graph = self.graph;
        let first = graph[olds[0]].change.before();
        let has_id = first.get("id").scalar().is_some_and(|id| !is_placeholder(id));
        if olds.len() > 1
            && has_id
            && olds.iter().all(|&old| graph[old].change.before().same_as(first))
        {
            // They all manage one remote object.
            return true;
        }
        let stands_for_nothing = |old| {
            graph.innermost(old).is_some_and(|step| *graph.collection(step) == ItemList::Plain)
        };
        let (old_block, new_block) = (graph.block_of(olds[0]), graph.block_of(news[0]));
        let is_in_one_place = |ids: &[ObjectId]| {
            let repetition = |&id: &ObjectId| graph.innermost(id).map(|step| step.repetition);
            ids.iter().all(|id| {
                graph[*id].block == graph[ids[0]].block && repetition(id) == repetition(&ids[0])
            })
        };
        let is_all = |ids: &[ObjectId]| {
            graph.innermost(ids[0]).is_none_or(|step| graph.repetition(step).len() == ids.len())
        };
        let declared = graph.code.declaration(graph[news[0]].address().path());
        let is_configured = |name: &str| declared.is_none_or(|block| block.sets(name));
        let is_like_first = |&old: &ObjectId| {
            let mut members = graph[old].change.before().members();
            members.all(|(name, value)| !is_configured(name) || value.same_as(first.get(name)))
        };
        // A paired object that reads a single twin, as in `t.a[0].id`, gives that twin a role.
        let has_role = |&new: &ObjectId| {
            graph.uses(new).any(|reference| match reference.user {
                Referrer::Object(user) => {
                    let beside =
                        graph.references(user).iter().filter(|other| other.path == reference.path);
                    !self.is_free(user) && beside.count() == 1
                }
                Referrer::Output(_) => false,
            })
        };
        stands_for_nothing(olds[0])
            && (olds.len() > 1 || old_block.label == new_block.label)
            && [olds, news].into_iter().all(|ids| is_in_one_place(ids) && is_all(ids))
            && (graph.keyed_steps(olds[0]).len() == 1
                || self.has_paired_outer_item(olds[0], news[0]))
            && olds.iter().all(is_like_first)
            && (olds.len() == 1 || !(graph.has_untraced_references() || news.iter().any(has_role)))
    }

    fn has_paired_outer_item(&self, old: ObjectId, new: ObjectId) -> bool {
        let outer = [old, new].map(|id| self.graph.keyed_steps(id).iter().rev().nth(1));
        matches!(outer, [Some(old), Some(new)] if self.learned.became(old.item, new.item))
    }

    /// Of the choices that bear on each other, keeps those of one block.
    fn independent(&self, mut choices: Vec<Vec<Pair>>) -> Vec<Pair> {
        let graph = self.graph;
        if choices.len() < 2 {
            return choices.concat();
        }
        let mut linked = UnionFind::new(graph.blocks().len());
        let mut collections = HashMap::default();
        for id in self.free(Side::New) {
            let block = graph[id].block.position();
            for to in
                graph.references(id).iter().filter(|to| self.is_free(to.target)).take(MAX_RIVALS)
            {
                linked.union(block, graph[to.target].block.position());
            }
            for step in graph.keyed_steps(id) {
                linked.union(block, *collections.entry(step.item.collection).or_insert(block));
            }
        }
        // What others refer to goes first, since they can then follow it.
        choices.sort_by_key(|pairs| {
            graph.references(pairs[0].new).iter().any(|to| self.is_free(to.target))
        });
        let (mut leaders, mut taken) = (HashMap::default(), HashSet::default());
        choices.retain(|pairs| {
            let leader = (graph[pairs[0].old].block, graph[pairs[0].new].block);
            let mut parts = pairs.iter().map(|pair| linked.find(graph[pair.new].block.position()));
            parts.all(|part| *leaders.entry(part).or_insert(leader) == leader)
                && pairs.iter().all(|pair| taken.insert(pair.old) && taken.insert(pair.new))
        });
        choices.concat()
    }
}
