//! The module as it is for one call: what the call's constants decide is folded, and what they
//! switch off is gone.
//!
//! A constant is an argument that is written out, or a default. A local of the caller is none,
//! since its author may mean to change it.

mod body;
mod constants;
mod fold;
mod switches;

use std::sync::Arc;

use foldhash::HashSet;
use smol_str::SmolStr;

use self::body::BodyReducer;
use self::constants::Constants;
use crate::address::{Kind, Name};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::{Boundary, Excerpts, path_of};
use crate::refactor::text::{comments_of, with_comments};
use crate::semantic::{Config, Declaration, Definition, Demands, Module, Reference, Role, Usage};
use crate::syntax::{Block, File};
use crate::text::is_blank;

pub(super) struct Specialised {
    pub config: Config,
    /// The blocks that have no instance in this call, and the data sources that only those read.
    pub dropped: Vec<Arc<Name>>,
    /// The blocks that are always on in this call, and have lost their `count`.
    pub unswitched: Vec<Arc<Name>>,
    /// The constants that have to stay behind a variable. `validate` takes a variable for unknown,
    /// but holds a constant against a block even while that has no instance.
    pub hidden: HashSet<SmolStr>,
}

pub(super) fn specialise(
    boundary: &Boundary<'_>,
    call: Declaration<'_>,
) -> Result<Specialised, Refusal> {
    let original = &boundary.inner.module;
    let demands = Demands::new(boundary.outer).inside(call, boundary.inner);
    let reads = boundary.outer.module.output_reads(call);
    let is_read = |output: &str| {
        reads
            .iter()
            .any(|read| read.name().map_or(read.usage.role == Role::Value, |name| name == output))
    };
    let (mut hidden, mut kept, mut in_place) = (HashSet::default(), HashSet::default(), None);
    loop {
        let constants =
            Constants::new(boundary, &hidden, &kept, in_place.clone().unwrap_or_default());
        let mut reducer = BodyReducer::new(boundary, &constants, &demands);
        reducer.module(&is_read)?;
        let BodyReducer { excerpts, mut rejected, .. } = reducer;
        let folded = edited(boundary.inner, &excerpts)?;
        let config = edited(&folded, &without_leftovers(original, &folded.module))?;

        // A block that is off has to stay if code that may be off too still names it.
        let is_named = |name: &&Arc<Name>| {
            planned_usages(&config.module, &Definition::Block(Arc::clone(name)))
                .any(|usage| !usage.role.is_address() || usage.top.keyword == "import")
        };
        let needed: Vec<_> = constants.dropped.iter().filter(is_named).cloned().collect();
        for block in needed.iter().filter_map(|name| original.declaration(name)) {
            let values = block.usages().into_iter().filter(|usage| !usage.is_in_repetition());
            rejected.extend(values.flat_map(|usage| constants.variables_in(usage.reference.expr)));
        }
        rejected.retain(|name| !hidden.contains(name));
        if !rejected.is_empty() || !needed.is_empty() {
            hidden.extend(rejected);
            kept.extend(needed);
            in_place = None;
        } else if in_place.is_none() {
            in_place = Some(used_once(boundary, &config.module));
        } else {
            let names = original.declarations().map(|block| block.name.clone());
            let dropped = names.filter(|name| config.module.declaration(name).is_none()).collect();
            let config = edited(&config, &switches::without_count_index(boundary, &config.module))?;
            let (unswitched, edits) = switches::without_count(boundary, &config.module);
            return Ok(Specialised {
                config: edited(&config, &edits)?,
                dropped,
                unswitched,
                hidden,
            });
        }
    }
}

fn planned_usages<'m>(
    module: &'m Module,
    definition: &Definition,
) -> impl Iterator<Item = Usage<'m>> + use<'m> {
    module.usages(definition).into_iter().filter(|usage| usage.file.kind.is_planned())
}

/// The variables that need no name, since one place reads them and no comment explains them.
fn used_once(boundary: &Boundary<'_>, module: &Module) -> HashSet<SmolStr> {
    let is_plain = |name: &SmolStr| {
        let argument = boundary.argument(name);
        planned_usages(module, &Definition::Variable(name.clone())).count() == 1
            && argument.is_none_or(|(file, own)| comments_of(file, &own.span, None).is_empty())
    };
    module.variables().map(|(name, _)| SmolStr::from(name)).filter(is_plain).collect()
}

/// Takes out the locals that nothing reads any more. One that nothing ever read stays unless it is
/// a constant, since it may be there to fail.
fn without_leftovers(original: &Module, folded: &Module) -> Excerpts {
    let mut unused = HashSet::<&str>::default();
    loop {
        let is_unused = |name: &&str| {
            let own = Definition::Local((*name).into());
            let is_gone = |usage: Usage<'_>| {
                usage.top.keyword == "locals" && unused.contains(&*usage.attribute.name)
            };
            let is_constant = folded.local(name).is_some_and(|value| {
                Reference::all_in(value).is_empty() && !folded.may_fail(value)
            });
            !unused.contains(name)
                && planned_usages(folded, &own).all(is_gone)
                && (is_constant || planned_usages(original, &own).next().is_some())
        };
        let more: Vec<_> = folded.local_names().filter(is_unused).collect();
        if more.is_empty() {
            break;
        }
        unused.extend(more);
    }
    let mut excerpts = Excerpts::default();
    for (file, block) in folded.blocks("locals") {
        let locals = &block.body.attributes;
        let gone: Vec<_> =
            locals.iter().filter(|own| unused.contains(&*own.name)).map(|own| &own.span).collect();
        for span in if gone.len() == locals.len() { vec![&block.span] } else { gone } {
            excerpts.remove(file, with_comments(file, span.clone()));
        }
    }
    // With no arguments, as in `data "aws_region" "current" {}`, a read checks nothing.
    for block in folded.declarations().filter(|block| block.name.kind == Kind::Data) {
        let (own, body) = (Definition::Block(block.name.clone()), &block.block.body);
        let is_gone = |usage: Usage<'_>| {
            usage.top.keyword == "locals" && unused.contains(&*usage.attribute.name)
        };
        let is_top_level = block.file.body.blocks.iter().any(|top| top.span == block.block.span);
        if body.blocks.is_empty()
            && body
                .attributes
                .iter()
                .all(|own| own.name == "count" && own.value.as_index().is_some())
            && is_top_level
            && !block.body.is_overridden()
            && planned_usages(original, &own).next().is_some()
            && planned_usages(folded, &own).all(is_gone)
        {
            excerpts.remove(block.file, with_comments(block.file, block.block.span.clone()));
        }
    }
    for file in &folded.files {
        file.body.blocks.iter().for_each(|block| close_up(file, block, &mut excerpts));
    }
    excerpts
}

/// Writes a block that has nothing left in it as `{}`.
fn close_up(file: &File, block: &Block, excerpts: &mut Excerpts) {
    let inside = &block.body.span;
    if !inside.is_empty() && is_blank(file.source(inside)) {
        excerpts.edit(file, [Edit::new(inside.clone(), "")]);
    }
    block.body.blocks.iter().for_each(|nested| close_up(file, nested, excerpts));
}

fn edited(config: &Config, excerpts: &Excerpts) -> Result<Config, Refusal> {
    let file = |file: &File| {
        let text = excerpts.whole(file)?;
        File::parse_as(file.kind, file.path.clone(), text).map_err(Refusal::invalid)
    };
    let files = config.module.files.iter().filter(|file| file.kind.is_planned()).map(file);
    let module = Module::new(config.module.dir.clone(), files.collect::<Result<_, _>>()?);
    let called =
        |call: Declaration<'_>| Some((call.name.clone(), config.shared(&path_of(call.name))?));
    let children = module.declarations().filter_map(called).collect();
    Ok(Config::new(module, children))
}
