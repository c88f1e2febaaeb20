//! Names in the files that are not code: Makefiles, pipelines, READMEs.

use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use ignore::gitignore::GitignoreBuilder;

use super::{Ignored, Project, Tree};
use crate::diagnostic::Location;
use crate::syntax::{Dialect, File, FileKind};

/// How some text may spell an address, a variable or a folder.
#[derive(Debug, Clone)]
pub(crate) struct Spelling {
    text: String,
    /// What a report calls it.
    pub name: String,
    /// The one folder in which it has that meaning.
    dir: Option<PathBuf>,
}

impl Spelling {
    pub(crate) fn new(text: impl Into<String>, name: impl Into<String>) -> Self {
        Self { text: text.into(), name: name.into(), dir: None }
    }

    /// The ways to set the variable of a root from a script.
    pub(crate) fn of_variable_given(name: &str) -> Vec<Self> {
        let flags = ["-var ", "-var=", "-var\", \"", "-var', '"].into_iter();
        let flags = flags
            .flat_map(|flag| ["", "\"", "'", "\\\""].map(|quote| format!("{flag}{quote}{name}")));
        let texts = flags.chain([format!("TF_VAR_{name}")]);
        texts.map(|text| Self::new(text, format!("var.{name}"))).collect()
    }

    /// The ways to read the output of a root from a script.
    pub(crate) fn of_output_read(name: &str) -> Vec<Self> {
        let commands =
            ["output", "output -raw", "output -json"].map(|words| format!("{words} {name}"));
        let texts = commands.into_iter().chain([format!(".{name}.value")]);
        texts.map(|text| Self::new(text, format!("output.{name}"))).collect()
    }

    /// In the tables that terraform-docs and people write. `kind` is `input` or `output`.
    pub(crate) fn in_docs_of(dir: &Path, kind: &str, name: &str) -> [Self; 4] {
        let texts = [
            format!("{kind}_{name}"),
            format!("`{name}`"),
            format!("| {name} "),
            format!("{name} ="),
        ];
        texts.map(|text| Self {
            dir: Some(dir.to_owned()),
            ..Self::new(text, format!("the {kind} {name}"))
        })
    }
}

impl Project {
    /// The files that git would track.
    pub(super) fn tracked_files(&self) -> impl Iterator<Item = PathBuf> {
        let paths =
            self.files.files_under(&self.origin().relative(&self.origin().top), Ignored::Left);
        paths.into_iter().map(|path| self.origin().join("".as_ref(), &path))
    }

    /// Those of them that are no code.
    pub(crate) fn other_files(&self) -> impl Iterator<Item = PathBuf> {
        self.tracked_files().filter(|path| is_other_text(path))
    }

    /// Whether the `.gitignore` files above a file keep it out of git. It need not exist.
    pub(crate) fn is_ignored(&self, file: &Path) -> bool {
        let (origin, file) = (self.origin(), self.origin().absolute(file));
        let verdict = |dir: &Path| {
            let text = self.files.text(&origin.relative(&dir.join(".gitignore"))).ok()?;
            let mut rules = GitignoreBuilder::new(dir);
            text.lines().for_each(|line| drop(rules.add_line(None, line)));
            let rules = rules.build().ok()?;
            let found = rules.matched_path_or_any_parents(&file, false);
            (!found.is_none()).then(|| found.is_ignore())
        };
        let mut dirs = file.ancestors().skip(1).take_while(|dir| dir.starts_with(&origin.top));
        origin.relative(&file).iter().any(|part| part == ".git")
            || dirs.find_map(verdict).unwrap_or_default()
    }

    /// The first place in each file that has one of the spellings, among those that git would track.
    pub(crate) fn mentions<'s>(&self, spellings: &'s [Spelling]) -> Vec<(&'s Spelling, Location)> {
        let Ok(finder) = AhoCorasick::new(spellings.iter().map(|it| &it.text)) else {
            return Vec::new();
        };
        let mention = |path: PathBuf| {
            let file = File::plain(path.clone(), self.files.text(&path).ok()?);
            let found = finder.find_overlapping_iter(&file.text).find(|found| {
                let dir = spellings[found.pattern().as_usize()].dir.as_deref();
                is_whole(&file.text, found.range())
                    && dir.is_none_or(|dir| path.parent() == Some(dir))
            })?;
            // The line of a script may hold a secret.
            let place = Location { excerpt: Default::default(), ..file.locate(found.range()) };
            Some((&spellings[found.pattern().as_usize()], place))
        };
        let paths = (!spellings.is_empty()).then(|| self.other_files());
        paths.into_iter().flatten().filter_map(mention).collect()
    }
}

/// Code is edited, and states and change logs tell of the past.
fn is_other_text(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    Dialect::needed_by(path).is_none()
        && matches!(FileKind::of(path), FileKind::Configuration | FileKind::Override)
        && !["tfstate", "changelog"].iter().any(|word| name.contains(word))
}

/// Where a name stands as a word of its own.
pub(crate) fn words_in<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = usize> {
    let starts = text.match_indices(name).map(|(at, _)| at);
    starts.filter(move |&at| is_whole(text, at..at + name.len()))
}

/// As `db` is in `"../db/init.sql"` and in `"db"`, but not in `module.db`.
pub(super) fn is_in_a_path(text: &str, name: &str) -> bool {
    let is_edge = |character: char| matches!(character, '/' | '"');
    words_in(text, name)
        .any(|at| text[..at].ends_with(is_edge) && text[at + name.len()..].starts_with(is_edge))
}

fn is_whole(text: &str, span: std::ops::Range<usize>) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let goes_on =
        |at: usize| text[..at].ends_with(is_in_name) && text[at..].starts_with(is_in_name);
    // `--var` is `-var` too.
    (text[span.start..].starts_with('-') || !goes_on(span.start)) && !goes_on(span.end)
}
