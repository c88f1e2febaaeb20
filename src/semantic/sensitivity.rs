//! Whether the code makes a value sensitive, followed field by field as the engine's marks are.

use std::cell::RefCell;

use foldhash::HashSet;

use super::{Config, Content, Declaration, Definition, Reference, Returns, Signature, Subject};
use crate::address::{Kind, Name, Step};
use crate::syntax::expr::{Access, Expr, Form, Loop};

/// From the least to the most guarded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sensitivity {
    /// As far as the code shows. A provider may mark any attribute of its own.
    Unmarked,
    /// Some of it went through `nonsensitive()`, so its author has said that it may be shown.
    Released,
    Sensitive,
}

impl Config {
    /// Of any part of an expression, in the module that `calls` lead to.
    pub(crate) fn sensitivity(&self, calls: &[Step], expr: &Expr) -> Sensitivity {
        MarkTracer::new(self).expr(expr, &[], Surroundings::of_module(calls))
    }

    /// Of a collection as a whole, which a `for` expression passes on to its result. One that only
    /// has sensitive items is not.
    pub(crate) fn sensitivity_of_keys(&self, calls: &[Step], expr: &Expr) -> Sensitivity {
        MarkTracer::new(self).expr(expr, &[Selector::Keys], Surroundings::of_module(calls))
    }
}

/// One step from a value to the part of it that is asked about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Selector<'e> {
    Field(&'e str),
    AnyItem,
    /// Its keys and its length, and none of its items.
    Keys,
}

#[derive(Clone, Copy)]
struct Surroundings<'s, 'e> {
    calls: &'s [Step],
    /// The `for_each` that `each` speaks of.
    for_each: Option<&'e Expr>,
    /// The innermost loop, with its own surroundings.
    in_loop: Option<(&'e Loop, &'s Self)>,
}

impl<'s> Surroundings<'s, '_> {
    fn of_module(calls: &'s [Step]) -> Self {
        Self { calls, for_each: None, in_loop: None }
    }
}

struct MarkTracer<'e> {
    root: &'e Config,
    /// The values that were asked about already, which can add nothing new.
    seen: RefCell<HashSet<(*const Expr, Vec<Step>, Vec<Selector<'e>>)>>,
}

fn most(all: impl IntoIterator<Item = Sensitivity>) -> Sensitivity {
    all.into_iter().max().unwrap_or(Sensitivity::Unmarked)
}

fn marked_if(is_marked: bool) -> Sensitivity {
    if is_marked { Sensitivity::Sensitive } else { Sensitivity::Unmarked }
}

impl<'e> MarkTracer<'e> {
    /// Locals in a circle would make a path longer at each round.
    const LONGEST_PATH: usize = 16;

    fn new(root: &'e Config) -> Self {
        Self { root, seen: RefCell::default() }
    }

    fn expr(&self, expr: &'e Expr, path: &[Selector<'e>], at: Surroundings<'_, 'e>) -> Sensitivity {
        let (expr, path) = (expr.bare(), &path[..path.len().min(Self::LONGEST_PATH)]);
        let whole = |part| self.expr(part, &[], at);
        // `flatten` takes levels of lists away, so a list also lets a field through.
        let of_item = path.strip_prefix(&[Selector::AnyItem]).unwrap_or(path);
        match (&expr.form, path.first()) {
            (Form::List(_), Some(Selector::Keys)) => Sensitivity::Unmarked,
            (Form::List(items), _) => most(items.iter().map(|item| self.expr(item, of_item, at))),
            (Form::Object(entries), Some(first)) => most(entries.iter().map(|(key, value)| {
                let is_meant = match first {
                    Selector::Field(name) => key.as_text().is_none_or(|own| own == *name),
                    other => *other == Selector::AnyItem,
                };
                most(is_meant.then(|| self.expr(value, &path[1..], at))).max(whole(key))
            })),
            (Form::Conditional(parts), _) => {
                most(parts[1..].iter().map(|arm| self.expr(arm, path, at))).max(whole(&parts[0]))
            }
            (Form::Loop(parts), first) => {
                let inside = Surroundings { in_loop: Some((parts, &at)), ..at };
                let of_body = match first {
                    Some(Selector::Keys) => None,
                    Some(_) if parts.new_key.is_some() => Some(&path[1..]),
                    _ => Some(of_item),
                };
                let keys = parts.new_key.iter().chain(&parts.filter);
                most(keys.map(|part| self.expr(part, &[], inside)))
                    .max(most(of_body.map(|path| self.expr(&parts.body, path, inside))))
                    .max(self.expr(&parts.collection, &[Selector::Keys], at))
            }
            (Form::Call(function, arguments), _) => self.call(function, arguments, path, at),
            (Form::Variable(_) | Form::Traversal(..), _) => {
                let (base, accesses) = expr.traversal();
                let of_base = match expr.root() {
                    Some(root) => self.named(expr, root, path, at),
                    None => self.expr(base, &through(accesses, path), at),
                };
                most(accesses.iter().filter_map(Access::as_index).map(whole)).max(of_base)
            }
            _ => most(expr.children().into_iter().map(whole)),
        }
    }

    fn call(
        &self,
        function: &str,
        arguments: &'e [Expr],
        path: &[Selector<'e>],
        at: Surroundings<'_, 'e>,
    ) -> Sensitivity {
        let signature = Signature::of(function);
        let path = match (function, signature.content, path.first()) {
            ("sensitive", ..) => return Sensitivity::Sensitive,
            ("nonsensitive", ..) => return Sensitivity::Released,
            ("length" | "keys", ..) => vec![Selector::Keys],
            ("lookup", ..) if let Some(name) = arguments.get(1).and_then(Expr::as_text) => {
                [&[Selector::Field(name)], path].concat()
            }
            // These look at each item, and mark all of the result if one is marked.
            _ if signature.is_distinct || signature.returns == Returns::Strings => Vec::new(),
            (_, Content::Computed, _) => Vec::new(),
            (_, Content::OneItem, _) => [&[Selector::AnyItem], path].concat(),
            _ => path.to_vec(),
        };
        most(arguments.iter().map(|argument| self.expr(argument, &path, at)))
    }

    fn named(
        &self,
        expr: &'e Expr,
        root: &str,
        path: &[Selector<'e>],
        at: Surroundings<'_, 'e>,
    ) -> Sensitivity {
        let item_of = |collection, accesses, at| {
            let path = [&[Selector::AnyItem], &through(accesses, path)[..]].concat();
            self.expr(collection, &path, at)
        };
        let mut loops = std::iter::successors(at.in_loop, |(_, outer)| outer.in_loop);
        if let Some((parts, outer)) = loops.find(|(parts, _)| parts.names().any(|n| n == root)) {
            return match parts.value_name == root {
                true => item_of(&parts.collection, expr.traversal().1, *outer),
                false => self.expr(&parts.collection, &[Selector::Keys], *outer),
            };
        }
        let outside = Surroundings::of_module(at.calls);
        match Reference::of(expr) {
            Some(Reference { subject: Subject::Definition(definition), rest, .. }) => {
                most(self.definition(&definition, &through(rest, path), at.calls))
            }
            Some(Reference { subject: Subject::EachValue, rest, .. }) => {
                most(at.for_each.map(|collection| item_of(collection, rest, outside)))
            }
            _ => Sensitivity::Unmarked,
        }
    }

    fn definition(
        &self,
        definition: &Definition,
        path: &[Selector<'e>],
        calls: &[Step],
    ) -> Option<Sensitivity> {
        let module = &self.root.descend(calls)?.module;
        match definition {
            Definition::Variable(name) if module.is_sensitive(name) => Some(Sensitivity::Sensitive),
            Definition::Variable(name) => {
                let call = self.root.declaration(calls)?;
                let caller = &calls[..calls.len() - 1];
                Some(self.once(call.body.value(name)?, path, caller, call.for_each()))
            }
            Definition::Local(name) => Some(self.once(module.local(name)?, path, calls, None)),
            Definition::Block(name) => self.block(module.declaration(name)?, path, calls),
            Definition::Output(_) | Definition::Provider(_) => None,
        }
    }

    /// A resource passes on the marks of its arguments, and a call those of its outputs.
    fn block(
        &self,
        block: Declaration<'e>,
        path: &[Selector<'e>],
        calls: &[Step],
    ) -> Option<Sensitivity> {
        let picks_instance = block.repetition().is_some()
            && path.first().is_some_and(|first| *first != Selector::Keys);
        let (wanted, path) = match &path[usize::from(picks_instance)..] {
            [Selector::Keys, ..] => return None,
            [Selector::Field(name), rest @ ..] => (Some(*name), rest),
            _ => (None, &[][..]),
        };
        let is_wanted = |name: &str| wanted.is_none_or(|wanted| wanted == name);
        if block.name.kind != Kind::Module {
            let arguments = block.body.attributes().filter(|(_, own)| is_wanted(&own.name));
            let given =
                arguments.map(|(_, own)| self.once(&own.value, path, calls, block.for_each()));
            let by_provider = wanted.is_some_and(|name| is_secret_attribute(block.name, name));
            return Some(most(given).max(marked_if(by_provider)));
        }
        let inside = [calls, &[Step { name: block.name.clone(), key: None }]].concat();
        let called = &self.root.descend(&inside)?.module;
        let outputs = called.output_names().filter(|name| is_wanted(name));
        Some(most(outputs.filter_map(|name| called.output_block(name)).map(|output| {
            let value = output.value("value").map(|value| self.once(value, path, &inside, None));
            most(value).max(marked_if(output.is_on("sensitive")))
        })))
    }

    fn once(
        &self,
        value: &'e Expr,
        path: &[Selector<'e>],
        calls: &[Step],
        for_each: Option<&'e Expr>,
    ) -> Sensitivity {
        let path = &path[..path.len().min(Self::LONGEST_PATH)];
        let is_new = self.seen.borrow_mut().insert((value, calls.to_vec(), path.to_vec()));
        most(
            is_new.then(|| self.expr(value, path, Surroundings { calls, for_each, in_loop: None })),
        )
    }
}

/// The path from the base of some accesses, for a path that starts at their end.
fn through<'e>(accesses: &'e [Access], path: &[Selector<'e>]) -> Vec<Selector<'e>> {
    let has_splat = accesses.iter().any(Access::is_splat);
    let rest = path.strip_prefix(&[Selector::AnyItem]).filter(|_| has_splat).unwrap_or(path);
    let steps =
        accesses.iter().map(|by| by.fixed_name().map_or(Selector::AnyItem, Selector::Field));
    steps.chain(rest.iter().copied()).collect()
}

/// Whether the provider is known to mark an attribute. No schema is at hand here.
pub(crate) fn is_secret_attribute(block: &Name, attribute: &str) -> bool {
    match &*block.type_name {
        "random_password" => matches!(attribute, "result" | "bcrypt_hash"),
        "random_bytes" => matches!(attribute, "base64" | "hex"),
        "tls_private_key" => attribute.starts_with("private_key_"),
        "aws_iam_access_key" => attribute == "secret",
        "aws_secretsmanager_secret_version" => attribute == "secret_string",
        _ => false,
    }
}
