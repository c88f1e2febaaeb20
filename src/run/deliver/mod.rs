//! Turns solved workspaces into files and a report. A preview and a write compute the same
//! changes; writing is only the last step.

mod between_roots;
mod blocks;
mod destination;
mod guesses;
mod imports;
mod report;
pub(crate) mod script;
mod writing;

use std::path::{Path, PathBuf};

pub(crate) use self::destination::{Destination, Mode};
pub(crate) use self::writing::write;
use super::repository::Repository;
use super::session::Session;
use super::solution::Solution;
use super::workspaces::Workspace;
use crate::address;
use crate::edit::FileChange;
use crate::emitter::script::{Site, Transfer};
use crate::emitter::{self, Placement, WorkspaceMoves};
use crate::error::{Error, Result};
use crate::moves::{Guesses, Move, MoveSet, Statement};
use crate::project::Root;
use crate::report::{Migration, Scope};
use crate::semantic::Config;
use crate::syntax::display_path;
use crate::verifier::Policy;
use crate::workdir::Workdir;

pub(crate) const ADD_SCRIPT: &str = "add --script moves.sh";

/// The way out when workspaces disagree.
pub(crate) fn no_shared_block(way_to_script: &str) -> String {
    format!("no shared block is safe; {way_to_script} for `state mv` commands")
}

/// A file, and its text when the run began.
type OutFile = (PathBuf, Option<String>);

/// What one root brings to a module that others share, relative to that module.
struct ModuleShare {
    file: PathBuf,
    blocks: Vec<Statement>,
    /// The blocks of other roots have to leave these alone, unless its own move them too.
    objects: Vec<address::Path>,
    /// Where the blocks in the root end. A target has only one source.
    targets: Vec<address::Path>,
}

/// What one root needs, with paths as the project spells them.
pub(crate) struct Prepared {
    report: Migration,
    changes: Vec<FileChange>,
    in_modules: Vec<ModuleShare>,
    sites: Vec<Site>,
    transfers: Vec<Transfer>,
}

pub(crate) struct Delivery<'a> {
    repository: &'a Repository<'a>,
    root: &'a Root,
    workdir: Workdir,
    /// `None` when working from saved plans, or for a root that is skipped.
    session: Option<&'a Session<'a>>,
    config: &'a Config,
    existing: &'a MoveSet,
    destination: &'a Destination,
    /// The file for the root's blocks, from its folder. `None` if they are printed.
    out: Option<OutFile>,
    placement: Placement,
    /// Whether the root has states that are not in the run.
    has_other_states: bool,
}

impl<'a> Delivery<'a> {
    pub(crate) fn new(
        repository: &'a Repository<'a>,
        root: &'a Root,
        (config, existing): (&'a Config, &'a MoveSet),
        destination: &'a Destination,
        placement: Placement,
    ) -> Result<Self> {
        let (project, workdir) = (&repository.project, repository.workdir_of(root.dir()));
        let is_own = root.dir() == Path::new("");
        let usual = || {
            project.origin().seen_from(root.dir(), &project.blocks_file(root.dir(), &config.module))
        };
        let out = match &destination.out {
            Some(_) if destination.is_stdout() => (!is_own).then(usual),
            // A plain name suits every root.
            Some(out) if placement.is_empty() && (is_own || out.parent() == Some("".as_ref())) => {
                Some(out.clone())
            }
            _ => Some(usual()),
        };
        let out = out.map(|path| workdir.current(&path).map(|text| (path, text))).transpose()?;
        Ok(Self {
            repository,
            root,
            workdir,
            session: None,
            config,
            existing,
            destination,
            out,
            placement,
            has_other_states: false,
        })
    }

    pub(crate) fn with_session(self, session: &'a Session<'a>, has_other_states: bool) -> Self {
        Self { session: Some(session), has_other_states, ..self }
    }

    /// `scope_of` says how the report names a workspace.
    pub(crate) fn prepare(
        self,
        solutions: Vec<Solution>,
        policy: &Policy,
        scope_of: &dyn Fn(&Workspace) -> Scope,
    ) -> Result<Prepared> {
        let shares: Vec<WorkspaceMoves<'_>> =
            solutions.iter().map(|solution| solution.share(self.config, self.existing)).collect();
        let mut merged = emitter::merge(&shares);
        if policy.guesses == Guesses::Accept {
            merged.blocks.iter_mut().for_each(|block| block.guess = None);
        }
        let mut report = Migration {
            proved: self.session.is_some(),
            blocks: merged.blocks.len(),
            notes: self.config.skipped_files(),
            ..Migration::default()
        };
        self.check_shared_blocks(&solutions, &merged, &mut report)?;

        let handoff = self.handoff(&solutions, policy.guesses, &mut report);
        let handoff_blocks = handoff.as_deref().unwrap_or_default();
        report.blocks += handoff_blocks.len();

        let edits_files = self.destination.mode != Mode::Check && !self.destination.is_stdout();
        let unmarked =
            if edits_files { self.unmark(&solutions, policy.guesses)? } else { Vec::new() };
        let (appended, in_modules) =
            self.block_files(&solutions, &merged.blocks, handoff_blocks, &unmarked, &mut report)?;
        drop(merged.blocks);
        let mut changes = combined(unmarked, appended);
        let own_sites = self.sites(&solutions, &merged.disputed)?;
        let is_scripted = own_sites.iter().any(Option::is_some);
        report.script =
            self.destination.script.as_deref().filter(|_| is_scripted).map(display_path);
        report::unproved_script(&solutions, &mut report);
        self.conflicts(merged.conflicts, &mut report);
        report.proposals.extend(between_roots::proposals(&solutions, self.has_other_states));
        let (mut sites, mut transfers) = (Vec::new(), Vec::new());
        let all = solutions.into_iter().zip(merged.disputed).zip(own_sites);
        for ((mut solution, mut disputed), site) in all {
            let unwritten = solution.emission.imports.iter().filter(|_| handoff.is_none());
            disputed.extend(unwritten.map(|import| import.pair.clone()));
            let scope = scope_of(&solution.workspace);
            let policy = policy.for_plan(&solution.baseline);
            imports::leave_heirs_to_verifier(&mut solution, self.config, &policy);
            Self::adoptions(&solution, &scope, &mut report);
            let crossing = std::mem::take(&mut solution.crossing);
            between_roots::add(&crossing, &scope, &mut report);
            self.account(solution, &disputed, &crossing, &policy, &scope, &mut report);
            if let Some(site) = site {
                let (first, has_transfers) = (sites.len(), !crossing.transfers.is_empty());
                sites.push(site);
                sites.extend(crossing.sites.into_iter().filter(|_| has_transfers));
                transfers.extend(crossing.transfers.into_iter().map(|it| it.counted_from(first)));
            }
        }
        if policy.guesses == Guesses::Mark {
            report.findings.extend(guesses::unconfirmed(&report));
        }
        self.session.iter().try_for_each(|session| session.check_unchanged(self.config))?;
        if self.root.dir() != Path::new("") {
            let rebased =
                |path: &Path| self.repository.project.origin().join(self.root.dir(), path);
            for change in &mut changes {
                change.path = rebased(&change.path);
            }
            let findings = report.findings.iter_mut().map(|finding| &mut finding.entry);
            findings.chain(&mut report.notes).for_each(|diagnostic| diagnostic.rebase(&rebased));
            report
                .proposals
                .iter_mut()
                .for_each(|it| it.dir = format!("{} in {}", it.dir, self.root.name));
        }
        Ok(Prepared { report, changes, in_modules, sites, transfers })
    }

    /// For each workspace, its part of the script, if it has one.
    fn sites(&self, solutions: &[Solution], disputed: &[Vec<Move>]) -> Result<Vec<Option<Site>>> {
        let site = |(solution, disputed): (&Solution, &Vec<Move>)| {
            let Some(session) = self.session.filter(|_| self.destination.script.is_some()) else {
                return Ok(None);
            };
            let Solution { workspace, crossing, .. } = solution;
            if workspace.state.is_none() && !disputed.is_empty() {
                let cause = format!(
                    "the script needs the state of {}, which is skipped",
                    workspace.title()
                );
                return Err(Error::new(cause).next("have someone who can plan it run this"));
            }
            let plain = || {
                (!crossing.transfers.is_empty())
                    .then(|| script::site(session, self.config, workspace))
            };
            Ok(script::rehearsed_site(session, self.config, solution, disputed)?.or_else(plain))
        };
        solutions.iter().zip(disputed).map(site).collect()
    }
}

/// One change for each file, from its first text to its last.
fn combined(
    mut earlier: Vec<FileChange>,
    later: impl IntoIterator<Item = FileChange>,
) -> Vec<FileChange> {
    for change in later {
        match earlier.iter_mut().find(|first| first.path == change.path) {
            Some(first) => first.after = change.after,
            None => earlier.push(change),
        }
    }
    earlier
}
