//! The one evaluator. It works against a plan, against a state, or from the code alone.
//!
//! A value that it gives is the one that the engine would give. Whatever it cannot be sure of is
//! unknown, and then it says what it can: which objects the value is made from ([`Sources`]), and
//! which attribute keeps a plan from knowing it ([`KnownAfterApply`]).
//!
//! The one exception is a module whose files are not at hand. A plan lists only what its
//! expressions refer to, so what is inferred from that is evidence, and never a value to write.

mod access;
mod budget;
mod collection;
mod expr;
mod functions;
mod inputs;
mod instances;
mod json;
mod loops;
mod objects;
mod outline;
mod scope;
mod sources;
#[cfg(test)]
mod tests;
mod value;
mod variables;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use self::budget::Budget;
pub(crate) use self::inputs::{Files, Inputs};
use self::objects::{ObjectSource, RecordedObjects};
use self::scope::{EvalScope, ModuleInstance};
pub(crate) use self::value::Value;
pub(crate) use self::value::types::{Field, Type};
pub(crate) use self::value::unknown::{KnownAfterApply, MAX_SOURCES, PLACEHOLDER, Sources};
use super::{Config, Declaration, Module};
use crate::address::{Key, Name, Path, Step};
use crate::plan::{Change, Plan};
use crate::state::State;
use crate::syntax::expr::Expr;

pub(crate) struct Evaluator<'a> {
    config: Option<&'a Config>,
    /// What a plan says of the modules whose files are not at hand.
    outline: Option<Config>,
    objects: Option<RecordedObjects<'a>>,
    inputs: Inputs,
    files: Option<&'a dyn Files>,
    modules: RefCell<HashMap<Path, Rc<ModuleInstance>>>,
    budget: Budget,
    /// Whether something was unknown that the engine may reject, which `try` has to know.
    may_fail: Cell<bool>,
    has_lacked_plan: Cell<bool>,
}

impl<'a> Evaluator<'a> {
    /// From the code alone, as for the plan that creates every object.
    pub(crate) fn new(config: &'a Config) -> Self {
        Self::with(Some(config), None)
    }

    /// With the plan's variables. For objects that `is_open` picks, whatever the provider filled
    /// in counts as unknown.
    pub(crate) fn of_plan(
        plan: &'a Plan,
        files: Option<&'a Config>,
        is_open: &'a dyn Fn(&Change) -> bool,
    ) -> Self {
        let outline = Config::of_plan(plan);
        // Files that are not what the plan was made from would mislead.
        let files = files.filter(|files| {
            let mut declared = outline.module.declarations().map(|planned| planned.name);
            declared.all(|name| name.is_temporary() || files.module.declaration(name).is_some())
        });
        let (outline, inputs) = (Some(outline), Inputs::of_plan(plan));
        Self { outline, inputs, ..Self::with(files, Some(ObjectSource::Plan(plan, is_open))) }
    }

    pub(crate) fn of_state(config: &'a Config, state: &'a State) -> Self {
        Self::with(Some(config), Some(ObjectSource::State(state)))
    }

    /// The value of an expression that refers to nothing.
    pub(crate) fn constant(expr: &Expr) -> Value {
        Self::with(None, None).evaluate(expr, &[])
    }

    fn with(config: Option<&'a Config>, source: Option<ObjectSource<'a>>) -> Self {
        Self {
            config,
            outline: None,
            objects: source.map(RecordedObjects::new),
            inputs: Inputs::default(),
            files: None,
            modules: RefCell::default(),
            budget: Budget::default(),
            may_fail: Cell::new(false),
            has_lacked_plan: Cell::new(false),
        }
    }

    pub(crate) fn with_inputs(self, inputs: Inputs) -> Self {
        Self { inputs, ..self }
    }

    pub(crate) fn with_files(self, files: &'a dyn Files) -> Self {
        Self { files: Some(files), ..self }
    }

    /// An expression of a module, in one instance of that module. A step with no key stands for
    /// any instance of a repeated call.
    pub(crate) fn evaluate(&self, expr: &Expr, module: &[Step]) -> Value {
        self.budget.renew();
        self.eval(expr, EvalScope::new(&self.module_instance(module), None))
    }

    /// An expression inside a block, in one instance of that block.
    pub(crate) fn evaluate_in(&self, expr: &Expr, instance: &[Step]) -> Value {
        self.budget.renew();
        let Some((last, module)) = instance.split_last() else { return self.evaluate(expr, &[]) };
        self.eval(expr, EvalScope::new(&self.module_instance(module), Some(last)))
    }

    /// The `wanted` arguments of an instance, with nested blocks as lists of objects.
    pub(crate) fn arguments(
        &self,
        instance: &[Step],
        wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<(Rc<str>, Value)> {
        self.budget.renew();
        self.arguments_of(instance, wanted)
    }

    /// A variable of the root module.
    pub(crate) fn input(&self, name: &str) -> Value {
        self.budget.renew();
        self.variable(&self.module_instance(&[]), name)
    }

    /// Whether a variable of the root module is known, and `other` gives it the same value. It can
    /// be most of a large plan, so nothing is copied, and `other` is read only if it has to be.
    pub(crate) fn shares_input(&self, other: &Self, name: &str) -> bool {
        let own = self.input(name);
        own.is_known() && own.has_content_of(&other.input(name)) == Ok(true)
    }

    pub(crate) fn output(&self, module: &[Step], name: &str) -> Value {
        self.budget.renew();
        self.output_of(&self.module_instance(module), name)
    }

    /// The keys that the `count` or `for_each` of a block gives, if they are known.
    pub(crate) fn keys(&self, module: &[Step], name: &Name) -> Option<Vec<Key>> {
        self.budget.renew();
        let module = self.module_instance(module);
        self.expand(&module, self.module(&module.path)?.declaration(name)?)
    }

    /// What `each.value` is in an instance.
    pub(crate) fn each_value(&self, instance: &[Step]) -> Value {
        self.budget.renew();
        let Some((last, module)) = instance.split_last() else { return Value::Invalid };
        self.each_value_of(&self.module_instance(module), last)
    }

    pub(crate) fn declaration(&self, path: &[Step]) -> Option<Declaration<'_>> {
        let (last, module) = path.split_last()?;
        self.module(module)?.declaration(&last.name)
    }

    /// The block as its file has it, with what a plan leaves out, such as `lifecycle`.
    pub(crate) fn declaration_in_files(&self, path: &[Step]) -> Option<Declaration<'a>> {
        self.config?.declaration(path)
    }

    /// Whether any answer so far read an attribute that a plan might have known.
    pub(crate) fn has_lacked_plan(&self) -> bool {
        self.has_lacked_plan.get()
    }

    /// Frees what was remembered for speed. Later questions get the same answers.
    pub(crate) fn release(&mut self) {
        self.modules.take();
        self.objects = self.objects.take().map(|objects| RecordedObjects::new(objects.source));
    }

    pub(crate) fn module(&self, calls: &[Step]) -> Option<&Module> {
        let configs = self.config.into_iter().chain(&self.outline);
        configs.filter_map(|config| config.descend(calls)).map(|config| &config.module).next()
    }

    fn module_instance(&self, path: &[Step]) -> Rc<ModuleInstance> {
        if let Some(known) = self.modules.borrow().get(path) {
            return known.clone();
        }
        let instance = Rc::new(ModuleInstance::new(path.into()));
        self.modules.borrow_mut().insert(instance.path.clone(), instance.clone());
        instance
    }
}
