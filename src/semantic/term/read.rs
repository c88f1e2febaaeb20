//! Reads terms, through locals and through the counts of blocks whose length is taken.

use std::sync::Arc;

use super::{Measured, Term};
use crate::address::Name;
use crate::semantic::{Content, Declaration, Module, ModuleText, Reference, Signature, Snippet};
use crate::syntax::File;
use crate::syntax::expr::{BinaryOperator, Expr, Form};

/// A `count` argument.
#[derive(Debug, Clone)]
pub(crate) struct Count {
    pub written: Snippet,
    pub term: Term,
    /// The counted blocks whose length it takes.
    pub leaders: Vec<Arc<Name>>,
}

impl Count {
    /// `None` for a block with no `count`.
    pub(crate) fn of(module: &Module, block: Declaration<'_>) -> Option<Self> {
        let (file, count) = block.body.attribute("count")?;
        Some(Self::read(module, file, &count.value))
    }

    pub(crate) fn read(module: &Module, file: &File, value: &Expr) -> Self {
        let (source, mut reader) = (ModuleText::of_file(module, file), TermReader::new());
        let term = reader.term(source, value);
        Self { written: source.snippet(value), term, leaders: reader.leaders }
    }

    /// What it is when the block is not switched off.
    pub(crate) fn core(&self) -> &Term {
        self.term.core(&[])
    }
}

impl Module {
    /// Whether a block has a `count` that is 0 or 1, whatever the inputs.
    pub(crate) fn is_switch(&self, block: Declaration<'_>) -> bool {
        Count::of(self, block).is_some_and(|count| count.term.is_switch())
    }
}

impl Term {
    pub(crate) fn of(source: ModuleText<'_>, expr: &Expr) -> Self {
        TermReader::new().term(source, expr)
    }

    /// For finding every collection whose length is taken. It also looks inside what it does not
    /// understand, and `length(aws_subnet.this)` does not become that block's count.
    pub(crate) fn traced(source: ModuleText<'_>, expr: &Expr) -> Self {
        TermReader { is_tracing: true, ..TermReader::new() }.term(source, expr)
    }

    pub(crate) fn length_of(source: ModuleText<'_>, collection: &Expr) -> Self {
        TermReader::new().length(source, collection)
    }
}

struct TermReader {
    /// Locals can refer to each other in a circle, or double at each step.
    steps_left: usize,
    /// The counted blocks whose length was taken.
    leaders: Vec<Arc<Name>>,
    is_tracing: bool,
}

impl TermReader {
    const MAX_STEPS: usize = 400;

    fn new() -> Self {
        Self { steps_left: Self::MAX_STEPS, leaders: Vec::new(), is_tracing: false }
    }

    fn term(&mut self, written: ModuleText<'_>, expr: &Expr) -> Term {
        if !self.step() {
            return Term::Other(written.snippet(expr), Vec::new());
        }
        let (source, value) = written.follow(expr);
        self.arithmetic(source, value).unwrap_or_else(|| {
            let operands = if self.is_tracing { value.children() } else { Vec::new() };
            let operands = operands.into_iter().map(|inner| self.term(source, inner)).collect();
            Term::Other(written.snippet(expr), operands)
        })
    }

    fn arithmetic(&mut self, source: ModuleText<'_>, value: &Expr) -> Option<Term> {
        let mut term = |inner: &Expr| self.term(source, inner);
        Some(match &value.form {
            _ if value.is_count_index() => Term::Index,
            Form::Number(number) => Term::Number(number.as_u64()?),
            Form::Conditional(parts) => {
                Term::If(source.snippet(&parts[0]), [term(&parts[1]), term(&parts[2])].into())
            }
            Form::Binary(operator, parts) => {
                let combine: fn(Term, Term) -> Term = match operator {
                    BinaryOperator::Plus => |a, b| Term::sum([a, b]),
                    BinaryOperator::Mul => |a, b| Term::product([a, b]),
                    BinaryOperator::Minus => Term::minus,
                    BinaryOperator::Mod => Term::modulo,
                    _ => return None,
                };
                combine(term(&parts[0]), term(&parts[1]))
            }
            Form::Call(function, arguments) => match (function.as_str(), &arguments[..]) {
                ("length", [collection]) => self.length(source, collection),
                ("floor", [inner])
                    if let Form::Binary(BinaryOperator::Div, parts) = &inner.bare().form =>
                {
                    term(&parts[0]).divided_by(term(&parts[1]))
                }
                ("element", [list, index]) => Term::Item(source.snippet(list), term(index).into()),
                (_, all) if Signature::of(function).content == Content::OneArgument => {
                    Term::OneOf(source.snippet(value), all.iter().map(term).collect())
                }
                _ => return None,
            },
            Form::Traversal(base, accesses) => {
                let (last, head) = accesses.split_last()?;
                let index = Some(term(last.as_index()?)).filter(|index| *index == Term::Index)?;
                Term::Item(source.snippet(&base.followed_by(head)), index.into())
            }
            _ => return None,
        })
    }

    fn length(&mut self, source: ModuleText<'_>, collection: &Expr) -> Term {
        let origin = self.origin(source, collection);
        let block = Reference::whole_block(&origin.meaning).and_then(|name| {
            let block = source.module.declaration(&name)?;
            Some((name, block.body.attribute("count")?))
        });
        match block.filter(|_| !self.is_tracing) {
            Some((name, (file, count))) => {
                self.leaders.push(name);
                self.term(ModuleText::of_file(source.module, file), &count.value)
            }
            None => Term::Length(Measured { collection: source.snippet(collection), origin }),
        }
    }

    fn origin(&mut self, written: ModuleText<'_>, collection: &Expr) -> Snippet {
        let (source, value) = written.follow(collection);
        let (spread, _) = value.without_splat();
        let inner = match &value.form {
            Form::Call(function, arguments) => {
                arguments.first().filter(|_| Signature::of(function).keeps_length)
            }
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

    fn step(&mut self) -> bool {
        let had_one = self.steps_left > 0;
        self.steps_left = self.steps_left.saturating_sub(1);
        had_one
    }
}
