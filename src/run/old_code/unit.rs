//! The old code of a Terragrunt unit: its local source, and its `inputs`.

use std::path::{Path, PathBuf};

use crate::json::Json;
use crate::run::session::Session;
use crate::semantic::eval::{Evaluator, Value};
use crate::semantic::{Config, Module};
use crate::syntax::File;
use crate::text;
use crate::workdir::Revision;

/// Paths are relative to the unit's folder.
pub(super) struct UnitFiles {
    pub source: Option<PathBuf>,
    /// Its `terragrunt.hcl`, and then the files that this includes or reads.
    settings: Vec<PathBuf>,
    /// The `source` of the first that has one, as it is written today.
    written_source: Option<String>,
}

/// Gives a file by its path from the unit's folder.
pub(super) type ReadFile<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

impl UnitFiles {
    pub(super) fn of(session: &Session<'_>) -> Option<Self> {
        let (project, dir) = (&session.repository.project, session.root.dir());
        let unit = session.root.is_unit.then(|| project.units().get(dir))??;
        let from_unit = |path: &Path| project.origin().seen_from(dir, path);
        let is_hcl = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "hcl");
        let mut settings: Vec<_> =
            unit.reads.iter().filter(is_hcl).map(|path| from_unit(path)).collect();
        settings.sort_by_key(|path| path != Path::new("terragrunt.hcl"));
        let files =
            Self { source: unit.local_source().map(from_unit), settings, written_source: None };
        let today = |path: &Path| std::fs::read(session.workdir.root.join(path)).ok();
        Some(Self { written_source: files.written_source(&today), ..files })
    }

    /// Whether a revision names the source that the unit has today.
    pub(super) fn has_same_source(&self, revision: &Revision) -> bool {
        self.written_source(&|path| revision.own_file(path)) == self.written_source
    }

    fn written_source(&self, read: ReadFile<'_>) -> Option<String> {
        self.parsed(read).find_map(|file| {
            let source =
                file.body.blocks("terraform").find_map(|block| block.body.value("source"))?;
            Some(file.source(&source.span).to_owned())
        })
    }

    /// The inputs that are literals or made from locals, as one object. Whatever needs Terragrunt
    /// itself is left out, and so is all that such an input may override.
    pub(super) fn inputs(&self, read: ReadFile<'_>) -> Json {
        let mut inputs = serde_json::Map::new();
        for file in self.parsed(read) {
            let Some(expr) = file.body.value("inputs").cloned() else { continue };
            let locals = Config::new(Module::new(PathBuf::new(), vec![file]), Vec::new());
            let Value::Map(own) = Evaluator::new(&locals).evaluate(&expr, &[]) else { break };
            for (name, value) in &own.entries {
                let value = Some(value).filter(|value| value.is_known()).map(Value::known_json);
                inputs.entry(&**name).or_insert(value.unwrap_or_default());
            }
        }
        Json::embedded_in(&serde_json::Value::Object(inputs).to_string()).unwrap_or_default()
    }

    fn parsed(&self, read: ReadFile<'_>) -> impl Iterator<Item = File> {
        self.settings
            .iter()
            .filter_map(move |path| File::parse(path.clone(), text::source(&read(path)?)).ok())
    }
}
