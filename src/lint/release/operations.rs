//! What operators and functions make of formulas.

use super::condition::Condition;
use super::symbol::choice::{coalesced, either, or_else};
use super::symbol::{Amount, Entry, Flaw, MAX_ENTRIES, Size, Symbol};
use crate::address::Key;
use crate::semantic::{Content, Returns, Signature};
use crate::syntax::expr::BinaryOperator;
use crate::values::digest;

pub(super) fn operated(operator: BinaryOperator, [a, b]: [&Symbol; 2]) -> Symbol {
    use BinaryOperator::{And, Eq, Greater, GreaterEq, Less, LessEq, Mul, NotEq, Or, Plus};
    let whole = Symbol::formula(operator.as_str(), [a, b]);
    let truth = match operator {
        And => a.truth() & b.truth(),
        Or => a.truth() | b.truth(),
        Eq => equal(a, b),
        NotEq => !equal(a, b),
        Greater if let Some(holds) = exceeds(a, b) => holds,
        Less if let Some(holds) = exceeds(b, a) => holds,
        GreaterEq if let Some(holds) = exceeds(b, a) => !holds,
        LessEq if let Some(holds) = exceeds(a, b) => !holds,
        Plus => {
            return amount(whole, a.truth() | b.truth(), [a, b], |it| it.sizes().is_empty());
        }
        Mul => return amount(whole, a.truth() & b.truth(), [a, b], is_flag),
        _ => return whole,
    };
    whole.true_if(truth)
}

/// When `a > b`, if the code spells one of them out.
fn exceeds(a: &Symbol, b: &Symbol) -> Option<Condition> {
    let number = |it: &Symbol| it.as_text()?.parse::<u32>().ok().map(u64::from);
    match number(b) {
        Some(limit) => Some(a.has_index(&Key::Index(limit))),
        None => Some(!b.has_index(&Key::Index(number(a)?.checked_sub(1)?))),
    }
}

fn is_flag(value: &Symbol) -> bool {
    value.sizes().iter().all(|size| matches!(size.amount, Amount::Exactly(1)))
}

/// A number that is more than 0 `when` that holds. Then a neutral operand leaves it as the other.
fn amount(
    whole: Symbol,
    when: Condition,
    operands: [&Symbol; 2],
    is_neutral: fn(&Symbol) -> bool,
) -> Symbol {
    let sizes = match operands {
        [neutral, other] | [other, neutral] if is_neutral(neutral) => {
            other.clone().only_if(&when).sizes()
        }
        _ => vec![Size { when, amount: Amount::Formula(whole.id()) }],
    };
    whole.with_sizes(sizes)
}

fn equal(a: &Symbol, b: &Symbol) -> Condition {
    let is_null = |value: &Symbol| matches!(value.is_null(), Condition::Always(true));
    match [a, b] {
        _ if let Some((a, b)) = a.as_text().zip(b.as_text()) => Condition::Always(a == b),
        [null, other] | [other, null] if is_null(null) => other.is_null(),
        [flag, other] | [other, flag] if flag.as_text() == Some("true") => other.truth(),
        [nothing, other] | [other, nothing] if nothing.is_nothing() => {
            !other.truth() & !other.is_null()
        }
        _ => Condition::fact(("equal", a.id().min(b.id()), a.id().max(b.id()))),
    }
}

/// The collection in an entry, once for each item that the entry stands for.
pub(super) fn nested(outer: &Entry) -> Symbol {
    let entries = outer.value.entries().into_iter().map(|inner| inner.within(outer));
    outer.value.clone().with_entries(entries.collect())
}

fn leaves(list: &Symbol) -> Vec<Entry> {
    let of_entry = |entry: Entry| {
        let is_list = entry.value.has_entries() && !entry.value.is_map();
        if is_list { leaves(&nested(&entry)) } else { vec![entry] }
    };
    list.entries().into_iter().flat_map(of_entry).collect()
}

/// `setproduct`, as the nested loops that it stands for.
fn combinations(lists: &[Symbol]) -> Vec<Entry> {
    let mut found = vec![(Entry::single(Symbol::default(), Symbol::default()), Vec::new())];
    for items in lists.iter().map(Symbol::entries) {
        let pairs = found.iter().flat_map(|outer| items.iter().map(move |item| (outer, item)));
        let longer = pairs.map(|((outer, values), item)| {
            (item.clone().within(outer), values.iter().chain([&item.value]).cloned().collect())
        });
        // One more than a collection keeps, so that it becomes a formula.
        found = longer.take(MAX_ENTRIES + 1).collect();
    }
    found
        .into_iter()
        .map(|(entry, values)| Entry { value: Symbol::list(values), ..entry })
        .collect()
}

/// `range(length(list))`.
pub(super) fn positions(list: &Symbol) -> Symbol {
    let whole = Symbol::formula("positions", [list]);
    let items = whole.clone().with_items(list.entries()).entries().into_iter();
    whole.with_items(items.map(|own| Entry { value: own.key.clone(), ..own }).collect())
}

pub(super) fn called(function: &str, arguments: &[Symbol]) -> Symbol {
    let (whole, signature) = (Symbol::formula(function, arguments), Signature::of(function));
    let is_spelled = |list: &Symbol| list.entries().iter().all(|own| own.domain == 0);
    let first_of = |choose: fn(Symbol, Symbol) -> Symbol| {
        arguments.iter().cloned().rev().reduce(|default, value| choose(value, default))
    };
    let entries = match (function, signature.content, arguments) {
        ("tostring" | "tobool" | "tonumber" | "nonsensitive", _, [value]) => return value.clone(),
        ("length" | "max", ..) => {
            return whole.with_sizes(arguments.iter().flat_map(Symbol::sizes).collect());
        }
        ("min", _, [a, b]) => return amount(whole, a.truth() & b.truth(), [a, b], |_| false),
        ("contains", _, [list, item]) if is_spelled(list) => {
            let is_it = |own: Entry| equal(&own.value, item) & own.presence();
            return whole.true_if(Condition::any(list.entries().into_iter().map(is_it)));
        }
        ("alltrue", _, [list]) if is_spelled(list) => {
            let is_met = |own: Entry| !own.presence() | own.value.truth();
            return whole.true_if(Condition::all(list.entries().into_iter().map(is_met)));
        }
        ("anytrue", _, [list]) if is_spelled(list) => {
            let is_met = |own: Entry| own.presence() & own.value.truth();
            return whole.true_if(Condition::any(list.entries().into_iter().map(is_met)));
        }
        ("join", _, [separator, list])
            if is_spelled(list) && list.entries().iter().all(Entry::is_sure) =>
        {
            let parts: Vec<_> =
                list.entries().into_iter().flat_map(|it| [separator.clone(), it.value]).collect();
            return Symbol::joined(parts.get(1..).unwrap_or_default());
        }
        ("try", ..) => return first_of(or_else).unwrap_or(whole),
        ("coalesce", ..) => return first_of(coalesced).unwrap_or(whole),
        ("can", _, [value]) if matches!(value.is_null(), Condition::Always(true)) => {
            return Symbol::text("false");
        }
        ("format", _, [pattern, values @ ..]) => {
            return formatted(pattern, values).unwrap_or(whole);
        }
        ("zipmap", _, [keys, _]) => {
            let value = whole.clone().varying(true);
            let entry = |own: Entry| Entry { key: own.value.clone(), value: value.clone(), ..own };
            keys.entries().into_iter().map(entry).collect()
        }
        (_, Content::OneArgument, _) => return either(whole, arguments),
        ("setintersection", ..) => return whole,
        ("setproduct", ..) => return whole.with_items(combinations(arguments)),
        (_, Content::ItemsOfAll, _) => arguments.iter().flat_map(Symbol::entries).collect(),
        (_, Content::ItemsOfFirst, [first, limits @ ..]) => {
            let limits: Vec<_> =
                limits.iter().filter(|it| !it.has_entries() || !it.is_nothing()).collect();
            let kept = |entry: Entry| {
                let is_dropped = match (function, entry.value.as_text()) {
                    ("compact", Some(text)) => Condition::Always(text.is_empty()),
                    ("compact", None) => entry.value.is_null() | entry.value.has(Flaw::Empty),
                    ("distinct", _) => entry.value.has(Flaw::Repeated),
                    _ if limits.is_empty() => Condition::Always(false),
                    _ => Symbol::formula(function, limits.iter().copied().chain([&entry.value]))
                        .truth(),
                };
                entry.unless(is_dropped)
            };
            first.entries().into_iter().map(kept).collect()
        }
        (_, Content::Leaves, [list]) => leaves(list),
        (_, Content::Values | Content::Keys, [map]) => {
            let item = |own: Entry| {
                let is_value = signature.content == Content::Values;
                let value = if is_value { own.value.clone() } else { own.key.clone() };
                // Where no type says so, only this call shows that its keys are no positions.
                let is_open = own.domain != 0 && !map.is_map();
                let domain = if is_open { digest(("map", own.domain)) } else { own.domain };
                Entry { value, domain, ..own }
            };
            let items = map.entries().into_iter().map(item).collect();
            return whole.with_items(items).with_sizes(map.sizes());
        }
        _ => return whole,
    };
    match signature.returns {
        Returns::Set => whole.with_members(entries),
        Returns::Map => whole.with_pairs(entries),
        // Another order gives the items other positions.
        _ if matches!(function, "sort" | "reverse") => {
            let reordered = |own: Entry| Entry { domain: digest((function, own.domain)), ..own };
            whole.with_items(entries.into_iter().map(reordered).collect())
        }
        _ => whole.with_items(entries),
    }
}

/// `format("%s-%s", a, b)` is `"${a}-${b}"`.
fn formatted(pattern: &Symbol, values: &[Symbol]) -> Option<Symbol> {
    let pattern = pattern.as_text()?.replace("%v", "%s").replace("%d", "%s");
    let texts: Vec<_> = pattern.split("%s").collect();
    let is_plain = texts.len() == values.len() + 1 && texts.iter().all(|text| !text.contains('%'));
    let values = values.iter().cloned().chain([Symbol::text("")]);
    let parts: Vec<_> =
        texts.into_iter().map(Symbol::text).zip(values).flat_map(<[_; 2]>::from).collect();
    is_plain.then(|| Symbol::joined(&parts))
}
