//! How the caller spells each thing that the module refers to.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::edits::InlineEdits;
use super::repetition::{CallInstance, MetaArgument, Repetition, combined_key_code};
use super::variables::{BoundVariables, Replacement, is_carried};
use crate::address::Name;
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::Boundary;
use crate::refactor::boundary::names::{noun, plural};
use crate::refactor::boundary::substitution::{check_replaceable, substitute};
use crate::semantic::{Declaration, Definition, Reference, Role, Subject, Usage, name_of};
use crate::syntax::make::{self, Fragment, TemplatePart};

/// What each block of the module is going to be called.
pub(super) type NewBlockNames = HashMap<Arc<Name>, Arc<Name>>;

pub(super) struct Translation<'c> {
    pub boundary: &'c Boundary<'c>,
    pub repetition: Option<&'c Repetition>,
    pub blocks: &'c NewBlockNames,
    variables: &'c BoundVariables<'c>,
    /// Each with its new name.
    locals: IndexMap<&'c str, (String, Replacement)>,
}

/// The module's locals keep their names where those are free, so they choose before any new ones.
pub(super) fn local_names<'c>(
    boundary: &Boundary<'c>,
    edits: &mut InlineEdits<'_>,
) -> Vec<(&'c str, String)> {
    boundary
        .inner
        .module
        .local_names()
        .map(|own| (own, edits.definitions.rename_local(own)))
        .collect()
}

impl<'c> Translation<'c> {
    pub(super) fn new(
        boundary: &'c Boundary<'c>,
        repetition: Option<&'c Repetition>,
        blocks: &'c NewBlockNames,
        variables: &'c BoundVariables<'c>,
        local_names: Vec<(&'c str, String)>,
    ) -> Self {
        let shared = |(own, new): (&'c str, String)| {
            let reference = make::name("local").attribute(&new);
            (own, (new, Replacement::Shared(reference)))
        };
        let locals = local_names.into_iter().map(shared).collect();
        let mut translation = Self { boundary, repetition, blocks, variables, locals };
        while let Some(own) =
            translation.locals.keys().copied().find(|own| translation.needs_instances(own))
        {
            let (_, replacement) = &mut translation.locals[own];
            *replacement = Replacement::OfEach(replacement.code().clone());
        }
        translation
    }

    /// Whether a local that is still shared differs by instance, or may fail while there is none.
    fn needs_instances(&self, local: &str) -> bool {
        let module = &self.boundary.inner.module;
        let Some((repetition, value)) = self.repetition.zip(module.local(local)) else {
            return false;
        };
        let differs = |found: &Reference<'_>| {
            found.block().is_some()
                || self.replacement(&found.subject).is_some_and(|own| !own.is_shared())
        };
        self.locals[local].1.is_shared()
            && (Reference::all_in(value).iter().any(differs)
                || (repetition.may_be_off && module.may_fail(value)))
    }

    fn replacement(&self, subject: &Subject<'_>) -> Option<&Replacement> {
        match subject {
            Subject::Definition(Definition::Variable(name)) => {
                Some(&self.variables.0.get(&**name)?.replacement)
            }
            Subject::Definition(Definition::Local(name)) => Some(&self.locals.get(&**name)?.1),
            _ => None,
        }
    }

    pub(super) fn in_block(&self, block: &Name) -> CallInstance {
        self.repetition.map(|repetition| repetition.in_block(block)).unwrap_or_default()
    }

    /// Rewrites the module's references and its locals.
    pub(super) fn rewrite(&self, edits: &mut InlineEdits<'_>) -> Result<(), Refusal> {
        let module = &self.boundary.inner.module;
        let mut by_call = HashMap::default();
        for usage in
            module.all_usages().filter(|usage| is_carried(usage) && usage.role != Role::Provider)
        {
            let own = self.edits_for(&usage, &mut by_call, edits)?;
            edits.excerpts.edit(usage.file, own);
        }
        for (file, block) in module.blocks("locals") {
            for local in &block.body.attributes {
                let (name, replacement) = &self.locals[&*local.name];
                edits.excerpts.edit(file, [Edit::new(local.name_span.clone(), name)]);
                if let Some(repetition) = self.repetition.filter(|_| !replacement.is_shared()) {
                    let all =
                        repetition.for_each_instance(&edits.excerpts.value(file, &local.value)?);
                    edits.excerpts.overwrite(file, Edit::new(local.value.span.clone(), all.text()));
                }
            }
        }
        Ok(())
    }

    /// The block whose `each` or `count` is in scope after inlining. `None` in locals, outputs and
    /// `for_each`.
    fn block_around(&self, usage: &Usage<'_>) -> Option<Arc<Name>> {
        match (usage.top.keyword.as_str(), &usage.top.labels[..]) {
            ("variable", [name]) => Some(self.variables.0.get(&**name)?.host?.name.clone()),
            _ if usage.is_in_repetition() => None,
            _ => name_of(usage.top),
        }
    }

    /// `by_call` has the locals that group the instances of a block by those of the call.
    fn edits_for(
        &self,
        usage: &Usage<'_>,
        by_call: &mut HashMap<Arc<Name>, Fragment>,
        edits: &mut InlineEdits<'_>,
    ) -> Result<Vec<Edit>, Refusal> {
        let instance = match self.block_around(usage) {
            Some(block) => self.in_block(&block),
            None => self.repetition.map(Repetition::in_loop).unwrap_or_default(),
        };
        let own =
            |field: &str| instance.key.as_ref().map(|_| make::name("each.value").attribute(field));
        let value = match &usage.reference.subject {
            Subject::Definition(Definition::Block(name)) => {
                let Some(block) = self.boundary.inner.module.declaration(name) else {
                    return Ok(Vec::new());
                };
                return self.to_block(usage, block, &instance, by_call, edits);
            }
            Subject::Path("module") => Some(self.boundary.inner_folder(usage)?),
            Subject::CountIndex => own("index"),
            Subject::EachKey => own("key"),
            Subject::EachValue => own("value"),
            other => self.replacement(other).map(|own| own.at(&instance)).transpose()?,
        };
        value.iter().map(|value| substitute(usage, 0, value)).collect()
    }

    fn to_block(
        &self,
        usage: &Usage<'_>,
        block: Declaration<'_>,
        instance: &CallInstance,
        by_call: &mut HashMap<Arc<Name>, Fragment>,
        edits: &mut InlineEdits<'_>,
    ) -> Result<Vec<Edit>, Refusal> {
        let (reference, name) = (&usage.reference, make::name(&self.blocks[block.name]));
        let repetition = self.repetition.filter(|own| own.by != MetaArgument::Enabled);
        let Some((repetition, key)) = repetition.zip(instance.key.as_ref()) else {
            return Ok(vec![Edit::new(reference.span(), name.text())]);
        };
        let Some(list) = repetition.list_of(block.name).filter(|_| usage.role != Role::DependsOn)
        else {
            return Ok(vec![substitute(usage, 0, &instance.pick(&name))?]);
        };
        let value = match (reference.rest.first(), reference.key()) {
            (_, Some(own)) if let Some(own) = own.as_key() => {
                let key = combined_key_code(key, TemplatePart::Text(&own.text()));
                return Ok(vec![substitute(usage, 1, &name.index(&key))?]);
            }
            // The key has references of its own, so only what is around it changes.
            (Some(access), Some(own)) => {
                check_replaceable(usage, key)?;
                return Ok(vec![
                    Edit::new(
                        reference.span().start..own.span.start,
                        format!("{name}[\"${{{key}}}/${{"),
                    ),
                    Edit::new(own.span.end..access.span.end, "}\"]"),
                ]);
            }
            // A data source waits only for a resource that it names itself.
            _ if usage.top.keyword == "data" => repetition.instances_in(block, &name, list, key),
            _ => instance.pick(by_call.entry(block.name.clone()).or_insert_with(|| {
                let key = repetition.in_loop().key.unwrap_or_else(|| key.clone());
                let all = repetition
                    .for_each_instance(&repetition.instances_in(block, &name, list, &key));
                edits.definitions.local(&plural(&noun(block.name)), "", &all)
            })),
        };
        Ok(vec![substitute(usage, 0, &value)?])
    }
}
