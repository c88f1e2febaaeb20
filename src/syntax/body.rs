//! Blocks and attributes.

use std::fmt;
use std::ops::{Deref, Range};

use super::expr::Expr;

#[derive(Debug, Default)]
pub(crate) struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    /// Between the braces, or the whole of a native file.
    pub span: Range<usize>,
}

impl Body {
    /// Attributes that stand in no file.
    pub(crate) fn synthetic(attributes: Vec<Attribute>) -> Self {
        Self { attributes, ..Self::default() }
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub(crate) fn blocks<'b>(&'b self, keyword: &str) -> impl Iterator<Item = &'b Block> {
        self.blocks.iter().filter(move |block| block.keyword == keyword)
    }

    /// The values of all attributes, also those of nested blocks.
    pub(crate) fn expressions(&self) -> Vec<&Expr> {
        let nested = self.blocks.iter().flat_map(|block| block.body.expressions());
        self.attributes.iter().map(|attribute| &attribute.value).chain(nested).collect()
    }

    /// Those, and every expression inside them.
    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Expr> {
        self.expressions().into_iter().flat_map(Expr::descendants)
    }
}

#[derive(Debug)]
pub(crate) struct Attribute {
    pub name: String,
    /// In JSON, with the quotes.
    pub name_span: Range<usize>,
    pub value: Expr,
    /// From the name to the end of the value.
    pub span: Range<usize>,
}

impl Attribute {
    pub(crate) fn synthetic(name: &str, value: Expr) -> Self {
        Self { name: name.to_owned(), name_span: 0..0, value, span: 0..0 }
    }
}

#[derive(Debug)]
pub(crate) struct Block {
    pub keyword: String,
    pub labels: Vec<Label>,
    /// From the keyword to the closing brace. In JSON, the object that holds the body.
    pub span: Range<usize>,
    pub body: Body,
}

impl Block {
    pub(crate) fn synthetic(keyword: &str, labels: &[&str], body: Body) -> Self {
        let labels =
            labels.iter().map(|&text| Label { text: text.to_owned(), span: 0..0 }).collect();
        Self { keyword: keyword.to_owned(), labels, span: 0..0, body }
    }

    /// The attribute that a nested block fills: its keyword, or the label of a `dynamic` block.
    pub(crate) fn fills(&self) -> &str {
        self.labels.first().filter(|_| self.keyword == "dynamic").map_or(&self.keyword, |l| &l.text)
    }

    /// The name that a `dynamic` block binds inside its content.
    pub(crate) fn iterator(&self) -> Option<&str> {
        let named = self.body.value("iterator").and_then(Expr::root);
        (self.keyword == "dynamic").then(|| named.unwrap_or(self.fills()))
    }
}

#[derive(Debug)]
pub(crate) struct Label {
    pub text: String,
    /// With the quotes, if it has any. In JSON, blocks can share one label.
    pub span: Range<usize>,
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
