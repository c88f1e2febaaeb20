//! What waits for what, as the engine's graph has it, and which changes put a read off until apply.

use std::fmt;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeFiltered;

use super::{Config, Declaration, Definition, Module, Role, Usage, name_of};
use crate::address::{Kind, Name, Path, Step};
use crate::syntax::expr::Access;

/// Paths have no keys, since the engine orders whole blocks.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Vertex {
    /// For a module call, the moment when all of it is done.
    Block(Path),
    /// The moment when the instances of a call are known, which all inside it waits for.
    Expansion(Path),
    /// A variable, a local or an output of the module that the calls lead to.
    Value(Path, Definition),
}

impl Vertex {
    pub(crate) fn block(&self) -> Option<&Path> {
        match self {
            Self::Block(path) => Some(path),
            _ => None,
        }
    }

    fn kind(&self) -> Option<Kind> {
        Some(self.block()?.last()?.name.kind)
    }
}

impl fmt::Display for Vertex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block(path) | Self::Expansion(path) => path.fmt(f),
            Self::Value(calls, value) if calls.is_empty() => value.fmt(f),
            Self::Value(calls, value) => write!(f, "{calls}.{value}"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    Certain,
    /// An output of a module that is not at hand may need any of its inputs.
    Possible,
}

pub(crate) struct Dependencies<'c> {
    config: &'c Config,
    graph: DiGraph<Vertex, Wait>,
    indexes: HashMap<Vertex, NodeIndex>,
    /// By block, its `depends_on`, and for a data source also the resources that it names.
    explicit: HashMap<Path, Vec<Vertex>>,
}

impl<'c> Dependencies<'c> {
    pub(crate) fn of(config: &'c Config) -> Self {
        let (graph, indexes, explicit) = Default::default();
        let mut all = Self { config, graph, indexes, explicit };
        for (calls, module) in config.modules() {
            for block in module.declarations() {
                all.add_block(&inside(&calls, block.name));
            }
            let usages = module.all_usages().filter(|usage| usage.file.kind.is_planned());
            usages.for_each(|usage| all.add_usage(&calls, module, &usage));
        }
        all
    }

    fn index(&mut self, vertex: &Vertex) -> NodeIndex {
        if let Some(&known) = self.indexes.get(vertex) {
            return known;
        }
        let index = self.graph.add_node(vertex.clone());
        self.indexes.insert(vertex.clone(), index);
        let calls = match vertex {
            Vertex::Block(path) | Vertex::Expansion(path) => Path::from(&path[..path.len() - 1]),
            Vertex::Value(calls, _) => calls.clone(),
        };
        if !calls.is_empty() {
            self.connect(vertex, &Vertex::Expansion(calls.clone()), Wait::Certain);
            self.connect(&Vertex::Block(calls), vertex, Wait::Certain);
        }
        index
    }

    fn connect(&mut self, waiting: &Vertex, awaited: &Vertex, wait: Wait) {
        let (waiting, awaited) = (self.index(waiting), self.index(awaited));
        self.graph.add_edge(waiting, awaited, wait);
    }

    fn add_block(&mut self, path: &Path) {
        let block = Vertex::Block(path.clone());
        self.index(&block);
        if path.is_module() {
            self.connect(&block, &Vertex::Expansion(path.clone()), Wait::Certain);
        }
    }

    fn add_usage(&mut self, calls: &Path, module: &Module, usage: &Usage<'_>) {
        let (Some(waiting), Some(awaited)) = (user(calls, usage), used(calls, module, usage))
        else {
            return;
        };
        if let Vertex::Value(call, Definition::Output(_)) = &awaited
            && self.config.descend(call).is_none()
        {
            // Not a part of the call as far as the graph goes, or the two would wait for each other.
            let (call, start) = (Vertex::Block(call.clone()), Vertex::Expansion(call.clone()));
            self.connect(&waiting, &call, Wait::Possible);
            self.connect(&waiting, &start, Wait::Certain);
        } else {
            self.connect(&waiting, &awaited, Wait::Certain);
        }
        let is_implied =
            waiting.kind() == Some(Kind::Data) && awaited.kind() == Some(Kind::Managed);
        if let Vertex::Block(path) | Vertex::Expansion(path) = waiting
            && (is_implied || usage.role == Role::DependsOn)
        {
            let awaited = match awaited {
                Vertex::Value(call, _) if self.config.descend(&call).is_none() => {
                    Vertex::Block(call)
                }
                other => other,
            };
            self.explicit.entry(path).or_default().push(awaited);
        }
    }

    pub(crate) fn vertices(&self) -> impl Iterator<Item = &Vertex> {
        self.graph.node_weights()
    }

    /// Whether objects stand behind it: it is a resource, or a call whose module is not at hand.
    pub(crate) fn makes_objects(&self, vertex: &Vertex) -> bool {
        match (vertex.kind(), vertex.block()) {
            (Some(Kind::Module), Some(call)) => self.config.descend(call).is_none(),
            (kind, _) => kind == Some(Kind::Managed),
        }
    }

    /// All that it waits for, without looking behind those at which it `stops`.
    pub(crate) fn awaited(
        &self,
        vertex: &Vertex,
        stops: impl Fn(&Vertex) -> bool,
    ) -> IndexSet<&Vertex> {
        let (mut found, mut seen) = (IndexSet::new(), HashSet::default());
        let mut open = Vec::from_iter(self.indexes.get(vertex).copied());
        while let Some(index) = open.pop() {
            for next in self.graph.neighbors(index).filter(|&next| seen.insert(next)) {
                found.insert(&self.graph[next]);
                open.extend((!stops(&self.graph[next])).then_some(next));
            }
        }
        found
    }

    /// Some that are sure to wait for each other.
    pub(crate) fn cycle(&self) -> Option<Vec<&Vertex>> {
        let certain = EdgeFiltered::from_fn(&self.graph, |edge| *edge.weight() == Wait::Certain);
        let is_cycle = |group: &Vec<NodeIndex>| {
            group.len() > 1 || self.graph.contains_edge(group[0], group[0])
        };
        let cycle = kosaraju_scc(&certain).into_iter().find(is_cycle)?;
        Some(cycle.into_iter().map(|index| &self.graph[index]).collect())
    }

    /// Whether it is a data source, or a call that may hold one.
    pub(crate) fn may_read(&self, vertex: &Vertex) -> bool {
        match vertex.kind() {
            Some(Kind::Module) => self.makes_objects(vertex),
            kind => kind == Some(Kind::Data),
        }
    }

    /// What puts the read of a data source off until apply, whenever it has a change pending.
    ///
    /// A resource in `depends_on` stands for itself. Anything else there, such as a variable or a
    /// module, stands for all that it waits for.
    pub(crate) fn deferring<'d>(&'d self, reader: &'d Path) -> HashSet<&'d Vertex> {
        let (mut found, mut open) = (HashSet::default(), vec![reader]);
        while let Some(reader) = open.pop() {
            if self.config.declaration(reader).is_some_and(has_conditions) {
                found.extend(self.awaited(&Vertex::Block(reader.clone()), |_| false));
            }
            let around = (1..=reader.len()).filter_map(|end| self.explicit.get(&reader[..end]));
            for entry in around.flatten() {
                let is_new = found.insert(entry);
                match entry.kind() {
                    Some(Kind::Managed) => {}
                    Some(Kind::Data) => open.extend(entry.block().filter(|_| is_new)),
                    _ => found.extend(self.awaited(entry, |_| false)),
                }
            }
        }
        found
    }
}

/// Whether a block is a data source whose result depends on more than its arguments.
pub(crate) fn reads_the_world(block: &Name) -> bool {
    const COMPUTED_LOCALLY: [&str; 7] = [
        "aws_iam_policy_document",
        "aws_arn",
        "google_iam_policy",
        "cloudinit_config",
        "template_cloudinit_config",
        "template_file",
        "null_data_source",
    ];
    block.kind == Kind::Data && !COMPUTED_LOCALLY.contains(&&*block.type_name)
}

/// A data source with conditions is read after everything that it waits for.
fn has_conditions(block: Declaration<'_>) -> bool {
    let mut lifecycles = block.body.nested().filter(|(_, own)| own.keyword == "lifecycle");
    lifecycles.any(|(_, lifecycle)| !lifecycle.body.blocks.is_empty())
}

fn inside(calls: &[Step], name: &std::sync::Arc<Name>) -> Path {
    Path::join(calls, &[Step { name: name.clone(), key: None }])
}

/// What a usage is a part of. `None` for blocks that nothing can wait for.
fn user(calls: &Path, usage: &Usage<'_>) -> Option<Vertex> {
    let argument = usage.attribute.name.as_str();
    let value = |definition| Some(Vertex::Value(calls.clone(), definition));
    match (usage.top.keyword.as_str(), &usage.top.labels[..]) {
        ("locals", _) => value(Definition::Local(argument.into())),
        ("output", [name]) => value(Definition::Output(name.text.as_str().into())),
        ("module", [label]) => {
            let call = inside(calls, &Name::module(label));
            Some(if Declaration::is_argument(argument) && usage.nested.is_empty() {
                Vertex::Value(call, Definition::Variable(argument.into()))
            } else {
                Vertex::Expansion(call)
            })
        }
        _ => Some(Vertex::Block(inside(calls, &name_of(usage.top)?))),
    }
}

fn used(calls: &Path, module: &Module, usage: &Usage<'_>) -> Option<Vertex> {
    let waits = matches!(usage.role, Role::Value | Role::DependsOn | Role::ReplaceTriggeredBy);
    let name = match usage.reference.definition().filter(|_| waits)? {
        Definition::Block(name) => name,
        value => return Some(Vertex::Value(calls.clone(), value.clone())),
    };
    let path = inside(calls, module.declaration(name)?.name);
    // After a splat or a key that is computed, the engine takes the call as a whole.
    let rest = usage.reference.rest;
    let is_fixed = |key: &Access| key.as_index().is_some_and(|key| key.as_key().is_some());
    let output = rest.get(usize::from(rest.first().is_some_and(is_fixed)));
    Some(match output.and_then(Access::attribute).filter(|_| name.kind == Kind::Module) {
        Some(output) => Vertex::Value(path, Definition::Output(output.into())),
        None => Vertex::Block(path),
    })
}
