//! What only Terragrunt can say of a unit, and how to get at its state when it will not.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Engine;
use crate::error::{Error, Result};
use crate::input;

#[derive(Default)]
pub(super) struct Terragrunt {
    settings: OnceLock<Result<UnitSettings>>,
    /// Whether it runs nothing but `plan`, as it does with `mock_outputs_allowed_terraform_commands`
    /// while a dependency is not applied. Other calls then go to the engine in its cache.
    pub only_plans: AtomicBool,
}

#[derive(Deserialize)]
pub(super) struct UnitSettings {
    pub terraform_binary: String,
    pub working_dir: PathBuf,
}

pub(super) fn lacks_outputs(stderr: &str) -> bool {
    stderr.contains("but detected no outputs")
}

impl Engine<'_> {
    /// Terragrunt copies the sources on every call, so its calls in one unit cannot overlap.
    pub(crate) fn is_terragrunt(&self) -> bool {
        self.terragrunt.is_some()
    }

    pub(super) fn unit_settings(&self) -> Result<Option<&UnitSettings>> {
        let Some(terragrunt) = &self.terragrunt else { return Ok(None) };
        let settings = terragrunt.settings.get_or_init(|| self.ask_terragrunt(["info", "print"]));
        settings.as_ref().map(Some).map_err(Error::clone)
    }

    /// The folder of a unit's source, absolute and with links resolved, if it is a local path.
    pub(crate) fn local_source(&self) -> Result<Option<PathBuf>> {
        let unit: serde_json::Value = self.ask_terragrunt(["render", "--json"])?;
        let source = unit["terraform"]["source"].as_str().map(Path::new);
        Ok(source.and_then(|source| std::fs::canonicalize(self.workdir.root.join(source)).ok()))
    }

    fn ask_terragrunt<T: DeserializeOwned>(&self, words: [&str; 2]) -> Result<T> {
        let mut command = Command::new(&self.program);
        command
            .args(words)
            .arg("--non-interactive")
            .current_dir(&self.workdir.root)
            .envs(&self.env);
        let output = self.succeed(&mut command, &words.join(" "), None)?;
        input::find(&String::from_utf8_lossy(&output), "Terragrunt's settings", |_| true)
    }
}
