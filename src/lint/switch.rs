//! `[0]` on a block that may have no instance.

use foldhash::HashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::semantic::{Count, Declaration, Guard, Module, Role, Subject, Term, Usage, name_of};
use crate::syntax::expr::{Access, BinaryOperator, Expr, Form};

/// A condition under which an expression is evaluated. Its sense is known only for a branch.
#[derive(Clone, Copy)]
struct Condition<'m> {
    expr: &'m Expr,
    holds: Option<bool>,
}

impl<'m> Condition<'m> {
    fn of(guard: &'m Guard) -> Self {
        Self { expr: &guard.condition.meaning, holds: Some(guard.holds) }
    }

    fn in_any_sense(expr: &'m Expr) -> Self {
        Self { expr, holds: None }
    }
}

pub(super) fn check(module: &Module) -> Vec<Diagnostic> {
    let is_evaluated = |usage: &Usage<'_>| {
        usage.role == Role::Value && usage.top.keyword != "import" && usage.file.kind.is_planned()
    };
    module.all_usages().filter(is_evaluated).filter_map(|usage| finding(module, &usage)).collect()
}

fn finding<'m>(module: &'m Module, usage: &Usage<'m>) -> Option<Diagnostic> {
    let name = usage.reference.block()?;
    usage.reference.key()?.as_index().filter(|&index| index == 0)?;
    let block = module.declaration(name).filter(|_| !usage.is_in_try())?;
    let guards = guards_of_switch(module, block)?;
    let mut switches = inputs(module, block.count());
    if switches.is_empty() {
        return None;
    }
    switches.insert(usage.reference.subject.clone());
    // Whether one condition implies another is beyond a linter, so any related one will do.
    let protects = |condition: &Condition<'_>| {
        !guards.iter().any(|guard| is_opposite(module, condition, guard))
            && !inputs(module, [condition.expr]).is_disjoint(&switches)
    };
    let owner = name_of(usage.owner()).and_then(|name| module.declaration(&name));
    let owner = owner.filter(|_| !usage.is_in_repetition());
    let own_guards = owner.and_then(|owner| guards_of_switch(module, owner)).unwrap_or_default();
    let mut conditions = conditions_around(usage);
    conditions.extend(own_guards.iter().map(Condition::of));
    if own_guards.is_empty() {
        let switch = owner.and_then(|owner| owner.repetition().or(owner.enabled()));
        conditions.extend(switch.map(Condition::in_any_sense));
    }
    if conditions.iter().any(protects) {
        return None;
    }
    let attributes = usage.reference.rest[1..].iter().map_while(Access::attribute);
    let attributes = attributes.fold(String::new(), |path, name| path + "." + name);
    let message = format!("{name}[0] fails whenever its switch is off");
    let finding = Diagnostic::new(Code::UnguardedSwitchIndex, message)
        .at(usage.file.locate(usage.reference.expr.span.clone()))
        .help(format!("use one({name}[*]{attributes}), or the same condition here"));
    Some(finding)
}

/// `None` unless the block's count is 0 or 1.
fn guards_of_switch(module: &Module, block: Declaration<'_>) -> Option<Vec<Guard>> {
    let count = Count::of(module, block).filter(|count| count.term.is_switch())?;
    let (guards, core) = count.term.unguarded();
    // With more to it than these, they do not say when it is on.
    Some(if *core == Term::Number(1) { guards } else { Vec::new() })
}

/// What decides whether a usage is evaluated at all, within an instance of its block.
fn conditions_around<'m>(usage: &Usage<'m>) -> Vec<Condition<'m>> {
    let any_sense = Condition::in_any_sense;
    let mut conditions = Vec::new();
    let dynamic = usage.nested.iter().filter(|block| block.iterator().is_some());
    let collections = dynamic.filter_map(|block| block.body.value("for_each"));
    let is_outer =
        |collection: &&Expr| !std::ptr::eq(*collection, &raw const usage.attribute.value);
    conditions.extend(collections.filter(is_outer).map(any_sense));

    for (outer, part) in usage.enclosing() {
        let is_part = |expr: &Expr| std::ptr::eq(expr, part);
        match &outer.form {
            Form::Conditional(parts) if !is_part(&parts[0]) => {
                conditions.push(Condition { expr: &parts[0], holds: Some(is_part(&parts[1])) });
            }
            Form::Binary(BinaryOperator::And | BinaryOperator::Or, parts) if is_part(&parts[1]) => {
                conditions.push(any_sense(&parts[0]));
            }
            Form::Loop(parts) if !is_part(&parts.collection) => {
                conditions
                    .extend([&parts.collection].into_iter().chain(&parts.filter).map(any_sense));
            }
            _ => {}
        }
    }
    conditions
}

fn is_opposite<'m>(module: &'m Module, condition: &Condition<'m>, guard: &'m Guard) -> bool {
    let sense = |expr, holds: bool| match module.follow(expr) {
        Expr { form: Form::Unary(_, inner), .. } => (&**inner, !holds),
        other => (other, holds),
    };
    condition.holds.is_some_and(|holds| {
        let (here, there) =
            (sense(condition.expr, holds), sense(&guard.condition.meaning, guard.holds));
        here.1 != there.1 && here.0.same_as(there.0)
    })
}

/// The variables and blocks that conditions depend on, also through those blocks' own counts.
fn inputs<'m>(
    module: &'m Module,
    conditions: impl IntoIterator<Item = &'m Expr>,
) -> HashSet<Subject<'m>> {
    let (mut inputs, mut open) = (HashSet::default(), Vec::from_iter(conditions));
    while let Some(expr) = open.pop() {
        for source in module.sources(expr) {
            if inputs.insert(source.subject.clone()) {
                let block = source.block().and_then(|name| module.declaration(name));
                open.extend(block.and_then(Declaration::repetition));
            }
        }
    }
    inputs
}
