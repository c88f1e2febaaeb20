//! Reads plan JSON in one pass, borrowing from the input and skipping what is not needed.

use std::borrow::Cow;
use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::change::{OUTPUT, Values};
use super::{Action, Change, Plan, Unplanned, outline};
use crate::address::{Address, Kind, Name, Parser, Step};
use crate::error::{Error, Result};
use crate::json::{Document, Span, or_default};
use crate::{input, text};

type Raw<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
struct RawPlan<'a> {
    format_version: Option<String>,
    terraform_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    #[serde(borrow)]
    resource_changes: Option<Vec<RawEntry<'a>>>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    resource_drift: Vec<RawEntry<'a>>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    output_changes: IndexMap<String, RawChange<'a>>,
    #[serde(default, deserialize_with = "or_default")]
    deferred_changes: Vec<IgnoredAny>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    prior_state: RawState<'a>,
    #[serde(borrow)]
    variables: Raw<'a>,
    #[serde(borrow)]
    configuration: Raw<'a>,
    errored: Option<bool>,
    complete: Option<bool>,
}

#[derive(Deserialize)]
struct RawEntry<'a> {
    #[serde(borrow)]
    address: &'a RawValue,
    #[serde(borrow)]
    previous_address: Raw<'a>,
    #[serde(borrow)]
    deposed: Raw<'a>,
    #[serde(borrow)]
    change: RawChange<'a>,
}

#[derive(Deserialize)]
struct RawChange<'a> {
    #[serde(deserialize_with = "action")]
    actions: Action,
    importing: Option<IgnoredAny>,
    #[serde(borrow)]
    before: Raw<'a>,
    #[serde(borrow)]
    after: Raw<'a>,
    #[serde(borrow)]
    after_unknown: Raw<'a>,
    #[serde(borrow)]
    before_sensitive: Raw<'a>,
    #[serde(borrow)]
    after_sensitive: Raw<'a>,
    #[serde(borrow)]
    replace_paths: Raw<'a>,
}

#[derive(Deserialize, Default)]
struct RawState<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    values: RawValues<'a>,
}

#[derive(Deserialize, Default)]
struct RawValues<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    root_module: RawModule<'a>,
}

#[derive(Deserialize, Default)]
struct RawModule<'a> {
    #[serde(borrow)]
    address: Option<Cow<'a, str>>,
    #[serde(borrow, default, deserialize_with = "exact")]
    resources: Box<[RawObject<'a>]>,
    #[serde(borrow, default, deserialize_with = "exact")]
    child_modules: Box<[RawModule<'a>]>,
}

#[derive(Deserialize)]
struct RawObject<'a> {
    #[serde(borrow)]
    address: &'a RawValue,
    tainted: Option<bool>,
    deposed_key: Option<IgnoredAny>,
    #[serde(borrow)]
    values: Raw<'a>,
    #[serde(borrow)]
    sensitive_values: Raw<'a>,
    #[serde(borrow)]
    depends_on: Raw<'a>,
}

/// A list with no spare capacity: a large plan has tens of thousands of short ones.
fn exact<'de, D, T>(deserializer: D) -> Result<Box<[T]>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de>,
{
    or_default::<D, Vec<T>>(deserializer).map(Vec::into_boxed_slice)
}

fn action<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Action, D::Error> {
    Ok(match Vec::<&str>::deserialize(deserializer)?[..] {
        ["no-op"] => Action::Keep,
        ["create"] => Action::Create,
        ["update"] => Action::Update,
        ["delete"] => Action::Delete,
        ["delete", "create"] | ["create", "delete"] => Action::Replace,
        ["forget"] | ["forget", "create"] | ["create", "forget"] => Action::Forget,
        ["read" | "open"] => Action::Read,
        _ => Action::Unknown,
    })
}

pub(super) fn plan(bytes: Vec<u8>) -> Result<Plan> {
    let document = Document::new(text::decode(bytes))?;
    let raw: RawPlan<'_> = input::find(document.text(), "a plan in JSON", |raw: &RawPlan<'_>| {
        raw.planned_values.is_some() || raw.resource_changes.is_some()
    })
    .or_else(|error| check_version_of(document.text()).and(Err(error)))?;
    check_version(raw.format_version.as_deref())?;

    let mut reader = Reader { document: &document, addresses: Parser::default() };
    let entries = raw.resource_changes.unwrap_or_default();
    let mut changes =
        entries.into_iter().map(|entry| reader.change(&entry)).collect::<Result<Vec<_>>>()?;
    changes.shrink_to_fit();
    let gone = raw.resource_drift.iter().filter(|entry| entry.change.actions == Action::Delete);
    let vanished = gone.map(|entry| reader.change(entry)).collect::<Result<Vec<_>>>()?;
    let outputs = raw.output_changes.iter().map(|(name, change)| reader.output(name, change));
    let mut plan = Plan {
        changes,
        outputs: outputs.collect::<Result<_>>()?,
        unplanned: Vec::new(),
        data: Vec::new(),
        vanished: vanished.iter().filter(|c| c.is_live()).map(|c| c.origin().clone()).collect(),
        variables: document.keep(raw.variables)?,
        outline: outline::read(document.keep(raw.configuration)?.node()).into(),
        engine_version: raw.terraform_version,
        errored: raw.errored == Some(true),
        incomplete: raw.complete == Some(false) || !raw.deferred_changes.is_empty(),
        by_address: OnceLock::new(),
    };
    reader.add_prior_state(&mut plan, &raw.prior_state.values.root_module)?;
    Ok(plan)
}

/// A newer format may be unreadable in any way, so its version is the better explanation.
fn check_version_of(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: String,
    }
    match input::find(text, "", |_: &Versioned| true) {
        Ok(file) => check_version(Some(&file.format_version)),
        Err(_) => Ok(()),
    }
}

fn check_version(version: Option<&str>) -> Result<()> {
    let version = version.ok_or_else(|| Error::new("the plan has no format_version"))?;
    match version.split('.').next().map(str::parse::<u32>) {
        Some(Ok(0 | 1)) => Ok(()),
        Some(Ok(major)) => Err(Error::new(format!(
            "the plan has format_version {major}.x, which is newer than the 1.x that tfmoved reads"
        ))
        .next("upgrade tfmoved, or run `terraform show -json tfplan` with an older engine")),
        _ => Err(Error::new("the plan's format_version is not a version number")),
    }
}

struct Reader<'d> {
    document: &'d Document,
    addresses: Parser,
}

impl Reader<'_> {
    fn address(&mut self, raw: &RawValue) -> Result<Address> {
        let json = self.document.keep(Some(raw))?;
        let text = json.node().scalar().ok_or_else(|| Error::new("an entry has no address"))?;
        self.addresses.address(&text).map_err(|error| Error::new(error.to_string()))
    }

    fn change(&mut self, entry: &RawEntry<'_>) -> Result<Change> {
        let address = self.address(entry.address)?;
        let previous = entry.previous_address.filter(|raw| raw.get() != "\"\"");
        let previous = previous.map(|raw| self.address(raw)).transpose()?;
        Ok(Change {
            previous: previous.filter(|previous| *previous != address),
            deposed: entry.deposed.is_some_and(|key| key.get() != "\"\""),
            ..self.change_at(address, &entry.change)?
        })
    }

    fn output(&self, name: &str, change: &RawChange<'_>) -> Result<Change> {
        let step = Step { name: Name::new(Kind::Managed, OUTPUT, name), key: None };
        self.change_at(Address::new(&[], step), change)
    }

    fn change_at(&self, address: Address, change: &RawChange<'_>) -> Result<Change> {
        let document = self.document;
        let reads_managed = change.actions == Action::Read && address.is_managed();
        Ok(Change {
            address,
            previous: None,
            action: if reads_managed { Action::Unknown } else { change.actions },
            deposed: false,
            tainted: false,
            importing: change.importing.is_some(),
            values: Values {
                document: document.clone(),
                before: document.locate(change.before)?,
                after: document.locate(change.after)?,
                after_unknown: document.locate(change.after_unknown)?,
                before_sensitive: document.locate(change.before_sensitive)?,
                after_sensitive: document.locate(change.after_sensitive)?,
                replace_paths: document.locate(change.replace_paths)?,
                depends_on: Span::default(),
            },
        })
    }

    /// Completes the entries from the prior state, and keeps the objects that have no entry.
    fn add_prior_state(&mut self, plan: &mut Plan, root: &RawModule<'_>) -> Result<()> {
        let mut modules = vec![root];
        while let Some(module) = modules.pop() {
            modules.extend(&module.child_modules);
            for object in module.resources.iter().filter(|object| object.deposed_key.is_none()) {
                let mut address = self.address(object.address)?;
                // Old engines spell these addresses relative to their module.
                if let (Some(module), []) = (&module.address, address.module()) {
                    let module = self.addresses.path(module)?;
                    address = Address::new(&module, address.resource().clone());
                }
                let values = self.document.keep(object.values)?;
                match (address.resource().name.kind, plan.position(address.path())) {
                    (Kind::Managed, Some(position)) if plan.changes[position].exists() => {
                        let change = &mut plan.changes[position];
                        change.tainted = object.tainted == Some(true);
                        change.values.depends_on = self.document.locate(object.depends_on)?;
                    }
                    (Kind::Managed, None) => {
                        let sensitive = self.document.keep(object.sensitive_values)?;
                        plan.unplanned.push(Unplanned { address, values, sensitive });
                    }
                    (Kind::Data, _) => plan.data.push((address, values)),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
