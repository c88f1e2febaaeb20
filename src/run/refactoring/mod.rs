//! The one way from a [`Batch`] of refactorings to the user's files. It finds the environments that the
//! change reaches, gives each its blocks, and keeps the change only if each plans as it did.

mod baselines;
mod blocks;
mod clock;
mod compare;
mod proof;
mod report;
mod unplanned;

use self::baselines::{Knowledge, ValueSource};
use self::blocks::Expectation;
pub(super) use self::compare::effect;
use self::proof::EarlierProof;
pub(super) use self::proof::{take_back, try_out};
pub(super) use self::report::old_names;
use super::deliver::{Destination, Mode};
use super::environments::Environments;
use super::repository::Repository;
use super::settings::{EmptyState, Settings};
use super::{schema, snapshot_policy};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::refactor::{Batch, Refusal};
use crate::report::Rewrite;
use crate::workdir::Sharing;

pub(crate) fn run(
    settings: &Settings<'_>,
    batch: &Batch,
    destination: &Destination,
) -> Result<Rewrite> {
    let mut repository = Repository::read(settings)?;
    let writes = destination.mode == Mode::Write;
    let mut needs_values = batch.needs_values(&repository.project);
    if writes || needs_values {
        settings.check_plan_is_whole()?;
        repository =
            repository.locked(if writes { Sharing::Exclusive } else { Sharing::WithOtherRoots })?;
    }
    if batch.wants_engine_facts() {
        let facts = schema::engine_facts(&repository);
        repository.project = repository.project.with_facts(facts);
    }
    let repository = &repository.with_unit_sources();
    if batch.starts_from_code() {
        check_code(repository)?;
    }
    needs_values |= batch.needs_values(&repository.project);
    destination.check(&repository.workdir)?;

    let run = Run { batch, destination, writes };
    let knowing = |values| Knowledge::new(Environments::new(repository), writes, values);
    if needs_values && destination.mode == Mode::DryRun && destination.script.is_none() {
        // Whatever goes wrong here, the run with an engine says it better.
        let from_files = knowing(Some(ValueSource::Files))
            .and_then(|mut knowledge| run.attempt(&mut knowledge, &mut Progress::default()));
        if let Ok(Some(report)) = from_files {
            return Ok(report);
        }
    }
    let source = if writes { ValueSource::Forecasts } else { ValueSource::Plans };
    let (mut knowledge, mut progress) =
        (knowing(needs_values.then_some(source))?, Progress::default());
    loop {
        match run.attempt(&mut knowledge, &mut progress)? {
            Some(report) => return Ok(report),
            None => knowledge.plan_instead()?,
        }
    }
}

#[derive(Clone, Copy)]
struct Run<'a> {
    batch: &'a Batch,
    destination: &'a Destination,
    writes: bool,
}

/// What an attempt leaves to the next.
#[derive(Default)]
struct Progress {
    snapshot_notes: Vec<Diagnostic>,
    proof: Option<EarlierProof>,
}

impl Run<'_> {
    /// `None` if the knowledge is provisional, and anything stands in the way.
    fn attempt(
        &self,
        knowledge: &mut Knowledge<'_>,
        progress: &mut Progress,
    ) -> Result<Option<Rewrite>> {
        let (Self { batch, destination, writes }, repository) =
            (*self, knowledge.environments.repository);
        let settled = knowledge.settle(batch)?;
        let (knowledge, is_provisional) = (&*knowledge, knowledge.is_provisional());
        let refused = |reasons| (!is_provisional).then(|| report::refused(knowledge, reasons));
        let (refactored, served) = match settled {
            Ok(settled) => settled,
            Err(Refusal(reasons)) => return Ok(refused(reasons)),
        };
        if refactored.files.is_empty() {
            let counts = refactored.account.counts;
            let unconverted = counts.unconverted;
            return Ok(refused(counts.refusals).map(|report| Rewrite { unconverted, ..report }));
        }
        if (is_provisional && !refactored.account.counts.refusals.is_empty())
            || (knowledge.is_from_files() && !knowledge.files_suffice(batch, &refactored))
        {
            return Ok(None);
        }
        let depends_on_inputs =
            refactored.addresses.depends_on_inputs(repository.project.subject());
        if writes
            && repository.settings.empty_state == EmptyState::Refuse
            && depends_on_inputs
            && !knowledge.has_objects()
        {
            return Ok(refused(vec![no_state()]));
        }
        let mut files = refactored.files.clone();
        let placed = match blocks::place(knowledge, &refactored.addresses, destination, &mut files)?
        {
            Ok(placed) => placed,
            Err(Refusal(reasons)) => return Ok(refused(reasons)),
        };
        let (environments, served) = (&knowledge.environments, Vec::from_iter(&served));
        let (mut expectations, mut confirmed) = (placed.expectations, None);
        if writes {
            for (root, workspace) in environments.workspaces() {
                let note = snapshot_policy::ensure(&root.session, workspace, &root.existing)?;
                progress.snapshot_notes.extend(note);
            }
        }
        if writes && is_provisional {
            let confirm = |proved: &[Expectation<'_>]| {
                knowledge.confirm(batch, (&refactored, &files), |workspace| {
                    let own = proved.iter().find(|it| it.workspace.title() == workspace.title());
                    own?.proof.as_ref()
                })
            };
            match proof::prove_forecasts(environments, &files, &served, &mut expectations, confirm)?
            {
                Ok(again) => confirmed = Some(again.account),
                Err(earlier) => {
                    progress.proof = Some(earlier);
                    return Ok(None);
                }
            }
        } else if writes {
            let earlier = progress.proof.take();
            let differences =
                proof::prove(environments, &files, &served, &mut expectations, earlier)?;
            if !differences.is_empty() {
                return Ok(Some(report::disproved(knowledge, differences)));
            }
        }
        let mut account = confirmed.unwrap_or(refactored.account);
        account.notes.extend(placed.notes);
        account.notes.append(&mut progress.snapshot_notes);
        account
            .notes
            .extend(report::old_names(&repository.project.with(&files), &account.outdated));
        if depends_on_inputs {
            let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
            account.notes.extend(repository.note_on_stateless(&paths));
        }
        let blocks = refactored.blocks + placed.count;
        let change =
            report::Change { account, files, blocks, script: placed.script, is_written: writes };
        Ok(Some(report::accepted(knowledge, change, &expectations, &served)))
    }
}

pub(super) fn check_code(repository: &Repository<'_>) -> Result<()> {
    let module = &repository.project.config().module;
    if let Some(file) = module.missing().next() {
        return Err(file.error.clone());
    }
    if module.files.is_empty() && !repository.own_root().is_unit {
        let cause = format!("there are no .tf files in {}", repository.workdir.root.display());
        return Err(Error::new(cause).next("run it in a module's folder, or name one with -C DIR"));
    }
    Ok(())
}

fn no_state() -> Diagnostic {
    let message = "these moves depend on the inputs of each caller, and no state in this repository \
                   has objects of this code";
    Diagnostic::new(Code::NoState, message).help(
        "run it where the states are, or add --allow-empty; a caller elsewhere then needs `tfmoved generate`",
    )
}
