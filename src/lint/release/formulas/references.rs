//! What a name stands for: a variable, a local, an output, a block, or an attribute of one.

use super::{Context, Formulas};
use crate::address::{Kind, Name, Path, Step};
use crate::lint::release::condition::Condition;
use crate::lint::release::symbol::choice::or_else;
use crate::lint::release::symbol::{Declared, Entry, Symbol};
use crate::semantic::eval::Type;
use crate::semantic::{Declaration, Definition, Merged, Reference, Subject};
use crate::syntax::display_path;

impl Formulas<'_> {
    /// `value[key]`. So `subnet.name` changes with the `name` that the subnet's block sets.
    pub(super) fn element(&self, value: &Symbol, key: &Symbol) -> Symbol {
        let attribute = value.get(key);
        let name = key.as_text().filter(|_| !attribute.has_entries());
        let arguments = attribute.resources.iter().filter_map(|it| self.argument(it, name?));
        let arguments: Vec<_> = arguments.flatten().collect();
        if arguments.is_empty() { attribute } else { attribute.set_by(&arguments) }
    }

    /// What a resource sets an argument to, for each entry of its `for_each`.
    fn argument(&self, resource: &[Step], name: &str) -> Option<Vec<Symbol>> {
        let block = self.side.config.declaration(resource)?;
        let here = Context { calls: resource.split_last()?.1, bound: &[] };
        let argument = block.body.value(name)?;
        let Some(for_each) = block.for_each() else {
            return Some(vec![self.value(argument, here)]);
        };
        let in_instance = |Entry { key, value, .. }| {
            let each =
                Symbol::object(&[[Symbol::text("key"), key], [Symbol::text("value"), value]]);
            self.value(argument, Context { bound: &[("each", each)], ..here })
        };
        Some(self.value(for_each, here).entries().into_iter().map(in_instance).collect())
    }

    pub(super) fn named(&self, reference: &Reference<'_>, calls: &[Step]) -> Symbol {
        match &reference.subject {
            Subject::Definition(definition) => self.defined(calls, definition),
            Subject::Path("module") if let Some(inside) = self.side.config.descend(calls) => {
                Symbol::text(&format!("./{}", display_path(&inside.module.dir)))
            }
            other => Symbol::formula(other, []),
        }
    }

    pub(super) fn defined(&self, calls: &[Step], definition: &Definition) -> Symbol {
        let key = (Path::from(calls), definition.clone());
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        let value = self.read(calls, definition).unwrap_or_else(|| Symbol::formula(definition, []));
        self.known.borrow_mut().insert(key, value.clone());
        value
    }

    fn read(&self, calls: &[Step], definition: &Definition) -> Option<Symbol> {
        let (module, here) =
            (&self.side.config.descend(calls)?.module, Context { calls, bound: &[] });
        match definition {
            Definition::Local(name) => Some(self.value(module.local(name)?, here)),
            Definition::Output(name) => Some(self.value(module.output(name)?, here)),
            Definition::Variable(name) => self.variable(name, here),
            Definition::Block(name) => Some(self.instances(module.declaration(name)?, here)),
            Definition::Provider(_) => None,
        }
    }

    fn variable(&self, name: &str, here: Context<'_>) -> Option<Symbol> {
        let (calls, call) = (here.calls, here.calls.split_last());
        let declared = self.side.config.descend(calls)?.module.variable(name)?;
        let other = self.side.other.descend(calls).and_then(|it| it.module.variable(name));
        let default = || Some(self.value(declared.value("default")?, here));
        let given = if let Some((_, caller)) = call {
            let argument = self.side.config.declaration(calls)?.body.value(name);
            let outside = Context { calls: caller, bound: &[] };
            argument.map(|it| self.value(it, outside)).or_else(default)?
        } else {
            let open = Symbol::formula(("var", other.map(|_| name)), []);
            if self.left_out.as_ref().is_some_and(|all| all.contains(name)) {
                // Without a default, every caller has to edit the call and chooses anew.
                default().unwrap_or_else(|| open.true_if(Condition::default()))
            } else {
                open
            }
        };
        let is_filled = !declared.is_nullable() && other.is_some_and(Merged::is_nullable);
        let value = match is_filled.then(default).flatten() {
            Some(default) => or_else(given.clone(), default).named_as(&given),
            None => given,
        };
        let type_of =
            |it: Option<Merged<'_>>| it.and_then(Merged::declared_type).unwrap_or(Type::Any);
        let is_callers = call.is_none() && other.is_some();
        let earlier_reads = self.side.earlier_reads.clone().filter(|_| is_callers);
        let (own, other) = (type_of(Some(declared)), type_of(other));
        Some(as_declared(value, Declared { own, other, earlier_reads }))
    }

    /// A block stands for its type and, if it only reads, its arguments. Its label may change.
    fn instances(&self, block: Declaration<'_>, here: Context<'_>) -> Symbol {
        let Name { kind, type_name, .. } = &**block.name;
        let arguments = block.body.attributes().filter(|_| *kind == Kind::Data);
        let arguments: Vec<_> = arguments.map(|(_, own)| self.value(&own.value, here)).collect();
        let path = Path::join(here.calls, &[Step { name: block.name.clone(), key: None }]);
        let mut instance = Symbol::formula((kind, type_name), &arguments);
        if *kind == Kind::Managed {
            instance = instance.of_resource(path.clone());
        }
        if let Some(for_each) = block.for_each() {
            let keyed = |entry: Entry| Entry {
                value: Symbol::formula("instance", [&instance, &entry.key]),
                ..entry
            };
            let entries = self.value(for_each, here).entries().into_iter().map(keyed).collect();
            return Symbol::formula("instances", [&instance]).with_pairs(entries);
        }
        if let Some(count) = block.count() {
            return instance.with_sizes(self.value(count, here).sizes());
        }
        let Some(called) = self.side.config.descend(&path) else {
            return instance;
        };
        let output = |name: &str| {
            Entry::single(Symbol::text(name), self.defined(&path, &Definition::Output(name.into())))
        };
        instance.with_pairs(called.module.output_names().map(output).collect())
    }
}

fn as_declared(value: Symbol, declared: Declared) -> Symbol {
    let is_set = matches!(declared.own, Type::Set(_));
    let value = value.typed(declared);
    if is_set { value.clone().with_members(value.entries()) } else { value }
}
