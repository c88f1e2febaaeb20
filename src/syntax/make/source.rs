//! Code that exists: reading it as native syntax, and putting fragments in the place of its parts.

use std::borrow::Cow;
use std::ops::Range;
use std::ptr;

use serde::de::IgnoredAny;

use super::{Fragment, Precedence, escaped, hugs, list, object_key, string};
use crate::edit::Edit;
use crate::syntax::File;
use crate::syntax::expr::{Access, By, Expr, Form};

/// Gives what takes the place of an expression, or `None` to look at its parts.
pub(crate) type Replacer<'r, 'e> = &'r mut dyn FnMut(&'e Expr) -> Option<Fragment>;

/// The text that the spans of some expressions refer to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SourceText<'t> {
    text: &'t str,
    is_json: bool,
}

impl<'t> SourceText<'t> {
    pub(crate) fn of(file: &'t File) -> Self {
        Self { text: &file.text, is_json: file.is_json() }
    }

    pub(crate) fn native(text: &'t str) -> Self {
        Self { text, is_json: false }
    }

    /// A part of an expression, without the escapes that it has inside a JSON string.
    pub(crate) fn slice(self, span: Range<usize>) -> Cow<'t, str> {
        let text = self.text.get(span).unwrap_or_default();
        let decoded = || serde_json::from_str(&format!("\"{text}\"")).ok();
        self.is_json.then(decoded).flatten().map_or(Cow::Borrowed(text), Cow::Owned)
    }

    /// An edit whose text is escaped if it lands inside a JSON string.
    pub(super) fn escape(self, edit: Edit) -> Edit {
        if !self.is_json || !self.is_in_string(edit.range.start) {
            return edit;
        }
        let quoted = serde_json::Value::from(edit.text).to_string();
        Edit::new(edit.range, &quoted[1..quoted.len() - 1])
    }

    fn is_in_string(self, at: usize) -> bool {
        // A JSON string never spans lines.
        let mut line = self.text[..at].rsplit('\n').next().unwrap_or_default().bytes();
        let mut is_inside = false;
        while let Some(byte) = line.next() {
            match byte {
                b'\\' => drop(line.next()),
                b'"' => is_inside = !is_inside,
                _ => {}
            }
        }
        is_inside
    }

    /// An expression as it is written, with its layout and comments.
    pub(crate) fn fragment(self, expr: &Expr) -> Fragment {
        self.rewritten(expr, &mut |_| None)
    }

    /// An expression with some of its parts replaced, from the outside in.
    pub(crate) fn rewritten<'e>(self, expr: &'e Expr, rewrite: Replacer<'_, 'e>) -> Fragment {
        rewrite(expr).unwrap_or_else(|| self.with_parts(expr, rewrite))
    }

    /// Like [`Self::rewritten`], but the expression itself stays.
    pub(crate) fn with_parts<'e>(self, expr: &'e Expr, rewrite: Replacer<'_, 'e>) -> Fragment {
        if self.is_json_value(expr) {
            return self.translated(expr, rewrite);
        }
        self.edited(expr, self.edits_inside(expr, rewrite))
    }

    /// An expression with edits to its parts, such as those of [`Self::replace`].
    pub(crate) fn edited(self, expr: &Expr, edits: Vec<Edit>) -> Fragment {
        Fragment::cut(self.spliced(expr.span.clone(), edits), Precedence::of(expr))
    }

    /// `base`, followed by accesses that are written here.
    pub(crate) fn accessed<'e>(
        self,
        base: &Fragment,
        accesses: &'e [Access],
        rewrite: Replacer<'_, 'e>,
    ) -> Fragment {
        let (Some(first), Some(last)) = (accesses.first(), accesses.last()) else {
            return base.clone();
        };
        let keys = accesses.iter().filter_map(Access::as_index);
        let edits =
            keys.map(|key| Edit::new(key.span.clone(), self.rewritten(key, rewrite).to_string()));
        let rest = self.spliced(first.span.start..last.span.end, edits.collect());
        let has_splat = accesses.iter().any(|next| matches!(next.by, By::Splat | By::LegacySplat));
        let precedence = if has_splat { Precedence::Splat } else { Precedence::Term };
        Fragment::cut(format!("{}{rest}", base.at(Precedence::Term)), precedence)
    }

    /// The edits that replace parts of an expression.
    pub(crate) fn edits_inside<'e>(self, expr: &'e Expr, rewrite: Replacer<'_, 'e>) -> Vec<Edit> {
        let mut edits = Vec::new();
        for part in expr.children() {
            match rewrite(part) {
                Some(new) => edits.push(self.replace(part, Some(expr), &new)),
                None => edits.extend(self.edits_inside(part, rewrite)),
            }
        }
        edits
    }

    /// Gives a string, or a text in a template, other characters.
    pub(crate) fn characters(self, literal: &Expr, text: &str) -> Edit {
        let Range { start, end } = literal.span;
        let quotes = usize::from(end - start > 1 && self.text[start..].starts_with('"'));
        Edit::new(start + quotes..end - quotes, super::escaped(text))
    }

    /// Puts a fragment in the place of `part`, which lies directly inside `parent`.
    pub(crate) fn replace(self, part: &Expr, parent: Option<&Expr>, new: &Fragment) -> Edit {
        let Range { start, end } = part.span;
        let ends_line = self.text[end..].starts_with(['\n', '\r']) || end == self.text.len();
        let new = match parent.map(|parent| (parent, &parent.form)) {
            Some((_, Form::Template(parts))) if let Some(edit) = self.merged(parts, part, new) => {
                return edit;
            }
            // A name there would be taken for the key itself.
            Some((_, Form::Object(entries)))
                if entries.iter().any(|(key, _)| ptr::eq(key, part))
                    && !new.text().starts_with(['"', '(']) =>
            {
                new.parenthesized()
            }
            // The line break after a heredoc would end the entry before its comma does.
            Some((_, Form::Object(_))) if new.ends_in_heredoc && !ends_line => new.parenthesized(),
            Some((parent, _)) => new.at(Precedence::needed_for(part, parent)),
            None => new.clone(),
        };
        let text = if ends_line { new.text().to_owned() } else { new.to_string() };
        let before = self.text[..start].trim_end_matches(' ');
        let keyword = ["in", "if"].into_iter().find(|keyword| before.ends_with(keyword));
        match keyword.filter(|_| matches!(parent.map(|parent| &parent.form), Some(Form::Loop(_)))) {
            Some(keyword) if hugs(keyword, &text) => Edit::new(before.len()..end, text),
            Some(_) => Edit::new(before.len()..end, format!(" {text}")),
            None => Edit::new(start..end, text),
        }
    }

    /// `"${var.name}-db"` becomes `"shop-db"`, and not `"${"shop"}-db"`.
    fn merged(self, parts: &[Expr], part: &Expr, new: &Fragment) -> Option<Edit> {
        let content = new.text().strip_prefix('"')?.strip_suffix('"')?;
        let before = self.text[..part.span.start].strip_suffix("${")?;
        let after = self.text[part.span.end..].strip_prefix('}')?;
        let line = before.rsplit('\n').next().unwrap_or_default();
        // `"${x}"` need not be a string, and neither need what is left of `"${""}${x}"`.
        let is_string = !(content.starts_with("${")
            && content.matches("${").count() == 1
            && content.ends_with('}'))
            && (!content.is_empty() || parts.iter().any(|part| part.as_text().is_some()));
        // Escapes differ in heredocs. `~` and `<<-` trim literal text, and `$` could join a `{`.
        let is_plain = !(content.contains(['\\', '"', '~'])
            || content.ends_with(['$', '%'])
            || before.ends_with(['$', '%'])
            || after.starts_with("${~")
            || content.trim() != content
            || (line.trim().is_empty() && after.starts_with(['\r', '\n'])));
        (is_string && is_plain).then(|| Edit::new(before.len()..part.span.end + 1, content))
    }

    /// A span as native syntax, with edits in it that do not overlap.
    pub(crate) fn spliced(self, span: Range<usize>, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let (mut text, mut done) = (String::new(), span.start);
        for edit in edits {
            text.extend([&*self.slice(done..edit.range.start), &edit.text]);
            done = edit.range.end;
        }
        text + &self.slice(done..span.end)
    }

    /// Whether an expression is written in JSON itself, and not inside one of its strings.
    fn is_json_value(self, expr: &Expr) -> bool {
        self.is_json
            && self.text.get(expr.span.clone()).is_some_and(|text| {
                text.starts_with(['"', '[', '{'])
                    && serde_json::from_str::<IgnoredAny>(text).is_ok()
            })
    }

    fn translated<'e>(self, expr: &'e Expr, rewrite: Replacer<'_, 'e>) -> Fragment {
        match &expr.form {
            Form::Text(text) => string(text),
            Form::List(items) => {
                list(&items.iter().map(|item| self.rewritten(item, rewrite)).collect::<Vec<_>>())
            }
            Form::Object(entries) if !entries.is_empty() => {
                let line = |(key, value): &'e (Expr, Expr)| {
                    let computed = || self.rewritten(key, rewrite).parenthesized().to_string();
                    let key = key.as_text().map_or_else(computed, object_key);
                    super::argument(&key, &self.rewritten(value, rewrite)) + "\n"
                };
                Fragment::term(format!("{{\n{}}}", entries.iter().map(line).collect::<String>()))
            }
            Form::Template(parts) if let [only] = &parts[..] => self.rewritten(only, rewrite),
            Form::Template(_) => Fragment::term(format!("\"{}\"", self.content(expr, rewrite))),
            _ => Fragment::term(self.slice(expr.span.clone())),
        }
    }

    /// A template of a JSON file, or a part of it, as it stands between quotes in native syntax.
    fn content<'e>(self, expr: &'e Expr, rewrite: Replacer<'_, 'e>) -> String {
        let is_directive = self.text[expr.span.start..].starts_with("%{");
        let is_interpolated = self.text[expr.span.start..].starts_with('\\')
            && self.text[..expr.span.start].trim_end_matches([' ', '~']).ends_with("${");
        match &expr.form {
            Form::Text(text) => escaped(text),
            Form::Template(parts) if !is_interpolated => {
                parts.iter().map(|part| self.content(part, rewrite)).collect()
            }
            Form::Conditional(parts) if is_directive => {
                let condition = self.rewritten(&parts[0], rewrite);
                let [then, otherwise] = [1, 2].map(|arm| self.content(&parts[arm], rewrite));
                format!("%{{if {condition}}}{then}%{{else}}{otherwise}%{{endif}}")
            }
            Form::Loop(parts) if is_directive => {
                let names = parts.names().collect::<Vec<_>>().join(", ");
                let collection = self.rewritten(&parts.collection, rewrite);
                let body = self.content(&parts.body, rewrite);
                format!("%{{for {names} in {collection}}}{body}%{{endfor}}")
            }
            _ => format!("${{{}}}", self.rewritten(expr, rewrite)),
        }
    }
}
