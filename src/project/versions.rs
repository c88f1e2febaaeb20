//! Two versions of a configuration, compared block by block with no state and no plan.

use foldhash::{HashMap, HashSet};

use crate::address::{Kind, Path, Step};
use crate::edit::{Edit, splice};
use crate::moves::{End, MoveSet, Statement};
use crate::semantic::{Config, Definition, Module, Reference};
use crate::syntax::File;
use crate::syntax::expr::Expr;

/// The resources and calls of `old`, each with the block of `new` that gets its objects.
pub(crate) struct Succession<'c> {
    old: &'c Config,
    new: &'c Config,
    /// Addresses without keys.
    pairs: Vec<(Path, Option<Path>)>,
}

impl<'c> Succession<'c> {
    pub(crate) fn new(old: &'c Config, new: &'c Config, moves: &MoveSet) -> Self {
        let mut by_name = MoveSet::default();
        for block in moves.statements() {
            let (from, to) = (block.from.without_keys(), block.to.without_keys());
            by_name.extend((from != to).then(|| Statement { from, to, ..block.clone() }));
        }
        let successor = |path: &Path| {
            let mut route = std::iter::successors(Some(path.clone()), |at| {
                let next = *by_name.covering(at, End::From).first()?;
                Some(by_name.statements()[next].carry(at, End::From))
            });
            let mut route = route.by_ref().take(by_name.statements().len() + 1);
            route.find(|at| new.declaration(at).is_some())
        };
        let pairs = stored_blocks(old).into_iter().map(|path| (path.clone(), successor(&path)));
        Self { old, new, pairs: pairs.collect() }
    }

    /// The resources, and the calls of modules from elsewhere, whose objects would be destroyed.
    pub(crate) fn lost(&self) -> impl Iterator<Item = &Path> {
        let lost = self.pairs.iter().filter(|(_, new)| new.is_none()).map(|(old, _)| old);
        lost.filter(|path| self.old.descend(path).is_none())
    }

    /// Those that no old block leads to.
    pub(crate) fn gained(&self) -> Vec<Path> {
        let taken: HashSet<_> = self.pairs.iter().filter_map(|(_, new)| new.as_ref()).collect();
        let mut blocks = stored_blocks(self.new);
        blocks.retain(|path| !taken.contains(path) && self.new.descend(path).is_none());
        blocks
    }

    /// The old blocks whose instances some input may now lose, or find under other keys. No `moved`
    /// block settles that: only a state says which item an index holds.
    pub(crate) fn doubtful(&self) -> impl Iterator<Item = &Path> {
        let successors: HashMap<_, _> = self.pairs.iter().map(|(old, new)| (old, new)).collect();
        let followed =
            move |path: Path| successors.get(&path).map_or(Some(path), |&new| new.clone());
        let is_reshaped = move |(old, new): &&(Path, Option<Path>)| {
            new.as_ref().is_some_and(|new| {
                // Whether an object that moves is replaced there depends on every argument.
                let part = if old == new { Part::Instances } else { Part::Whole };
                let (then, now) =
                    (shape(self.old, old, part, &followed), shape(self.new, new, part, &Some));
                then != now
            })
        };
        self.lost().chain(self.pairs.iter().filter(is_reshaped).map(|(old, _)| old))
    }
}

/// The resources and calls of the local modules.
fn stored_blocks(config: &Config) -> Vec<Path> {
    let mut blocks = Vec::new();
    for (calls, module) in config.modules().into_iter().filter(|(calls, _)| config.is_local(calls))
    {
        let stored =
            module.declarations().filter(|it| matches!(it.name.kind, Kind::Managed | Kind::Module));
        blocks.extend(
            stored.map(|it| Path::join(&calls, &[Step { name: it.name.clone(), key: None }])),
        );
    }
    blocks
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// Its `count` or `for_each`, and the arguments of a call.
    Instances,
    Whole,
}

/// Where a block is in the new version.
type Successor<'f> = &'f dyn Fn(Path) -> Option<Path>;

/// Some code of a block, with the locals and variables behind it.
fn shape(
    config: &Config,
    path: &Path,
    part: Part,
    successor: Successor<'_>,
) -> Option<Vec<String>> {
    let calls = path.split_last()?.1;
    let (module, block) = (&config.descend(calls)?.module, config.declaration(path)?);
    let decides = |name: &str, depth: usize| match (block.name.kind, part) {
        (Kind::Module, _) => {
            name != "source"
                && (depth == 0 || name == "enabled")
                && !matches!(name, "depends_on" | "providers")
        }
        (_, Part::Instances) => {
            if depth == 0 {
                matches!(name, "count" | "for_each")
            } else {
                name == "enabled"
            }
        }
        (_, Part::Whole) => name != "depends_on",
    };
    let mut bodies: Vec<_> = block.body.layers().map(|(file, own)| (file, &own.body, 0)).collect();
    let mut open = Vec::new();
    while let Some((file, body, depth)) = bodies.pop() {
        let nested =
            body.blocks.iter().filter(|own| part == Part::Whole || own.keyword == "lifecycle");
        bodies.extend(nested.map(|own| (file, &own.body, depth + 1)));
        let attributes = body.attributes.iter().filter(|own| decides(&own.name, depth));
        open.extend(attributes.map(|own| (own.name.clone(), file, &own.value)));
    }
    let (mut texts, mut seen) = (Vec::new(), HashSet::default());
    while let Some((name, file, expr)) = open.pop() {
        let references = Reference::all_in(expr);
        let renamed = |reference: &Reference<'_>| {
            let step = Step { name: reference.block()?.clone(), key: None };
            let new = successor(Path::join(calls, &[step]));
            let name = new.as_ref().and_then(|new| new.last()).map(|step| step.name.to_string());
            Some(Edit::new(reference.span(), name.unwrap_or_default()))
        };
        let text =
            splice(&file.text, expr.span.clone(), references.iter().filter_map(renamed).collect());
        // As `fmt` may have changed it.
        texts.push(format!("{name}={}", text.ok()?.split_whitespace().collect::<String>()));
        for definition in references.iter().filter_map(Reference::definition) {
            if seen.insert(definition.clone()) {
                let values = values_of(module, definition).into_iter();
                open.extend(values.map(|(file, value)| (definition.to_string(), file, value)));
            }
        }
    }
    texts.sort();
    Some(texts)
}

fn values_of<'m>(module: &'m Module, definition: &Definition) -> Vec<(&'m File, &'m Expr)> {
    match definition {
        Definition::Local(name) => Vec::from_iter(module.local_in_file(name)),
        Definition::Variable(name) => {
            let field = |field| module.variable(name)?.attribute(field);
            let fields = ["type", "default"].into_iter().filter_map(field);
            fields.map(|(file, attribute)| (file, &attribute.value)).collect()
        }
        _ => Vec::new(),
    }
}
