//! Resources, data sources and module calls: their instances, arguments and attributes.

use std::rc::Rc;
use std::sync::Arc;

use super::Evaluator;
use super::objects::{ObjectReading, ObjectSource, SetBy};
use super::scope::{EvalScope, MemoKey, ModuleInstance};
use super::value::Value;
use super::value::types::Type;
use super::value::unknown::{KnownAfterApply, PLACEHOLDER, Sources, Unknown};
use crate::address::{Address, Key, Name, Path, Step};
use crate::semantic::Declaration;

impl Evaluator<'_> {
    /// What `TYPE.NAME` or `module.NAME` stands for: one instance, or a list or map of them.
    pub(super) fn instances(&self, module: &ModuleInstance, name: &Arc<Name>) -> Value {
        self.remembered(module, MemoKey::Instances(name.clone()), || {
            let Some(declared) = self.module(&module.path).and_then(|code| code.declaration(name))
            else {
                return Value::opaque();
            };
            if self.is_unsupported(module, declared) {
                return Value::opaque();
            }
            let path = |key| Path::join(&module.path, &[Step { name: name.clone(), key }]);
            let instance = |key| Value::Instance(path(key));
            let recorded = self.objects.as_ref().map(|objects| objects.keys(&path(None)));
            if declared.repetition().is_none() && recorded.is_none_or(<[Key]>::is_empty) {
                return self.if_enabled(module, declared, instance(None));
            }
            let recorded = || {
                let fits =
                    |key: &&Key| declared.repetition().is_none() || declared.accepts(Some(key));
                Some(recorded?.iter().filter(fits).cloned().collect())
            };
            // A plan has the last word on the instances of its code. A state can be out of date.
            let keys: Option<Vec<Key>> = match self.objects.as_ref().map(|objects| &objects.source)
            {
                Some(ObjectSource::Plan(..)) => recorded(),
                _ => self.expand(module, declared).or_else(recorded),
            };
            match keys {
                Some(keys) if declared.count().is_some() => {
                    Value::tuple(keys.into_iter().map(|key| instance(Some(key))))
                }
                Some(keys) => Value::object(
                    keys.into_iter().map(|key| (key.text().into(), instance(Some(key)))),
                ),
                None => {
                    let shape = match declared.count() {
                        Some(_) => Value::tuple([instance(None)]),
                        None => Value::object([("".into(), instance(None))]),
                    };
                    Unknown::shaped_as(&shape).made_from(Sources::opaque()).into()
                }
            }
        })
    }

    /// The one instance of a block, or null while OpenTofu's `enabled` is false.
    fn if_enabled(&self, module: &ModuleInstance, block: Declaration<'_>, only: Value) -> Value {
        let Some(enabled) = block.enabled() else { return only };
        match self.eval_in(module, Some(enabled)).to_bool() {
            Ok(true) => only,
            Ok(false) => Value::Null(Type::Any),
            Err(_) => Unknown::shaped_as(&only).made_from(self.sources(&only)).into(),
        }
    }

    fn is_unsupported(&self, module: &ModuleInstance, block: Declaration<'_>) -> bool {
        let config = self.config.and_then(|config| config.descend(&module.path));
        config.is_some_and(|config| config.unsupported_in(block).is_some())
    }

    /// The value of a block's `count` or `for_each`.
    pub(super) fn repetition(&self, module: &ModuleInstance, name: &Arc<Name>) -> Value {
        self.remembered(module, MemoKey::Repetition(name.clone()), || {
            let declared = self.module(&module.path).and_then(|code| code.declaration(name));
            let declared = declared.filter(|&declared| !self.is_unsupported(module, declared));
            self.eval_in(module, declared.and_then(Declaration::repetition))
        })
    }

    pub(super) fn expand(
        &self,
        module: &ModuleInstance,
        declared: Declaration<'_>,
    ) -> Option<Vec<Key>> {
        let repetition = self.repetition(module, declared.name);
        match &repetition {
            _ if declared.count().is_some() => {
                let count = repetition.to_position().ok().filter(|&n| n <= Value::MAX_ITEMS)?;
                self.budget.spend(count).then(|| (0..).take(count).map(Key::Index).collect())
            }
            Value::Map(map) => Some(map.sorted().iter().map(|(key, _)| Key::name(key)).collect()),
            Value::List(set) if set.is_set() => {
                set.iter().map(|item| Some(Key::name(&item.text()?))).collect()
            }
            _ => None,
        }
    }

    pub(super) fn each_value_of(&self, module: &ModuleInstance, step: &Step) -> Value {
        let collection = self.repetition(module, &step.name);
        let key = step.key.as_ref().map_or_else(Value::unrelated, Value::of_key);
        match &collection {
            // Only a set can be a `for_each`, though a plan's outline may show it as a list.
            Value::List(_) => key,
            _ => Some(self.index(&collection, &key))
                .filter(|value| !value.is_invalid())
                .unwrap_or_else(Value::opaque),
        }
    }

    pub(super) fn arguments_of(
        &self,
        instance: &[Step],
        wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<(Rc<str>, Value)> {
        let Some((last, module)) = instance.split_last() else { return Vec::new() };
        let module = self.module_instance(module);
        let Some(declared) =
            self.module(&module.path).and_then(|code| code.declaration(&last.name))
        else {
            return Vec::new();
        };
        let is_wanted = |name: &str| Declaration::is_argument(name) && wanted(name);
        let attributes = declared.body.attributes().map(|(_, attribute)| attribute);
        let nested = declared.body.nested().map(|(_, block)| block);
        self.eval_body(attributes, nested, EvalScope::new(&module, Some(last)), &is_wanted)
    }

    /// An output of a module instance, or an attribute of a resource instance.
    pub(super) fn attribute(&self, instance: &Path, name: &str) -> Value {
        match instance.clone().into_address() {
            Some(address) => self.read(&address, Some(name)),
            None => self.output_of(&self.module_instance(instance), name),
        }
    }

    /// One attribute of a resource instance, or with `None` all of it.
    pub(super) fn read(&self, address: &Address, name: Option<&str>) -> Value {
        let is_set = |name| self.declaration(address.path()).is_some_and(|block| block.sets(name));
        let set_by = |name| if is_set(name) { SetBy::Configuration } else { SetBy::Provider };
        let attribute = name.map(|name| (name, set_by(name)));
        let work = || {
            let reading = self.objects.as_ref().map(|objects| objects.read(address, attribute));
            if reading.is_none() && (!address.is_managed() || name.is_some_and(is_set)) {
                self.has_lacked_plan.set(true);
            }
            match reading.unwrap_or(ObjectReading::Pending) {
                ObjectReading::Known(value) => value,
                ObjectReading::NoSuchObject => Value::opaque(),
                ObjectReading::Pending if address.is_managed() => self.pending(address, attribute),
                // A data source that is not read yet passes on what its arguments are made from.
                ObjectReading::Pending => {
                    let arguments = self.arguments_of(address.path(), &|_| true);
                    self.derived(arguments.iter().map(|(_, value)| value)).into()
                }
            }
        };
        // A data source can hold a long list, and arguments can refer to each other in a circle.
        if address.is_managed() && self.objects.is_some() {
            return work();
        }
        let named =
            MemoKey::Attribute(Box::new((address.resource().clone(), name.map(Into::into))));
        self.remembered(&self.module_instance(address.module()), named, work)
    }

    fn pending(&self, address: &Address, attribute: Option<(&str, SetBy)>) -> Value {
        let name = attribute.map(|(name, _)| Rc::<str>::from(name));
        let timing = match attribute {
            // The provider may change what it is given, so only the timing carries over.
            Some((name, SetBy::Configuration)) if self.objects.is_none() => {
                let mut arguments = self.arguments_of(address.path(), &|argument| argument == name);
                arguments.pop().map(|(_, value)| Unknown::shaped_as(&value)).unwrap_or_default()
            }
            _ => {
                let awaited = |name| KnownAfterApply::new(address.resource().name.clone(), name);
                Unknown::default().after([name.clone().map(awaited)])
            }
        };
        let ty = if matches!(name.as_deref(), Some("id" | "arn")) {
            Type::String
        } else {
            Type::Unresolved
        };
        let objects = vec![(address.clone(), name)];
        let sources = Sources { objects, opaque: false, text: Some(PLACEHOLDER.into()) };
        timing.made_from(sources).typed(ty).into()
    }
}
