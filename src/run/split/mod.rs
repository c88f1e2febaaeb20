//! Splits a root: puts the code of both on trial, finds the way for each object, and keeps the
//! change only if the two plans together create and destroy nothing, in every workspace.

mod arrival;
mod judge;
mod probes;
mod side_files;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use self::arrival::Arrivals;
use super::deliver::{Destination, Mode};
use super::environments::{Environments, OpenRoot};
use super::refactoring::{old_names, take_back, try_out};
use super::repository::Repository;
use super::settings::{EmptyState, Settings};
use super::snapshot_policy;
use super::workspaces::Workspace;
use crate::diagnostic::{Code, Diagnostic, Reason, listed};
use crate::engine::Refresh;
use crate::error::Result;
use crate::importer::ImportRule;
use crate::moves::{self, Evidence, Move};
use crate::plan::{Change, Plan};
use crate::project::{DEFAULT_WORKSPACE, Ignored, LOCK_FILE, Project, Tree};
use crate::refactor::split::{Request, Side, Split};
use crate::refactor::{Batch, BatchResult, Refusal, Step};
use crate::report::{ChangedFile, Migration, Rewrite, Scope, Scoped, Standing};
use crate::syntax::display_path;
use crate::workdir::Sharing;

/// One workspace, in both roots.
struct Pair<'e> {
    old: &'e Workspace,
    /// The plan of the old root before the split.
    before: Plan,
    /// With its plan, if the other root has that workspace already.
    new: Option<(&'e Workspace, Plan)>,
    /// The values that cross, by the names of their outputs.
    values: Map<String, Value>,
    moves: Vec<Move>,
}

pub(crate) fn run(
    settings: &Settings<'_>,
    request: Request,
    rules: &[ImportRule],
    destination: &Destination,
) -> Result<Rewrite> {
    let writes = destination.mode == Mode::Write;
    let repository = Repository::read(settings)?;
    super::refactoring::check_code(&repository)?;
    let repository = &if writes { repository.locked(Sharing::Exclusive)? } else { repository };
    destination.check(&repository.workdir)?;
    let mut environments = Environments::new(repository);
    let has_workspaces = repository.own_root().known_workspaces() != [DEFAULT_WORKSPACE];
    let record = |dir: PathBuf| {
        Some((dir.clone(), repository.workdir_of(&dir).initialised_backend()?.settings()))
    };
    let dirs = [PathBuf::new(), repository.project.origin().join("".as_ref(), &request.into)];
    let initialised = dirs.into_iter().filter_map(record).collect();
    let request = Request { initialised, has_workspaces, ..request };
    let outcome = match work_out(repository, &request) {
        Ok((outcome, _)) if !writes => Ok(preview(&repository.project, outcome)),
        Ok((_, split)) => {
            settings.check_plan_is_whole()?;
            environments.open_own()?;
            let own = repository.own_root();
            environments.open(
                &[Some(&own), split.existing.as_ref()].into_iter().flatten().collect::<Vec<_>>(),
            )?;
            environments.require_inputs();
            make(&environments, request, &split, rules, destination)?
        }
        Err(refusal) => Err(refusal),
    };
    let mut report = outcome.unwrap_or_else(|Refusal(reasons)| {
        let findings =
            reasons.into_iter().chain(environments.findings()).map(Scoped::from).collect();
        let migration =
            Migration { findings, environments: environments.coverage(), ..Migration::default() };
        Rewrite { migration, ..Rewrite::default() }
    });
    report.migration.engine = environments.engine_name();
    report.migration.plans += environments.plans_made();
    Ok(report)
}

fn work_out(
    repository: &Repository<'_>,
    request: &Request,
) -> Result<(BatchResult, Split), Refusal> {
    let (_, split) = request.work_out(&repository.project)?;
    let step = Step { refactoring: Box::new(request.clone()), line: None };
    Ok((Batch(vec![step]).apply(&repository.project, &[])?, split))
}

fn preview(project: &Project, BatchResult { files, account, .. }: BatchResult) -> Rewrite {
    let message = "a dry run reads no state, so it has no `import` blocks, and proves nothing";
    let notes =
        account.notes.into_iter().chain([Diagnostic::new(Code::NotProved, message)]).collect();
    let files = files
        .into_iter()
        .map(|file| ChangedFile::new(project.without_secrets(file), false))
        .collect();
    Rewrite {
        done: account.done,
        migration: Migration { notes, files, ..Migration::default() },
        ..Rewrite::default()
    }
}

fn make(
    environments: &Environments<'_>,
    mut request: Request,
    split: &Split,
    rules: &[ImportRule],
    destination: &Destination,
) -> Result<Result<Rewrite, Refusal>> {
    let repository = environments.repository;
    let root_in = |dir: &Path| environments.roots.iter().find(|root| root.dir() == dir);
    let (old, new) = (root_in("".as_ref()), root_in(&split.into));
    let Some(old) =
        old.filter(|_| environments.blocked.is_empty() && environments.skipped.is_empty())
    else {
        let message =
            "objects cannot leave a state that is not read, so no environment can be skipped";
        let reason = (!environments.skipped.is_empty())
            .then(|| Diagnostic::refusal(Reason::BadRequest, message));
        return Ok(Err(Refusal(Vec::from_iter(reason))));
    };
    let pairs = match pair_up(old, new, split)? {
        Ok(pairs) => pairs,
        Err(refusal) => return Ok(Err(refusal)),
    };
    request.has_workspaces = pairs.iter().any(|pair| pair.old.engine_name() != DEFAULT_WORKSPACE);
    for crossing in split.link.iter().flat_map(|link| &link.values) {
        for (pair, value) in
            pairs.iter().filter_map(|it| Some((it, it.values.get(&crossing.output)?)))
        {
            let (name, is_sensitive) =
                (&crossing.output, probes::is_sensitive(crossing, value, &pair.before));
            request.sensitive.extend(is_sensitive.then(|| name.clone()));
            request.null.extend(probes::null_for(value).map(|null| (name.clone(), null)));
        }
    }
    let (BatchResult { mut files, mut account, .. }, split) = match work_out(repository, &request) {
        Ok(both) => both,
        Err(refusal) => return Ok(Err(refusal)),
    };
    for pair in &pairs {
        account.notes.extend(snapshot_policy::ensure(&old.session, pair.old, &old.existing)?);
    }

    let lock = files.extract_if(.., |file| file.path.ends_with(LOCK_FILE)).next();
    let after = repository.project.with(&files);
    let root = after.root(&after.view_of(&split.into));
    let reached = [&old.session.root, &root];
    let tracked = repository.workdir.files_under("".as_ref(), Ignored::Left);
    let trial = try_out(environments, &files, &reached)?;
    let prove = || arrival::prove((old, new), &split, &pairs, (rules, destination));
    let proof = side_files::with_lock_file(repository, &split.into, lock.as_slice(), prove);
    let ignore_file = side_files::ignore_file(repository, &split, &tracked);
    let proof = proof.and_then(|proof| trial.check_intact().map(|()| proof));
    take_back(environments, trial)?;
    let (proof, lock) = proof?;
    let Arrivals { files: more, script, findings, plans } = match proof {
        Ok(arrivals) => arrivals,
        Err(refusal) => return Ok(Err(refusal)),
    };
    files.extend(more.into_iter().chain(lock).chain(ignore_file?));
    try_out(environments, &files, &reached)?.keep()?;

    let [from, to] = ["".as_ref(), &*split.into].map(|dir| repository.project.origin().name(dir));
    account.notes.push(apply_order([&from, &to], &split, script.is_some()));
    account.notes.extend(old_names(&after, &account.outdated));
    let mut report = Migration {
        proved: true,
        blocks: split.leaving.len(),
        findings: findings.into_iter().map(Scoped::from).collect(),
        notes: snapshot_policy::summed_up(account.notes),
        files: files
            .into_iter()
            .map(|file| ChangedFile::new(repository.project.without_secrets(file), true))
            .collect(),
        environments: environments.coverage(),
        script,
        plans,
        ..Migration::default()
    };
    for pair in pairs {
        let roots = Some(Box::new([".".into(), display_path(&split.into).into()]));
        let scope = Scope { environment: None, ..environments.scope_of(pair.old) };
        report.summary.moved += pair.moves.len();
        report.moves.extend(
            pair.moves.into_iter().map(|entry| Scoped { roots: roots.clone(), ..scope.of(entry) }),
        );
    }
    report.environments.iter_mut().for_each(|line| line.standing = Standing::Planned);
    Ok(Ok(Rewrite { done: account.done, migration: report, ..Rewrite::default() }))
}

/// Plans each workspace as it is. Anything that is pending would happen in the wrong root.
fn pair_up<'e>(
    old: &'e OpenRoot<'_>,
    new: Option<&'e OpenRoot<'_>>,
    split: &Split,
) -> Result<Result<Vec<Pair<'e>>, Refusal>> {
    let names = |root: &OpenRoot<'_>| {
        root.workspaces.iter().map(|it| it.state_name().label()).collect::<BTreeSet<_>>()
    };
    if let Some(others) =
        new.map(names).filter(|others| !others.is_empty() && *others != names(old))
    {
        let message = format!(
            "one root has the states {}, and the other {}",
            listed(names(old)),
            listed(others)
        );
        return Ok(Err(Diagnostic::refusal(Reason::BadRequest, message)
            .help("each needs its namesake in the other root")
            .into()));
    }
    let (probes, mut pairs) = (probes::add(&old.session, split)?, Vec::new());
    for workspace in &old.workspaces {
        old.new_root(EmptyState::Refuse).require_state(workspace)?;
        let plan = |root: &OpenRoot<'_>, own| {
            root.session.clean_plan(own, &[], Refresh::No, "to read the objects")
        };
        if let Some(reason) = judge::unapplied_removal(workspace, &old.config.module) {
            return Ok(Err(reason.into()));
        }
        let mut before = plan(old, workspace)?;
        let values = probes::take(&mut before);
        let namesake = new.and_then(|root| {
            Some((
                root,
                root.workspaces
                    .iter()
                    .find(|it| it.state_name().label() == workspace.state_name().label())?,
            ))
        });
        let new =
            namesake.map(|(root, own)| plan(root, own).map(|plan| (own, plan))).transpose()?;
        let plans =
            [(workspace, &before)].into_iter().chain(new.iter().map(|(own, plan)| (*own, plan)));
        if let Some(reason) = plans.into_iter().find_map(|(own, plan)| judge::pending(own, plan)) {
            return Ok(Err(reason.into()));
        }
        let leaves = |change: &&Change| split.leaving.contains(&change.address.path()[0].name);
        let stay_put = |change: &Change| {
            let (at, evidence) = (change.address.clone(), Evidence(moves::Reason::Refactored));
            Move {
                from: at.clone(),
                to: at.clone(),
                at,
                evidence,
                guess: None,
                edits: Box::default(),
            }
        };
        let moves = before.live().filter(leaves).map(stay_put).collect();
        pairs.push(Pair { old: workspace, before, new, values, moves });
    }
    drop(probes);
    Ok(Ok(pairs))
}

/// An object is in the new state before it leaves the old one, and outputs are there before they are read.
fn apply_order([from, to]: [&str; 2], split: &Split, has_script: bool) -> Diagnostic {
    let new_reads_old = split.link.as_ref().is_some_and(|link| link.reader == Side::New);
    let order = match (has_script, new_reads_old) {
        (false, false) => format!("apply {to} first, which imports the objects, and then {from}"),
        (false, true) => format!(
            "run `apply -refresh-only` in {from} for its new outputs, then apply {to}, which imports the objects, and then {from}"
        ),
        (true, false) => format!("after the script, apply {to}, and then {from}"),
        (true, true) => format!("after the script, apply {from}, and then {to}"),
    };
    Diagnostic::new(Code::ApplyOrder, order)
}
