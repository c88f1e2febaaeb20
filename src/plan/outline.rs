//! A plan's `configuration` section, as the blocks that `.tf` files would give.
//!
//! The plan keeps only what each argument refers to, so an argument becomes a
//! [`Form::Derived`] of those references. Locals are missing altogether.

use std::sync::Arc;

use crate::address::{Name, Parser};
use crate::json::{Node, Shape};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Attribute, Block, Body, Number, parse};

/// The blocks of a module, and of the modules that it calls.
pub(crate) struct Outline {
    pub blocks: Vec<Block>,
    pub children: Vec<(Arc<Name>, Self)>,
}

impl Outline {
    pub(super) fn of_module(module: Node<'_>) -> Self {
        let mut blocks: Vec<_> = module.get("resources").items().filter_map(resource).collect();
        let mut children = Vec::new();
        for (label, call) in module.get("module_calls").members() {
            blocks.push(Block::synthetic("module", &[label], body(call)));
            children.push((Name::module(label), Self::of_module(call.get("module"))));
        }
        for (label, output) in module.get("outputs").members() {
            let attributes =
                vec![Attribute::synthetic("value", expression(output.get("expression")))];
            blocks.push(Block::synthetic("output", &[label], Body::synthetic(attributes)));
        }
        for (label, variable) in module.get("variables").members() {
            let mut body = Body::default();
            if variable.get("sensitive").is_true() {
                body.attributes
                    .push(Attribute::synthetic("sensitive", Expr::synthetic(Form::Bool(true))));
            }
            blocks.push(Block::synthetic("variable", &[label], body));
        }
        Self { blocks, children }
    }
}

fn resource(node: Node<'_>) -> Option<Block> {
    let address = Parser::default().address(node.get("address").scalar()?).ok()?;
    let name = &address.resource().name;
    let keyword = if address.is_managed() { "resource" } else { "data" };
    Some(Block::synthetic(keyword, &[&name.type_name, &name.label], body(node)))
}

fn body(node: Node<'_>) -> Body {
    let mut attributes = Vec::new();
    node.each_member(|field, value| match field {
        "count_expression" => attributes.push(Attribute::synthetic("count", expression(value))),
        "for_each_expression" => {
            attributes.push(Attribute::synthetic("for_each", expression(value)));
        }
        "expressions" => {
            value.each_member(|name, argument| {
                attributes.push(Attribute::synthetic(name, expression(argument)));
            });
        }
        _ => {}
    });
    Body::synthetic(attributes)
}

fn expression(node: Node<'_>) -> Expr {
    let (references, value) = (node.get("references"), node.get("constant_value"));
    if let Shape::Array = references.shape() {
        return from_references(references);
    }
    match node.shape() {
        // Nested blocks.
        Shape::Array => Expr::synthetic(Form::List(node.items().map(expression).collect())),
        _ if value.is_null() && node.members().any(|(name, _)| name != "constant_value") => {
            Expr::synthetic(object(node, expression))
        }
        _ => constant(value),
    }
}

fn constant(node: Node<'_>) -> Expr {
    Expr::synthetic(match node.shape() {
        Shape::Null => Form::Null,
        Shape::Literal(word @ ("true" | "false")) => Form::Bool(word == "true"),
        Shape::Literal(number) => Form::Number(Number::new(number)),
        Shape::Text(text) => Form::Text(text.to_owned()),
        Shape::Array => Form::List(node.items().map(constant).collect()),
        Shape::Object => object(node, constant),
    })
}

fn object(node: Node<'_>, value: fn(Node<'_>) -> Expr) -> Form {
    let key = |name: &str| Expr::synthetic(Form::Text(name.to_owned()));
    Form::Object(node.members().map(|(name, member)| (key(name), value(member))).collect())
}

fn from_references(references: Node<'_>) -> Expr {
    let (mut texts, mut last) = (Vec::new(), "");
    for text in references.items().filter_map(Node::scalar) {
        // `a.b["x"].id` is followed by its own prefixes, `a.b["x"]` and `a.b`.
        let is_prefix = last.strip_prefix(text).is_some_and(|rest| rest.starts_with(['.', '[']));
        if !is_prefix && !texts.contains(&text) {
            texts.push(text);
        }
        last = text;
    }
    Expr::synthetic(Form::Derived(texts.into_iter().filter_map(parse::expression).collect()))
}
