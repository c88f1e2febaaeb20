//! Seeks the import id of something that exists, and yet is no object of the state: a part of an
//! object, or a share of one.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::reading::{ImportFailure, names, not_read};
use super::repeats::Content;
use super::search::MOST_TRIES;
use super::spelling::templates;
use super::template::Template;
use super::{Feature, ImportId, ImportRefusal, ImportRule};
use crate::address::Address;
use crate::plan::{Action, Change, Plan};
use crate::values::Secrets;

/// A plan stops at the first few imports that fail, so many resources could take many plans.
const MOST_FAILED_PLANS: usize = 15;

/// An import that has no object of the state for its source.
#[derive(Debug, Clone)]
pub(crate) struct Adoption {
    pub to: Address,
    pub id: ImportId,
    /// The object that has held it so far.
    pub holder: Address,
}

/// What an import has to read.
pub(crate) struct Sought {
    /// The entry that would create it.
    pub new: Change,
    pub holder: Change,
    /// The attribute of `new` that its id most likely starts with.
    pub anchor: String,
    pub content: Content,
}

struct Attempts {
    sought: Sought,
    current: Option<(Template, String)>,
    is_proved: bool,
    failed: Vec<(Template, String)>,
    first_error: Option<String>,
    obstacle: Option<ImportRefusal>,
}

#[derive(Default)]
pub(crate) struct AdoptionSearch<'a> {
    rules: &'a [ImportRule],
    attempts: IndexMap<Address, Attempts>,
    errors: Vec<String>,
    /// By resource type, the template that a plan has proved.
    proved: HashMap<String, Template>,
    failed_plans: usize,
}

impl<'a> AdoptionSearch<'a> {
    pub(crate) fn new(rules: &'a [ImportRule]) -> Self {
        Self { rules, ..Self::default() }
    }

    /// Several old objects may each ask for their share of one new resource.
    pub(crate) fn seek(&mut self, sought: Sought) {
        if let Some(known) = self.attempts.get_mut(&sought.new.address) {
            return known.sought.content.extend(&sought.content);
        }
        let (current, is_proved, failed, first_error, obstacle) = Default::default();
        let address = sought.new.address.clone();
        self.attempts.insert(
            address,
            Attempts { sought, current, is_proved, failed, first_error, obstacle },
        );
    }

    /// For each, the id to try next or the id that a plan has proved.
    pub(crate) fn offers(
        &mut self,
        source: &Plan,
    ) -> IndexMap<Address, Result<Adoption, ImportRefusal>> {
        let secrets = self.attempts.first().map(|_| Secrets::of(source)).unwrap_or_default();
        let offer = |(to, attempts): (&Address, &mut Attempts)| {
            let offered = match attempts.current.take() {
                Some(current) if attempts.is_proved => Ok(current),
                _ if self.failed_plans >= MOST_FAILED_PLANS => Err(attempts.refusal()),
                _ if source.engine_is_at_least(Feature::Removed.since()) => {
                    let proved = self.proved.get(to.type_name());
                    attempts.next_candidate(self.rules, proved, &self.errors, &secrets)
                }
                _ => Err(ImportRefusal::OldEngine),
            };
            attempts.current = offered.clone().ok();
            let holder = attempts.sought.holder.origin().clone();
            let adoption = |(_, id)| Adoption { to: to.clone(), id: ImportId::Text(id), holder };
            (to.clone(), offered.map(adoption))
        };
        self.attempts.iter_mut().map(offer).collect()
    }

    /// Reads the plan that was made with `adoptions`, if there is one, and its `errors`, which
    /// must be free of secrets. Says whether it proves them all.
    pub(crate) fn review(
        &mut self,
        adoptions: &[Adoption],
        proof: Option<&Plan>,
        errors: &[String],
    ) -> bool {
        let secrets = proof.filter(|_| !adoptions.is_empty()).map(Secrets::of).unwrap_or_default();
        let (mut failures, mut unread) = (Vec::new(), Vec::new());
        for Adoption { to, id, .. } in adoptions {
            let entry = proof.and_then(|plan| plan.change(to.path()));
            let Some(read) = entry.filter(|entry| entry.has_import()) else {
                unread.push((to, id));
                continue;
            };
            let failure = match (read.action, id) {
                (_, ImportId::Text(id)) if secrets.hides_value(id) => ImportFailure::Secret,
                _ if !self.attempts[to].sought.is_in(read) => ImportFailure::OtherObject,
                (Action::Keep | Action::Update, _) => {
                    let attempts = &mut self.attempts[to];
                    attempts.is_proved = true;
                    let template = attempts.current.iter().map(|(template, _)| template.clone());
                    self.proved.extend(template.map(|it| (to.type_name().to_owned(), it)));
                    continue;
                }
                _ => ImportFailure::Replaced(read.replaced_by()),
            };
            failures.push((to, failure));
        }
        // One that no error names may only have had no chance in this plan.
        let is_named = |&(to, id): &(_, _)| errors.iter().any(|error| names(error, to, id));
        if unread.iter().any(is_named) {
            unread.retain(is_named);
        }
        failures.extend(unread.into_iter().map(|(to, id)| (to, not_read(to, id, errors))));
        self.errors.extend_from_slice(errors);
        let is_proved = failures.is_empty();
        self.failed_plans += usize::from(!is_proved);
        for (to, failure) in failures {
            self.attempts[to].reject(failure);
        }
        is_proved
    }
}

impl Sought {
    fn is_in(&self, read: &Change) -> bool {
        self.content.is_within(&Content::of(read.before(), |_| true))
    }
}

impl Attempts {
    fn next_candidate(
        &self,
        rules: &[ImportRule],
        proved: Option<&Template>,
        errors: &[String],
        secrets: &Secrets,
    ) -> Result<(Template, String), ImportRefusal> {
        if let Some(obstacle) = &self.obstacle {
            return Err(obstacle.clone());
        }
        let Sought { new, holder, anchor, .. } = &self.sought;
        let rule = ImportRule::most_specific(rules, &[&new.address]);
        let mut candidates = if let Some(ImportRule { template, .. }) = rule {
            let id = template.fill(new.after()).or_else(|_| template.fill(holder.before()));
            vec![(template.clone(), id.map_err(|name| ImportRefusal::NoAttribute(name.into()))?)]
        } else {
            let fill = |template: Template| {
                let id = template.fill(new.after()).ok()?;
                Some((template, id))
            };
            let own = templates(new.after(), anchor, errors);
            proved.cloned().into_iter().chain(own).filter_map(fill).collect()
        };
        if candidates.is_empty() {
            return Err(self.refusal());
        }
        candidates.retain(|(_, id)| !secrets.hides_value(id));
        if candidates.is_empty() {
            return Err(ImportRefusal::Secret);
        }
        let is_untried = |(_, id): &(_, String)| self.failed.iter().all(|(_, it)| it != id);
        let next = candidates.into_iter().find(is_untried);
        next.filter(|_| self.failed.len() < MOST_TRIES).ok_or_else(|| self.refusal())
    }

    fn refusal(&self) -> ImportRefusal {
        ImportRefusal::NotRead {
            tried: self.failed.iter().map(|(template, _)| format!("'{template}'")).collect(),
            error: self.first_error.clone(),
        }
    }

    fn reject(&mut self, failure: ImportFailure) {
        self.is_proved = false;
        self.failed.extend(self.current.take());
        match failure {
            ImportFailure::NotRead(error) if self.failed.len() == 1 => self.first_error = error,
            other => self.obstacle = other.obstacle(),
        }
    }
}
