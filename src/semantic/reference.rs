//! What a reference such as `var.names[0]` or `module.net.vpc_id` is about.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use smol_str::SmolStr;

use super::free_names;
use crate::address::{Kind, Name};
use crate::syntax::expr::{Access, By, Expr, Form, leading_name};

/// Something that a module declares, by the name that the module knows it by.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Definition {
    /// A resource, data source, ephemeral resource, action or module call.
    Block(Arc<Name>),
    Variable(SmolStr),
    Local(SmolStr),
    /// Within its own module, only a test can name an output.
    Output(SmolStr),
    Provider(ProviderName),
}

impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block(name) => name.fmt(f),
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Provider(name) => name.fmt(f),
        }
    }
}

/// What one module calls a provider configuration: `aws`, or `aws.west`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProviderName {
    pub local_name: SmolStr,
    pub alias: Option<SmolStr>,
}

impl ProviderName {
    /// Reads a provider reference, and gives the accesses after it: OpenTofu's instance key.
    /// Old code has the reference in quotes, and an object key is text anyway.
    pub(crate) fn of(expr: &Expr) -> Option<(Self, &[Access])> {
        let named = |local_name: &str, alias: Option<&str>| Self {
            local_name: local_name.into(),
            alias: alias.map(SmolStr::from),
        };
        let expr = expr.bare();
        if let Some(text) = expr.as_text() {
            let (local_name, alias) =
                text.split_once('.').map_or((text, None), |(name, alias)| (name, Some(alias)));
            return Some((named(local_name, alias), &[]));
        }
        let (local_name, accesses) = match &expr.form {
            // The provider called `null` is spelled like the literal.
            Form::Null => ("null", &[][..]),
            Form::Traversal(base, accesses) if matches!(base.form, Form::Null) => {
                ("null", &accesses[..])
            }
            _ => expr.reference()?,
        };
        let alias = accesses.first().and_then(Access::attribute);
        Some((named(local_name, alias), &accesses[usize::from(alias.is_some())..]))
    }

    /// The configuration of a resource that has no `provider` argument.
    pub(crate) fn implied_by(type_name: &str) -> Self {
        let prefix = type_name.split_once('_').map_or(type_name, |(prefix, _)| prefix);
        Self { local_name: prefix.into(), alias: None }
    }
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local_name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Subject<'e> {
    Definition(Definition),
    CountIndex,
    EachKey,
    EachValue,
    /// `self`, in a provisioner, a connection or a postcondition.
    SelfObject,
    /// `path.module`, `path.root` or `path.cwd`, by its last word.
    Path(&'e str),
    /// Such as `terraform.workspace`, by its last word.
    Terraform(&'e str),
}

#[derive(Debug, Clone)]
pub(crate) struct Reference<'e> {
    /// The whole traversal.
    pub expr: &'e Expr,
    pub subject: Subject<'e>,
    /// The accesses after the words that name the subject.
    pub rest: &'e [Access],
}

impl<'e> Reference<'e> {
    /// Reads an expression whose first word no loop or `dynamic` block binds.
    pub(crate) fn of(expr: &'e Expr) -> Option<Self> {
        let (root, accesses) = expr.reference()?;
        let defined = |definition| (Subject::Definition(definition), 1);
        let (subject, words) = match (root, accesses.first().and_then(Access::attribute)) {
            ("self", _) => (Subject::SelfObject, 0),
            ("var", Some(name)) => defined(Definition::Variable(name.into())),
            ("local", Some(name)) => defined(Definition::Local(name.into())),
            ("output", Some(name)) => defined(Definition::Output(name.into())),
            ("count", Some("index")) => (Subject::CountIndex, 1),
            ("each", Some("key")) => (Subject::EachKey, 1),
            ("each", Some("value")) => (Subject::EachValue, 1),
            ("path", Some(name)) => (Subject::Path(name), 1),
            ("terraform" | "tofu", Some(name)) => (Subject::Terraform(name), 1),
            ("count" | "each", _) => return None,
            _ => {
                let (name, rest) = leading_name(root, accesses)?;
                (Subject::Definition(Definition::Block(name)), accesses.len() - rest.len())
            }
        };
        Some(Self { expr, subject, rest: &accesses[words..] })
    }

    /// Reads the value of `provider`, or one side of an entry of `providers`.
    pub(super) fn to_provider(expr: &'e Expr) -> Option<Self> {
        let (name, rest) = ProviderName::of(expr)?;
        Some(Self { expr, subject: Subject::Definition(Definition::Provider(name)), rest })
    }

    /// Every reference inside an expression, except to names that a loop inside binds.
    pub(crate) fn all_in(expr: &'e Expr) -> Vec<Self> {
        free_names(expr).into_iter().filter_map(Self::of).collect()
    }

    /// The block that an expression names with nothing after the name: all of its instances.
    pub(crate) fn whole_block(expr: &Expr) -> Option<Arc<Name>> {
        Reference::of(expr.bare()).filter(|whole| whole.rest.is_empty())?.block().cloned()
    }

    pub(crate) fn definition(&self) -> Option<&Definition> {
        match &self.subject {
            Subject::Definition(definition) => Some(definition),
            _ => None,
        }
    }

    /// The resource, data source or module call that it names.
    pub(crate) fn block(&self) -> Option<&Arc<Name>> {
        match &self.subject {
            Subject::Definition(Definition::Block(name)) => Some(name),
            _ => None,
        }
    }

    /// The accesses that are part of the subject's name.
    fn words(&self) -> &'e [Access] {
        let accesses = self.expr.reference().map_or(&[][..], |(_, accesses)| accesses);
        &accesses[..accesses.len().saturating_sub(self.rest.len())]
    }

    /// The words that name the subject: `aws_instance.web` in `aws_instance.web[0].id`.
    pub(crate) fn span(&self) -> Range<usize> {
        let Range { start, end } = self.expr.span;
        match (self.words().last(), self.rest.first()) {
            (Some(last), _) => start..last.span.end,
            (None, Some(next)) => start..next.span.start,
            (None, None) => start..end,
        }
    }

    /// The last of those words, without its dot: `web`.
    pub(crate) fn label_span(&self) -> Range<usize> {
        self.words().last().map_or_else(|| self.span(), |word| word.name_span.clone())
    }

    /// The key right after the name, as in `aws_instance.web[0]`.
    pub(crate) fn key(&self) -> Option<&'e Expr> {
        self.rest.first()?.as_index()
    }

    /// The attribute or output that is read from one instance or, by a splat, from each.
    pub(crate) fn attribute(&self) -> Option<&'e str> {
        let picks_instance = |access: &Access| !matches!(access.by, By::Attribute(_));
        let skipped = self.rest.first().is_some_and(picks_instance);
        self.rest.get(usize::from(skipped))?.attribute()
    }

    /// For an address that may reach into modules, as in `import` and `moved` blocks: the name of
    /// each step, with the span of its label.
    pub(crate) fn steps(&self) -> Vec<(Arc<Name>, Range<usize>)> {
        let mut steps = Vec::from_iter(self.block().map(|name| (name.clone(), self.label_span())));
        let mut rest = self.rest;
        while steps.last().is_some_and(|(name, _)| name.kind == Kind::Module) {
            rest = &rest[usize::from(rest.first().is_some_and(|key| key.as_index().is_some()))..];
            let next =
                rest.split_first().and_then(|(root, words)| leading_name(root.attribute()?, words));
            let Some((name, after)) = next else { break };
            steps.push((name, rest[rest.len() - after.len() - 1].name_span.clone()));
            rest = after;
        }
        steps
    }
}
