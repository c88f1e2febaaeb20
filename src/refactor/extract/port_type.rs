//! The `type` of a new variable: the closest that changes no value for any of its usages.

use super::ports::{BlockPart, Port};
use crate::address::Kind;
use crate::refactor::boundary::{literal, path_of};
use crate::semantic::eval::Type;
use crate::semantic::{
    Config, Declaration, Demand, Demands, Role, Schemas, Usage, name_of, type_of,
};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::Fragment;

/// `config` is the module that has the usages. `None` where only `any` is safe.
pub(super) fn constraint(
    port: &Port<'_>,
    config: &Config,
    schemas: &Schemas,
    demands: &Demands<'_>,
) -> Option<Fragment> {
    let values: Vec<_> = port.usages.iter().filter(|usage| usage.role == Role::Value).collect();
    let taken = |usage: &Usage<'_>| port.accesses_taken().min(usage.reference.rest.len());
    let goes_on = values.iter().any(|usage| usage.reference.rest.len() > taken(usage));
    let block = port.block.filter(|block| block.name.kind != Kind::Module);
    let attribute =
        block.zip(port.attribute()).and_then(|(block, name)| schemas.type_of(block.name, name));
    let attribute = attribute.filter(|ty| !(goes_on && ty.is_primitive()));
    let own = match port.part {
        BlockPart::Order => return None,
        BlockPart::OfEach(_) => {
            let takes_all = values.iter().copied().filter(|usage| usage.reference.key().is_none());
            let collection = if port.is_counted() { Type::List } else { Type::Map };
            return literal::constraint(&collection(attribute?.into()))
                .filter(|_| demands.of_usages(takes_all) < Demand::Exact);
        }
        _ => attribute.unwrap_or_else(|| {
            port.value(port.definition.as_ref())
                .expr()
                .map(|value| type_of(config, None, &value))
                .unwrap_or_default()
        }),
    };
    // Whatever is added to a literal later is converted too, so that must not show.
    let is_converted = demands.of_usages(values.iter().copied()) == Demand::Converted;
    let asked = || {
        let mut types = values.iter().map(|usage| converted_to(config, schemas, usage));
        types.next()?.filter(|first| !goes_on && types.all(|ty| ty.as_ref() == Some(first)))
    };
    let closest = [Some(own.clone()), as_collection(&own).filter(|_| is_converted), asked()];
    closest.iter().flatten().find_map(literal::constraint)
}

/// The list or map that a tuple or an object with one kind of element could be.
fn as_collection(ty: &Type) -> Option<Type> {
    let common = |types: Vec<&Type>| {
        let first = types.first().filter(|first| first.is_primitive())?;
        types.iter().all(|ty| ty == first).then(|| Type::clone(first).into())
    };
    match ty {
        Type::Tuple(items) => common(items.iter().collect()).map(Type::List),
        Type::Object(fields) => {
            common(fields.values().map(|field| &field.ty).collect()).map(Type::Map)
        }
        _ => None,
    }
}

/// The type that a template, a provider or a module converts the value to as soon as it gets it.
fn converted_to(config: &Config, schemas: &Schemas, usage: &Usage<'_>) -> Option<Type> {
    let around = &usage.scope.ancestors;
    if matches!(around.last().map(|parent| &parent.form), Some(Form::Template(parts)) if parts.len() > 1)
    {
        return (!usage.is_in_try()).then_some(Type::String);
    }
    let (owner, name) = (name_of(usage.top)?, usage.attribute.name.as_str());
    let argument = match config.descend(&path_of(&owner)) {
        _ if !Declaration::is_argument(name) => return None,
        Some(called) => called.module.variable(name)?.declared_type()?,
        None => {
            let nested = usage.nested.iter().filter(|block| block.keyword != "content");
            schemas
                .attribute(&owner, &nested.map(|block| block.fills()).collect::<Vec<_>>(), name)?
                .simple_type()?
        }
    };
    let is_merge =
        |outer: &&Expr| outer.call("merge").is_some() && matches!(argument, Type::Map(_));
    match (&around[..], &argument) {
        ([list], Type::List(of) | Type::Set(of)) if matches!(list.form, Form::List(_)) => {
            Some(Type::clone(of))
        }
        _ => around.iter().all(is_merge).then_some(argument),
    }
}
