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

/// Says whether a provider has marked an attribute of a block, in the module behind some calls.
pub(crate) type ProviderMarks<'m> = &'m dyn Fn(&[Step], Declaration<'_>, &str) -> bool;

impl Config {
    /// Of any part of an expression, in the module that `calls` lead to.
    pub(crate) fn sensitivity(&self, calls: &[Step], expr: &Expr) -> Sensitivity {
        self.sensitivity_with(&|_, _, _| false, calls, expr)
    }

    /// The same, where a plan shows more than the code.
    pub(crate) fn sensitivity_with(
        &self,
        marks: ProviderMarks<'_>,
        calls: &[Step],
        expr: &Expr,
    ) -> Sensitivity {
        MarkTracer::new(self, marks).trace(expr, &[], calls)
    }

    /// Of a collection as a whole, which a `for` expression passes on to its result. One that only
    /// has sensitive items is not.
    pub(crate) fn sensitivity_of_keys(&self, calls: &[Step], expr: &Expr) -> Sensitivity {
        MarkTracer::new(self, &|_, _, _| false).trace(expr, &[Selector::Keys], calls)
    }

    /// Both answers, for an expression in a block that has this `for_each`.
    pub(super) fn sensitivity_in_block(
        &self,
        calls: &[Step],
        for_each: Option<&Expr>,
        expr: &Expr,
    ) -> [Sensitivity; 2] {
        [&[][..], &[Selector::Keys]].map(|path| {
            let tracer = MarkTracer::new(self, &|_, _, _| false);
            tracer.ask(expr, path, calls, for_each);
            tracer.answer()
        })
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
struct Bindings<'s, 'e> {
    calls: &'s [Step],
    /// The `for_each` that `each` speaks of.
    for_each: Option<&'e Expr>,
    /// The innermost loop, with its own surroundings.
    in_loop: Option<(&'e Loop, &'s Self)>,
}

impl<'s> Bindings<'s, '_> {
    fn of_module(calls: &'s [Step]) -> Self {
        Self { calls, for_each: None, in_loop: None }
    }
}

/// A part of a value that stands in no loop.
struct MarkQuestion<'e> {
    value: &'e Expr,
    path: Vec<Selector<'e>>,
    calls: Vec<Step>,
    for_each: Option<&'e Expr>,
}

/// Tells questions apart.
type QuestionKey<'e> = (*const Expr, Vec<Step>, Vec<Selector<'e>>);

/// The answer is the most that any part gives, so named values can wait their turn in a list.
/// Recursion would not survive a long chain of locals.
struct MarkTracer<'e> {
    root: &'e Config,
    marks: ProviderMarks<'e>,
    open: RefCell<Vec<MarkQuestion<'e>>>,
    seen: RefCell<HashSet<QuestionKey<'e>>>,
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

    fn new(root: &'e Config, marks: ProviderMarks<'e>) -> Self {
        Self { root, marks, open: RefCell::default(), seen: RefCell::default() }
    }

    fn trace(&self, expr: &'e Expr, path: &[Selector<'e>], calls: &[Step]) -> Sensitivity {
        self.ask(expr, path, calls, None);
        self.answer()
    }

    fn answer(&self) -> Sensitivity {
        let questions = std::iter::from_fn(|| self.open.borrow_mut().pop());
        most(questions.map(|MarkQuestion { value, path, calls, for_each }| {
            self.expr(value, &path, Bindings { calls: &calls, for_each, in_loop: None })
        }))
    }

    fn ask(
        &self,
        value: &'e Expr,
        path: &[Selector<'e>],
        calls: &[Step],
        for_each: Option<&'e Expr>,
    ) {
        let (path, calls) = (path[..path.len().min(Self::LONGEST_PATH)].to_vec(), calls.to_vec());
        if self.seen.borrow_mut().insert((value, calls.clone(), path.clone())) {
            self.open.borrow_mut().push(MarkQuestion { value, path, calls, for_each });
        }
    }

    fn expr(&self, expr: &'e Expr, path: &[Selector<'e>], at: Bindings<'_, 'e>) -> Sensitivity {
        let expr = expr.bare();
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
                let inside = Bindings { in_loop: Some((parts, &at)), ..at };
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
        at: Bindings<'_, 'e>,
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
        at: Bindings<'_, 'e>,
    ) -> Sensitivity {
        let item_of = |collection, accesses, at| {
            let path = [&[Selector::AnyItem], &through(accesses, path)[..]].concat();
            self.expr(collection, &path, at)
        };
        let mut loops = std::iter::successors(at.in_loop, |(_, outer)| outer.in_loop);
        if let Some((parts, outer)) = loops.find(|(parts, _)| parts.names().any(|n| n == root)) {
            return if parts.value_name == root {
                item_of(&parts.collection, expr.traversal().1, *outer)
            } else {
                self.expr(&parts.collection, &[Selector::Keys], *outer)
            };
        }
        let outside = Bindings::of_module(at.calls);
        match Reference::of(expr) {
            Some(Reference { subject: Subject::Definition(definition), rest, .. }) => {
                marked_if(self.is_marked(&definition, &through(rest, path), at.calls) == Some(true))
            }
            Some(Reference { subject: Subject::EachValue, rest, .. }) => {
                most(at.for_each.map(|collection| item_of(collection, rest, outside)))
            }
            _ => Sensitivity::Unmarked,
        }
    }

    /// Whether it is marked itself. What it is made from is asked about later.
    fn is_marked(
        &self,
        definition: &Definition,
        path: &[Selector<'e>],
        calls: &[Step],
    ) -> Option<bool> {
        let module = &self.root.descend(calls)?.module;
        match definition {
            Definition::Variable(name) if module.is_sensitive(name) => return Some(true),
            Definition::Variable(name) => {
                let call = self.root.declaration(calls)?;
                self.ask(call.body.value(name)?, path, &calls[..calls.len() - 1], call.for_each());
            }
            Definition::Local(name) => self.ask(module.local(name)?, path, calls, None),
            Definition::Block(name) => {
                return self.is_block_marked(module.declaration(name)?, path, calls);
            }
            Definition::Output(_) | Definition::Provider(_) => {}
        }
        Some(false)
    }

    /// A resource passes on the marks of its arguments, and a call those of its outputs.
    fn is_block_marked(
        &self,
        block: Declaration<'e>,
        path: &[Selector<'e>],
        calls: &[Step],
    ) -> Option<bool> {
        let picks_instance = block.repetition().is_some()
            && path.first().is_some_and(|first| *first != Selector::Keys);
        let (wanted, path) = match &path[usize::from(picks_instance)..] {
            [Selector::Keys, ..] => return Some(false),
            [Selector::Field(name), rest @ ..] => (Some(*name), rest),
            _ => (None, &[][..]),
        };
        let is_wanted = |name: &str| wanted.is_none_or(|wanted| wanted == name);
        if block.name.kind != Kind::Module {
            let arguments = block.body.attributes().map(|(_, argument)| argument);
            for argument in arguments.filter(|own| is_wanted(&own.name)) {
                self.ask(&argument.value, path, calls, block.for_each());
            }
            let attribute = wanted?;
            return Some(
                is_secret_attribute(block.name, attribute) || (self.marks)(calls, block, attribute),
            );
        }
        let inside = [calls, &[Step { name: block.name.clone(), key: None }]].concat();
        let (called, mut is_marked) = (&self.root.descend(&inside)?.module, false);
        for name in called.output_names().filter(|name| is_wanted(name)) {
            called.output(name).inspect(|value| self.ask(value, path, &inside, None));
            is_marked |= called.output_block(name)?.is_on("sensitive");
        }
        Some(is_marked)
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
