//! What the module's references become in its caller.

use super::Inlining;
use super::repetition::{Instance, varies};
use crate::address::Quoted;
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::phrase;
use crate::semantic::{Declaration, Definition, Reference, Role, Subject, Usage, name_of};

/// What stands for a variable or a local of the module.
pub(super) enum Binding {
    /// An expression of the call, which may speak of its `each` or `count`.
    Expression(String),
    Local(String),
    /// A local with an element for each instance of the call.
    LocalByKey(String),
}

impl Binding {
    fn varies(&self) -> bool {
        match self {
            Self::Expression(text) => varies(text),
            Self::Local(_) => false,
            Self::LocalByKey(_) => true,
        }
    }

    fn text(&self, instance: Option<&Instance>) -> String {
        match (self, instance) {
            (Self::Expression(text), Some(instance)) => instance.bind(text),
            (Self::Expression(text), None) => text.clone(),
            (Self::LocalByKey(name), Some(instance)) => format!("local.{name}[{}]", instance.key),
            (Self::Local(name) | Self::LocalByKey(name), _) => format!("local.{name}"),
        }
    }
}

impl<'c> Inlining<'c> {
    /// Renames the module's locals, and gives those that differ between instances a value for each.
    pub(super) fn bind_locals(&mut self) {
        let module = &self.boundary.inner.module;
        let differs = |source: &Reference<'_>| match source.definition() {
            Some(Definition::Variable(name)) => {
                self.variables.get(&**name).is_some_and(Binding::varies)
            }
            definition => definition.is_some(),
        };
        let locals = module.blocks("locals");
        for (file, local) in
            locals.flat_map(|(file, own)| own.body.attributes.iter().map(move |a| (file, a)))
        {
            let Some(binding) = self.locals.get_mut(&*local.name) else { continue };
            let (Binding::Local(name) | Binding::LocalByKey(name)) = binding else { continue };
            self.excerpts.edit(file, [Edit::new(local.name_span.clone(), &*name)]);
            let sources = module.local(&local.name).map(|value| module.sources(value));
            if let Some(repetition) = &self.repetition
                && sources.iter().flatten().any(differs)
            {
                let span = &local.value.span;
                let (before, after) = repetition.around(file.source(span));
                let ends = [(span.start, before), (span.end, after)];
                self.excerpts.edit(file, ends.map(|(at, text)| Edit::new(at..at, text)));
                *binding = Binding::LocalByKey(name.clone());
            }
        }
    }

    pub(super) fn rewrite_references(&mut self, usages: &[Usage<'c>]) -> Result<(), Refusal> {
        for usage in usages.iter().filter(|usage| usage.role != Role::Provider) {
            let edits = self.edits_for(usage)?;
            self.excerpts.edit(usage.file, edits);
        }
        Ok(())
    }

    /// The block in whose arguments a usage is going to stand. All others are in `for` expressions.
    fn block_around(&self, usage: &Usage<'c>) -> Option<Declaration<'c>> {
        match (usage.top.keyword.as_str(), &usage.top.labels[..]) {
            ("variable", [name]) => self.host_of(name),
            _ if usage.is_in_repetition() => None,
            _ => self.boundary.inner.module.declaration(&*name_of(usage.top)?),
        }
    }

    fn edits_for(&self, usage: &Usage<'c>) -> Result<Vec<Edit>, Refusal> {
        let instance = self.repetition.as_ref().map(|repetition| {
            self.block_around(usage).map_or(repetition.in_loop(), |own| repetition.in_block(own))
        });
        let instance = instance.as_ref();
        let text = match &usage.reference.subject {
            Subject::Definition(Definition::Block(name)) => {
                let block = self.boundary.inner.module.declaration(name);
                return block.map_or(Ok(Vec::new()), |block| self.to_block(usage, block, instance));
            }
            Subject::Definition(Definition::Variable(name)) => {
                self.variables.get(&**name).map(|binding| binding.text(instance))
            }
            Subject::Definition(Definition::Local(name)) => {
                self.locals.get(&**name).map(|binding| binding.text(instance))
            }
            Subject::Path("module") => Some(self.boundary.inner_folder(usage)),
            Subject::CountIndex => instance.map(|_| "each.value.index".to_owned()),
            Subject::EachKey => instance.map(|_| "each.value.key".to_owned()),
            Subject::EachValue => instance.map(|_| "each.value.value".to_owned()),
            _ => None,
        };
        text.iter().map(|text| phrase::substitute(usage, usage.reference.span(), text)).collect()
    }

    fn to_block(
        &self,
        usage: &Usage<'_>,
        block: Declaration<'_>,
        instance: Option<&Instance>,
    ) -> Result<Vec<Edit>, Refusal> {
        let (reference, span) = (&usage.reference, usage.reference.span());
        let name = self.blocks.get(block.name).unwrap_or(block.name).to_string();
        let Some((repetition, instance)) = self.repetition.as_ref().zip(instance) else {
            return Ok(vec![Edit::new(span, name)]);
        };
        if usage.role == Role::DependsOn {
            return Ok(vec![Edit::new(reference.expr.span.clone(), name)]);
        }
        let prefix = format!("{name}[\"${{{}}}/", instance.key);
        let picked = reference.rest.first().zip(reference.key());
        Ok(match (self.instance_lists.get(block.name), picked) {
            (None, _) => {
                vec![phrase::substitute(usage, span, &format!("{name}[{}]", instance.key))?]
            }
            (Some(list), None) => {
                vec![phrase::substitute(
                    usage,
                    span,
                    &repetition.share(block, &name, list, instance),
                )?]
            }
            (Some(_), Some((access, key))) if let Some(key) = key.as_key() => {
                let rest = Quoted(&key.text()).to_string();
                vec![Edit::new(span.start..access.span.end, format!("{prefix}{}]", &rest[1..]))]
            }
            (Some(_), Some((access, key))) => vec![
                Edit::new(span.start..key.span.start, prefix + "${"),
                Edit::new(key.span.end..access.span.end, "}\"]"),
            ],
        })
    }
}
