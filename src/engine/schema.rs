//! What the engine says of itself and of providers. Neither needs a backend or credentials.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::Engine;
use crate::error::{Error, Result};
use crate::project::LOCK_FILE;
use crate::semantic::Schemas;
use crate::syntax::make;

impl Engine<'_> {
    /// The major and the minor version.
    pub(crate) fn version(&self, dir: &Path) -> Result<Vec<u64>> {
        #[derive(Deserialize)]
        struct VersionReport {
            terraform_version: String,
        }
        let mut command = self.offline(&["version", "-json"], dir)?;
        let output = self.succeed(command.env("CHECKPOINT_DISABLE", "1"), "version", None)?;
        let report: VersionReport = serde_json::from_slice(&output).map_err(unreadable)?;
        Ok(report
            .terraform_version
            .split('.')
            .take(2)
            .map_while(|part| part.parse().ok())
            .collect())
    }

    /// The schemas of the providers that a lock file names by their `sources`, and that `init` has
    /// put in `installed`. In the user's own folder the engine would first reach for the backend.
    pub(crate) fn schemas(
        &self,
        lock: &str,
        sources: &[&str],
        installed: &Path,
        scratch: &Path,
    ) -> Result<Schemas> {
        let _step = self.progress.start("Reading the schemas of the providers");
        let entries = sources.iter().enumerate().map(|(number, source)| {
            make::argument(
                &format!("p{number}"),
                &make::object([("source", &make::string(source))]),
            )
        });
        let settings =
            make::block("terraform", &[], [make::block("required_providers", &[], entries)]);
        for (name, text) in [("main.tf", &*settings), (LOCK_FILE, lock)] {
            fs::write(scratch.join(name), text)
                .map_err(|error| Error::new(format!("cannot write {name}: {error}")))?;
        }
        let run = |arguments: &[&str]| {
            let mut command = self.offline(arguments, scratch)?;
            command.env("CHECKPOINT_DISABLE", "1").env_remove("TF_PLUGIN_CACHE_DIR");
            self.succeed(&mut command, arguments[0], None)
        };
        run(&["init", "-input=false", &format!("-plugin-dir={}", installed.display())])?;
        Schemas::read(&run(&["providers", "schema", "-json"])?).map_err(unreadable)
    }
}

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read what the engine printed: {error}"))
}
