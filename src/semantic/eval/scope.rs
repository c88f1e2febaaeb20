//! Where an expression stands, and what its names stand for there.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;

use super::Evaluator;
use super::value::Value;
use super::value::types::Type;
use super::value::unknown::Unknown;
use crate::address::{Name, Path, Step};
use crate::semantic::{Definition, Subject};
use crate::syntax::display_path;
use crate::syntax::expr::Expr;

/// One instance of a module, with the values that were worked out in it.
pub(super) struct ModuleInstance {
    pub path: Path,
    values: RefCell<HashMap<MemoKey, Value>>,
}

/// Something that has one value in an instance of a module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum MemoKey {
    Variable(SmolStr),
    Local(SmolStr),
    Output(SmolStr),
    Instances(Arc<Name>),
    Repetition(Arc<Name>),
    Attribute(Box<(Step, Option<SmolStr>)>),
}

impl ModuleInstance {
    pub(super) fn new(path: Path) -> Self {
        Self { path, values: RefCell::default() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct EvalScope<'s> {
    pub module: &'s ModuleInstance,
    /// The instance that `each` and `count` speak of.
    pub instance: Option<&'s Step>,
    bound: Option<&'s LoopBinding<'s>>,
}

struct LoopBinding<'s> {
    names: &'s [(&'s str, Value)],
    outer: Option<&'s LoopBinding<'s>>,
}

impl<'s> EvalScope<'s> {
    pub(super) fn new(module: &'s ModuleInstance, instance: Option<&'s Step>) -> Self {
        Self { module, instance, bound: None }
    }

    pub(super) fn with<T>(
        self,
        names: &[(&str, Value)],
        inside: impl FnOnce(EvalScope<'_>) -> T,
    ) -> T {
        inside(EvalScope { bound: Some(&LoopBinding { names, outer: self.bound }), ..self })
    }

    /// What a `for` expression or a `dynamic` block around it has bound to a name.
    pub(super) fn bound(self, name: &str) -> Option<&'s Value> {
        let bindings = std::iter::successors(self.bound, |binding| binding.outer);
        let mut names = bindings.flat_map(|binding| binding.names);
        names.find(|(bound, _)| *bound == name).map(|(_, value)| value)
    }
}

impl Evaluator<'_> {
    /// What the subject of a reference stands for.
    pub(super) fn resolve(&self, subject: &Subject<'_>, scope: EvalScope<'_>) -> Value {
        let module = scope.module;
        let key = |step: &Step, ty| {
            step.key.as_ref().map_or_else(|| Unknown::default().typed(ty).into(), Value::of_key)
        };
        match (subject, scope.instance) {
            (Subject::Definition(Definition::Block(name)), _) => self.instances(module, name),
            (Subject::Definition(Definition::Variable(name)), _) => self.variable(module, name),
            (Subject::Definition(Definition::Local(name)), _) => {
                let local = || {
                    self.eval_in(
                        module,
                        self.module(&module.path).and_then(|code| code.local(name)),
                    )
                };
                self.remembered(module, MemoKey::Local(name.clone()), local)
            }
            (Subject::CountIndex, Some(step)) => key(step, Type::Number),
            (Subject::EachKey, Some(step)) => key(step, Type::String),
            (Subject::EachValue, Some(step)) => self.each_value_of(module, step),
            (Subject::Path(_), _) if self.inputs.hides_paths => Value::unrelated(),
            (Subject::Path("root"), _) => Value::string("."),
            (Subject::Path("module"), _) => self.module_path(module),
            (Subject::Terraform("workspace"), _) => {
                self.inputs.workspace.as_deref().map_or_else(Value::unrelated, Value::string)
            }
            (Subject::Path(_) | Subject::Terraform(_), _) => Value::unrelated(),
            _ => Value::opaque(),
        }
    }

    fn module_path(&self, module: &ModuleInstance) -> Value {
        match self.config.and_then(|config| config.descend(&module.path)) {
            _ if module.path.is_empty() => Value::string("."),
            Some(config) => Value::string(&display_path(&config.module.dir)),
            None => Value::unrelated(),
        }
    }

    /// An expression that stands outside any repeated block, if it is at hand.
    pub(super) fn eval_in(&self, module: &ModuleInstance, expr: Option<&Expr>) -> Value {
        expr.map_or_else(Value::opaque, |expr| self.eval(expr, EvalScope::new(module, None)))
    }

    /// Works a named value out once. An error in it stops the engine, so no `try` can see one.
    pub(super) fn remembered(
        &self,
        module: &ModuleInstance,
        name: MemoKey,
        work: impl FnOnce() -> Value,
    ) -> Value {
        if let Some(known) = module.values.borrow().get(&name) {
            return known.clone();
        }
        // A circular reference finds this, and ends.
        module.values.borrow_mut().insert(name.clone(), Value::opaque());
        let (value, _) = self.isolated(work);
        let value = if value.is_invalid() { Value::opaque() } else { value };
        module.values.borrow_mut().insert(name, value.clone());
        value
    }
}
