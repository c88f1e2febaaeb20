//! Parses `.tf` files into the model of [`super`], keeping byte spans exact.

use std::ops::Range;

use hcl_edit::expr::{Expression, ObjectKey, TraversalOperator};
use hcl_edit::template::{Directive, Element, Template};
use hcl_edit::{Span, structure};

use super::expr::{Access, By, Expr, Form, Loop};
use super::{Attribute, Block, Body};
use crate::text::BOM;

/// What is wrong with a file, and the offset where.
pub(super) type Problem = (String, usize);

pub(super) fn hcl(text: &str) -> Result<Body, Problem> {
    // Each redefined key costs one more parse.
    const MAX_REDEFINED_KEYS: usize = 64;
    // The engines accept a byte-order mark and redefined object keys, and hcl-edit does not.
    // Both are overwritten in a copy of the same length, so that spans still fit the original.
    let mut copy =
        text.strip_prefix(BOM).map_or_else(|| text.to_owned(), |rest| format!("   {rest}"));
    let mut stand_ins = ('A'..='Z').chain('a'..='z').cycle().take(MAX_REDEFINED_KEYS);
    loop {
        let error = match hcl_edit::parser::parse_body(&copy) {
            Ok(body) => return Ok(Lowering { text }.body(&body)),
            Err(error) => error,
        };
        let offset = error.location().offset();
        let letter =
            copy.get(offset..).and_then(|key| key.find(|c: char| c.is_ascii_alphanumeric()));
        match (error.message().contains("redefined object key"), letter, stand_ins.next()) {
            (true, Some(at), Some(stand_in)) => {
                copy.replace_range(offset + at..=offset + at, &stand_in.to_string());
            }
            _ => return Err((error.message().to_owned(), offset)),
        }
    }
}

pub(crate) fn expression(text: &str) -> Option<Expr> {
    hcl_edit::parser::parse_expr(text).ok().map(|parsed| Lowering { text }.expr(&parsed))
}

pub(super) fn template(text: &str) -> Option<Expr> {
    hcl_edit::parser::parse_template(text).ok().map(|parsed| Lowering { text }.template(&parsed))
}

fn span(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

struct Lowering<'t> {
    text: &'t str,
}

impl Lowering<'_> {
    fn body(&self, body: &structure::Body) -> Body {
        let attribute = |attribute: &structure::Attribute| Attribute {
            name: attribute.key.as_str().to_owned(),
            name_span: span(&attribute.key),
            value: self.expr(&attribute.value),
        };
        let block = |block: &structure::Block| Block {
            keyword: block.ident.as_str().to_owned(),
            labels: block.labels.iter().map(|label| label.as_str().to_owned()).collect(),
            span: span(block),
            body: self.body(&block.body),
        };
        Body {
            attributes: body.attributes().map(attribute).collect(),
            blocks: body.blocks().map(block).collect(),
        }
    }

    fn expr(&self, node: &Expression) -> Expr {
        let boxed = |inner| Box::new(self.expr(inner));
        let form = match node {
            Expression::Null(_) => Form::Null,
            Expression::Bool(value) => Form::Bool(*value.value()),
            Expression::Number(number) => number.as_f64().map_or(Form::Null, Form::Number),
            Expression::String(text) => Form::Text(text.value().clone()),
            Expression::Array(items) => Form::List(items.iter().map(|i| self.expr(i)).collect()),
            Expression::Object(items) => Form::Object(
                items.iter().map(|(key, value)| (self.key(key), self.expr(value.expr()))).collect(),
            ),
            Expression::StringTemplate(template) => self.template(template).form,
            Expression::HeredocTemplate(heredoc) => self.template(&heredoc.template).form,
            Expression::Parenthesis(group) => Form::Parenthesized(boxed(group.inner())),
            Expression::Variable(name) => Form::Variable(name.as_str().to_owned()),
            Expression::Conditional(parts) => Form::Conditional(Box::new(
                [&parts.cond_expr, &parts.true_expr, &parts.false_expr].map(|part| self.expr(part)),
            )),
            Expression::FuncCall(call) => self.call(call),
            Expression::Traversal(traversal) => Form::Traversal(
                boxed(&traversal.expr),
                traversal.operators.iter().map(|access| self.access(access)).collect(),
            ),
            Expression::UnaryOp(unary) => Form::Unary(*unary.operator.value(), boxed(&unary.expr)),
            Expression::BinaryOp(binary) => Form::Binary(
                *binary.operator.value(),
                Box::new([self.expr(&binary.lhs_expr), self.expr(&binary.rhs_expr)]),
            ),
            Expression::ForExpr(parts) => Form::Loop(Box::new(Loop {
                key_name: parts.intro.key_var.as_ref().map(|name| name.as_str().to_owned()),
                value_name: parts.intro.value_var.as_str().to_owned(),
                collection: self.expr(&parts.intro.collection_expr),
                new_key: parts.key_expr.as_ref().map(|key| self.expr(key)),
                body: self.expr(&parts.value_expr),
                filter: parts.cond.as_ref().map(|filter| self.expr(&filter.expr)),
                groups: parts.grouping,
            })),
        };
        // hcl-edit leaves the inner nodes of an operator chain without a span.
        let span = match &form {
            Form::Binary(_, parts) => parts[0].span.start..parts[1].span.end,
            Form::Conditional(parts) => parts[0].span.start..parts[2].span.end,
            _ => span(node),
        };
        Expr { span, form }
    }

    /// Reads plain keys from the original text, in case the parsed copy has a stand-in.
    fn key(&self, key: &ObjectKey) -> Expr {
        let original = self.text.get(span(key)).unwrap_or_default();
        let plain = match key {
            ObjectKey::Ident(_) => original,
            ObjectKey::Expression(Expression::String(_)) if !original.contains(['\\', '{']) => {
                original.trim_matches('"')
            }
            ObjectKey::Expression(other) => return self.expr(other),
        };
        Expr { span: span(key), form: Form::Text(plain.to_owned()) }
    }

    fn call(&self, call: &hcl_edit::expr::FuncCall) -> Form {
        let words = call.name.namespace.iter().chain([&call.name.name]);
        let name = words.map(|word| word.as_str()).collect::<Vec<_>>().join("::");
        let mut arguments: Vec<Expr> = call.args.iter().map(|item| self.expr(item)).collect();
        if let Some(last) = arguments.pop_if(|_| call.args.expand_final()) {
            arguments.push(Expr { span: last.span.clone(), form: Form::Spread(Box::new(last)) });
        }
        Form::Call(name, arguments)
    }

    fn access(&self, access: &hcl_edit::Decorated<TraversalOperator>) -> Access {
        let by = match access.value() {
            TraversalOperator::AttrSplat(_) => By::LegacySplat,
            TraversalOperator::FullSplat(_) => By::Splat,
            TraversalOperator::GetAttr(name) => By::Attribute(name.as_str().to_owned()),
            TraversalOperator::Index(index) => By::Index(self.expr(index)),
            TraversalOperator::LegacyIndex(index) => {
                let number = index.value().to_string().parse().map_or(Form::Null, Form::Number);
                By::Index(Expr { span: span(index), form: number })
            }
        };
        Access { span: span(access), by }
    }

    fn template(&self, template: &Template) -> Expr {
        let part = |element: &Element| match element {
            Element::Literal(text) => {
                Expr { span: span(text), form: Form::Text(text.value().clone()) }
            }
            Element::Interpolation(inner) => self.expr(&inner.expr),
            Element::Directive(directive) => {
                Expr { span: span(element), form: self.directive(directive) }
            }
        };
        Expr { span: span(template), form: Form::Template(template.iter().map(part).collect()) }
    }

    fn directive(&self, directive: &Directive) -> Form {
        match directive {
            Directive::If(parts) => Form::Conditional(Box::new([
                self.expr(&parts.if_expr.cond_expr),
                self.template(&parts.if_expr.template),
                parts.else_expr.as_ref().map_or_else(
                    || Expr::synthetic(Form::Text(String::new())),
                    |otherwise| self.template(&otherwise.template),
                ),
            ])),
            Directive::For(parts) => Form::Loop(Box::new(Loop {
                key_name: parts.for_expr.key_var.as_ref().map(|name| name.as_str().to_owned()),
                value_name: parts.for_expr.value_var.as_str().to_owned(),
                collection: self.expr(&parts.for_expr.collection_expr),
                new_key: None,
                body: self.template(&parts.for_expr.template),
                filter: None,
                groups: false,
            })),
        }
    }
}
