//! Turns hcl-edit's tree of a stand-in into the model, with the spans and text of the original.

use std::ops::Range;

use hcl_edit::expr::{Expression, FuncCall, ObjectKey, TraversalOperator};
use hcl_edit::template::{Directive, Element, Template};
use hcl_edit::{Decorated, Span, structure};

use super::stand_in::StandIn;
use crate::syntax::expr::{Access, By, Expr, Form, Loop};
use crate::syntax::{Attribute, Block, Body, Label, Number};

pub(super) struct Lowering<'a> {
    pub stand_in: &'a StandIn<'a>,
    pub place: &'a dyn Fn(usize) -> usize,
}

/// Where a node is in the stand-in.
fn parsed_span(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

impl Lowering<'_> {
    fn span(&self, node: &impl Span) -> Range<usize> {
        let span = self.stand_in.span(&parsed_span(node));
        (self.place)(span.start)..(self.place)(span.end)
    }

    fn literal(&self, node: &impl Span) -> String {
        self.stand_in.literal(&parsed_span(node))
    }

    pub(super) fn body(&self, body: &structure::Body, span: Range<usize>) -> Body {
        Body {
            attributes: body.attributes().map(|attribute| self.attribute(attribute)).collect(),
            blocks: body.blocks().map(|block| self.block(block)).collect(),
            span,
        }
    }

    fn attribute(&self, attribute: &structure::Attribute) -> Attribute {
        let (name_span, value) = (self.span(&attribute.key), self.expr(&attribute.value));
        let span = name_span.start..value.span.end;
        Attribute { name: attribute.key.as_str().to_owned(), name_span, value, span }
    }

    fn block(&self, block: &structure::Block) -> Block {
        let label = |label: &structure::BlockLabel| Label {
            text: if label.is_string() { self.literal(label) } else { label.as_str().to_owned() },
            span: self.span(label),
        };
        let header = block.labels.last().map_or_else(|| parsed_span(&block.ident), parsed_span);
        let span = self.span(block);
        Block {
            keyword: block.ident.as_str().to_owned(),
            labels: block.labels.iter().map(label).collect(),
            body: self.body(&block.body, self.stand_in.next_token(header.end) + 1..span.end - 1),
            span,
        }
    }

    pub(super) fn expr(&self, node: &Expression) -> Expr {
        let boxed = |inner| Box::new(self.expr(inner));
        let form = match node {
            Expression::Null(_) => Form::Null,
            Expression::Bool(value) => Form::Bool(*value.value()),
            Expression::Number(_) => self.number(node),
            Expression::String(_) => Form::Text(self.literal(node)),
            Expression::Array(items) => Form::List(items.iter().map(|i| self.expr(i)).collect()),
            Expression::Object(items) => Form::Object(
                items.iter().map(|(key, value)| (self.key(key), self.expr(value.expr()))).collect(),
            ),
            Expression::StringTemplate(template) => Form::Template(self.parts(template)),
            Expression::HeredocTemplate(heredoc) => Form::Template(self.parts(&heredoc.template)),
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
                joins: false,
            })),
        };
        Expr { span: self.span(node), form }
    }

    fn number(&self, node: &impl Span) -> Form {
        let span = parsed_span(node);
        let sign = if self.stand_in.text()[span.start..].starts_with('-') { "-" } else { "" };
        Form::Number(Number::new(&[sign, self.stand_in.last_token(&span)].concat()))
    }

    /// A key that is a single word is that word, be it `null`.
    fn key(&self, key: &ObjectKey) -> Expr {
        let written = match key {
            ObjectKey::Expression(Expression::Conditional(numbered)) => &numbered.false_expr,
            ObjectKey::Expression(other) => other,
            ObjectKey::Ident(word) => return self.word(word),
        };
        match written {
            Expression::Variable(_) | Expression::Null(_) | Expression::Bool(_) => {
                self.word(written)
            }
            _ => self.expr(written),
        }
    }

    fn word(&self, node: &impl Span) -> Expr {
        let word = self.stand_in.last_token(&parsed_span(node));
        Expr { span: self.span(node), form: Form::Text(word.to_owned()) }
    }

    fn call(&self, call: &FuncCall) -> Form {
        let words = call.name.namespace.iter().chain([&call.name.name]);
        let name = words.map(|word| word.as_str()).collect::<Vec<_>>().join("::");
        let mut arguments: Vec<Expr> = call.args.iter().map(|item| self.expr(item)).collect();
        if let Some(last) = arguments.pop_if(|_| call.args.expand_final()) {
            arguments.push(Expr { span: last.span.clone(), form: Form::Spread(Box::new(last)) });
        }
        Form::Call(name, arguments)
    }

    fn access(&self, access: &Decorated<TraversalOperator>) -> Access {
        let by = match access.value() {
            TraversalOperator::AttrSplat(_) => By::LegacySplat,
            TraversalOperator::FullSplat(_) => By::Splat,
            TraversalOperator::GetAttr(name) => By::Attribute(name.as_str().to_owned()),
            TraversalOperator::Index(index) => By::Index(self.expr(index)),
            TraversalOperator::LegacyIndex(index) => {
                By::Index(Expr { span: self.span(index), form: self.number(index) })
            }
        };
        let name_span = match access.value() {
            TraversalOperator::GetAttr(name) => self.span(name),
            _ => self.span(access),
        };
        let is_dotted = !matches!(
            access.value(),
            TraversalOperator::Index(_) | TraversalOperator::FullSplat(_)
        );
        Access { span: self.span(access), name_span, by, is_dotted }
    }

    fn parts(&self, template: &Template) -> Vec<Expr> {
        let part = |element: &Element| match element {
            Element::Literal(_) => {
                Expr { span: self.span(element), form: Form::Text(self.literal(element)) }
            }
            Element::Interpolation(inner) => self.expr(&inner.expr),
            Element::Directive(directive) => {
                Expr { span: self.span(element), form: self.directive(directive) }
            }
        };
        let parts: Vec<Expr> = template.iter().map(part).collect();
        if template.iter().all(Element::is_directive) { as_text(parts) } else { parts }
    }

    /// What a directive holds, which is text even if it is one interpolation.
    fn branch(&self, template: &Template) -> Expr {
        Expr { span: self.span(template), form: Form::Template(as_text(self.parts(template))) }
    }

    fn directive(&self, directive: &Directive) -> Form {
        match directive {
            Directive::If(parts) => {
                let then = self.branch(&parts.if_expr.template);
                let otherwise = match &parts.else_expr {
                    Some(otherwise) => self.branch(&otherwise.template),
                    None => empty_text(then.span.end),
                };
                Form::Conditional(Box::new([self.expr(&parts.if_expr.cond_expr), then, otherwise]))
            }
            Directive::For(parts) => Form::Loop(Box::new(Loop {
                key_name: parts.for_expr.key_var.as_ref().map(|name| name.as_str().to_owned()),
                value_name: parts.for_expr.value_var.as_str().to_owned(),
                collection: self.expr(&parts.for_expr.collection_expr),
                new_key: None,
                body: self.branch(&parts.for_expr.template),
                filter: None,
                groups: false,
                joins: true,
            })),
        }
    }
}

/// Keeps a lone part from passing its value through, as that of `"${x}"` does.
fn as_text(mut parts: Vec<Expr>) -> Vec<Expr> {
    if let [only] = &parts[..]
        && only.as_text().is_none()
    {
        parts.insert(0, empty_text(only.span.start));
    }
    parts
}

fn empty_text(at: usize) -> Expr {
    Expr { span: at..at, form: Form::Text(String::new()) }
}
