//! What keeps blocks from being instances of one.

use foldhash::HashSet;

use super::Sibling;
use super::differences::same;
use crate::address::{Kind, Path};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::Project;
use crate::refactor::boundary::path_of;
use crate::refactor::{Refusal, target};
use crate::semantic::{Config, Declaration, Dependencies, Module, Vertex, source_dir};
use crate::syntax::Body;
use crate::syntax::expr::{Expr, Form};

const LEAVE_OUT: &str = "leave it out of the merge";

/// `called` is the module that the siblings call, if they do and it is at hand.
pub(super) fn check(
    project: &Project,
    config: &Config,
    called: Option<&Module>,
    siblings: &[Sibling<'_>],
    into: &Path,
) -> Result<(), Refusal> {
    let module = &config.module;
    if into.key().is_some() {
        let reason =
            Diagnostic::refusal(Reason::BadRequest, format!("{into} is one instance, not a block"));
        return Err(reason.help("give each key after its block, as in ADDRESS=KEY").into());
    }
    if siblings.iter().all(|sibling| sibling.path != into) {
        target::check_free(project, module, into)?;
    }
    let graph = Dependencies::of(config);
    let (mut paths, mut keys) = (HashSet::default(), HashSet::default());
    let reasons = siblings.iter().filter_map(|sibling| {
        if let Some(unknown) = config.unsupported_in(sibling.block) {
            return Some(unknown.refusal(&format!("{} cannot be merged", sibling.path)));
        }
        let (reason, why, help) = match () {
            () if !paths.insert(sibling.path) => {
                (Reason::BadRequest, "it is named twice".into(), Some("name it once"))
            }
            () if !keys.insert(&sibling.key) => (
                Reason::NameTaken,
                "another block has its key".into(),
                Some("give it its own, as in ADDRESS=KEY"),
            ),
            () => alone(sibling, called, into)
                .or_else(|| beside(module, sibling, &siblings[0]))
                .or_else(|| circle(&graph, sibling, siblings))?,
        };
        let Declaration { file, block, .. } = sibling.block;
        let message = format!("{} cannot be merged: {why}", sibling.path);
        let refusal = Diagnostic::refusal(reason, message).at(file.locate(block.span.clone()));
        Some(help.into_iter().fold(refusal, Diagnostic::help))
    });
    let reasons: Vec<_> = reasons.collect();
    if reasons.is_empty() { Ok(()) } else { Err(Refusal(reasons)) }
}

/// Why not, and a better way on than by hand.
type MergeObstacle = (Reason, String, Option<&'static str>);

fn alone(sibling: &Sibling<'_>, called: Option<&Module>, into: &Path) -> Option<MergeObstacle> {
    let (Sibling { path, block, .. }, (goal, calls)) = (sibling, into.split_last()?);
    let is_top_level = block.file.body.blocks.iter().any(|top| std::ptr::eq(top, block.block));
    let (reason, why, help) = if path[..path.len() - 1] != *calls {
        (
            Reason::BadRequest,
            &*format!("it is not in the module of {into}"),
            Some("merge blocks within their own module"),
        )
    } else if (block.name.kind, &block.name.type_name) != (goal.name.kind, &goal.name.type_name) {
        (Reason::BadRequest, &*format!("it is not of the same type as {into}"), Some(LEAVE_OUT))
    } else if block.repetition().is_some() || path.key().is_some() {
        (Reason::BadRequest, "only a block without count or for_each can become one instance", None)
    } else if block.enabled().is_some() {
        (Reason::NoEquivalent, "a block with `enabled` cannot have for_each", None)
    } else if !is_top_level {
        (
            Reason::NoEquivalent,
            "a data source in a check block cannot have for_each",
            Some(LEAVE_OUT),
        )
    } else if block.body.is_overridden() {
        (
            Reason::Overridden,
            "an override file changes it, and would change them all",
            Some("fold the override in first"),
        )
    } else if block.file.is_json() {
        (Reason::WrittenInJson, "it is written in JSON", None)
    } else if called.is_some_and(Module::configures_providers) {
        (
            Reason::NoEquivalent,
            "a module with a provider block cannot have for_each",
            Some("pass the provider in instead"),
        )
    } else {
        return None;
    };
    Some((reason, why.to_owned(), help))
}

/// The engine reads these before there are instances, so they cannot depend on the key.
fn beside(module: &Module, sibling: &Sibling<'_>, first: &Sibling<'_>) -> Option<MergeObstacle> {
    let blocks = [sibling.block, first.block];
    let differs = |name| !same_if_any(blocks.map(|block| block.body.value(name)));
    let [folder, first_folder] =
        blocks.map(|block| block.local_source().map(|source| source_dir(&module.dir, source)));
    let [(provider, key), (first_provider, first_key)] = blocks.map(Declaration::provider);
    let [lifecycle, first_lifecycle] =
        blocks.map(|block| block.block.body.blocks("lifecycle").next().map(|it| &it.body));
    let is_call = sibling.block.name.kind == Kind::Module;
    let setting = if provider != first_provider || !same_if_any([key, first_key]) {
        "provider"
    } else if is_call && (folder != first_folder || (folder.is_none() && differs("source"))) {
        "source"
    } else if is_call && let Some(name) = ["version", "providers"].into_iter().find(|n| differs(n))
    {
        name
    } else if !same_body(lifecycle, first_lifecycle) {
        "lifecycle"
    } else {
        return None;
    };
    let why = format!("it differs from {} in `{setting}`, which cannot vary by key", first.path);
    Some((Reason::CannotVary, why, Some("make them the same first, or leave it out of the merge")))
}

fn same_if_any(values: [Option<&Expr>; 2]) -> bool {
    match values {
        [Some(a), Some(b)] => same(a, b),
        [a, b] => a.is_none() && b.is_none(),
    }
}

/// For `lifecycle`, where neither the order of the settings nor that of a list matters.
fn same_body(a: Option<&Body>, b: Option<&Body>) -> bool {
    let empty = Body::default();
    let (a, b) = (a.unwrap_or(&empty), b.unwrap_or(&empty));
    let has_all_of = |a: &Body, b: &Body| {
        b.attributes.iter().all(|wanted| match (a.value(&wanted.name), &wanted.value.form) {
            (Some(Expr { form: Form::List(own), .. }), Form::List(items)) => {
                items.iter().all(|item| own.iter().any(|own| same(own, item)))
            }
            (own, _) => own.is_some_and(|own| same(own, &wanted.value)),
        })
    };
    has_all_of(a, b)
        && has_all_of(b, a)
        && a.blocks.len() == b.blocks.len()
        && (a.blocks.iter().zip(&b.blocks))
            .all(|(a, b)| a.keyword == b.keyword && same_body(Some(&a.body), Some(&b.body)))
}

/// The engine orders whole blocks, so no instance can wait for another.
fn circle(
    graph: &Dependencies<'_>,
    sibling: &Sibling<'_>,
    siblings: &[Sibling<'_>],
) -> Option<MergeObstacle> {
    let awaited = graph.awaited(&Vertex::Block(path_of(sibling.block.name)), |_| false);
    let is_awaited = |other: &&Sibling<'_>| {
        let path = path_of(other.block.name);
        other.block.name != sibling.block.name
            && (awaited.contains(&Vertex::Block(path.clone()))
                || awaited.contains(&Vertex::Expansion(path)))
    };
    let why = format!(
        "it depends on {}, and a block cannot depend on itself",
        siblings.iter().find(is_awaited)?.block.name
    );
    Some((Reason::Cycle, why, Some(LEAVE_OUT)))
}
