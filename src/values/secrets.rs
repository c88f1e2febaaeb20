//! What must never be printed. The engine's marks miss copies, so secrets are known by content.

use foldhash::HashSet;

use super::text::is_hash;
use crate::address::Quoted;
use crate::json::{Json, MAX_DEPTH, Node, Shape};
use crate::plan::Plan;
use crate::state::{State, StateObject, unwrapped};

const HIDDEN: &str = "(sensitive)";
/// Shorter secrets are hidden as whole values only, or they would blot out ordinary words.
const SHORTEST_IN_TEXT: usize = 4;

#[derive(Default, Clone)]
pub(crate) struct Secrets {
    values: HashSet<String>,
    /// The keys of secret maps.
    keys: HashSet<String>,
}

impl Secrets {
    pub(crate) fn of(plan: &Plan) -> Self {
        let mut secrets = Self::default();
        secrets.add_plan(plan);
        secrets
    }

    pub(crate) fn of_state(state: &State) -> Self {
        let mut secrets = Self::default();
        secrets.add_state(state);
        secrets
    }

    pub(crate) fn add_plan(&mut self, plan: &Plan) {
        let outputs = plan.outputs.iter().map(|output| &**output);
        for change in plan.changes.iter().map(|change| &**change).chain(outputs) {
            self.add_marked(change.before(), change.before_sensitive());
            self.add_marked(change.after(), change.after_sensitive());
        }
        for object in plan.unplanned.iter().chain(&plan.data) {
            self.add_marked(object.values.node(), object.sensitive.node());
        }
        plan.variables.node().each_member(|name, variable| {
            if plan.is_sensitive(name) {
                self.add(variable.get("value"), 0);
            }
        });
    }

    pub(crate) fn add_state(&mut self, state: &State) {
        for object in &state.objects {
            object.sensitive.node().each_item(|path| {
                self.add(path.items().fold(object.attributes.node(), step_into), 0);
            });
        }
        state.outputs.node().each_member(|_, output| {
            if output.get("sensitive").is_true() {
                self.add(output.get("value"), 0);
            }
        });
    }

    pub(crate) fn add_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.values.insert(text.to_owned());
        }
    }

    fn add_marked(&mut self, value: Node<'_>, mask: Node<'_>) {
        if mask.is_true() {
            self.add(value, 0);
        } else if mask.marks_anything() {
            mask.each_member(|name, inner| {
                if inner.marks_anything() {
                    self.add_marked(value.get(name), inner);
                }
            });
            for (item, inner) in value.items().zip(mask.items()) {
                self.add_marked(item, inner);
            }
        }
    }

    fn add(&mut self, value: Node<'_>, depth: usize) {
        match value.shape() {
            Shape::Null | Shape::Literal("true" | "false") => {}
            Shape::Literal(number) => self.add_text(number),
            Shape::Text(text) => {
                self.add_text(text);
                if let Some(json) = Json::embedded_in(text).filter(|_| depth < MAX_DEPTH) {
                    self.add(json.node(), depth + 1);
                }
            }
            Shape::Array => value.each_item(|item| self.add(item, depth + 1)),
            Shape::Object => value.each_member(|name, member| {
                self.keys.insert(name.to_owned());
                self.add(member, depth + 1);
            }),
        }
    }

    /// Whether printing a value would show a secret, as `"Bearer s3cret"` shows `"s3cret"`.
    pub(crate) fn hides_value(&self, text: &str) -> bool {
        let is_held = |secret: &String| secret.len() >= SHORTEST_IN_TEXT && text.contains(secret);
        self.values.contains(text) || self.values.iter().any(is_held)
    }

    /// The same for a value of an object. The id of a file with a secret in it is the hash of that.
    pub(crate) fn shows_in(&self, object: &StateObject, text: &str) -> bool {
        self.hides_value(text) || (is_hash(text) && object.sensitive.node().item(0).is_some())
    }

    /// Whether a value is some of a secret, as `"483920"` is of `"pin=483920"`.
    pub(crate) fn hold(&self, text: &str) -> bool {
        text.len() >= SHORTEST_IN_TEXT && self.values.iter().any(|secret| secret.contains(text))
    }

    /// Whether a key in an attribute path is a secret, or a key of a sensitive map.
    pub(crate) fn hides_key(&self, key: &str) -> bool {
        self.keys.contains(key) || self.values.contains(key)
    }

    /// A message of the engine with every secret taken out, also where it is escaped.
    pub(crate) fn redact(&self, message: &str) -> String {
        let mut spellings: Vec<String> = Vec::new();
        for secret in self.values.iter().filter(|secret| secret.len() >= SHORTEST_IN_TEXT) {
            let json = serde_json::to_string(secret).unwrap_or_default();
            let go_json =
                json.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026");
            let quoted = [Quoted(secret).to_string(), json, go_json];
            spellings
                .extend(quoted.iter().filter_map(|q| q.get(1..q.len() - 1)).map(str::to_owned));
            spellings.push(secret.clone());
            spellings.extend(secret.lines().filter(|line| line.len() > 8).map(str::to_owned));
        }
        spellings.retain(|spelling| message.contains(spelling));
        spellings.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        spellings.iter().fold(message.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }
}

/// Follows one step of a state's `sensitive_attributes`. An unreadable step hides the whole node.
fn step_into<'a>(node: Node<'a>, step: Node<'_>) -> Node<'a> {
    let selector = step.get("value");
    let Some(name) = selector.scalar().or_else(|| selector.get("value").scalar()) else {
        return node;
    };
    let item = name.parse().ok().and_then(|index: usize| node.item(index));
    unwrapped(item.unwrap_or_else(|| node.get(name)))
}
