//! Follows the new configuration's references down to single instances.
//!
//! A plan shows a link as "unknown". Tracing says which instance it will lead to, through
//! `each.value`, locals, module inputs and outputs, and data sources. It reads the `.tf` files
//! where they are at hand, and the plan's outline of them where not. Whatever it cannot follow
//! is opaque, never guessed. Its findings are evidence for the proof to check, not values to write.

mod collection;
mod eval;
mod functions;
mod value;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::eval::Scope;
pub(crate) use self::value::{HOLE, MAX_SOURCES, Sources, Value};
use crate::address::{Address, Key, Kind, Name, Path, Step};
use crate::json::Json;
use crate::plan::{Action, Change, Plan};
use crate::semantic::{Config, Declaration, Module};
use crate::syntax::expr::{Access, Expr};
use crate::values::digest;

/// Evaluation steps for one question, which bounds what a pathological expression can cost.
const FUEL: u32 = 5_000_000;

pub(crate) struct Tracer<'a> {
    plan: &'a Plan,
    files: Option<&'a Config>,
    /// Whether to take what the provider filled in for an object as unknown.
    is_open: &'a dyn Fn(&Change) -> bool,
    /// The keys of each repeated resource and module call.
    keys: OnceCell<HashMap<u64, Vec<Key>>>,
    data: OnceCell<HashMap<Address, Json>>,
    cache: RefCell<HashMap<u64, Value>>,
    depth: Cell<usize>,
    fuel: Cell<u32>,
}

impl<'a> Tracer<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        files: Option<&'a Config>,
        is_open: &'a dyn Fn(&Change) -> bool,
    ) -> Self {
        // Files that are not what the plan was made from would mislead.
        let files = files.filter(|files| {
            let mut declared = plan.outline.module.declarations().map(|planned| planned.name);
            declared.all(|name| name.is_temporary() || files.module.declaration(name).is_some())
        });
        Self {
            plan,
            files,
            is_open,
            keys: OnceCell::new(),
            data: OnceCell::new(),
            cache: RefCell::default(),
            depth: Cell::new(0),
            fuel: Cell::new(FUEL),
        }
    }

    /// The `wanted` arguments of a resource instance. An output has one, `value`.
    pub(crate) fn arguments(
        &self,
        change: &Change,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<(Rc<str>, Value)> {
        self.fuel.set(FUEL);
        if change.is_output() {
            return vec![(
                "value".into(),
                self.attribute(&Path::default(), &change.address.resource().name.label),
            )];
        }
        self.arguments_at(change.address.path(), wanted)
    }

    /// An expression of a module, in one instance of that module.
    pub(crate) fn evaluate(&self, expr: &Expr, module: &[Step]) -> Value {
        self.fuel.set(FUEL);
        self.eval(expr, Scope::new(module, None))
    }

    pub(crate) fn declaration(&self, path: &[Step]) -> Option<Declaration<'a>> {
        let (last, module) = path.split_last()?;
        self.module(module)?.declaration(&last.name)
    }

    /// Whether any expression of its module names a block.
    pub(crate) fn is_mentioned(&self, path: &[Step]) -> bool {
        let Some((last, module)) = path.split_last() else { return false };
        let files = self.module(module).into_iter().flat_map(|module| &module.files);
        let blocks =
            files.flat_map(|file| &file.body.blocks).filter(|block| block.keyword != "moved");
        let mut references =
            blocks.flat_map(|block| block.body.expressions()).flat_map(Expr::references);
        references
            .any(|reference| reference.declared_name().is_some_and(|(name, _)| name == last.name))
    }

    /// The block as its file has it, with what a plan leaves out, such as `lifecycle`.
    pub(crate) fn declaration_in_files(&self, path: &[Step]) -> Option<Declaration<'a>> {
        self.files?.declaration(path)
    }

    /// Frees what was remembered for speed. Later questions get the same answers.
    pub(crate) fn release(&self) {
        self.cache.take();
    }

    fn module(&self, calls: &[Step]) -> Option<&'a Module> {
        let from_files = self.files.and_then(|files| files.descend(calls));
        from_files.or_else(|| self.plan.outline.descend(calls)).map(|config| &config.module)
    }

    fn arguments_at(&self, path: &[Step], wanted: &dyn Fn(&str) -> bool) -> Vec<(Rc<str>, Value)> {
        let Some(((last, module), declared)) = path.split_last().zip(self.declaration(path)) else {
            return Vec::new();
        };
        let is_wanted = |name: &str| Declaration::is_argument(name) && wanted(name);
        self.eval_body(&declared.block.body, Scope::new(module, Some(last)), &is_wanted)
    }

    fn cached(&self, key: impl std::hash::Hash, compute: impl FnOnce() -> Value) -> Value {
        let key = digest(key);
        if let Some(known) = self.cache.borrow().get(&key) {
            return known.clone();
        }
        // A circular reference finds this, and ends.
        self.cache.borrow_mut().insert(key, Value::opaque());
        let value = compute();
        self.cache.borrow_mut().insert(key, value.clone());
        value
    }

    /// What a reference starts with, and the accesses that are left.
    fn global<'e>(&self, reference: &'e Expr, scope: Scope<'_>) -> (Value, &'e [Access]) {
        if let Some((name, rest)) = reference.declared_name() {
            return (self.instances(scope.module, &name), rest);
        }
        let root = reference.root().unwrap_or_default();
        let Some((name, rest)) = reference.member_of(root) else { return (Value::opaque(), &[]) };
        let key = scope.instance.and_then(|step| step.key.as_ref()).map(Value::of_key);
        let value = match (root, name, key.zip(scope.instance)) {
            ("var", ..) => {
                self.cached((root, scope.module, name), || self.variable(scope.module, name))
            }
            ("local", ..) => self.cached((root, scope.module, name), || {
                let local = self.module(scope.module).and_then(|module| module.local(name));
                local.map_or_else(Value::opaque, |value| {
                    self.eval(value, Scope::new(scope.module, None))
                })
            }),
            ("each", "key", Some((key, _))) | ("count", "index", Some((key, _))) => key,
            ("each", "value", Some((key, step))) => self.each_value(scope.module, &step.name, &key),
            ("path" | "terraform", ..) => Value::unrelated(),
            _ => Value::opaque(),
        };
        (value, rest)
    }

    fn variable(&self, module: &[Step], name: &str) -> Value {
        let declared = self.module(module).and_then(|module| module.variable(name));
        let default = || Some(self.eval(declared?.value("default")?, Scope::new(module, None)));
        let value = if module.is_empty() {
            let given = self.plan.variables.node().get(name);
            (!given.is_null()).then(|| Value::of_json(given.get("value")))
        } else {
            self.arguments_at(module, &|argument| argument == name).pop().map(|(_, value)| value)
        };
        let value = value.or_else(default).unwrap_or_else(Value::unrelated);
        let is_set = declared.and_then(|body| body.value("type")?.call("set")).is_some();
        match functions::call("toset", std::slice::from_ref(&value)).filter(|_| is_set) {
            // The plan has sorted the set, and the order that it was written in is only a hint.
            Some(Value::Map(set)) if module.is_empty() => {
                let written = default().and_then(|list| list.items()).unwrap_or_default();
                let rank: HashMap<_, _> =
                    written.iter().filter_map(Value::text).zip(0_usize..).collect();
                let mut entries = set.entries.clone();
                entries.sort_by_cached_key(|key, _| rank.get(key).copied());
                Value::Map(Rc::new(value::Map { entries, is_set: true, from_list: false }))
            }
            Some(set) => set,
            None => value,
        }
    }

    /// The value of a block's `for_each`.
    fn for_each(&self, module: &[Step], name: &Name) -> Value {
        self.cached(("for_each", module, name), || {
            let collection = self.module(module).and_then(|m| m.declaration(name)?.for_each());
            collection.map_or_else(Value::opaque, |expr| self.eval(expr, Scope::new(module, None)))
        })
    }

    fn each_value(&self, module: &[Step], name: &Name, key: &Value) -> Value {
        match self.for_each(module, name) {
            Value::Unknown(sources) if sources.objects.is_empty() => Value::Unknown(sources),
            map @ Value::Map(_) => map.element(key).unwrap_or_else(Value::opaque),
            _ => Value::opaque(),
        }
    }

    /// What `TYPE.NAME` or `module.NAME` stands for: one instance, or a list or map of them.
    fn instances(&self, module: &[Step], name: &Arc<Name>) -> Value {
        let instance =
            |key| Value::Instance(Path::join(module, &[Step { name: name.clone(), key }]));
        let Some(declared) = self.module(module).and_then(|module| module.declaration(name)) else {
            return Value::opaque();
        };
        if declared.repetition().is_none() && !self.all_keys().contains_key(&digest((module, name)))
        {
            return instance(None);
        }
        self.cached(("instances", module, name), || {
            let mut keys = self.keys(module, name).to_vec();
            keys.sort_unstable();
            if declared.repetition().is_some() {
                keys.retain(|key| declared.accepts(Some(key)));
            }
            if declared.count().is_some() {
                return Value::list(keys.into_iter().map(|key| instance(Some(key))));
            }
            Value::map(keys.into_iter().map(|key| (key.text().into(), instance(Some(key)))), false)
        })
    }

    fn keys(&self, module: &[Step], name: &Arc<Name>) -> &[Key] {
        self.all_keys().get(&digest((module, name))).map_or(&[], Vec::as_slice)
    }

    fn all_keys(&self) -> &HashMap<u64, Vec<Key>> {
        self.keys.get_or_init(|| {
            let declared = self.plan.changes.iter().filter(|change| change.is_declared());
            let read = self.plan.data.iter().map(|(address, _)| address);
            let (mut keys, mut seen) = (HashMap::<u64, Vec<Key>>::default(), HashSet::default());
            for address in declared.map(|change| &change.address).chain(read) {
                for (depth, step) in address.path().iter().enumerate() {
                    let Some(key) = &step.key else { continue };
                    let block = digest((&address.path()[..depth], &step.name));
                    if seen.insert(digest((block, key))) {
                        keys.entry(block).or_default().push(key.clone());
                    }
                }
            }
            keys
        })
    }

    /// An output of a module instance, or an attribute of a resource instance.
    fn attribute(&self, instance: &Path, name: &str) -> Value {
        if !instance.is_module() {
            return self.resource_attribute(instance, Some(name));
        }
        self.cached(("output", instance, name), || {
            let output = self.module(instance).and_then(|module| module.output(name));
            output.map_or_else(Value::opaque, |value| self.eval(value, Scope::new(instance, None)))
        })
    }

    fn resource_attribute(&self, instance: &Path, name: Option<&str>) -> Value {
        let Some(address) = instance.clone().into_address() else { return Value::opaque() };
        if address.resource().name.kind != Kind::Managed {
            return self.cached(("data", instance, name), || self.data_attribute(&address, name));
        }
        let Some(change) = self.plan.change(instance) else { return Value::opaque() };
        let is_open = change.action == Action::Create || (self.is_open)(change);
        let is_set = |name| self.declaration(instance).is_some_and(|d| d.sets(name));
        match name {
            Some(name)
                if (!is_open || is_set(name))
                    && !change.after_unknown().get(name).marks_anything() =>
            {
                Value::of_json(change.after().get(name))
            }
            None if !is_open && change.action == Action::Keep => Value::unrelated(),
            _ => Value::Unknown(Sources {
                objects: vec![(address, name.map(Rc::from))],
                opaque: false,
                text: Some(HOLE.into()),
            }),
        }
    }

    /// A data source that is not read yet passes on what its own arguments are made from.
    fn data_attribute(&self, address: &Address, name: Option<&str>) -> Value {
        let read = self.data.get_or_init(|| self.plan.data.iter().cloned().collect());
        match (read.get(address).filter(|_| self.plan.change(address.path()).is_none()), name) {
            (Some(values), Some(name)) => Value::of_json(values.node().get(name)),
            (Some(_), None) => Value::unrelated(),
            (None, _) => {
                let arguments = self.arguments_at(address.path(), &|_| true);
                self.derived(&arguments.into_iter().map(|(_, value)| value).collect::<Vec<_>>())
            }
        }
    }
}
