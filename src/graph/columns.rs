//! How the values at one path are spread over the objects of a block.

use foldhash::HashMap;

use super::blocks::InstanceKey;
use super::facts::Held;
use super::ids::{BlockId, ObjectId};
use super::{Graph, Side};
use crate::values::PathId;
use crate::values::text::{has_index, has_word};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Spread {
    #[default]
    Absent,
    /// The block has one object.
    Single,
    Uniform,
    Mixed,
    /// No two objects have the same value.
    Distinct,
}

/// Whether each value of a column holds its object's index or key, as `"web-0"` does at `[0]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Spells {
    #[default]
    Nothing,
    OwnIndex,
    OwnKey,
}

#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent observations")]
pub(crate) struct AttributeColumn {
    pub spread: Spread,
    pub spells: Spells,
    /// Whether any value of the column is on the other side too.
    pub is_kept: bool,
    /// Whether some object has several values, as in a list.
    pub has_lists: bool,
    /// Whether some object has no value.
    pub has_gaps: bool,
    /// Whether the value tells a block without siblings from other such blocks that go or come.
    pub has_rivals: bool,
}

#[derive(Default)]
struct Tally {
    objects: usize,
    with_own_value: usize,
    has_variety: bool,
    /// `None` before the first object.
    spells: Option<Spells>,
    is_kept: bool,
    has_lists: bool,
}

/// The facts of an object, one run for each path.
pub(crate) fn runs(held: &[Held]) -> impl Iterator<Item = &[Held]> {
    held.chunk_by(|a, b| a.path == b.path)
}

impl Graph<'_> {
    pub(crate) fn column(&self, block: BlockId, path: PathId) -> AttributeColumn {
        let columns = &self.columns[block.position()];
        let position = columns.binary_search_by_key(&path, |(path, _)| *path);
        position.map_or_else(|_| AttributeColumn::default(), |at| columns[at].1)
    }

    /// Whether the objects of a block have any value that is not common to all of them.
    pub(crate) fn has_variety(&self, block: BlockId) -> bool {
        self.columns(block).iter().any(|(_, column)| column.spread != Spread::Uniform)
    }

    pub(crate) fn columns(&self, block: BlockId) -> &[(PathId, AttributeColumn)] {
        &self.columns[block.position()]
    }

    /// For each block, sorted by path.
    pub(super) fn count_columns(&self) -> Vec<Vec<(PathId, AttributeColumn)>> {
        let mut holders = vec![0_usize; self.facts.len()];
        let columns = |block: &super::ResourceBlock<'_>| {
            let all = || block.members().flat_map(|id| self.held(id));
            all().for_each(|held| holders[held.fact.position()] += 1);
            let mut tallies = HashMap::<PathId, Tally>::default();
            for id in block.members() {
                for run in runs(self.held(id)) {
                    let tally = tallies.entry(run[0].path).or_default();
                    let counts = || run.iter().map(|held| holders[held.fact.position()]);
                    tally.objects += 1;
                    tally.with_own_value += usize::from(counts().any(|count| count == 1));
                    tally.has_variety |= counts().any(|count| count < block.members().len());
                    self.add_run(tally, id, run);
                }
            }
            all().for_each(|held| holders[held.fact.position()] = 0);
            let size = block.members().len();
            let mut columns: Vec<_> =
                tallies.into_iter().map(|(path, tally)| (path, tally.column(size))).collect();
            columns.sort_unstable_by_key(|(path, _)| *path);
            columns
        };
        let mut all: Vec<_> = self.blocks.iter().map(columns).collect();
        self.mark_rivals(&mut all);
        all
    }

    /// Single blocks that go or come together are told apart by a path as siblings are.
    fn mark_rivals(&self, columns: &mut [Vec<(PathId, AttributeColumn)>]) {
        let mut rivals = HashMap::<_, Vec<BlockId>>::default();
        for block in self.blocks().filter(|&block| !self[block].has_siblings()) {
            let is_own = |held: &Held| {
                [Side::Old, Side::New].iter().all(|&side| self.fact(held.fact).holders(side) == 1)
            };
            let moving = self[block].members().filter(|&id| !self[id].is_in_place());
            for run in
                moving.flat_map(|id| runs(self.held(id))).filter(|run| run.iter().all(is_own))
            {
                rivals
                    .entry((self[block].side, self[block].kind, run[0].path))
                    .or_default()
                    .push(block);
            }
        }
        for ((.., path), blocks) in rivals.into_iter().filter(|(_, blocks)| blocks.len() > 1) {
            for block in blocks {
                for (_, column) in
                    columns[block.position()].iter_mut().filter(|(own, _)| *own == path)
                {
                    column.has_rivals = true;
                }
            }
        }
    }

    fn add_run(&self, tally: &mut Tally, id: ObjectId, run: &[Held]) {
        tally.has_lists |= run.len() > 1;
        tally.is_kept = tally.is_kept || run.iter().any(|h| self.fact(h.fact).is_on_both_sides());
        if tally.spells != Some(Spells::Nothing) {
            let spells = self.spells(id, run);
            tally.spells = Some(if tally.spells.is_none_or(|s| s == spells) {
                spells
            } else {
                Spells::Nothing
            });
        }
    }

    fn spells(&self, id: ObjectId, run: &[Held]) -> Spells {
        let texts = || run.iter().map(|held| self.text(held.fact));
        let spelled = self.keyed_steps(id).iter().rev().find_map(|&step| match self.key(step) {
            InstanceKey::Index(index) => {
                texts().any(|text| has_index(text, index)).then_some(Spells::OwnIndex)
            }
            InstanceKey::Name(name) => {
                let own = self.own_part_of_key(step).unwrap_or(name);
                texts().any(|text| has_word(text, own)).then_some(Spells::OwnKey)
            }
        });
        spelled.unwrap_or_default()
    }
}

impl Tally {
    fn column(self, size: usize) -> AttributeColumn {
        let spread = match self.objects {
            _ if size == 1 => Spread::Single,
            _ if !self.has_variety => Spread::Uniform,
            objects if objects > 1 && objects == self.with_own_value => Spread::Distinct,
            _ => Spread::Mixed,
        };
        let spells = self.spells.filter(|_| spread != Spread::Uniform).unwrap_or_default();
        AttributeColumn {
            spread,
            spells,
            is_kept: self.is_kept,
            has_lists: self.has_lists,
            has_gaps: self.objects < size,
            has_rivals: false,
        }
    }
}
