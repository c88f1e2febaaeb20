//! Asks the engine for each list's values.
//!
//! A probe is a temporary `terraform_data` resource. Unlike `console` it reaches into every
//! instance of a module, and it comes with the plan that is needed anyway.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::CustomKey;
use crate::address::{Name, Path};
use crate::json::Node;
use crate::plan::{Change, Plan};
use crate::refactor::convert::select::{Group, Selection};
use crate::semantic::count::{Listed, Source};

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
        files.entry(group.module.dir.clone()).or_default().push_str(&probe(group, custom));
    }
    files
}

fn probe(group: &Group<'_>, custom: Option<&CustomKey>) -> String {
    let source = |(file, expr): Source<'_>| format!("({})", file.source(&expr.span));
    let is_on = |(_, listed): &(_, Listed<'_>)| {
        listed.guards.iter().rev().fold("true".to_owned(), |inner, guard| {
            let not = if guard.holds { "" } else { "!" };
            format!("({not}{} ? {inner} : false)", source(guard.condition))
        })
    };
    let list = source(group.list());
    let on = group.members.iter().map(is_on).collect::<Vec<_>>().join(" || ");
    let keys = custom.map_or("null".into(), |key| {
        format!("try([for item in {list} : {}], null)", key.as_string("item"))
    });
    let label = &probe_name(group).label;
    format!(
        r#"resource "terraform_data" "{label}" {{
  input = {{
    items   = ({on} ? {list} : null)
    is_list = can(concat({list}, []))
    keys    = {keys}
  }}
}}
"#
    )
}

/// A value with its marks. A mark on a container covers all that is in it.
#[derive(Clone, Copy)]
pub(super) struct Marked<'p> {
    pub value: Node<'p>,
    pub unknown: Node<'p>,
    pub sensitive: Node<'p>,
}

impl<'p> Marked<'p> {
    fn of(change: &'p Change) -> Self {
        Self {
            value: change.after(),
            unknown: change.after_unknown(),
            sensitive: change.after_sensitive(),
        }
        .get("input")
    }

    pub(super) fn get(self, name: &str) -> Self {
        let mark = |mask: Node<'p>| if mask.is_true() { mask } else { mask.get(name) };
        Self {
            value: self.value.get(name),
            unknown: mark(self.unknown),
            sensitive: mark(self.sensitive),
        }
    }

    pub(super) fn items(self) -> Vec<Self> {
        let item = |(at, value)| {
            let mark = |mask: Node<'p>| mask.item(at).unwrap_or(mask);
            Self { value, unknown: mark(self.unknown), sensitive: mark(self.sensitive) }
        };
        self.value.items().enumerate().map(item).collect()
    }
}

/// One probe's answer: a list in one instance of the module, in one plan.
pub(super) struct Reading<'p> {
    pub plan: usize,
    pub module: Path,
    pub input: Marked<'p>,
}

impl<'p> Reading<'p> {
    pub(super) fn items(&self) -> Vec<Marked<'p>> {
        self.input.get("items").items()
    }
}

pub(super) fn readings<'p>(group: &Group<'_>, plans: &[&'p Plan]) -> Vec<Reading<'p>> {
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
    readings
}
