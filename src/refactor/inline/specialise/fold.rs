//! Simplifies one expression by what a call makes known, and leaves the rest as it is written.

use std::ptr;

use super::constants::{Constants, ExprPlace};
use crate::edit::Edit;
use crate::refactor::boundary::literal::{is_nothing, literal};
use crate::refactor::boundary::substitution::is_short;
use crate::semantic::eval::{Type, Value};
use crate::semantic::{CollectionKind, Demand, Marked, free_names};
use crate::syntax::expr::{BinaryOperator, Expr, Form, Loop};
use crate::syntax::make::{self, Fragment, Precedence, SourceText};

pub(super) struct Folder<'a, 'e> {
    constants: &'a Constants<'a>,
    source: SourceText<'e>,
    at: ExprPlace<'e>,
    /// In `count` and `for_each`, where a mark on the value has no effect on any object.
    drops_marks: bool,
    /// How many references the result has so far. What has none is worked out in full.
    references: usize,
}

impl<'a, 'e> Folder<'a, 'e> {
    pub(super) fn new(
        constants: &'a Constants<'a>,
        source: SourceText<'e>,
        at: ExprPlace<'e>,
        drops_marks: bool,
    ) -> Self {
        Self { constants, source, at, drops_marks, references: 0 }
    }

    /// `None` if it stays as it is.
    pub(super) fn fold(&mut self, expr: &'e Expr, demand: Demand) -> Option<Fragment> {
        if free_names(expr).is_empty() {
            return None;
        }
        let (decided, reference) =
            (self.constants.decided(&self.at, expr), self.at.reference(expr));
        let sensitivity = decided.as_ref().map_or(Marked::Nowhere, |_| self.sensitivity(expr));
        let written = decided
            .as_ref()
            .filter(|_| sensitivity != Marked::Partly)
            .and_then(|value| literal(value, demand));
        // A name says more than its value, unless that is the likes of `true` or `[]`.
        let needs_no_name = |written: &&Fragment| {
            decided.as_ref().is_some_and(is_trivial)
                || (reference.as_ref().is_some_and(|own| self.constants.is_in_place(own))
                    && is_short(written))
        };
        let is_constructor = matches!(expr.form, Form::List(_) | Form::Object(_));
        if let Some(written) = written.as_ref().filter(needs_no_name) {
            return Some(marked(written.clone(), sensitivity));
        }
        let before = self.references;
        self.references += usize::from(reference.is_some());
        let reduced =
            self.simplified(expr, demand).or_else(|| self.with_parts_folded(expr, demand));
        let is_better = |written: &Fragment| {
            let is_shorter = reduced
                .as_ref()
                .is_some_and(|reduced| written.text().len() <= reduced.text().len());
            self.references == before
                && !is_constructor
                && !written.text().contains('\\')
                && (is_short(written) || is_shorter)
        };
        written.filter(is_better).map(|written| marked(written, sensitivity)).or(reduced)
    }

    fn folded(&mut self, expr: &'e Expr, demand: Demand) -> Fragment {
        self.fold(expr, demand).unwrap_or_else(|| self.source.fragment(expr))
    }

    fn sensitivity(&self, expr: &Expr) -> Marked {
        if self.drops_marks { Marked::Nowhere } else { self.constants.sensitivity(&self.at, expr) }
    }

    fn with_parts_folded(&mut self, expr: &'e Expr, demand: Demand) -> Option<Fragment> {
        let edits = self.edits_inside(expr, demand, None);
        (!edits.is_empty()).then(|| self.source.edited(expr, edits))
    }

    /// The part that is `spared` stays as it is.
    fn edits_inside(&mut self, expr: &'e Expr, demand: Demand, spared: Option<&Expr>) -> Vec<Edit> {
        let (outer_names, mut edits) = (self.at.bound.len(), Vec::new());
        let is_directive = |expr: &Expr| self.source.slice(expr.span.clone()).starts_with("%{");
        let (is_template, within_directive) =
            (matches!(&expr.form, Form::Template(parts) if parts.len() > 1), is_directive(expr));
        for part in expr.children() {
            let asked = demand.of_part(expr, part);
            // The text between `%{ if }` and `%{ endif }` is no expression that another could replace.
            let is_raw = self.source.slice(part.span.clone()).starts_with("%{")
                || matches!(part.form, Form::Spread(_))
                || (within_directive
                    && matches!(expr.form, Form::Conditional(_) | Form::Loop(_))
                    && matches!(part.form, Form::Template(_)));
            if spared.is_some_and(|spared| ptr::eq(spared, part)) {
                self.references += 1;
            } else if is_raw {
                edits.extend(self.edits_inside(part, asked, None));
            } else if let Some(new) = self.fold(part, asked) {
                let is_scalar =
                    new.text().parse::<f64>().is_ok() || new.text().parse::<bool>().is_ok();
                let new = if is_template && is_scalar { make::string(new.text()) } else { new };
                edits.push(self.source.replace(part, Some(expr), &new));
            }
            if let Form::Loop(parts) = &expr.form
                && ptr::eq(part, &raw const parts.collection)
            {
                self.at.bound.extend(parts.names());
            }
        }
        self.at.bound.truncate(outer_names);
        edits
    }

    /// A shorter expression for one that is known in part.
    fn simplified(&mut self, expr: &'e Expr, demand: Demand) -> Option<Fragment> {
        match &expr.form {
            Form::Parenthesized(inner) => {
                let new = self.folded(inner, demand);
                let is_same = new == self.source.fragment(inner);
                Some(if is_same { self.source.fragment(expr) } else { new.at(Precedence::Unary) })
            }
            Form::Template(parts) if let [only] = &parts[..] => {
                let new = self.folded(only, demand);
                Some(if new == self.source.fragment(only) {
                    self.source.fragment(expr)
                } else {
                    new
                })
            }
            Form::Conditional(parts) => self.conditional(expr, parts, demand),
            Form::Binary(operator @ (BinaryOperator::And | BinaryOperator::Or), sides) => {
                let is_neutral = |side: &Expr| {
                    self.as_bool(side) == Some(*operator == BinaryOperator::And)
                        && self.sensitivity(side) == Marked::Nowhere
                };
                let other = &sides[1 - sides.iter().position(is_neutral)?];
                let is_bool = demand == Demand::Converted
                    || self.constants.type_of(&self.at, other) == Type::Bool;
                let other = self.folded(other, Demand::Converted);
                Some(if is_bool { other } else { make::call("tobool", [&other]) })
            }
            Form::Call(function, arguments)
                if let ("compact", [Expr { form: Form::List(items), .. }]) =
                    (&**function, &arguments[..]) =>
            {
                self.compacted(items)
            }
            Form::Call(function, arguments) => self.call(expr, function, arguments, demand),
            Form::Loop(parts) => self.filtered(expr, parts, demand),
            _ => None,
        }
    }

    fn as_bool(&self, condition: &Expr) -> Option<bool> {
        self.constants.decided(&self.at, condition)?.text()?.parse().ok()
    }

    /// The arm that is not taken has a say in the type and the marks of the other.
    fn conditional(
        &mut self,
        expr: &'e Expr,
        [condition, then, otherwise]: &'e [Expr; 3],
        demand: Demand,
    ) -> Option<Fragment> {
        let (taken, other) =
            if self.as_bool(condition)? { (then, otherwise) } else { (otherwise, then) };
        let marks = self.sensitivity(condition).max(self.sensitivity(other));
        let Some(function) =
            self.conversion(taken, other, demand).filter(|_| marks != Marked::Partly)
        else {
            // The condition keeps its names, so that it does not read `true ? a : b`.
            let edits = self.edits_inside(expr, demand, Some(condition));
            return Some(self.source.edited(expr, edits));
        };
        let value = self.folded(taken, demand.of_part(expr, taken));
        let value =
            function.map_or_else(|| value.clone(), |function| make::call(function, [&value]));
        Some(if self.sensitivity(taken) == Marked::Wholly { value } else { marked(value, marks) })
    }

    /// The function, if any is needed, that does to one arm what the other would. `None` if that
    /// cannot be told.
    #[expect(clippy::option_option, reason = "unknown, nothing, or a function")]
    fn conversion(
        &self,
        taken: &Expr,
        other: &Expr,
        demand: Demand,
    ) -> Option<Option<&'static str>> {
        let [ours, theirs] = [taken, other].map(|arm| self.constants.type_of(&self.at, arm));
        let is_untyped = theirs == Type::Any
            || (self.constants.fails(&self.at, other)
                && matches!(other.bare().form, Form::Traversal(..) | Form::Call(..)));
        let is_empty = match &theirs {
            Type::Tuple(items) => items.is_empty(),
            Type::Object(fields) => fields.is_empty(),
            _ => false,
        };
        let kind =
            CollectionKind::of_type(&ours).or(self.constants.module().collection_kind(taken));
        let is_single = matches!(&taken.bare().form, Form::List(items) if items.len() == 1);
        Some(match (&ours, &theirs) {
            _ if is_untyped
                || demand == Demand::Converted
                || (ours == theirs && ours.is_exact()) =>
            {
                None
            }
            (Type::String, _) => None,
            (_, Type::String) => Some("tostring"),
            (Type::List(_) | Type::Set(_) | Type::Map(_), _) if is_empty => None,
            _ if !is_empty || (demand == Demand::Exact && !is_single) => return None,
            _ if (is_single && demand < Demand::Exact) || kind == Some(CollectionKind::Set) => None,
            (_, Type::Object(_)) => Some("tomap"),
            _ if kind == Some(CollectionKind::List) => Some("tolist"),
            _ => return None,
        })
    }

    /// Leaves out the arguments that have no effect.
    fn call(
        &mut self,
        expr: &'e Expr,
        function: &str,
        arguments: &'e [Expr],
        demand: Demand,
    ) -> Option<Fragment> {
        let (constants, at) = (self.constants, self.at.clone());
        let nothing = |argument: &Expr| {
            let value = constants.decided(&at, argument).filter(|_| demand < Demand::Exact);
            value.filter(|value| is_trivial(value) && self.sensitivity(argument) == Marked::Nowhere)
        };
        let is_idle = |argument: &Expr| match function {
            "try" => constants.fails(&at, argument),
            "merge" => nothing(argument).is_some_and(|value| is_nothing(&value)),
            "concat" | "coalescelist" => {
                nothing(argument).is_some_and(|value| is_nothing(&value) && !value.is_null())
            }
            "coalesce" => nothing(argument)
                .is_some_and(|value| value.is_null() || value.text().as_deref() == Some("")),
            _ => false,
        };
        if let ("lookup", [map, _, default]) = (function, arguments)
            && nothing(map).is_some_and(|map| is_nothing(&map) && !map.is_null())
        {
            return Some(self.folded(default, demand));
        }
        let mut left: Vec<_> = arguments.iter().filter(|argument| !is_idle(argument)).collect();
        let is_decisive = |argument: &&Expr| {
            let value = constants.decided(&at, argument);
            value.is_some_and(|value| {
                function == "try"
                    || (function.starts_with("coalesce")
                        && demand == Demand::Converted
                        && !is_trivial(&value))
            })
        };
        let decisive = left.iter().position(is_decisive);
        left.truncate(decisive.map_or(left.len(), |at| at + 1));
        let loses_mark =
            function != "try" && decisive.is_some() && self.sensitivity(expr) != Marked::Nowhere;
        if left.is_empty()
            || left.len() == arguments.len()
            || loses_mark
            || arguments.iter().any(|own| matches!(own.form, Form::Spread(_)))
        {
            return None;
        }
        let is_result = |only: &Expr| match function {
            "try" => true,
            "merge" => !constants.may_be_null(only),
            "concat" => {
                constants.module().collection_kind(only) == Some(CollectionKind::List)
                    && !constants.may_be_null(only)
            }
            _ => {
                decisive.is_some()
                    || (matches!(constants.module().follow(only).form, Form::Template(_))
                        && !constants.may_be_null(only)
                        && has_text(constants.module().follow(only)))
            }
        };
        if let [only] = left[..]
            && is_result(only)
        {
            return Some(self.folded(only, demand));
        }
        let left: Vec<_> =
            left.into_iter().map(|own| self.folded(own, demand.of_part(expr, own))).collect();
        let is_tall = arguments.first().is_some_and(|first| {
            self.source.slice(expr.span.start..first.span.start).contains('\n')
        });
        Some(if is_tall && left.len() > 1 {
            make::tall_call(function, &left)
        } else {
            make::call(function, &left)
        })
    }

    /// `compact([…])` without the items that it is sure to take out.
    fn compacted(&mut self, items: &'e [Expr]) -> Option<Fragment> {
        let is_blank = |item: &&Expr| {
            let value = self.constants.decided(&self.at, item);
            value.is_some_and(|value| value.is_null() || value.text().as_deref() == Some(""))
                && self.sensitivity(item) == Marked::Nowhere
        };
        let (blank, left): (Vec<_>, Vec<_>) = items.iter().partition(is_blank);
        (!blank.is_empty()).then(|| {
            let left: Vec<_> =
                left.into_iter().map(|item| self.folded(item, Demand::Converted)).collect();
            make::call("compact", [&make::list(&left)])
        })
    }

    /// A loop whose `if` is the same for all elements.
    fn filtered(&mut self, expr: &'e Expr, parts: &'e Loop, demand: Demand) -> Option<Fragment> {
        let (filter, outer_names) = (parts.filter.as_ref()?, self.at.bound.len());
        self.at.bound.extend(parts.names());
        let holds = self.as_bool(filter).filter(|_| self.sensitivity(expr) == Marked::Nowhere);
        self.at.bound.truncate(outer_names);
        if !holds? {
            return Some(if parts.new_key.is_some() { make::object([]) } else { make::list([]) });
        }
        let is_name = |part: Option<&Expr>, name: Option<&str>| matches!(part.map(|part| &part.form), Some(Form::Variable(own)) if Some(&**own) == name);
        let is_copy = is_name(parts.new_key.as_ref(), parts.key_name.as_deref())
            && is_name(Some(&parts.body), Some(&parts.value_name))
            && !parts.groups
            && self.constants.module().collection_kind(&parts.collection)
                == Some(CollectionKind::Map);
        if is_copy && demand < Demand::Exact {
            return Some(self.folded(&parts.collection, demand.of_part(expr, &parts.collection)));
        }
        let mut edits = self.edits_inside(expr, demand, Some(filter));
        self.references -= 1;
        let dots = if parts.groups { "..." } else { "" };
        edits.push(Edit::new(parts.body.span.end..filter.span.end, dots));
        Some(self.source.edited(expr, edits))
    }
}

/// The likes of `true`, `null`, `""` and `[]`.
fn is_trivial(value: &Value) -> bool {
    is_nothing(value)
        || matches!(value, Value::Bool(_))
        || value.text().is_some_and(|text| text.is_empty())
}

fn has_text(template: &Expr) -> bool {
    template.children().iter().any(|part| part.as_text().is_some_and(|text| !text.is_empty()))
}

fn marked(value: Fragment, sensitivity: Marked) -> Fragment {
    if sensitivity == Marked::Wholly { make::call("sensitive", [&value]) } else { value }
}
