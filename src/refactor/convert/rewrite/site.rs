//! Rewrites one expression, from the outside in.

use foldhash::HashMap;

use super::each_value::OwnBlock;
use super::{CountTarget, RekeyTarget, Rewriter};
use crate::edit::Edit;
use crate::refactor::convert::index::Overrun;
use crate::semantic::{Guard, ModuleText, Reference, Snippet};
use crate::syntax::expr::{Access, By, Expr, Form};
use crate::syntax::make::Fragment;

/// New code for some parts of an expression, none of which is inside another.
pub(super) type Replacements = HashMap<*const Expr, Fragment>;

/// Where an expression stands.
#[derive(Clone)]
pub(super) struct ExprSite<'a> {
    pub rewriter: &'a Rewriter<'a>,
    pub source: ModuleText<'a>,
    /// Where the references start that no loop or `dynamic` block binds.
    references: Vec<usize>,
    /// The converted block that it is in.
    pub own: Option<OwnBlock<'a>>,
    /// The block that it is in, if that gets other keys.
    pub rekeyed: Option<&'a RekeyTarget<'a>>,
    pub is_in_data_source: bool,
    /// What the conditionals around it say.
    pub known: Vec<Guard>,
    /// What takes the place of a loop variable, by the expression that starts with it.
    pub lookups: Replacements,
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

impl<'a> ExprSite<'a> {
    pub(super) fn new(
        rewriter: &'a Rewriter<'a>,
        source: ModuleText<'a>,
        references: Vec<usize>,
        own: Option<OwnBlock<'a>>,
    ) -> Self {
        Self {
            rewriter,
            source,
            references,
            own,
            rekeyed: None,
            is_in_data_source: false,
            known: Vec::new(),
            lookups: HashMap::default(),
        }
    }

    /// Rewrites code that stands in no block.
    pub(super) fn apart(rewriter: &Rewriter<'_>, code: &Fragment) -> Fragment {
        let tree = Snippet::new(code.clone()).written;
        let references = Reference::all_in(&tree).iter().map(|own| own.expr.span.start).collect();
        ExprSite::new(rewriter, ModuleText::of_code(rewriter.module, code), references, None)
            .code(&tree)
    }

    /// What an expression refers to, unless a loop around it binds its name.
    pub(super) fn reference<'e>(&self, expr: &'e Expr) -> Option<Reference<'e>> {
        Reference::of(expr).filter(|_| self.references.contains(&expr.span.start))
    }

    /// The converted block that a reference starts with, and the accesses after its name.
    pub(super) fn target<'e>(&self, expr: &'e Expr) -> Option<(&'a CountTarget<'a>, &'e [Access])> {
        let reference = self.reference(expr)?;
        Some((self.rewriter.target(reference.block()?)?, reference.rest))
    }

    /// The converted block, if the expression is all of its instances and no more.
    pub(super) fn whole_target(&self, expr: &Expr) -> Option<&'a CountTarget<'a>> {
        self.target(expr.bare()).filter(|(_, rest)| rest.is_empty()).map(|(target, _)| target)
    }

    pub(super) fn assuming(&self, condition: &Expr) -> [Self; 2] {
        [true, false].map(|holds| {
            let mut arm = self.clone();
            arm.known.push(Guard { condition: self.source.snippet(condition), holds });
            arm
        })
    }

    /// The edits to the value of an argument, and the code that they write.
    pub(super) fn edits(&self, value: &Expr) -> (Vec<Edit>, Vec<Fragment>) {
        let (text, new) = (self.source.text, self.replacements([value]));
        let edits = match new.get(&std::ptr::from_ref(value)) {
            Some(whole) => vec![text.replace(value, None, whole)],
            None => text.edits_inside(value, &mut looked_up(&new)),
        };
        (edits, new.into_values().collect())
    }

    /// An expression as it is after the conversion.
    pub(super) fn code(&self, expr: &Expr) -> Fragment {
        self.source.text.rewritten(expr, &mut looked_up(&self.replacements([expr])))
    }

    /// `base`, followed by accesses as they are after the conversion.
    pub(super) fn accessed(&self, base: &Fragment, accesses: &[Access]) -> Fragment {
        let new = self.replacements(accesses.iter().filter_map(Access::as_index));
        self.source.text.accessed(base, accesses, &mut looked_up(&new))
    }

    fn replacements<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Replacements {
        let mut found = Replacements::default();
        exprs.into_iter().for_each(|expr| self.add_replacements(expr, &mut found));
        found
    }

    pub(super) fn add_replacements(&self, expr: &Expr, found: &mut Replacements) {
        if let Some(new) = self.replacement(expr) {
            found.insert(expr, new);
            return;
        }
        match &expr.form {
            Form::Loop(parts) if self.add_loop_over_instances(parts, found) => {}
            Form::Loop(parts)
                if parts.ignores_order() && self.whole_rekeyed(&parts.collection).is_some() =>
            {
                parts.inside().for_each(|part| self.add_replacements(part, found));
            }
            Form::Conditional(parts) => {
                let [then, otherwise] = self.assuming(&parts[0]);
                for (site, part) in [self, &then, &otherwise].into_iter().zip(parts.iter()) {
                    site.add_replacements(part, found);
                }
            }
            _ => expr.children().into_iter().for_each(|part| self.add_replacements(part, found)),
        }
    }

    /// New code for an expression as a whole.
    fn replacement(&self, expr: &Expr) -> Option<Fragment> {
        if let Some(instance) = self.lookups.get(&std::ptr::from_ref(expr)) {
            return Some(self.accessed(instance, expr.traversal().1));
        }
        let picked = picks(expr).into_iter().find_map(|pick| {
            let item = match self.whole_target(&pick.list) {
                Some(target) => self.instance(target, &pick),
                None => self.own_item(&pick)?,
            };
            Some(self.accessed(&self.accessed(&item, pick.each), pick.after))
        });
        picked
            .or_else(|| self.in_own_terms(expr))
            .or_else(|| self.all_instances(expr))
            .or_else(|| self.by_old_keys(expr))
    }
}

fn looked_up(new: &Replacements) -> impl FnMut(&Expr) -> Option<Fragment> {
    |part| new.get(&std::ptr::from_ref(part)).cloned()
}

/// The ways in which an expression picks one item of something, the innermost first.
fn picks(expr: &Expr) -> Vec<Pick<'_>> {
    if let (Form::Call(..), Some([list, index])) = (&expr.form, expr.call("element")) {
        let (list, each) = list.bare().without_splat();
        return vec![Pick { list, index, overrun: Overrun::WrapsAround, each, after: &[] }];
    }
    let (base, accesses) = expr.traversal();
    let pick = |(at, access): (usize, &'_ Access)| {
        let (list, each) = Access::split_at_splat(&accesses[..at]);
        // In `a[*].b[0]` and `a.*.b.0`, the index applies to each item, and not to the list.
        let is_inside_splat = Access::split_at_splat(&accesses[..=at]).0.len() <= at
            || accesses[..at].iter().any(|before| matches!(before.by, By::Splat));
        let index = accesses[at].as_index().filter(|_| !is_inside_splat && !access.is_splat())?;
        let (list, after) = (base.followed_by(list), &accesses[at + 1..]);
        Some(Pick { list, index, overrun: Overrun::Fails, each, after })
    };
    accesses.iter().enumerate().filter_map(pick).collect()
}
