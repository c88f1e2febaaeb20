//! A key as an expression of `item`, and the arguments that give one.

use std::fmt;
use std::str::FromStr;

use crate::address::Path;
use crate::error::Error;
use crate::refactor::convert::index::field_name;
use crate::semantic::{Snippet, free_names};
use crate::syntax::expr::Expr;
use crate::syntax::make::{self, Fragment, SourceText, TemplatePart};

const ITEM: &str = "item";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct KeyExpr(Fragment);

impl KeyExpr {
    pub(crate) fn item() -> Fragment {
        make::name(ITEM)
    }

    /// Joins some parts of the item, such as `item.name`, with slashes.
    pub(super) fn joining(parts: &[Fragment]) -> Self {
        let pieces =
            parts.iter().flat_map(|part| [TemplatePart::Text("/"), TemplatePart::Value(part)]);
        Self(match parts {
            [only] => only.clone(),
            _ => make::template(pieces.skip(1)),
        })
    }

    /// Joins the values of a map, whichever it has.
    pub(super) fn of_all_values() -> Self {
        Self(make::call("join", [&make::string("/"), &make::call("values", [&Self::item()])]))
    }

    pub(crate) fn is_whole_item(&self) -> bool {
        self.0 == Self::item()
    }

    /// The name of the one field that it is.
    pub(crate) fn field(&self) -> Option<String> {
        self.0.expr()?.exactly(ITEM).map(str::to_owned)
    }

    pub(crate) fn code(&self) -> &Fragment {
        &self.0
    }

    pub(crate) fn of(&self, item: &Fragment) -> Fragment {
        Snippet::substituted(&self.0, &[ITEM], item)
    }

    /// What it takes from the item outside `nonsensitive()`, each as a key of its own.
    pub(super) fn guarded_parts(&self) -> Vec<Self> {
        let released = |part: &Expr| part.call("nonsensitive").map(|_| make::null());
        let text = SourceText::native(self.0.text());
        let rest =
            text.rewritten(&Snippet::new(self.0.clone()).written, &mut |part| released(part));
        let (tree, text) = (Snippet::new(rest.clone()).written, SourceText::native(rest.text()));
        let parts = free_names(&tree).into_iter().filter(|name| is_item(name));
        parts.map(|part| Self(text.fragment(part))).collect()
    }

    /// The names that lead from the item to the part that it is, as far as they are fixed.
    pub(super) fn path(&self) -> Vec<String> {
        let tree = Snippet::new(self.0.clone()).written;
        tree.traversal().1.iter().map_while(field_name).collect()
    }
}

fn is_item(reference: &Expr) -> bool {
    reference.root() == Some(ITEM)
}

impl fmt::Display for KeyExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.text())
    }
}

/// `--key EXPR` for every block, or `--key ADDRESS=EXPR` for one and those that go with it.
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
        let uses_item = |key: &Fragment| {
            key.expr().is_some_and(|key| free_names(&key).into_iter().any(is_item))
        };
        let key = Fragment::parse(key.trim()).filter(uses_item).ok_or_else(|| {
            Error::new(r#"write an expression of `item`, such as item.name or '"${item.zone}-${item.tier}"'"#)
        })?;
        Ok(Self { block, key: KeyExpr(key) })
    }
}
