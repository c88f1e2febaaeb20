//! One of the two versions of a module, with its files.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::GlobBuilder;

use super::symbol::{Entry, FieldNames, Symbol};
use crate::project::{Ignored, Tree};
use crate::semantic::Config;
use crate::semantic::eval::{Evaluator, Files};
use crate::syntax::display_path;

/// The files of a version, from which keys may come.
pub(crate) trait Sources: Tree + Files {}

impl<T: Tree + Files> Sources for T {}

/// One version of a module, as it is compared with another.
#[derive(Clone)]
pub(super) struct Side<'c> {
    pub config: &'c Config,
    pub files: &'c dyn Sources,
    /// A variable that only one version has may have been renamed.
    pub other: &'c Config,
    /// If the other version is the earlier one.
    pub earlier_reads: Option<Rc<FieldNames>>,
}

impl<'c> Side<'c> {
    pub(super) fn both(
        [earlier, current]: [&'c Config; 2],
        files: [&'c dyn Sources; 2],
    ) -> [Self; 2] {
        let earlier_reads = Some(FieldNames::of(earlier).into());
        [
            Self { config: earlier, files: files[0], other: current, earlier_reads: None },
            Self { config: current, files: files[1], other: earlier, earlier_reads },
        ]
    }

    pub(super) fn evaluator(&self) -> Evaluator<'c> {
        Evaluator::new(self.config).with_files(self.files)
    }

    /// A file stands for what is in it, since that is part of the release.
    pub(super) fn read_file(&self, function: &str, path: &Path, more: &[Symbol]) -> Symbol {
        let files = self.files;
        let ("fileset", [pattern]) = (function, more) else {
            return match files.text(path).map(|text| text.replace('\r', "")) {
                Ok(text) if function == "file" => Symbol::text(&text),
                text => Symbol::formula((function, text.ok()), more),
            };
        };
        let mut names = self.candidates(path, pattern.as_text());
        names.sort();
        let whole = Symbol::formula((function, &names), more);
        let glob = |text| GlobBuilder::new(text).literal_separator(true).build().ok();
        let Some(glob) = pattern.as_text().and_then(glob).map(|it| it.compile_matcher()) else {
            return whole;
        };
        let found = names.iter().filter(|it| glob.is_match(it));
        let member =
            |it: &PathBuf| Entry::single(Symbol::default(), Symbol::text(&display_path(it)));
        whole.with_members(found.map(member).collect())
    }

    /// The files that a pattern of `fileset` could match, from `base`.
    fn candidates(&self, base: &Path, pattern: Option<&str>) -> Vec<PathBuf> {
        let (dir, name) = pattern.map_or(("", "**"), |it| it.rsplit_once('/').unwrap_or(("", it)));
        if dir.contains(['*', '?', '[', '{']) || name.contains("**") {
            let all = self.files.files_under(base, Ignored::Left);
            return all.iter().filter_map(|it| Some(it.strip_prefix(base).ok()?.into())).collect();
        }
        let names = self.files.file_names(&base.join(dir)).unwrap_or_default();
        names.iter().map(|name| Path::new(dir).join(name)).collect()
    }
}
