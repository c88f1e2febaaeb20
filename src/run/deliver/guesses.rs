//! Guesses: which of them still need a person, and the comments of those that were confirmed.

use foldhash::HashSet;

use super::Delivery;
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::edit::{Edit, FileChange, splice};
use crate::error::Result;
use crate::matcher;
use crate::moves::{Guess, Guesses, Statement};
use crate::report::{Migration, Scoped};
use crate::run::solution::Solution;
use crate::verifier::Marked;

impl Delivery<'_> {
    /// The findings about marked blocks of earlier runs that this one has not confirmed.
    pub(super) fn still_marked(&self, solution: &Solution, guesses: Guesses) -> Vec<Diagnostic> {
        let marked = Marked::all(&solution.baseline, self.existing);
        let open = marked.iter().filter(|marked| !solution.confirms(marked, guesses));
        open.map(Marked::finding).collect()
    }

    /// Deletes the comment of each block that is confirmed for every object that it moves. One that
    /// the evidence speaks against keeps it, since a later run may lack that evidence.
    pub(super) fn unmark(
        &self,
        solutions: &[Solution],
        guesses: Guesses,
    ) -> Result<Vec<FileChange>> {
        let (mut confirmed, mut open) = (HashSet::default(), HashSet::default());
        for solution in solutions {
            let all = Marked::all(&solution.baseline, self.existing);
            let confirms = |marked: &Marked<'_>| solution.confirms(marked, guesses);
            let review = || matcher::review(solution.last_plan(), &solution.options(self.config));
            let review = all.iter().any(confirms).then(review);
            let faults = review.iter().flat_map(|review| &review.faults);
            let refuted: HashSet<_> = faults.map(|fault| &fault.from).collect();
            for marked in &all {
                let is_confirmed = confirms(marked) && !refuted.contains(marked.change.origin());
                if is_confirmed { &mut confirmed } else { &mut open }.insert(marked.block.ends());
            }
        }
        let mut changes = Vec::new();
        let mut own = self.config.modules();
        own.retain(|(calls, _)| !confirmed.is_empty() && self.config.is_local(calls));
        let mut seen = HashSet::default();
        for file in
            own.iter().flat_map(|(_, module)| &module.files).filter(|file| seen.insert(&file.path))
        {
            let comment = |block| {
                let statement = Statement::read(&<_>::default(), file, block)?;
                let ends = statement.ends();
                let (_, line) = Guess::above(file, block)?;
                (confirmed.contains(&ends) && !open.contains(&ends)).then(|| Edit::new(line, ""))
            };
            let edits: Vec<_> = file.body.blocks("moved").filter_map(comment).collect();
            // Terragrunt's engine also reads files of its source, which are not the user's to edit.
            if !edits.is_empty() && self.workdir.root.join(&file.path).exists() {
                changes.push(FileChange {
                    path: file.path.clone(),
                    before: Some(file.text.clone()),
                    after: Some(splice(&file.text, 0..file.text.len(), edits)?),
                });
            }
        }
        Ok(changes)
    }
}

/// One finding for all the guesses of this run, which the report lists with its moves.
pub(super) fn unconfirmed(report: &Migration) -> Option<Scoped<Diagnostic>> {
    let guessed: Vec<_> = report.moves.iter().filter(|pair| pair.entry.is_guess()).collect();
    let first = guessed.first()?;
    let what = if guessed.len() == 1 { "move is a guess" } else { "moves are guesses" };
    let addresses = listed(guessed.iter().map(|pair| &pair.entry.from));
    let message = format!("{} {what}: {addresses}", guessed.len());
    let help = format!(
        "check each, and confirm it by deleting its `{}` comment, or with --pair, \
         --interactive or --accept-guesses",
        Guess::MARKER
    );
    let finding = Diagnostic::new(Code::UnconfirmedGuess, message).about(&first.entry.from);
    Some(first.scope.of(finding.help(help)))
}
