//! One of the two versions of a module, with its files.

use std::path::Path;
use std::rc::Rc;

use super::symbol::{Entry, FieldNames, Symbol};
use crate::address::Glob;
use crate::project::Tree;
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
        let (dir, name) =
            pattern.as_text().map_or(("", ""), |it| it.rsplit_once('/').unwrap_or(("", it)));
        let mut names = files.file_names(&path.join(dir)).unwrap_or_default();
        names.sort();
        let whole = Symbol::formula((function, &names), more);
        if name.is_empty()
            || dir.contains('*')
            || name.contains(['?', '[', '{'])
            || name.contains("**")
        {
            return whole;
        }
        let (glob, dir) = (Glob::new(name), Path::new(dir));
        let found = names
            .iter()
            .filter(|it| glob.matches(it))
            .map(|it| Symbol::text(&display_path(&dir.join(it))));
        whole.with_members(found.map(|it| Entry::single(Symbol::default(), it)).collect())
    }
}
