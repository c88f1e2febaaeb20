//! A key as an expression of `item`, and the arguments that give one.

use std::fmt;
use std::str::FromStr;

use crate::address::Path;
use crate::error::Error;
use crate::refactor::convert::snippet::substituted;
use crate::refactor::text::is_identifier;
use crate::syntax::expr::Expr;
use crate::syntax::parse;

const ITEM: &str = "item";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct KeyExpr(String);

impl KeyExpr {
    /// Joins what some accesses, such as `.name`, take from the item. An empty one takes all of it.
    pub(super) fn joining(accesses: &[String]) -> Self {
        let parts: Vec<_> = accesses.iter().map(|access| format!("${{{ITEM}{access}}}")).collect();
        Self(match accesses {
            [only] => format!("{ITEM}{only}"),
            _ => format!("\"{}\"", parts.join("/")),
        })
    }

    /// Joins the values of a map, whichever it has.
    pub(super) fn of_all_values() -> Self {
        Self(format!(r#"join("/", values({ITEM}))"#))
    }

    pub(crate) fn is_whole_item(&self) -> bool {
        self.0 == ITEM
    }

    /// The name of the one field that it is.
    pub(crate) fn field(&self) -> Option<&str> {
        self.0.strip_prefix(ITEM)?.strip_prefix('.').filter(|name| is_identifier(name))
    }

    /// The key of an item, which must be text that an attribute can follow.
    pub(crate) fn of(&self, item: &str) -> String {
        substituted(&self.0, |reference| {
            let start = reference.span.start;
            is_item(reference).then(|| (start..start + ITEM.len(), item.to_owned()))
        })
    }
}

fn is_item(reference: &Expr) -> bool {
    reference.root() == Some(ITEM)
}

impl fmt::Display for KeyExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `--key EXPR` for every block, or `--key ADDRESS=EXPR` for one and those that follow it.
#[derive(Debug, Clone)]
pub(crate) struct KeyOption {
    pub block: Option<Path>,
    pub key: KeyExpr,
}

impl FromStr for KeyOption {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let addressed = text.split_once('=').filter(|(_, key)| !key.starts_with('='));
        let addressed =
            addressed.and_then(|(block, key)| Some((block.trim().parse::<Path>().ok()?, key)));
        let (block, key) =
            addressed.map_or((None, text), |(block, key)| (Some(block.without_keys()), key));
        let uses_item = |expr: &Expr| expr.references().into_iter().any(is_item);
        parse::expression(key.trim()).filter(uses_item).ok_or_else(|| {
            Error::new(r#"write an expression of `item`, such as item.name or '"${item.zone}-${item.tier}"'"#)
        })?;
        Ok(Self { block, key: KeyExpr(key.trim().to_owned()) })
    }
}
