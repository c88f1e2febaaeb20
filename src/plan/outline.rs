//! Turns a plan's `configuration` section into the same model that `.tf` files give.
//!
//! The plan keeps only what each argument refers to, so an argument becomes a
//! [`Form::Derived`] of those references. Locals are missing altogether.

use std::sync::Arc;

use crate::address::{Name, Parser};
use crate::json::{Node, Shape};
use crate::semantic::{Config, Module};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Attribute, Block, Body, File, json, parse};

pub(super) fn read(configuration: Node<'_>) -> Config {
    module(configuration.get("root_module"))
}

fn module(node: Node<'_>) -> Config {
    let mut blocks = Vec::new();
    let mut children = Vec::new();
    node.get("resources").each_item(|resource| blocks.extend(self::resource(resource)));
    node.get("module_calls").each_member(|label, call| {
        blocks.push(Block::synthetic("module", &[&label], body(call)));
        children.push((Name::module(&label), Arc::new(module(call.get("module")))));
    });
    node.get("outputs").each_member(|label, output| {
        let value = attribute("value", expression(output.get("expression")));
        let body = Body { attributes: vec![value], blocks: Vec::new() };
        blocks.push(Block::synthetic("output", &[&label], body));
    });
    node.get("variables").each_member(|label, variable| {
        let mut body = Body::default();
        if variable.get("sensitive").is_true() {
            body.attributes.push(attribute("sensitive", Expr::synthetic(Form::Bool(true))));
        }
        blocks.push(Block::synthetic("variable", &[&label], body));
    });
    Config::new(Module::new("".into(), vec![File::synthetic(blocks)]), children)
}

fn resource(node: Node<'_>) -> Option<Block> {
    let address = Parser::default().address(&node.get("address").scalar()?).ok()?;
    let name = &address.resource().name;
    let keyword = if address.is_managed() { "resource" } else { "data" };
    Some(Block::synthetic(keyword, &[&name.type_name, &name.label], body(node)))
}

fn body(node: Node<'_>) -> Body {
    let mut attributes = Vec::new();
    node.each_member(|field, value| match &*field {
        "count_expression" => attributes.push(attribute("count", expression(value))),
        "for_each_expression" => attributes.push(attribute("for_each", expression(value))),
        "expressions" => {
            value.each_member(|name, argument| {
                attributes.push(attribute(&name, expression(argument)));
            });
        }
        _ => {}
    });
    Body { attributes, blocks: Vec::new() }
}

fn attribute(name: &str, value: Expr) -> Attribute {
    Attribute { name: name.to_owned(), name_span: 0..0, value }
}

fn expression(node: Node<'_>) -> Expr {
    let (references, constant) = (node.get("references"), node.get("constant_value"));
    if let Shape::Array = references.shape() {
        return from_references(references);
    }
    Expr::synthetic(match node.shape() {
        Shape::Object if !constant.is_null() => return json::value(constant, false),
        // Nested blocks.
        Shape::Array => Form::List(node.items().into_iter().map(expression).collect()),
        _ if node.members().iter().all(|(name, _)| name == "constant_value") => Form::Null,
        _ => Form::Object(
            node.members()
                .into_iter()
                .map(|(name, value)| (Expr::synthetic(Form::Text(name.into())), expression(value)))
                .collect(),
        ),
    })
}

fn from_references(references: Node<'_>) -> Expr {
    let mut texts: Vec<String> = Vec::new();
    let mut last = String::new();
    references.each_item(|reference| {
        let Some(text) = reference.scalar() else { return };
        // `a.b["x"].id` is followed by its own prefixes, `a.b["x"]` and `a.b`.
        let is_prefix = last.strip_prefix(&*text).is_some_and(|rest| rest.starts_with(['.', '[']));
        last = text.into_owned();
        if !is_prefix && !texts.contains(&last) {
            texts.push(last.clone());
        }
    });
    Expr::synthetic(Form::Derived(
        texts.iter().filter_map(|text| parse::expression(text)).collect(),
    ))
}
