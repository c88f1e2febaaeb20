//! Reads JSON files into the same model as native ones.

mod schema;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;

use self::schema::{Schema, SchemaMember, Strings};
use self::tree::{JsonContent, JsonString, SpannedJson};
use super::expr::{Expr, Form};
use super::{Attribute, Block, Body, FileKind, Label, Number, Problem, native};

/// A whole file: its body, and the spans of its `"//"` members.
pub(super) fn file(text: &str, kind: FileKind) -> Result<(Body, Vec<Range<usize>>), Problem> {
    let root = SpannedJson::parse(text)?;
    if !matches!(root.shape, JsonContent::Object(_) | JsonContent::Array(_)) {
        return Err(Problem::new("this is not a JSON object", root.span.start));
    }
    let schema = match kind {
        FileKind::Configuration | FileKind::Override | FileKind::Query => Schema::Configuration,
        FileKind::Test => Schema::TestFile,
        FileKind::Variables => Schema::Constants,
    };
    let mut reader = BodyReader::default();
    let body = reader.body(&root, schema)?;
    Ok((body, reader.comments))
}

#[derive(Default)]
struct BodyReader {
    comments: Vec<Range<usize>>,
}

impl BodyReader {
    fn body(&mut self, node: &SpannedJson<'_>, schema: Schema) -> Result<Body, Problem> {
        let mut body = Body { span: node.span.start + 1..node.span.end - 1, ..Body::default() };
        for (name, content) in node.members() {
            let span = name.span.start..content.span.end;
            match member(schema, &name.decoded, content) {
                _ if name.decoded == "//" => self.comments.push(span),
                SchemaMember::Block { labels, content: schema } => {
                    for (labels, node) in labelled(content, labels) {
                        body.blocks.push(Block {
                            keyword: name.decoded.clone(),
                            labels,
                            span: node.span.clone(),
                            body: self.body(node, schema)?,
                        });
                    }
                }
                SchemaMember::Argument(strings) => body.attributes.push(Attribute {
                    name: name.decoded.clone(),
                    name_span: name.span.clone(),
                    value: match schema {
                        Schema::RequiredProviders => requirement(content)?,
                        _ => value(content, strings)?,
                    },
                    span,
                }),
            }
        }
        Ok(body)
    }
}

/// The schema's answer, corrected where the content shows more than the name does.
fn member(schema: Schema, name: &str, content: &SpannedJson<'_>) -> SchemaMember {
    match (schema.member(name), &content.shape) {
        (SchemaMember::Argument(Strings::Templates), _)
            if schema.is_open() && has_dynamic(content) =>
        {
            SchemaMember::Block { labels: 0, content: Schema::Provider }
        }
        // In `encryption`, `method` is both a block and an argument.
        (SchemaMember::Block { .. }, JsonContent::Text(_)) if schema == Schema::Encryption => {
            SchemaMember::Argument(Strings::Expressions)
        }
        (member, _) => member,
    }
}

/// Whether an object holds a `dynamic` block, and so is a block itself.
fn has_dynamic(node: &SpannedJson<'_>) -> bool {
    let has = |node: &SpannedJson<'_>, wanted: &str| {
        node.members().any(|(name, _)| name.decoded == wanted)
    };
    node.members().any(|(name, inner)| {
        let is_dynamic = |(_, body): &(JsonString, SpannedJson<'_>)| {
            has(body, "for_each") && has(body, "content")
        };
        (name.decoded == "dynamic" && inner.members().any(is_dynamic)) || has_dynamic(inner)
    })
}

/// The bodies that lie `depth` levels of objects down, each with the names on the way.
fn labelled<'n, 't>(
    node: &'n SpannedJson<'t>,
    depth: usize,
) -> Vec<(Vec<Label>, &'n SpannedJson<'t>)> {
    if depth == 0 {
        return node.objects().map(|body| (Vec::new(), body)).collect();
    }
    let mut found = Vec::new();
    for (name, inner) in node.members() {
        for (mut labels, body) in labelled(inner, depth - 1) {
            labels.insert(0, Label { text: name.decoded.clone(), span: name.span.clone() });
            found.push((labels, body));
        }
    }
    found
}

/// An entry of `required_providers`, where one member holds references.
fn requirement(node: &SpannedJson<'_>) -> Result<Expr, Problem> {
    let JsonContent::Object(members) = &node.shape else { return value(node, Strings::Constants) };
    let item = |(name, inner): &(JsonString, SpannedJson<'_>)| {
        let strings = match Schema::RequiredProviders.member(&name.decoded) {
            SchemaMember::Argument(strings) => strings,
            SchemaMember::Block { .. } => Strings::Constants,
        };
        Ok((plain(name), value(inner, strings)?))
    };
    let items = members.iter().map(item).collect::<Result<_, Problem>>()?;
    Ok(Expr { span: node.span.clone(), form: Form::Object(items) })
}

fn value(node: &SpannedJson<'_>, strings: Strings) -> Result<Expr, Problem> {
    let item = |(name, inner): &(JsonString, SpannedJson<'_>)| {
        Ok((key(name, strings)?, value(inner, strings)?))
    };
    let form = match &node.shape {
        JsonContent::Null => Form::Null,
        JsonContent::Bool(value) => Form::Bool(*value),
        JsonContent::Number(digits) => Form::Number(Number::new(digits)),
        JsonContent::Text(text) => return string(text, strings),
        JsonContent::Array(items) => {
            Form::List(items.iter().map(|item| value(item, strings)).collect::<Result<_, _>>()?)
        }
        JsonContent::Object(members) => {
            Form::Object(members.iter().map(item).collect::<Result<_, Problem>>()?)
        }
    };
    Ok(Expr { span: node.span.clone(), form })
}

/// As in native syntax, a key that is a single word is text.
fn key(name: &JsonString, strings: Strings) -> Result<Expr, Problem> {
    let key = string(name, strings)?;
    let is_word = matches!(key.form, Form::Variable(_));
    Ok(if is_word { plain(name) } else { key })
}

fn string(string: &JsonString, strings: Strings) -> Result<Expr, Problem> {
    let (text, place) = (&string.decoded, &|at| string.place(at));
    if strings == Strings::Expressions
        && let Ok(expr) = native::expression(text, place)
    {
        return Ok(expr);
    }
    if strings == Strings::Constants || !(text.contains("${") || text.contains("%{")) {
        return Ok(plain(string));
    }
    match native::template(text, place) {
        Ok(template) => Ok(Expr { span: string.span.clone(), form: template.form }),
        Err(problem) => Err(Problem { offset: place(problem.offset), ..problem }),
    }
}

fn plain(string: &JsonString) -> Expr {
    Expr { span: string.span.clone(), form: Form::Text(string.decoded.clone()) }
}
