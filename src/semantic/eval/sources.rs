//! Which objects a value is made from.

use super::Evaluator;
use super::value::Value;
use super::value::types::Type;
use super::value::unknown::{MAX_SOURCES, Sources, Unknown};
use crate::address::Path;
use crate::semantic::Module;

impl Evaluator<'_> {
    pub(crate) fn sources(&self, value: &Value) -> Sources {
        match value {
            _ if value.is_known() => Sources::default(),
            Value::Unknown(unknown) => unknown.sources.clone(),
            Value::List(list) => self.sources_of_all(list.iter()),
            Value::Map(map) => self.sources_of_all(map.entries.values()),
            Value::Instance(path) => self.sources_of_instance(path),
            _ => Sources::opaque(),
        }
    }

    fn sources_of_all<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Sources {
        let mut sources = Sources::default();
        for value in values {
            sources.add(self.sources(value));
            if sources.objects.len() > MAX_SOURCES {
                return Sources::opaque();
            }
        }
        sources
    }

    /// A resource is itself the source, and a module passes on those of its outputs.
    fn sources_of_instance(&self, path: &Path) -> Sources {
        if let Some(address) = path.clone().into_address() {
            return self.sources(&self.read(&address, None));
        }
        let module = self.module_instance(path);
        let names = self.module(&module.path).into_iter().flat_map(Module::output_names);
        let outputs: Vec<_> = names.map(|name| self.output_of(&module, name)).collect();
        // An output can hold its own module, in code that the engine rejects.
        self.budget.step(|| self.sources_of_all(&outputs)).unwrap_or_else(Sources::opaque)
    }

    /// An unknown value that is made from all of these, and has to wait for every part of them.
    pub(super) fn derived<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value> + Clone,
    ) -> Unknown {
        let sources = self.sources_of_all(values.clone());
        Unknown::default().made_from(sources).after(values.into_iter().map(Value::awaited))
    }

    /// An unknown value that is some part of `values`, and is known as early as `sample` is.
    pub(super) fn picked<'v>(
        &self,
        sample: &Value,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> Unknown {
        Unknown::shaped_as(sample).made_from(self.sources_of_all(values).of_some_part())
    }

    /// Parts put together into a string, some of which are unknown.
    pub(super) fn joined(&self, separator: &str, parts: &[Value]) -> Unknown {
        let derived = self.derived(parts).typed(Type::String);
        let (mut objects, mut texts) = (Vec::new(), Vec::new());
        for part in parts {
            let sources = self.sources(part);
            objects.extend(sources.objects);
            match part.text().map(|text| text.to_string()).or(sources.text) {
                Some(text) if objects.len() <= MAX_SOURCES => texts.push(text),
                _ => return derived,
            }
        }
        derived.made_from(Sources { objects, opaque: false, text: Some(texts.join(separator)) })
    }
}
