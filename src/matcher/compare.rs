//! Compares the values of an old and a new object, and grades each difference.

use crate::graph::{
    AttributeColumn, Graph, Held, InId, ObjectId, Side, Sort, Spells, Spread, runs,
};
use crate::values::{AttributeRole, PathId};

/// How much a difference says, mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    /// A reference is written another way, as when `t.a.id` becomes `"${t.a.id}/x"`.
    Wiring,
    /// Each side spells its own key, or a label comes, goes or changes for all siblings.
    Cosmetic,
    /// One side sets what the other does not.
    Absent,
    /// A value that all siblings share was edited, such as an image.
    Shared,
    /// A size or a label in which siblings differ.
    Minor,
    /// Any other value in which siblings differ.
    Own,
    /// A value that tells siblings apart, such as a CIDR, and that the other siblings kept.
    Distinctive,
    /// A name, such as `tags.Name`, that the other siblings kept.
    Name,
    /// The new value is another old object's.
    Taken,
    /// Another value here means another object.
    Identity,
}

#[derive(Default)]
pub(super) struct Comparison {
    pub differences: Vec<(PathId, Grade)>,
    /// How many known values agree.
    pub agreeing: usize,
    /// The same, without sizes and switches.
    pub telling: usize,
}

impl Comparison {
    pub(super) fn worst(&self) -> Option<Grade> {
        self.differences.iter().map(|(_, grade)| *grade).max()
    }

    pub(super) fn count(&self, grades: &[Grade]) -> usize {
        self.differences.iter().filter(|(_, grade)| grades.contains(grade)).count()
    }

    /// The differences that a plan would show.
    pub(super) fn edits(&self) -> impl Iterator<Item = (PathId, Grade)> {
        self.differences.iter().copied().filter(|(_, grade)| *grade > Grade::Wiring)
    }
}

/// The runs of two sorted lists, side by side.
fn side_by_side<'h>(
    old: &'h [Held],
    new: &'h [Held],
) -> impl Iterator<Item = (PathId, &'h [Held], &'h [Held])> {
    let (mut old, mut new) = (runs(old).peekable(), runs(new).peekable());
    std::iter::from_fn(move || {
        let path = [old.peek(), new.peek()].into_iter().flatten().map(|run| run[0].path).min()?;
        let at_path = |run: &&[Held]| run[0].path == path;
        Some((
            path,
            old.next_if(at_path).unwrap_or_default(),
            new.next_if(at_path).unwrap_or_default(),
        ))
    })
}

pub(super) fn compare(graph: &Graph<'_>, old: ObjectId, new: ObjectId) -> Comparison {
    let (paths, mask) = (&graph.paths, graph.mask(new));
    let keeps_type = graph.type_of(old) == graph.type_of(new);
    let extra = |run: &[Held], others: &[Held]| {
        run.iter().copied().find(|held| others.binary_search(held).is_err())
    };
    let is_wiring =
        |held: Held| matches!(graph.fact(held.fact).sort, Sort::Template | Sort::Reference);
    let mut comparison = Comparison::default();
    for (path, had, has) in side_by_side(graph.held(old), graph.held(new)) {
        let grade = match (extra(had, has), extra(has, had)) {
            (None, None) => {
                let sort = graph.fact(has[0].fact).sort;
                comparison.agreeing += usize::from(sort != Sort::Reference);
                comparison.telling += usize::from(!matches!(sort, Sort::Reference | Sort::Amount));
                continue;
            }
            (Some(was), Some(now)) => grade(graph, (old, was), (new, now)),
            (Some(only), None) | (None, Some(only)) if is_wiring(only) => Grade::Wiring,
            (Some(_), None)
                if [&mask.unknown, &mask.defaulted].iter().any(|m| paths.is_within(path, m)) =>
            {
                continue;
            }
            _ if !keeps_type && (had.is_empty() || has.is_empty()) => continue,
            _ if paths.is_label(path) => Grade::Cosmetic,
            // Its siblings differ in this, and the other side knows the value.
            (Some(only), None) if is_contested(graph, old, only) => Grade::Minor,
            (None, Some(only)) if is_contested(graph, new, only) => Grade::Minor,
            _ => Grade::Absent,
        };
        comparison.differences.push((path, grade));
    }
    comparison
}

fn is_contested(graph: &Graph<'_>, id: ObjectId, held: Held) -> bool {
    graph.fact(held.fact).is_on_both_sides() && graph.column(graph[id].block, held.path).has_gaps
}

fn grade(graph: &Graph<'_>, (old, was): (ObjectId, Held), (new, now): (ObjectId, Held)) -> Grade {
    let (paths, path) = (&graph.paths, was.path);
    let [before, after]: [AttributeColumn; 2] =
        [old, new].map(|id| graph.column(graph[id].block, path));
    let (was, now, role) = (graph.fact(was.fact), graph.fact(now.fact), paths.role(path));
    let is_shared = before.spread == Spread::Uniform;
    let is_amount = was.sort == Sort::Amount || now.sort == Sort::Amount;
    let is_name = (role == AttributeRole::Caption && !before.has_lists)
        || [before, after].iter().any(|c| c.spells == Spells::OwnKey);
    // Names such as `web-1` that other objects kept spell their indexes only by chance.
    let is_by_chance =
        before.is_kept && before.spells == Spells::OwnIndex && after.spells == Spells::OwnKey;
    let is_respelled =
        before.spells != Spells::Nothing && after.spells != Spells::Nothing && !is_by_chance;
    let is_distinctive = before.is_kept
        && [before, after]
            .iter()
            .all(|column| column.spread == Spread::Distinct && !column.has_lists);
    let is_taken =
        before.spread == Spread::Distinct && before.is_kept && now.holders(Side::Old) > 0;

    match (was.sort, now.sort) {
        (Sort::Reference, _) | (_, Sort::Reference) => Grade::Wiring,
        (Sort::Template, _) if before.is_kept && !is_shared && (is_name || role.is_identity()) => {
            Grade::Name
        }
        (Sort::Template, _) => Grade::Own,
        _ if was.in_id != InId::No || (role.is_identity() && !is_shared) => Grade::Identity,
        _ if is_shared && paths.is_label(path) => Grade::Cosmetic,
        _ if is_shared && (!is_amount || after.spread == Spread::Uniform) => Grade::Shared,
        _ if is_respelled && !(is_taken && before.spells == Spells::OwnKey) => Grade::Cosmetic,
        _ if is_taken && !is_amount && paths.is_in_trigger(path) => Grade::Identity,
        _ if is_taken && (is_name || !(is_amount || paths.is_label(path))) => Grade::Taken,
        _ if is_name && before.is_kept && before.spread != Spread::Single => Grade::Name,
        _ if !is_name && (is_amount || paths.is_label(path)) => Grade::Minor,
        _ if is_distinctive => Grade::Distinctive,
        _ => Grade::Own,
    }
}
