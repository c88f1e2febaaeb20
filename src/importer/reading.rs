//! What one plan says of the imports that it was made with.

use foldhash::HashSet;

use super::{Import, ImportId, ImportRefusal};
use crate::address::Address;
use crate::json::Node;
use crate::plan::{Action, Change, Plan};
use crate::values::Secrets;

/// An import that is in neither list had no chance in this plan, and keeps its id for the next.
pub(super) struct ImportResults<'i> {
    pub proved: Vec<&'i Import>,
    /// Empty only if all are proved.
    pub failures: Vec<(&'i Import, ImportFailure)>,
}

#[derive(PartialEq, Eq)]
pub(super) enum ImportFailure {
    /// With the summary of the error, if it is plain which one that is.
    NotRead(Option<String>),
    Unsupported,
    /// The new type keeps the id as a secret, though the old one did not.
    Secret,
    OtherObject,
    /// Because of these attributes.
    Replaced(Vec<String>),
}

impl ImportFailure {
    /// What no other id would mend.
    pub(super) fn obstacle(self) -> Option<ImportRefusal> {
        match self {
            Self::Replaced(names) => Some(ImportRefusal::Replaced(names)),
            Self::Unsupported => Some(ImportRefusal::Unsupported),
            Self::Secret => Some(ImportRefusal::Secret),
            Self::NotRead(_) | Self::OtherObject => None,
        }
    }
}

impl<'i> ImportResults<'i> {
    /// `source` is the plan that has the old objects.
    pub(super) fn of(
        imports: &'i [Import],
        source: &Plan,
        proof: Option<&Plan>,
        errors: &[String],
    ) -> Self {
        let (mut proved, mut failures) = (Vec::new(), Vec::new());
        let secrets = proof.filter(|_| !imports.is_empty()).map(Secrets::of).unwrap_or_default();
        let shows_secret =
            |id: &ImportId| matches!(id, ImportId::Text(id) if secrets.hides_value(id));
        for import in imports {
            let entry = proof.and_then(|proof| proof.change(import.pair.to.path()));
            let read = entry.filter(|entry| entry.has_import());
            match source.change(import.pair.at.path()).zip(read).map(compare) {
                Some(_) if shows_secret(&import.id) => {
                    failures.push((import, ImportFailure::Secret));
                }
                Some(Ok(())) => proved.push(import),
                Some(Err(failure)) => failures.push((import, failure)),
                None => failures.push((import, not_read(&import.pair.to, &import.id, errors))),
            }
        }
        if proof.is_none() {
            // One block can stop the whole plan: one that an error names, or whose identity has
            // attributes that the new type lacks.
            narrow(&mut failures, |import, _| {
                errors.iter().any(|error| names(error, &import.pair.to, &import.id))
            });
            narrow(&mut failures, |import, _| matches!(import.id, ImportId::Identity(_)));
        }
        // A failed import keeps the plan from those that depend on it, or makes it replace them.
        let block = |address: &Address| address.path().without_keys().to_string();
        let pairs = failures.iter().map(|(import, _)| &import.pair);
        let failed: HashSet<_> = pairs.flat_map(|it| [block(&it.from), block(&it.at)]).collect();
        narrow(&mut failures, |import, failure| {
            let object = source.change(import.pair.at.path());
            let upstream = object.into_iter().flat_map(|object| object.depends_on().items());
            *failure == ImportFailure::OtherObject
                || !upstream.filter_map(Node::scalar).any(|block| failed.contains(block))
        });
        Self { proved, failures }
    }
}

/// Keeps the failures that are `to_blame`, unless that is none.
fn narrow(
    failures: &mut Vec<(&Import, ImportFailure)>,
    to_blame: impl Fn(&Import, &ImportFailure) -> bool,
) {
    if failures.iter().any(|(import, failure)| to_blame(import, failure)) {
        failures.retain(|(import, failure)| to_blame(import, failure));
    }
}

fn compare((object, read): (&Change, &Change)) -> Result<(), ImportFailure> {
    match read.action {
        _ if !object.observed().is_same_as(&read.observed()) => Err(ImportFailure::OtherObject),
        Action::Keep | Action::Update => Ok(()),
        _ => Err(ImportFailure::Replaced(read.replaced_by())),
    }
}

/// An error of an import has no address field, and its text need not name the object or the type.
pub(super) fn not_read(to: &Address, id: &ImportId, errors: &[String]) -> ImportFailure {
    let type_name = to.type_name();
    let names_type = |error: &&String| error.split_whitespace().any(|word| word == type_name);
    let is_unanimous = || errors.iter().all(|error| summary(error) == summary(&errors[0]));
    let error = errors
        .iter()
        .find(|error| names_address(error, to))
        .or_else(|| errors.iter().find(|error| names(error, to, id)))
        .or_else(|| errors.iter().find(names_type))
        .or_else(|| errors.first().filter(|_| is_unanimous()));
    let lacks_import = |error: &String| {
        ["does not support import", "doesn't support import"].iter().any(|it| error.contains(it))
    };
    if error.is_some_and(lacks_import) {
        ImportFailure::Unsupported
    } else {
        ImportFailure::NotRead(error.map(|error| summary(error).to_owned()))
    }
}

fn summary(error: &str) -> &str {
    error.lines().next().unwrap_or_default()
}

/// By its address, or by its id in quotes or brackets.
pub(super) fn names(error: &str, to: &Address, id: &ImportId) -> bool {
    names_address(error, to)
        || matches!(id, ImportId::Text(id)
            if error.contains(&format!("\"{id}\"")) || error.contains(&format!("({id})")))
}

fn names_address(error: &str, to: &Address) -> bool {
    let address = to.to_string();
    let goes_on = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let mut ends = error.match_indices(&address).map(|(start, _)| &error[start + address.len()..]);
    ends.any(|rest| !rest.starts_with(goes_on))
}
