//! An expression as text, and the one rule for parentheses.

use std::fmt;
use std::ptr;

use super::{is_identifier, string};
use crate::syntax::expr::{BinaryOperator, By, Expr, Form};
use crate::syntax::native::{self, Mark};
use crate::syntax::parse;

/// How tightly an expression binds, from the loosest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Precedence {
    Conditional,
    Or,
    And,
    Equality,
    Comparison,
    Sum,
    Product,
    Unary,
    /// `a[*].b`, where a further `[0]` would apply to each element.
    Splat,
    /// A name, a literal, a call, or anything in brackets.
    Term,
}

impl Precedence {
    pub(crate) fn of(expr: &Expr) -> Self {
        match &expr.form {
            Form::Conditional(_) => Self::Conditional,
            Form::Binary(operator, _) => Self::of_operator(*operator),
            Form::Unary(..) => Self::Unary,
            Form::Number(number) if number.digits().starts_with('-') => Self::Unary,
            Form::Traversal(_, accesses)
                if accesses.iter().any(|next| matches!(next.by, By::Splat | By::LegacySplat)) =>
            {
                Self::Splat
            }
            _ => Self::Term,
        }
    }

    pub(super) fn of_operator(operator: BinaryOperator) -> Self {
        use BinaryOperator as Op;
        match operator {
            Op::Or => Self::Or,
            Op::And => Self::And,
            Op::Eq | Op::NotEq => Self::Equality,
            Op::Less | Op::LessEq | Op::Greater | Op::GreaterEq => Self::Comparison,
            Op::Plus | Op::Minus => Self::Sum,
            Op::Mul | Op::Div | Op::Mod => Self::Product,
        }
    }

    /// What the right side of an operator needs, since operators group from the left.
    pub(super) fn next(self) -> Self {
        match self {
            Self::Conditional => Self::Or,
            Self::Or => Self::And,
            Self::And => Self::Equality,
            Self::Equality => Self::Comparison,
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product => Self::Unary,
            Self::Unary => Self::Splat,
            Self::Splat | Self::Term => Self::Term,
        }
    }

    /// The least that may stand in the place of `part`, which lies directly inside `parent`.
    /// A conditional within a conditional would parse, but reads better in parentheses.
    pub(crate) fn needed_for(part: &Expr, parent: &Expr) -> Self {
        match &parent.form {
            Form::Conditional(_) => Self::Or,
            Form::Binary(_, sides) if ptr::eq(part, &raw const sides[0]) => Self::of(parent),
            Form::Binary(..) | Form::Unary(..) => Self::of(parent).next(),
            Form::Traversal(base, _) if ptr::eq(part, &raw const **base) => Self::Term,
            Form::Loop(parts) if ptr::eq(part, &raw const parts.collection) => Self::Or,
            _ => Self::Conditional,
        }
    }
}

/// An expression in the native syntax, which is valid as the value of an argument.
///
/// `Display` gives text that more may follow on the same line.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Fragment {
    text: String,
    precedence: Precedence,
    /// The marker that ends a heredoc has its line to itself.
    pub(super) ends_in_heredoc: bool,
}

impl Fragment {
    pub(super) fn new(text: String, precedence: Precedence) -> Self {
        Self { text, precedence, ends_in_heredoc: false }
    }

    /// Text that the caller has put in brackets or quotes, or made a call of.
    pub(crate) fn term(text: impl Into<String>) -> Self {
        Self::new(text.into(), Precedence::Term)
    }

    /// Text from inside other code, where brackets around it may have allowed its line breaks.
    pub(super) fn cut(text: String, precedence: Precedence) -> Self {
        if !text.contains('\n') {
            return Self::new(text, precedence);
        }
        let (mut depth, mut is_broken, mut ends_in_heredoc) = (0, false, false);
        for (mark, _) in native::expression_marks(&text).unwrap_or_default() {
            match mark {
                Mark::Open => depth += 1,
                Mark::Close => depth -= 1,
                Mark::LineBreak => is_broken |= depth == 0,
                _ => {}
            }
            ends_in_heredoc = mark == Mark::Heredoc;
        }
        let cut = Self { text, precedence, ends_in_heredoc };
        if is_broken { cut.parenthesized() } else { cut }
    }

    /// What a user typed, if it is an expression.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let expr = parse::expression(text)?;
        Some(Self::cut(text[expr.span.clone()].to_owned(), Precedence::of(&expr)))
    }

    /// The tree, for what has to evaluate or rewrite it. Its spans refer to [`Self::text`].
    pub(crate) fn expr(&self) -> Option<Expr> {
        parse::expression(&self.text)
    }

    /// For the end of a line.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// In parentheses, unless it binds at least as tightly as is `needed`.
    pub(crate) fn at(&self, needed: Precedence) -> Self {
        let is_operand = needed > Precedence::Conditional;
        let fits = self.precedence >= needed && !(is_operand && self.ends_in_heredoc);
        if fits { self.clone() } else { self.parenthesized() }
    }

    pub(crate) fn parenthesized(&self) -> Self {
        Self::term(format!("({self})"))
    }

    /// `.name`, or `["name"]` if it is no identifier.
    pub(crate) fn attribute(&self, name: &str) -> Self {
        if is_identifier(name) {
            Self::term(format!("{}.{name}", self.at(Precedence::Term)))
        } else {
            self.index(&string(name))
        }
    }

    pub(crate) fn index(&self, key: &Self) -> Self {
        Self::term(format!("{}[{key}]", self.at(Precedence::Term)))
    }

    /// `[*]`, and the attributes to take from each element.
    pub(crate) fn splat(&self, attributes: &[&str]) -> Self {
        let all = Self::term(format!("{}[*]", self.at(Precedence::Term)));
        let each = attributes.iter().fold(all, |each, name| each.attribute(name));
        Self { precedence: Precedence::Splat, ..each }
    }
}

impl fmt::Display for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        f.write_str(if self.ends_in_heredoc { "\n" } else { "" })
    }
}
