//! A port is one variable or output, and the references that cross a module call through it.

use indexmap::IndexMap;

use crate::address::{Kind, Name};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::names::{joined, noun, plural};
use crate::refactor::boundary::phrase;
use crate::refactor::boundary::typing::{self, Types};
use crate::semantic::eval::Type;
use crate::semantic::{Declaration, Definition, Module, Role, Subject, Usage};
use crate::syntax::expr::{Access, By, Expr};

/// How much of a block goes through. A key never does: the instance may not exist, and only the
/// code that asks for it knows whether that matters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part<'c> {
    Whole,
    /// Nothing is read. It is there for `depends_on`.
    Order,
    Attribute(&'c str),
    /// An attribute of each instance, by key.
    OfEach(&'c str),
    /// An attribute of a block that `count` switches on or off.
    OfOnly(&'c str),
}

pub(super) struct Port<'c> {
    /// `None` for `path.module`.
    pub definition: Option<Definition>,
    block: Option<Declaration<'c>>,
    part: Part<'c>,
    pub usages: Vec<Usage<'c>>,
}

#[derive(Default)]
pub(super) struct Ports<'c>(IndexMap<(Subject<'c>, Part<'c>), Port<'c>>);

impl<'c> Ports<'c> {
    pub(super) fn add(&mut self, module: &'c Module, usage: Usage<'c>) -> Result<(), Refusal> {
        let definition = usage.reference.definition().cloned();
        if usage.role == Role::ReplaceTriggeredBy {
            let reason =
                Refusal::reason("replace_triggered_by cannot name a resource of another module");
            let location = usage.file.locate(usage.reference.span());
            return Err(reason.at(location).help("move both resources, or neither").into());
        }
        let block = usage.reference.block().and_then(|name| module.declaration(name));
        let part = block.map_or(Part::Whole, |block| part_read(module, block, &usage));
        let entry = self.0.entry((usage.reference.subject.clone(), part));
        entry.or_insert(Port { definition, block, part, usages: Vec::new() }).usages.push(usage);
        Ok(())
    }

    /// Variables come first, and so keep their names.
    pub(super) fn sorted(self) -> Vec<Port<'c>> {
        let mut ports: Vec<_> = self.0.into_values().collect();
        ports.sort_by_key(|port| match port.definition {
            Some(Definition::Variable(_)) => 0,
            Some(Definition::Local(_)) => 1,
            _ => 2 + u8::from(port.part == Part::Order),
        });
        ports
    }
}

fn part_read<'c>(module: &'c Module, block: Declaration<'c>, usage: &Usage<'c>) -> Part<'c> {
    let (reference, is_repeated) = (&usage.reference, block.repetition().is_some());
    let picks = reference.rest.first().map(|access| &access.by);
    let is_tried = |around: &&Expr| around.call("try").or(around.call("can")).is_some();
    let is_only = reference.key().and_then(Expr::as_index) == Some(0)
        && module.is_switch(block)
        && !usage.scope.ancestors.iter().any(is_tried);
    match (picks, reference.attribute()) {
        // OpenTofu's `enabled` can make the block null.
        _ if block.body.lifecycle("enabled").is_some() && usage.role == Role::Value => Part::Whole,
        (Some(By::Attribute(name)), _) if !is_repeated => Part::Attribute(name),
        _ if usage.role == Role::DependsOn => Part::Order,
        (Some(By::Index(_)), Some(name)) if is_only => Part::OfOnly(name),
        (Some(By::Index(_)), Some(name)) if is_repeated => Part::OfEach(name),
        (Some(By::Splat | By::LegacySplat), Some(name)) if block.count().is_some() => {
            Part::OfEach(name)
        }
        _ => Part::Whole,
    }
}

impl Port<'_> {
    fn attribute(&self) -> Option<&str> {
        match self.part {
            Part::Attribute(name) | Part::OfEach(name) | Part::OfOnly(name) => Some(name),
            Part::Whole | Part::Order => None,
        }
    }

    pub(super) fn is_for_order(&self) -> bool {
        self.part == Part::Order
    }

    fn is_counted(&self) -> bool {
        self.block.is_some_and(|block| block.count().is_some())
    }

    /// What goes through, where its definition is called `name`.
    pub(super) fn value(&self, name: Option<&Definition>) -> String {
        let name = name.map_or_else(|| "path.module".to_owned(), ToString::to_string);
        match self.part {
            Part::Whole | Part::Order => name,
            Part::Attribute(attribute) => format!("{name}.{attribute}"),
            Part::OfOnly(attribute) => format!("one({name}[*].{attribute})"),
            Part::OfEach(attribute) if self.is_counted() => format!("{name}[*].{attribute}"),
            Part::OfEach(attribute) => {
                format!("{{ for key, item in {name} : key => item.{attribute} }}")
            }
        }
    }

    /// Makes one of its usages read `port` instead.
    pub(super) fn edits(&self, usage: &Usage<'_>, port: &str) -> Vec<Edit> {
        let reference = &usage.reference;
        let up_to = |access: &Access| reference.span().start..access.span.end;
        let goes_on = |rest| Access::split_splat(rest).is_none_or(|(each, _)| each.len() > 1);
        match (self.part, reference.rest) {
            (Part::Order, _) => vec![Edit::new(reference.expr.span.clone(), port)],
            (Part::OfEach(_), [_, attribute, ..]) if goes_on(reference.rest) => {
                vec![Edit::new(reference.span(), port), Edit::new(attribute.span.clone(), "")]
            }
            (Part::Attribute(_), [attribute, ..])
            | (Part::OfEach(_) | Part::OfOnly(_), [_, attribute, ..]) => {
                vec![Edit::new(up_to(attribute), port)]
            }
            _ => vec![Edit::new(reference.span(), port)],
        }
    }

    /// Names for it, the best first.
    pub(super) fn names(&self, name: Option<&Definition>) -> Vec<String> {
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
        let is_many = matches!(self.part, Part::Whole | Part::OfEach(_))
            && self.block.is_some_and(|block| block.repetition().is_some());
        let names = output.into_iter().chain([noun(block), in_full]);
        let names = names.map(|noun| joined(&noun, attribute));
        names.map(|name| if is_many { plural(&name) } else { name }).collect()
    }

    /// `None` where it would only repeat the name.
    pub(super) fn description(&self, name: Option<&Definition>) -> Option<String> {
        let Some(name) = name else { return Some("The folder of the calling module.".to_owned()) };
        let is_repeated = self.block?.repetition().is_some();
        Some(match self.part {
            Part::Whole if is_repeated => format!("The instances of {name}."),
            Part::Whole => format!("The attributes of {name}."),
            Part::Order => format!("For depends_on: ready once {name} is."),
            Part::Attribute(attribute) => format!("The {attribute} of {name}."),
            Part::OfOnly(attribute) => {
                format!("The {attribute} of {name}, or null if there is none.")
            }
            Part::OfEach(attribute) => format!("The {attribute} of each {name}."),
        })
    }

    /// The closest type that changes nothing for any of its usages.
    pub(super) fn constraint(&self, types: &Types<'_>) -> Option<String> {
        let attribute = self.block.zip(self.attribute());
        let is_string = attribute.is_some_and(|(block, name)| typing::is_string(block.name, name));
        let is_blind = self.usages.iter().all(|usage| {
            self.is_indexed(usage)
                || usage.role != Role::Value
                || typing::takes_any_collection(usage)
        });
        let ty = match self.part {
            Part::OfEach(_) if !is_string || !is_blind => return None,
            Part::OfEach(_) if self.is_counted() => Type::List(Type::String.into()),
            Part::OfEach(_) => Type::Map(Type::String.into()),
            _ if is_string => Type::String,
            _ => types.of(&phrase::read(&self.value(self.definition.as_ref()))?),
        };
        typing::constraint(&typing::as_collection(&ty).filter(|_| is_blind).unwrap_or(ty))
    }

    /// Whether a usage takes one element of what goes through.
    fn is_indexed(&self, usage: &Usage<'_>) -> bool {
        let next = usage.reference.rest.get(usize::from(matches!(self.part, Part::Attribute(_))));
        next.is_some_and(|access| matches!(access.by, By::Index(_) | By::Attribute(_)))
    }

    /// Whether marking all of it changes nothing.
    pub(super) fn is_sensitive(&self, module: &Module) -> bool {
        match self.block.zip(self.attribute()) {
            Some((block, attribute)) => {
                let is_one =
                    |usage| !matches!(self.part, Part::OfEach(_)) || self.is_indexed(usage);
                typing::is_secret(block.name, attribute) && self.usages.iter().all(is_one)
            }
            None => phrase::read(&self.value(self.definition.as_ref()))
                .is_some_and(|value| typing::is_sensitive(module, &value)),
        }
    }

    /// Whether a plan may know it before its resource exists.
    pub(super) fn is_known_early(&self) -> bool {
        let resource = self.block.filter(|block| block.name.kind == Kind::Managed);
        resource.is_some_and(|block| self.attribute().is_none_or(|name| block.sets(name)))
    }
}
