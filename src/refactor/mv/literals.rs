//! Follows the keys of a collection back to where they are written.

use smol_str::SmolStr;

use crate::address::Key;
use crate::semantic::{CollectionKind, Definition, Module, Reference, Signature};
use crate::syntax::File;
use crate::syntax::expr::{Expr, Form, Loop};

/// Something named that has keys: a block with `for_each`, a local, or a member of a local.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct KeyedValue {
    pub definition: Definition,
    pub members: Vec<SmolStr>,
}

impl KeyedValue {
    pub(super) fn whole(definition: Definition) -> Self {
        Self { definition, members: Vec::new() }
    }

    /// What a reference names with the first of its accesses, if those are fixed.
    pub(super) fn named(reference: &Reference<'_>, accesses: usize) -> Option<Self> {
        let members =
            reference.rest.get(..accesses)?.iter().map(|by| by.fixed_name().map(SmolStr::from));
        let members = members.collect::<Option<_>>()?;
        Some(Self { definition: reference.definition()?.clone(), members })
    }

    /// The expression that gives it its keys.
    pub(super) fn value<'m>(&self, module: &'m Module) -> Option<(&'m File, &'m Expr)> {
        match &self.definition {
            Definition::Block(name) if self.members.is_empty() => {
                let (file, for_each) = module.declaration(name)?.body.attribute("for_each")?;
                Some((file, &for_each.value))
            }
            Definition::Local(name) => self.members.iter().try_fold(
                module.local_in_file(name)?,
                |(file, value), member| {
                    let Form::Object(entries) = &value.bare().form else { return None };
                    let entry = entries.iter().find(|(key, _)| key.as_text() == Some(member))?;
                    Some((file, &entry.1))
                },
            ),
            _ => None,
        }
    }
}

/// One thing on the way from a collection to its keys.
pub(super) enum KeySource<'m> {
    /// The key of an entry of an object.
    Entry(&'m File, &'m Expr),
    /// An item of a list.
    Item(&'m File, &'m Expr),
    /// The keys pass through it. Its own sources follow.
    Named(KeyedValue),
    /// A loop that keeps the keys.
    Loop(&'m File, &'m Loop),
    /// Keys that are not written out, such as those of a variable.
    Computed(&'m File, &'m Expr),
}

impl KeySource<'_> {
    pub(super) fn key(&self) -> Option<Key> {
        match self {
            Self::Entry(_, text) | Self::Item(_, text) => text.as_text().map(Key::name),
            _ => None,
        }
    }
}

pub(super) fn sources<'m>(
    module: &'m Module,
    file: &'m File,
    expr: &'m Expr,
) -> Vec<KeySource<'m>> {
    let mut found = Vec::new();
    let mut open = vec![(file, expr)];
    while let Some((file, expr)) = open.pop() {
        let expr = expr.bare();
        let mut follow = |parts: &'m [Expr]| open.extend(parts.iter().rev().map(|it| (file, it)));
        match &expr.form {
            Form::Null => {}
            Form::Text(_) => found.push(KeySource::Item(file, expr)),
            Form::Object(entries) => found.extend(entries.iter().map(|(key, _)| {
                let key = key.bare();
                key.as_text()
                    .map_or(KeySource::Computed(file, key), |_| KeySource::Entry(file, key))
            })),
            Form::List(items) => follow(items),
            Form::Call(..) if let passed @ [_, ..] = passed_on(expr) => follow(passed),
            Form::Conditional(parts) => follow(&parts[1..]),
            Form::Loop(parts) if passes_keys_on(module, parts) => {
                found.push(KeySource::Loop(file, parts));
                open.push((file, &parts.collection));
            }
            _ => match named(module, expr) {
                Some((keyed, value)) => {
                    let is_it = |source: &KeySource<'_>| matches!(source, KeySource::Named(it) if *it == keyed);
                    if !found.iter().any(is_it) {
                        found.push(KeySource::Named(keyed));
                        open.push(value);
                    }
                }
                None => found.push(KeySource::Computed(file, expr)),
            },
        }
    }
    found
}

fn named<'m>(module: &'m Module, expr: &Expr) -> Option<(KeyedValue, (&'m File, &'m Expr))> {
    let reference = Reference::of(expr)?;
    let keyed = KeyedValue::named(&reference, reference.rest.len())?;
    keyed.value(module).map(|value| (keyed, value))
}

/// The arguments whose keys, or as a set or list whose items, the result of a call has.
pub(super) fn passed_on(call: &Expr) -> &[Expr] {
    Signature::of_call(call)
        .map(|(signature, arguments)| signature.passed_on(arguments))
        .unwrap_or_default()
}

/// The name that a loop has for the keys of its collection.
pub(super) fn name_for_keys<'m>(module: &Module, parts: &'m Loop) -> Option<&'m str> {
    let is_over_keys = holds_only_keys(module, &parts.collection);
    if is_over_keys { Some(&parts.value_name) } else { parts.key_name.as_deref() }
}

pub(super) fn passes_keys_on(module: &Module, parts: &Loop) -> bool {
    let result_key = parts.new_key.as_ref().unwrap_or(&parts.body);
    !parts.joins && name_for_keys(module, parts).is_some_and(|it| is_variable(result_key, it))
}

pub(super) fn is_variable(expr: &Expr, name: &str) -> bool {
    matches!(&expr.bare().form, Form::Variable(own) if own == name)
}

/// Whether a collection is a set or a list, so that its values are what becomes a key.
pub(super) fn holds_only_keys(module: &Module, collection: &Expr) -> bool {
    let is_one = |expr: &Expr| {
        matches!(module.collection_kind(expr), Some(CollectionKind::List | CollectionKind::Set))
    };
    match &module.follow(collection).form {
        Form::Conditional(parts) => parts[1..].iter().any(is_one),
        _ => is_one(collection),
    }
}
