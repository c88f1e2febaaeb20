//! A page as a pull-request comment: the verdict first, problems open, and the rest folded.
//!
//! Whatever comes from the user's files stands in code, where a key cannot become a link, a
//! mention or a tag.

use std::fmt::Write;

use super::page::{Content, Item, Page, Section, Tone};
use super::text::printable;

/// GitHub takes 65,536 characters, and a workflow may add a few of its own.
const MAX_BYTES: usize = 60_000;
const MAX_SECTIONS: usize = 40;

pub(super) fn render(page: &Page) -> String {
    let mark = mark(page.verdict.1);
    let gap = if page.verdict.0.is_empty() { "" } else { ": " };
    let mut text = format!(
        "### {mark}tfmoved {}{gap}{}\n\n{}\n",
        page.command,
        page.verdict.0.to_lowercase(),
        prose(&page.summary)
    );
    let next =
        page.next.as_ref().map(|next| format!("\n**Next:** {}\n", prose(next))).unwrap_or_default();

    let mut sections: Vec<&Section> =
        page.sections.iter().chain(&page.notes).chain(&page.files).collect();
    sections.sort_by_key(|section| {
        (
            section.tone != Tone::Bad,
            section.tone != Tone::Caution,
            section.tone != Tone::Note,
            matches!(section.content, Content::Diff(_)),
        )
    });
    let left_out = sections.split_off(sections.len().min(MAX_SECTIONS)).len();
    for (position, section) in sections.iter().enumerate() {
        let share = MAX_BYTES.saturating_sub(text.len() + next.len()) / (sections.len() - position);
        self::section(section, share, &mut text);
    }
    if left_out > 0 {
        let _ = writeln!(text, "\n... and {left_out} more sections.");
    }
    text + &next
}

fn mark(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "✅ ",
        Tone::Caution => "⚠️ ",
        Tone::Bad => "❌ ",
        Tone::Plain | Tone::Note => "",
    }
}

fn section(section: &Section, budget: usize, out: &mut String) {
    const FRAME: usize = 200;
    let item = |Item { line, paste, below }: &Item| {
        let details =
            paste.iter().chain(below).fold(String::new(), |text, detail| text + "\n    " + detail);
        format!("{line}{details}")
    };
    let (language, entries): (_, Vec<String>) = match &section.content {
        Content::Items(items) => ("text", items.iter().map(item).collect()),
        Content::Verbatim(lines) => ("text", lines.clone()),
        Content::Diff(lines) => ("diff", lines.clone()),
    };
    let title = escaped(&section.title);
    let (mut body, mut shown, mut longest_run) = (String::new(), 0, 2);
    for entry in &entries {
        let entry = printable(entry);
        let run = entry.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(longest_run);
        if body.len() + entry.len() + title.len() + 2 * run + FRAME > budget {
            break;
        }
        let _ = writeln!(body, "{entry}");
        (shown, longest_run) = (shown + 1, run);
    }
    if let omitted @ 1.. = section.omitted + entries.len() - shown {
        let _ = writeln!(body, "... and {omitted} more");
    }
    let fence = "`".repeat(longest_run + 1);
    let code = format!("{fence}{language}\n{body}{fence}");
    let _ = match section.tone {
        Tone::Bad | Tone::Caution | Tone::Note => {
            writeln!(out, "\n{}**{title}**\n\n{code}", mark(section.tone))
        }
        Tone::Plain | Tone::Good => {
            writeln!(out, "\n<details><summary>{title}</summary>\n\n{code}\n\n</details>")
        }
    };
}

/// Our own sentences keep their `code`. One that holds a key is escaped whole.
fn prose(text: &str) -> String {
    if text.contains('"') {
        return escaped(text);
    }
    let parts = text
        .split('`')
        .enumerate()
        .map(|(at, part)| if at % 2 == 0 { escaped(part) } else { printable(part).into_owned() });
    parts.collect::<Vec<_>>().join("`")
}

fn escaped(text: &str) -> String {
    let escape = |c: char| {
        if "&<>[]*_`|\\@#~$\n".contains(c) { format!("&#{};", u32::from(c)) } else { c.to_string() }
    };
    printable(text).chars().take(1000).map(escape).collect()
}
