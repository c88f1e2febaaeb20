//! Chooses keys that are unique, stable and known at plan time.

mod custom;
mod forms;
mod probe;

use std::sync::Arc;

use foldhash::HashSet;

pub(crate) use self::custom::CustomKey;
use self::custom::EXAMPLE;
pub(crate) use self::probe::probes;
use self::probe::{Marked, Reading};
use super::family::{Family, KeyForm};
use super::select::Group;
use crate::address::{Key, Kind};
use crate::diagnostic::Diagnostic;
use crate::json::Shape;
use crate::plan::Plan;
use crate::semantic::eval::{Evaluator, Value};
use crate::semantic::{Config, Reference};
use crate::syntax::parse;
use crate::values::Secrets;

const SENSITIVE: &str = "its keys would be sensitive, and keys show in every address";
const LATE: &str = "its keys would be known only after apply";

pub(super) fn choose<'g>(
    config: &Config,
    group: &'g Group<'g>,
    plans: &[&Plan],
    custom: Option<&CustomKey>,
) -> Result<Family<'g>, Diagnostic> {
    let readings = probe::readings(group, plans);
    for reading in &readings {
        let items = reading.input.get("items");
        let reason = if items.sensitive.is_true() {
            SENSITIVE
        } else if items.unknown.is_true() {
            LATE
        } else if !items.value.is_null()
            && reading.input.get("is_list").value.scalar() == Some("false")
        {
            "what it counts is a map, a set or a string, not a list"
        } else {
            continue;
        };
        return Err(group
            .refuse(reason)
            .help("write the for_each by hand, then run `tfmoved generate`"));
    }

    let forms = match custom {
        Some(key) => vec![KeyForm::Custom(key.clone())],
        None => forms::candidates(group, &readings),
    };
    let secrets: Vec<Secrets> = plans.iter().map(|plan| Secrets::of(plan)).collect();
    let tracers: Vec<_> =
        plans.iter().map(|plan| Evaluator::of_plan(plan, Some(config), &|_| true)).collect();
    let mut first_objection = None;
    for form in forms {
        let mut keys = vec![Vec::new(); plans.len()];
        let outcome = readings.iter().try_for_each(|reading| {
            let found = keys_of(reading, &form, custom.is_some(), &secrets[reading.plan])?;
            if !found.is_empty() && is_late(group, &form, reading, &tracers[reading.plan]) {
                return Err(LATE);
            }
            keys[reading.plan].push((reading.module.clone(), found));
            Ok(())
        });
        match outcome {
            Ok(()) => return Ok(Family { group, form, keys }),
            Err(objection) => first_objection = first_objection.or(Some(objection)),
        }
    }
    let is_empty = readings.iter().all(|reading| reading.items().is_empty());
    let nothing = if is_empty {
        "its list is empty here, so nothing shows what the keys would be"
    } else {
        "its items have no field to make keys from"
    };
    let is_tuple = |item: Marked<'_>| matches!(item.value.shape(), Shape::Array);
    let has_tuples = readings.iter().flat_map(Reading::items).any(is_tuple);
    let example = if has_tuples { r#"'join("-", item)'"# } else { EXAMPLE };
    let help = format!("keep count, or choose the keys, as with --key {example}");
    Err(group.refuse(first_objection.unwrap_or(nothing)).help(help))
}

fn keys_of(
    reading: &Reading<'_>,
    form: &KeyForm,
    is_probed: bool,
    secrets: &Secrets,
) -> Result<Arc<[Key]>, &'static str> {
    let items = reading.items();
    let probed = reading.input.get("keys");
    let spelled = form.of("item");
    let marked: Vec<Marked<'_>> = match spelled.strip_prefix("item.") {
        _ if items.is_empty() => Vec::new(),
        _ if is_probed && probed.value.is_null() => vec![probed],
        _ if is_probed => probed.items(),
        Some(field) => items.iter().map(|item| item.get(field)).collect(),
        None => items,
    };
    let key = |item: &Marked<'_>| match item.value.scalar() {
        _ if item.sensitive.marks_anything() => Err(SENSITIVE),
        _ if item.unknown.marks_anything() => Err(LATE),
        Some(text) if secrets.is_secret(text) => Err(SENSITIVE),
        Some(text) => Ok(Key::name(text)),
        None => Err("an item has no such key, or a null one"),
    };
    let keys: Arc<[Key]> = marked.iter().map(key).collect::<Result<_, _>>()?;
    if keys.iter().collect::<HashSet<_>>().len() < keys.len() {
        return Err("its list has duplicates, and for_each would lose an instance");
    }
    Ok(keys)
}

/// A key made from an id is known today, but not on the day that its object is created.
fn is_late(
    group: &Group<'_>,
    form: &KeyForm,
    reading: &Reading<'_>,
    tracer: &Evaluator<'_>,
) -> bool {
    let (file, list) = group.list();
    let Some(keys) = parse::expression(&format!(
        "[for item in ({}) : {}]",
        file.source(&list.span),
        form.of("item")
    )) else {
        return false;
    };
    let is_managed =
        |source: &Reference<'_>| source.block().is_some_and(|name| name.kind == Kind::Managed);
    let is_late = |key: &Value| {
        let sources = tracer.sources(key);
        !sources.objects.is_empty()
            || (sources.opaque && group.module.sources(list).iter().any(is_managed))
    };
    match tracer.evaluate(&keys, &reading.module) {
        Value::List(keys) => keys.iter().any(is_late),
        other => {
            is_late(&other)
                || !tracer.sources(&tracer.evaluate(list, &reading.module)).objects.is_empty()
        }
    }
}
