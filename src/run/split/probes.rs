//! The values that are going to cross the cut, as the old code gives them.

use serde_json::Map;

use crate::error::Result;
use crate::plan::Plan;
use crate::refactor::split::{Crossing, Side, Split};
use crate::run::session::Session;
use crate::run::stand_in::Outputs;
use crate::syntax::make;
use crate::workdir::Temporary;

const PROBE: &str = "tfmoved_crossing_";

/// Outputs that make the old code give the values which are going to cross.
pub(super) fn add(session: &Session<'_>, split: &Split) -> Result<Temporary> {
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

/// The outputs that the root which is read is going to have, from the plans before the split. The
/// probes go, since they would pass ids off as secrets.
pub(super) fn take(split: &Split, old: &mut Plan, new: Option<&Plan>) -> Outputs {
    let is_read_by_old = split.link.as_ref().is_some_and(|link| link.reader == Side::Old);
    let read = if is_read_by_old { new } else { Some(&*old) };
    let mut all: Map<_, _> = read.into_iter().flat_map(Outputs::known_in).collect();
    all.retain(|name, _| !name.starts_with(PROBE));
    all.extend(
        Outputs::known_in(old)
            .filter_map(|(name, it)| Some((name.strip_prefix(PROBE)?.into(), it))),
    );
    old.outputs.retain(|output| !output.name.starts_with(PROBE));
    Outputs(Some(all))
}
