//! Carries what sure pairs teach about keys over to objects that have nothing of their own.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::address::Key;
use crate::matcher::board::{Basis, Board, Placed};
use crate::matcher::pools::Pool;
use crate::matcher::sides::{FamilyId, Id, Side, Sides};
use crate::values::{Flattener, PathId, Paths, longest_key_in};

pub(super) fn own_key<'p>(sides: &Sides<'p>, id: Id) -> Option<&'p Key> {
    sides[id].address().innermost_key()
}

/// The rest of a module instance goes where its paired objects went.
pub(super) fn modules(board: &mut Board<'_>) -> bool {
    let sides = board.sides;
    let pair = |old: Id| {
        let (address, witness) = board.survey().translate(sides[old].latest_address())?;
        // Inside a module that stays put, an unsettled index is the very thing in doubt.
        let new = sides.new_at(&address).filter(|_| address != *sides[old].address())?;
        Some(Placed { old, new, basis: Basis::Like(witness) })
    };
    let proposals: Vec<_> = board.free(Side::Old).filter_map(pair).collect();
    board.place_unique(proposals)
}

/// Resources over the same collection change keys alike.
pub(super) fn collections(board: &mut Board<'_>) -> bool {
    // More unpaired look-alikes than this in one item are not worth comparing.
    const MAX_CANDIDATES: usize = 32;
    let (sides, levels) = (board.sides, board.levels());
    let mut by_item: HashMap<_, Vec<Id>> = HashMap::default();
    for new in board.free(Side::New) {
        if let Some(level) = levels.innermost(new) {
            by_item.entry((level.item, sides[new].kind)).or_default().push(new);
        }
    }
    let successors: HashMap<_, _> = board.survey().successions.iter().copied().collect();
    let spoken_for: HashSet<_> = successors.values().copied().collect();
    let mut proposals = Vec::new();
    for old in board.free(Side::Old) {
        let is_heir = |new: Id| match successors.get(&sides[old].family) {
            Some(&family) => sides[new].family == family,
            None => !spoken_for.contains(&sides[new].family),
        };
        for (item, witness) in levels
            .innermost(old)
            .into_iter()
            .flat_map(|level| board.survey().keys.successors(level))
        {
            let candidates = by_item
                .get(&(item, sides[old].kind))
                .into_iter()
                .flatten()
                .filter(|&&new| is_heir(new));
            let candidates: Vec<_> =
                candidates.map(|&new| Placed { old, new, basis: Basis::Like(witness) }).collect();
            proposals.extend(
                Some(candidates).filter(|c| c.len() <= MAX_CANDIDATES).into_iter().flatten(),
            );
        }
    }
    board.place_unique(proposals)
}

/// The old and new members of each resource that has unpaired ones, unless they are unsettled.
pub(super) fn successions(board: &Board<'_>) -> Vec<Pool> {
    let members = |family: FamilyId| board.sides.census.families[family.position()].members.clone();
    let pools = board
        .survey()
        .successions
        .iter()
        .map(|&(old, new)| Pool { old: members(old), new: members(new) });
    pools.filter(|pool| pool.members().all(|id| !board.sides[id].unsettled)).collect()
}

/// Whether a hypothesis about a whole resource fits everything that is known already.
pub(super) fn fits_known_pairs(board: &Board<'_>, pairs: &[Placed]) -> bool {
    pairs.iter().all(|&Placed { old, new, .. }| {
        let items = board.levels().innermost(old).zip(board.levels().innermost(new));
        board.partner(old).is_none_or(|partner| partner == new)
            && board.partner(new).is_none_or(|partner| partner == old)
            && !items.is_some_and(|(old, new)| board.survey().keys.contradicts(old, new))
    })
}

/// A renamed resource keeps its string keys.
pub(super) fn same_keys(board: &mut Board<'_>) -> bool {
    let sides = board.sides;
    let mut proposals = Vec::new();
    for pool in successions(board) {
        let named =
            pool.members().filter(|&id| own_key(sides, id).and_then(Key::as_name).is_some());
        let couples = Pool::split(sides, named, |id| own_key(sides, id));
        let couples = couples.iter().filter_map(Pool::only_pair);
        let pairs: Vec<_> =
            couples.map(|(old, new)| Placed { old, new, basis: Basis::SameKey }).collect();
        if fits_known_pairs(board, &pairs) {
            proposals.extend(pairs);
        }
    }
    board.place_unique(proposals)
}

/// One attribute of each old object spells a new key, each a different one.
pub(super) fn spelled_keys(board: &mut Board<'_>) -> bool {
    const SAMPLE: usize = 4;
    let sides = board.sides;
    let mut proposals = Vec::new();
    for pool in successions(board) {
        let names = pool.new.iter().filter_map(|&new| Some((own_key(sides, new)?.as_name()?, new)));
        let keys: HashMap<&str, Id> =
            names.filter(|(key, _)| key.contains(char::is_alphabetic)).collect();
        let mut flattener = Flattener::default();
        let mut spelled = |old: Id, only: Option<&HashSet<PathId>>| -> Vec<(PathId, Id)> {
            let scalars = flattener.scalars(sides[old].change.before(), |_, _| true);
            let wanted = scalars
                .iter()
                .filter(|scalar| only.is_none_or(|paths| paths.contains(&scalar.path)));
            wanted
                .filter_map(|scalar| Some((scalar.path, longest_key_in(&scalar.text, &keys)?)))
                .collect()
        };
        let sampled = pool.old.iter().take(SAMPLE).flat_map(|&old| spelled(old, None));
        let paths: HashSet<PathId> = sampled.map(|(path, _)| path).collect();
        let mut columns: IndexMap<PathId, Vec<(Id, Id)>> = IndexMap::new();
        for &old in pool.old.iter().filter(|_| !paths.is_empty()) {
            for (path, new) in spelled(old, Some(&paths)) {
                columns.entry(path).or_default().push((old, new));
            }
        }
        for (path, couples) in columns {
            let distinct: HashSet<Id> = couples.iter().flat_map(|&(old, new)| [old, new]).collect();
            let basis = Basis::SpellsKey(known_path(sides, flattener.paths.attribute_name(path)));
            let pairs: Vec<_> =
                couples.iter().map(|&(old, new)| Placed { old, new, basis }).collect();
            let is_column = distinct.len() == 2 * couples.len()
                && couples.len() > 1
                && 2 * couples.len() > pool.old.len();
            if is_column && fits_known_pairs(board, &pairs) {
                proposals.extend(pairs);
            }
        }
    }
    board.place_unique(proposals)
}

fn known_path(sides: &Sides<'_>, attribute: &str) -> PathId {
    sides.paths().find(Paths::ROOT, attribute).unwrap_or(Paths::ROOT)
}
