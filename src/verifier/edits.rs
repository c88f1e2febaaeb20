//! Objects that change in place, and where.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::address::Address;
use crate::diagnostic::listed;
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

/// What an object had, what it gets, and the mask of what is unknown in that.
fn sides<'c>(old: &'c Change, new: &'c Change) -> [Node<'c>; 3] {
    [old.before(), new.after(), new.after_unknown()]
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

    /// Why it is replaced, as in `, because of spec.selector`. Empty if the plan does not say.
    pub(crate) fn because_of(&self, change: &Change) -> String {
        let mut paths = BTreeSet::new();
        for path in change.replace_paths() {
            let (mut names, mut values) = (Vec::new(), sides(change, change));
            for step in path.items() {
                match step.shape() {
                    Shape::Text(name) if names.is_empty() || !self.secrets().hides_key(name) => {
                        names.push(name);
                        values = values.map(|value| value.get(name));
                    }
                    Shape::Literal(position) => {
                        let position = position.parse().unwrap_or(usize::MAX);
                        values = values.map(|list| list.item(position).unwrap_or(Node::NULL));
                    }
                    _ => break,
                }
            }
            self.descend(&names.join("."), values, &mut paths);
        }
        paths.remove("");
        if paths.is_empty() { String::new() } else { format!(", because of {}", listed(paths)) }
    }

    fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(self.plan))
    }

    /// Where, within `attributes`, the object that `old` starts from differs from what `new` makes.
    pub(crate) fn between(&self, old: &Change, new: &Change, attributes: Vec<String>) -> Update {
        let mut paths = BTreeSet::new();
        let all = sides(old, new);
        for name in &attributes {
            let values = all.map(|all| all.get(name));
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
                for name in before.differing_members(after) {
                    match values.map(|value| value.get(name)) {
                        members if !differs(&members) => {}
                        _ if self.secrets().hides_key(name) => drop(inner.insert(path.to_owned())),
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
