//! Rewrites one expression, from the outside in.

use std::ops::Range;

use super::own_row::Own;
use super::{Rewriter, Target};
use crate::edit::Edit;
use crate::refactor::boundary::phrase::operand;
use crate::refactor::convert::index::{Guard, Overrun};
use crate::refactor::convert::snippet::{Source, is_splat, traversal, without_splat};
use crate::semantic::Reference;
use crate::syntax::expr::{Access, By, Expr, Form};
use crate::syntax::parse;

/// Why an expression is not rewritten as things are.
#[derive(Debug)]
pub(super) enum Stop {
    /// It needs more of `each.value` than the block was given.
    NeedsMore,
}

pub(super) type Outcome<T> = Result<T, Stop>;

/// Where an expression stands.
#[derive(Clone)]
pub(super) struct Site<'a> {
    pub rewriter: &'a Rewriter<'a>,
    pub source: Source<'a>,
    /// Where the references start that no loop or `dynamic` block binds.
    references: Vec<usize>,
    /// The converted block that it is in.
    pub own: Option<Own<'a>>,
    /// What the conditionals around it say.
    pub known: Vec<Guard>,
    /// New text for some uses of loop variables.
    pub lookups: Vec<Edit>,
}

/// One item of a collection: `LIST[i]` or `element(LIST, i)`, also after a splat.
pub(super) struct Pick<'e> {
    pub list: Expr,
    pub index: &'e Expr,
    pub overrun: Overrun,
    /// What a splat takes from each item.
    each: &'e [Access],
    after: &'e [Access],
}

impl<'a> Site<'a> {
    pub(super) fn new(
        rewriter: &'a Rewriter<'a>,
        source: Source<'a>,
        references: Vec<usize>,
        own: Option<Own<'a>>,
    ) -> Self {
        Self { rewriter, source, references, own, known: Vec::new(), lookups: Vec::new() }
    }

    /// Rewrites an expression that stands in no block.
    pub(super) fn apart(rewriter: &Rewriter<'_>, text: &str) -> String {
        let rewritten = parse::expression(text).and_then(|expr| {
            let references =
                Reference::all_in(&expr).iter().map(|found| found.expr.span.start).collect();
            Site::new(rewriter, Source::of_text(rewriter.module, text), references, None)
                .text(&expr)
                .ok()
        });
        rewritten.unwrap_or_else(|| text.to_owned())
    }

    pub(super) fn is_reference(&self, expr: &Expr) -> bool {
        expr.reference().is_some() && self.references.contains(&expr.span.start)
    }

    /// The converted block that a reference starts with, and the accesses after its name.
    pub(super) fn target<'e>(&self, expr: &'e Expr) -> Option<(&'a Target<'a>, &'e [Access])> {
        let (name, rest) = expr.declared_name().filter(|_| self.is_reference(expr))?;
        Some((self.rewriter.target(&name)?, rest))
    }

    /// The converted block, if the expression is all of its instances and no more.
    pub(super) fn whole_target(&self, expr: &Expr) -> Option<&'a Target<'a>> {
        self.target(expr.bare()).filter(|(_, rest)| rest.is_empty()).map(|(target, _)| target)
    }

    pub(super) fn assuming(&self, condition: &Expr) -> [Self; 2] {
        [true, false].map(|holds| {
            let mut arm = self.clone();
            arm.known.push(Guard { condition: self.source.snippet(condition), holds });
            arm
        })
    }

    pub(super) fn edits(&self, expr: &Expr) -> Outcome<Vec<Edit>> {
        if let Some(text) = self.replacement(expr)? {
            return Ok(vec![Edit::new(expr.span.clone(), text)]);
        }
        match &expr.form {
            Form::Loop(parts) if let Some(edits) = self.loop_over_instances(parts)? => Ok(edits),
            Form::Conditional(parts) => {
                let [then, otherwise] = self.assuming(&parts[0]);
                Ok([self.edits(&parts[0])?, then.edits(&parts[1])?, otherwise.edits(&parts[2])?]
                    .concat())
            }
            _ => {
                let is_here =
                    |lookup: &&Edit| expr.root().is_some() && lookup.range.start == expr.span.start;
                let mut edits: Vec<Edit> = self.lookups.iter().filter(is_here).cloned().collect();
                for child in expr.children() {
                    edits.extend(self.edits(child)?);
                }
                Ok(edits)
            }
        }
    }

    /// New text for an expression as a whole.
    fn replacement(&self, expr: &Expr) -> Outcome<Option<String>> {
        for pick in picks(expr) {
            let item = match self.whole_target(&pick.list) {
                Some(target) => Some(self.instance(target, &pick)?),
                None => self.own_item(&pick)?,
            };
            if let Some(item) = item {
                let item = item + &self.accesses(pick.each)?;
                let item = if pick.each.iter().any(is_splat) { operand(&item) } else { item };
                return Ok(Some(item + &self.accesses(pick.after)?));
            }
        }
        match self.in_own_terms(expr)? {
            None => self.all_instances(expr),
            text => Ok(text),
        }
    }

    /// The rewritten text of an expression.
    pub(super) fn text(&self, expr: &Expr) -> Outcome<String> {
        Ok(self.spliced(expr.span.clone(), self.edits(expr)?))
    }

    /// The rewritten text of a run of accesses.
    pub(super) fn accesses(&self, accesses: &[Access]) -> Outcome<String> {
        let (Some(first), Some(last)) = (accesses.first(), accesses.last()) else {
            return Ok(String::new());
        };
        let edits = accesses.iter().filter_map(Access::as_index).map(|index| self.edits(index));
        Ok(self
            .spliced(first.span.start..last.span.end, edits.collect::<Outcome<Vec<_>>>()?.concat()))
    }

    fn spliced(&self, span: Range<usize>, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|edit| edit.range.start);
        let (mut text, mut done) = (String::new(), span.start);
        for edit in edits {
            text += &(self.source.native(done..edit.range.start) + &edit.text);
            done = edit.range.end;
        }
        text + &self.source.native(done..span.end)
    }
}

/// The ways in which an expression picks one item of something, the innermost first.
fn picks(expr: &Expr) -> Vec<Pick<'_>> {
    if let Form::Call(function, arguments) = &expr.form
        && let ("element", [list, index]) = (function.as_str(), &arguments[..])
    {
        let (base, accesses) = traversal(list.bare());
        let (list, each) = without_splat(base, accesses);
        return vec![Pick { list, index, overrun: Overrun::WrapsAround, each, after: &[] }];
    }
    let (base, accesses) = traversal(expr);
    // After `[*]` an index applies to each item, and not to the list.
    let outside_splats = accesses.iter().take_while(|access| !matches!(access.by, By::Splat));
    outside_splats
        .enumerate()
        .filter_map(|(at, access)| {
            let (index, (list, each)) = (access.as_index()?, without_splat(base, &accesses[..at]));
            Some(Pick { list, index, overrun: Overrun::Fails, each, after: &accesses[at + 1..] })
        })
        .collect()
}
