//! A state with nothing but outputs, for the root that reads the other before that is applied.
//! Merely reading a state that does not exist writes one on several backends.

use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::json::{Node, Shape};
use crate::plan::Plan;
use crate::refactor::split::{Crossing, Link, Side, Split};
use crate::run::session::Session;
use crate::syntax::make;
use crate::workdir::Temporary;

const PROBE: &str = "tfmoved_crossing_";

/// Outputs that make the old code give the values which are going to cross.
pub(super) fn probes(session: &Session<'_>, split: &Split) -> Result<Temporary> {
    let output = |Crossing { output, value, .. }: &Crossing| {
        make::block(
            "output",
            &[&format!("{PROBE}{output}")],
            [make::argument("value", value), "sensitive = true".into()],
        ) + "\n"
    };
    let outputs: String = split.link.iter().flat_map(|link| &link.values).map(output).collect();
    session.workdir.temporary("".as_ref(), &outputs)
}

/// Whether a provider or a variable has marked any of it.
pub(super) fn is_sensitive(crossing: &Crossing, plan: &Plan) -> bool {
    let mut instances = plan.live().filter(|change| {
        change.address.resource().name == crossing.block && change.address.module().is_empty()
    });
    instances.any(|change| {
        [change.before_sensitive(), change.after_sensitive()].into_iter().any(|marks| {
            crossing.attribute.as_ref().map_or(marks, |name| marks.get(name)).marks_anything()
        })
    })
}

pub(super) struct Values(Map<String, Value>);

impl Values {
    /// From the plans of the two roots before the split. The probes go, since they would pass ids off as secrets.
    pub(super) fn take(split: &Split, old: &mut Plan, new: Option<&Plan>) -> Self {
        let probes: Vec<_> =
            old.outputs.extract_if(.., |output| output.name.starts_with(PROBE)).collect();
        let read = if split.link.as_ref().is_some_and(|link| link.reader == Side::Old) {
            new
        } else {
            Some(&*old)
        };
        let outputs = read.iter().flat_map(|plan| &plan.outputs).chain(&probes);
        let entry = |output: &crate::plan::OutputChange| {
            let (value, type_) = typed(output.after());
            (
                output.name.trim_start_matches(PROBE).to_owned(),
                json!({ "type": type_, "value": value }),
            )
        };
        Self(outputs.map(entry).collect())
    }

    /// Makes the root of `session` read these, for as long as the result lives.
    pub(super) fn lend(&self, session: &Session<'_>, link: &Link) -> Result<Temporary> {
        let state = json!({
            "version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "stand-in",
            "outputs": self.0, "resources": [],
        });
        let file = session.scratch.path().join("outputs.tfstate");
        std::fs::write(&file, state.to_string())
            .map_err(|error| Error::new(format!("cannot write a stand-in state: {error}")))?;
        let config = make::object([("path", &make::string(&file.to_string_lossy()))]);
        let arguments = [
            "backend = \"local\"".into(),
            "workspace = \"default\"".into(),
            make::argument("config", &config),
        ];
        session.workdir.temporary_override(&make::block(
            "data",
            &["terraform_remote_state", &link.label],
            arguments,
        ))
    }
}

/// A value and its type, as a state spells them.
fn typed(node: Node<'_>) -> (Value, Value) {
    match node.shape() {
        Shape::Null => (Value::Null, "dynamic".into()),
        Shape::Text(text) => (text.into(), "string".into()),
        Shape::Literal("true" | "false") => (node.is_true().into(), "bool".into()),
        // The engine reads a number from a string too, and none is too large for that.
        Shape::Literal(number) => (number.into(), "number".into()),
        Shape::Array => {
            let (values, types): (Vec<_>, Vec<_>) = node.items().map(typed).unzip();
            (values.into(), json!(["tuple", types]))
        }
        Shape::Object => {
            let member = |(name, own): (&str, _)| {
                let (value, type_) = typed(own);
                ((name.to_owned(), value), (name.to_owned(), type_))
            };
            let (values, types): (Map<_, _>, Map<_, _>) = node.members().map(member).unzip();
            (values.into(), json!(["object", types]))
        }
    }
}
