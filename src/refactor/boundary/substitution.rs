//! Putting a value in the place of a reference, without changing what either means.

use std::ops::Range;

use indexmap::IndexSet;

use super::check_known;
use crate::address::Kind;
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::semantic::{Module, Reference, Role, Usage};
use crate::syntax::expr::{Access, Expr, Form};
use crate::syntax::make::{Fragment, Precedence, SourceText};

/// Longer expressions get a name.
pub(crate) const SHORT: usize = 48;

pub(crate) fn is_short(value: &Fragment) -> bool {
    value.text().len() <= SHORT && !value.text().contains('\n')
}

/// Puts a value in the place of a reference's name and of the first `taken` accesses after it.
pub(crate) fn substitute(
    usage: &Usage<'_>,
    taken: usize,
    value: &Fragment,
) -> Result<Edit, Refusal> {
    check_replaceable(usage, value)?;
    let reference = &usage.reference;
    if usage.role == Role::DependsOn {
        return Ok(replace_entry(usage, &dependencies_of(value)));
    }
    if taken == reference.rest.len() {
        let parent = usage.scope.ancestors.last().copied();
        return Ok(SourceText::of(usage.file).replace(reference.expr, parent, value));
    }
    let name = reference.span();
    let end = reference.rest[..taken].last().map_or(name.end, |last| last.span.end);
    Ok(Edit::new(name.start..end, value.at(Precedence::Term).text()))
}

/// Refuses a value that a loop around the usage would give another meaning.
pub(crate) fn check_replaceable(usage: &Usage<'_>, value: &Fragment) -> Result<(), Refusal> {
    check_known(usage)?;
    let expr = tree(value)?;
    let Some(root) = hidden_name(usage, &expr) else { return Ok(()) };
    let message = format!("a loop here calls its element `{root}`, which hides {value}");
    let location = usage.file.locate(usage.reference.span());
    let help = "give the element another name first";
    Err(Diagnostic::refusal(Reason::Shadowed, message).at(location).help(help).into())
}

pub(crate) fn tree(value: &Fragment) -> Result<Expr, Refusal> {
    value.expr().ok_or_else(|| Refusal::invalid(format!("{value} is no expression")))
}

fn hidden_name<'e>(usage: &Usage<'_>, value: &'e Expr) -> Option<&'e str> {
    let mut roots = Reference::all_in(value).into_iter().filter_map(|found| found.expr.root());
    roots.find(|root| usage.scope.binds(root))
}

/// A value that a variable or an output held, and the usages that read it there.
pub(crate) struct ValueAtUsages<'a> {
    pub value: &'a Fragment,
    pub may_fail: bool,
    /// The module of the usages.
    pub module: &'a Module,
    /// Each with the number of accesses that are a part of the name, such as that of an output.
    pub usages: Vec<(&'a Usage<'a>, usize)>,
}

impl ValueAtUsages<'_> {
    /// Whether the value needs no local: it reads well at each usage, and means the same there.
    pub(crate) fn fits_in_place(&self) -> bool {
        let Some(expr) = self.value.expr() else { return false };
        let is_all_there_is = |&(usage, taken): &(&Usage<'_>, usize)| {
            usage.scope.ancestors.is_empty()
                && usage.reference.rest.len() == taken
                && !usage.file.is_json()
                && !usage.is_in_repetition()
        };
        let reads_well = match &self.usages[..] {
            _ if expr.reference().is_some() && !self.value.text().contains('\n') => true,
            [only] => (is_short(self.value) || is_all_there_is(only)) && !is_new_each_time(&expr),
            _ => false,
        };
        // A variable or an output is evaluated whether anything reads it or not.
        let still_fails = |(usage, _): &(&Usage<'_>, usize)| self.module.always_evaluates(usage);
        reads_well
            && (!self.may_fail || self.usages.iter().any(still_fails))
            && self.usages.iter().all(|&(usage, taken)| self.may_stand_at(usage, taken, &expr))
    }

    fn may_stand_at(&self, usage: &Usage<'_>, taken: usize, value: &Expr) -> bool {
        let references = Reference::all_in(value);
        let names =
            |kind| references.iter().any(|found| found.block().is_some_and(|b| b.kind == kind));
        let is_plain_place = |around: &&Expr| {
            matches!(around.form, Form::List(_) | Form::Object(_) | Form::Template(_))
        };
        let goes_on = usage.reference.rest.len() > taken;
        let is_name = Reference::of(value).is_some_and(|found| found.block().is_none());
        let keyword = usage.owner().keyword.as_str();
        match () {
            () if hidden_name(usage, value).is_some() => false,
            // A read waits for a resource that it names itself, but behind a name in `depends_on`
            // for all that the resource waits for.
            () if usage.role == Role::DependsOn => is_name || !matches!(keyword, "data" | "module"),
            () if keyword == "data" && names(Kind::Managed) => false,
            // The engine checks the attributes of a resource even inside `try`.
            () if usage.is_in_try() && (self.may_fail || (goes_on && !is_name)) => false,
            // `true ? a : b` is no code to review, and a condition has to refer to something.
            () if references.is_empty() => {
                !goes_on
                    && usage.attribute.name != "condition"
                    && usage.scope.ancestors.iter().all(is_plain_place)
            }
            () => true,
        }
    }
}

fn is_new_each_time(expr: &Expr) -> bool {
    ["uuid", "timestamp", "bcrypt"].iter().any(|function| expr.call(function).is_some())
        || expr.children().into_iter().any(is_new_each_time)
}

/// What waiting for a value comes to, as entries of `depends_on`.
fn dependencies_of(value: &Fragment) -> Vec<String> {
    let entry = |reference: Reference<'_>| {
        let is_call = reference.block().is_some_and(|name| name.kind == Kind::Module);
        Some(match reference.rest.first().and_then(Access::attribute) {
            Some(output) if is_call => format!("{}.{output}", reference.definition()?),
            _ => reference.definition()?.to_string(),
        })
    };
    let expr = value.expr();
    let entries: IndexSet<_> = expr.iter().flat_map(Reference::all_in).filter_map(entry).collect();
    entries.into_iter().collect()
}

/// Puts any number of addresses in the place of one entry of `depends_on`.
pub(crate) fn replace_entry(usage: &Usage<'_>, entries: &[String]) -> Edit {
    let (text, Range { start, end }) = (&usage.file.text, usage.reference.expr.span.clone());
    let quote = if usage.file.is_json() { "\"" } else { "" };
    let (start, end) = (start - quote.len(), end + quote.len());
    let before = text[..start].trim_end_matches([' ', '\t']);
    if entries.is_empty() {
        let rest = text[end..].trim_start().strip_prefix(',').map(str::trim_start);
        let last = || text[..start].trim_end().strip_suffix(',').filter(|_| !quote.is_empty());
        return match rest {
            Some(rest) => Edit::new(start..text.len() - rest.len(), ""),
            None => Edit::new(last().map_or(start, str::len)..end, ""),
        };
    }
    let separator = if before.ends_with('\n') && quote.is_empty() { ",\n" } else { ", " };
    let separator = format!("{quote}{separator}{quote}");
    Edit::new(start..end, format!("{quote}{}{quote}", entries.join(&separator)))
}
