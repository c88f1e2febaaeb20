//! The weakest evidence: the list behind `count` and `for_each` says which key an index had.

use foldhash::HashMap;

use super::key_maps::{fits_known_pairs, own_key, successions};
use crate::address::Key;
use crate::matcher::board::{Basis, Board, Placed};
use crate::matcher::levels::levels;
use crate::matcher::sides::Id;

/// The `named` siblings in the order of the collection behind the new object `new`, and whether
/// that is a list with a name.
pub(super) fn written_order(board: &Board<'_>, new: Id, named: &[Id]) -> Option<(Vec<Id>, bool)> {
    let by_key: HashMap<&Key, Id> =
        named.iter().filter_map(|&id| Some((own_key(board.sides, id)?, id))).collect();
    let level = levels(board.sides[new].address()).next_back()?;
    let order = board.tracer.order(level, &by_key.keys().copied().collect())?;
    let ids = order.keys.iter().map(|key| by_key.get(key).copied()).collect::<Option<Vec<_>>>()?;
    (ids.len() == named.len()).then_some((ids, order.is_named_list))
}

pub(super) fn list_order(board: &mut Board<'_>) -> bool {
    let sides = board.sides;
    let is_counted = |ids: &[Id]| {
        (0..).zip(ids).all(|(index, &id)| own_key(sides, id).and_then(Key::index) == Some(index))
    };
    let mut proposals = Vec::new();
    // A list of another length has been edited, and nothing says where.
    for mut pool in successions(board).into_iter().filter(|pool| pool.old.len() == pool.new.len()) {
        let new = pool.new[0];
        let named = match (is_counted(&pool.old), is_counted(&pool.new)) {
            (true, false) => &mut pool.new,
            (false, true) => &mut pool.old,
            _ => continue,
        };
        let Some((ordered, true)) = written_order(board, new, named) else { continue };
        *named = ordered;
        let couples = pool.old.iter().zip(&pool.new);
        let pairs: Vec<_> =
            couples.map(|(&old, &new)| Placed { old, new, basis: Basis::ListOrder }).collect();
        if fits_known_pairs(board, &pairs) {
            proposals.extend(pairs);
        }
    }
    board.place_unique(proposals)
}
