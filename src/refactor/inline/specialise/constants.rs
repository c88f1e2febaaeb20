//! What one call makes known of the values in its module.

use std::sync::Arc;

use foldhash::HashSet;
use smol_str::SmolStr;

use crate::address::{Name, Path, Step};
use crate::refactor::boundary::literal::is_nothing;
use crate::refactor::boundary::{Boundary, path_of};
use crate::semantic::eval::{Evaluator, Inputs, Type, Value};
use crate::semantic::{Config, Definition, Marked, Module, Reference, free_names};
use crate::syntax::expr::Expr;
use crate::syntax::make::{self, SourceText};

/// Where an expression of the module stands.
#[derive(Clone, Default)]
pub(super) struct ExprPlace<'e> {
    pub owner: Option<Arc<Name>>,
    /// The names that loops and `dynamic` blocks bind there.
    pub bound: Vec<&'e str>,
}

impl ExprPlace<'_> {
    pub(super) fn reference<'r>(&self, expr: &'r Expr) -> Option<Reference<'r>> {
        Reference::of(expr).filter(|_| expr.root().is_some_and(|root| !self.bound.contains(&root)))
    }

    pub(super) fn step(&self) -> Option<Step> {
        self.owner.clone().map(|name| Step { name, key: None })
    }
}

pub(super) struct Constants<'c> {
    outer: &'c Config,
    inner: &'c Config,
    call: Path,
    for_this_call: Evaluator<'c>,
    for_any_call: Evaluator<'c>,
    /// The variables that are constants, hidden or not.
    variables: HashSet<SmolStr>,
    /// Those of them whose value is written where it is read.
    in_place: HashSet<SmolStr>,
    pub dropped: Vec<Arc<Name>>,
}

impl<'c> Constants<'c> {
    /// The variables in `hidden` count as unknown, and the blocks in `kept` stay even if they are off.
    pub(super) fn new(
        boundary: &Boundary<'c>,
        hidden: &HashSet<SmolStr>,
        kept: &HashSet<Arc<Name>>,
        in_place: HashSet<SmolStr>,
    ) -> Self {
        let Boundary { outer, inner, .. } = *boundary;
        let (mut inputs, mut variables) = (Inputs::default(), HashSet::default());
        for (name, _) in inner.module.variables() {
            let argument =
                boundary.argument(name).map(|(file, own)| (SourceText::of(file), &own.value));
            if argument.is_none_or(|(_, value)| {
                Reference::all_in(value).is_empty() && Evaluator::constant(value).is_known()
            }) {
                variables.insert(name.into());
            }
            match argument.map(|(source, value)| without_references(source, value)) {
                Some(Some(value)) if !hidden.contains(name) => inputs.add_expression(name, &value),
                None if !hidden.contains(name) => {}
                _ => inputs.add_unknown(name),
            }
        }
        inputs.hide_paths();
        let for_this_call = Evaluator::new(inner).with_inputs(inputs);
        let for_any_call = Evaluator::new(inner).with_inputs(Inputs::unknown());
        let (call, dropped) = (boundary.path(), Vec::new());
        let mut constants =
            Self { outer, inner, call, for_this_call, for_any_call, variables, in_place, dropped };
        let blocks = inner.module.declarations().filter(|block| !kept.contains(block.name));
        let is_off = |switch: &Expr| {
            let value = constants.decided(&ExprPlace::default(), switch);
            value.is_some_and(|value| {
                (is_nothing(&value) && !value.is_null()) || value.text().as_deref() == Some("0")
            })
        };
        let dropped = blocks
            .filter(|block| block.repetition().is_some_and(is_off))
            .map(|block| block.name.clone())
            .collect();
        constants.dropped = dropped;
        constants
    }

    /// `None` where the evaluator would take the variable of a loop for a name of the module.
    pub(super) fn value(&self, at: &ExprPlace<'_>, expr: &Expr) -> Option<Value> {
        let module = &self.inner.module;
        let is_misread = |name: &&Expr| {
            let is_declared = |found: Reference<'_>| {
                found.block().is_none_or(|block| module.declaration(block).is_some())
            };
            at.reference(name).is_none() && Reference::of(name).is_some_and(is_declared)
        };
        let instance = at.owner.as_ref().map(path_of).unwrap_or_default();
        let is_sound = !free_names(expr).iter().any(is_misread);
        is_sound.then(|| self.for_this_call.evaluate_in(expr, &instance))
    }

    pub(super) fn known(&self, at: &ExprPlace<'_>, expr: &Expr) -> Option<Value> {
        self.value(at, expr).filter(Value::is_known)
    }

    /// A value that is known only because of this call. What the author wrote out stays as it is.
    pub(super) fn decided(&self, at: &ExprPlace<'_>, expr: &Expr) -> Option<Value> {
        let instance = at.owner.as_ref().map(path_of).unwrap_or_default();
        self.known(at, expr).filter(|_| !self.for_any_call.evaluate_in(expr, &instance).is_known())
    }

    pub(super) fn type_of(&self, at: &ExprPlace<'_>, expr: &Expr) -> Type {
        self.value(at, expr).map(|value| Type::of(&value)).unwrap_or_default()
    }

    /// Whether an expression is sure to fail, as `a[key]` does for any key if `a` is empty.
    pub(super) fn fails(&self, at: &ExprPlace<'_>, expr: &Expr) -> bool {
        let (base, accesses) = expr.bare().traversal();
        let picks_from_nothing = |end: usize| {
            self.known(at, &base.followed_by(&accesses[..end])).is_some_and(|all| is_nothing(&all))
        };
        let before_splat = accesses.iter().take_while(|access| !access.is_splat()).count();
        matches!(self.value(at, expr), Some(Value::Invalid))
            || (0..before_splat).any(picks_from_nothing)
    }

    pub(super) fn may_be_null(&self, expr: &Expr) -> bool {
        self.outer.may_be_null(&self.call, expr)
    }

    pub(super) fn module(&self) -> &'c Module {
        &self.inner.module
    }

    pub(super) fn sensitivity(&self, at: &ExprPlace<'_>, expr: &Expr) -> Marked {
        self.outer.marked(&self.call, at.owner.as_deref(), expr)
    }

    pub(super) fn is_in_place(&self, reference: &Reference<'_>) -> bool {
        matches!(reference.definition(), Some(Definition::Variable(name)) if self.in_place.contains(name))
    }

    /// The constant variables that an expression is made from.
    pub(super) fn variables_in(&self, expr: &Expr) -> Vec<SmolStr> {
        let constant = |source: Reference<'_>| match source.definition()? {
            Definition::Variable(name) => self.variables.get(name).cloned(),
            _ => None,
        };
        self.inner.module.sources(expr).into_iter().filter_map(constant).collect()
    }
}

/// An argument in which all that belongs to the caller is unknown.
fn without_references(source: SourceText<'_>, argument: &Expr) -> Option<Expr> {
    let references = free_names(argument);
    let unknown = |part: &Expr| {
        references.iter().any(|own| std::ptr::eq(*own, part)).then(|| make::name("unknown"))
    };
    source.rewritten(argument, &mut |part| unknown(part)).expr()
}
