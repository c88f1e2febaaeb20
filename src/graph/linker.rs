//! Finds the references of both sides.
//!
//! New references are traced through the code. Old references are found by searching values for
//! ids, wherever the new side shows that a reference can stand.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::ids::{KindId, ObjectId};
use super::planned::Derived;
use super::references::{ObjectReference, Placeholder, References, Referrer};
use super::{Graph, Side};
use crate::json::ValueId;
use crate::plan::{Action, Plan};
use crate::semantic::eval::{MAX_SOURCES, PLACEHOLDER};
use crate::state::is_placeholder;
use crate::values::conventions::{SHORTEST_DISTINCTIVE, SHORTEST_ENCODING};
use crate::values::text::FoldedText;
use crate::values::{self, Needles, PathId, Paths, Scalar, block_of, blocks_in};

/// An old object, and the attribute of it that a needle comes from.
type Owner = (ObjectId, PathId);

/// The objects that a value is made from, in the order of their ids in the value.
#[derive(Default)]
struct Found {
    /// A value that several objects have stands for each of them.
    targets: Vec<Vec<ObjectId>>,
    template: Option<String>,
}

#[derive(Default)]
pub(super) struct Linker<'p> {
    all: Vec<ObjectReference>,
    /// The attributes of each kind that hold references. An output has no kind.
    slots: HashSet<(Option<KindId>, PathId)>,
    /// The attributes of each kind that are referred to. `None` is any that the provider fills in.
    read: HashSet<(KindId, Option<PathId>)>,
    untraced: usize,
    /// The parts whose values a plan shows. Those are surer than tracing, but need the old ids.
    shown: Vec<(Referrer, Derived<'p>)>,
    dependencies: HashMap<ValueId, HashSet<values::BlockId>>,
}

impl<'p> Linker<'p> {
    pub(super) fn add_derived(
        &mut self,
        graph: &mut Graph<'p>,
        user: Referrer,
        derived: Derived<'p>,
    ) {
        self.slots.insert((graph.kind_of(user), graph.paths.attribute(derived.path)));
        self.untraced += usize::from(derived.sources.opaque);
        let targets = targets_of(graph, &derived);
        for (targets, (_, attribute)) in targets.iter().zip(&derived.sources.objects) {
            let attribute = attribute.as_ref().map(|name| graph.paths.child(Paths::ROOT, name));
            self.read.extend(targets.iter().map(|&target| (graph[target].kind, attribute)));
        }
        if derived.shown.is_empty() {
            self.add(graph, user, derived.path, &Found { targets, template: derived.sources.text });
        } else {
            self.shown.push((user, derived));
        }
    }

    fn add(&mut self, graph: &mut Graph<'p>, user: Referrer, path: PathId, found: &Found) {
        if found.targets.is_empty() {
            return;
        }
        let mut placeholders = found.template.as_deref().and_then(Placeholder::all_in);
        for targets in &found.targets {
            let placeholder = placeholders.as_mut().and_then(Iterator::next);
            self.all.extend(targets.iter().map(|&target| ObjectReference {
                user,
                path,
                target,
                placeholder,
            }));
        }
        if let Referrer::Object(id) = user {
            let path = graph.paths.template_of(path);
            graph.facts.add_template(
                id,
                &graph.objects[id.position()],
                path,
                found.template.as_deref(),
            );
        }
    }

    /// `proof` is the plan that the shown values come from, if that is not the graph's own.
    pub(super) fn finish(mut self, graph: &mut Graph<'p>, proof: Option<&Plan>) -> References {
        if !self.slots.is_empty() {
            let needles = self.identifiers(graph);
            let unexplained = self.add_held(graph, &needles);
            self.add_shown(graph, &needles, &unexplained, proof.unwrap_or(graph.plan));
        }
        References::new(self.all, graph.objects.len(), self.untraced)
    }

    /// The values that single an old object out among its siblings, and that may be referred to.
    fn identifiers(&self, graph: &mut Graph<'p>) -> Needles<'p, Owner> {
        let id_path = graph.paths.child(Paths::ROOT, "id");
        let targets: HashSet<KindId> = self.read.iter().map(|(kind, _)| *kind).collect();
        let mut generated = HashSet::default();
        let firsts = graph.blocks.iter().filter_map(|block| block.members().next());
        for id in
            firsts.filter(|&id| self.untraced > 0 || self.read.contains(&(graph[id].kind, None)))
        {
            let unknown = graph.mask(id).unknown.iter();
            generated.extend(unknown.map(|&path| (graph[id].kind, graph.paths.attribute(path))));
        }

        generated.retain(|&(kind, path)| !self.slots.contains(&(Some(kind), path)));

        let mut needles = Vec::new();
        let is_target = |kind| self.untraced > 0 || targets.contains(&kind);
        for block in graph.blocks.iter().filter(|own| own.side == Side::Old && is_target(own.kind))
        {
            let mut owners = HashMap::<(PathId, Cow<'_, str>), Option<ObjectId>>::default();
            owners.reserve(block.members().len());
            let is_read = |path| path == id_path || self.read.contains(&(block.kind, Some(path)));
            for id in block.members() {
                let object = &graph.objects[id.position()];
                let is_wanted = |path| is_read(path) || generated.contains(&(block.kind, path));
                for scalar in graph.paths.scalars(object.change.before(), is_wanted) {
                    let attribute = graph.paths.attribute(scalar.path);
                    if is_identifier(&scalar)
                        && (is_read(attribute) || scalar.text.len() >= SHORTEST_DISTINCTIVE)
                    {
                        owners
                            .entry((attribute, scalar.text))
                            .or_insert(Some(id))
                            .take_if(|other| *other != id);
                    }
                }
            }
            let sole = owners
                .into_iter()
                .filter_map(|((path, text), id)| Some((FoldedText(text), (id?, path))));
            needles.extend(sole);
        }
        needles.into_iter().collect()
    }

    /// Adds the references of old objects and outputs. Returns the values that show none though
    /// they stand where one can, each with the one object that has it.
    fn add_held(&mut self, graph: &mut Graph<'p>, needles: &Needles<'p, Owner>) -> Unexplained<'p> {
        let plan = graph.plan;
        let knows_dependencies = plan.live().any(|change| change.depends_on().items().len() > 0);
        let kinds: HashSet<_> = self.slots.iter().map(|(kind, _)| *kind).collect();
        let mut unexplained = Unexplained::default();
        for id in graph.ids_by_module(Side::Old) {
            let (change, kind, block) = (graph[id].change, Some(graph[id].kind), graph[id].block);
            if !kinds.contains(&kind) {
                continue;
            }
            let (list, first) = (change.depends_on(), self.all.len());
            self.dependencies.entry(list.id()).or_insert_with(|| blocks_in(list));
            for scalar in
                graph.paths.scalars(change.before(), |path| self.slots.contains(&(kind, path)))
            {
                // A value that only equals another object's, such as a name, is no reference.
                let dependencies = &self.dependencies[&list.id()];
                let found = self.search(graph, needles, &scalar.text, |target| {
                    let addresses = [graph[target].address(), &graph[target].change.address];
                    let is_dependency =
                        addresses.iter().any(|at| dependencies.contains(&block_of(at)))
                            // For an object that does not change, a plan has the new code's list.
                            || (change.action == Action::Keep && !dependencies.is_empty() && !graph[target].is_in_place());
                    target != id
                        && if knows_dependencies {
                            is_dependency
                        } else {
                            graph[target].block != block
                        }
                });
                self.add(graph, Referrer::Object(id), scalar.path, &found);
                if found.targets.is_empty() && !self.shown.is_empty() {
                    let entry = unexplained.entry((graph[id].kind, scalar.path, scalar.text));
                    entry.or_insert(Some(id)).take_if(|other| *other != id);
                }
            }
            self.drop_crowds(first);
        }
        let value = graph.paths.child(Paths::ROOT, "value");
        for (position, output) in (0..).zip(&plan.outputs).filter(|_| kinds.contains(&None)) {
            let first = self.all.len();
            for scalar in graph.paths.scalars_at(output.before(), value) {
                let found = self.search(graph, needles, &scalar.text, |_| true);
                self.add(graph, Referrer::Output(position), scalar.path, &found);
            }
            self.drop_crowds(first);
        }
        unexplained
    }

    /// Adds the new references whose values `plan` shows: an old id in one is a reference to the
    /// address that the object has in that plan.
    fn add_shown(
        &mut self,
        graph: &mut Graph<'p>,
        needles: &Needles<'p, Owner>,
        unexplained: &Unexplained<'p>,
        plan: &Plan,
    ) {
        if self.shown.is_empty() {
            return;
        }
        let olds: HashMap<_, _> =
            graph.ids(Side::Old).map(|id| (graph[id].address(), id)).collect();
        let kept = plan.live().filter(|change| change.exists() && change.is_declared());
        let address_of: HashMap<ObjectId, ObjectId> = kept
            .filter_map(|c| Some((*olds.get(c.origin())?, graph.new_at(&c.address)?)))
            .collect();
        let occupant_of: HashMap<_, _> = address_of.iter().map(|(&old, &new)| (new, old)).collect();

        for (user, derived) in std::mem::take(&mut self.shown) {
            let targets = targets_of(graph, &derived);
            let traced = targets.concat();
            let is_plausible = |graph: &Graph<'_>, old| {
                address_of.get(&old).is_some_and(|&new| {
                    let is_traced =
                        traced.iter().any(|&other| graph[other].block == graph[new].block);
                    user != Referrer::Object(new) && (derived.sources.opaque || is_traced)
                })
            };
            let first = self.all.len();
            for scalar in &derived.shown {
                let mut found =
                    self.search(graph, needles, &scalar.text, |old| is_plausible(graph, old));
                found.targets.iter_mut().flatten().for_each(|target| *target = address_of[target]);
                self.add(graph, user, scalar.path, &found);
            }
            if self.all.len() > first {
                self.drop_crowds(first);
                continue;
            }
            let template = derived.sources.text.clone();
            self.add(graph, user, derived.path, &Found { targets, template });
            if let ([target], Some(kind)) = (&traced[..], graph.kind_of(user))
                && let Some(&occupant) = occupant_of.get(target).filter(|_| !derived.sources.opaque)
            {
                self.add_encoded(graph, (kind, &derived), occupant, unexplained);
            }
        }
    }

    /// If an address computes from one object the very value that some old object has, that old
    /// object was made from it too. This follows a reference through any hash or encoding.
    fn add_encoded(
        &mut self,
        graph: &mut Graph<'p>,
        (kind, derived): (KindId, &Derived<'p>),
        source: ObjectId,
        unexplained: &Unexplained<'p>,
    ) {
        let read = derived.sources.objects.iter().filter_map(|(_, attribute)| attribute.as_ref());
        let inputs: Vec<_> =
            read.filter_map(|name| graph[source].change.before().get(name).scalar()).collect();
        for Scalar { path, text, .. } in &derived.shown {
            let is_encoding = text.len() >= SHORTEST_ENCODING
                && *path == derived.path
                && !inputs.iter().any(|input| text.contains(input));
            if let Some(&Some(user)) =
                unexplained.get(&(kind, *path, text.clone())).filter(|_| is_encoding)
            {
                self.add(
                    graph,
                    Referrer::Object(user),
                    *path,
                    &Found { targets: vec![vec![source]], template: None },
                );
            }
        }
    }

    fn search(
        &self,
        graph: &Graph<'_>,
        needles: &Needles<'_, Owner>,
        text: &str,
        wanted: impl Fn(ObjectId) -> bool,
    ) -> Found {
        // Other objects hold copies of an id, so what is likeliest to be read goes first.
        let likeliest = |owners: &[Owner]| {
            let rank = |&(id, attribute): &Owner| {
                let is_id = &**graph.paths.attribute_name(attribute) == "id";
                (is_id, self.read.contains(&(graph[id].kind, Some(attribute))))
            };
            let beats = |rival: &Owner, owner: &Owner| {
                graph[rival.0].kind == graph[owner.0].kind && rank(rival) > rank(owner)
            };
            let best =
                owners.iter().filter(|owner| !owners.iter().any(|rival| beats(rival, owner)));
            best.map(|(id, _)| *id).collect::<Vec<_>>()
        };
        // What a provider fills in can be a copy of a reference, as an `output` is of an `input`.
        let is_read = |(id, attribute): Owner| {
            &**graph.paths.attribute_name(attribute) == "id"
                || self.read.contains(&(graph[id].kind, Some(attribute)))
        };
        let mut located = needles.locate(text, |owner| is_read(owner) && wanted(owner.0));
        if located.is_empty() {
            located = needles.locate(text, |(id, _)| wanted(id));
        }
        located.retain(|(_, owners)| owners.len() <= MAX_SOURCES);
        if located.is_empty() {
            let owners: Vec<Owner> =
                needles.hashed_as(text).iter().copied().filter(|(id, _)| wanted(*id)).collect();
            let targets = (1..=MAX_SOURCES).contains(&owners.len()).then(|| likeliest(&owners));
            return Found { targets: targets.into_iter().collect(), template: None };
        }
        Found {
            targets: located.iter().map(|(_, owners)| likeliest(owners)).collect(),
            template: Some(template(text, located.into_iter().map(|(span, _)| span))),
        }
    }

    /// A list of very many ids says nothing about any single target.
    fn drop_crowds(&mut self, first: usize) {
        if self.all.len() - first > MAX_SOURCES {
            let mut own = self.all.split_off(first);
            own.sort_unstable();
            let slots = own.chunk_by(|a, b| a.path == b.path);
            self.all.extend(slots.filter(|slot| slot.len() <= MAX_SOURCES).flatten());
        }
    }
}

type Unexplained<'p> = HashMap<(KindId, PathId, Cow<'p, str>), Option<ObjectId>>;

/// For each source that was traced, the new object at its address if there is one.
fn targets_of(graph: &Graph<'_>, derived: &Derived<'_>) -> Vec<Vec<ObjectId>> {
    let sources = derived.sources.objects.iter();
    sources.map(|(target, _)| graph.new_at(target).into_iter().collect()).collect()
}

fn is_identifier(scalar: &Scalar<'_>) -> bool {
    !scalar.is_zero() && scalar.text != "true" && !is_placeholder(&scalar.text)
}

/// The text with a placeholder for each of the spans, which are in order and do not overlap.
fn template(text: &str, spans: impl Iterator<Item = Range<usize>>) -> String {
    let (mut template, mut end) = (String::new(), 0);
    for span in spans {
        template.push_str(&text[end..span.start]);
        template.push(PLACEHOLDER);
        end = span.end;
    }
    template + &text[end..]
}
