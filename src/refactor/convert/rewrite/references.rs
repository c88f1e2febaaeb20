//! Rewrites expressions. A counted block was a list in the order of its indexes, and becomes a
//! map in the order of its keys, so each use as a list spells the old order out.

use std::ops::Range;

use super::{Edits, Member, Site, Stop};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::{Edit, splice};
use crate::syntax::expr::{Access, By, Expr, Form, Loop};

impl<'a> Site<'a> {
    pub(super) fn expr(&self, expr: &'a Expr) -> Edits {
        if let Some(edits) = self.own_item(expr)? {
            return Ok(edits);
        }
        if let Some((member, rest)) = self.target(expr) {
            return self.reference(expr, member, rest);
        }
        let mut edits = Vec::new();
        let binding =
            expr.root().and_then(|root| self.bound.iter().rfind(|(name, _)| *name == root));
        match (&expr.form, binding, self.own) {
            (_, Some((name, Some(instance))), _) => {
                edits.push(Edit::new(expr.span.start..expr.span.start + name.len(), instance));
            }
            (Form::Traversal(..), None, Some(own)) if expr.is_count_index() => {
                return self.own_index(expr, own);
            }
            (Form::Loop(parts), ..) => return self.in_loop(parts),
            (Form::Call(function, arguments), ..) if function == "length" => {
                if let [whole] = &arguments[..]
                    && self.target(whole).is_some_and(|(_, rest)| rest.is_empty())
                {
                    return Ok(edits);
                }
            }
            _ => {}
        }
        for child in expr.children() {
            edits.extend(self.expr(child)?);
        }
        Ok(edits)
    }

    /// `each`, unless something here goes by that name.
    fn each(
        &self,
        own: Member<'_>,
        span: &Range<usize>,
        text: impl Into<String>,
    ) -> Result<Edit, Stop> {
        if self.is_bound("each") {
            return Err(self.refuse(own, span, "a loop here hides `each`"));
        }
        Ok(Edit::new(span.clone(), text))
    }

    fn own_index(&self, index: &Expr, own: Member<'a>) -> Edits {
        let message = format!(
            "{} still depends on the list's order: this was count.index, and keeps its value",
            own.name
        );
        let note =
            Diagnostic::new(Code::OrderDependent, message).at(self.file.locate(index.span.clone()));
        self.notes.borrow_mut().push(
            note.help("write the value into the list's items, and the order no longer matters"),
        );
        Ok(vec![self.each(own, &index.span, self.phrases(own, &index.span)?.own_index())?])
    }

    /// What picks this instance's own element: `X[count.index]`, `element(X, count.index)`.
    fn own_item(&self, expr: &'a Expr) -> Result<Option<Vec<Edit>>, Stop> {
        let Some(own) = self.own else { return Ok(None) };
        if let Form::Call(function, arguments) = &expr.form
            && let ("element", [list, index]) = (function.as_str(), &arguments[..])
            && self.is_own_index(index, own)
        {
            let (base, accesses) = split(list.bare());
            return self
                .element_of(base, accesses, own)?
                .map(|text| Ok(vec![self.each(own, &expr.span, text)?]))
                .transpose();
        }
        let (base, accesses) = split(expr);
        let is_own =
            |access: &Access| access.as_index().is_some_and(|index| self.is_own_index(index, own));
        // After `[*]` an index applies to each element, not to the list.
        let mut outside_splats =
            accesses.iter().take_while(|access| !matches!(access.by, By::Splat));
        let Some(at) = outside_splats.position(is_own) else { return Ok(None) };
        let Some(text) = self.element_of(base, &accesses[..at], own)? else { return Ok(None) };
        let mut edits = self.indexes(&accesses[at + 1..])?;
        edits.push(self.each(own, &(expr.span.start..accesses[at].span.end), text)?);
        Ok(Some(edits))
    }

    /// This instance's element of `base` with `accesses`, if that is its list or a block over it.
    fn element_of(
        &self,
        base: &'a Expr,
        accesses: &'a [Access],
        own: Member<'a>,
    ) -> Result<Option<String>, Stop> {
        let splat =
            accesses.iter().position(|access| matches!(access.by, By::Splat | By::LegacySplat));
        let is_list = |accesses: &[Access]| {
            let whole = match accesses {
                [] => base.clone(),
                _ => Expr::synthetic(Form::Traversal(Box::new(base.clone()), accesses.to_vec())),
            };
            let is_hidden =
                whole.references().iter().filter_map(|r| r.root()).any(|root| self.is_bound(root));
            let is_list =
                !is_hidden && self.module.is_same_list((self.file, &whole), own.listed.list);
            let block = self.target(&whole).filter(|(member, rest)| {
                rest.is_empty() && member.family.group.number == own.family.group.number
            });
            (is_list, block.map(|(member, _)| member))
        };
        let cuts = [Some(accesses.len()), splat].into_iter().flatten();
        for (head, tail) in cuts.map(|cut| accesses.split_at(cut)) {
            let (each, after) = Access::split_splat(tail).unwrap_or_default();
            let element = match is_list(head) {
                _ if !after.is_empty() => continue,
                (true, _) => self.phrases(own, &base.span)?.own_item().to_owned(),
                (_, Some(member)) => format!("{}[each.key]", member.name),
                _ => continue,
            };
            return Ok(Some(element + &self.spelled(each)?));
        }
        Ok(None)
    }

    fn indexes(&self, accesses: &'a [Access]) -> Edits {
        let edits = accesses.iter().filter_map(Access::as_index).map(|index| self.expr(index));
        Ok(edits.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// The rewritten text of a run of accesses.
    fn spelled(&self, accesses: &'a [Access]) -> Result<String, Stop> {
        let (Some(first), Some(last)) = (accesses.first(), accesses.last()) else {
            return Ok(String::new());
        };
        Ok(splice(&self.file.text, first.span.start..last.span.end, self.indexes(accesses)?)?)
    }

    fn reference(&self, expr: &'a Expr, member: Member<'a>, rest: &'a [Access]) -> Edits {
        let phrases = self.phrases(member, &expr.span)?;
        if let Some((access, index)) =
            rest.first().and_then(|access| Some((access, access.as_index()?)))
        {
            let index = match index.as_index() {
                Some(number) => number.to_string(),
                None => self.text(index)?,
            };
            let mut edits = self.indexes(&rest[1..])?;
            edits.push(Edit::new(access.span.clone(), format!("[{}]", phrases.key_at(&index))));
            return Ok(edits);
        }
        let (each, after) = match Access::split_splat(rest) {
            Some(parts) => parts,
            None if rest.is_empty() => (rest, rest),
            None => {
                return Err(self.refuse(
                    member,
                    &expr.span,
                    "this reads an attribute of all its instances at once",
                ));
            }
        };
        let list = phrases.in_order(&member.name.to_string(), &self.spelled(each)?);
        Ok(vec![Edit::new(expr.span.clone(), list + &self.spelled(after)?)])
    }

    fn in_loop(&self, parts: &'a Loop) -> Edits {
        let over = self
            .target(&parts.collection)
            .filter(|(_, rest)| rest.is_empty())
            .map(|(member, _)| member);
        let ignores_order = parts.key_name.is_none() && parts.new_key.is_some() && !parts.groups;
        let (mut edits, instance) = match over {
            Some(_) if ignores_order => (Vec::new(), None),
            // The loop runs over the list, with the same indexes, and looks each instance up.
            Some(member) if member.listed.guards.is_empty() && !self.rebinds(parts, member) => {
                let phrases = self.phrases(member, &parts.collection.span)?;
                let instance = format!("{}[{}]", member.name, phrases.form.of(&parts.value_name));
                (vec![Edit::new(parts.collection.span.clone(), phrases.list)], Some(instance))
            }
            _ => (self.expr(&parts.collection)?, None),
        };
        let mut inside = self.clone();
        inside.bound.extend(parts.key_name.as_deref().map(|name| (name, None)));
        inside.bound.push((&parts.value_name, instance));
        for part in parts.inside() {
            edits.extend(inside.expr(part)?);
        }
        Ok(edits)
    }

    /// Whether a loop, or one inside it, binds the first word of the block's name.
    fn rebinds(&self, parts: &Loop, member: Member<'_>) -> bool {
        fn binds(expr: &Expr, word: &str) -> bool {
            matches!(&expr.form, Form::Loop(parts) if parts.names().any(|name| name == word))
                || expr.children().into_iter().any(|child| binds(child, word))
        }
        let name = member.name.to_string();
        let word = name.split('.').next().unwrap_or_default();
        self.is_bound(word)
            || parts.names().any(|name| name == word)
            || parts.inside().any(|part| binds(part, word))
    }
}

fn split(expr: &Expr) -> (&Expr, &[Access]) {
    match &expr.form {
        Form::Traversal(base, accesses) => (base, accesses),
        _ => (expr, &[]),
    }
}
