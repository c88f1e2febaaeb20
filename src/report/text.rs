//! A page for the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::page::{Content, Item, Page, Section, Tone};
use crate::address::is_printable;

const FAINT: Style = Style::new().dimmed();

/// The text with every character escaped that could steer a terminal or hide.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_shown = |c: char| is_printable(c) || matches!(c, '\n' | '\t');
    if text.chars().all(is_shown) {
        return text.into();
    }
    let visible = text.replace("\r\n", "\n").replace(crate::text::BOM, "");
    visible
        .chars()
        .map(|c| if is_shown(c) { c.to_string() } else { c.escape_unicode().to_string() })
        .collect()
}

/// Prose, broken only at spaces and only for a terminal. The first line starts at column `first`.
pub(crate) fn wrapped(text: &str, first: usize, indent: &str, width: Option<usize>) -> String {
    let text = printable(text);
    // A quoted shell word has to stay in one piece.
    let (prose, command) = text
        .rfind(" --")
        .filter(|&at| text[at..].contains(" '") && text.ends_with('\''))
        .map_or((&*text, ""), |at| text.split_at(at));
    let Some(width) = width else { return text.replace('\n', &format!("\n{indent}")) };
    let lead = " ".repeat(first);
    let options = textwrap::Options::new(width)
        .initial_indent(&lead)
        .subsequent_indent(indent)
        .break_words(false);
    let options = options
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let lines = textwrap::wrap(prose, options);
    let fits =
        lines.last().map_or(0, |line| line.chars().count()) + command.chars().count() <= width;
    let filled = lines.join("\n");
    let filled = filled.strip_prefix(&lead).unwrap_or(&filled);
    if fits || command.is_empty() {
        format!("{filled}{command}")
    } else {
        format!("{filled}\n{indent}{}", command.trim_start())
    }
}

fn style(tone: Tone) -> Style {
    let colour = match tone {
        Tone::Plain | Tone::Note => None,
        Tone::Good => Some(AnsiColor::Green),
        Tone::Caution => Some(AnsiColor::Yellow),
        Tone::Bad => Some(AnsiColor::Red),
    };
    Style::new().bold().fg_color(colour.map(Into::into))
}

pub(super) fn render(page: &Page, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let mut out = io::BufWriter::new(out);
    for section in &page.sections {
        self::section(section, width, &mut out)?;
    }
    for (section, lead) in [(&page.notes, "Note: "), (&page.files, "")] {
        let Some(Section { content: Content::Items(items), omitted, .. }) = section else {
            continue;
        };
        items.iter().try_for_each(|item| self::item(item, lead, width, &mut out))?;
        omission(*omitted, &mut out)?;
    }
    let mut labelled = |label: &str, tone, text: &str| {
        let (style, gap) = (style(tone), if label.is_empty() { "" } else { ": " });
        writeln!(
            out,
            "{style}{label}{style:#}{gap}{}",
            wrapped(text, label.len() + gap.len(), "  ", width)
        )
    };
    labelled(page.verdict.0, page.verdict.1, &page.summary)?;
    page.next.iter().try_for_each(|next| labelled("Next", Tone::Plain, next))?;
    out.flush()
}

fn section(section: &Section, width: Option<usize>, out: &mut impl Write) -> io::Result<()> {
    let heading = style(section.tone);
    writeln!(out, "{heading}{}{heading:#}", printable(&section.title))?;
    match &section.content {
        Content::Items(items) => {
            items.iter().try_for_each(|item| self::item(item, "  ", width, out))?;
        }
        Content::Verbatim(lines) => lines.iter().try_for_each(|line| {
            writeln!(out, "{}", format!("  {}", printable(line)).trim_end())
        })?,
        Content::Diff(lines) => {
            for line in lines {
                let style = match line.bytes().next() {
                    Some(b'+') => AnsiColor::Green.on_default(),
                    Some(b'-') => AnsiColor::Red.on_default(),
                    Some(b'@') => FAINT,
                    _ => Style::new(),
                };
                writeln!(out, "{style}{}{style:#}", printable(line))?;
            }
        }
    }
    omission(section.omitted, out)?;
    writeln!(out)
}

fn omission(count: usize, out: &mut impl Write) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    writeln!(out, "  {FAINT}... and {count} more; --full shows everything{FAINT:#}")
}

fn item(
    Item { line, paste, below }: &Item,
    lead: &str,
    width: Option<usize>,
    out: &mut impl Write,
) -> io::Result<()> {
    const INDENT: &str = "      ";
    let text = wrapped(line, lead.len(), INDENT, width);
    write!(out, "{lead}{text}")?;
    if let Some(paste) = paste {
        let used = text.lines().last().map_or(0, |last| last.chars().count()) + lead.len() + 2;
        let fits = width.is_none_or(|width| used + paste.chars().count() <= width);
        write!(
            out,
            "{}{}",
            if fits { "  ".into() } else { format!("\n{INDENT}") },
            printable(paste)
        )?;
    }
    writeln!(out)?;
    below.iter().try_for_each(|detail| writeln!(out, "    {}", wrapped(detail, 4, INDENT, width)))
}
