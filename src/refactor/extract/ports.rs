//! A port is one variable or output, and the references that cross a module call through it.

use indexmap::IndexMap;

use crate::address::{Kind, Name};
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::names::{joined, noun, plural};
use crate::refactor::text::comments_of;
use crate::semantic::{Declaration, Definition, Module, Role, Schemas, Subject, Usage, name_of};
use crate::syntax::expr::{Access, By, Expr};
use crate::syntax::make::{self, For, Fragment};

/// How much of a block goes through. A key never does: the instance may not exist, and only the
/// code that asks for it knows whether that matters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::refactor) enum BlockPart<'c> {
    Whole,
    /// Nothing is read. It is there for `depends_on`.
    Order,
    Attribute(&'c str),
    /// An attribute of each instance, by key.
    OfEach(&'c str),
    /// An attribute of a block that `count` switches, where the switch is sure to be on.
    OfOnly(&'c str),
}

pub(in crate::refactor) struct Port<'c> {
    /// `None` for `path.module`.
    pub definition: Option<Definition>,
    pub block: Option<Declaration<'c>>,
    pub part: BlockPart<'c>,
    pub usages: Vec<Usage<'c>>,
}

#[derive(Default)]
pub(in crate::refactor) struct Ports<'c>(IndexMap<(Subject<'c>, BlockPart<'c>), Port<'c>>);

impl<'c> Ports<'c> {
    pub(in crate::refactor) fn add(
        &mut self,
        module: &'c Module,
        schemas: &Schemas,
        usage: Usage<'c>,
    ) -> Result<(), Refusal> {
        let definition = usage.reference.definition().cloned();
        if matches!(usage.role, Role::ReplaceTriggeredBy | Role::ActionTrigger) {
            let message = format!("{} cannot name a block of another module", usage.attribute.name);
            let reason = Diagnostic::refusal(Reason::NoEquivalent, message)
                .at(usage.file.locate(usage.reference.span()));
            return Err(reason.help("move both blocks, or neither").into());
        }
        let block = usage.reference.block().and_then(|name| module.declaration(name));
        let part =
            block.map_or(BlockPart::Whole, |block| part_read(module, schemas, block, &usage));
        let entry = self.0.entry((usage.reference.subject.clone(), part));
        entry.or_insert(Port { definition, block, part, usages: Vec::new() }).usages.push(usage);
        Ok(())
    }

    /// Variables come first, and so keep their names.
    pub(in crate::refactor) fn sorted(self) -> Vec<Port<'c>> {
        let mut ports: Vec<_> = self.0.into_values().collect();
        ports.sort_by_key(|port| match port.definition {
            Some(Definition::Variable(_)) => 0,
            Some(Definition::Local(_)) => 1,
            _ => 2 + u8::from(port.part == BlockPart::Order),
        });
        ports
    }
}

fn part_read<'c>(
    module: &'c Module,
    schemas: &Schemas,
    block: Declaration<'c>,
    usage: &Usage<'c>,
) -> BlockPart<'c> {
    let (reference, is_repeated) = (&usage.reference, block.repetition().is_some());
    let picks = reference.rest.first().map(|access| &access.by);
    // `one` gives null for no instance, and marks all of a value if a part of it is sensitive.
    let is_only = |name| {
        reference.key().and_then(Expr::as_index) == Some(0)
            && module.is_on_at(block, usage)
            && schemas.type_of(block.name, name).is_some_and(|ty| ty.is_primitive())
    };
    match (picks, reference.attribute()) {
        // OpenTofu's `enabled` can make the block null.
        _ if block.enabled().is_some() && usage.role == Role::Value => BlockPart::Whole,
        (Some(By::Attribute(name)), _) if !is_repeated => BlockPart::Attribute(name),
        _ if usage.role == Role::DependsOn => BlockPart::Order,
        (Some(By::Index(_)), Some(name)) if is_only(name) => BlockPart::OfOnly(name),
        (Some(By::Index(_)), Some(name)) if is_repeated => BlockPart::OfEach(name),
        (Some(By::Splat | By::LegacySplat), Some(name)) if block.count().is_some() => {
            BlockPart::OfEach(name)
        }
        _ => BlockPart::Whole,
    }
}

impl Port<'_> {
    pub(in crate::refactor) fn attribute(&self) -> Option<&str> {
        match self.part {
            BlockPart::Attribute(name) | BlockPart::OfEach(name) | BlockPart::OfOnly(name) => {
                Some(name)
            }
            BlockPart::Whole | BlockPart::Order => None,
        }
    }

    pub(in crate::refactor) fn is_for_order(&self) -> bool {
        self.part == BlockPart::Order
    }

    /// How many accesses of a usage it stands for.
    pub(in crate::refactor) fn accesses_taken(&self) -> usize {
        match self.part {
            BlockPart::Whole | BlockPart::Order => 0,
            BlockPart::Attribute(_) => 1,
            BlockPart::OfEach(_) | BlockPart::OfOnly(_) => 2,
        }
    }

    pub(in crate::refactor) fn is_counted(&self) -> bool {
        self.block.is_some_and(|block| block.count().is_some())
    }

    /// What goes through, where its definition is called `name`.
    pub(in crate::refactor) fn value(&self, name: Option<&Definition>) -> Fragment {
        let name = name.map_or_else(|| make::name("path.module"), make::name);
        match self.part {
            BlockPart::Whole | BlockPart::Order => name,
            BlockPart::Attribute(attribute) => name.attribute(attribute),
            BlockPart::OfOnly(attribute) => make::call("one", [&name.splat(&[attribute])]),
            BlockPart::OfEach(attribute) if self.is_counted() => name.splat(&[attribute]),
            BlockPart::OfEach(attribute) => For::new("key, item", &name)
                .object(&make::name("key"), &make::name("item").attribute(attribute)),
        }
    }

    /// Makes one of its usages read `port` instead.
    pub(in crate::refactor) fn edits(&self, usage: &Usage<'_>, port: &str) -> Vec<Edit> {
        let reference = &usage.reference;
        let up_to = |access: &Access| reference.span().start..access.span.end;
        let goes_on = |rest| Access::split_splat(rest).is_none_or(|(each, _)| each.len() > 1);
        match (self.part, reference.rest) {
            (BlockPart::Order, _) => vec![Edit::new(reference.expr.span.clone(), port)],
            (BlockPart::OfEach(_), [_, attribute, ..]) if goes_on(reference.rest) => {
                vec![Edit::new(reference.span(), port), Edit::new(attribute.span.clone(), "")]
            }
            (BlockPart::Attribute(_), [attribute, ..])
            | (BlockPart::OfEach(_) | BlockPart::OfOnly(_), [_, attribute, ..]) => {
                vec![Edit::new(up_to(attribute), port)]
            }
            _ => vec![Edit::new(reference.span(), port)],
        }
    }

    /// Names for it, the best first.
    pub(in crate::refactor) fn names(&self, name: Option<&Definition>) -> Vec<String> {
        match name {
            Some(Definition::Block(block)) => self.names_after(block),
            Some(Definition::Variable(own) | Definition::Local(own)) => {
                vec![own.to_string(), joined(own, "value")]
            }
            _ => vec!["base_path".to_owned()],
        }
    }

    fn names_after(&self, block: &Name) -> Vec<String> {
        let attribute = self.attribute().unwrap_or_default();
        let in_full = joined(&block.type_name, &block.label);
        // An output is named for its callers already, unless it says as little as `id`.
        let output = (block.kind == Kind::Module && attribute.contains('_')).then(String::new);
        let is_many = matches!(self.part, BlockPart::Whole | BlockPart::OfEach(_))
            && self.block.is_some_and(|block| block.repetition().is_some());
        let names = output.into_iter().chain([noun(block), in_full]);
        let names = names.map(|noun| joined(&noun, attribute));
        names.map(|name| if is_many { plural(&name) } else { name }).collect()
    }

    pub(in crate::refactor) fn description(
        &self,
        module: &Module,
        name: Option<&Definition>,
    ) -> String {
        let Some(name) = name else { return "The folder of the calling module.".to_owned() };
        let Some(block) = self.block else {
            return self.comment(module).unwrap_or_else(|| self.purpose());
        };
        match self.part {
            BlockPart::Whole if block.repetition().is_some() => format!("The instances of {name}."),
            BlockPart::Whole => format!("The attributes of {name}."),
            BlockPart::Order => format!("For depends_on: ready once {name} is."),
            BlockPart::Attribute(attribute) => format!("The {attribute} of {name}."),
            BlockPart::OfOnly(attribute) => {
                format!("The {attribute} of {name}, or null if there is none.")
            }
            BlockPart::OfEach(attribute) => format!("The {attribute} of each {name}."),
        }
    }

    /// What the comment on a local says, if it is one short line.
    fn comment(&self, module: &Module) -> Option<String> {
        const LONGEST: usize = 100;
        let Some(Definition::Local(name)) = &self.definition else { return None };
        let (file, _, local) = module.local_attribute(name)?;
        let comments = comments_of(file, &local.span, Some(&local.value.span));
        let text = comments.trim_start_matches(['#', '/', ' ']).trim_end();
        let is_sentence =
            text.starts_with(char::is_uppercase) && !text.contains('\n') && text.len() <= LONGEST;
        is_sentence.then(|| text.to_owned())
    }

    /// What a variable or a local is for, going by its first usage.
    fn purpose(&self) -> String {
        let Some(usage) = self.usages.first() else { return String::new() };
        let (argument, others) =
            (&usage.attribute.name, if self.usages.len() > 1 { ", among others" } else { "" });
        let is_all = usage.scope.ancestors.is_empty() && usage.reference.rest.is_empty();
        match name_of(usage.top) {
            Some(block) if usage.is_in_repetition() => format!("Decides the instances of {block}."),
            Some(block) if is_all => format!("The {argument} of {block}{others}."),
            Some(block) => format!("Goes into the {argument} of {block}{others}."),
            None if usage.top.keyword == "locals" => format!("Goes into local.{argument}{others}."),
            None => format!(
                "Goes into {} {}{others}.",
                usage.top.keyword,
                usage.top.labels.first().map_or("blocks", |label| label)
            ),
        }
    }
}
