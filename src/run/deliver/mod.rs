//! Turns solved workspaces into files and a report. A preview and a write compute the same
//! changes; writing is only the last step.

mod blocks;
mod destination;
mod guesses;
mod imports;
mod report;
mod script;

use std::path::PathBuf;

pub(crate) use self::blocks::default_file;
pub(crate) use self::destination::{Destination, Mode};
use super::script_proof::Obstacle;
use super::session::Session;
use super::solution::Solution;
use super::workspaces::Workspace;
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::edit::FileChange;
use crate::emitter::script::{SIGNATURE, Transfer};
use crate::emitter::{self, LocalModule, WorkspaceMoves};
use crate::error::{Error, Result};
use crate::moves::{Guesses, MoveSet};
use crate::report::{ChangedFile, Migration, Proposal};
use crate::semantic::Config;
use crate::syntax::{File, display_path};
use crate::verifier::Policy;
use crate::workdir::Workdir;

pub(crate) const ADD_SCRIPT: &str = "add --script moves.sh";

/// The way out when workspaces disagree.
pub(crate) fn no_shared_block(way_to_script: &str) -> String {
    format!("no shared block is safe; {way_to_script} for `state mv` commands")
}

/// Moves between root modules. Root 0 is the session's own, and the others follow.
#[derive(Default)]
pub(crate) struct CrossRootMoves {
    pub roots: Vec<OtherRoot>,
    pub transfers: Vec<Transfer>,
    pub proposals: Vec<Proposal>,
    /// Objects of root 0 whose `removed` and `import` blocks are there already.
    pub handed_over: Vec<Address>,
    pub findings: Vec<Diagnostic>,
    pub notes: Vec<Diagnostic>,
    /// What kept a plan from proving a script's moves between them.
    pub obstacle: Option<Obstacle>,
    pub plans: usize,
}

pub(crate) struct OtherRoot {
    pub dir: String,
    pub workspace: Workspace,
}

/// A file, and its text when the run began.
type OutFile = (PathBuf, Option<String>);

pub(crate) struct Delivery<'a> {
    workdir: &'a Workdir,
    /// `None` when working from saved plans.
    session: Option<&'a Session<'a>>,
    config: &'a Config,
    existing: &'a MoveSet,
    destination: &'a Destination,
    /// The file for the root's blocks. `None` if they are printed.
    out: Option<OutFile>,
    /// The file for the blocks that a local module can ship.
    module: Option<(LocalModule, OutFile)>,
    script: Option<OutFile>,
    /// The note on workspaces that share the code and are not in the run.
    unchecked: Option<Diagnostic>,
}

impl<'a> Delivery<'a> {
    /// Refuses an unusable destination now, before minutes of planning.
    pub(crate) fn new(
        workdir: &'a Workdir,
        session: Option<&'a Session<'a>>,
        config: &'a Config,
        existing: &'a MoveSet,
        destination: &'a Destination,
    ) -> Result<Self> {
        let default = || PathBuf::from(blocks::default_file(workdir, config));
        let out = destination.out.clone().unwrap_or_else(default);
        if File::parse(out.clone(), String::new()).ok().is_none_or(|empty| empty.is_override()) {
            return Err(Error::new(format!("blocks cannot go into {}", out.display()))
                .next("name a plain .tf file with --out"));
        }
        let with_text = |path: PathBuf| workdir.current(&path).map(|text| (path, text));
        let script = destination.script.clone().map(with_text).transpose()?;
        if let Some((path, Some(text))) = &script
            && !text.is_empty()
            && !text.contains(SIGNATURE)
        {
            let cause = format!("{} exists, and is not a script of tfmoved", path.display());
            return Err(Error::new(cause).next("give --script another name"));
        }
        let (out, module) = match destination.module(workdir, config)? {
            Some(module) => (Some(with_text(default())?), Some((module, with_text(out)?))),
            None if destination.is_stdout() => (None, None),
            None => (Some(with_text(out)?), None),
        };
        Ok(Self {
            workdir,
            session,
            config,
            existing,
            destination,
            out,
            module,
            script,
            unchecked: None,
        })
    }

    pub(crate) fn with_unchecked(self, unchecked: Option<Diagnostic>) -> Self {
        Self { unchecked, ..self }
    }

    pub(crate) fn deliver(
        self,
        solutions: Vec<Solution>,
        crossing: Option<CrossRootMoves>,
        policy: &Policy,
    ) -> Result<Migration> {
        let mut crossing = crossing.unwrap_or_default();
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
        let appended = self.block_files(&merged.blocks, handoff_blocks, &unmarked, &mut report)?;
        drop(merged.blocks);
        let mut changes = combined(unmarked, appended);
        let script = self.script(&solutions, &merged.disputed, &crossing, policy.guesses)?;
        report.script = script.as_ref().map(|change| display_path(&change.path));
        changes.extend(script);
        report::unproved_script(&solutions, &crossing, &mut report);
        let is_printing = report.printed.as_ref().is_some_and(|blocks| !blocks.is_empty());
        if self.destination.mode == Mode::Check && (is_printing || !changes.is_empty()) {
            report.findings.push(missing(report.blocks).into());
        }
        self.conflicts(merged.conflicts, &mut report);
        report::crossing(&mut crossing, &mut report);
        let is_shared = solutions.len() > 1;
        for (solution, mut disputed) in solutions.into_iter().zip(merged.disputed) {
            let unwritten = solution.emission.imports.iter().filter(|_| handoff.is_none());
            disputed.extend(unwritten.map(|import| import.pair.clone()));
            let name = is_shared.then(|| solution.workspace.name.as_str().into());
            self.account(solution, &disputed, &crossing, policy, name.as_ref(), &mut report);
        }
        if policy.guesses == Guesses::Mark {
            report.findings.extend(guesses::unconfirmed(&report));
        }

        let writes = self.destination.mode == Mode::Write;
        if let Some(session) = self.session {
            report.engine = Some(session.engine.name.clone());
            report.plans = session.engine.plans_made() + crossing.plans;
            session.check_unchanged(self.config)?;
        }
        if writes {
            self.workdir.apply(&changes)?;
        }
        report.files = changes.into_iter().map(|change| ChangedFile::new(change, writes)).collect();
        Ok(report)
    }
}

fn missing(blocks: usize) -> Diagnostic {
    let what = if blocks == 0 { "moves are".into() } else { counted(blocks, "block") };
    Diagnostic::new(Code::BlocksMissing, format!("{what} missing"))
        .help("run `tfmoved generate`, and commit what it writes")
}

/// One change for each file, from its first text to its last.
fn combined(mut earlier: Vec<FileChange>, later: Vec<FileChange>) -> Vec<FileChange> {
    for change in later {
        match earlier.iter_mut().find(|first| first.path == change.path) {
            Some(first) => first.after = change.after,
            None => earlier.push(change),
        }
    }
    earlier
}
