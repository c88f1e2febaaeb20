//! Compares one old object with one new one, and grades each difference.

use super::census::{Spread, runs};
use super::sides::{Id, Side, Sides};
use crate::values::{Leaf, PathId, Role};

/// How much a difference speaks against a pair, mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    /// The provider filled in a block that is not configured.
    Default,
    /// One side sets what the other does not.
    Unset,
    /// Each side spells its own key.
    SpellsKey,
    /// A value that its siblings have too was edited, such as an image.
    Shared,
    Label,
    /// A value that only this object had.
    Own,
    /// The value that its siblings are recognised by.
    Name,
    /// The new value is another old object's.
    Taken,
    Identity,
}

#[derive(Default)]
pub(super) struct Comparison {
    pub gaps: Vec<(PathId, Gap)>,
    /// How many known values agree.
    pub agreeing: usize,
}

impl Comparison {
    pub(super) fn worst(&self) -> Option<Gap> {
        self.gaps.iter().map(|(_, gap)| *gap).max()
    }
}

pub(super) fn run_at(leaves: &[Leaf], path: PathId) -> &[Leaf] {
    let start = leaves.partition_point(|leaf| leaf.path < path);
    &leaves[start..start + leaves[start..].partition_point(|leaf| leaf.path == path)]
}

/// The first leaf of `run` that `others` lacks.
fn extra(run: &[Leaf], others: &[Leaf]) -> Option<Leaf> {
    let is_missing =
        |leaf: &Leaf| others.binary_search_by_key(&leaf.value, |other| other.value).is_err();
    run.iter().copied().filter(|leaf| !leaf.is_zero()).find(is_missing)
}

pub(super) fn compare(sides: &Sides<'_>, old: Id, new: Id) -> Comparison {
    let (before, after) = (&sides[old].leaves, &sides[new].leaves);
    let (paths, mask) = (sides.paths(), sides.mask(new));
    let mut comparison = Comparison::default();
    let only_old =
        runs(before).map(|run| run[0].path).filter(|&path| run_at(after, path).is_empty());
    for path in runs(after).map(|run| run[0].path).chain(only_old) {
        let (had, has) = (run_at(before, path), run_at(after, path));
        let gap = match (extra(had, has), extra(has, had)) {
            (None, None) => {
                comparison.agreeing += usize::from(!had.is_empty());
                continue;
            }
            (Some(_), None) if paths.is_within(path, &mask.unknown) => {
                comparison.agreeing += usize::from(has.iter().any(|leaf| !leaf.is_zero()));
                continue;
            }
            (Some(_), None) if paths.is_within(path, &mask.defaulted) => Gap::Default,
            (Some(was), Some(now)) => grade(sides, (old, was), (new, now)),
            (Some(was), None) if has.iter().any(|leaf| leaf.is_zero()) => {
                grade(sides, (old, was), (new, has[0]))
            }
            _ => Gap::Unset,
        };
        comparison.gaps.push((path, gap));
    }

    // One shared edit can come with a rename. Several make it another resource.
    if sides[old].block != sides[new].block {
        let is_setting =
            |(path, gap): &(PathId, Gap)| *gap == Gap::Shared && !paths.is_label(*path);
        let settings = comparison.gaps.iter().filter(|gap| is_setting(gap)).count();
        for (path, gap) in &mut comparison.gaps {
            if *gap == Gap::Shared && (settings > 1 || paths.role(*path) == Role::Caption) {
                *gap = Gap::Own;
            }
        }
    }
    comparison
}

fn grade(sides: &Sides<'_>, (old, was): (Id, Leaf), (new, now): (Id, Leaf)) -> Gap {
    let (path, paths, kind) = (was.path, sides.paths(), sides[old].kind);
    let (olds, news) = (sides.family(old), sides.family(new));
    let (before, after) = (olds.column(path), news.column(path));
    let old_holders = |leaf: Leaf| sides.census.holders(kind, leaf.value, Side::Old);
    let is_shared = match before.spread {
        Spread::Uniform => true,
        Spread::Unique => false,
        _ => old_holders(was) > 1,
    };
    let is_name = news.is_named_at(path) || olds.is_named_at(path);
    let role = paths.role(path);
    // A whole `triggers` value can be an image that all siblings share, and is then no name.
    let is_identity = role == Role::Identity && !(before.spread == Spread::Uniform && !is_name);
    let is_incidental = !now.is_string() || paths.is_label(path);
    match () {
        () if was.is_in_id() || is_identity => Gap::Identity,
        () if before.spells_key
            && after.spells_key
            && (olds.has_names || !before.overlaps || !news.has_names) =>
        {
            Gap::SpellsKey
        }
        () if before.spread == Spread::Unique
            && old_holders(now) > 0
            && (is_name || !is_incidental) =>
        {
            Gap::Taken
        }
        () if before.spread == Spread::Unique && old_holders(now) > 0 => Gap::Name,
        () if before.overlaps && before.spread != Spread::Uniform && is_name => Gap::Name,
        () if is_shared => Gap::Shared,
        () if before.spread != Spread::Single && before.overlaps && role == Role::Caption => {
            Gap::Name
        }
        () if paths.is_label(path) => Gap::Label,
        () => Gap::Own,
    }
}
