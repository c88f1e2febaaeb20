//! What the literal text of a template says: escapes, `~` and the indentation of `<<-`.

use crate::syntax::Problem;

/// How a template is delimited. A heredoc has its marker.
#[derive(Clone, Copy)]
pub(super) enum Quoting<'t> {
    Quoted,
    Heredoc(&'t str),
    IndentedHeredoc(&'t str),
    /// A JSON string or a template file, which ends where its text does.
    Bare,
}

impl Quoting<'_> {
    /// If the template ends here: the length of what ends it, and of the blanks after that.
    pub(super) fn end(self, rest: &str) -> Option<(usize, usize)> {
        match self {
            Self::Quoted => rest.starts_with('"').then_some((1, 0)),
            Self::Bare => rest.is_empty().then_some((0, 0)),
            Self::Heredoc(marker) | Self::IndentedHeredoc(marker) => {
                let line = rest.lines().next().filter(|line| line.trim() == marker)?;
                Some((line.trim_end().len(), line.len() - line.trim_end().len()))
            }
        }
    }
}

/// The literal text of one template, in the pieces that the engine trims one by one.
pub(super) struct Literals<'t> {
    pub quoting: Quoting<'t>,
    pieces: Vec<LiteralPiece>,
}

enum LiteralPiece {
    /// At most one line of the file, and the number of the token that it is part of.
    Text(usize, String),
    /// `${ }` or `%{ }`.
    Sequence,
}

impl<'t> Literals<'t> {
    pub(super) fn new(quoting: Quoting<'t>) -> Self {
        Self { quoting, pieces: Vec::new() }
    }

    /// Reads from `start` up to the next sequence or the end, and says where that is.
    pub(super) fn read(
        &mut self,
        text: &str,
        start: usize,
        token: usize,
    ) -> Result<usize, Problem> {
        let (first, mut at) = (self.pieces.len(), start);
        while !(text[..at].ends_with('\n') && self.quoting.end(&text[at..]).is_some()) {
            let (line, end) = self.line(text, at)?;
            if end == at {
                break;
            }
            self.pieces.push(LiteralPiece::Text(token, line));
            at = end;
        }
        let opens = ["${", "%{"].iter().find_map(|start| text[at..].strip_prefix(start));
        let read = &mut self.pieces[first..];
        if let (Some(LiteralPiece::Text(_, line)), true) =
            (read.first_mut(), text[..start].ends_with("~}"))
        {
            *line = line.trim_start().to_owned();
        }
        if let (Some(LiteralPiece::Text(_, line)), Some(inside)) = (read.last_mut(), opens)
            && inside.starts_with('~')
        {
            line.truncate(line.trim_end().len());
        }
        self.pieces.extend(opens.map(|_| LiteralPiece::Sequence));
        Ok(at)
    }

    /// Decodes up to the end of the line, a sequence or a closing quote.
    fn line(&self, text: &str, start: usize) -> Result<(String, usize), Problem> {
        let is_quoted = matches!(self.quoting, Quoting::Quoted);
        let (mut line, mut at) = (String::new(), start);
        while let Some(next) = text[at..].chars().next() {
            let (decoded, length) = match &text.as_bytes()[at..] {
                [b'$' | b'%', b'{', ..] => break,
                [b'"' | b'\n' | b'\r', ..] if is_quoted => break,
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => {
                    line.push(next);
                    ('{', 3)
                }
                [b'\\', ..] if is_quoted => escape(&text[at..])
                    .ok_or_else(|| Problem::new("HCL has no such escape sequence", at))?,
                _ => (next, next.len_utf8()),
            };
            line.push(decoded);
            at += length;
            if next == '\n' {
                break;
            }
        }
        Ok((line, at))
    }

    /// The text of each piece, with the number of its token.
    pub(super) fn finish(mut self) -> impl Iterator<Item = (usize, String)> {
        if let Quoting::IndentedHeredoc(_) = self.quoting {
            self.unindent();
        }
        self.pieces.into_iter().filter_map(|piece| match piece {
            LiteralPiece::Text(token, text) => Some((token, text)),
            LiteralPiece::Sequence => None,
        })
    }

    /// Takes off the indentation that all lines share. Blank lines neither count nor change.
    fn unindent(&mut self) {
        let (mut lines, mut starts_line) = (Vec::new(), true);
        for piece in &mut self.pieces {
            match piece {
                LiteralPiece::Sequence if starts_line => return,
                LiteralPiece::Sequence => {}
                LiteralPiece::Text(_, text) => {
                    let ends_line = text.ends_with('\n');
                    if starts_line && !(ends_line && text.trim().is_empty()) {
                        lines.push(text);
                    }
                    starts_line = ends_line;
                }
            }
        }
        let indentation =
            |line: &&mut String| line.chars().take_while(|c| c.is_whitespace()).count();
        let shared = lines.iter().map(indentation).min().unwrap_or(0);
        for line in lines {
            *line = line.chars().skip(shared).collect();
        }
    }
}

/// The character that the escape sequence at the start of a text stands for, and its length.
fn escape(text: &str) -> Option<(char, usize)> {
    let code_point = |end: usize| {
        let digits = text.get(2..end).filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, end))
    };
    match text[1..].chars().next()? {
        'n' => Some(('\n', 2)),
        'r' => Some(('\r', 2)),
        't' => Some(('\t', 2)),
        itself @ ('"' | '\\') => Some((itself, 2)),
        'u' => code_point(6),
        'U' => code_point(10),
        _ => None,
    }
}
