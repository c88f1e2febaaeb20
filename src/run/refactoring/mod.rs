//! The one way from a [`Batch`] of refactorings to the user's files. It finds the environments that the
//! change reaches, gives each its blocks, and keeps the change only if each plans as it did.

mod baselines;
mod blocks;
mod clock;
mod compare;
mod proof;
mod report;

use self::baselines::Knowledge;
pub(super) use self::proof::{take_back, try_out};
pub(super) use self::report::old_names;
use super::deliver::{Destination, Mode};
use super::environments::Environments;
use super::repository::Repository;
use super::settings::{EmptyState, Settings};
use super::{schema, snapshot_policy};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::refactor::{Batch, BatchResult, Refusal};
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

    let mut knowledge = Knowledge::new(Environments::new(repository), writes, needs_values)?;
    let (refactored, served) = match knowledge.settle(batch)? {
        Ok(settled) => settled,
        Err(Refusal(reasons)) => return Ok(report::refused(&knowledge, reasons)),
    };
    let BatchResult { mut files, blocks, addresses, mut account } = refactored;
    if files.is_empty() {
        let refusals = std::mem::take(&mut account.counts.refusals);
        return Ok(Rewrite {
            unconverted: account.counts.unconverted,
            ..report::refused(&knowledge, refusals)
        });
    }
    if writes
        && settings.empty_state == EmptyState::Refuse
        && addresses.depends_on_inputs(repository.project.subject())
        && !knowledge.has_objects()
    {
        return Ok(report::refused(&knowledge, vec![no_state()]));
    }
    let placed = match blocks::place(&knowledge, &addresses, destination, &mut files)? {
        Ok(placed) => placed,
        Err(Refusal(reasons)) => return Ok(report::refused(&knowledge, reasons)),
    };
    let served: Vec<_> = served.iter().collect();
    let mut expectations = placed.expectations;
    account.notes.extend(placed.notes);
    if writes {
        for (root, workspace) in knowledge.environments.workspaces() {
            account.notes.extend(snapshot_policy::ensure(
                &root.session,
                workspace,
                &root.existing,
            )?);
        }
        let differences =
            proof::prove(&knowledge.environments, &files, &served, &mut expectations)?;
        if !differences.is_empty() {
            return Ok(report::disproved(&knowledge, differences));
        }
    }
    account.notes.extend(report::old_names(&repository.project.with(&files), &account.outdated));
    if addresses.depends_on_inputs(repository.project.subject()) {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        account.notes.extend(repository.note_on_stateless(&paths));
    }
    let blocks = blocks + placed.count;
    let change =
        report::Change { account, files, blocks, script: placed.script, is_written: writes };
    Ok(report::accepted(&knowledge, change, &expectations, &served))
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
