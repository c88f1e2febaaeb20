//! What a person reads, before it is text or Markdown: what happened, whether it is safe, and
//! what to do next.

use similar::TextDiff;

use super::ChangedFile;
use crate::diagnostic::Diagnostic;

/// Longer lists and diffs are cut, unless everything is asked for.
const MAX_ITEMS: usize = 30;
const MAX_DIFF_LINES: usize = 130;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Plain,
    Good,
    Caution,
    Bad,
}

#[derive(Default)]
pub(super) struct Item {
    pub line: String,
    /// Goes on the same line if there is room, and is never broken, so that it can be pasted.
    pub paste: Option<String>,
    pub below: Vec<String>,
}

impl From<String> for Item {
    fn from(line: String) -> Self {
        Self { line, ..Self::default() }
    }
}

impl From<&Diagnostic> for Item {
    fn from(diagnostic: &Diagnostic) -> Self {
        let place = diagnostic.location.iter().map(|location| format!("at {location}"));
        Self {
            line: diagnostic.message.clone(),
            paste: None,
            below: place.chain(diagnostic.help.clone()).collect(),
        }
    }
}

pub(super) enum Content {
    Items(Vec<Item>),
    /// Lines whose spacing matters.
    Verbatim(Vec<String>),
    Diff(Vec<String>),
}

pub(super) struct Section {
    pub title: String,
    pub tone: Tone,
    pub content: Content,
    /// How many items or lines were cut.
    pub omitted: usize,
}

pub(super) struct Page {
    pub command: &'static str,
    pub sections: Vec<Section>,
    /// One word or two, such as "Safe".
    pub verdict: (&'static str, Tone),
    pub summary: String,
    pub next: Option<String>,
    full: bool,
}

impl Page {
    pub(super) fn new(command: &'static str, full: bool) -> Self {
        Self {
            command,
            sections: Vec::new(),
            verdict: ("", Tone::Plain),
            summary: String::new(),
            next: None,
            full,
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.full
    }

    /// The first items, and how many more there are. The rest are never put into words.
    fn cut<T, U>(
        &self,
        items: impl IntoIterator<Item = T>,
        limit: usize,
        word: impl Fn(T) -> U,
    ) -> (Vec<U>, usize) {
        let mut items = items.into_iter();
        let shown =
            items.by_ref().take(if self.full { usize::MAX } else { limit }).map(word).collect();
        (shown, items.count())
    }

    /// Adds a list, unless it is empty.
    pub(super) fn list<T, I: Into<Item>>(
        &mut self,
        title: impl Into<String>,
        tone: Tone,
        items: impl IntoIterator<Item = T>,
        word: impl Fn(T) -> I,
    ) {
        let (items, omitted) = self.cut(items, MAX_ITEMS, |item| word(item).into());
        if !items.is_empty() {
            self.sections.push(Section {
                title: title.into(),
                tone,
                content: Content::Items(items),
                omitted,
            });
        }
    }

    /// Adds rows in aligned columns. Those marked `true` are numbers.
    pub(super) fn table<const N: usize>(
        &mut self,
        title: impl Into<String>,
        header: [(&str, bool); N],
        rows: impl IntoIterator<Item = [String; N]>,
        total: Option<[String; N]>,
    ) {
        let (mut rows, omitted) = self.cut(rows, MAX_ITEMS, |row| row);
        rows.insert(0, header.map(|(name, _)| name.to_owned()));
        rows.extend(total);
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        let line = |row: &[String; N]| {
            let cell = |((text, width), (_, is_number)): ((&String, usize), (&str, bool))| {
                if is_number { format!("{text:>width$}") } else { format!("{text:width$}") }
            };
            row.iter()
                .zip(widths)
                .zip(header)
                .map(cell)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
                .to_owned()
        };
        self.sections.push(Section {
            title: title.into(),
            tone: Tone::Plain,
            content: Content::Verbatim(rows.iter().map(line).collect()),
            omitted,
        });
    }

    pub(super) fn verbatim(&mut self, title: String, text: &str) {
        let (lines, omitted) = self.cut(text.lines(), MAX_DIFF_LINES, str::to_owned);
        self.sections.push(Section {
            title,
            tone: Tone::Plain,
            content: Content::Verbatim(lines),
            omitted,
        });
    }

    pub(super) fn diff(&mut self, file: &ChangedFile) {
        let [before, after] = [&file.change.before, &file.change.after]
            .map(|text| text.as_deref().unwrap_or_default());
        let diff = TextDiff::configure()
            .timeout(std::time::Duration::from_secs(2))
            .diff_lines(before, after);
        let unified = diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
        let (lines, omitted) = self.cut(unified.lines(), MAX_DIFF_LINES, str::to_owned);
        let action = match (file.written, file.change.after.is_some()) {
            (true, true) => "Wrote",
            (true, false) => "Deleted",
            (false, true) => "Would write",
            (false, false) => "Would delete",
        };
        self.sections.push(Section {
            title: format!("{action} {}", file.path),
            tone: Tone::Plain,
            content: Content::Diff(lines),
            omitted,
        });
    }
}
