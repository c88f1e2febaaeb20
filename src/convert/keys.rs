//! Asks the engine for each list's values, and chooses keys that are unique, stable and known.
//!
//! A probe is a temporary `terraform_data` resource. Unlike `console` it reaches into every
//! instance of a module, and it comes with the plan that is needed anyway.

use std::fmt::Write;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::family::{Family, KeyForm};
use super::select::{Group, Selection};
use crate::address::{Key, Kind, Name, Path};
use crate::config::expr::{Expr, Form};
use crate::config::{Config, parse};
use crate::diagnostic::Diagnostic;
use crate::edit::{Edit, splice};
use crate::error::Error;
use crate::json::{Node, Shape};
use crate::plan::{Change, Plan};
use crate::trace::{Tracer, Value};
use crate::values::Secrets;

/// `--key`: an expression of `item`.
#[derive(Debug, Clone)]
pub(crate) struct CustomKey {
    text: String,
    expr: Expr,
}

impl FromStr for CustomKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let uses_item = |expr: &Expr| {
            expr.references().iter().any(|reference| reference.root() == Some("item"))
        };
        let expr = parse::expression(text).filter(uses_item).ok_or_else(|| {
            Error::new(r#"write an expression of `item`, such as item.name or '"${item.zone}-${item.tier}"'"#)
        })?;
        Ok(Self { text: text.to_owned(), expr })
    }
}

impl CustomKey {
    pub(super) fn of(&self, item: &str) -> String {
        let uses =
            self.expr.references().into_iter().filter(|reference| reference.root() == Some("item"));
        let edits = uses.map(|reference| {
            Edit::new(reference.span.start..reference.span.start + "item".len(), item)
        });
        splice(&self.text, 0..self.text.len(), edits.collect())
            .unwrap_or_else(|_| self.text.clone())
    }

    pub(super) fn as_string(&self, item: &str) -> String {
        if let Form::Template(_) = self.expr.form {
            self.of(item)
        } else {
            format!("tostring({})", self.of(item))
        }
    }
}

fn probe_name(group: &Group<'_>) -> Arc<Name> {
    Name::temporary("terraform_data", "probe", group.number)
}

/// The probes for each folder.
pub(crate) fn probes(
    selection: &Selection<'_>,
    custom: Option<&CustomKey>,
) -> IndexMap<PathBuf, String> {
    let mut files: IndexMap<PathBuf, String> = IndexMap::new();
    for group in &selection.groups {
        let source = |(file, expr): crate::config::count::Source<'_>| {
            format!("({})", file.source(&expr.span))
        };
        let is_on = |(_, listed): &(_, crate::config::count::Listed<'_>)| {
            let guards = listed.guards.iter().map(|guard| {
                format!("{}{}", if guard.holds { "" } else { "!" }, source(guard.condition))
            });
            guards
                .rev()
                .fold("true".to_owned(), |inner, guard| format!("({guard} ? {inner} : false)"))
        };
        let (list, on) = (
            source(group.list()),
            group.members.iter().map(is_on).collect::<Vec<_>>().join(" || "),
        );
        let keys = custom.map_or("null".into(), |key| {
            format!("try([for item in {list} : {}], null)", key.as_string("item"))
        });
        let _ = writeln!(
            files.entry(group.module.dir.clone()).or_default(),
            "resource \"terraform_data\" \"{}\" {{\n  input = {{\n    items = ({on} ? {list} : null)\n    \
             is_list = can(concat({list}, []))\n    keys = {keys}\n  }}\n}}",
            probe_name(group).label
        );
    }
    files
}

/// A value with its marks. A mark on a container covers all that is in it.
#[derive(Clone, Copy)]
struct Marked<'p> {
    value: Node<'p>,
    unknown: Node<'p>,
    sensitive: Node<'p>,
}

impl<'p> Marked<'p> {
    fn of(change: &'p Change) -> Self {
        Self {
            value: change.after.node(),
            unknown: change.after_unknown.node(),
            sensitive: change.after_sensitive.node(),
        }
        .get("input")
    }

    fn get(self, name: &str) -> Self {
        let mark = |mask: Node<'p>| if mask.is_true() { mask } else { mask.get(name) };
        Self {
            value: self.value.get(name),
            unknown: mark(self.unknown),
            sensitive: mark(self.sensitive),
        }
    }

    fn items(self) -> Vec<Self> {
        let masks = [self.unknown, self.sensitive].map(|mask| (mask, mask.items()));
        let item = |(at, value)| {
            let [unknown, sensitive] =
                masks.each_ref().map(|(mask, items)| items.get(at).copied().unwrap_or(*mask));
            Self { value, unknown, sensitive }
        };
        self.value.items().into_iter().enumerate().map(item).collect()
    }
}

/// One probe's answer: a list in one instance of the module, in one plan.
struct Reading<'p> {
    plan: usize,
    module: Path,
    input: Marked<'p>,
}

impl<'p> Reading<'p> {
    fn items(&self) -> Vec<Marked<'p>> {
        self.input.get("items").items()
    }
}

const SENSITIVE: &str = "its keys would be sensitive, and keys show in every address";
const LATE: &str = "its keys would be known only after apply";

pub(super) fn choose<'g>(
    config: &Config,
    group: &'g Group<'g>,
    plans: &[&Plan],
    custom: Option<&CustomKey>,
) -> Result<Family<'g>, Diagnostic> {
    let probe = probe_name(group);
    let mut readings = Vec::new();
    for (plan, changes) in plans.iter().map(|plan| &plan.changes).enumerate() {
        let own = changes.iter().filter(|change| change.address.resource().name == probe);
        readings.extend(own.map(|change| Reading {
            plan,
            module: change.address.module().into(),
            input: Marked::of(change),
        }));
    }
    for reading in &readings {
        let items = reading.input.get("items");
        let reason = if items.sensitive.is_true() {
            SENSITIVE
        } else if items.unknown.is_true() {
            LATE
        } else if !items.value.is_null() && reading.input.get("is_list").value.raw() == "false" {
            "what it counts is a map, a set or a string, not a list"
        } else {
            continue;
        };
        return Err(group
            .refuse(reason)
            .help("write the for_each by hand, then run `tfmoved generate`"));
    }

    let forms =
        custom.map_or_else(|| forms(group, &readings), |key| vec![KeyForm::Custom(key.clone())]);
    let secrets: Vec<Secrets> = plans.iter().map(|plan| Secrets::of(plan)).collect();
    let tracers: Vec<_> =
        plans.iter().map(|plan| Tracer::new(plan, Some(config), &|_| true)).collect();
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
    Err(group.refuse(first_objection.unwrap_or(nothing)).help(
        r#"choose keys with --key, such as --key '"${item.zone}-${item.tier}"', or keep count"#,
    ))
}

/// The ways to make keys of these items, best first.
fn forms(group: &Group<'_>, readings: &[Reading<'_>]) -> Vec<KeyForm> {
    const NAMES: [&str; 5] = ["name", "key", "slug", "identifier", "id"];
    const PLACES: [&str; 11] =
        ["name", "domain", "host", "email", "user", "path", "cidr", "zone", "az", "region", "port"];
    const VOLATILE: [&str; 12] = [
        "description",
        "comment",
        "size",
        "type",
        "class",
        "version",
        "image",
        "ami",
        "count",
        "ttl",
        "password",
        "value",
    ];
    let items: Vec<_> = readings.iter().flat_map(Reading::items).collect();
    let all = |test: &dyn Fn(Shape<'_>) -> bool| {
        items.iter().all(|item| item.unknown.is_true() || test(item.value.shape()))
    };
    let custom = |text: &str| text.parse().ok().map(KeyForm::Custom);
    let Some(first) = items.first() else { return declared_form(group).into_iter().collect() };
    if all(&|shape| matches!(shape, Shape::Text(_) | Shape::Null)) {
        return vec![KeyForm::Strings];
    }
    if all(&|shape| matches!(shape, Shape::Literal(number) if number.parse::<f64>().is_ok())) {
        return vec![KeyForm::Numbers];
    }
    if all(&|shape| matches!(shape, Shape::Text(_) | Shape::Literal(_))) {
        return custom("item").into_iter().collect();
    }
    let mut fields: Vec<(usize, String, bool)> = Vec::new();
    first.value.each_member(|name, value| {
        let lower = name.to_lowercase();
        let has = |word: &&str| {
            lower.split(['_', '-']).any(|part| part == *word)
                || (*word == "name" && lower.ends_with(word))
        };
        let is_text = matches!(value.shape(), Shape::Text(_));
        let rank = match (NAMES.iter().position(|word| *word == lower), PLACES.iter().position(has))
        {
            (Some(rank), _) => Some(rank),
            _ if VOLATILE.iter().any(has) => None,
            (_, Some(rank)) => Some(NAMES.len() + rank),
            _ => is_text.then_some(usize::MAX),
        };
        let is_usable = value.scalar().is_some() && hcl_edit::Ident::try_new(&*name).is_ok();
        fields.extend(rank.filter(|_| is_usable).map(|rank| (rank, name.into_owned(), is_text)));
    });
    fields.sort();
    let form = |(_, name, is_text): (_, String, bool)| {
        if is_text { Some(KeyForm::Field(name)) } else { custom(&format!("item.{name}")) }
    };
    fields.into_iter().filter_map(form).collect()
}

/// For an empty list, what the variable's type says.
fn declared_form(group: &Group<'_>) -> Option<KeyForm> {
    let (file, list) = group.list();
    let variable = group.module.variable(group.module.resolve(file, list).1.exactly("var")?)?;
    let element = variable.value("type")?.call("list")?.first()?;
    match (element.root(), element.call("object")) {
        (Some("string"), _) => Some(KeyForm::Strings),
        (Some("number"), _) => Some(KeyForm::Numbers),
        (_, Some([Expr { form: Form::Object(fields), .. }])) => {
            let is_name = |(name, kind): &(Expr, Expr)| {
                name.as_text() == Some("name") && kind.root() == Some("string")
            };
            fields.iter().any(is_name).then(|| KeyForm::Field("name".into()))
        }
        _ => None,
    }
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
        Some(text) if secrets.is_secret(&text) => Err(SENSITIVE),
        Some(text) => Ok(Key::name(&text)),
        None => Err("an item has no such key, or a null one"),
    };
    let keys: Arc<[Key]> = marked.iter().map(key).collect::<Result<_, _>>()?;
    if keys.iter().collect::<HashSet<_>>().len() < keys.len() {
        return Err("its list has duplicates, and for_each would lose an instance");
    }
    Ok(keys)
}

/// A key made from an id is known today, but not on the day that its object is created.
fn is_late(group: &Group<'_>, form: &KeyForm, reading: &Reading<'_>, tracer: &Tracer<'_>) -> bool {
    let (file, list) = group.list();
    let Some(keys) = parse::expression(&format!(
        "[for item in ({}) : {}]",
        file.source(&list.span),
        form.of("item")
    )) else {
        return false;
    };
    let is_managed =
        |source: &&Expr| source.declared_name().is_some_and(|(name, _)| name.kind == Kind::Managed);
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
