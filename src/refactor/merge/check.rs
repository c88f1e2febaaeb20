//! What keeps blocks from being instances of one.

use foldhash::HashSet;

use super::Sibling;
use super::differences::same;
use crate::address::{Kind, Path};
use crate::diagnostic::Diagnostic;
use crate::project::Project;
use crate::refactor::{Refusal, target};
use crate::semantic::{Declaration, Definition, Module, Reference, Usage, source_dir};
use crate::syntax::Body;
use crate::syntax::expr::{Expr, Form};

const LEAVE_OUT: &str = "leave it out of the merge";

/// `called` is the module that the siblings call, if they do and it is at hand.
pub(super) fn check(
    project: &Project,
    module: &Module,
    called: Option<&Module>,
    siblings: &[Sibling<'_>],
    into: &Path,
) -> Result<(), Refusal> {
    if into.key().is_some() {
        let reason = Refusal::reason(format!("{into} is one instance, not a block"));
        return Err(reason.help("give each key after its block, as in ADDRESS=KEY").into());
    }
    if siblings.iter().all(|sibling| sibling.path != into) {
        target::check_free(project, module, into)?;
    }
    let (mut paths, mut keys) = (HashSet::default(), HashSet::default());
    let reasons = siblings.iter().filter_map(|sibling| {
        let (why, help) = match () {
            () if !paths.insert(sibling.path) => ("it is named twice".into(), "name it once"),
            () if !keys.insert(&sibling.key) => {
                ("another block has its key".into(), "give it its own, as in ADDRESS=KEY")
            }
            () => alone(sibling, called, into)
                .or_else(|| beside(module, sibling, &siblings[0]))
                .or_else(|| circle(module, sibling, siblings))?,
        };
        Some(refusal(sibling, &why).help(help))
    });
    let reasons: Vec<_> = reasons.collect();
    if reasons.is_empty() { Ok(()) } else { Err(Refusal(reasons)) }
}

fn refusal(sibling: &Sibling<'_>, why: &str) -> Diagnostic {
    let Declaration { file, block, .. } = sibling.block;
    Refusal::reason(format!("{} cannot be merged: {why}", sibling.path))
        .at(file.locate(block.span.clone()))
}

/// Why not, and the way out.
type Obstacle = (String, &'static str);

fn alone(sibling: &Sibling<'_>, called: Option<&Module>, into: &Path) -> Option<Obstacle> {
    let (Sibling { path, block, .. }, (goal, calls)) = (sibling, into.split_last()?);
    let is_top_level = block.file.body.blocks.iter().any(|top| std::ptr::eq(top, block.block));
    let by_hand = "edit the code, then run `tfmoved generate`";
    let (why, help) = if path[..path.len() - 1] != *calls {
        (&*format!("it is not in the module of {into}"), "merge blocks within their own module")
    } else if (block.name.kind, &block.name.type_name) != (goal.name.kind, &goal.name.type_name) {
        (&*format!("it is not of the same type as {into}"), LEAVE_OUT)
    } else if block.repetition().is_some() || path.key().is_some() {
        ("only a block without count or for_each can become one instance", by_hand)
    } else if !is_top_level {
        ("a data source in a check block cannot have for_each", LEAVE_OUT)
    } else if block.body.is_overridden() {
        ("an override file changes it, and would change them all", "fold the override in first")
    } else if block.file.is_json() {
        ("it is written in JSON", by_hand)
    } else if called.is_some_and(Module::configures_providers) {
        ("a module with a provider block cannot have for_each", "pass the provider in instead")
    } else {
        return None;
    };
    Some((why.to_owned(), help))
}

/// The engine reads these before there are instances, so they cannot depend on the key.
fn beside(module: &Module, sibling: &Sibling<'_>, first: &Sibling<'_>) -> Option<Obstacle> {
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
    let why = format!("its {setting} differs from that of {}, and cannot vary by key", first.path);
    Some((why, "make them the same first, or leave it out of the merge"))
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

/// The engine orders whole blocks, so no instance can wait for another. The output of some other
/// module call need not depend on all of its inputs, and is left to the plan.
fn circle(module: &Module, sibling: &Sibling<'_>, siblings: &[Sibling<'_>]) -> Option<Obstacle> {
    let needs = |block: Declaration<'_>| -> Vec<Definition> {
        let usages = block.usages().into_iter();
        usages.filter_map(|Usage { reference, .. }| reference.definition().cloned()).collect()
    };
    let mut open: Vec<_> = needs(sibling.block).into_iter().map(|it| (it.clone(), it)).collect();
    let mut seen = HashSet::default();
    while let Some((through, needed)) = open.pop() {
        let next = match &needed {
            _ if !seen.insert(needed.clone()) => continue,
            Definition::Block(name) if siblings.iter().any(|other| other.block.name == name) => {
                let way =
                    if through == needed { String::new() } else { format!(" through {through}") };
                let why = format!("it depends on {name}{way}, and a block cannot depend on itself");
                return Some((why, LEAVE_OUT));
            }
            Definition::Block(name) if name.kind != Kind::Module => {
                module.declaration(name).map(needs).unwrap_or_default()
            }
            Definition::Local(name) => {
                let references = module.local(name).into_iter().flat_map(Reference::all_in);
                references.filter_map(|reference| reference.definition().cloned()).collect()
            }
            _ => continue,
        };
        open.extend(next.into_iter().map(|next| (through.clone(), next)));
    }
    None
}
