//! Where one attribute of a block is read, however its instances get there:
//!
//! ```hcl
//! locals { all = values(module.db) }
//! output "ids" { value = [for db in local.all : db.id] }
//! ```

use std::ops::Range;

use smol_str::SmolStr;

use super::scope::Scope;
use super::{Declaration, Definition, Module, Role, Subject, Usage, usages_in};
use crate::syntax::expr::{Access, Expr, Form};

/// One step from a value towards the attribute that is sought.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Layer {
    /// Any element of a collection.
    Element,
    Member(SmolStr),
}

/// Where a value ends that holds the attribute. The usage is the last reference on its way.
pub(crate) enum Sink<'m> {
    /// The access or the key that names it.
    Read(Usage<'m>, Range<usize>),
    /// With the way from the module's outputs to the attribute.
    Output(Usage<'m>, Vec<Layer>),
    /// In an argument, in a function that is not followed, or among other values with that name.
    Lost(Usage<'m>),
}

/// `way` leads from one instance of the block to the attribute, which is its last layer.
pub(crate) fn follow<'m>(
    module: &'m Module,
    block: Declaration<'_>,
    way: &[Layer],
) -> Vec<Sink<'m>> {
    let instances = block.count().or(block.for_each()).map(|_| Layer::Element);
    let value =
        Holder { way: instances.into_iter().chain(way.iter().cloned()).collect(), is_mixed: false };
    let mut flow = Flow { module, reached: Vec::new(), depth: 0 };
    flow.through_usages(&Definition::Block(block.name.clone()), &value);
    flow.reached
}

/// A value that holds the attribute.
#[derive(Clone)]
struct Holder {
    way: Vec<Layer>,
    /// Whether something else may stand in its place, as in `try(module.a[0], var.fallback)`.
    is_mixed: bool,
}

impl Holder {
    fn inside(mut self, layer: Layer) -> Self {
        self.way.insert(0, layer);
        self
    }

    fn mixed_if(self, condition: bool) -> Self {
        Self { is_mixed: self.is_mixed || condition, ..self }
    }

    fn is_collection(&self) -> bool {
        self.way.first() == Some(&Layer::Element)
    }

    /// Any one of its elements or members. `None` if that would be the attribute itself.
    fn element(&self) -> Option<Self> {
        let way = self.way.get(1..).filter(|rest| !rest.is_empty())?.to_vec();
        Some(Self { way, is_mixed: self.is_mixed || !self.is_collection() })
    }
}

struct Flow<'m> {
    module: &'m Module,
    reached: Vec<Sink<'m>>,
    depth: usize,
}

/// Locals that refer to each other in a circle end here.
const MAX_DEPTH: usize = 32;

impl<'m> Flow<'m> {
    fn through_usages(&mut self, definition: &Definition, value: &Holder) {
        for usage in self.module.usages(definition) {
            if !usage.role.is_address() {
                self.through_reference(&usage, value);
            }
        }
    }

    fn through_reference(&mut self, usage: &Usage<'m>, value: &Holder) {
        let (expr, rest) = (usage.reference.expr, usage.reference.rest);
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.lose(usage);
        } else if let Some(value) = self.accessed(usage, rest, value.clone()) {
            self.outwards(usage, expr, &usage.scope.ancestors, value);
        }
        self.depth -= 1;
    }

    fn lose(&mut self, usage: &Usage<'m>) -> Option<Holder> {
        self.reached.push(Sink::Lost(usage.clone()));
        None
    }

    /// `None` once the result no longer holds the attribute.
    fn accessed(
        &mut self,
        usage: &Usage<'m>,
        accesses: &[Access],
        value: Holder,
    ) -> Option<Holder> {
        if let Some((each, rest)) = Access::split_splat(accesses) {
            // A splat takes anything but a list for a list of one.
            let element = if value.is_collection() { value.element()? } else { value };
            let element = self.accessed(usage, each, element)?;
            return self.accessed(usage, rest, element.inside(Layer::Element));
        }
        let Some((first, rest)) = accesses.split_first() else { return Some(value) };
        let value = self.picked(usage, first.fixed_name(), &first.span, &value)?;
        self.accessed(usage, rest, value)
    }

    /// What a key gives, which has a `name` if it is constant.
    fn picked(
        &mut self,
        usage: &Usage<'m>,
        name: Option<&str>,
        span: &Range<usize>,
        value: &Holder,
    ) -> Option<Holder> {
        match (&value.way[..], name) {
            ([Layer::Member(sought), ..], Some(name)) if name != sought => None,
            ([Layer::Member(_)], Some(_)) if !value.is_mixed => {
                self.reached.push(Sink::Read(usage.clone(), span.clone()));
                None
            }
            ([Layer::Member(_), way @ ..], Some(_)) if !way.is_empty() => {
                Some(Holder { way: way.to_vec(), is_mixed: value.is_mixed })
            }
            _ => value.element().or_else(|| self.lose(usage)),
        }
    }

    /// Follows the value of `expr` through the expressions around it.
    fn outwards(&mut self, usage: &Usage<'m>, expr: &'m Expr, around: &[&'m Expr], value: Holder) {
        match around.split_last() {
            Some((&outer, further)) => {
                if let Some(value) = self.within(usage, expr, around, outer, value) {
                    self.outwards(usage, outer, further, value);
                }
            }
            None => self.assigned(usage, &value),
        }
    }

    fn within(
        &mut self,
        usage: &Usage<'m>,
        part: &'m Expr,
        around: &[&'m Expr],
        outer: &'m Expr,
        value: Holder,
    ) -> Option<Holder> {
        let is_it = |other: &Expr| std::ptr::eq(other, part);
        let has_others = |parts: &[Expr]| parts.iter().any(|it| !is_it(it) && !is_empty(it));
        match &outer.form {
            Form::Parenthesized(_) | Form::Template(_) => Some(value),
            Form::Binary(_, operands) if !has_others(&operands[..]) => None,
            Form::Traversal(base, accesses) if is_it(base) => self.accessed(usage, accesses, value),
            Form::Conditional(parts) => Some(value.mixed_if(has_others(&parts[1..]))),
            Form::List(items) => Some(value.mixed_if(has_others(items)).inside(Layer::Element)),
            Form::Object(entries) => {
                let key =
                    entries.iter().find(|(_, own)| is_it(own)).and_then(|(key, _)| key.as_text());
                let value = value.mixed_if(key.is_none());
                Some(value.inside(key.map_or(Layer::Element, |name| Layer::Member(name.into()))))
            }
            Form::Loop(parts) if is_it(&parts.body) && !parts.groups => {
                Some(value.inside(Layer::Element))
            }
            Form::Loop(parts) if is_it(&parts.collection) => {
                let element = value.element().or_else(|| self.lose(usage))?;
                for inside in parts.inside() {
                    self.through_name(usage, &parts.value_name, inside, around, &element);
                }
                None
            }
            Form::Call(function, arguments) => {
                let is_first = arguments.first().is_some_and(is_it);
                match (function.as_str(), &arguments[..]) {
                    ("length" | "can", _) => None,
                    ("keys", _) if value.way.len() > 1 => None,
                    ("sensitive" | "nonsensitive", _) => Some(value),
                    ("try" | "coalesce", _) => Some(value.mixed_if(has_others(arguments))),
                    ("merge" | "concat", _) if value.is_collection() => {
                        Some(value.mixed_if(has_others(arguments)))
                    }
                    ("values" | "tolist" | "toset" | "tomap", _) if value.is_collection() => {
                        Some(value)
                    }
                    ("one" | "element", _) if is_first && value.is_collection() => value.element(),
                    ("lookup", [_, key, fallback @ ..]) if is_first => {
                        let found = self.picked(usage, key.bare().as_text(), &key.span, &value)?;
                        Some(found.mixed_if(has_others(fallback)))
                    }
                    _ => self.lose(usage),
                }
            }
            _ => self.lose(usage),
        }
    }

    /// Follows the variable of a loop or a `dynamic` block, through a part in which it is bound.
    fn through_name(
        &mut self,
        usage: &Usage<'m>,
        name: &str,
        part: &'m Expr,
        around: &[&'m Expr],
        value: &Holder,
    ) {
        let mut found = Vec::new();
        let mut scope = Scope { bound: Vec::new(), ancestors: around.to_vec() };
        scope.walk(part, &mut |expr, scope| {
            let accesses = expr.reference().filter(|(root, _)| *root == name);
            found.extend(accesses.map(|(_, accesses)| (expr, accesses, scope.ancestors.clone())));
        });
        for (expr, accesses, around) in found {
            if let Some(value) = self.accessed(usage, accesses, value.clone()) {
                self.outwards(usage, expr, &around, value);
            }
        }
    }

    /// The value is that of the usage's attribute.
    fn assigned(&mut self, usage: &Usage<'m>, value: &Holder) {
        let (top, name) = (usage.top, usage.attribute.name.as_str());
        let iterator = usage.nested.last().and_then(|block| Some((block, block.iterator()?)));
        match (top.keyword.as_str(), name, value.element()) {
            _ if usage.role != Role::Value => {}
            ("locals", ..) => self.through_usages(&Definition::Local(name.into()), value),
            ("output", "value", _) if !value.is_mixed => {
                let names =
                    top.labels.iter().map(|label| Layer::Member(label.text.as_str().into()));
                self.reached
                    .push(Sink::Output(usage.clone(), names.chain(value.way.clone()).collect()));
            }
            (_, "for_each", Some(element)) if usage.is_in_repetition() => {
                let each = usages_in(usage.file, top).into_iter();
                for each in each.filter(|it| it.reference.subject == Subject::EachValue) {
                    self.through_reference(&each, &element);
                }
            }
            (_, "for_each", Some(element)) if let Some((block, iterator)) = iterator => {
                let entry = element.inside(Layer::Member("value".into()));
                // Whatever is left of it at the end of an argument there is lost.
                let inside = Usage { nested: Vec::new(), attribute: &ARGUMENT, ..usage.clone() };
                for part in block.body.expressions() {
                    self.through_name(&inside, iterator, part, &[], &entry);
                }
            }
            _ => drop(self.lose(usage)),
        }
    }
}

static ARGUMENT: std::sync::LazyLock<crate::syntax::Attribute> = std::sync::LazyLock::new(|| {
    crate::syntax::Attribute::synthetic("", Expr::synthetic(Form::Null))
});

/// `null`, `[]` or `{}`, in which nothing has a name.
fn is_empty(expr: &Expr) -> bool {
    let expr = expr.bare();
    matches!(expr.form, Form::Null | Form::List(_) | Form::Object(_)) && expr.children().is_empty()
}
