//! The arithmetic of counts and indexes, in a form in which equal things look equal.

mod read;

pub(crate) use self::read::Count;
use super::Snippet;
use crate::syntax::expr::{Expr, Form};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Term {
    /// `count.index`.
    Index,
    Number(u64),
    Length(Measured),
    /// An item of a list, at an index.
    Item(Snippet, Box<Term>),
    Sum(Operands),
    Product(Operands),
    Difference(Box<[Term; 2]>),
    /// Rounded down.
    Quotient(Box<[Term; 2]>),
    Remainder(Box<[Term; 2]>),
    If(Snippet, Box<[Term; 2]>),
    /// A call that gives one of its arguments, such as `max`.
    OneOf(Snippet, Vec<Term>),
    /// Anything else. [`Self::traced`] gives it the terms directly inside it.
    Other(Snippet, Vec<Term>),
}

/// A collection whose length is taken. Two are equal if they are sure to be equally long.
#[derive(Debug, Clone)]
pub(crate) struct Measured {
    pub collection: Snippet,
    /// What it has its length from: `var.m` for `sort(keys(var.m))`.
    pub origin: Snippet,
}

impl PartialEq for Measured {
    fn eq(&self, other: &Self) -> bool {
        self.origin == other.origin
    }
}

/// Terms whose order does not matter.
#[derive(Debug, Clone)]
pub(crate) struct Operands(pub Vec<Term>);

impl PartialEq for Operands {
    fn eq(&self, other: &Self) -> bool {
        let times = |term: &Term, all: &Self| all.0.iter().filter(|own| *own == term).count();
        self.0.len() == other.0.len() && self.0.iter().all(|t| times(t, self) == times(t, other))
    }
}

/// A condition, and the value that it has.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Guard {
    pub condition: Snippet,
    pub holds: bool,
}

impl Term {
    pub(crate) fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let flat = terms.into_iter().flat_map(|term| match term {
            Self::Sum(inner) => inner.0,
            Self::Number(0) => Vec::new(),
            other => vec![other],
        });
        Self::combined(flat.collect(), 0, Self::Sum)
    }

    /// A factor that can be switched off does that to the whole product.
    pub(crate) fn product(terms: impl IntoIterator<Item = Self>) -> Self {
        let (mut guards, mut factors) = (Vec::new(), Vec::new());
        for term in terms {
            let (own, core) = term.unguarded();
            guards.extend(own);
            match core {
                Self::Product(inner) => factors.extend(inner.0.iter().cloned()),
                Self::Number(1) => {}
                other => factors.push(other.clone()),
            }
        }
        guards.into_iter().rfold(Self::combined(factors, 1, Self::Product), |inner, guard| {
            let arms =
                if guard.holds { [inner, Self::Number(0)] } else { [Self::Number(0), inner] };
            Self::If(guard.condition, arms.into())
        })
    }

    fn combined(mut terms: Vec<Self>, neutral: u64, several: fn(Operands) -> Self) -> Self {
        match terms.len() {
            0 | 1 => terms.pop().unwrap_or(Self::Number(neutral)),
            _ => several(Operands(terms)),
        }
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        match (self, other) {
            (whole, Self::Number(0)) => whole,
            (Self::Difference(inner), other) => {
                let [whole, first] = *inner;
                whole.minus(Self::sum([first, other]))
            }
            (whole, other) => Self::Difference([whole, other].into()),
        }
    }

    pub(crate) fn divided_by(self, divisor: Self) -> Self {
        match (self, divisor) {
            (whole, Self::Number(1)) => whole,
            (Self::Quotient(inner), divisor) => {
                let [whole, first] = *inner;
                whole.divided_by(Self::product([first, divisor]))
            }
            (Self::Remainder(inner), divisor) if let Some(rest) = inner[1].without(&divisor) => {
                let [whole, _] = *inner;
                whole.divided_by(divisor).modulo(rest)
            }
            (whole, divisor) => Self::Quotient([whole, divisor].into()),
        }
    }

    pub(crate) fn modulo(self, divisor: Self) -> Self {
        match self {
            Self::Remainder(inner) if inner[1].without(&divisor).is_some() => {
                let [whole, _] = *inner;
                whole.modulo(divisor)
            }
            whole => Self::Remainder([whole, divisor].into()),
        }
    }

    /// What is left of a product without some of its factors, if it has them.
    fn without(&self, part: &Self) -> Option<Self> {
        let factors = |term: &Self| match term {
            Self::Product(factors) => factors.0.clone(),
            other => vec![other.clone()],
        };
        let mut rest = factors(self);
        for factor in factors(part) {
            rest.remove(rest.iter().position(|own| *own == factor)?);
        }
        Some(Self::product(rest))
    }

    /// The conditions without which it is 0, and what it is with them.
    pub(crate) fn unguarded(&self) -> (Vec<Guard>, &Self) {
        let Self::If(condition, arms) = self else { return (Vec::new(), self) };
        let (inner, holds) = match &**arms {
            [inner, Self::Number(0)] => (inner, true),
            [Self::Number(0), inner] => (inner, false),
            _ => return (Vec::new(), self),
        };
        let guard = Guard { condition: condition.clone(), holds };
        let (mut guards, core) = inner.unguarded();
        guards.retain(|other| *other != guard);
        guards.insert(0, guard);
        (guards, core)
    }

    /// What it is when it is not switched off, and the `known` conditions are as given.
    pub(crate) fn core(&self, known: &[Guard]) -> &Self {
        let (_, core) = self.unguarded();
        let Self::If(condition, arms) = core else { return core };
        let guard = known.iter().find(|guard| guard.condition == *condition);
        guard.map_or(core, |guard| arms[usize::from(!guard.holds)].core(known))
    }

    /// Whether it is 0 or 1, whatever the inputs.
    pub(crate) fn is_switch(&self) -> bool {
        match self {
            Self::Number(number) => *number <= 1,
            Self::If(_, arms) => arms.iter().all(Self::is_switch),
            Self::OneOf(call, all) if call.meaning.call("min").is_some() => {
                all.iter().any(Self::is_switch)
            }
            Self::OneOf(_, all) | Self::Product(Operands(all)) => all.iter().all(Self::is_switch),
            Self::Difference(two) => two.iter().all(Self::is_switch),
            Self::Remainder(two) => matches!(two[1], Self::Number(1 | 2)),
            Self::Length(measured) => has_at_most_one(&measured.origin.meaning),
            Self::Other(call, _) => call.meaning.call("signum").is_some(),
            _ => false,
        }
    }

    /// The terms that it is worked out from, in a way that is understood.
    pub(crate) fn parts(&self) -> &[Self] {
        match self {
            Self::Item(_, index) => std::slice::from_ref(index),
            Self::Sum(Operands(all)) | Self::Product(Operands(all)) | Self::OneOf(_, all) => all,
            Self::Difference(two)
            | Self::Quotient(two)
            | Self::Remainder(two)
            | Self::If(_, two) => &**two,
            Self::Index | Self::Number(_) | Self::Length(_) | Self::Other(..) => &[],
        }
    }

    /// The collections whose lengths it is made of, each once.
    pub(crate) fn measured(&self) -> Vec<&Measured> {
        let Self::Length(own) = self else {
            let mut all = Vec::new();
            for inner in self.parts().iter().flat_map(Self::measured) {
                all.extend((!all.contains(&inner)).then_some(inner));
            }
            return all;
        };
        vec![own]
    }

    /// Whether it is the index, or chooses between that and fixed numbers.
    pub(crate) fn is_own_index(&self) -> bool {
        match self {
            Self::If(_, arms) => {
                arms.iter().any(Self::is_own_index)
                    && arms.iter().all(|arm| matches!(arm, Self::Number(_)) || arm.is_own_index())
            }
            other => *other == Self::Index,
        }
    }

    /// Whether it is the index with something added or taken away, and so never repeats.
    pub(crate) fn is_shifted_index(&self) -> bool {
        let mut moving = self.parts().iter().filter(|part| part.has_index());
        matches!(self, Self::Sum(_) | Self::Difference(_))
            && moving.next().is_some_and(|one| *one == Self::Index || one.is_shifted_index())
            && moving.next().is_none()
    }

    fn has_index(&self) -> bool {
        *self == Self::Index || self.parts().iter().any(Self::has_index)
    }
}

/// For `var.enabled ? [1] : []`. A list that is just written with one item may get more.
fn has_at_most_one(list: &Expr) -> bool {
    let is_short = |arm: &Expr| matches!(&arm.bare().form, Form::List(items) if items.len() <= 1);
    matches!(&list.form, Form::Conditional(parts) if parts[1..].iter().all(is_short))
}
