//! What all commands are told about the root module and how to plan it.

use std::ffi::OsString;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::address::Glob;
use crate::engine::{
    PLAN_FLAG_VARIABLES, Progress, Refresh, backend_config, flag, inherited_flags, prefers_tofu,
    split_flag, split_variables,
};
use crate::error::{Error, Result};
use crate::matcher::StatedPair;
use crate::project::{DEFAULT_WORKSPACE, Environment, Root, Tree};
use crate::semantic::Config;
use crate::semantic::eval::Inputs;
use crate::syntax::Dialect;
use crate::text;
use crate::workdir::{Base, Workdir};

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
    /// The old code, and what `--changed` compares with.
    pub base: Option<Base>,
    pub extent: Extent,
    pub purpose: Purpose,
    pub skip: Vec<Skip>,
    pub jobs: NonZeroUsize,
    /// `TF_WORKSPACE`.
    pub selected: Option<String>,
    /// What the user's shell adds to a plan, in the engine's order.
    pub plan_flags: Vec<String>,
    /// The same for `init`.
    pub init_flags: Vec<String>,
    pub progress: &'a dyn Progress,
}

/// Which environments a command is asked about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Folder,
    Recursive,
    /// Those under the folder that the branch's change reaches.
    Changed,
}

/// What a command has the engine do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Plan,
    ReadStates,
    /// The same, and it leaves the user's own folder uninitialised.
    Snapshot,
}

/// A `--skip`: the name of an environment or of a root, which may have `*`.
#[derive(Debug, Clone)]
pub(crate) struct Skip(String);

impl From<String> for Skip {
    fn from(text: String) -> Self {
        Self(text.trim_start_matches("./").trim_end_matches('/').to_owned())
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Skip {
    /// Whether it could name an environment of this root.
    pub(super) fn is_about(&self, root: &str) -> bool {
        let folder = self.0.split(':').next().unwrap_or_default();
        Glob::new(folder).matches(root) || (!self.0.contains(':') && self.0.starts_with('*'))
    }
}

/// What to make of a state that has never held anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EmptyState {
    Refuse,
    Allow,
    /// For a root that a change only reaches: unless its backend lacks settings.
    AllowIfCertain,
}

impl Settings<'_> {
    /// What the user typed, and what their shell holds, is for the command's own root. With
    /// `--recursive`, or in the folder of a `module`, it is for all.
    pub(super) fn for_root(&self, root: &Root, here: &Workdir, module: bool) -> Self {
        let mut settings = self.clone();
        if root.dir() == Path::new("") {
            return settings;
        }
        let is_for_all = module || self.extent != Extent::Folder;
        let is_kept = |flag: &OsString| {
            let declares = |name: String| root.view.config.module.variable(&name).is_some();
            is_for_all && name_of(flag).is_none_or(declares)
        };
        let mut variables = self.variables(here, None);
        variables.retain(is_kept);
        let others = split_variables(self.plan_flags.iter().map(OsString::from)).1;
        settings.plan_flags =
            others.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        settings.plan_arguments = [
            variables,
            if is_for_all { split_variables(self.plan_arguments.clone()).1 } else { Vec::new() },
        ]
        .concat();
        settings.init_flags.retain(|flag| is_for_all || backend_config(flag).is_none());
        settings.workspaces.retain(|choice| is_for_all && choice.backend_config.is_none());
        Self {
            dir: here.root.join(root.dir()),
            var_files: Vec::new(),
            vars: Vec::new(),
            selected: None,
            ..settings
        }
    }

    pub(crate) fn skips(&self, environment: &Environment) -> bool {
        let full = format!("{}:{}", environment.root, environment.state.label());
        let is_named = |skip: &Skip| {
            [&environment.name, &full].iter().any(|it| Glob::new(&skip.0).matches(it))
        };
        self.skips_root(&environment.root) || self.skip.iter().any(is_named)
    }

    /// Whether every environment of a root is skipped, so that no engine is started there.
    pub(crate) fn skips_root(&self, name: &str) -> bool {
        self.skip.iter().any(|skip| Glob::new(&skip.0).matches(name))
    }

    /// The values that flags and the user's shell give to variables.
    pub(crate) fn typed_inputs(&self, workdir: &Workdir) -> Result<Inputs> {
        inputs_of_flags(&self.variables(workdir, None), workdir)
    }

    /// Those of `--pair`, then those in the files that `--pairs` names.
    pub(crate) fn pairs(&self, typed: &[StatedPair], files: &[PathBuf]) -> Result<Vec<StatedPair>> {
        let mut pairs = typed.to_vec();
        for path in files {
            let text = text::decode(&self.workdir()?.read_input(path)?);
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
            return Ok(self.selected.clone().map(WorkspaceChoice::named).into_iter().collect());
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

    /// From every source that a plan would take them from, since other calls need them too.
    pub(crate) fn variables(&self, workdir: &Workdir, own_file: Option<&Path>) -> Vec<OsString> {
        let inherited = self.plan_flags.iter().map(OsString::from);
        let files = self.var_files.iter().map(PathBuf::as_path).chain(own_file);
        let files = files.map(|path| flag("var-file", workdir.locate(path)));
        let vars = self.vars.iter().map(|var| flag("var", var));
        split_variables(inherited.chain(files).chain(vars).chain(self.plan_arguments.clone())).0
    }

    /// The user's other flags for a plan.
    pub(crate) fn other_plan_arguments(&self) -> Vec<OsString> {
        let inherited = self.plan_flags.iter().map(OsString::from);
        split_variables(inherited.chain(self.plan_arguments.clone())).1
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

/// The variable that a `-var` flag sets.
pub(super) fn name_of(flag: &OsString) -> Option<String> {
    match split_flag(flag.to_str()?)? {
        ("var", setting) => Some(setting?.split('=').next()?.to_owned()),
        _ => None,
    }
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
}

/// The text before and after a separator of one byte, if there is one.
fn split_off(text: &str, separator: Option<usize>) -> (&str, Option<&str>) {
    separator.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

/// A name becomes part of a folder's name.
fn checked(name: &str) -> Option<String> {
    (!name.is_empty() && !name.contains(['/', '\\'])).then(|| name.to_owned())
}

/// The values that `-var` and `-var-file` flags give.
pub(super) fn inputs_of_flags(flags: &[OsString], workdir: &Workdir) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    for flag in flags {
        match split_flag(&flag.to_string_lossy()) {
            Some(("var", Some(setting))) => setting
                .split_once('=')
                .into_iter()
                .for_each(|(name, text)| inputs.add_text(name, text)),
            Some((_, Some(file))) => inputs.add_file(file.into(), &workdir.text(file.as_ref())?)?,
            _ => {}
        }
    }
    Ok(inputs)
}

/// The values of the `TF_VAR_` variables, which every file and flag overrides.
pub(super) fn inherited_inputs() -> Inputs {
    let mut inputs = Inputs::default();
    for (name, value) in std::env::vars_os() {
        if let Some(name) = name.to_string_lossy().strip_prefix("TF_VAR_") {
            inputs.add_text(name, &value.to_string_lossy());
        }
    }
    inputs
}
