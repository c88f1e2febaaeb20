//! A `for_each` whose keys are positions in a list, and so shift as the indexes of `count` do.

use super::{CollectionKind, Content, Declaration, Module, Returns, Signature};
use crate::syntax::File;
use crate::syntax::expr::{Expr, Form, Loop};

type IsList<'f> = &'f dyn Fn(&File, &Expr) -> bool;

impl Module {
    /// The expression that makes the keys of a block from positions, if one does.
    pub(crate) fn positional_key<'m>(
        &'m self,
        block: Declaration<'m>,
    ) -> Option<(&'m File, &'m Expr)> {
        self.positional_key_with(block, &|_, _| false)
    }

    /// The same where more is known of the collections that have no type.
    pub(crate) fn positional_key_with<'m>(
        &'m self,
        block: Declaration<'m>,
        is_list: IsList<'_>,
    ) -> Option<(&'m File, &'m Expr)> {
        // Locals can refer to each other in a circle.
        const MAX_DEPTH: usize = 8;
        let (file, for_each) = block.body.attribute("for_each")?;
        self.positional_key_in(file, &for_each.value, is_list, MAX_DEPTH)
    }

    /// `LIST`, for `range(length(LIST))`.
    fn indexed_by_range<'m>(&'m self, positions: &'m Expr) -> Option<&'m Expr> {
        self.follow(self.follow(positions).call("range")?.last()?).call("length")?.first()
    }

    fn positional_key_in<'m>(
        &'m self,
        file: &'m File,
        expr: &'m Expr,
        is_list: IsList<'_>,
        depth: usize,
    ) -> Option<(&'m File, &'m Expr)> {
        let ((file, expr), depth) = (self.resolve(file, expr), depth.checked_sub(1)?);
        let inside = |parts: &'m [Expr]| {
            parts.iter().find_map(|part| self.positional_key_in(file, part, is_list, depth))
        };
        match &expr.form {
            Form::Loop(parts) => {
                let key = parts.new_key.as_ref().unwrap_or(&parts.body);
                shows(key, self.position_in(file, parts, is_list)?).then_some((file, key))
            }
            Form::Conditional(parts) => inside(&parts[1..]),
            Form::Call(function, arguments) if function == "zipmap" => {
                let by_range = self.indexed_by_range(arguments.first()?).map(|_| (file, expr));
                by_range.or_else(|| inside(&arguments[..1]))
            }
            Form::Call(function, arguments) => {
                let signature = Signature::of(function);
                let is_keyed = matches!(signature.returns, Returns::Set | Returns::Map);
                inside(signature.passed_on(arguments)).filter(|_| is_keyed)
            }
            _ => None,
        }
    }

    /// The variable of a loop that holds a position in a list.
    fn position_in<'e>(
        &self,
        file: &File,
        parts: &'e Loop,
        is_list: IsList<'_>,
    ) -> Option<&'e str> {
        if self.indexed_by_range(&parts.collection).is_some() {
            return Some(&parts.value_name);
        }
        let kind = self.collection_kind(&parts.collection);
        let is_list =
            kind.map_or_else(|| is_list(file, &parts.collection), |it| it == CollectionKind::List);
        parts.key_name.as_deref().filter(|_| is_list)
    }
}

/// Whether a variable's value always ends up in the result, rather than picking an element or
/// standing in as a fallback.
fn shows(expr: &Expr, variable: &str) -> bool {
    match &expr.form {
        Form::Variable(name) => name == variable,
        Form::Call(function, arguments)
            if matches!(
                Signature::of(function).content,
                Content::OneItem | Content::OneArgument
            ) =>
        {
            arguments.first().is_some_and(|first| shows(first, variable))
        }
        Form::Traversal(..) | Form::Conditional(_) | Form::Loop(_) => false,
        _ => expr.children().into_iter().any(|child| shows(child, variable)),
    }
}
