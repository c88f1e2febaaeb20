//! One run in one root module, with an engine: the lock, the workspaces and speculative plans.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::config::Config;
use crate::diagnostic::{Diagnostic, listed};
use crate::emitter::render;
use crate::engine::{Engine, Interrupts, PlanRequest, Planned, Progress, prefers_tofu};
use crate::error::{Error, Result};
use crate::moves::Statement;
use crate::plan::Plan;
use crate::state::State;
use crate::workdir::{Lock, Workdir, sweep};

/// What all commands are told about the root module and how to plan it.
#[derive(Clone)]
pub(crate) struct Settings<'a> {
    pub dir: PathBuf,
    pub engine: Option<String>,
    pub workspaces: Vec<WorkspaceChoice>,
    pub var_files: Vec<PathBuf>,
    pub vars: Vec<String>,
    pub refresh: bool,
    pub plan_arguments: Vec<OsString>,
    pub progress: Progress<'a>,
}

impl Settings<'_> {
    pub(super) fn workdir(&self) -> Result<Workdir> {
        Workdir::open(&self.dir)
    }

    /// The configuration, read with no engine at hand.
    pub(super) fn files(&self, workdir: &Workdir) -> Result<Config> {
        workdir.config(
            self.engine
                .as_ref()
                .map_or_else(|| prefers_tofu(&workdir.root), |name| name.contains("tofu")),
        )
    }

    /// The workspaces asked for, or the selected one.
    pub(super) fn chosen(&self, workdir: &Workdir) -> Result<Vec<WorkspaceChoice>> {
        let mut seen = foldhash::HashSet::default();
        if let Some(twice) = self.workspaces.iter().find(|choice| !seen.insert(&choice.name)) {
            return Err(Error::new(format!("workspace {} is given twice", twice.name))
                .next("give each --workspace once"));
        }
        let selected =
            || vec![WorkspaceChoice { name: workdir.selected_workspace(), var_file: None }];
        Ok(if self.workspaces.is_empty() { selected() } else { self.workspaces.clone() })
    }

    /// Saved plans, each with the name of its workspace or else of its file.
    pub(super) fn saved_plans(
        &self,
        workdir: &Workdir,
        paths: &[PathBuf],
    ) -> Result<Vec<(String, Plan)>> {
        let chosen = self.chosen(workdir)?;
        if !self.workspaces.is_empty() && chosen.len() != paths.len() {
            return Err(Error::new("--workspace and --plan are given a different number of times")
                .next("give one --workspace for each --plan, or none"));
        }
        let read = |(position, path): (usize, &PathBuf)| {
            let name = if chosen.len() == paths.len() {
                chosen[position].name.clone()
            } else {
                path.display().to_string()
            };
            let bytes = workdir.read_input(path)?;
            let is_sealed = || {
                bytes.starts_with(b"{\"")
                    && bytes[..bytes.len().min(2048)]
                        .windows(16)
                        .any(|w| w == b"\"encrypted_data\"")
            };
            let plan =
                if path != Path::new("-") && (bytes.starts_with(b"PK\x03\x04") || is_sealed()) {
                    self.show(workdir, path, &chosen[position.min(chosen.len() - 1)].name)
                } else {
                    Plan::from_json(bytes)
                };
            Ok((
                name,
                plan.map_err(|error| {
                    error.about(
                        if path == Path::new("-") { Path::new("standard input") } else { path }
                            .display(),
                    )
                })?,
            ))
        };
        paths.iter().enumerate().map(read).collect()
    }

    fn show(&self, workdir: &Workdir, path: &Path, workspace: &str) -> Result<Plan> {
        (self.progress)("Reading the plan file");
        let engine = Interrupts::catch().and_then(|interrupts| {
            Engine::find(self.engine.as_deref(), &workdir.root, interrupts, self.progress)
        });
        engine.and_then(|engine| engine.show(workspace, &workdir.locate(path))).map_err(|error| {
            error.about("this is a binary plan, which only the engine can read").next(format!(
                "where it was made, run: terraform show -json {} > plan.json",
                path.display()
            ))
        })
    }

    /// A plan made with these leaves objects out, or is no plan of the refactor at all.
    fn check_plan_is_whole(&self) -> Result<()> {
        let variables = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].into_iter().filter_map(|name| {
            let text = std::env::var(name).ok()?;
            Some((
                name,
                shlex::split(&text)
                    .unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect()),
            ))
        });
        let given =
            self.plan_arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        for (source, words) in variables.chain([("the arguments after --", given)]) {
            for word in
                words.iter().filter(|word| word.starts_with('-') && !word.ends_with("=false"))
            {
                let flag = word.trim_start_matches('-').split('=').next().unwrap_or_default();
                if [
                    "target",
                    "target-file",
                    "exclude",
                    "exclude-file",
                    "destroy",
                    "refresh-only",
                    "state",
                ]
                .contains(&flag)
                {
                    return Err(Error::new(format!("-{flag} in {source} makes a partial or targeted plan, which proves nothing"))
                        .next("leave it out; pending moves need a whole plan and apply before targeting works again"));
                }
            }
        }
        Ok(())
    }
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

pub(super) struct Workspace {
    pub name: String,
    /// `None` if it has none, or if the plan came from a file.
    pub state: Option<State>,
    arguments: Vec<OsString>,
}

impl Workspace {
    pub(super) fn of_saved_plan(name: String) -> Self {
        Self { name, state: None, arguments: Vec::new() }
    }

    pub(super) fn require_state(&self) -> Result<&State> {
        self.state.as_ref().filter(|state| state.serial > 0 || !state.objects.is_empty()).ok_or_else(|| {
            Error::new(format!("there is no state in workspace {}", self.name))
                .next("check the folder, the backend and the workspace; if nothing was ever applied, nothing needs moving")
        })
    }
}

pub(super) struct Session<'a> {
    pub workdir: Workdir,
    pub engine: Engine<'a>,
    pub interrupts: Interrupts,
    pub scratch: tempfile::TempDir,
    pub settings: &'a Settings<'a>,
    _lock: Lock,
}

impl<'a> Session<'a> {
    pub(super) fn open(settings: &'a Settings<'a>) -> Result<Self> {
        let workdir = settings.workdir()?;
        let interrupts = Interrupts::catch()?;
        let engine = Engine::find(
            settings.engine.as_deref(),
            &workdir.root,
            interrupts.clone(),
            settings.progress,
        )?;
        let lock = workdir.lock()?;
        Ok(Self { scratch: workdir.scratch()?, workdir, engine, interrupts, settings, _lock: lock })
    }

    /// For the commands that plan.
    pub(super) fn open_for_planning(settings: &'a Settings<'a>) -> Result<Self> {
        settings.check_plan_is_whole()?;
        let session = Self::open(settings)?;
        if !session.engine.is_terragrunt() && !session.workdir.has_configuration() {
            return Err(Error::new(format!(
                "there are no .tf files in {}",
                session.workdir.root.display()
            ))
            .next(
                "run it in a root module, name one with -C DIR, or pass a saved plan with --plan",
            ));
        }
        Ok(session)
    }

    /// Runs independent engine calls at once, a few at a time.
    pub(super) fn side_by_side<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let at_once = if self.engine.is_terragrunt() { 1 } else { 4 };
        let work = &work;
        let batch = |items: &[T]| {
            std::thread::scope(|scope| {
                let running: Vec<_> =
                    items.iter().map(|item| scope.spawn(move || work(item))).collect();
                running
                    .into_iter()
                    .map(|thread| {
                        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                    })
                    .collect::<Result<Vec<_>>>()
            })
        };
        Ok(items
            .chunks(at_once)
            .map(batch)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The chosen workspaces with their states, and a note if others exist.
    pub(super) fn workspaces(&self) -> Result<(Vec<Workspace>, Option<Diagnostic>)> {
        let chosen = self.settings.chosen(&self.workdir)?;
        // A backend may create a mistyped workspace on first use, so names are checked first.
        let is_safe_early =
            chosen.iter().all(|choice| choice.name == "default") && !self.engine.is_terragrunt();
        let (known, early) = std::thread::scope(|scope| {
            let early = is_safe_early.then(|| scope.spawn(|| self.load(&chosen)));
            (self.engine.workspaces(), early.and_then(|thread| thread.join().ok()))
        });
        // Some credentials may read one workspace and not list the others.
        let known = known.unwrap_or_default();
        if let Some(typo) = chosen.iter().find(|choice| {
            !known.is_empty() && choice.name != "default" && !known.contains(&choice.name)
        }) {
            return Err(Error::new(format!("there is no workspace {}", typo.name)).next(format!(
                "check --workspace and TF_WORKSPACE; there are {}",
                listed(&known)
            )));
        }
        let workspaces = early.unwrap_or_else(|| self.load(&chosen))?;
        let is_unchecked = |name: &&String| {
            // The default workspace always exists, and is mostly empty where others are in use.
            chosen.iter().all(|choice| choice.name != **name)
                && (*name != "default"
                    || self.engine.state(name).is_ok_and(|state| state.is_some()))
        };
        let others: Vec<&String> = known.iter().filter(is_unchecked).collect();
        let note = Diagnostic::new(
            "unchecked-workspaces",
            format!(
                "other workspaces share these blocks and were not checked: {}",
                listed(&others)
            ),
        );
        Ok((
            workspaces,
            (!others.is_empty()).then(|| note.help("add --workspace NAME[=VARFILE] for each")),
        ))
    }

    pub(super) fn load(&self, chosen: &[WorkspaceChoice]) -> Result<Vec<Workspace>> {
        let Settings { var_files, vars, plan_arguments, .. } = self.settings;
        self.side_by_side(chosen, |choice| {
            let var_file = |path: &PathBuf| {
                OsString::from_iter(["-var-file=".as_ref(), self.workdir.locate(path).as_os_str()])
            };
            let files = var_files.iter().chain(&choice.var_file).map(var_file);
            let arguments = files
                .chain(vars.iter().map(|var| format!("-var={var}").into()))
                .chain(plan_arguments.iter().cloned());
            Ok(Workspace {
                name: choice.name.clone(),
                state: self.engine.state(&choice.name)?,
                arguments: arguments.collect(),
            })
        })
    }

    /// The configuration as the engine sees it. Call it after the engine has run once.
    pub(super) fn config(&self) -> Result<Config> {
        let config =
            Workdir { root: self.engine.working_dir()? }.config(self.engine.reads_tofu_files()?)?;
        // A plan that fails early leaves nothing else to learn these secrets from.
        let given = self
            .settings
            .vars
            .iter()
            .filter_map(|var| var.split_once('='))
            .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let inherited = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(), value.into_string().ok()?))
        });
        for (_, value) in
            given.chain(inherited).filter(|(name, _)| config.module.is_sensitive(name))
        {
            self.engine.keep_secret(|secrets| secrets.add_text(&value));
        }
        for (_, module) in config.modules() {
            sweep(&self.workdir.root.join(&module.dir));
        }
        Ok(config)
    }

    /// Fails if the user edited the configuration after it was planned.
    pub(super) fn check_unchanged(&self, config: &Config) -> Result<()> {
        self.interrupts.check()?;
        Workdir { root: self.engine.working_dir()? }
            .check_unchanged(config, self.engine.reads_tofu_files()?)
    }

    /// Plans in the real folder, with `blocks` in a temporary file.
    pub(super) fn plan(
        &self,
        workspace: &Workspace,
        blocks: &[Statement],
        refresh: bool,
        purpose: &str,
    ) -> Result<Planned> {
        let candidates = (!blocks.is_empty())
            .then(|| self.workdir.temporary(Path::new(""), &render(blocks, "\n")))
            .transpose()?;
        let refresh = refresh && self.settings.refresh;
        let request = PlanRequest {
            workspace: &workspace.name,
            arguments: &workspace.arguments,
            refresh,
            scratch: self.scratch.path(),
        };
        let planned = self.engine.plan(&request, purpose);
        if self.engine.is_terragrunt() {
            sweep(&self.engine.working_dir()?);
        }
        drop(candidates);
        planned
    }

    /// A plan that has to succeed.
    pub(super) fn clean_plan(
        &self,
        workspace: &Workspace,
        blocks: &[Statement],
        refresh: bool,
        purpose: &str,
    ) -> Result<Plan> {
        let Planned { plan, errors } = self.plan(workspace, blocks, refresh, purpose)?;
        plan.filter(|_| errors.is_empty()).ok_or_else(|| self.engine.failure("plan", &errors))
    }

    /// The engine's errors from a plan that failed part way, as findings.
    pub(super) fn findings(&self, errors: &[crate::engine::Message]) -> Vec<Diagnostic> {
        errors
            .iter()
            .take(3)
            .map(|error| Diagnostic::new("engine-error", self.engine.quote(error)))
            .collect()
    }
}
