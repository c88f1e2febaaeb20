//! Drops the blocks and arguments that have no effect in one call, and folds the rest.

use foldhash::HashSet;
use smol_str::SmolStr;

use super::constants::{Constants, ExprPlace};
use super::fold::Folder;
use crate::address::Kind;
use crate::diagnostic::Reason;
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::literal::is_nothing;
use crate::refactor::boundary::{Boundary, Excerpts};
use crate::refactor::text::with_comments;
use crate::semantic::eval::{Evaluator, Value};
use crate::semantic::{
    Declaration, Definition, Demand, Demands, Marked, Reference, Validation, free_names, name_of,
};
use crate::syntax::expr::Expr;
use crate::syntax::make::{self, SourceText};
use crate::syntax::{Attribute, Block, File};

pub(super) struct BodyReducer<'c> {
    boundary: &'c Boundary<'c>,
    constants: &'c Constants<'c>,
    demands: &'c Demands<'c>,
    validation: Validation<'c>,
    pub excerpts: Excerpts,
    /// The constants that `validate` would reject where they are used.
    pub rejected: HashSet<SmolStr>,
}

/// A block, with all that is around it.
#[derive(Clone)]
struct BlockInContext<'c> {
    file: &'c File,
    top: &'c Block,
    /// From the top down to the block itself.
    nested: Vec<&'c Block>,
    at: ExprPlace<'c>,
    /// In an override, and in what one replaces, a part that is left out would let another show.
    is_fixed: bool,
    /// Whether some input leaves it out.
    may_be_off: bool,
}

impl<'c> BlockInContext<'c> {
    fn block(&self) -> &'c Block {
        self.nested.last().unwrap_or(&self.top)
    }

    fn inside(&self, block: &'c Block) -> Self {
        let mut inside = self.clone();
        inside.nested.push(block);
        if self.top.keyword == "check" && self.nested.is_empty() {
            inside.at.owner = name_of(block);
        }
        inside
    }

    /// The types of the nested blocks as a provider's schema has them. `None` in the engine's own.
    fn in_schema(&self) -> Option<Vec<&'c str>> {
        let is_provided = matches!(&*self.top.keyword, "resource" | "data" | "ephemeral")
            && self.nested.iter().all(|block| Declaration::is_argument(&block.keyword))
            && self.block().keyword != "dynamic";
        let types = self.nested.iter().filter(|block| block.keyword != "content");
        is_provided.then(|| types.map(|block| block.fills()).collect())
    }
}

impl<'c> BodyReducer<'c> {
    pub(super) fn new(
        boundary: &'c Boundary<'c>,
        constants: &'c Constants<'c>,
        demands: &'c Demands<'c>,
    ) -> Self {
        let (excerpts, rejected) = Default::default();
        Self {
            boundary,
            constants,
            demands,
            validation: Validation::of(boundary.outer),
            excerpts,
            rejected,
        }
    }

    pub(super) fn module(&mut self, is_read: &dyn Fn(&str) -> bool) -> Result<(), Refusal> {
        let module = &self.boundary.inner.module;
        let call_may_be_off =
            self.boundary.call.is_some_and(|call| call.repetition().or(call.enabled()).is_some());
        for file in module.files.iter().filter(|file| file.kind.is_planned()) {
            for top in &file.body.blocks {
                let declared = name_of(top).and_then(|name| module.declaration(&name));
                let at =
                    ExprPlace { owner: declared.map(|own| own.name.clone()), bound: Vec::new() };
                let switch = declared.and_then(|own| own.repetition().or(own.enabled()));
                let may_be_off =
                    call_may_be_off || switch.is_some_and(|switch| !self.is_on(&at, switch));
                let is_fixed =
                    file.is_override() || declared.is_some_and(|own| own.body.is_overridden());
                match (&*top.keyword, &top.labels[..]) {
                    _ if declared.is_some_and(|own| self.constants.dropped.contains(own.name)) => {
                        self.remove(file, top);
                    }
                    ("output", [name]) if !is_read(name) => self.remove(file, top),
                    ("terraform" | "provider" | "moved" | "removed", _) => {}
                    _ => self.block(&BlockInContext {
                        file,
                        top,
                        nested: Vec::new(),
                        at,
                        is_fixed,
                        may_be_off,
                    })?,
                }
            }
        }
        Ok(())
    }

    fn remove(&mut self, file: &File, block: &Block) {
        self.excerpts.remove(file, with_comments(file, block.span.clone()));
    }

    /// Whether a `count`, `for_each` or `enabled` is sure to give an instance.
    fn is_on(&self, at: &ExprPlace<'_>, switch: &Expr) -> bool {
        self.constants.value(at, switch).is_some_and(|value| match &value {
            Value::List(_) | Value::Map(_) => !is_nothing(&value),
            _ => value.text().is_some_and(|text| !matches!(&*text, "0" | "false")),
        })
    }

    fn block(&mut self, context: &BlockInContext<'c>) -> Result<(), Refusal> {
        let (block, mut inside) = (context.block(), context.clone());
        inside.at.bound.extend(block.iterator());
        if let Some(collection) = block.iterator().and(block.body.value("for_each")) {
            inside.may_be_off |= !self.is_on(&context.at, collection);
            if !context.is_fixed && self.is_static(context, collection) {
                return block.body.blocks("content").try_for_each(|content| {
                    let ends = [
                        block.span.start..content.body.span.start,
                        content.body.span.end..block.span.end,
                    ];
                    let [start, end] = ends;
                    self.excerpts.edit(
                        context.file,
                        [Edit::new(start, format!("{} {{", block.fills())), Edit::new(end, "}")],
                    );
                    self.block(&inside.inside(content))
                });
            }
        }
        for attribute in &block.body.attributes {
            self.attribute(
                if attribute.name == "for_each" { context } else { &inside },
                attribute,
            )?;
        }
        for nested in &block.body.blocks {
            if !context.is_fixed && self.is_idle(&inside.at, nested) {
                self.remove(context.file, nested);
            } else {
                self.block(&inside.inside(nested))?;
            }
        }
        Ok(())
    }

    /// A `dynamic` block over nothing, a condition that holds, or a `lifecycle` with only such.
    fn is_idle(&self, at: &ExprPlace<'_>, block: &Block) -> bool {
        let decided =
            |name| block.body.value(name).and_then(|value| self.constants.decided(at, value));
        match &*block.keyword {
            "dynamic" => decided("for_each").is_some_and(|all| is_nothing(&all) && !all.is_null()),
            "validation" | "precondition" | "postcondition" => {
                matches!(decided("condition"), Some(Value::Bool(true)))
            }
            "lifecycle" => {
                let (settings, conditions) = (&block.body.attributes, &block.body.blocks);
                settings.is_empty()
                    && !conditions.is_empty()
                    && conditions.iter().all(|own| self.is_idle(at, own))
            }
            _ => false,
        }
    }

    /// Whether a `dynamic` block makes exactly one block in this call, and never reads its iterator.
    fn is_static(&self, context: &BlockInContext<'_>, collection: &Expr) -> bool {
        let block = context.block();
        let mut names = block.body.expressions().into_iter().flat_map(free_names);
        let is_single = matches!(self.constants.decided(&context.at, collection), Some(Value::List(all)) if all.len() == 1);
        is_single
            && block.body.attributes.len() == 1
            && self.constants.sensitivity(&context.at, collection) == Marked::Nowhere
            && names.all(|name| name.root() != block.iterator())
    }

    fn attribute(
        &mut self,
        context: &BlockInContext<'c>,
        attribute: &'c Attribute,
    ) -> Result<(), Refusal> {
        let BlockInContext { file, top, nested, at, .. } = context;
        let (name, value) = (attribute.name.as_str(), &attribute.value);
        let (is_top, keyword) = (nested.is_empty(), context.block().keyword.as_str());
        match (keyword, name) {
            ("locals", _) => {}
            (_, "depends_on") if is_top || keyword == "data" => {
                self.addresses(context, attribute);
                return Ok(());
            }
            ("lifecycle", "replace_triggered_by") | ("action_trigger", "actions") => {
                self.addresses(context, attribute);
                return Ok(());
            }
            ("variable", _)
            | ("output", "type")
            | ("lifecycle", "ignore_changes")
            | ("import", "to")
            | ("dynamic", "iterator") => return Ok(()),
            (_, "provider" | "providers") if is_top => return Ok(()),
            // A condition has to refer to something.
            ("validation" | "precondition" | "postcondition" | "assert", "condition")
                if self.constants.known(at, value).is_some() =>
            {
                return Ok(());
            }
            _ => {}
        }
        self.check_validates(context, value)?;
        let demand = self.demands.of_attribute(file, top, nested, attribute);
        let is_repetition = matches!(name, "count" | "for_each") && keyword != "locals" && is_top;
        let is_null = self.constants.decided(at, value).is_some_and(|value| value.is_null());
        if let Some((types, owner)) =
            context.in_schema().zip(at.owner.as_ref()).filter(|_| is_null && !is_repetition)
        {
            let schema = self.boundary.project.facts().schemas.attribute(owner, &types, name);
            if context.may_be_off && schema.is_some_and(|schema| schema.required) {
                self.rejected.extend(self.constants.variables_in(value));
            }
            // To a provider, null is the same as nothing.
            if demand == Demand::Converted
                && !context.is_fixed
                && self.constants.sensitivity(at, value) == Marked::Nowhere
            {
                self.excerpts.remove(file, with_comments(file, attribute.span.clone()));
                return Ok(());
            }
        }
        if is_top && !context.is_fixed && self.repeats_default(at, attribute) {
            self.excerpts.remove(file, with_comments(file, attribute.span.clone()));
            return Ok(());
        }
        let count = self.constants.decided(at, value).filter(|_| is_repetition && name == "count");
        let count =
            count.and_then(|count| count.text()).filter(|count| matches!(&**count, "0" | "1"));
        let source = SourceText::of(file);
        let new = count.map(make::name).or_else(|| {
            Folder::new(self.constants, source, at.clone(), is_repetition).fold(value, demand)
        });
        self.excerpts.edit(file, new.map(|new| source.replace(value, None, &new)));
        Ok(())
    }

    /// Whether an argument of an inner call only hands one default on to another that is the same.
    fn repeats_default(
        &self,
        at: &ExprPlace<'_>,
        Attribute { name, value, .. }: &Attribute,
    ) -> bool {
        let called = at.step().and_then(|call| self.boundary.inner.descend(&[call]));
        let Some(variable) = called.and_then(|called| called.module.variable(name)) else {
            return false;
        };
        let [given, default] =
            [self.constants.decided(at, value), variable.value("default").map(Evaluator::constant)];
        let is_same = given
            .zip(default)
            .is_some_and(|(a, b)| b.is_known() && a.known_json() == b.known_json());
        is_same
            && variable.declared_type().is_some_and(|declared| declared.is_exact())
            && (variable.is_on("sensitive")
                || self.constants.sensitivity(at, value) == Marked::Nowhere)
            && self
                .constants
                .variables_in(value)
                .iter()
                .all(|own| self.boundary.argument(own).is_none())
    }

    /// Takes the blocks that are dropped, and the constants, out of a list such as `depends_on`.
    fn addresses(&mut self, context: &BlockInContext<'_>, list: &Attribute) {
        let is_left = |entry: &&Expr| match Reference::of(entry.bare())
            .as_ref()
            .and_then(Reference::definition)
        {
            Some(Definition::Block(name)) => !self.constants.dropped.contains(name),
            Some(_) => self.constants.decided(&context.at, entry).is_none(),
            None => true,
        };
        let (file, entries) = (context.file, list.value.children());
        let left: Vec<_> = entries
            .iter()
            .copied()
            .filter(is_left)
            .map(|entry| SourceText::of(file).fragment(entry))
            .collect();
        if left.is_empty() && !entries.is_empty() && list.name != "actions" {
            self.excerpts.remove(file, with_comments(file, list.span.clone()));
        } else if left.len() < entries.len() {
            self.excerpts
                .edit(file, [Edit::new(list.value.span.clone(), make::list(&left).text())]);
        }
    }

    /// Finds the constants that make an expression fail. Only a variable can hide one, and a
    /// default cannot be a local of the caller.
    fn check_validates(
        &mut self,
        context: &BlockInContext<'_>,
        value: &Expr,
    ) -> Result<(), Refusal> {
        let failing =
            self.validation.failing_part(&self.boundary.path(), context.at.step().as_ref(), value);
        let Some(part) = failing else { return Ok(()) };
        let constants = self.constants.variables_in(part);
        let mut sources = self.boundary.inner.module.sources(part).into_iter();
        let is_block =
            |source: &Reference<'_>| source.block().is_some_and(|name| name.kind != Kind::Action);
        let variable = sources
            .clone()
            .find_map(|source| source.definition().cloned())
            .filter(|_| !sources.any(|own| is_block(&own)));
        if let Some(variable) = variable.filter(|_| constants.is_empty()) {
            let message = format!(
                "`validate` would reject the constant that {variable} stands for, even in a block that is off"
            );
            let reason = self.boundary.refusal(Reason::InvalidResult, message);
            return Err(reason.help("give the call that constant itself, or a variable").into());
        }
        self.rejected.extend(constants);
        Ok(())
    }
}
