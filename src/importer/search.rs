//! Tries ids until a plan proves one for each object, or the object has no more to offer.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::candidates::{Recipe, hints_in, offered_by};
use super::reading::{ImportFailure, ImportResults};
use super::{Feature, Import, ImportId, ImportRefusal, ImportRule};
use crate::address::Address;

use crate::moves::Move;
use crate::plan::Plan;
use crate::state::is_placeholder;
use crate::values::Secrets;

/// Each try can cost a plan.
pub(super) const MOST_TRIES: usize = 5;

#[derive(Default)]
struct Attempts {
    /// Being tried, or proved.
    current: Option<(Recipe, ImportId)>,
    failed: Vec<(Recipe, ImportId)>,
    first_error: Option<String>,
    /// What stands in the way, whatever the id.
    obstacle: Option<ImportRefusal>,
}

/// What has been learned of one change of type.
#[derive(Default)]
struct Experience {
    proved: Option<Recipe>,
    failed: HashSet<Recipe>,
    /// Siblings try different recipes, so that one plan tests several.
    turn: usize,
}

#[derive(Default)]
pub(crate) struct IdSearch<'a> {
    rules: &'a [ImportRule],
    attempts: HashMap<(Address, Address), Attempts>,
    experience: HashMap<(String, String), Experience>,
    hints: IndexSet<String>,
    secrets: OnceCell<Secrets>,
}

fn ends(pair: &Move) -> (Address, Address) {
    (pair.from.clone(), pair.to.clone())
}

fn types(pair: &Move) -> (String, String) {
    (pair.at.type_name().into(), pair.to.type_name().into())
}

impl<'a> IdSearch<'a> {
    pub(crate) fn new(rules: &'a [ImportRule]) -> Self {
        Self { rules, ..Self::default() }
    }

    pub(crate) fn rule_for(&self, pair: &Move) -> Option<&'a ImportRule> {
        ImportRule::most_specific(self.rules, &[&pair.from, &pair.to])
    }

    /// The id to try next, or the id that a plan has proved. `source` is the plan that has the old object.
    pub(crate) fn offer(&mut self, pair: &Move, source: &Plan) -> Result<Import, ImportRefusal> {
        let mut attempts = self.attempts.remove(&ends(pair)).unwrap_or_default();
        let offered = match attempts.current.take() {
            Some(current) => Ok(current),
            None => self.next_candidate(pair, source, &attempts),
        };
        attempts.current = offered.clone().ok();
        self.attempts.insert(ends(pair), attempts);
        offered.map(|(_, id)| Import { pair: pair.clone(), id })
    }

    fn next_candidate(
        &mut self,
        pair: &Move,
        source: &Plan,
        attempts: &Attempts,
    ) -> Result<(Recipe, ImportId), ImportRefusal> {
        if let Some(obstacle) = &attempts.obstacle {
            return Err(obstacle.clone());
        }
        if !source.engine_is_at_least(Feature::Removed.since()) {
            return Err(ImportRefusal::OldEngine);
        }
        let mut candidates = self.candidates(pair, source)?;
        candidates.retain(|(_, id)| attempts.failed.iter().all(|(_, failed)| failed != id));
        if candidates.is_empty() || attempts.failed.len() >= MOST_TRIES {
            let tried = attempts.failed.iter().map(|(recipe, _)| recipe.to_string());
            let error = attempts.first_error.clone();
            return Err(ImportRefusal::NotRead { tried: tried.collect(), error });
        }
        let Experience { proved, failed, turn } = self.experience.entry(types(pair)).or_default();
        candidates.sort_by_key(|(it, _)| (proved.as_ref() != Some(it), failed.contains(it)));
        let untested = candidates.iter().filter(|(recipe, _)| !failed.contains(recipe)).count();
        let mut choice = 0;
        if proved.is_none() && !failed.is_empty() {
            choice = turn.checked_rem(untested).unwrap_or(0);
            *turn += 1;
        }
        Ok(candidates.swap_remove(choice))
    }

    /// Every id that the object offers and that may be written down. There is at least one.
    fn candidates(
        &self,
        pair: &Move,
        source: &Plan,
    ) -> Result<Vec<(Recipe, ImportId)>, ImportRefusal> {
        let object = source.change(pair.at.path()).ok_or(ImportRefusal::NoId)?;
        let recipes = if let Some(ImportRule { template, .. }) = self.rule_for(pair) {
            template
                .fill(object.before())
                .map_err(|name| ImportRefusal::NoAttribute(name.into()))?;
            vec![Recipe::Template(template.clone())]
        } else {
            offered_by(object, pair.to.type_name(), &Vec::from_iter(&self.hints))
        };
        let has_identities = source.engine_is_at_least(Feature::Identity.since());
        let secrets = self.secrets.get_or_init(|| Secrets::of(source));
        let (mut candidates, mut refusal) = (Vec::new(), ImportRefusal::NoId);
        for recipe in recipes.into_iter().filter(|it| has_identities || *it != Recipe::Identity) {
            let Some(id) = recipe.follow(object) else { continue };
            let texts: Vec<&str> = match &id {
                ImportId::Text(text) => vec![text],
                ImportId::Identity(_) => {
                    object.before_identity().members().filter_map(|(_, v)| v.scalar()).collect()
                }
            };
            if texts.iter().any(|text| secrets.hides_value(text)) {
                refusal = ImportRefusal::Secret;
            } else if !texts.into_iter().all(is_placeholder)
                && candidates.iter().all(|(_, known)| *known != id)
            {
                candidates.push((recipe, id));
            }
        }
        if candidates.is_empty() { Err(refusal) } else { Ok(candidates) }
    }

    /// Reads the plan that was made with `imports`, if there is one, and its `errors`, which
    /// must be free of secrets. Says whether it proves them all.
    pub(crate) fn review(
        &mut self,
        imports: &[Import],
        source: &Plan,
        proof: Option<&Plan>,
        errors: &[String],
    ) -> bool {
        self.hints.extend(errors.iter().flat_map(|error| hints_in(error)));
        let ImportResults { proved, failures } = ImportResults::of(imports, source, proof, errors);
        for import in proved {
            self.accept(&import.pair);
        }
        let is_proved = failures.is_empty();
        for (import, failure) in failures {
            self.reject(&import.pair, failure);
        }
        is_proved
    }

    fn accept(&mut self, pair: &Move) {
        let current = self.attempts.get(&ends(pair)).and_then(|attempts| attempts.current.as_ref());
        self.experience.entry(types(pair)).or_default().proved = current.map(|it| it.0.clone());
    }

    fn reject(&mut self, pair: &Move, failure: ImportFailure) {
        let attempts = self.attempts.entry(ends(pair)).or_default();
        let experience = self.experience.entry(types(pair)).or_default();
        if let Some((recipe, id)) = attempts.current.take() {
            experience.turn = 0;
            experience.failed.insert(recipe.clone());
            attempts.failed.push((recipe, id));
        }
        match failure {
            ImportFailure::NotRead(error) if attempts.failed.len() == 1 => {
                attempts.first_error = error;
            }
            other => attempts.obstacle = other.obstacle(),
        }
    }
}
