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
    run.iter().copied().find(is_missing)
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
                comparison.agreeing += usize::from(!has.is_empty());
                continue;
            }
            (Some(_), None) if paths.is_within(path, &mask.defaulted) => Gap::Default,
            (Some(was), now) if now.is_some() || sides.is_zero_at(new, path) => {
                grade(sides, (old, was), (new, now))
            }

            _ if paths.role(paths.attribute(path)) == Role::Identity => Gap::Own,
            _ => Gap::Unset,
        };
        comparison.gaps.push((path, gap));
    }

    // One shared edit can come with a rename. Several make it another resource, and so does a
    // value that was not edited at all, since other objects have the old or the new one.
    if sides[old].block != sides[new].block {
        let is_setting =
            |(path, gap): &(PathId, Gap)| *gap == Gap::Shared && !paths.is_label(*path);
        let settings = comparison.gaps.iter().filter(|gap| is_setting(gap)).count();
        for (path, gap) in &mut comparison.gaps {
            let lives_on = [old, new].iter().any(|&id| sides.family(id).column(*path).overlaps);
            if *gap == Gap::Shared
                && (settings > 1 || lives_on || paths.role(*path) == Role::Caption)
            {
                *gap = Gap::Own;
            }
        }
    }
    comparison
}

/// `now` is `None` for a value that became `false` or `0`.
fn grade(sides: &Sides<'_>, (old, was): (Id, Leaf), (new, now): (Id, Option<Leaf>)) -> Gap {
    let (path, paths) = (was.path, sides.paths());
    let (olds, news) = (sides.family(old), sides.family(new));
    let (before, after) = (olds.column(path), news.column(path));
    let old_holders = |leaf: Leaf| sides.census.holders(sides[old].kind, leaf.value, Side::Old);
    let (role, is_name) = (paths.role(path), news.is_named_at(path) || olds.is_named_at(path));

    // A whole `triggers` value can be an image that all siblings share, and is then no name.
    if was.is_in_id() || (role == Role::Identity && (is_name || before.spread != Spread::Uniform)) {
        return Gap::Identity;
    }
    // Names such as `web-1` that other objects kept spell their indexes only by chance.
    let is_by_chance = before.overlaps && !olds.has_names && news.has_names;
    if before.spells_key && after.spells_key && !is_by_chance {
        return Gap::SpellsKey;
    }
    if let Some(taken) = now.filter(|&now| before.spread == Spread::Unique && old_holders(now) > 0)
    {
        let is_incidental = !is_name && (!taken.is_string() || paths.is_label(path));
        return if is_incidental { Gap::Name } else { Gap::Taken };
    }
    match before.spread {
        Spread::Uniform => Gap::Shared,
        _ if before.overlaps && is_name => Gap::Name,
        Spread::Single | Spread::Mixed if old_holders(was) > 1 => Gap::Shared,
        Spread::Mixed | Spread::Unique if before.overlaps && role == Role::Caption => Gap::Name,
        _ if paths.is_label(path) => Gap::Label,
        _ => Gap::Own,
    }
}
