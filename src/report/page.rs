//! What a person reads, before it is text or Markdown: what needs them, what happened, whether it
//! is safe, and what to do next.

use std::time::Duration;

use foldhash::HashSet;
use indexmap::IndexMap;
use similar::TextDiff;

use super::{ChangedFile, CommandLine, Detail};
use crate::edit;
use crate::syntax::display_path;

/// Longer lists and diffs are cut, unless everything is asked for.
pub(super) const MAX_ITEMS: usize = 20;
const MAX_DIFF_LINES: usize = 130;
/// More files of one name than this are counted.
const MAX_NAMESAKES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Plain,
    /// Not to be missed, though it needs nobody.
    Note,
    Good,
    Caution,
    Bad,
}

#[derive(Clone, Copy)]
pub(super) enum Align {
    Left,
    Right,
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

impl Section {
    /// `None` if there are no items.
    pub(super) fn of_items(
        title: impl Into<String>,
        tone: Tone,
        items: Vec<Item>,
        omitted: usize,
    ) -> Option<Self> {
        (!items.is_empty()).then(|| Self {
            title: title.into(),
            tone,
            content: Content::Items(items),
            omitted,
        })
    }

    fn plain(title: String, content: Content, omitted: usize) -> Self {
        Self { title, tone: Tone::Plain, content, omitted }
    }
}

pub(super) struct Page {
    pub command: &'static str,
    pub command_line: CommandLine,
    pub sections: Vec<Section>,
    /// These two are short, and stand right above the verdict.
    pub notes: Option<Section>,
    pub files: Option<Section>,
    /// One word or two, such as "Safe".
    pub verdict: (&'static str, Tone),
    pub summary: String,
    pub next: Option<String>,
    detail: Detail,
}

impl Page {
    pub(super) fn new(command: &'static str, command_line: CommandLine, detail: Detail) -> Self {
        Self {
            command,
            command_line,
            sections: Vec::new(),
            notes: None,
            files: None,
            verdict: ("", Tone::Plain),
            summary: String::new(),
            next: None,
            detail,
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.detail == Detail::Full
    }

    /// The first items, and how many more there are.
    fn cut<T>(&self, items: impl IntoIterator<Item = T>, limit: usize) -> (Vec<T>, usize) {
        let mut items = items.into_iter();
        let shown = items.by_ref().take(if self.is_full() { usize::MAX } else { limit }).collect();
        (shown, items.count())
    }

    pub(super) fn cut_list<T>(&self, items: impl IntoIterator<Item = T>) -> (Vec<T>, usize) {
        self.cut(items, MAX_ITEMS)
    }

    fn cut_text(&self, text: &str) -> (Vec<String>, usize) {
        self.cut(text.lines().map(str::to_owned), MAX_DIFF_LINES)
    }

    pub(super) fn add(&mut self, section: impl Into<Option<Section>>) {
        self.sections.extend(section.into());
    }

    /// Adds a list, unless it is empty. What is cut is never put into words.
    pub(super) fn list<T, I: Into<Item>>(
        &mut self,
        title: impl Into<String>,
        tone: Tone,
        items: impl IntoIterator<Item = T>,
        word: impl Fn(T) -> I,
    ) {
        let (items, omitted) = self.cut_list(items);
        let items = items.into_iter().map(|item| word(item).into()).collect();
        self.add(Section::of_items(title, tone, items, omitted));
    }

    /// Adds rows in aligned columns.
    pub(super) fn table<const N: usize>(
        &mut self,
        title: impl Into<String>,
        header: [(&str, Align); N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let (rows, omitted) = self.cut_list(rows);
        self.whole_table(title, header, rows);
        self.sections.last_mut().into_iter().for_each(|section| section.omitted = omitted);
    }

    /// The same, however many rows there are.
    pub(super) fn whole_table<const N: usize>(
        &mut self,
        title: impl Into<String>,
        header: [(&str, Align); N],
        mut rows: Vec<[String; N]>,
    ) {
        rows.insert(0, header.map(|(name, _)| name.to_owned()));
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        let line = |row: &[String; N]| {
            let cells: [String; N] = std::array::from_fn(|column| {
                let (text, width) = (&row[column], widths[column]);
                match header[column].1 {
                    Align::Left => format!("{text:width$}"),
                    Align::Right => format!("{text:>width$}"),
                }
            });
            cells.join("  ").trim_end().to_owned()
        };
        self.whole_lines(title, Tone::Plain, rows.iter().map(line).collect());
    }

    pub(super) fn whole_lines(&mut self, title: impl Into<String>, tone: Tone, lines: Vec<String>) {
        self.add(Section { tone, ..Section::plain(title.into(), Content::Verbatim(lines), 0) });
    }

    pub(super) fn verbatim(&mut self, title: String, text: &str) {
        let (lines, omitted) = self.cut_text(text);
        self.add(Section::plain(title, Content::Verbatim(lines), omitted));
    }

    /// Names the files. A dry run and a full report start with a diff of each that `has_diff`.
    pub(super) fn files(&mut self, files: &[ChangedFile], has_diff: impl Fn(&ChangedFile) -> bool) {
        let wants_diffs = self.is_full() || self.command_line.has("--dry-run");
        let origins = edit::origins(files.iter().map(|file| &file.change));
        let ends: HashSet<_> = origins.iter().flat_map(|(&new, &old)| [new, old]).collect();
        let moves = files.iter().filter_map(|file| {
            let verb = if file.written { "Moved" } else { "Would move" };
            Some(format!(
                "{verb} {} to {}",
                display_path(origins.get(&*file.change.path)?),
                file.path
            ))
        });
        let edited = files.iter().filter(|file| !ends.contains(&*file.change.path));
        let (shown, named): (Vec<_>, Vec<_>) =
            edited.partition(|file| wants_diffs && has_diff(file));
        let diffs: Vec<_> = shown.into_iter().map(|file| self.diff(file)).collect();
        self.sections.splice(0..0, diffs);
        let mut by_name: IndexMap<_, Vec<&ChangedFile>> = IndexMap::new();
        for file in named {
            by_name.entry((verb(file), file.path.rsplit('/').next())).or_default().push(file);
        }
        let lines = by_name.into_iter().flat_map(|((verb, name), files)| match name {
            Some(name) if files.len() > MAX_NAMESAKES && !self.is_full() => {
                vec![format!("{verb} {name} in {} folders", files.len())]
            }
            _ => files.into_iter().map(action).collect(),
        });
        let (lines, omitted) = self.cut_list(lines.chain(moves).map(Item::from));
        self.files = Section::of_items("Files", Tone::Plain, lines, omitted);
    }

    fn diff(&self, file: &ChangedFile) -> Section {
        let [before, after] = [&file.change.before, &file.change.after]
            .map(|text| text.as_deref().unwrap_or_default());
        let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(before, after);
        let unified = diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
        let (lines, omitted) = self.cut_text(&unified);
        Section::plain(action(file), Content::Diff(lines), omitted)
    }
}

fn action(file: &ChangedFile) -> String {
    format!("{} {}", verb(file), file.path)
}

fn verb(file: &ChangedFile) -> &'static str {
    match (file.written, file.change.after.is_some()) {
        (true, true) => "Wrote",
        (true, false) => "Deleted",
        (false, true) => "Would write",
        (false, false) => "Would delete",
    }
}
