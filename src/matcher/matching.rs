//! The pairs so far.

use foldhash::{HashMap, HashSet};

use super::Proving;
use super::items::MatchedItems;
use super::learned::LearnedMappings;
use super::new_items::new_items;
use super::pair::{Basis, Certainty, Pair};
use super::proof::ProofFeedback;
use super::strength::Strength;
use super::upgrades::Upgrades;
use crate::graph::providers::ProviderDoubt;
use crate::graph::{BlockId, Graph, ItemId, ObjectId, Side};

pub(super) struct Matching<'g, 'f> {
    pub graph: &'g Graph<'g>,
    pub feedback: &'f ProofFeedback,
    pub proving: Proving,
    pub items: MatchedItems<'g>,
    pub upgrades: Upgrades<'g>,
    pub learned: LearnedMappings,
    /// The items that were added, each with an object whose name is new.
    pub new_items: HashMap<ItemId, ObjectId>,
    /// Pairs of an earlier attempt that turned out to stand on nothing.
    pub withdrawn: HashSet<(ObjectId, ObjectId)>,
    /// In the order in which they were made.
    pairs: Vec<Pair>,
    /// For each object, the position of its pair.
    positions: Vec<Option<u32>>,
    /// How many objects of each block have no partner.
    unpaired: Vec<usize>,
    /// Objects whose pair is a guess, and which nothing known may take meanwhile.
    reserved: HashSet<ObjectId>,
    /// The first pair that is a guess. Every later pair rests on a guess.
    first_guess: Option<usize>,
    /// The old objects that known evidence pairs and other known evidence speaks against.
    pub disputed: HashMap<ObjectId, ObjectId>,
}

impl<'g, 'f> Matching<'g, 'f> {
    pub(super) fn new(
        graph: &'g Graph<'g>,
        feedback: &'f ProofFeedback,
        proving: Proving,
        withdrawn: HashSet<(ObjectId, ObjectId)>,
    ) -> Self {
        let upgrades = Upgrades::new(graph);
        Self {
            graph,
            feedback,
            proving,
            items: MatchedItems::new(graph, &upgrades),
            upgrades,
            learned: LearnedMappings::new(graph),
            new_items: new_items(graph),
            withdrawn,
            pairs: Vec::with_capacity(graph.len() / 2),
            positions: vec![None; graph.len()],
            unpaired: graph.blocks().map(|block| graph[block].members().len()).collect(),
            reserved: HashSet::default(),
            first_guess: None,
            disputed: HashMap::default(),
        }
    }

    pub(super) fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    pub(super) fn pair_of(&self, id: ObjectId) -> Option<&Pair> {
        self.positions[id.position()].map(|at| &self.pairs[at as usize])
    }

    pub(super) fn partner(&self, id: ObjectId) -> Option<ObjectId> {
        self.pair_of(id).map(|pair| if pair.old == id { pair.new } else { pair.old })
    }

    /// The new side of an object, if it is paired.
    pub(super) fn as_new(&self, id: ObjectId) -> Option<ObjectId> {
        self.pair_of(id).map(|pair| pair.new)
    }

    pub(super) fn is_free(&self, id: ObjectId) -> bool {
        self.positions[id.position()].is_none() && !self.reserved.contains(&id)
    }

    pub(super) fn free(&self, side: Side) -> impl Iterator<Item = ObjectId> {
        self.graph.ids(side).filter(|&id| self.is_free(id))
    }

    pub(super) fn has_unpaired(&self, block: BlockId) -> bool {
        self.unpaired[block.position()] > 0
    }

    /// The blocks with an unpaired object that some block of the other side could have a partner for.
    pub(super) fn open_blocks(&self) -> Vec<BlockId> {
        let graph = self.graph;
        let mut open: Vec<_> = graph.blocks().filter(|&block| self.has_unpaired(block)).collect();
        let kinds: HashSet<_> =
            open.iter().map(|&block| (graph[block].side, graph[block].kind)).collect();
        open.retain(|&block| kinds.contains(&(graph[block].side.other(), graph[block].kind)));
        open
    }

    /// Whether the pairs that are made now are known or guessed.
    pub(super) fn certainty(&self) -> Certainty {
        if self.first_guess.is_some() { Certainty::Guess } else { Certainty::Known }
    }

    pub(super) fn certainty_of(&self, id: ObjectId) -> Certainty {
        let position = self.positions[id.position()].map(|at| at as usize);
        match (position, self.first_guess) {
            (Some(position), Some(first)) if position >= first => Certainty::Guess,
            _ => Certainty::Known,
        }
    }

    pub(super) fn reserve(&mut self, ids: [ObjectId; 2]) {
        self.reserved.extend(ids);
    }

    /// Ends what is known. The evidence has settled all it can, so whatever follows needs a guess.
    pub(super) fn start_guessing(&mut self) {
        self.first_guess = Some(self.pairs.len());
        self.reserved.clear();
    }

    pub(super) fn provider_doubt(&self, pair: &Pair) -> Option<ProviderDoubt> {
        let (graph, providers) = (self.graph, &self.graph.origins.providers);
        let is_found = !matches!(pair.basis, Basis::Given | Basis::Pinned);
        (is_found && providers.has_doubts())
            .then(|| providers.doubt(graph[pair.old].address(), graph[pair.new].address()))?
    }

    /// Makes the pairs whose ends are still free, and says whether there were any. One that may
    /// change provider waits until guessing starts, so that nothing known comes to rest on it.
    pub(super) fn add(&mut self, pairs: impl IntoIterator<Item = Pair>) -> bool {
        let (graph, before) = (self.graph, self.pairs.len());
        for pair in pairs {
            if !self.is_free(pair.old) || !self.is_free(pair.new) {
                continue;
            }
            let may_wait = self.certainty() == Certainty::Known && graph[pair.old].given.is_none();
            if may_wait && self.provider_doubt(&pair).is_some() {
                self.reserve([pair.old, pair.new]);
            } else {
                for id in [pair.old, pair.new] {
                    self.positions[id.position()] = u32::try_from(self.pairs.len()).ok();
                    self.unpaired[graph[id].block.position()] -= 1;
                }
                self.pairs.push(pair);
            }
        }
        self.learned.count_blocks(graph, &self.pairs[before..]);
        self.pairs.len() > before
    }

    /// Brings what the pairs teach about keys and modules up to date.
    pub(super) fn learn(&mut self) {
        self.learned.catch_up(self.graph, &self.pairs);
    }

    /// Takes the plan's word for the `wanted` old objects that nothing has paired otherwise.
    pub(super) fn accept_given(&mut self, wanted: impl Fn(ObjectId) -> bool) -> bool {
        let graph = self.graph;
        let given = |old: ObjectId| {
            let strength = if graph[old].is_open { Strength::Key } else { Strength::Stated };
            Some(Pair { old, new: graph[old].given?, basis: Basis::Given, strength })
        };
        self.add(graph.ids(Side::Old).filter(|&old| wanted(old)).filter_map(given))
    }
}
