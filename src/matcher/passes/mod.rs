//! The passes, strongest evidence first. Each says whether it made a pair.

mod key_maps;
mod order;
mod references;
mod twins;
mod values;

use super::board::{Basis, Board, Placed};
use super::sides::Side;

pub(super) fn run(board: &mut Board<'_>) {
    stated(board);
    let mut values = values::Proposals::new(board);
    values.names(board);
    while !board.is_done() {
        let progressed = references::forward(board)
            || references::backward(board)
            || values.singular(board)
            || values.combined(board)
            || key_maps::modules(board)
            || key_maps::collections(board)
            || key_maps::same_keys(board)
            || key_maps::spelled_keys(board)
            || borne_out(board)
            || order::list_order(board)
            || twins::interchangeable(board);
        if !progressed {
            break;
        }
    }
}

fn stated(board: &mut Board<'_>) {
    let sides = board.sides;
    let pair = |old| {
        Some(Placed { old, new: sides.new_at(sides[old].pinned.as_ref()?)?, basis: Basis::Pinned })
    };
    board.place_all(sides.ids(Side::Old).filter_map(pair));
}

/// Guesses that a proof's plan found no fault with, while it corrected others.
fn borne_out(board: &mut Board<'_>) -> bool {
    let (sides, lessons) = (board.sides, board.lessons);
    let pair = |old| {
        let new = sides.new_at(lessons.held.get(sides[old].address())?)?;
        Some(Placed { old, new, basis: Basis::Proof })
    };
    let proposals: Vec<_> = board.free(Side::Old).filter_map(pair).collect();
    board.place_unique(proposals)
}
