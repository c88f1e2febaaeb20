//! How much of a value's type can show in what is made from it.

use std::cell::RefCell;
use std::ptr;

use foldhash::HashMap;

use super::eval::Type;
use super::{
    Config, Content, Declaration, Definition, Returns, Signature, Subject, Usage, name_of,
    usages_in,
};
use crate::address::{Kind, Step};
use crate::syntax::expr::{BinaryOperator, Expr, Form};
use crate::syntax::{Attribute, Block, File};

/// From the least.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    /// A provider's schema or a template converts it, so `80` does for `"80"` too.
    #[default]
    Converted,
    /// As in `jsonencode`: a tuple does for a list, and any null or empty list for another.
    Content,
    /// As in the `input` of `terraform_data`, where another type is a change to the object.
    Exact,
}

impl Demand {
    /// What is asked of `part`, which lies directly inside an expression of which this is asked.
    pub(crate) fn of_part(self, whole: &Expr, part: &Expr) -> Self {
        match &whole.form {
            Form::Template(parts) if parts.len() > 1 => Self::Converted,
            Form::Object(entries) if entries.iter().any(|(key, _)| ptr::eq(key, part)) => {
                Self::Converted
            }
            Form::Traversal(base, _) if !ptr::eq(&raw const **base, part) => Self::Converted,
            Form::Binary(BinaryOperator::Eq | BinaryOperator::NotEq, sides) => {
                match sides[usize::from(ptr::eq(&raw const sides[0], part))].bare().form {
                    Form::Null => Self::Converted,
                    Form::Text(_) | Form::Number(_) | Form::Bool(_) => Self::Content,
                    _ => Self::Exact,
                }
            }
            Form::Unary(..) | Form::Binary(..) => Self::Converted,
            Form::Conditional(parts) if ptr::eq(&raw const parts[0], part) => Self::Converted,
            Form::Conditional(parts) => self.unified_with(&parts[1..], part),
            Form::Loop(parts) if ptr::eq(&raw const parts.collection, part) => {
                let uses =
                    |inner: &Expr| self.of_part(whole, inner).of_name(&parts.value_name, inner);
                parts.inside().map(uses).fold(Self::Content, Ord::max)
            }
            Form::Loop(parts) if parts.joins || !ptr::eq(&raw const parts.body, part) => {
                Self::Converted
            }
            Form::Call(function, arguments) => self.of_argument(function, arguments, part),
            _ => self,
        }
    }

    fn of_argument(self, function: &str, arguments: &[Expr], part: &Expr) -> Self {
        let signature = Signature::of(function);
        let shows_types = function.starts_with("format") || function.ends_with("encode");
        match (signature.returns, signature.content) {
            (Returns::String | Returns::Strings, _) if !shows_types => Self::Converted,
            (Returns::String | Returns::Strings | Returns::Number | Returns::Bool, _)
            | (_, Content::Keys) => Self::Content,
            // `lookup` converts its default to the type of a map's elements.
            _ if function == "lookup" => self.unified_with(arguments, part),
            _ if function.starts_with("coalesce") => self.unified_with(arguments, part),
            (Returns::Set, _) | (_, Content::Computed) => self.max(Self::Content),
            _ if signature.is_distinct => self.max(Self::Content),
            _ => self,
        }
    }

    /// The type of one of several choices has a say in the value of the others: `c ? 1 : ""`.
    fn unified_with(self, choices: &[Expr], part: &Expr) -> Self {
        let is_immune = |other: &Expr| match &other.bare().form {
            Form::Null | Form::Text(_) | Form::Template(_) => true,
            Form::List(_) | Form::Object(_) => other.bare().children().is_empty(),
            _ => ptr::eq(other, part),
        };
        if self == Self::Content && !choices.iter().all(is_immune) { Self::Exact } else { self }
    }

    /// The most that an expression, of which this is asked, asks of a loop's variable.
    fn of_name(self, name: &str, expr: &Expr) -> Self {
        let own = if expr.root() == Some(name) { self } else { Self::Converted };
        let parts = expr.children().into_iter();
        parts.map(|part| self.of_part(expr, part).of_name(name, part)).fold(own, Ord::max)
    }
}

/// What the code of one module asks of its values.
pub(crate) struct Demands<'c> {
    config: &'c Config,
    /// What the caller asks of each output that it reads. `None` if any caller may come.
    outputs: Option<HashMap<String, Demand>>,
    known: RefCell<HashMap<Definition, Demand>>,
}

impl<'c> Demands<'c> {
    pub(crate) fn new(config: &'c Config) -> Self {
        Self { config, outputs: None, known: RefCell::default() }
    }

    /// For the module of one of this module's calls, as that call uses it.
    pub(crate) fn inside<'i>(&self, call: Declaration<'_>, called: &'i Config) -> Demands<'i> {
        let mut outputs = HashMap::<String, Demand>::default();
        for read in self.config.module.output_reads(call) {
            let demand = self.of_usage(&read.usage);
            let names = called.module.output_names();
            for name in names.filter(|name| read.name().is_none_or(|read| read == *name)) {
                let most = outputs.entry(name.to_owned()).or_default();
                *most = demand.max(*most);
            }
        }
        Demands { outputs: Some(outputs), ..Demands::new(called) }
    }

    pub(crate) fn of_usage(&self, usage: &Usage<'_>) -> Demand {
        let whole = self.of_attribute(usage.file, usage.top, &usage.nested, usage.attribute);
        let around: Vec<_> = usage.enclosing().collect();
        around.into_iter().rfold(whole, |demand, (outer, part)| demand.of_part(outer, part))
    }

    pub(crate) fn of_usages<'u>(&self, usages: impl IntoIterator<Item = &'u Usage<'u>>) -> Demand {
        usages.into_iter().map(|usage| self.of_usage(usage)).max().unwrap_or_default()
    }

    /// The most that any usage asks of a variable or a local.
    pub(crate) fn of_definition(&self, definition: &Definition) -> Demand {
        if let Some(&known) = self.known.borrow().get(definition) {
            return known;
        }
        // Locals that refer to each other in a circle find this.
        self.known.borrow_mut().insert(definition.clone(), Demand::Exact);
        let demand = self.of_usages(&self.config.module.usages(definition));
        self.known.borrow_mut().insert(definition.clone(), demand);
        demand
    }

    pub(crate) fn of_output(&self, name: &str) -> Demand {
        self.outputs
            .as_ref()
            .map_or(Demand::Exact, |read| read.get(name).copied().unwrap_or_default())
    }

    /// What is asked of the value of an attribute, which stands in `nested` blocks of `top`.
    pub(crate) fn of_attribute(
        &self,
        file: &File,
        top: &Block,
        nested: &[&Block],
        attribute: &Attribute,
    ) -> Demand {
        let (name, innermost) = (attribute.name.as_str(), nested.last());
        let is_for_the_engine = |block: &&Block| {
            !Declaration::is_argument(&block.keyword)
                || matches!(&*block.keyword, "validation" | "precondition" | "assert")
        };
        match (top.keyword.as_str(), name, name_of(top)) {
            ("locals", ..) => self.of_definition(&Definition::Local(name.into())),
            (_, "for_each", _) if let Some(iterator) = innermost.and_then(|b| b.iterator()) => {
                self.of_iterator(file, top, nested, iterator).max(Demand::Content)
            }
            (_, "for_each", _) if nested.is_empty() => {
                let mut uses = usages_in(file, top);
                uses.retain(|usage| {
                    usage.reference.subject == Subject::EachValue && !usage.is_in_repetition()
                });
                self.of_usages(&uses).max(Demand::Content)
            }
            _ if nested.first().is_some_and(is_for_the_engine) => Demand::Converted,
            (_, "count" | "depends_on", _) | ("provider" | "import", ..) => Demand::Converted,
            ("output", ..) => top.labels.first().map_or(Demand::Exact, |own| self.of_output(own)),
            ("module", _, Some(call)) => self.of_argument(&Step { name: call, key: None }, name),
            (.., Some(block))
                if block.kind != Kind::Module && !takes_any_type(&block.type_name) =>
            {
                Demand::Converted
            }
            _ => Demand::Exact,
        }
    }

    /// What the content of the innermost of `nested` asks of the iterator of a `dynamic` block.
    fn of_iterator(&self, file: &File, top: &Block, nested: &[&Block], iterator: &str) -> Demand {
        let inner = nested.last().into_iter().flat_map(|block| &block.body.blocks);
        let demands = inner.map(|block| {
            let nested = [nested, &[block]].concat();
            let own = block.body.attributes.iter().map(|attribute| {
                self.of_attribute(file, top, &nested, attribute).of_name(iterator, &attribute.value)
            });
            own.fold(self.of_iterator(file, top, &nested, iterator), Ord::max)
        });
        demands.max().unwrap_or_default()
    }

    fn of_argument(&self, call: &Step, name: &str) -> Demand {
        let Some(called) = self.config.descend(std::slice::from_ref(call)) else {
            return Demand::Exact;
        };
        match called.module.variable(name).and_then(super::Merged::declared_type) {
            Some(Type::String) => Demand::Converted,
            Some(Type::List(of) | Type::Set(of) | Type::Map(of)) if *of == Type::String => {
                Demand::Converted
            }
            Some(ty) if ty.is_exact() => Demand::Content,
            _ => Demands::new(called).of_definition(&Definition::Variable(name.into())),
        }
    }
}

/// The types whose arguments the schema leaves open.
fn takes_any_type(type_name: &str) -> bool {
    matches!(type_name, "terraform_data" | "terraform_remote_state" | "kubernetes_manifest")
        || type_name.starts_with("azapi_")
}
