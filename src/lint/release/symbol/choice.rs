//! A value that is one of several.

use super::{Flaw, Symbol};
use crate::lint::release::condition::Condition;

/// `condition ? then : otherwise`.
pub(crate) fn chosen(
    whole: Symbol,
    condition: &Condition,
    [then, otherwise]: [Symbol; 2],
) -> Symbol {
    if let Condition::Always(holds) = *condition {
        return if holds { then } else { otherwise };
    }
    let null = (condition.clone() & then.is_null()) | (!condition.clone() & otherwise.is_null());
    one_of(whole, &[then.only_if(condition), otherwise.only_if(&!condition.clone())]).null_if(null)
}

/// `try(value, default)`, `lookup` and `optional(type, default)`.
pub(crate) fn or_else(value: Symbol, default: Symbol) -> Symbol {
    // A template is never null, but it can fail.
    let is_template = value.as_text().is_none() && !value.has_entries();
    let is_missing = match value.is_null() {
        Condition::Always(false) if is_template => value.has(Flaw::Null),
        when => when,
    };
    replaced(value, &is_missing, default)
}

/// A value that gives way to a default where it is missing, and so is nothing by itself.
fn replaced(value: Symbol, is_missing: &Condition, default: Symbol) -> Symbol {
    let null = is_missing.clone() & default.is_null();
    match *is_missing {
        Condition::Always(true) => default,
        Condition::Always(false) => value,
        _ if default.is_nothing() => value.null_if(null),
        _ => {
            let whole = Symbol::formula(("or", is_missing), [&value, &default]);
            one_of(whole, &[value, default.only_if(is_missing)]).null_if(null)
        }
    }
}

pub(crate) fn coalesced(value: Symbol, default: Symbol) -> Symbol {
    let is_empty = match value.as_text() {
        Some(text) => Condition::Always(text.is_empty()),
        None if value.has_entries() => Condition::Always(false),
        None => value.has(Flaw::Empty) & !value.truth(),
    };
    let is_missing = value.is_null() | is_empty;
    replaced(value, &is_missing, default)
}

/// Of choices that are each nothing while another is taken.
fn one_of(whole: Symbol, choices: &[Symbol]) -> Symbol {
    either(whole, choices).with_sizes(choices.iter().flat_map(Symbol::sizes).collect())
}

/// A value that is one of the `choices`, and so may have the entries of each.
pub(crate) fn either(whole: Symbol, choices: &[Symbol]) -> Symbol {
    let is_empty = |choice: &&Symbol| choice.has_entries() && choice.entries().is_empty();
    if let [only] = choices.iter().filter(|choice| !is_empty(choice)).collect::<Vec<_>>()[..] {
        return only.clone();
    }
    // Nothing shows which it is, so only the same choice is sure to be as large.
    let sizes = whole.sizes();
    let entries = choices.iter().flat_map(Symbol::entries).collect();
    let is_map = choices.iter().any(Symbol::is_map);
    if is_map { whole.with_pairs(entries) } else { whole.with_entries(entries) }.with_sizes(sizes)
}
