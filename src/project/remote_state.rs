//! Which root's state a `terraform_remote_state` block reads.

use std::ops::Range;

use serde_json::Value;

use super::{
    Backend, DEFAULT_WORKSPACE, Environment, Project, Root, STATE_SETTINGS, Setting, View,
};
use crate::semantic::eval::{Evaluator, Inputs};
use crate::semantic::flow::{self, Layer, Sink};
use crate::semantic::{Config, Declaration, Usage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reads {
    No,
    /// The code does not show it, as when a key is computed.
    Perhaps,
    Yes,
}

/// A place in another folder that may read an output of a root.
pub(crate) struct OutputRead<'p> {
    pub view: &'p View,
    pub data: Declaration<'p>,
    pub usage: Usage<'p>,
    /// The access or key that names it. `None` where all the outputs are passed on.
    pub name: Option<Range<usize>>,
}

impl Project {
    pub(crate) fn output_reads(&self, root: &Root, output: &str) -> Vec<OutputRead<'_>> {
        let mut found = Vec::new();
        for view @ View { config, .. } in self.views() {
            let blocks = config.module.declarations();
            for data in blocks.filter(|data| self.reads_state(config, *data, root) != Reads::No) {
                let sinks =
                    ["outputs", "values", "nonsensitive_values"].into_iter().flat_map(|all| {
                        flow::follow(
                            &config.module,
                            data,
                            &[all, output].map(|it| Layer::Member(it.into())),
                        )
                    });
                found.extend(sinks.map(|sink| match sink {
                    Sink::Read(usage, name) => OutputRead { view, data, usage, name: Some(name) },
                    Sink::Lost(usage) | Sink::Output(usage, _) => {
                        OutputRead { view, data, usage, name: None }
                    }
                }));
            }
        }
        found
    }

    /// `data` is a block of the module of `reader`. Only what holds for any input is a no, while
    /// the inputs of each of its environments can make it a yes.
    pub(crate) fn reads_state(&self, reader: &Config, data: Declaration<'_>, root: &Root) -> Reads {
        if !matches!(&*data.name.type_name, "terraform_remote_state" | "tfe_outputs") {
            return Reads::No;
        }
        let own = self.roots().iter().find(|own| own.dir() == reader.module.dir);
        let with = |inputs| {
            let read = backend_read_by(reader, data, &Evaluator::new(reader).with_inputs(inputs));
            let each = root.backend_choices().map(|config| match self.backend(root, config) {
                // A relative path starts at the root, and Terragrunt has a backend of its own.
                state if state.is_local() && (own.is_none() || root.is_unit) => Reads::Perhaps,
                state => self.compare(&read, &state),
            });
            each.max().unwrap_or(Reads::Perhaps)
        };
        let is_yes =
            |it: &Environment| self.inputs(it).is_ok_and(|inputs| with(inputs) == Reads::Yes);
        match with(Inputs::unknown()) {
            Reads::Perhaps if own.is_some_and(|it| it.known_environments().iter().all(is_yes)) => {
                Reads::Yes
            }
            answer => answer,
        }
    }

    /// Whether a block of a root reads just the state of one environment, with these inputs.
    pub(crate) fn reads_environment(
        &self,
        (reader, inputs): (&Config, Inputs),
        data: Declaration<'_>,
        (root, environment): (&Root, &Environment),
    ) -> bool {
        let evaluator = Evaluator::new(reader).with_inputs(inputs);
        let workspace =
            data.body.value("workspace").map(|name| evaluator.evaluate(name, &[]).text());
        let state = self.backend(root, environment.state.backend.as_ref());
        &*data.name.type_name == "terraform_remote_state"
            && data.repetition().is_none()
            && workspace.unwrap_or(Some(DEFAULT_WORKSPACE.into())).as_deref()
                == Some(&environment.state.workspace)
            && self.compare(&backend_read_by(reader, data, &evaluator), &state) == Reads::Yes
    }

    fn compare(&self, read: &Backend, state: &Backend) -> Reads {
        if state.is_local() {
            return match read.text("path").filter(|_| read.is_local()) {
                Some(_) if read.identity(self) == state.identity(self) => Reads::Yes,
                Some(_) => Reads::No,
                None => Reads::Perhaps,
            };
        }
        let names = state.settings.keys().map(|(_, name)| &**name);
        let both = names.filter_map(|name| Some((name, state.text(name)?, read.text(name)?)));
        let (telling, others): (Vec<_>, Vec<_>) =
            both.partition(|(name, ..)| STATE_SETTINGS.contains(name));
        match telling.first() {
            // A workspace's key is the default one's, behind a prefix.
            Some((_, own, read)) if !read.ends_with(own) => Reads::No,
            Some((_, own, read))
                if own == read && others.iter().all(|(_, own, read)| own == read) =>
            {
                Reads::Yes
            }
            _ => Reads::Perhaps,
        }
    }
}

/// With those of its settings that are known.
fn backend_read_by(reader: &Config, data: Declaration<'_>, evaluator: &Evaluator<'_>) -> Backend {
    let [kind, config] = ["backend", "config"].map(|name| {
        data.body.value(name).map(|it| evaluator.evaluate(it, &[]).known_json()).unwrap_or_default()
    });
    let (kind, dir) = (kind.as_str().unwrap_or_default().to_owned(), reader.module.dir.clone());
    let mut backend = Backend { kind, dir, settings: indexmap::IndexMap::new() };
    let entries = config.as_object().into_iter().flatten();
    let nested = entries.clone().filter_map(|(_, value)| value.as_object()).flatten();
    for (name, value) in nested.chain(entries) {
        if let Value::String(text) = value {
            backend.set(name, Setting::of(text));
        }
    }
    backend
}
