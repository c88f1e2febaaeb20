//! What the code alone says of the type of an expression, whatever the inputs are.

use std::sync::Arc;

use super::eval::{Evaluator, Inputs, Type, Value};
use super::{Config, Content, Definition, Merged, Module, Reference, Returns, Signature};
use crate::address::{Name, Step};
use crate::syntax::expr::{Access, Expr, Form};

/// The exact type of an expression of the top module, with unresolved parts where the code does
/// not fix it. `block` is the one whose `each` and `count` are meant.
pub(crate) fn type_of(config: &Config, block: Option<&Arc<Name>>, expr: &Expr) -> Type {
    let evaluator = Evaluator::new(config).with_inputs(Inputs::unknown());
    let instance = Vec::from_iter(block.map(|name| Step { name: name.clone(), key: None }));
    Type::of(&evaluator.evaluate_in(expr, &instance))
}

/// What `for`, `for_each` and an index tell apart. It is known more often than the exact type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CollectionKind {
    /// Or a tuple.
    List,
    Set,
    /// Or an object.
    Map,
    /// `length` takes a string too.
    Text,
}

impl CollectionKind {
    pub(crate) fn of_type(ty: &Type) -> Option<Self> {
        match ty {
            Type::List(_) | Type::Tuple(_) => Some(Self::List),
            Type::Set(_) => Some(Self::Set),
            Type::Map(_) | Type::Object(_) => Some(Self::Map),
            Type::String => Some(Self::Text),
            _ => None,
        }
    }

    pub(crate) fn of_value(value: &Value) -> Option<Self> {
        match value {
            Value::List(list) if list.is_set() => Some(Self::Set),
            Value::List(_) => Some(Self::List),
            Value::Map(_) => Some(Self::Map),
            Value::Text(_) => Some(Self::Text),
            _ => None,
        }
    }
}

impl Merged<'_> {
    /// The `type` of a variable or an output. `None` if it has none.
    pub(crate) fn declared_type(self) -> Option<Type> {
        self.value("type").map(Type::of_constraint)
    }
}

impl Module {
    /// The declared type of a variable or of a part of one, as in `var.network.zones`.
    pub(crate) fn declared_type(&self, reference: &Expr) -> Option<Type> {
        let (name, accesses) = reference.bare().member_of("var")?;
        let whole = self.variable(name)?.declared_type()?;
        accesses.iter().try_fold(whole, |ty, access| match ty {
            _ if access.is_splat() => None,
            Type::Object(fields) => Some(fields.get(access.fixed_name()?)?.ty.clone()),
            Type::Map(element) | Type::List(element) => Some((*element).clone()),
            _ => None,
        })
    }

    /// List, set or map? A variable with no type is taken to be of the kind of its default, if
    /// that has items. `None` where the code does not say.
    pub(crate) fn collection_kind(&self, expr: &Expr) -> Option<CollectionKind> {
        // Locals can refer to each other in a circle, or double at each step.
        const MAX_DEPTH: usize = 8;
        self.kind_within(expr, MAX_DEPTH)
    }

    fn kind_within(&self, expr: &Expr, depth: usize) -> Option<CollectionKind> {
        let expr = self.follow(expr);
        let inner = |part: &Expr| self.kind_within(part, depth.checked_sub(1)?);
        let either = |choices: &[Expr]| {
            let mut kinds = choices.iter().map(inner);
            let first = kinds.next()??;
            kinds.all(|kind| kind == Some(first)).then_some(first)
        };
        match &expr.form {
            Form::Text(_) | Form::Template(_) => Some(CollectionKind::Text),
            Form::Loop(parts) if parts.joins => Some(CollectionKind::Text),
            Form::Object(_) => Some(CollectionKind::Map),
            Form::Loop(parts) if parts.new_key.is_some() => Some(CollectionKind::Map),
            Form::List(_) | Form::Loop(_) => Some(CollectionKind::List),
            // `[]` takes the type of the other arm, which may be a set.
            Form::Conditional(parts) => match &parts[1..] {
                [empty, other] | [other, empty] if is_empty_list(empty) => inner(other),
                arms => either(arms),
            },
            Form::Call(function, arguments) => {
                let signature = Signature::of(function);
                match signature.returns {
                    Returns::List | Returns::Strings => Some(CollectionKind::List),
                    Returns::Set => Some(CollectionKind::Set),
                    Returns::Map => Some(CollectionKind::Map),
                    Returns::String => Some(CollectionKind::Text),
                    Returns::Varying if signature.content == Content::OneArgument => {
                        either(arguments)
                    }
                    Returns::Varying | Returns::Number | Returns::Bool => None,
                }
            }
            Form::Traversal(_, accesses) if ends_in_splat(accesses) => Some(CollectionKind::List),
            Form::Traversal(..) if let Some(ty) = self.declared_type(expr) => {
                CollectionKind::of_type(&ty)
            }
            _ => match Reference::of(expr).filter(|whole| whole.rest.is_empty())?.definition()? {
                Definition::Variable(name) => {
                    let default = self.variable(name)?.value("default")?;
                    inner(Some(default).filter(|default| !default.children().is_empty())?)
                }
                Definition::Block(name) => {
                    let block = self.declaration(name)?;
                    let counted = block.count().map(|_| CollectionKind::List);
                    counted.or(block.for_each().map(|_| CollectionKind::Map))
                }
                _ => None,
            },
        }
    }
}

fn is_empty_list(expr: &Expr) -> bool {
    matches!(&expr.bare().form, Form::List(items) if items.is_empty())
}

fn ends_in_splat(accesses: &[Access]) -> bool {
    (0..accesses.len())
        .any(|at| Access::split_splat(&accesses[at..]).is_some_and(|(_, after)| after.is_empty()))
}
