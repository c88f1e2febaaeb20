//! Refactorings in a row, each on the result of the last. A single command is a row of one.

mod addresses;
mod shortening;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(crate) use self::addresses::{AddressMaps, AddressRoute};
use self::shortening::InterimNames;
use super::apply::{Account, Refactored, files_of};
use super::{Baseline, Refactoring, Refusal};
use crate::diagnostic::Diagnostic;
use crate::edit::FileChange;
use crate::project::Project;

pub(crate) struct Step {
    pub refactoring: Box<dyn Refactoring>,
    /// Such as `steps.txt:3`.
    pub line: Option<String>,
}

pub(crate) struct Batch(pub Vec<Step>);

/// What all the steps come to.
#[derive(Default)]
pub(crate) struct BatchResult {
    /// Links are resolved, and the blocks that suit any input are in their modules.
    pub files: Vec<FileChange>,
    /// How many of those blocks there are.
    pub blocks: usize,
    pub addresses: AddressMaps,
    pub account: Account,
}

impl Batch {
    pub(crate) fn needs_values(&self, project: &Project) -> bool {
        let mut steps = self.0.iter().enumerate();
        steps.any(|(position, step)| {
            step.refactoring.needs_values((position == 0).then_some(project))
        })
    }

    pub(crate) fn wants_engine_facts(&self) -> bool {
        self.0.iter().any(|step| step.refactoring.wants_engine_facts())
    }

    pub(crate) fn starts_from_code(&self) -> bool {
        self.0.iter().any(|step| step.refactoring.starts_from_code())
    }

    pub(crate) fn apply<'b>(
        &self,
        original: &Project,
        baselines: &'b [Baseline<'b>],
    ) -> Result<BatchResult, Refusal> {
        let (mut outcome, mut files) = (BatchResult::default(), BTreeMap::new());
        let (mut latest, mut interim) = (None, InterimNames::default());
        for Step { refactoring, line } in &self.0 {
            let project = latest.as_ref().unwrap_or(original);
            let refactored = if latest.is_some() {
                let carried = outcome.addresses.carry(baselines, [original, project]);
                refactoring.apply(project, &carried)
            } else {
                refactoring.apply(project, baselines)
            };
            let Refactored { files: changed, addresses, mut account } =
                refactored.map_err(|refusal| at_line(refusal, line.as_deref()))?;
            outcome.blocks += addresses.block_count();
            if self.0.len() == 1 {
                outcome.addresses.push(project, addresses);
                return Ok(BatchResult { files: changed, account, ..outcome });
            }
            // `convert --all` does what it can, but a batch is all or nothing.
            if let reasons @ [_, ..] = &std::mem::take(&mut account.counts.refusals)[..] {
                return Err(at_line(Refusal(reasons.to_vec()), line.as_deref()));
            }
            interim.learn(project.config(), &addresses);
            let after = project.with(&changed);
            let (shortcuts, dropped) = interim.shorten(after.config());
            let shortened = files_of(&after, &shortcuts)?;
            outcome.blocks = outcome.blocks.saturating_sub(dropped);
            outcome.addresses.push(project, addresses);
            outcome.account.absorb(account);
            latest = Some(after.with(&shortened));
            changed.into_iter().chain(shortened).for_each(|change| follow(&mut files, change));
        }
        outcome.files = files.into_values().filter(|file| file.before != file.after).collect();
        Ok(outcome)
    }
}

fn follow(files: &mut BTreeMap<PathBuf, FileChange>, change: FileChange) {
    let after = change.after.clone();
    files.entry(change.path.clone()).or_insert(change).after = after;
}

fn at_line(Refusal(reasons): Refusal, line: Option<&str>) -> Refusal {
    let named = |reason: Diagnostic| match line {
        Some(line) => Diagnostic { message: format!("{line}: {}", reason.message), ..reason },
        None => reason,
    };
    Refusal(reasons.into_iter().map(named).collect())
}
