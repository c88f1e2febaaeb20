//! What all commands are told about the root module and how to plan it.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use foldhash::HashSet;

use crate::engine::{Progress, Refresh, prefers_tofu};
use crate::error::{Error, Result};
use crate::semantic::Config;
use crate::workdir::Workdir;

#[derive(Clone)]
pub(crate) struct Settings<'a> {
    pub dir: PathBuf,
    pub engine: Option<String>,
    pub workspaces: Vec<WorkspaceChoice>,
    pub var_files: Vec<PathBuf>,
    pub vars: Vec<String>,
    pub refresh: Refresh,
    pub plan_arguments: Vec<OsString>,
    pub progress: Progress<'a>,
}

impl Settings<'_> {
    pub(crate) fn workdir(&self) -> Result<Workdir> {
        Workdir::open(&self.dir)
    }

    /// The configuration, read with no engine at hand.
    pub(crate) fn files(&self, workdir: &Workdir) -> Result<Config> {
        workdir.config(match &self.engine {
            Some(name) => name.contains("tofu"),
            None => prefers_tofu(&workdir.root),
        })
    }

    /// The workspaces asked for, or the selected one.
    pub(crate) fn chosen(&self, workdir: &Workdir) -> Result<Vec<WorkspaceChoice>> {
        if self.workspaces.is_empty() {
            return Ok(vec![WorkspaceChoice {
                name: workdir.selected_workspace(),
                var_file: None,
            }]);
        }
        let mut seen = HashSet::default();
        match self.workspaces.iter().find(|choice| !seen.insert(&choice.name)) {
            Some(twice) => Err(Error::new(format!("workspace {} is given twice", twice.name))
                .next("give each --workspace once")),
            None => Ok(self.workspaces.clone()),
        }
    }

    /// Refuses the arguments that make a plan partial, wherever they come from.
    pub(crate) fn check_plan_is_whole(&self) -> Result<()> {
        for variable in ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"] {
            let text = env::var(variable).unwrap_or_default();
            match shlex::split(&text) {
                Some(words) => check_flags(variable, words),
                None => check_flags(variable, text.split_whitespace()),
            }?;
        }
        let given = self.plan_arguments.iter().map(|word| word.to_string_lossy());
        check_flags("the arguments after --", given)
    }
}

fn check_flags(source: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    /// A plan made with these leaves objects out, or is no plan of the refactor at all.
    const NARROWING: [&str; 7] =
        ["target", "target-file", "exclude", "exclude-file", "destroy", "refresh-only", "state"];
    for word in words {
        let Some(setting) = word.as_ref().strip_prefix('-') else { continue };
        let setting = setting.trim_start_matches('-');
        let (flag, value) = setting.split_once('=').unwrap_or((setting, ""));
        if NARROWING.contains(&flag) && value != "false" {
            let cause = format!(
                "-{flag} in {source} makes a partial or targeted plan, which proves nothing"
            );
            let step = "leave it out; pending moves need a whole plan and apply \
                        before targeting works again";
            return Err(Error::new(cause).next(step));
        }
    }
    Ok(())
}

/// `NAME[=VARFILE]`.
#[derive(Debug, Clone)]
pub(crate) struct WorkspaceChoice {
    pub name: String,
    pub var_file: Option<PathBuf>,
}

impl FromStr for WorkspaceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, var_file) =
            text.split_once('=').map_or((text, None), |(name, file)| (name, Some(file.into())));
        if name.is_empty() || name.contains(['/', '\\']) {
            return Err(Error::new("write NAME or NAME=VARFILE"));
        }
        Ok(Self { name: name.to_owned(), var_file })
    }
}
