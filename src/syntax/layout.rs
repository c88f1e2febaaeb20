//! Indentation and alignment as `fmt` has them, with no engine. Spaces within an expression stay.

use std::iter::zip;
use std::path::Path;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use super::native::{self, Mark};
use crate::text::{BOM, is_blank};

/// Whether a file is in the native syntax.
pub(crate) fn applies_to(path: &Path) -> bool {
    path.extension().is_some_and(|end| ["tf", "tofu", "tfvars", "hcl"].iter().any(|e| end == *e))
}

/// Lays out text that is new as a whole.
pub(crate) fn tidy(text: &str) -> String {
    keep_tidy("", text)
}

/// Lays out the new lines of `edited`, and their neighbours. What was untidy in `original` stays so.
pub(crate) fn keep_tidy(original: &str, edited: &str) -> String {
    let mark = if edited.starts_with(BOM) { &edited[..BOM.len_utf8()] } else { "" };
    let [Some(old), Some(new)] = [original, edited].map(|text| lines(text.trim_start_matches(BOM)))
    else {
        return edited.to_owned();
    };
    let [old_tidy, new_tidy] = [&old, &new].map(|lines| lay_out(lines));
    let [old, new] = [old, new].map(|lines| lines.iter().map(|line| line.text).collect::<Vec<_>>());
    let was_tidy = |at: usize| old[at] == old_tidy[at];
    let mut result = mark.to_owned();
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, before, after) = operation.as_tag_tuple();
        let is_line_for_line = tag == DiffTag::Equal || before.len() == after.len();
        for (offset, at) in after.enumerate() {
            let is_by_hand = is_line_for_line && !was_tidy(before.start + offset);
            result += if is_by_hand { new[at] } else { &new_tidy[at] };
        }
    }
    result
}

/// Code that parts were taken out of, without the blank lines that no longer separate anything.
pub(crate) fn without_spare_lines(text: &str) -> String {
    let Some(lines) = lines(text) else { return text.to_owned() };
    let is_spare = |at: usize| {
        let above = lines[..at].iter().rfind(|line| !is_blank(line.text));
        let below = lines.get(at + 1);
        above.is_none_or(|line| line.opens > 0)
            || below.is_none_or(|line| line.opens < 0 || is_blank(line.text))
    };
    let kept =
        lines.iter().enumerate().filter(|&(at, line)| !(is_blank(line.text) && is_spare(at)));
    kept.map(|(_, line)| line.text).collect()
}

/// A line as `fmt` counts them: a heredoc or a block comment belongs to the line that it starts on.
#[derive(Default)]
struct LayoutLine<'t> {
    /// With its line end.
    text: &'t str,
    /// The brackets that it opens, less those that it closes.
    opens: isize,
    /// The first `=`, and the value of `opens` there.
    equals: Option<(usize, isize)>,
    /// A comment that ends the line and does not start it.
    comment: Option<usize>,
}

impl<'t> LayoutLine<'t> {
    /// What comes before the `=`, the value, and the comment. A value that goes on in the next
    /// line is not aligned, and so stays in the first cell.
    fn cells(&self) -> (String, Option<&'t str>, Option<&'t str>) {
        let content = self.text.trim_end_matches(['\r', '\n']);
        let (code, comment) = content.split_at(self.comment.unwrap_or(content.len()));
        let comment = self.comment.map(|_| comment);
        match self.equals.map(|(at, opens)| (code[..at].trim(), code[at + 1..].trim(), opens)) {
            Some((name, value, opens)) if opens == self.opens => {
                (name.into(), Some(value), comment)
            }
            Some((name, value, _)) => (format!("{name} = {value}"), None, comment),
            // A comment keeps the spaces at its end.
            None if is_comment(code.trim_start()) => (code.trim_start().into(), None, comment),
            None => (code.trim().into(), None, comment),
        }
    }

    fn ending(&self) -> &'t str {
        &self.text[self.text.trim_end_matches(['\r', '\n']).len()..]
    }
}

fn is_comment(text: &str) -> bool {
    text.starts_with('#') || text.starts_with("//")
}

fn lay_out(lines: &[LayoutLine<'_>]) -> Vec<String> {
    let (mut texts, mut values, mut comments) = (Vec::new(), Vec::new(), Vec::new());
    // However many brackets a line opens, they indent by one level.
    let mut open: Vec<isize> = Vec::new();
    for line in lines {
        let mut closes = -line.opens;
        while closes > 0
            && let Some(level) = open.pop()
        {
            open.extend((level > closes).then_some(level - closes));
            closes -= level;
        }
        let (lead, value, comment) = line.cells();
        texts.push(if lead.is_empty() { lead } else { "  ".repeat(open.len()) + &lead });
        values.push(value.map(|value| format!("= {value}")));
        comments.push(comment.map(str::to_owned));
        open.extend((line.opens > 0).then_some(line.opens));
    }
    align(&mut texts, &values);
    align(&mut texts, &comments);
    zip(texts, lines).map(|(text, line)| text + line.ending()).collect()
}

/// Adds each cell to its line, in one column with those of the lines next to it.
fn align(texts: &mut [String], cells: &[Option<String>]) {
    let width = |text: &str| text.graphemes(true).count();
    let mut rows: Vec<_> = zip(texts, cells).collect();
    for run in rows.chunk_by_mut(|(_, above), (_, below)| above.is_some() && below.is_some()) {
        let column = run.iter().map(|(text, _)| width(text)).max().unwrap_or(0) + 1;
        for (text, cell) in run {
            if let Some(cell) = cell {
                **text += &" ".repeat(column - width(text));
                **text += cell;
            }
        }
    }
}

/// `None` if a string or a comment is never closed.
fn lines(text: &str) -> Option<Vec<LayoutLine<'_>>> {
    let (mut lines, mut line) = (Vec::new(), LayoutLine::default());
    let (mut start, mut is_started) = (0, false);
    for (mark, at) in native::marks(text)? {
        match mark {
            Mark::LineBreak => {
                let end = at + if text[at..].starts_with('\r') { 2 } else { 1 };
                lines.push(LayoutLine { text: &text[start..end], ..std::mem::take(&mut line) });
                start = end;
            }
            Mark::Open => line.opens += 1,
            Mark::Close => line.opens -= 1,
            Mark::Equals if is_started && line.equals.is_none() => {
                line.equals = Some((at - start, line.opens));
            }
            Mark::Comment if is_started => line.comment = Some(at - start),
            _ => {}
        }
        is_started = mark != Mark::LineBreak;
    }
    lines.extend((start < text.len()).then(|| LayoutLine { text: &text[start..], ..line }));
    Some(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIDY: &str = r##"resource "a" "b" {                          # why
  id       = "${join("}", ["=", "#"])} $${" # one
  größe    = a == b                         # two
  document = <<-EOT
 x   = {
  EOT
  tags = merge(var.tags, {
    a  = 1
    bb = 2
  })
  /* a
     b */
  inline { a = 1 }
}
"##;

    #[test]
    fn new_text_is_indented_and_aligned() {
        let squeeze = |line: &str| match line {
            " x   = {" | "  EOT" | "     b */" => format!("{line}\n"),
            _ => line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n",
        };
        assert_eq!(keep_tidy("", &TIDY.lines().map(squeeze).collect::<String>()), TIDY);
    }

    #[test]
    fn tidy_neighbours_are_aligned_again() {
        let original = "\u{feff}a {\r\n  count = 1\r\n  name  = 2\r\n}\r\n";
        let tidy = keep_tidy(original, &original.replace("count", "for_each"));
        assert_eq!(tidy, "\u{feff}a {\r\n  for_each = 1\r\n  name     = 2\r\n}\r\n");
    }

    #[test]
    fn blank_lines_stay_only_between_things_and_in_heredocs() {
        let text = "a {\n\nb = <<A\n\n\nA\n\n\nc = 1\n\n}\n";
        assert_eq!(without_spare_lines(text), "a {\nb = <<A\n\n\nA\n\nc = 1\n}\n");
    }

    #[test]
    fn lines_laid_out_by_hand_stay() {
        let original = "a {\n\tx=old.id\n\tname =  2\n}\n";
        let edited = original.replace("old", "new");
        assert_eq!(keep_tidy(original, &edited), edited);
    }
}
