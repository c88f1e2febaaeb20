//! What code does with the key itself. It may compare it or look it up, but not make it a value.

use super::{KeyRename, lookup};
use crate::refactor::Refusal;
use crate::refactor::mv::literals::{KeySource, KeyedValue, sources};
use crate::semantic::Reference;
use crate::syntax::File;
use crate::syntax::expr::{BinaryOperator, Expr, Form};

impl<'c> KeyRename<'c, '_> {
    pub(super) fn rename_around_variable(
        &mut self,
        file: &'c File,
        name: &str,
        parent: Option<&'c Expr>,
        expr: &'c Expr,
    ) -> Result<(), Refusal> {
        match &expr.form {
            Form::Variable(own) if own == name => self.rename_around(file, parent, expr),
            Form::Loop(inner) if inner.names().any(|own| own == name) => {
                self.rename_around_variable(file, name, Some(expr), &inner.collection)
            }
            _ => (expr.children().into_iter())
                .try_for_each(|child| self.rename_around_variable(file, name, Some(expr), child)),
        }
    }

    /// `key` evaluates to the key.
    pub(super) fn rename_around(
        &mut self,
        file: &'c File,
        parent: Option<&'c Expr>,
        key: &'c Expr,
    ) -> Result<(), Refusal> {
        let is_key = |expr: &Expr| std::ptr::eq(expr, key);
        let collection = match parent.map(|parent| (parent, &parent.form)) {
            Some((_, Form::Binary(BinaryOperator::Eq | BinaryOperator::NotEq, sides))) => {
                sides.iter().find(|side| !is_key(side))
            }
            Some((parent, Form::Call(..))) => {
                lookup(parent).filter(|arguments| is_key(&arguments[1])).map(|it| &it[0])
            }
            Some((parent, Form::Traversal(_, accesses))) => {
                let at = accesses.iter().position(|access| access.as_index().is_some_and(is_key));
                let keyed = Reference::of(parent).zip(at).and_then(|(reference, at)| {
                    KeyedValue::named(
                        &reference,
                        at.checked_sub(accesses.len() - reference.rest.len())?,
                    )
                });
                let Some((file, value)) = keyed.as_ref().and_then(|it| it.value(self.module))
                else {
                    return Err(self.refuse(file, parent, "the key is looked up in this as well"));
                };
                self.reached.extend(keyed);
                return self.rename_in_written(file, value);
            }
            _ => None,
        };
        match collection {
            Some(collection) => self.rename_in_written(file, collection),
            None => {
                Err(self.refuse(file, key, "the key is also used as a value, which would change"))
            }
        }
    }

    /// A collection that the key is held against, and so has to be known in full.
    fn rename_in_written(&mut self, file: &'c File, collection: &'c Expr) -> Result<(), Refusal> {
        for source in sources(self.module, file, collection) {
            match source {
                KeySource::Computed(file, expr) => {
                    return Err(self.refuse(file, expr, "this could still hold the old key"));
                }
                KeySource::Entry(file, key) | KeySource::Item(file, key) => {
                    _ = self.is_old(file, key)?;
                }
                KeySource::Named(_) | KeySource::Loop(..) => {}
            }
        }
        self.rename_in(file, collection).map(drop)
    }
}
