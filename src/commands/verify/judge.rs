//! Holds the plan of each workspace against its snapshot, its old code and the other roots.

use std::path::PathBuf;

use crate::diagnostic::{Code, Diagnostic};
use crate::engine::{Message, Planned, Refresh};
use crate::error::Result;
use crate::matcher::{self, StatedPair};
use crate::moves::{MoveSet, implied_target};
use crate::plan::Plan;
use crate::project::Root;
use crate::report::{Judged, Prunable, Verification};
use crate::run::environments::OpenRoot;
use crate::run::new_root::NewRoot;
use crate::run::old_code::{OldCodeEvidence, OldCodeFinder};
use crate::run::other_roots::{self, Group, Member};
use crate::run::repository::Repository;
use crate::run::session::Session;
use crate::run::workspaces::Workspace;
use crate::run::{snapshot_policy, stack};
use crate::snapshot::Snapshot;
use crate::verifier::{self, IfEmpty, OtherRoot, Policy, Surroundings};
use crate::workdir::leftovers;

/// What a plan is held against, and what may pass.
pub(super) struct Criteria {
    pub snapshot: Option<String>,
    pub pairs: Vec<StatedPair>,
    /// The folders of other roots that objects may have gone to.
    pub also: Vec<PathBuf>,
    pub policy: Policy,
}

/// What is the same for every workspace.
pub(super) struct Judge<'a> {
    criteria: &'a Criteria,
    root: NewRoot<'a>,
    finder: OldCodeFinder<'a>,
    blocks: MoveSet,
    others: Vec<other_roots::OtherRoot<'a>>,
}

/// The verdict on one workspace, and the old code that it rests on.
type Outcome = (Judged, OldCodeEvidence);

/// For each of a root's workspaces, its verdict and what there is to say of its old code.
type Verdicts = Vec<Result<(Judged, Option<Diagnostic>)>>;

/// Has the engine plan each workspace. The report has what is true of the root as a whole.
pub(super) fn root(root: &OpenRoot<'_>, criteria: &Criteria) -> (Verdicts, Verification) {
    let OpenRoot { session, config, workspaces, .. } = root;
    let judged = || {
        let finder = OldCodeFinder::of_session(session, config, root.base())?;
        let judge = Judge::new(
            session.repository,
            root.new_root(session.settings.empty_state),
            finder,
            criteria,
        )?;
        let is_alone = !criteria.also.is_empty() && !root.has_several_states();
        let verdict = |workspace: &Workspace| {
            let (mut judged, evidence) = judge.plan_one(session, (workspace, is_alone))?;
            let origin = session.repository.project.origin();
            judged
                .verdict
                .findings
                .iter_mut()
                .for_each(|it| it.rebase(&|path| origin.join(root.dir(), path)));
            let environment = Some(workspace.title().to_owned());
            Ok((Judged { environment, ..judged }, evidence.note([])))
        };
        // Stand-ins are files in a root's folder.
        let verdicts = match criteria.also[..] {
            [] => session.side_by_side(workspaces, verdict),
            _ => workspaces.iter().map(verdict).collect(),
        };
        session.check_unchanged(config)?;
        Ok((verdicts, judge.report(Vec::new())))
    };
    judged().unwrap_or_else(|error: crate::error::Error| {
        (workspaces.iter().map(|_| Err(error.clone())).collect(), Verification::default())
    })
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        repository: &'a Repository<'a>,
        root: NewRoot<'a>,
        finder: OldCodeFinder<'a>,
        criteria: &'a Criteria,
    ) -> Result<Self> {
        Ok(Self {
            criteria,
            finder: finder.with_snapshot(criteria.snapshot.as_deref()),
            blocks: MoveSet::of(root.config),
            root,
            others: other_roots::OtherRoot::all(repository, &criteria.also)?,
        })
    }

    fn plan_one(
        &self,
        session: &Session<'_>,
        (workspace, is_alone): (&Workspace, bool),
    ) -> Result<Outcome> {
        let is_new = self.criteria.snapshot.is_none() && self.root.is_new(workspace)?;
        let snapshot = if is_new { None } else { self.snapshot(workspace)? };
        if snapshot.is_none() && self.others.is_empty() {
            self.root.require_state(workspace)?;
        }
        snapshot_policy::note_applied_moves(self.root.workdir, workspace, &self.blocks);
        let group =
            Group::new((&session.root, Some(session)), (workspace, is_alone), &self.others)?;
        let own = || session.plan(workspace, &[], Refresh::Yes, "to verify");
        let (Planned { plan, errors }, others) = plan_all(&group, own)?;
        let (mut judged, evidence) = match &plan {
            Some(plan) => self.judge(workspace, (plan, &others), snapshot)?,
            // The blocks are what is under test, so their rejection is a finding.
            None if errors.iter().all(Message::rejects_block) => {
                let judged =
                    Judged { workspace: Some(workspace.name.clone()), ..Judged::default() };
                (judged, OldCodeEvidence::default())
            }
            None => return Err(session.engine.failure("plan", &errors)),
        };
        judged.verdict.findings.extend(session.findings(&errors));
        judged.verdict.notes.splice(0..0, group.first_steps(plan.iter().chain(&others)));
        Ok((judged, evidence))
    }

    pub(super) fn saved(&self, root: &Root, plans: &[(Workspace, Plan)]) -> Result<Verification> {
        let NewRoot { settings, workdir, .. } = self.root;
        let had_leftovers = !leftovers(&workdir.root).is_empty();
        if had_leftovers {
            // Taking the lock clears them away, unless they belong to a run that is under way.
            drop(workdir.lock());
        }
        let is_named =
            plans.len() == 1 || !settings.workspaces.is_empty() || self.criteria.snapshot.is_some();
        let judge = |(workspace, plan): &(Workspace, Plan)| {
            let snapshot = if is_named { self.snapshot(workspace)? } else { None };
            let group = Group::new((root, None), (workspace, plans.len() == 1), &self.others)?;
            let own = || {
                Ok(Planned {
                    plan: (!self.others.is_empty()).then(|| plan.clone()),
                    errors: Vec::new(),
                })
            };
            let (mut judged, evidence) =
                self.judge(workspace, (plan, &plan_all(&group, own)?.1), snapshot)?;
            let leftover = had_leftovers.then(|| moved_by_leftovers(plan, &self.blocks));
            judged.verdict.findings.extend(leftover.flatten());
            Ok((judged, evidence))
        };
        Ok(self.report(plans.iter().map(judge).collect::<Result<_>>()?))
    }

    fn snapshot(&self, workspace: &Workspace) -> Result<Option<Snapshot>> {
        snapshot_policy::select(self.root.workdir, self.criteria.snapshot.as_deref(), workspace)
    }

    fn judge(
        &self,
        workspace: &Workspace,
        (plan, others): (&Plan, &[Plan]),
        snapshot: Option<Snapshot>,
    ) -> Result<Outcome> {
        let evidence = self.finder.evidence(workspace, plan)?;
        let (mut pins, _) = StatedPair::fitting(&self.criteria.pairs, plan);
        // A pair of keys is about the list of the environment that the user had in mind.
        pins.retain(|pin| workspace.is_chosen || pin.keeps_keys());
        let options = matcher::Options {
            files: Some(self.root.config),
            blocks: Some(&self.blocks),
            origins: Some(&evidence.origins),
            pins,
            ..matcher::Options::default()
        };
        let mismatch =
            snapshot.as_ref().and_then(|it| snapshot_policy::mismatch(&it.manifest, workspace));
        let snapshot = snapshot.filter(|_| mismatch.is_none());
        let others =
            self.others.iter().zip(others).map(|(root, plan)| OtherRoot { dir: &root.dir, plan });
        let objection = self.root.objection(workspace)?;
        let around = Surroundings {
            snapshot: snapshot.as_ref(),
            state: workspace.state.as_ref(),
            other_roots: &others.collect::<Vec<_>>(),
            if_empty: objection.as_deref().map_or(IfEmpty::Pass, |help| IfEmpty::Fail { help }),
            intent: None,
        };
        let mut verdict = verifier::judge(plan, &options, around, &self.criteria.policy);
        verdict.findings.splice(0..0, mismatch);
        verdict.findings.extend(stack::check(self.root.workdir, plan, &self.blocks));
        let snapshot = snapshot.map(|snapshot| snapshot.manifest.name);
        Ok((
            Judged {
                workspace: Some(workspace.name.clone()),
                environment: None,
                snapshot,
                verdict,
            },
            evidence,
        ))
    }

    fn report(&self, outcomes: Vec<Outcome>) -> Verification {
        let mut notes = self.root.config.skipped_files();
        for (judged, evidence) in &outcomes {
            let workspace = judged.workspace.as_deref().filter(|_| outcomes.len() > 1);
            notes.extend(evidence.note([]).map(|note| note.in_workspace(workspace)));
        }
        let results = outcomes.into_iter().map(|(judged, _)| judged).collect();
        let prunable = Prunable::of(&self.root.config.module);
        Verification {
            plans: self.others.iter().map(|other| other.session.engine.plans_made()).sum(),
            results,
            notes,
            prunable,
            ..Verification::default()
        }
    }
}

/// The plan of the command's own root, and those of the others, which may be partial.
fn plan_all(group: &Group<'_>, own: impl Fn() -> Result<Planned>) -> Result<(Planned, Vec<Plan>)> {
    let plan = |at, Member { dir, session, workspace, .. }: &Member<'_>| {
        let Some(session) = session.filter(|_| at > 0) else { return own() };
        match session.plan(workspace, &[], Refresh::Yes, &format!("in {dir}"))? {
            Planned { plan: None, errors } => Err(session.engine.failure("plan", &errors)),
            planned => Ok(planned),
        }
    };
    let mut all = group.each(plan, |planned| planned.plan.as_ref())?;
    let others = all.split_off(1).into_iter().filter_map(|planned| planned.plan).collect();
    Ok((all.remove(0), others))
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
