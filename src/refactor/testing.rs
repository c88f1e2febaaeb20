//! For the tests of refactorings: files in, text out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Baseline, Batch, Refactoring, Refusal, SourceChange, Step};
use crate::emitter;
use crate::project::{self, Project};
use crate::syntax::{File, display_path};

/// The text of each file, by its path from the root module.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Files(pub BTreeMap<PathBuf, String>);

impl Files {
    pub(super) fn new(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|&(path, text)| (path.into(), text.to_owned())).collect())
    }

    /// A root module with only a `main.tf`.
    pub(super) fn main(text: &str) -> Self {
        Self::new(&[("main.tf", text)])
    }

    pub(super) fn text(&self, path: &str) -> &str {
        self.0.get(Path::new(path)).unwrap_or_else(|| panic!("no {path} in\n{self}"))
    }

    pub(super) fn project(&self) -> Project {
        project::testing::project("", &self.0)
    }

    /// The files after a refactoring, with its blocks in the `moved.tf` of their module.
    pub(super) fn after(
        &self,
        refactoring: impl FnOnce(&Project) -> Result<SourceChange, Refusal>,
    ) -> Result<Self, Refusal> {
        let project = self.project();
        let change = refactoring(&project)?;
        let mut files = self.0.clone();
        for file in change.files(|path| Ok(self.0.get(path).cloned())).unwrap() {
            match file.after {
                Some(text) => files.insert(file.path, text),
                None => files.remove(&file.path),
            };
        }
        let objects = Baseline::of_defaults(project.config()).objects;
        let in_root =
            change.addresses.in_environment(project.config(), None).instance_blocks(&objects);
        for (dir, blocks) in change.addresses.blocks().chain([(Path::new(""), &*in_root)]) {
            let path = dir.join("moved.tf");
            let file =
                files.get(&path).map(|text| File::parse(path.clone(), text.clone()).unwrap());
            files.extend(emitter::append(file.as_ref(), blocks).map(|text| (path, text)));
        }
        let after = Self(files);
        // Whatever was written has to parse.
        assert!(after.project().config().skipped().is_empty(), "{after}");
        Ok(after)
    }

    /// The files as a command leaves them, for a refactoring that needs no blocks of a root.
    pub(super) fn applied(&self, refactoring: impl Refactoring + 'static) -> Result<Self, Refusal> {
        self.after_batch(&Batch(vec![Step { refactoring: Box::new(refactoring), line: None }]))
    }

    /// The same, where these files lie in a folder `here` under the top.
    pub(super) fn applied_in(
        &self,
        here: &str,
        refactoring: impl Refactoring + 'static,
    ) -> Result<Self, Refusal> {
        let files = self.0.iter().map(|(path, text)| (Path::new(here).join(path), text));
        let batch = Batch(vec![Step { refactoring: Box::new(refactoring), line: None }]);
        self.changed_by(&batch, &project::testing::project(here, files))
    }

    pub(super) fn after_batch(&self, batch: &Batch) -> Result<Self, Refusal> {
        self.changed_by(batch, &self.project())
    }

    fn changed_by(&self, batch: &Batch, project: &Project) -> Result<Self, Refusal> {
        let mut files = self.0.clone();
        for file in batch.apply(project, &[Baseline::of_defaults(project.config())])?.files {
            match file.after {
                Some(text) => files.insert(file.path, text),
                None => files.remove(&file.path),
            };
        }
        Ok(Self(files))
    }

    /// Compares with a file under `snapshots/`.
    #[track_caller]
    pub(super) fn assert_snapshot(&self, name: &str) {
        insta::with_settings!({
            snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, { insta::assert_snapshot!(name, self.to_string()) });
    }

    /// Each `moved` block of the root and its modules, as `from -> to` relative to its module.
    pub(super) fn moved(&self) -> Vec<String> {
        let blocks = crate::moves::MoveSet::of(self.project().config());
        blocks.statements().iter().map(|block| format!("{} -> {}", block.from, block.to)).collect()
    }
}

/// Every file under its name, for a snapshot.
impl std::fmt::Display for Files {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|(path, text)| write!(f, "== {}\n{text}", display_path(path)))
    }
}
