//! Everything that makes up for the gaps between hcl-edit and HCL.
//!
//! hcl-edit never sees the user's text. It parses a stand-in with the same structure and none of
//! what it refuses or misreads, and each token of the stand-in knows where it came from.
//!
//! | In the file | In the stand-in | Because hcl-edit |
//! |---|---|---|
//! | byte-order mark, comment | nothing | refuses the first, and has no spans for the second |
//! | line break in brackets, `for` or `${ }` | a space | refuses some of them |
//! | heredoc | a quoted template | ends one too early, and an empty one too late |
//! | literal text | `x` | misreads escapes in directives, `~` and `<<-` |
//! | number | `0` | drops digits, and refuses `1e999` and `list.01` |
//! | object key | `7?0:key`, numbered | refuses a repeated key |

use std::fmt::Write;
use std::ops::Range;

use hcl_edit::parser::Error;
use unicode_ident::is_xid_continue;

use super::literal::{Literals, Quoting};
use crate::syntax::Problem;
use crate::text::BOM;

/// What the whole text is expected to be.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    File,
    Expression,
    Template,
}

pub(super) struct StandIn<'t> {
    original: &'t str,
    text: String,
    tokens: Vec<StandInToken>,
    pub comments: Vec<Range<usize>>,
}

struct StandInToken {
    here: Range<usize>,
    original: Range<usize>,
    /// What literal text says, once its template is closed.
    literal: Option<String>,
}

impl<'t> StandIn<'t> {
    pub(super) fn of(original: &'t str, goal: Goal) -> Result<Self, Problem> {
        let mut scanner = HclScanner::new(original, goal);
        scanner.run()?;
        Ok(scanner.out)
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    fn tokens(&self, span: &Range<usize>) -> &[StandInToken] {
        let rest = &self.tokens[self.tokens.partition_point(|t| t.here.start < span.start)..];
        &rest[..rest.partition_point(|token| token.here.end <= span.end)]
    }

    /// Where the first token at or after an offset of the stand-in starts in the original.
    pub(super) fn next_token(&self, offset: usize) -> usize {
        let next = self.tokens(&(offset..usize::MAX)).first();
        next.map_or(self.original.len(), |token| token.original.start)
    }

    /// The part of the original that a part of the stand-in stands for.
    pub(super) fn span(&self, span: &Range<usize>) -> Range<usize> {
        let start = self.next_token(span.start);
        start..self.tokens(span).last().map_or(start, |token| token.original.end)
    }

    /// The original text of the last token in a span.
    pub(super) fn last_token(&self, span: &Range<usize>) -> &'t str {
        self.tokens(span).last().map_or("", |token| &self.original[token.original.clone()])
    }

    /// What the literal text in a span says.
    pub(super) fn literal(&self, span: &Range<usize>) -> String {
        self.tokens(span).iter().filter_map(|token| token.literal.as_deref()).collect()
    }

    pub(super) fn problem(&self, error: &Error) -> Problem {
        Problem::new(error.message(), self.next_token(error.location().offset()))
    }
}

/// A token, as far as layout cares. A template is one, with all that is inside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::syntax) enum Mark {
    Open,
    Close,
    /// The `=` of an argument or of an object's entry.
    Equals,
    LineBreak,
    /// One that runs to the end of its line.
    Comment,
    Heredoc,
    Other,
}

pub(super) fn marks(text: &str, goal: Goal) -> Option<Vec<(Mark, usize)>> {
    let mut scanner = HclScanner { marks: Some(Vec::new()), ..HclScanner::new(text, goal) };
    scanner.run().ok().and(scanner.marks)
}

/// What the scanner is inside of.
enum Enclosure<'t> {
    /// A file or a block. After `=`, a brace opens an object and not a block.
    Body {
        in_value: bool,
    },
    Object {
        keys: usize,
        expects_key: bool,
    },
    /// Parentheses, square brackets or a `for` expression, where line breaks mean nothing.
    Brackets,
    /// `${ }` or `%{ }`, where they mean nothing either.
    Sequence,
    Template {
        start: usize,
        literals: Literals<'t>,
    },
}

struct HclScanner<'t> {
    out: StandIn<'t>,
    at: usize,
    open: Vec<Enclosure<'t>>,
    /// Whether anything was skipped since the last token.
    is_spaced: bool,
    /// `None` unless they are asked for.
    marks: Option<Vec<(Mark, usize)>>,
}

impl<'t> HclScanner<'t> {
    fn new(original: &'t str, goal: Goal) -> Self {
        let out =
            StandIn { original, text: String::new(), tokens: Vec::new(), comments: Vec::new() };
        let mut scanner = Self { out, at: 0, open: Vec::new(), is_spaced: false, marks: None };
        match goal {
            Goal::File => {
                scanner.at = original.len() - original.strip_prefix(BOM).unwrap_or(original).len();
                scanner.open.push(Enclosure::Body { in_value: false });
            }
            Goal::Expression => scanner.open.push(Enclosure::Brackets),
            Goal::Template => scanner.open_template(0, Quoting::Bare),
        }
        scanner
    }

    fn run(&mut self) -> Result<(), Problem> {
        loop {
            match (self.open.last(), self.rest().chars().next()) {
                (Some(Enclosure::Template { .. }), _) => self.template_part()?,
                (_, Some(first)) => self.code(first)?,
                (_, None) => return Ok(()),
            }
        }
    }

    fn rest(&self) -> &'t str {
        &self.out.original[self.at..]
    }

    /// Puts `text` in the place of the next `length` bytes.
    fn replace(&mut self, length: usize, text: &str) {
        self.space();
        let start = self.out.text.len();
        self.out.text += text;
        let (here, original) = (start..self.out.text.len(), self.at..self.at + length);
        self.out.tokens.push(StandInToken { here, original, literal: None });
        self.at += length;
    }

    fn keep(&mut self, length: usize) {
        self.replace(length, &self.rest()[..length]);
    }

    fn skip(&mut self, length: usize) {
        self.at += length;
        self.is_spaced = true;
    }

    fn space(&mut self) {
        if std::mem::take(&mut self.is_spaced) && !self.out.text.is_empty() {
            self.out.text.push(' ');
        }
    }

    fn mark(&mut self) {
        let (before, rest) = self.out.original.split_at(self.at);
        let Some(marks) = &mut self.marks else { return };
        if self.open.iter().any(|context| matches!(context, Enclosure::Template { .. })) {
            return;
        }
        let mark = match rest.as_bytes() {
            [b' ' | b'\t', ..] => return,
            [b'\n', ..] | [b'\r', b'\n', ..] => Mark::LineBreak,
            [b'#', ..] | [b'/', b'/', ..] => Mark::Comment,
            [b'(' | b'[' | b'{', ..] => Mark::Open,
            [b')' | b']' | b'}', ..] => Mark::Close,
            [b'<', ..] if heredoc_start(rest).is_some() => Mark::Heredoc,
            [b'=', b'=' | b'>', ..] => Mark::Other,
            [b'=', ..] if !before.ends_with(['=', '!', '<', '>']) => Mark::Equals,
            _ => Mark::Other,
        };
        marks.push((mark, self.at));
    }

    fn code(&mut self, first: char) -> Result<(), Problem> {
        let rest = self.rest();
        self.mark();
        match first {
            ' ' | '\t' => self.skip(1),
            '\n' => self.line_break(1),
            '\r' if rest.starts_with("\r\n") => self.line_break(2),
            _ if first == '#' || rest.starts_with("//") => {
                self.comment(rest.lines().next().map_or(0, str::len));
            }
            '/' if rest.starts_with("/*") => {
                let unclosed = || Problem::new("this comment is never closed", self.at);
                self.comment(rest[2..].find("*/").ok_or_else(unclosed)? + "/**/".len());
            }
            _ => self.token(first),
        }
        Ok(())
    }

    fn comment(&mut self, length: usize) {
        self.out.comments.push(self.at..self.at + length);
        self.skip(length);
    }

    fn line_break(&mut self, length: usize) {
        match self.open.last_mut() {
            Some(Enclosure::Body { in_value }) => *in_value = false,
            Some(Enclosure::Object { expects_key, .. }) => *expects_key = true,
            _ => return self.skip(length),
        }
        self.replace(length, "\n");
    }

    fn token(&mut self, first: char) {
        let rest = self.rest();
        if first != '}' {
            self.number_key();
        }
        match first {
            '"' => self.open_template(1, Quoting::Quoted),
            '0'..='9' => self.replace(number_length(rest), "0"),
            '<' if let Some((length, quoting)) = heredoc_start(rest) => {
                self.open_template(length, quoting);
            }
            '~' | '}' if matches!(self.open.last(), Some(Enclosure::Sequence)) => {
                self.close_sequence();
            }
            _ if is_xid_continue(first) => self.keep(word(rest).len()),
            _ => {
                self.keep(first.len_utf8());
                self.punctuation(first);
            }
        }
    }

    fn punctuation(&mut self, mark: char) {
        match (mark, self.open.last_mut()) {
            ('(' | '[', _) => self.open.push(Enclosure::Brackets),
            ('{', Some(Enclosure::Body { in_value: false })) => {
                self.open.push(Enclosure::Body { in_value: false });
            }
            ('{', _) => self.open.push(Enclosure::Object { keys: 0, expects_key: true }),
            // Whether it is the right bracket is for the parser to say.
            (
                ')' | ']' | '}',
                Some(Enclosure::Body { .. } | Enclosure::Object { .. } | Enclosure::Brackets),
            ) => {
                self.open.pop();
            }
            ('=', Some(Enclosure::Body { in_value })) => *in_value = true,
            (',', Some(Enclosure::Object { expects_key, .. })) => *expects_key = true,
            _ => {}
        }
    }

    /// Makes the key that starts here differ from all others of its object.
    fn number_key(&mut self) {
        let is_for = word(self.rest()) == "for";
        match self.open.last_mut() {
            Some(context @ Enclosure::Object { keys: 0, .. }) if is_for => {
                *context = Enclosure::Brackets;
            }
            Some(Enclosure::Object { keys, expects_key: expects_key @ true }) => {
                (*keys, *expects_key) = (*keys + 1, false);
                let _ = write!(self.out.text, "{keys}?0:");
            }
            _ => {}
        }
    }

    fn open_template(&mut self, length: usize, quoting: Quoting<'t>) {
        self.open.push(Enclosure::Template { start: self.at, literals: Literals::new(quoting) });
        self.replace(length, "\"");
    }

    /// Reads literal text, and then the start of a sequence or the end of the template.
    fn template_part(&mut self) -> Result<(), Problem> {
        let (text, token) = (self.out.original, self.out.tokens.len());
        let Some(Enclosure::Template { start, literals }) = self.open.last_mut() else {
            return Ok(());
        };
        let (start, quoting) = (*start, literals.quoting);
        let end = literals.read(text, self.at, token)?;
        if end > self.at {
            self.replace(end - self.at, "x");
        }
        let rest = self.rest();
        if rest.starts_with("${") || rest.starts_with("%{") {
            self.keep(if rest[2..].starts_with('~') { 3 } else { 2 });
            self.open.push(Enclosure::Sequence);
            return Ok(());
        }
        let unclosed = || Problem::new("this text is never closed", start);
        let (length, padding) = quoting.end(rest).ok_or_else(unclosed)?;
        self.replace(length, "\"");
        self.at += padding;
        if let Some(Enclosure::Template { literals, .. }) = self.open.pop() {
            for (token, text) in literals.finish() {
                self.out.tokens[token].literal.get_or_insert_default().push_str(&text);
            }
        }
        Ok(())
    }

    fn close_sequence(&mut self) {
        self.keep(if self.rest().starts_with("~}") { 2 } else { 1 });
        self.open.pop();
    }
}

/// The identifier that a text starts with.
fn word(text: &str) -> &str {
    &text[..text.find(|c| !is_xid_continue(c) && c != '-').unwrap_or(text.len())]
}

/// Digits, with at most one point and one exponent. A point needs digits or an exponent after it.
fn number_length(text: &str) -> usize {
    fn after_digits(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    }
    fn after_exponent(text: &str) -> Option<&str> {
        let signed = text.strip_prefix(['e', 'E'])?;
        after_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed))
    }
    let whole = after_digits(text).unwrap_or(text);
    let rest = match whole.strip_prefix('.').map(|point| (point, after_digits(point))) {
        Some((_, Some(fraction))) => after_exponent(fraction).unwrap_or(fraction),
        Some((point, None)) => after_exponent(point).unwrap_or(whole),
        None => after_exponent(whole).unwrap_or(whole),
    };
    text.len() - rest.len()
}

/// `<<EOT` or `<<-EOT`, and the length up to the end of its line.
fn heredoc_start(text: &str) -> Option<(usize, Quoting<'_>)> {
    let rest = text.strip_prefix("<<")?;
    let indented = rest.strip_prefix('-');
    let marker = Some(word(indented.unwrap_or(rest))).filter(|marker| !marker.is_empty())?;
    let after = &indented.unwrap_or(rest)[marker.len()..];
    let content = after.strip_prefix('\n').or_else(|| after.strip_prefix("\r\n"))?;
    let quoting = if indented.is_some() {
        Quoting::IndentedHeredoc(marker)
    } else {
        Quoting::Heredoc(marker)
    };
    Some((text.len() - content.len(), quoting))
}
