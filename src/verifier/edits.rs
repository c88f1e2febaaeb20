//! Objects that change in place, and where.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::address::Address;
use crate::json::{Node, Shape};
use crate::plan::{Action, Change, Plan};
use crate::values::Secrets;

/// An object that changes in place.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Update {
    pub address: Address,
    /// The top-level attributes that are known to change.
    pub attributes: Vec<String>,
    /// The same, as deep as they can be named, such as `spec.replicas`. Positions in lists and the
    /// keys of sensitive maps are left out.
    pub paths: Vec<String>,
}

pub(crate) fn updates(plan: &Plan) -> Vec<Update> {
    let edits = Edits::of(plan);
    let in_place = plan.live().filter(|change| change.action == Action::Update);
    let mut updates: Vec<_> = in_place.map(|change| edits.in_place(change)).collect();
    updates.sort_by(|a, b| a.address.cmp(&b.address));
    updates
}

/// Names the edits of one plan.
pub(crate) struct Edits<'p> {
    plan: &'p Plan,
    secrets: OnceCell<Secrets>,
}

impl<'p> Edits<'p> {
    pub(crate) fn of(plan: &'p Plan) -> Self {
        Self { plan, secrets: OnceCell::new() }
    }

    pub(crate) fn in_place(&self, change: &Change) -> Update {
        self.between(change, change, change.edited())
    }

    /// Where, within `attributes`, the object that `old` starts from differs from what `new` makes.
    pub(crate) fn between(&self, old: &Change, new: &Change, attributes: Vec<String>) -> Update {
        let mut paths = BTreeSet::new();
        for name in &attributes {
            let values = [old.before(), new.after(), new.after_unknown()].map(|all| all.get(name));
            self.descend(name, values, &mut paths);
        }
        Update { address: new.address.clone(), attributes, paths: paths.into_iter().collect() }
    }

    /// Adds the deepest paths that differ, or else `path` itself.
    fn descend(&self, path: &str, values: [Node<'_>; 3], paths: &mut BTreeSet<String>) {
        let [before, after, _] = values;
        let differs = |[before, after, unknown]: &[Node<'_>; 3]| {
            !unknown.is_true() && !before.same_as(*after)
        };
        let mut inner = BTreeSet::new();
        match (before.shape(), after.shape()) {
            (Shape::Object, Shape::Object) => {
                let secrets = self.secrets.get_or_init(|| Secrets::of(self.plan));
                let names: BTreeSet<_> =
                    before.members().chain(after.members()).map(|m| m.0).collect();
                for name in names {
                    match values.map(|value| value.get(name)) {
                        members if !differs(&members) => {}
                        _ if secrets.hides_key(name) => drop(inner.insert(path.to_owned())),
                        members => self.descend(&format!("{path}.{name}"), members, &mut inner),
                    }
                }
            }
            // With an item more or less, positions no longer say which is which.
            (Shape::Array, Shape::Array) if before.items().len() == after.items().len() => {
                let items = |at| values.map(|list| list.item(at).unwrap_or(Node::NULL));
                for items in (0..after.items().len()).map(items).filter(differs) {
                    self.descend(path, items, &mut inner);
                }
            }
            _ => {}
        }
        if inner.is_empty() {
            paths.insert(path.to_owned());
        }
        paths.append(&mut inner);
    }
}
