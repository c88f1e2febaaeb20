//! The list of each block's rows, and the `for_each` that takes the place of its `count`.

use super::each_value::EachValue;
use super::locals::NewLocals;
use super::site::ExprSite;
use super::{CountTarget, ModuleEdits, RekeyTarget, Rewriter, Rewritten, Unconvertible};
use crate::edit::Edit;
use crate::refactor::convert::decide::ConvertedCount;
use crate::refactor::convert::index::Rows;
use crate::refactor::convert::names::{keys_name, list_name, loop_variable};
use crate::refactor::convert::rekey::RekeyedBlock;
use crate::semantic::{Count, Reference, Snippet, Term};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, For, Fragment};
use crate::syntax::{Attribute, File};

/// Gives the rows of each block a name. Blocks that have the same count share one.
pub(super) fn targets<'a>(
    blocks: &'a [ConvertedCount<'a>],
    locals: &mut NewLocals<'a>,
) -> Rewritten<Vec<CountTarget<'a>>> {
    let mut targets: Vec<CountTarget<'a>> = Vec::new();
    for converted in blocks {
        let is_shareable = |block: &ConvertedCount<'_>| {
            !depends_by_count_alone(block) && counts(block).count() == 1
        };
        let shared = targets.iter().find(|CountTarget { converted: other, .. }| {
            other.rows == converted.rows
                && other.counted.count.term == converted.counted.count.term
                && is_shareable(other)
        });
        let rows = match shared.filter(|_| is_shareable(converted)) {
            Some(shared) => shared.rows.clone(),
            None => name_rows(converted, locals)?,
        };
        targets.push(CountTarget { converted, rows });
    }
    Ok(targets)
}

/// Its `count` in the block itself and in each override that sets one, in that order.
fn counts<'a>(converted: &ConvertedCount<'a>) -> impl Iterator<Item = (&'a File, &'a Attribute)> {
    let layers = converted.counted.block.body.layers();
    layers.filter_map(|(file, block)| Some((file, block.body.attribute("count")?)))
}

/// Whether the block would no longer wait for another, if its `count` were not kept as written.
fn depends_by_count_alone(converted: &ConvertedCount<'_>) -> bool {
    let usages = converted.counted.block.usages();
    let inside = || usages.iter().filter(|usage| !usage.is_in_repetition());
    let mut leaders = converted.counted.count.leaders.iter();
    leaders.any(|leader| inside().all(|usage| usage.reference.block() != Some(leader)))
}

fn name_rows<'a>(
    converted: &'a ConvertedCount<'a>,
    locals: &mut NewLocals<'a>,
) -> Rewritten<Fragment> {
    let (block, count) = (converted.counted.block, &converted.counted.count);
    let mut rows = converted.rows.clone();
    // A local is worked out for any input, while a list behind a switch may fail when that is off.
    let is_always_counted = converted.rows.are_all_of(count) && count.term.unguarded().0.is_empty();
    for list in rows.lists.iter_mut().filter(|own| has_loop(&own.list.written)) {
        let is_always_made = list.name.written.exactly("local").is_some()
            || (is_always_counted && list.length.unguarded().0.is_empty());
        if is_always_made {
            let of_list =
                keys_name(&list.name.written).filter(|_| list.name.code != list.list.code);
            let name = of_list.unwrap_or_else(|| list_name(&stem(converted, locals), &list.noun));
            list.list = Snippet::new(locals.define(block, &name, &list.list.code));
        }
    }
    let code = |rows: &Rows, count: &Count| {
        if depends_by_count_alone(converted) {
            rows.by_index(count)
        } else {
            rows.counted_by(count)
        }
    };
    let name = list_name(&stem(converted, locals), rows.noun());
    let layers: Vec<_> = counts(converted).collect();
    if let [_] = layers[..] {
        let code = code(&rows, count);
        return Ok(if is_short(&code) { code } else { locals.define(block, &name, &code) });
    }

    // An override of the count becomes one of the local, so the module is right without it too.
    let mut values = Vec::new();
    for (file, attribute) in layers {
        let own = Count::read(locals.module, file, &attribute.value);
        let own_lists = Term::sum(rows.lists.iter().map(|list| list.length.clone()));
        let counts_others =
            own.term.measured().iter().any(|list| !own_lists.measured().contains(list));
        if (counts_others && own.term != count.term) || (file.is_json() && file.is_override()) {
            let reason = "an override gives it a count over another list, or one in JSON".into();
            let location = file.locate(attribute.span.clone());
            return Err(Unconvertible { block: converted.keys.path.clone(), reason, location });
        }
        values.push((file, code(&rows, &own)));
    }
    Ok(locals.define_overridden(block, &name, values))
}

/// What the block's locals are named after: `gateway` if its count is `local.gateway_count`.
fn stem(converted: &ConvertedCount<'_>, locals: &NewLocals<'_>) -> String {
    let local = converted.counted.count.written.written.exactly("local");
    let counted = local.and_then(|name| name.strip_suffix("_count"));
    counted.map_or_else(|| locals.stem(converted.counted.block), str::to_owned)
}

fn has_loop(expr: &Expr) -> bool {
    matches!(expr.form, Form::Loop(_)) || expr.children().into_iter().any(has_loop)
}

/// Whether a list needs no name: a reference without indexes, or one call on such a reference.
fn is_short(list: &Fragment) -> bool {
    let is_plain = |expr: &Expr| {
        Reference::of(expr)
            .is_some_and(|found| found.rest.iter().all(|access| access.attribute().is_some()))
    };
    list.expr().is_some_and(|expr| match &expr.form {
        Form::Call(_, arguments) => matches!(&arguments[..], [only] if is_plain(only)),
        _ => is_plain(&expr),
    })
}

impl<'a> ModuleEdits<'a> {
    /// Makes an argument a `for_each` with this value.
    pub(super) fn set_for_each(&mut self, file: &'a File, argument: &Attribute, value: &Fragment) {
        let (name, text) = if file.is_json() {
            (r#""for_each""#, make::json_template(value))
        } else {
            ("for_each", value.text().into())
        };
        self.edits.push((file, Edit::new(argument.name_span.clone(), name)));
        self.edits.push((file, Edit::new(argument.value.span.clone(), text)));
        self.written.push(value.clone());
    }
}

impl<'a> RekeyTarget<'a> {
    pub(super) fn new(block: &'a RekeyedBlock<'a>, locals: &mut NewLocals<'a>) -> Self {
        let (family, own) = (&block.family, block.keys.block);
        let stem = locals.stem(family.leader);
        let new_keys = locals.define(family.leader, &format!("{stem}_keys"), &family.new_keys);
        let [old, new, key, instance] = ["old", "new", "key", "instance"].map(make::name);
        let reversed = For::new("old, new", &new_keys).object(&new, &old);
        let old_keys =
            locals.define_as_it_is(family.leader, &format!("{stem}_old_keys"), &reversed);
        let instances = For::new("key, instance", &make::name(own.name))
            .object(&old_keys.index(&key), &instance);
        let name = format!("{}_by_old_key", locals.stem(own));
        Self {
            block,
            new_keys,
            old_keys,
            by_old_key: locals.define_as_it_is(own, &name, &instances),
            by_old_key_value: instances,
        }
    }
}

impl<'a> Rewriter<'a> {
    /// The new `for_each` of each block that had one, unless it follows another.
    pub(super) fn rekeyed_arguments(&self) -> ModuleEdits<'a> {
        let mut edits = ModuleEdits::default();
        for block in self.rekeyed.iter().map(|target| target.block).filter(|own| !own.is_follower) {
            if let Some((file, argument)) = block.keys.block.body.attribute("for_each") {
                edits.set_for_each(
                    file,
                    argument,
                    &ExprSite::apart(self, &block.family.new_for_each),
                );
            }
        }
        edits
    }

    /// `needs` has an entry for each block.
    pub(super) fn for_each_arguments(
        &self,
        needs: &[EachValue],
        locals: &mut NewLocals<'a>,
    ) -> ModuleEdits<'a> {
        let collections: Vec<_> =
            (0..needs.len()).map(|at| self.collection(at, needs, locals)).collect();
        let mut edits = ModuleEdits::default();
        for (CountTarget { converted, .. }, (collection, name)) in
            self.targets.iter().zip(&collections)
        {
            let is_shared = collections.iter().filter(|(other, _)| other == collection).count() > 1;
            let collection = match name.as_ref().filter(|_| is_shared) {
                Some(name) => locals.define_as_it_is(converted.counted.block, name, collection),
                None => collection.clone(),
            };
            counts(converted)
                .for_each(|(file, count)| edits.set_for_each(file, count, &collection));
        }
        edits
    }

    /// A block's `for_each`, and a name for it if it is long enough to need one when it is shared.
    fn collection(
        &self,
        at: usize,
        needs: &[EachValue],
        locals: &NewLocals<'_>,
    ) -> (Fragment, Option<String>) {
        let CountTarget { converted, rows } = &self.targets[at];
        let is_alike =
            |other: &CountTarget<'_>| other.rows == *rows && other.converted.key == converted.key;
        let of_others = self.targets.iter().zip(needs).filter(|(other, _)| is_alike(other));
        let each_value = match needs[at] {
            EachValue::Unused => {
                of_others.map(|(_, need)| *need).find(|need| *need != EachValue::Unused)
            }
            own => Some(own),
        };
        let leader = converted.counted.count.leaders.first().and_then(|name| self.target(name));
        let leader = leader.map(|leader| leader.converted).filter(|leader| {
            leader.is_keyed_like(converted)
                && leader.counted.count.term == converted.counted.count.term
        });
        let (noun, field) = (converted.rows.noun(), converted.key.field());
        let row = loop_variable(noun, [&converted.key.of(&make::null())]);
        let (key, stem) = (converted.key.of(&row), stem(converted, locals));
        match (leader, each_value) {
            (Some(leader), _) if needs[at] == EachValue::Unused => {
                (make::name(leader.counted.block.name), None)
            }
            (_, Some(EachValue::Index)) => {
                let i = loop_variable("i", [&key]);
                let name = format!("{stem}_index_by_{}", field.as_deref().unwrap_or(noun));
                (For::new(&format!("{i}, {row}"), rows).object(&key, &i), Some(name))
            }
            _ if converted.cannot_repeat() => (make::call("toset", [rows]), None),
            _ => {
                let name =
                    format!("{}_by_{}", list_name(&stem, noun), field.as_deref().unwrap_or("key"));
                (For::new(row.text(), rows).object(&key, &row), Some(name))
            }
        }
    }
}
