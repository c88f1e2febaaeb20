//! `tfmoved verify`.

mod judge;

use self::judge::{Criteria, Judge};
use crate::address::{Address, Pattern};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::moves::MoveSet;
use crate::report::{Judged, Prunable, Report, Standing, Verification};
use crate::run::environments::{Environments, Named};
use crate::run::new_root::NewRoot;
use crate::run::old_code::OldCodeFinder;
use crate::run::repository::Repository;
use crate::run::settings::{Extent, Settings};
use crate::state::read_list;
use crate::verifier::{self, Policy};
use crate::workdir::Sharing;
use std::path::{Path, PathBuf};

use crate::commands::flags::{Confirmation, Context, NewRoots, OldCode, Planning, Recursion};
use crate::matcher::StatedPair;

/// Check that every object is accounted for, before or after the apply
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfmoved verify && terraform apply\n  tfmoved verify --recursive --changed\n  tfmoved verify --plan plan.json --allow-destroy 'aws_instance.old[*]'"
)]
pub(crate) struct Args {
    /// The snapshot that is "before" [default: the latest, else the current state]
    #[arg(long, value_name = "NAME")]
    snapshot: Option<String>,
    /// Judge a saved plan, JSON or binary, or - for standard input; repeatable
    #[arg(long = "plan", value_name = "FILE", conflicts_with = "recursive")]
    plans: Vec<PathBuf>,
    #[command(flatten)]
    old_code: OldCode,
    /// Compare this saved `state list` with that of --after, with no engine
    #[arg(long, value_name = "FILE", requires = "after", conflicts_with_all = ["plans", "snapshot", "base", "recursive"])]
    before: Option<PathBuf>,
    /// The saved `state list` from after the apply
    #[arg(long, value_name = "FILE", requires = "before")]
    after: Option<PathBuf>,
    /// Another root module that objects went to or came from; repeatable
    #[arg(long, value_name = "DIR", conflicts_with_all = ["before", "recursive"])]
    also: Vec<PathBuf>,
    /// Accept a move that the evidence speaks against; * is the wildcard; repeatable
    #[arg(long = "pair", value_name = "FROM=TO", conflicts_with = "before")]
    pairs: Vec<StatedPair>,
    /// Read such pairs from a file, one FROM=TO a line; repeatable
    #[arg(long = "pairs", value_name = "FILE", conflicts_with = "before")]
    pair_files: Vec<PathBuf>,
    /// Accept the loss of matching objects; * is the wildcard; repeatable
    #[arg(long, value_name = "PATTERN")]
    allow_destroy: Vec<Pattern>,
    #[command(flatten)]
    confirmation: Confirmation,
    /// Also fail on edits, creates and output changes
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    recursion: Recursion,
    #[command(flatten)]
    new_roots: NewRoots,
    #[command(flatten)]
    planning: Planning,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let policy = Policy {
            allow_destroy: self.allow_destroy,
            strict: self.strict,
            guesses: self.confirmation.guesses(),
        };
        let settings =
            self.recursion.apply_to(self.new_roots.apply_to(context.settings(self.planning)));
        let settings = Settings { base: self.old_code.base, ..settings };
        let request = Request {
            plans: self.plans,
            lists: self.before.zip(self.after),
            criteria: Criteria {
                snapshot: self.snapshot,
                pairs: settings.pairs(&self.pairs, &self.pair_files)?,
                also: self.also,
                policy,
            },
        };
        run(&settings, &request).map(Report::Verify)
    }
}

struct Request {
    plans: Vec<PathBuf>,
    /// The outputs of `state list` before and after.
    lists: Option<(PathBuf, PathBuf)>,
    criteria: Criteria,
}

fn run(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    match &request.lists {
        Some((before, after)) => from_lists(settings, before, after, &request.criteria.policy),
        None if request.plans.is_empty() => with_engine(settings, request),
        None => from_saved_plans(settings, request),
    }
}

fn with_engine(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    settings.check_plan_is_whole()?;
    let mut repository = Repository::open(settings, Sharing::WithOtherRoots)?;
    if settings.extent == Extent::Changed {
        repository = repository.with_unit_sources();
    }
    let mut environments = Environments::asked_about(&repository, Named::AreAllThatCount)?;
    environments.require_inputs();
    let roots: Vec<_> =
        environments.roots.iter().filter(|root| !root.workspaces.is_empty()).collect();
    let reports = repository.jobs.side_by_side(&roots, |root| judge::root(root, &request.criteria));
    let mut report = Verification::default();
    report.notes.extend(environments.note.clone());
    let mut failures = Vec::new();
    for (root, (outcomes, own)) in roots.into_iter().zip(reports) {
        let is_whole = environments.is_whole(root.dir()) || settings.extent != Extent::Folder;
        report
            .notes
            .extend(if is_whole { None } else { root.unchecked() }.into_iter().chain(own.notes));
        (report.plans, report.prunable) =
            (report.plans + own.plans, report.prunable.or(own.prunable));
        for (workspace, outcome) in root.workspaces.iter().zip(outcomes) {
            match outcome {
                Ok((judged, note)) => {
                    report.results.push(judged);
                    report.notes.extend(
                        note.map(|note| {
                            note.in_workspace(environments.scope_of(workspace).label())
                        }),
                    );
                }
                Err(error) => failures.push((workspace.clone(), error)),
            }
        }
    }
    failures.into_iter().try_for_each(|(workspace, error)| environments.fail(&workspace, error))?;
    report.results.extend(environments.blocked.iter().map(|(environment, finding)| {
        let (workspace, environment) =
            (Some(environment.state.label()), Some(environment.name.clone()));
        let mut judged = Judged { workspace, environment, ..Judged::default() };
        judged.verdict.findings.push(finding.clone());
        judged
    }));
    report.environments = environments.coverage();
    let planned = report.environments.iter_mut().filter(|own| own.standing == Standing::Read);
    planned.for_each(|own| own.standing = Standing::Planned);
    Ok(Verification {
        engine: environments.engine_name(),
        plans: report.plans + environments.plans_made(),
        ..report
    })
}

fn from_saved_plans(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    let repository = if request.criteria.also.is_empty() {
        Repository::alone(settings)?
    } else {
        Repository::open(settings, Sharing::WithOtherRoots)?
    };
    let workdir = &repository.workdir;
    let plans = settings.saved_plans(workdir, &request.plans)?;
    let config = settings.files(workdir)?;
    let finder =
        OldCodeFinder::new(workdir, &config, settings.dialect(workdir), settings.base.as_ref())?;
    let root = NewRoot { settings, workdir, config: &config, empty_state: settings.empty_state };
    Judge::new(&repository, root, finder, &request.criteria)?.saved(&repository.own_root(), &plans)
}

fn from_lists(
    settings: &Settings<'_>,
    before: &Path,
    after: &Path,
    policy: &Policy,
) -> Result<Verification> {
    let workdir = settings.workdir()?;
    let read = |path: &Path| {
        read_list(workdir.read_input(path)?).map_err(|error| error.about(path.display()))
    };
    if before == Path::new("-") && after == before {
        return Err(Error::new("--before and --after cannot both be standard input")
            .next("save one of them to a file"));
    }
    let (earlier, later) = (read(before)?, read(after)?);
    if !earlier.iter().any(Address::is_managed) {
        return Err(Error::new("the list has no resources, so there is nothing to account for")
            .about(before.display())
            .next("make it before the refactor with: terraform state list > before.txt"));
    }
    let config = settings.files(&workdir)?;
    let verdict = verifier::compare_lists(&earlier, &later, &MoveSet::of(&config), policy);
    let note = Diagnostic::new(
        Code::ListsOnly,
        "lists show addresses only, so a replaced or swapped object would go unseen",
    );
    let results = vec![Judged { verdict, ..Judged::default() }];
    Ok(Verification {
        results,
        notes: [vec![note], config.skipped_files()].concat(),
        prunable: Prunable::of(&config.module),
        ..Verification::default()
    })
}
