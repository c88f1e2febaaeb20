//! Tries snapshots and commits against the state, and keeps the one that fits best.

use std::cell::OnceCell;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::OldCodeFinder;
use super::candidate::Candidate;
use super::snapshot_code::SnapshotCode;
use super::variables::{VariableNames, Variables};
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::Result;
use crate::graph::items::{ItemList, Vocabulary};
use crate::graph::old_code::{Applied, OldCode, keyed_blocks};
use crate::plan::Plan;
use crate::run::snapshot_policy;
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;
use crate::snapshot::{Manifest, Recorded};
use crate::state::Identity;
use crate::syntax::Block;
use crate::workdir::Revision;

/// Code that was last applied longer ago than this is for `--base` to name.
const MAX_SNAPSHOTS: usize = 5;
const MAX_CHANGES: usize = 30;

/// How a candidate stands to the best so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rank {
    Worse,
    Better,
    /// Nothing can fit better.
    Perfect,
}

pub(super) struct Search<'a> {
    finder: &'a OldCodeFinder<'a>,
    workspace: &'a Workspace,
    plan: &'a Plan,
    applied: &'a Applied<'a>,
    /// The objects that the plan changes or moves. Code that fits none of them is of no use.
    affected: &'a [&'a Address],
    variables: Variables<'a>,
    set_elsewhere: OnceCell<VariableNames>,
    best: Option<Candidate>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        finder: &'a OldCodeFinder<'a>,
        workspace: &'a Workspace,
        plan: &'a Plan,
        applied: &'a Applied<'a>,
        affected: &'a [&'a Address],
    ) -> Self {
        let variables = Variables::new(finder.workdir, workspace);
        let set_elsewhere = OnceCell::new();
        Self { finder, workspace, plan, applied, affected, variables, set_elsewhere, best: None }
    }

    pub(super) fn into_best(self) -> Option<Candidate> {
        self.best
    }

    /// Gives what to say if it does not fit.
    pub(super) fn given(
        &mut self,
        revision: &Revision,
        old: &Config,
    ) -> Result<Option<Diagnostic>> {
        let code = self.read(revision, old).map_err(|error| error.about(revision))?;
        let fit = code.fit(self.applied, &HashSet::default());
        let message = match &fit.misfits[..] {
            [] => format!("{revision} says nothing about the objects that change"),
            misfits => format!("{revision} does not fit the state at {}", listed(misfits)),
        };
        self.offer(Candidate::new(revision.to_string(), fit));
        let help = "give --base the code as it was last applied";
        Ok(Some(Diagnostic::new(Code::BaseUnused, message).help(help)))
    }

    /// Gives what to say if none fits.
    pub(super) fn newest(
        &mut self,
        snapshot: Option<&str>,
        new_code: &Evaluator<'_>,
    ) -> Result<Option<Diagnostic>> {
        let snapshots = self.snapshots(snapshot)?;
        let mut help = "give --base the commit or the folder that was last applied".to_owned();
        for manifest in snapshots.iter().filter(|m| m.code_sha256.is_some()).take(MAX_SNAPSHOTS) {
            let kept = SnapshotCode::from_json(&self.finder.workdir.snapshot_code(manifest)?)
                .map_err(|error| error.about(format!("snapshot {}", manifest.name)))?;
            let given = self.set_elsewhere() | &self.variables.set_by_caller();
            if let Some(name) = kept.defaulted.intersection(&given).next() {
                help = format!("snapshot {} was taken without var.{name}; {help}", manifest.name);
                continue;
            }
            let candidate = self.of_snapshot(manifest, kept.code, new_code)?;
            if self.offer(candidate) == Rank::Perfect {
                // A later apply may have been of another list.
                if self.workspace.state.as_ref().is_some_and(|now| now.serial != manifest.serial) {
                    let rival = self.newest_commit(&self.revisions(), &snapshots)?;
                    self.best.iter_mut().zip(rival).for_each(|(best, rival)| best.contest(&rival));
                }
                return Ok(None);
            }
        }

        let revisions = self.revisions();
        if let Some(commit) = self.newest_commit(&revisions, &snapshots)? {
            self.offer(commit);
        }
        if revisions.first().is_some_and(Revision::is_in_shallow_clone) {
            help = format!("this clone is shallow; run `git fetch --unshallow`, or {help}");
        }
        if let Some(path) = self.ignored_override() {
            help =
                format!("git ignores {}, so no commit is the whole code; {help}", path.display());
        }
        let message = "found no old code that fits the state, in a snapshot or in git";
        Ok(Some(Diagnostic::new(Code::OldCodeMissing, message).help(help)))
    }

    /// An override file that no commit has, and that may change a list. Git often ignores them.
    fn ignored_override(&self) -> Option<&Path> {
        let may_hold_list = |block: &Block| !matches!(&*block.keyword, "terraform" | "provider");
        let modules = self.finder.config.modules().into_iter();
        modules
            .flat_map(|(_, module)| module.files.iter())
            .filter(|file| file.is_override() && file.body.blocks.iter().any(may_hold_list))
            .map(|file| file.path.as_path())
            .filter(|path| !path.starts_with(".terraform"))
            .find(|path| self.finder.workdir.is_ignored_by_git(path))
    }

    fn revisions(&self) -> Vec<Revision> {
        if self.ignored_override().is_some() {
            return Vec::new();
        }
        let modules = self.finder.config.modules();
        let dirs = modules.iter().map(|(_, module)| &*module.dir);
        let paths: Vec<&Path> = dirs.chain(self.variables.files()).collect();
        self.finder.workdir.revisions(&paths, MAX_CHANGES)
    }

    /// The first of those with the fewest misfits.
    fn newest_commit(
        &self,
        revisions: &[Revision],
        snapshots: &[Manifest],
    ) -> Result<Option<Candidate>> {
        let displaced = match snapshots.first().filter(|_| !revisions.is_empty()) {
            Some(latest) => self.changed_since(latest)?.displaced,
            None => HashSet::default(),
        };
        let (mut best, mut source) = (None, None);
        for revision in revisions {
            let Some(candidate) = self.of_commit(revision, &displaced) else { continue };
            let rank = self.rank(&candidate, best.as_ref());
            if rank != Rank::Worse {
                (best, source) = (Some(candidate), Some(revision));
            }
            if rank == Rank::Perfect {
                break;
            }
        }
        // A branch may edit a list in one commit and its keys in the next, and apply neither.
        let merged = source.and_then(Revision::last_merged);
        let rival = merged.and_then(|merged| self.of_commit(&merged, &displaced));
        best.iter_mut().zip(rival).for_each(|(best, rival)| best.contest(&rival));
        Ok(best)
    }

    /// Those of this state, newest first.
    fn snapshots(&self, name: Option<&str>) -> Result<Vec<Manifest>> {
        let mut all = self.finder.workdir.snapshots()?;
        let is_named = |manifest: &Manifest| {
            name.is_none_or(|name| {
                [name, &snapshot_policy::name_in(name, &self.workspace.name)]
                    .contains(&&*manifest.name)
            })
        };
        all.retain(|own| is_named(own) && snapshot_policy::mismatch(own, self.workspace).is_none());
        all.reverse();
        Ok(all)
    }

    fn of_snapshot(
        &self,
        manifest: &Manifest,
        mut code: OldCode,
        new_code: &Evaluator<'_>,
    ) -> Result<Candidate> {
        if manifest.encrypted {
            code.unseal(&vocabulary(self.plan, new_code));
        }
        let fit = code.fit(self.applied, &self.changed_since(manifest)?.replaced);
        Ok(Candidate::new(format!("snapshot {}", manifest.name), fit))
    }

    /// A commit that cannot be read was never applied, or not with these tools.
    fn of_commit(&self, revision: &Revision, displaced: &HashSet<Address>) -> Option<Candidate> {
        let old = revision.config(self.finder.dialect, self.finder.config).ok();
        let may_fit = |old: &Config| self.is_of_use(|a| old.allows(a.path()) == Some(true));
        let code = self.read(revision, &old.filter(may_fit)?).ok()?;
        Some(Candidate::new(revision.to_string(), code.fit(self.applied, displaced)))
    }

    fn offer(&mut self, candidate: Candidate) -> Rank {
        let rank = self.rank(&candidate, self.best.as_ref());
        if rank != Rank::Worse {
            self.best = Some(candidate);
        }
        rank
    }

    fn rank(&self, Candidate { fit, .. }: &Candidate, best: Option<&Candidate>) -> Rank {
        let is_better = self.is_of_use(|address| fit.objects.contains_key(address))
            && best.is_none_or(|best| fit.misfits.len() < best.fit.misfits.len());
        match (is_better, fit.misfits.is_empty()) {
            (false, _) => Rank::Worse,
            (true, false) => Rank::Better,
            (true, true) => Rank::Perfect,
        }
    }

    fn is_of_use(&self, knows: impl Fn(&Address) -> bool) -> bool {
        // A plan that stopped early does not show what it affects.
        self.affected.iter().any(|address| knows(address))
            || (self.plan.is_partial() && self.applied.addresses().any(knows))
    }

    fn read(&self, revision: &Revision, old: &Config) -> Result<OldCode> {
        let inputs = self.variables.at(revision, self.plan, self.set_elsewhere())?;
        // A plan has only what data sources return now, which may be the new list.
        let evaluator = match &self.workspace.state {
            Some(state) => Evaluator::of_state(old, state),
            None => Evaluator::new(old),
        };
        Ok(OldCode::read(old, &evaluator.with_inputs(inputs).with_files(revision), self.applied))
    }

    fn set_elsewhere(&self) -> &VariableNames {
        let find = || self.variables.set_elsewhere(self.finder.config, self.plan);
        self.set_elsewhere.get_or_init(find)
    }

    fn changed_since(&self, manifest: &Manifest) -> Result<Occupants> {
        if self.workspace.state.as_ref().is_some_and(|state| state.serial == manifest.serial) {
            return Ok(Occupants::default());
        }
        let snapshot = self.finder.workdir.open_snapshot(manifest.clone())?;
        Ok(Occupants::since(&snapshot.objects, self.applied))
    }
}

/// The addresses that hold another object than they did in a snapshot.
#[derive(Default)]
struct Occupants {
    replaced: HashSet<Address>,
    /// Those whose object came from another address, as by a script. Code from before that would
    /// still fit, and would send it back.
    displaced: HashSet<Address>,
}

impl Occupants {
    fn since(recorded: &[Recorded], applied: &Applied<'_>) -> Self {
        let earlier: HashMap<_, _> = recorded.iter().map(|o| (&o.address, &o.identity)).collect();
        let known: HashSet<&Identity> = earlier.values().copied().collect();
        let mut occupants = Self::default();
        for (address, attributes) in applied.objects() {
            let identity = Identity::of(attributes);
            if earlier.get(address).is_some_and(|earlier| !earlier.matches(&identity)) {
                occupants.replaced.insert(address.clone());
                occupants.displaced.extend(known.contains(&identity).then(|| address.clone()));
            }
        }
        occupants
    }
}

/// Everything by which the new code may name an item: its keys, its labels and its collections.
fn vocabulary(plan: &Plan, new_code: &Evaluator<'_>) -> Vocabulary {
    let (mut vocabulary, mut blocks) = (Vocabulary::default(), HashSet::default());
    for address in plan.live().map(|change| &change.address) {
        for step in address.path().iter().filter(|step| step.key.is_none()) {
            vocabulary.learn(&step.name.label);
        }
        for (block, key) in keyed_blocks(address) {
            vocabulary.learn(&key.text());
            if blocks.insert(block.clone()) {
                vocabulary.learn_items(&ItemList::read(new_code, &block));
            }
        }
    }
    vocabulary
}
