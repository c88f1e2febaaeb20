//! `tfmoved verify`.

use std::path::{Path, PathBuf};

use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::{Message, Planned, Refresh};
use crate::error::{Error, Result};
use crate::matcher::{self, StatedPair};
use crate::migration::history::{History, Past};
use crate::migration::new_root::NewRoot;
use crate::migration::other_roots::{OtherSettings, check_one_workspace};
use crate::migration::session::Session;
use crate::migration::settings::Settings;
use crate::migration::workspaces::Workspace;
use crate::migration::{baseline, stack};
use crate::moves::{MoveSet, implied_target};
use crate::plan::Plan;
use crate::report::{Judged, Verification};
use crate::semantic::Config;
use crate::snapshot::Snapshot;
use crate::state::read_list;
use crate::verifier::{self, OtherRoot, Policy};
use crate::workdir::{Base, leftovers};

pub(crate) struct Request {
    pub snapshot: Option<String>,
    pub plans: Vec<PathBuf>,
    pub base: Option<Base>,
    pub pairs: Vec<StatedPair>,
    pub also: Vec<PathBuf>,
    /// The outputs of `state list` before and after.
    pub lists: Option<(PathBuf, PathBuf)>,
    pub policy: Policy,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    match &request.lists {
        Some((before, after)) => from_lists(settings, before, after, &request.policy),
        None if request.plans.is_empty() => with_engine(settings, request),
        None => from_saved_plans(settings, request),
    }
}

fn with_engine(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    let session = Session::open_for_planning(settings)?;
    let (workspaces, unchecked) = session.workspaces()?;
    check_one_workspace(&request.also, workspaces.len())?;
    let others = plan_others(settings, &request.also)?;
    let config = session.config()?;
    let blocks = MoveSet::of(&config);
    let history = History::of_session(&session, &config, request.base.as_ref())?
        .with_snapshot(request.snapshot.as_deref());
    let new_root = NewRoot { settings, workdir: &session.workdir, config: &config };
    let basis = Basis { config: &config, blocks: &blocks, others: &others, request };
    let results = session.side_by_side(&workspaces, |workspace| {
        let snapshot = if request.snapshot.is_none() && new_root.is_new(workspace)? {
            None
        } else {
            baseline::select(&session.workdir, request.snapshot.as_deref(), &workspace.name)?
        };
        if snapshot.is_none() && others.is_empty() {
            new_root.require_state(workspace)?;
        }
        let Planned { plan, errors } = session.plan(workspace, &[], Refresh::Yes, "to verify")?;
        let past = plan
            .as_ref()
            .map(|plan| history.past(workspace, plan))
            .transpose()?
            .unwrap_or_default();
        let mut judged = match &plan {
            Some(plan) => judge(plan, &basis, &past, snapshot, workspace),
            // The blocks are what is under test, so their rejection is a finding.
            None if errors.iter().all(Message::rejects_block) => {
                Judged { workspace: Some(workspace.name.clone()), ..Judged::default() }
            }
            None => return Err(session.engine.failure("plan", &errors)),
        };
        let findings = &mut judged.verdict.findings;
        new_root.review(workspace, findings)?;
        findings.extend(plan.and_then(|plan| stack::check(&session.workdir, &plan, &blocks)));
        findings.extend(session.findings(&errors));
        Ok((judged, note(&past, workspace, workspaces.len())))
    })?;
    let (results, notes): (_, Vec<_>) = results.into_iter().unzip();
    session.check_unchanged(&config)?;
    let plans = session.engine.plans_made() + others.len();
    Ok(Verification {
        engine: Some(session.engine.name.clone()),
        plans,
        results,
        notes: unchecked
            .into_iter()
            .chain(config.skipped_files())
            .chain(notes.into_iter().flatten())
            .collect(),
    })
}

fn from_saved_plans(settings: &Settings<'_>, request: &Request) -> Result<Verification> {
    let workdir = settings.workdir()?;
    let plans = settings.saved_plans(&workdir, &request.plans)?;
    check_one_workspace(&request.also, plans.len())?;
    let others = plan_others(settings, &request.also)?;
    let config = settings.files(&workdir)?;
    let blocks = MoveSet::of(&config);
    let had_leftovers = !leftovers(&workdir.root).is_empty();
    if had_leftovers {
        // Taking the lock clears them away, unless they belong to a run that is under way.
        drop(workdir.lock());
    }
    let is_named =
        plans.len() == 1 || !settings.workspaces.is_empty() || request.snapshot.is_some();
    let history =
        History::new(&workdir, &config, settings.dialect(&workdir), request.base.as_ref())?
            .with_snapshot(request.snapshot.as_deref());
    let basis = Basis { config: &config, blocks: &blocks, others: &others, request };
    let (mut results, mut notes) = (Vec::new(), config.skipped_files());
    for (workspace, plan) in &plans {
        let snapshot = if is_named {
            baseline::select(&workdir, request.snapshot.as_deref(), &workspace.name)?
        } else {
            None
        };
        let past = history.past(workspace, plan)?;
        notes.extend(note(&past, workspace, plans.len()));
        let mut judged = judge(plan, &basis, &past, snapshot, workspace);
        let findings = &mut judged.verdict.findings;
        NewRoot { settings, workdir: &workdir, config: &config }.review(workspace, findings)?;
        findings.extend(stack::check(&workdir, plan, &blocks));
        findings.extend(moved_by_leftovers(plan, &blocks).filter(|_| had_leftovers));
        results.push(judged);
    }
    Ok(Verification { engine: None, plans: others.len(), results, notes })
}

/// Which old code was read for one of so many workspaces.
fn note(past: &Past, workspace: &Workspace, workspaces: usize) -> Option<Diagnostic> {
    past.note([]).map(|note| note.in_workspace((workspaces > 1).then_some(&workspace.name)))
}

/// The folder and the plan of each root that `--also` names.
fn plan_others(settings: &Settings<'_>, dirs: &[PathBuf]) -> Result<Vec<(String, Plan)>> {
    let plan = |dir: &PathBuf| {
        let other = OtherSettings::of(settings, dir)?;
        other.plan().map(|plan| (other.dir, plan))
    };
    dirs.iter().map(plan).collect()
}

/// A plan made after a killed run has that run's candidate blocks in it.
fn moved_by_leftovers(plan: &Plan, blocks: &MoveSet) -> Option<Diagnostic> {
    let moved = plan
        .live()
        .filter(|change| !change.has_import())
        .filter_map(|change| Some((change.previous.as_ref()?, &change.address)));
    let mut unexplained = moved.filter(|&(from, to)| {
        blocks.route(from).end != *to && implied_target(from).as_ref() != Some(to)
    });
    let (from, _) = unexplained.next()?;
    let message = format!(
        "{from} is moved by a temporary file that an interrupted run left behind, \
         not by your blocks"
    );
    Some(
        Diagnostic::new(Code::LeftoverBlocks, message)
            .about(from)
            .help("run `tfmoved generate`, and make the plan again"),
    )
}

/// What is the same for every workspace.
struct Basis<'a> {
    config: &'a Config,
    blocks: &'a MoveSet,
    others: &'a [(String, Plan)],
    request: &'a Request,
}

fn judge(
    plan: &Plan,
    &Basis { config, blocks, others, request }: &Basis<'_>,
    past: &Past,
    snapshot: Option<Snapshot>,
    workspace: &Workspace,
) -> Judged {
    let origins = Some(&past.origins);
    let options = matcher::Options {
        files: Some(config),
        blocks: Some(blocks),
        origins,
        pins: StatedPair::fitting(&request.pairs, plan).0,
        ..matcher::Options::default()
    };
    let mismatch =
        snapshot.as_ref().and_then(|snapshot| baseline::mismatch(&snapshot.manifest, workspace));
    let snapshot = snapshot.filter(|_| mismatch.is_none());
    let recorded = snapshot.as_ref().map(|snapshot| &snapshot.objects[..]);
    let mut verdict = verifier::judge(plan, &options, recorded, &request.policy);
    for (dir, other) in others {
        verdict.follow_into(OtherRoot { dir, plan: other }, plan, recorded.unwrap_or_default());
    }
    verdict.findings.splice(0..0, mismatch);
    Judged {
        workspace: Some(workspace.name.clone()),
        snapshot: snapshot.map(|snapshot| snapshot.manifest.name),
        verdict,
    }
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
    let results = vec![Judged { workspace: None, snapshot: None, verdict }];
    Ok(Verification {
        engine: None,
        plans: 0,
        results,
        notes: [vec![note], config.skipped_files()].concat(),
    })
}
