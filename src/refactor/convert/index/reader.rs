//! Reads terms, through locals and through the counts of blocks whose length is taken.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::term::{Measured, Term};
use crate::address::Name;
use crate::refactor::convert::snippet::{Snippet, Source, prefix, traversal, without_splat};
use crate::syntax::expr::{BinaryOperator, Expr, Form};

pub(super) struct Reader {
    /// Locals can refer to each other in a circle, or double at each step.
    steps_left: Cell<usize>,
    /// The counted blocks whose length was taken.
    pub leaders: RefCell<Vec<Arc<Name>>>,
}

impl Reader {
    const MAX_STEPS: usize = 400;

    pub(super) fn new() -> Self {
        Self { steps_left: Cell::new(Self::MAX_STEPS), leaders: Vec::new().into() }
    }

    pub(super) fn term(&self, written: Source<'_>, expr: &Expr) -> Term {
        let other = || Term::Other(written.snippet(expr));
        if !self.step() {
            return other();
        }
        let (source, value) = written.follow(expr);
        let term = |inner: &Expr| self.term(source, inner);
        match &value.form {
            _ if value.is_count_index() => Term::Index,
            Form::Number(number) => number.as_u64().map_or_else(other, Term::Number),
            Form::Conditional(parts) => {
                Term::If(source.snippet(&parts[0]), [term(&parts[1]), term(&parts[2])].into())
            }
            Form::Binary(operator, parts) => match (operator, parts.each_ref().map(term)) {
                (BinaryOperator::Plus, parts) => Term::sum(parts),
                (BinaryOperator::Mul, parts) => Term::product(parts),
                (BinaryOperator::Minus, [whole, part]) => whole.minus(part),
                (BinaryOperator::Mod, [whole, divisor]) => whole.modulo(divisor),
                _ => other(),
            },
            Form::Call(function, arguments) => match (function.as_str(), &arguments[..]) {
                ("length", [collection]) => self.length(source, collection),
                ("floor", [inner])
                    if let Form::Binary(BinaryOperator::Div, parts) = &inner.bare().form =>
                {
                    term(&parts[0]).divided_by(term(&parts[1]))
                }
                ("element", [list, index]) => Term::Item(source.snippet(list), term(index).into()),
                ("max" | "min" | "coalesce" | "try", all) => {
                    Term::OneOf(source.snippet(value), all.iter().map(term).collect())
                }
                _ => other(),
            },
            Form::Traversal(base, accesses)
                if let Some((last, head)) = accesses.split_last()
                    && let Some(index @ Term::Index) = last.as_index().map(term) =>
            {
                Term::Item(source.snippet(&prefix(base, head)), index.into())
            }
            _ => other(),
        }
    }

    fn length(&self, source: Source<'_>, collection: &Expr) -> Term {
        let origin = self.origin(source, collection);
        let block = origin.meaning.declared_name().filter(|(_, rest)| rest.is_empty());
        let block = block.and_then(|(name, _)| source.module.declaration(&name));
        match block.and_then(|block| Some((block, block.body.attribute("count")?))) {
            Some((block, (file, count))) => {
                self.leaders.borrow_mut().push(block.name.clone());
                self.term(Source::of_file(source.module, file), &count.value)
            }
            None => Term::Length(Measured { collection: source.snippet(collection), origin }),
        }
    }

    fn origin(&self, written: Source<'_>, collection: &Expr) -> Snippet {
        let (source, value) = written.follow(collection);
        let (base, accesses) = traversal(value);
        let (spread, _) = without_splat(base, accesses);
        let inner = match &value.form {
            Form::Call(function, arguments) => match (function.as_str(), &arguments[..]) {
                ("keys" | "values" | "tolist" | "sort" | "reverse", [inner]) => Some(inner),
                _ => None,
            },
            Form::Loop(parts) if parts.new_key.is_none() && parts.filter.is_none() => {
                Some(&parts.collection)
            }
            _ => Some(&spread).filter(|spread| spread.span != value.span),
        };
        match inner.filter(|_| self.step()) {
            Some(inner) => self.origin(source, inner),
            None => written.snippet(collection),
        }
    }

    fn step(&self) -> bool {
        self.steps_left.replace(self.steps_left.get().saturating_sub(1)) > 0
    }
}

impl Term {
    pub(crate) fn of(source: Source<'_>, expr: &Expr) -> Self {
        Reader::new().term(source, expr)
    }

    pub(crate) fn length_of(source: Source<'_>, collection: &Expr) -> Self {
        Reader::new().length(source, collection)
    }
}
