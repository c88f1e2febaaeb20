//! Tells the items that were added to a collection from those that were there before.

use foldhash::{HashMap, HashSet};

use crate::graph::{Graph, ItemId, ObjectId, Side, Sort, Spells, Spread};
use crate::values::AttributeRole;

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
            let is_name = (role == AttributeRole::Caption || column.spells == Spells::OwnKey)
                && !spelled_old_keys.contains(&(graph[id].kind, held.path));
            column.is_kept
                && column.spread == Spread::Distinct
                && !column.has_lists
                && (is_name || role.is_identity())
        })
    };
    let witnesses = graph.ids(Side::New).filter(is_new);
    witnesses.filter_map(|id| Some((graph.innermost(id)?.item, id))).collect()
}
