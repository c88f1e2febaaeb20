//! Follows the keys of a collection back to where they are written.

use smol_str::SmolStr;

use crate::address::Key;
use crate::semantic::{Definition, Module, Reference};
use crate::syntax::File;
use crate::syntax::expr::{Access, By, Expr, Form, Loop};

/// Functions whose result has the keys, or as a set or list the items, of their arguments.
const KEEP_KEYS: [&str; 15] = [
    "coalesce",
    "compact",
    "concat",
    "distinct",
    "flatten",
    "keys",
    "merge",
    "nonsensitive",
    "setintersection",
    "setsubtract",
    "setunion",
    "sort",
    "tolist",
    "tomap",
    "toset",
];

/// Something named that has keys: a block with `for_each`, a local, or a member of a local.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Keyed {
    pub definition: Definition,
    pub members: Vec<SmolStr>,
}

impl Keyed {
    pub(super) fn whole(definition: Definition) -> Self {
        Self { definition, members: Vec::new() }
    }

    /// What a reference names with the first of its accesses, if those are fixed.
    pub(super) fn named(reference: &Reference<'_>, accesses: usize) -> Option<Self> {
        let members = reference.rest.get(..accesses)?.iter().map(|by| fixed(by).map(SmolStr::from));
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

/// The name in `.name` or `["name"]`.
pub(super) fn fixed(access: &Access) -> Option<&str> {
    match &access.by {
        By::Attribute(name) => Some(name),
        By::Index(index) => index.bare().as_text(),
        By::Splat | By::LegacySplat => None,
    }
}

/// One thing on the way from a collection to its keys.
pub(super) enum Source<'m> {
    /// The key of an entry of an object.
    Entry(&'m File, &'m Expr),
    /// An item of a list.
    Item(&'m File, &'m Expr),
    /// The keys pass through it. Its own sources follow.
    Named(Keyed),
    /// A loop that keeps the keys.
    Loop(&'m File, &'m Loop),
    /// Keys that are not written out, such as those of a variable.
    Computed(&'m File, &'m Expr),
}

impl Source<'_> {
    pub(super) fn key(&self) -> Option<Key> {
        match self {
            Self::Entry(_, text) | Self::Item(_, text) => text.as_text().map(Key::name),
            _ => None,
        }
    }
}

pub(super) fn sources<'m>(module: &'m Module, file: &'m File, expr: &'m Expr) -> Vec<Source<'m>> {
    let mut found = Vec::new();
    let mut open = vec![(file, expr)];
    while let Some((file, expr)) = open.pop() {
        let expr = expr.bare();
        let mut follow = |parts: &'m [Expr]| open.extend(parts.iter().rev().map(|it| (file, it)));
        match &expr.form {
            Form::Null => {}
            Form::Text(_) => found.push(Source::Item(file, expr)),
            Form::Object(entries) => found.extend(entries.iter().map(|(key, _)| {
                let key = key.bare();
                key.as_text().map_or(Source::Computed(file, key), |_| Source::Entry(file, key))
            })),
            Form::List(items) => follow(items),
            Form::Call(_, arguments) if keeps_keys(expr) => follow(arguments),
            Form::Conditional(parts) => follow(&parts[1..]),
            Form::Loop(parts) if passes_keys_on(module, file, parts) => {
                found.push(Source::Loop(file, parts));
                open.push((file, &parts.collection));
            }
            _ => match named(module, expr) {
                Some((keyed, value)) => {
                    let is_it =
                        |source: &Source<'_>| matches!(source, Source::Named(it) if *it == keyed);
                    if !found.iter().any(is_it) {
                        found.push(Source::Named(keyed));
                        open.push(value);
                    }
                }
                None => found.push(Source::Computed(file, expr)),
            },
        }
    }
    found
}

fn named<'m>(module: &'m Module, expr: &Expr) -> Option<(Keyed, (&'m File, &'m Expr))> {
    let reference = Reference::of(expr)?;
    let keyed = Keyed::named(&reference, reference.rest.len())?;
    keyed.value(module).map(|value| (keyed, value))
}

/// Whether it has the keys of the expressions right inside it.
pub(super) fn keeps_keys(expr: &Expr) -> bool {
    match &expr.form {
        Form::Call(name, _) => KEEP_KEYS.contains(&name.as_str()),
        form => matches!(form, Form::Parenthesized(_)),
    }
}

/// The name that a loop has for the keys of its collection.
pub(super) fn name_for_keys<'m>(module: &Module, file: &File, parts: &'m Loop) -> Option<&'m str> {
    let is_over_keys = holds_only_keys(module, file, &parts.collection);
    if is_over_keys { Some(&parts.value_name) } else { parts.key_name.as_deref() }
}

fn passes_keys_on(module: &Module, file: &File, parts: &Loop) -> bool {
    let result_key = parts.new_key.as_ref().unwrap_or(&parts.body);
    !parts.joins && name_for_keys(module, file, parts).is_some_and(|it| is_variable(result_key, it))
}

pub(super) fn is_variable(expr: &Expr, name: &str) -> bool {
    matches!(&expr.bare().form, Form::Variable(own) if own == name)
}

/// Whether a collection is a set or a list, so that its values are what becomes a key.
pub(super) fn holds_only_keys(module: &Module, file: &File, collection: &Expr) -> bool {
    match &module.resolve(file, collection).1.form {
        Form::List(_) => true,
        Form::Loop(parts) => parts.new_key.is_none(),
        Form::Call(name, _) => {
            KEEP_KEYS.contains(&name.as_str()) && !matches!(name.as_str(), "merge" | "tomap")
        }
        Form::Conditional(parts) => parts[1..].iter().any(|branch| {
            matches!(&branch.bare().form, Form::List(_)) || branch.call("toset").is_some()
        }),
        _ => false,
    }
}
