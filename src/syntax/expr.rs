//! Expressions, reduced to what tracing, linting and rewriting need, with their byte spans.

use std::ops::Range;
use std::sync::Arc;

pub(crate) use hcl_edit::expr::{BinaryOperator, UnaryOperator};

use super::Number;
use crate::address::{Key, Kind, Name, Path, Step};

#[derive(Debug, Clone)]
pub(crate) struct Expr {
    pub span: Range<usize>,
    pub form: Form,
}

#[derive(Debug, Clone)]
pub(crate) enum Form {
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    /// Parts joined into a string, with `~` and `<<-` applied. Directives appear as conditionals
    /// and loops. A single part, as in `"${x}"`, gives its value unchanged.
    Template(Vec<Expr>),
    Variable(String),
    Traversal(Box<Expr>, Vec<Access>),
    Call(String, Vec<Expr>),
    /// A last argument followed by `...`.
    Spread(Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    Loop(Box<Loop>),
    Parenthesized(Box<Expr>),
    /// Some function of these parts: all that a plan says of an expression.
    Derived(Vec<Expr>),
}

/// `for key, value in collection : new_key => body if filter`.
#[derive(Debug, Clone)]
pub(crate) struct Loop {
    pub key_name: Option<String>,
    pub value_name: String,
    pub collection: Expr,
    pub new_key: Option<Expr>,
    pub body: Expr,
    pub filter: Option<Expr>,
    pub groups: bool,
    /// Whether this is `%{ for }`, which joins its results into one string.
    pub joins: bool,
}

impl Loop {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.key_name.iter().chain([&self.value_name]).map(String::as_str)
    }

    /// Whether the result is the same for any keys and any order of the collection.
    pub(crate) fn ignores_order(&self) -> bool {
        self.key_name.is_none() && self.new_key.is_some() && !self.groups
    }

    /// The parts in which the loop's names are bound.
    pub(crate) fn inside(&self) -> impl Iterator<Item = &Expr> {
        self.new_key.iter().chain([&self.body]).chain(&self.filter)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Access {
    pub span: Range<usize>,
    /// For an attribute, its name without the dot.
    pub name_span: Range<usize>,
    pub by: By,
    /// Whether it starts with a dot, as `.name` and `.0` do.
    pub is_dotted: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum By {
    Attribute(String),
    /// `[i]`, or the legacy `.0`.
    Index(Expr),
    /// `[*]`: everything after it applies to each element.
    Splat,
    /// `.*`: only the attributes and legacy indexes right after it apply to each element.
    LegacySplat,
}

impl Access {
    pub(crate) fn attribute(&self) -> Option<&str> {
        match &self.by {
            By::Attribute(name) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn as_index(&self) -> Option<&Expr> {
        match &self.by {
            By::Index(index) => Some(index),
            _ => None,
        }
    }

    /// The name in `.name` or `["name"]`.
    pub(crate) fn fixed_name(&self) -> Option<&str> {
        self.attribute().or_else(|| self.as_index()?.bare().as_text())
    }

    pub(crate) fn is_splat(&self) -> bool {
        matches!(self.by, By::Splat | By::LegacySplat)
    }

    /// If the first access is a splat: those that it applies to each element, and the rest.
    pub(crate) fn split_splat(accesses: &[Self]) -> Option<(&[Self], &[Self])> {
        let (first, rest) = accesses.split_first()?;
        match first.by {
            By::Splat => Some((rest, &[])),
            By::LegacySplat => {
                let each = rest.iter().take_while(|next| next.is_dotted && !next.is_splat());
                Some(rest.split_at(each.count()))
            }
            _ => None,
        }
    }

    /// Those before the first splat, and those that it applies to each element. Accesses that do
    /// not end in a splat's list are all in the first part.
    pub(crate) fn split_at_splat(accesses: &[Self]) -> (&[Self], &[Self]) {
        let at = accesses.iter().position(Self::is_splat).unwrap_or(accesses.len());
        match Self::split_splat(&accesses[at..]) {
            Some((each, [])) => (&accesses[..at], each),
            _ => (accesses, &[]),
        }
    }
}

impl Expr {
    /// An expression that stands in no file.
    pub(crate) fn synthetic(form: Form) -> Self {
        Self { span: 0..0, form }
    }

    /// The expression without parentheses, or the quotes of `"${...}"`.
    pub(crate) fn bare(&self) -> &Self {
        match &self.form {
            Form::Parenthesized(inner) => inner.bare(),
            Form::Template(parts) => match &parts[..] {
                [only] => only.bare(),
                _ => self,
            },
            _ => self,
        }
    }

    /// A variable and the accesses on it.
    pub(crate) fn reference(&self) -> Option<(&str, &[Access])> {
        match &self.form {
            Form::Variable(name) => Some((name, &[])),
            Form::Traversal(base, accesses) => match &base.form {
                Form::Variable(name) => Some((name, accesses)),
                _ => None,
            },
            _ => None,
        }
    }

    /// A base and the accesses on it, of which there may be none.
    pub(crate) fn traversal(&self) -> (&Self, &[Access]) {
        match &self.form {
            Form::Traversal(base, accesses) => (base, accesses),
            _ => (self, &[]),
        }
    }

    /// The base of a traversal with the first of its accesses, as an expression of its own.
    pub(crate) fn followed_by(&self, accesses: &[Access]) -> Self {
        let Some(last) = accesses.last() else { return self.clone() };
        Self {
            span: self.span.start..last.span.end,
            form: Form::Traversal(Box::new(self.clone()), accesses.to_vec()),
        }
    }

    /// For `LIST[*].a.b`, the list and what is taken from each of its items.
    pub(crate) fn without_splat(&self) -> (Self, &[Access]) {
        let (base, accesses) = self.traversal();
        let (list, each) = Access::split_at_splat(accesses);
        (base.followed_by(list), each)
    }

    pub(crate) fn root(&self) -> Option<&str> {
        self.reference().map(|(root, _)| root)
    }

    /// For `ROOT.name...`, such as `var.x[0]`: the name, and the accesses after it.
    pub(crate) fn member_of(&self, root: &str) -> Option<(&str, &[Access])> {
        let (_, accesses) = self.reference().filter(|(found, _)| *found == root)?;
        let (first, rest) = accesses.split_first()?;
        Some((first.attribute()?, rest))
    }

    /// The name, if the expression is exactly `ROOT.name`.
    pub(crate) fn exactly(&self, root: &str) -> Option<&str> {
        self.bare().member_of(root).filter(|(_, rest)| rest.is_empty()).map(|(name, _)| name)
    }

    pub(crate) fn is_count_index(&self) -> bool {
        self.exactly("count") == Some("index")
    }

    /// The arguments, if this is a call of `function`.
    pub(crate) fn call(&self, function: &str) -> Option<&[Self]> {
        match &self.bare().form {
            Form::Call(name, arguments) if name == function => Some(arguments),
            _ => None,
        }
    }

    /// Those of an object that is written out, and none for anything else.
    pub(crate) fn entries(&self) -> &[(Self, Self)] {
        match &self.bare().form {
            Form::Object(entries) => entries,
            _ => &[],
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match &self.form {
            Form::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A literal that the engine converts to a boolean.
    pub(crate) fn as_bool(&self) -> Option<bool> {
        match &self.bare().form {
            Form::Bool(value) => Some(*value),
            Form::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// The key that a literal index stands for.
    pub(crate) fn as_key(&self) -> Option<Key> {
        match &self.bare().form {
            Form::Text(text) => Some(Key::name(text)),
            Form::Number(number) => number.as_u64().map(Key::Index),
            _ => None,
        }
    }

    pub(crate) fn as_index(&self) -> Option<u64> {
        self.as_key()?.index()
    }

    /// The address that an argument such as `from` spells, in quotes or not.
    pub(crate) fn as_path(&self) -> Option<Path> {
        if let Some(text) = self.as_text() {
            return text.parse().ok();
        }
        let (mut root, mut accesses) = self.reference()?;
        let mut steps = Vec::new();
        loop {
            let (name, mut rest) = leading_name(root, accesses)?;
            let mut key = None;
            if let Some(index) = rest.first().and_then(Access::as_index) {
                (key, rest) = (Some(index.as_key()?), &rest[1..]);
            }
            let is_module = name.kind == Kind::Module;
            steps.push(Step { name, key });
            match rest.split_first() {
                None => return Some(steps.into()),
                Some((next, after)) if is_module => (root, accesses) = (next.attribute()?, after),
                Some(_) => return None,
            }
        }
    }

    /// The expressions directly inside this one.
    pub(crate) fn children(&self) -> Vec<&Self> {
        match &self.form {
            Form::Null | Form::Bool(_) | Form::Number(_) | Form::Text(_) | Form::Variable(_) => {
                Vec::new()
            }
            Form::List(parts) | Form::Template(parts) | Form::Derived(parts) => {
                parts.iter().collect()
            }
            Form::Call(_, arguments) => arguments.iter().collect(),
            Form::Object(items) => items.iter().flat_map(|(key, value)| [key, value]).collect(),
            Form::Traversal(base, accesses) => {
                // A variable and its accesses are one reference.
                let base = Some(&**base).filter(|_| self.reference().is_none());
                base.into_iter().chain(accesses.iter().filter_map(Access::as_index)).collect()
            }
            Form::Spread(inner) | Form::Unary(_, inner) | Form::Parenthesized(inner) => vec![inner],
            Form::Conditional(parts) => parts.iter().collect(),
            Form::Binary(_, parts) => parts.iter().collect(),
            Form::Loop(parts) => [&parts.collection].into_iter().chain(parts.inside()).collect(),
        }
    }

    /// This expression, and all that are inside it at any depth.
    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || open.pop().inspect(|expr| open.extend(expr.children())))
    }

    /// Whether two expressions say the same, wherever and however they are written.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.bare(), other.bare());
        let same_access = |(a, b): (&Access, &Access)| {
            std::mem::discriminant(&a.by) == std::mem::discriminant(&b.by)
                && a.attribute() == b.attribute()
        };
        let same_here = match (&ours.form, &theirs.form) {
            (Form::Bool(a), Form::Bool(b)) => a == b,
            (Form::Number(a), Form::Number(b)) => a == b,
            (Form::Text(a), Form::Text(b))
            | (Form::Variable(a), Form::Variable(b))
            | (Form::Call(a, _), Form::Call(b, _)) => a == b,
            (Form::Unary(a, _), Form::Unary(b, _)) => a == b,
            (Form::Binary(a, _), Form::Binary(b, _)) => a == b,
            (Form::Traversal(_, a), Form::Traversal(_, b)) => {
                ours.root() == theirs.root()
                    && a.len() == b.len()
                    && a.iter().zip(b).all(same_access)
                    && splat_reach(a).eq(splat_reach(b))
            }
            (Form::Loop(a), Form::Loop(b)) => {
                a.names().eq(b.names())
                    && (a.groups, a.joins, a.new_key.is_some())
                        == (b.groups, b.joins, b.new_key.is_some())
            }
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        same_here && {
            let (a, b) = (ours.children(), theirs.children());
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_as(b))
        }
    }
}

/// How many accesses each splat applies to, which tells `a.*.b.0` from `a.*.b[0]`.
fn splat_reach(accesses: &[Access]) -> impl Iterator<Item = usize> {
    (0..accesses.len()).filter_map(|at| Some(Access::split_splat(&accesses[at..])?.0.len()))
}

/// The resource or module call that a first word and its accesses spell, and the accesses left.
pub(crate) fn leading_name<'e>(
    root: &str,
    accesses: &'e [Access],
) -> Option<(Arc<Name>, &'e [Access])> {
    let word = |position: usize| accesses.get(position)?.attribute();
    let (name, used) = match root {
        "module" => (Name::module(word(0)?), 1),
        "data" => (Name::new(Kind::Data, word(0)?, word(1)?), 2),
        "ephemeral" => (Name::new(Kind::Ephemeral, word(0)?, word(1)?), 2),
        "action" if word(1).is_some() => (Name::new(Kind::Action, word(0)?, word(1)?), 2),
        "resource" if word(1).is_some() => (Name::new(Kind::Managed, word(0)?, word(1)?), 2),
        _ => (Name::new(Kind::Managed, root, word(0)?), 1),
    };
    Some((name, &accesses[used..]))
}
