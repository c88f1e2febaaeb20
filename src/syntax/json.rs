//! Reads `.tf.json` files into the same model as native ones.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::expr::{Expr, Form};
use super::parse::{self, Problem};
use super::{Attribute, Block, Body};
use crate::text::BOM;

/// A value that still knows where it is in the text.
#[derive(Clone, Copy)]
struct Node<'a>(&'a RawValue);

impl<'a> Node<'a> {
    fn raw(self) -> &'a str {
        self.0.get()
    }

    fn items(self) -> impl Iterator<Item = Self> {
        serde_json::from_str::<Vec<_>>(self.raw()).unwrap_or_default().into_iter().map(Self)
    }

    fn members(self) -> impl Iterator<Item = (String, Self)> {
        let members: IndexMap<_, _> = serde_json::from_str(self.raw()).unwrap_or_default();
        members.into_iter().map(|(name, value)| (name, Self(value)))
    }
}

pub(super) fn body(text: &str) -> Result<Body, Problem> {
    let root = serde_json::from_str(text.trim_start_matches(BOM))
        .ok()
        .filter(|_| crate::json::Json::embedded_in(text.trim_start_matches(BOM)).is_some())
        .map(Node)
        .ok_or_else(|| ("this is not a JSON object".to_owned(), 0))?;
    let mut blocks = Vec::new();
    root.members().for_each(|(keyword, content)| {
        let depth = match &*keyword {
            "resource" | "data" | "ephemeral" => 2,
            "module" | "variable" | "output" | "provider" => 1,
            _ => 0,
        };
        Reader { text, keyword: &keyword, blocks: &mut blocks }.add(content, &[], depth);
    });
    Ok(Body { attributes: Vec::new(), blocks })
}

/// Adds the blocks of one keyword to a list.
struct Reader<'a> {
    text: &'a str,
    keyword: &'a str,
    blocks: &'a mut Vec<Block>,
}

impl Reader<'_> {
    /// Each label is one more level of objects, and an array at any level repeats the block.
    fn add(&mut self, node: Node<'_>, labels: &[String], depth: usize) {
        node.items().for_each(|item| self.add(item, labels, depth));
        if labels.len() < depth {
            node.members().for_each(|(label, inner)| {
                self.add(inner, &[labels, &[label]].concat(), depth);
            });
        } else if node.raw().starts_with('{') {
            let (keyword, labels) = (self.keyword.to_owned(), labels.to_vec());
            let block = Block { keyword, labels, span: self.span(node), body: self.body(node) };
            self.blocks.push(block);
        }
    }

    fn body(&self, node: Node<'_>) -> Body {
        let mut body = Body::default();
        node.members().for_each(|(name, content)| {
            if matches!(&*name, "lifecycle" | "encryption" | "backend" | "cloud") {
                let nested =
                    &mut Reader { text: self.text, keyword: &name, blocks: &mut body.blocks };
                return nested.add(content, &[], 0);
            }
            let is_address = matches!(&*name, "from" | "to") && self.keyword != "resource";
            let mut value = self::value(content, !is_address);
            value.span = self.span(content);
            body.attributes.push(Attribute { name, name_span: value.span.clone(), value });
        });
        body
    }

    fn span(&self, node: Node<'_>) -> Range<usize> {
        let start = node.raw().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + node.raw().len()
    }
}

/// A JSON value as an expression. In a configuration file, its strings are templates.
fn value(node: Node<'_>, templates: bool) -> Expr {
    let string = |text: &str| {
        let is_template = templates && (text.contains("${") || text.contains("%{"));
        let template = is_template.then(|| parse::template(text)).flatten();
        template.unwrap_or_else(|| Expr::synthetic(Form::Text(text.to_owned())))
    };
    Expr::synthetic(match node.raw().as_bytes()[0] {
        b't' | b'f' => Form::Bool(node.raw() == "true"),
        b'"' => return string(&serde_json::from_str::<String>(node.raw()).unwrap_or_default()),
        b'[' => Form::List(node.items().map(|item| value(item, templates)).collect()),
        b'{' => {
            Form::Object(node.members().map(|(k, v)| (string(&k), value(v, templates))).collect())
        }
        _ => node.raw().parse().map_or(Form::Null, Form::Number),
    })
}
