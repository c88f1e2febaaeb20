//! The objects of a plan, old and new, with what identifies and links them.
//!
//! The old side is what the state holds, and the new side what the configuration asks for. The
//! graph does not depend on which old object the plan has at which address, so it serves both to
//! find moves and to check those that are given. It decides nothing: that is for `matcher`.

mod blocks;
mod columns;
mod facts;
mod ids;
pub(crate) mod items;
mod linker;
mod membership;
pub(crate) mod old_code;
mod origins;
mod planned;
pub(crate) mod providers;
mod references;
mod selection;

use std::ops::Index;

use foldhash::HashMap;

use self::blocks::BlockNames;
pub(crate) use self::blocks::{InstanceKey, ResourceBlock};
pub(crate) use self::columns::{AttributeColumn, Spells, Spread, runs};
use self::facts::Facts;
pub(crate) use self::facts::{Fact, Held, InId, Sort};
pub(crate) use self::ids::{
    BlockId, CollectionId, FactId, KindId, ModuleId, ObjectId, RepetitionId, narrow,
};
use self::linker::Linker;
use self::membership::Membership;
pub(crate) use self::membership::{ItemId, KeyedStep};
pub(crate) use self::origins::{Doubts, Origins};
use self::planned::{ArgumentReader, KnownValues};
use self::providers::ProviderId;
use self::references::References;
pub(crate) use self::references::{ObjectReference, Placeholder, Referrer};
use self::selection::{PlanSelection, has_new, has_old};
use crate::address::Address;
use crate::plan::{Action, Change, Plan};
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;
use crate::values::conventions::BUILT_IN_TYPE_CHANGE;
use crate::values::{IgnoreRule, IgnoreRules, PathId, Paths};

/// What a graph is built from.
#[derive(Clone, Copy)]
pub(crate) struct GraphInput<'p> {
    pub plan: &'p Plan,
    /// A plan of the same code with candidate moves, in which more is known.
    pub proof: Option<&'p Plan>,
    /// The `.tf` files, if they are at hand.
    pub files: Option<&'p Config>,
    pub origins: &'p Origins,
    pub ignore: &'p [IgnoreRule],
    pub existing: ExistingMoves,
    pub type_changes: AllowedTypeChanges,
    /// Where the user says that an object goes, which may not be all the way.
    pub stated: &'p dyn Fn(&Change) -> Option<Address>,
}

/// How to take the moves that the plan makes already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExistingMoves {
    Trusted,
    Checked,
}

/// Which changes of resource type to consider.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum AllowedTypeChanges {
    /// Only `null_resource` to `terraform_data`, which the engines move without a provider.
    #[default]
    BuiltIn,
    /// Any, because a plan will ask the provider.
    Any,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Side {
    Old,
    New,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

pub(crate) struct Object<'p> {
    pub change: &'p Change,
    pub side: Side,
    pub kind: KindId,
    pub block: BlockId,
    /// The object of the other side that the plan takes for the same.
    pub given: Option<ObjectId>,
    /// Whether the plan may be wrong about that.
    pub is_open: bool,
}

impl<'p> Object<'p> {
    pub(crate) fn address(&self) -> &'p Address {
        match self.side {
            Side::Old => self.change.origin(),
            Side::New => &self.change.address,
        }
    }

    /// Whether the object keeps its address, and that address is still declared.
    pub(crate) fn is_in_place(&self) -> bool {
        self.given.is_some() && self.change.previous.is_none()
    }
}

pub(crate) struct Graph<'g> {
    pub plan: &'g Plan,
    pub origins: &'g Origins,
    pub code: Evaluator<'g>,
    pub paths: Paths,
    objects: Vec<Object<'g>>,
    first_new: usize,
    new_by_address: HashMap<&'g Address, ObjectId>,
    blocks: Vec<ResourceBlock<'g>>,
    membership: Membership<'g>,
    facts: Facts<'g>,
    columns: Vec<Vec<(PathId, AttributeColumn)>>,
    references: References,
}

impl Graph<'_> {
    /// The graph borrows from locals, so `inspect` gets a loan.
    pub(crate) fn with<T>(
        sources: GraphInput<'_>,
        inspect: impl for<'g> FnOnce(&'g Graph<'g>) -> T,
    ) -> T {
        let selection = PlanSelection::new(&sources);
        let is_open = |change: &Change| selection.is_open(change);
        let entries: Vec<&Change> = sources.plan.live().filter(|c| selection.includes(c)).collect();
        // Where a stated or an existing move leaves an object that still has no home.
        let stated: HashMap<_, _> =
            entries.iter().filter_map(|&c| Some((c.origin(), (sources.stated)(c)?))).collect();
        let mut graph = Graph::of_entries(&sources, &entries, &stated, &is_open);
        drop(entries);
        graph.read_values(&sources);
        inspect(&graph)
    }
}

impl<'g> Graph<'g> {
    fn of_entries(
        sources: &GraphInput<'g>,
        entries: &[&'g Change],
        stated: &'g HashMap<&'g Address, Address>,
        is_open: &'g dyn Fn(&Change) -> bool,
    ) -> Self {
        let kinds = selection::kinds(entries, sources.type_changes);
        let addresses =
            entries.iter().flat_map(|&change| change.previous.iter().chain([&change.address]));
        let mut names = BlockNames::new(addresses.flat_map(|address| address.path().iter()));
        let olds =
            entries.iter().filter(|change| has_old(change)).map(|&change| (change, Side::Old));
        let news =
            entries.iter().filter(|change| has_new(change)).map(|&change| (change, Side::New));
        let mut objects = Vec::with_capacity(olds.clone().count() + news.clone().count());
        objects.extend(olds.chain(news).map(|(change, side)| Object {
            change,
            side,
            kind: kinds[change.address.type_name()],
            block: BlockId::default(),
            given: None,
            is_open: is_open(change),
        }));
        let blocks = blocks::group(&mut objects, &mut names, stated);
        let first_new = objects.partition_point(|object| object.side == Side::Old);
        let news = objects.iter().enumerate().skip(first_new);
        let new_by_address: HashMap<_, _> =
            news.map(|(at, o)| (o.address(), ObjectId::at(at))).collect();
        for old in 0..first_new {
            let change = objects[old].change;
            if let Some(&new) =
                has_new(change).then(|| new_by_address.get(&change.address)).flatten()
            {
                (objects[old].given, objects[new.position()].given) =
                    (Some(new), Some(ObjectId::at(old)));
            }
        }

        let mut code = Evaluator::of_plan(sources.plan, sources.files, is_open);
        if let Some(files) = &sources.origins.files {
            code = code.with_files(&**files);
        }
        let mut paths = Paths::default();
        let (from, to) = BUILT_IN_TYPE_CHANGE;
        if kinds.get(from).is_some_and(|kind| kinds.get(to) == Some(kind)) {
            paths.alias("triggers", "triggers_replace");
        }
        Self {
            plan: sources.plan,
            origins: sources.origins,
            membership: Membership::new(&objects, &names, &code),
            facts: Facts::new(objects.len(), IgnoreRules::new(sources.ignore)),
            columns: Vec::new(),
            references: References::default(),
            code,
            paths,
            objects,
            first_new,
            new_by_address,
            blocks,
        }
    }

    fn read_values(&mut self, sources: &GraphInput<'g>) {
        let is_in_doubt =
            sources.proof.is_some() || self.objects.iter().any(|object| object.is_open);
        let known_values = if is_in_doubt { KnownValues::InDoubt } else { KnownValues::Reliable };
        let (mut reader, mut linker) =
            (ArgumentReader::new(sources.proof, known_values), Linker::default());
        for id in self.ids_by_module(Side::New) {
            let object = &self.objects[id.position()];
            let wanted = reader.object(object.change, &self.code, &mut self.paths);
            self.facts.set_mask(id, wanted.mask);
            self.facts.add(id, object, wanted.scalars, &self.paths);
            for derived in wanted.derived {
                linker.add_derived(self, Referrer::Object(id), derived);
            }
        }
        for (position, output) in (0..).zip(&sources.plan.outputs) {
            if !matches!(output.action, Action::Create | Action::Delete) {
                for derived in reader.output(output, &self.code, &mut self.paths) {
                    linker.add_derived(self, Referrer::Output(position), derived);
                }
            }
        }
        self.code.release();

        let computed = self.facts.computed(&self.objects, &self.paths);
        for id in self.ids_by_module(Side::Old) {
            let object = &self.objects[id.position()];
            let is_comparable = |attribute| !computed.contains(&(object.kind, attribute));
            let scalars = self.paths.scalars(object.change.before(), is_comparable);
            self.facts.add(id, object, scalars, &self.paths);
        }
        self.references = linker.finish(self, sources.proof);
        self.facts.hold_templates(&self.objects);
        self.columns = self.count_columns();
    }

    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn ids(&self, side: Side) -> impl Iterator<Item = ObjectId> + use<> {
        let positions = match side {
            Side::Old => 0..self.first_new,
            Side::New => self.first_new..self.objects.len(),
        };
        positions.map(ObjectId::at)
    }

    /// The objects of a module instance lie together in memory, so this order reads faster.
    fn ids_by_module(&self, side: Side) -> Vec<ObjectId> {
        let mut ids: Vec<_> = self.ids(side).collect();
        ids.sort_by_key(|&id| self.modules(id).next());
        ids
    }

    pub(crate) fn blocks(&self) -> impl ExactSizeIterator<Item = BlockId> + use<> {
        (0..self.blocks.len()).map(BlockId::at)
    }

    pub(crate) fn block_of(&self, id: ObjectId) -> &ResourceBlock<'g> {
        &self[self[id].block]
    }

    pub(crate) fn type_of(&self, id: ObjectId) -> &'g str {
        self.block_of(id).type_name
    }

    pub(crate) fn new_at(&self, address: &Address) -> Option<ObjectId> {
        self.new_by_address.get(address).copied()
    }

    /// `None` if it is not known, or the provider has only one configuration.
    pub(crate) fn provider(&self, id: ObjectId) -> Option<ProviderId> {
        match self[id].side {
            Side::Old => self.origins.providers.applied(self[id].address()),
            Side::New => self.origins.providers.planned(self[id].address()),
        }
    }

    fn kind_of(&self, user: Referrer) -> Option<KindId> {
        match user {
            Referrer::Object(id) => Some(self[id].kind),
            Referrer::Output(_) => None,
        }
    }
}

impl<'g> Index<ObjectId> for Graph<'g> {
    type Output = Object<'g>;

    fn index(&self, id: ObjectId) -> &Object<'g> {
        &self.objects[id.position()]
    }
}

impl<'g> Index<BlockId> for Graph<'g> {
    type Output = ResourceBlock<'g>;

    fn index(&self, id: BlockId) -> &ResourceBlock<'g> {
        &self.blocks[id.position()]
    }
}
