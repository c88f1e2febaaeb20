//! What all commands are told about the root module and how to plan it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::engine::{
    Backend, DEFAULT_WORKSPACE, PLAN_FLAG_VARIABLES, Progress, Refresh, StateAccess, flag,
    inherited_flags, prefers_tofu, split_flag, split_variables,
};
use crate::error::{Error, Result};
use crate::matcher::StatedPair;
use crate::semantic::Config;
use crate::syntax::Dialect;
use crate::text;
use crate::workdir::Workdir;

#[derive(Clone)]
pub(crate) struct Settings<'a> {
    pub dir: PathBuf,
    pub engine: Option<String>,
    pub workspaces: Vec<WorkspaceChoice>,
    pub var_files: Vec<PathBuf>,
    pub vars: Vec<String>,
    pub refresh: Refresh,
    pub empty_state: EmptyState,
    pub plan_arguments: Vec<OsString>,
    pub progress: Progress<'a>,
    /// Tells the user something that has to stay on the screen.
    pub announce: Progress<'a>,
}

/// What to make of a state that has never held anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EmptyState {
    Refuse,
    Allow,
}

impl Settings<'_> {
    /// Those of `--pair`, then those in the files that `--pairs` names.
    pub(crate) fn pairs(&self, typed: &[StatedPair], files: &[PathBuf]) -> Result<Vec<StatedPair>> {
        let mut pairs = typed.to_vec();
        for path in files {
            let text = text::decode(self.workdir()?.read_input(path)?);
            pairs.extend(
                StatedPair::read_lines(&text).map_err(|error| error.about(path.display()))?,
            );
        }
        Ok(pairs)
    }

    pub(crate) fn workdir(&self) -> Result<Workdir> {
        Workdir::open(&self.dir)
    }

    /// The configuration, read with no engine at hand.
    pub(crate) fn files(&self, workdir: &Workdir) -> Result<Config> {
        workdir.config(self.dialect(workdir))
    }

    /// Which engine is meant, as far as that shows without running one.
    pub(crate) fn dialect(&self, workdir: &Workdir) -> Dialect {
        let is_tofu = match &self.engine {
            Some(name) => name.contains("tofu"),
            None => prefers_tofu(&workdir.root),
        };
        if is_tofu { Dialect::OpenTofu } else { Dialect::Terraform }
    }

    /// The workspaces that flags or `TF_WORKSPACE` ask for. With none, the selected one is meant.
    pub(crate) fn named(&self) -> Result<Vec<WorkspaceChoice>> {
        if self.workspaces.is_empty() {
            return Ok(inherited_workspace().map(WorkspaceChoice::named).into_iter().collect());
        }
        let mut seen = HashSet::default();
        match self.workspaces.iter().find(|choice| !seen.insert(&choice.name)) {
            Some(twice) => Err(Error::new(format!("the name {} is given twice", twice.name))
                .next("give each --workspace and --backend once")),
            None => Ok(self.workspaces.clone()),
        }
    }

    /// The workspaces asked for, or the selected one as far as that shows without an engine.
    pub(crate) fn chosen(&self, workdir: &Workdir) -> Result<Vec<WorkspaceChoice>> {
        let mut chosen = self.named()?;
        if chosen.is_empty() {
            let name = workdir.selected_workspace().unwrap_or(DEFAULT_WORKSPACE.into());
            chosen.push(WorkspaceChoice::named(name));
        }
        Ok(chosen)
    }

    /// The environment that the user's own commands reach.
    pub(crate) fn access(&self, workdir: &Workdir) -> StateAccess {
        StateAccess { variables: self.variables(workdir, None), ..StateAccess::default() }
    }

    /// A backend gets its data folder in `scratch`.
    pub(crate) fn environment_of(
        &self,
        choice: &WorkspaceChoice,
        workdir: &Workdir,
        scratch: &Path,
    ) -> Result<StateAccess> {
        let variables = self.variables(workdir, choice.var_file.as_deref());
        let Some((config, data_dir)) = choice.backend_config.as_ref().zip(choice.data_dir(scratch))
        else {
            return Ok(StateAccess {
                copy: None,
                workspace: Some(choice.name.clone()),
                backend: None,
                variables,
            });
        };
        let config = match workdir.locate(Path::new(config)) {
            file if file.is_file() => file.into(),
            _ if config.contains('=') => config.into(),
            _ => {
                return Err(Error::new(format!("there is no backend configuration {config}"))
                    .next("give --backend the file that you give to `init -backend-config`"));
            }
        };
        let backend = Some(Backend { config, data_dir });
        Ok(StateAccess { workspace: inherited_workspace(), backend, variables, copy: None })
    }

    /// From every source that a plan would take them from, since other calls need them too.
    pub(crate) fn variables(&self, workdir: &Workdir, own_file: Option<&Path>) -> Vec<OsString> {
        let inherited = PLAN_FLAG_VARIABLES.into_iter().flat_map(inherited_flags).map(Into::into);
        let files = self.var_files.iter().map(PathBuf::as_path).chain(own_file);
        let files = files.map(|path| flag("var-file", workdir.locate(path)));
        let vars = self.vars.iter().map(|var| flag("var", var));
        split_variables(inherited.chain(files).chain(vars).chain(self.plan_arguments.clone())).0
    }

    /// The arguments after `--` that set no variable.
    pub(crate) fn other_plan_arguments(&self) -> Vec<OsString> {
        split_variables(self.plan_arguments.clone()).1
    }

    /// Refuses the arguments that make a plan partial, wherever they come from.
    pub(crate) fn check_plan_is_whole(&self) -> Result<()> {
        for variable in PLAN_FLAG_VARIABLES {
            check_flags(variable, inherited_flags(variable))?;
        }
        let given = self.plan_arguments.iter().map(|word| word.to_string_lossy());
        check_flags("the arguments after --", given)
    }
}

fn inherited_workspace() -> Option<String> {
    Some(env::var("TF_WORKSPACE").ok()?.trim().to_owned()).filter(|name| !name.is_empty())
}

fn check_flags(source: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    /// A plan made with these leaves objects out, or is no plan of the refactor at all.
    const NARROWING: [&str; 7] =
        ["target", "target-file", "exclude", "exclude-file", "destroy", "refresh-only", "state"];
    for word in words {
        let Some((flag, value)) = split_flag(word.as_ref()) else { continue };
        if NARROWING.contains(&flag) && value != Some("false") {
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

/// A `--workspace` or a `--backend`.
#[derive(Debug, Clone)]
pub(crate) struct WorkspaceChoice {
    pub name: String,
    /// For `init -backend-config`.
    pub backend_config: Option<String>,
    pub var_file: Option<PathBuf>,
}

impl WorkspaceChoice {
    pub(crate) fn named(name: String) -> Self {
        Self { name, backend_config: None, var_file: None }
    }

    /// `NAME[=VARFILE]`.
    pub(crate) fn workspace(text: &str) -> Result<Self> {
        let (name, var_file) = split_off(text, text.find('='));
        let name = checked(name).ok_or_else(|| Error::new("write NAME or NAME=VARFILE"))?;
        Ok(Self { var_file: var_file.map(Into::into), ..Self::named(name) })
    }

    /// `NAME=CONFIG[,VARFILE]`.
    pub(crate) fn backend(text: &str) -> Result<Self> {
        let parse = || {
            let (name, rest) = text.split_once('=')?;
            let (config, var_file) = split_off(rest, rest.rfind(','));
            (!config.is_empty() && var_file != Some("")).then_some(Self {
                name: checked(name)?,
                backend_config: Some(config.to_owned()),
                var_file: var_file.map(Into::into),
            })
        };
        parse().ok_or_else(|| Error::new("write NAME=CONFIG or NAME=CONFIG,VARFILE"))
    }

    /// What a backend has in place of `.terraform`.
    pub(super) fn data_dir(&self, scratch: &Path) -> Option<PathBuf> {
        self.backend_config.as_ref().map(|_| scratch.join(format!("backend-{}", self.name)))
    }
}

/// The text before and after a separator of one byte, if there is one.
fn split_off(text: &str, separator: Option<usize>) -> (&str, Option<&str>) {
    separator.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

/// A name becomes part of a folder's name.
fn checked(name: &str) -> Option<String> {
    (!name.is_empty() && !name.contains(['/', '\\'])).then(|| name.to_owned())
}
