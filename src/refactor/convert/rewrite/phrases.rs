//! Spells a block's list, its switch and a name for one item, so that they fit at another place.

use std::ops::Range;

use super::{Member, Site, Stop};
use crate::refactor::convert::family::Phrases;
use crate::semantic::Reference;
use crate::semantic::count::{Guard, Listed, Source};
use crate::syntax::expr::{Access, By, Expr, Form};

/// Names that a loop variable must not hide, or that the language keeps.
#[rustfmt::skip]
const RESERVED: [&str; 13] = [
    "var", "local", "each", "count", "path", "data", "module", "self", "terraform", "resource",
    "for", "in", "if",
];

impl<'a> Site<'a> {
    pub(super) fn phrases(
        &self,
        member: Member<'a>,
        span: &Range<usize>,
    ) -> Result<Phrases<'a>, Stop> {
        let Listed { list, guards, .. } = member.listed;
        let guard = |&Guard { condition, holds }: &Guard<'a>| {
            let is_bare = if holds && guards.len() == 1 { is_operand } else { is_term };
            let text = self.quote(condition, member, span, is_bare)?;
            Ok(if holds { text } else { format!("!{text}") })
        };
        let mut conditions = guards.iter().map(guard).collect::<Result<Vec<_>, Stop>>()?;
        conditions.dedup();
        Ok(Phrases {
            form: &member.family.form,
            list: self.quote(*list, member, span, is_operand)?,
            indexable: self.quote(*list, member, span, is_indexable)?,
            guard: (!conditions.is_empty()).then(|| conditions.join(" && ")),
            guard_protects_list: self.may_fail_when_off(member.listed),
            item: self.item_name(list.1),
        })
    }

    /// The text of a part of some `count`, to stand at `span`, in parentheses unless `is_bare`.
    fn quote(
        &self,
        (file, expr): Source<'a>,
        member: Member<'_>,
        span: &Range<usize>,
        is_bare: fn(&Expr) -> bool,
    ) -> Result<String, Stop> {
        let mut roots = expr.references().into_iter().filter_map(Expr::root);
        if let Some(hidden) = roots.find(|root| self.is_bound(root)) {
            let reason = format!("a loop here hides `{hidden}`, which the list needs");
            return Err(self.refuse(member, span, &reason));
        }
        let text = Self { file, own: None, bound: Vec::new(), ..self.clone() }.text(expr)?;
        Ok(if is_bare(expr) { text } else { format!("({text})") })
    }

    /// Whether the list can be null or an error while the block is switched off.
    fn may_fail_when_off(&self, Listed { list, guards, .. }: &Listed<'_>) -> bool {
        let parts = self.module.sources(list.1);
        let is_about_list = |guard: &Guard<'_>| {
            let tested = self.module.sources(guard.condition.1);
            tested.iter().any(|tested| parts.iter().any(|part| part.subject == tested.subject))
        };
        // A list that reads a switched block exists only while that is on.
        let reads_instance = |part: &Reference<'_>| part.block().is_some() && part.key().is_some();
        let variable = list.1.exactly("var").and_then(|name| self.module.variable(name));
        let default = variable.and_then(|variable| variable.value("default"));
        default.is_some_and(|default| matches!(default.form, Form::Null))
            || parts.iter().any(reads_instance)
            || guards.iter().any(is_about_list)
    }

    /// `server` for `var.servers`.
    fn item_name(&self, list: &Expr) -> String {
        let name = list.reference().and_then(|(_, accesses)| accesses.last()?.attribute());
        let singular = name.and_then(|name| singular(name.rsplit(['_', '-']).next()?));
        let numbered = (2..=self.bound.len() + 2).map(|number| format!("item{number}"));
        let is_free = |name: &String| !RESERVED.contains(&name.as_str()) && !self.is_bound(name);
        singular
            .into_iter()
            .chain(["item".to_owned()])
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default()
    }
}

fn is_operand(expr: &Expr) -> bool {
    !matches!(expr.form, Form::Conditional(_))
}

fn is_term(expr: &Expr) -> bool {
    is_operand(expr) && !matches!(expr.form, Form::Binary(..) | Form::Unary(..))
}

/// After a splat, an index would apply to each element.
fn is_indexable(expr: &Expr) -> bool {
    let is_splat = |access: &Access| matches!(access.by, By::Splat | By::LegacySplat);
    is_term(expr) && !expr.reference().is_some_and(|(_, accesses)| accesses.iter().any(is_splat))
}

fn singular(plural: &str) -> Option<String> {
    let stem = plural.strip_suffix('s').filter(|stem| stem.starts_with(char::is_alphabetic))?;
    let has_extra_e = ["sse", "xe", "che", "ase"].iter().any(|end| stem.ends_with(end));
    match stem.strip_suffix("ie") {
        Some(stem) => Some(format!("{stem}y")),
        None if has_extra_e && !stem.ends_with("base") => stem.strip_suffix('e').map(str::to_owned),
        None => (!stem.ends_with('s')).then(|| stem.to_owned()),
    }
}
