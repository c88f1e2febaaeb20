//! Reads `.tf.json` files into the same model as native ones.

use std::ops::Range;

use super::expr::{Expr, Form};
use super::parse::{self, Problem};
use super::{Attribute, Block, Body};
use crate::json::{Node, Shape};
use crate::text::BOM;

pub(super) fn body(text: &str) -> Result<Body, Problem> {
    let root = Node::embedded_in(text.trim_start_matches(BOM))
        .ok_or_else(|| ("this is not a JSON object".to_owned(), 0))?;
    let mut blocks = Vec::new();
    root.each_member(|keyword, content| {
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
        node.each_item(|item| self.add(item, labels, depth));
        if labels.len() < depth {
            node.each_member(|label, inner| {
                self.add(inner, &[labels, &[label.into_owned()]].concat(), depth);
            });
        } else if let Shape::Object = node.shape() {
            let (keyword, labels) = (self.keyword.to_owned(), labels.to_vec());
            let block = Block { keyword, labels, span: self.span(node), body: self.body(node) };
            self.blocks.push(block);
        }
    }

    fn body(&self, node: Node<'_>) -> Body {
        let mut body = Body::default();
        node.each_member(|name, content| {
            if matches!(&*name, "lifecycle" | "encryption" | "backend" | "cloud") {
                let nested =
                    &mut Reader { text: self.text, keyword: &name, blocks: &mut body.blocks };
                return nested.add(content, &[], 0);
            }
            let is_address = matches!(&*name, "from" | "to") && self.keyword != "resource";
            let mut value = self::value(content, !is_address);
            value.span = self.span(content);
            body.attributes.push(Attribute {
                name: name.into(),
                name_span: value.span.clone(),
                value,
            });
        });
        body
    }

    fn span(&self, node: Node<'_>) -> Range<usize> {
        let start = node.raw().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + node.raw().len()
    }
}

/// A JSON value as an expression. In a configuration file, its strings are templates.
pub(crate) fn value(node: Node<'_>, templates: bool) -> Expr {
    let string = |text: &str| {
        let is_template = templates && (text.contains("${") || text.contains("%{"));
        let template = is_template.then(|| parse::template(text)).flatten();
        template.unwrap_or_else(|| Expr::synthetic(Form::Text(text.to_owned())))
    };
    Expr::synthetic(match node.shape() {
        Shape::Null => Form::Null,
        Shape::Literal(word @ ("true" | "false")) => Form::Bool(word == "true"),
        Shape::Literal(number) => number.parse().map_or(Form::Null, Form::Number),
        Shape::Text(text) => return string(&text),
        Shape::Array => Form::List(node.items().iter().map(|&i| value(i, templates)).collect()),
        Shape::Object => Form::Object(
            node.members().iter().map(|(k, v)| (string(k), value(*v, templates))).collect(),
        ),
    })
}
