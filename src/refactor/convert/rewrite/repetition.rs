//! The list of each block's rows, and the `for_each` that takes the place of its `count`.

use super::locals::Locals;
use super::own_row::EachValue;
use super::{Edits, Obstacle, Rewriter, Rewritten, Target};
use crate::edit::Edit;
use crate::refactor::convert::decide::Keyed;
use crate::refactor::convert::index::{Count, Rows, Term};
use crate::refactor::convert::names::{keys_name, list_name, loop_variable};
use crate::refactor::convert::snippet::Snippet;
use crate::refactor::text::is_identifier;
use crate::semantic::Reference;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Attribute, File, parse};

/// Gives the rows of each block a name. Blocks that have the same count share one.
pub(super) fn targets<'a>(
    blocks: &'a [Keyed<'a>],
    locals: &mut Locals<'a>,
) -> Rewritten<Vec<Target<'a>>> {
    let mut targets: Vec<Target<'a>> = Vec::new();
    for keyed in blocks {
        let Keyed { counted, .. } = keyed;
        let is_shareable =
            |keyed: &Keyed<'_>| !depends_by_count_alone(keyed) && counts(keyed).count() == 1;
        let shared = targets.iter().find(|other| {
            let other = other.keyed;
            other.rows == keyed.rows
                && other.counted.count.term == counted.count.term
                && is_shareable(other)
        });
        let rows = match shared.filter(|_| is_shareable(keyed)) {
            Some(shared) => shared.rows.clone(),
            None => name_rows(keyed, locals)?,
        };
        targets.push(Target { keyed, rows });
    }
    Ok(targets)
}

/// Its `count` in the block itself and in each override that sets one, in that order.
fn counts<'a>(keyed: &Keyed<'a>) -> impl Iterator<Item = (&'a File, &'a Attribute)> {
    let layers = keyed.counted.block.body.layers();
    layers.filter_map(|(file, block)| Some((file, block.body.attribute("count")?)))
}

/// Whether the block would no longer wait for another, if its `count` were not kept as written.
fn depends_by_count_alone(keyed: &Keyed<'_>) -> bool {
    let usages = keyed.counted.block.usages();
    let inside = || usages.iter().filter(|usage| !usage.is_in_repetition());
    keyed
        .counted
        .count
        .leaders
        .iter()
        .any(|leader| inside().all(|usage| usage.reference.block() != Some(leader)))
}

fn name_rows<'a>(keyed: &'a Keyed<'a>, locals: &mut Locals<'a>) -> Rewritten<String> {
    let block = keyed.counted.block;
    let mut rows = keyed.rows.clone();
    for part in rows.parts.iter_mut().filter(|part| has_loop(&part.list.text)) {
        let of_list = keys_name(&part.name).filter(|_| part.name != part.list.text);
        let name = of_list.unwrap_or_else(|| list_name(&stem(keyed, locals), &part.noun));
        part.list = Snippet::composed(&locals.define(block, &name, &part.list.text));
    }
    let spelled = |rows: &Rows, count: &Count| {
        if depends_by_count_alone(keyed) {
            rows.first(&count.written.text)
        } else {
            rows.spelled(count)
        }
    };
    let name = list_name(&stem(keyed, locals), rows.noun());
    let layers: Vec<_> = counts(keyed).collect();
    if let [_] = layers[..] {
        let text = spelled(&rows, &keyed.counted.count);
        return Ok(if is_short(&text) { text } else { locals.define(block, &name, &text) });
    }

    // An override of the count becomes one of the local, so the module is right without it too.
    let mut texts = Vec::new();
    for (file, attribute) in layers {
        let count = Count::of(locals.module, file, &attribute.value);
        let own_lists = Term::sum(rows.parts.iter().map(|part| part.length.clone()));
        let counts_others =
            count.term.measured().iter().any(|list| !own_lists.measured().contains(list));
        if (counts_others && count.term != keyed.counted.count.term)
            || (file.is_json() && file.is_override())
        {
            let reason = "an override gives it a count over another list, or one in JSON";
            let location = file.locate(attribute.span.clone());
            return Err(Obstacle { block: keyed.path.clone(), reason, location });
        }
        texts.push((file, spelled(&rows, &count)));
    }
    Ok(locals.define_overridden(block, &name, texts))
}

/// What the block's locals are named after: `gateway` if its count is `local.gateway_count`.
fn stem(keyed: &Keyed<'_>, locals: &Locals<'_>) -> String {
    let local =
        keyed.counted.count.written.text.strip_prefix("local.").filter(|name| is_identifier(name));
    let counted = local.and_then(|name| name.strip_suffix("_count"));
    counted.map_or_else(|| locals.stem(keyed.counted.block), str::to_owned)
}

fn has_loop(text: &str) -> bool {
    fn inside(expr: &Expr) -> bool {
        matches!(expr.form, Form::Loop(_)) || expr.children().into_iter().any(inside)
    }
    parse::expression(text).is_some_and(|expr| inside(&expr))
}

/// Whether a list needs no name: a reference without indexes, or one call on such a reference.
fn is_short(list: &str) -> bool {
    let is_plain = |expr: &Expr| {
        Reference::of(expr)
            .is_some_and(|found| found.rest.iter().all(|access| access.attribute().is_some()))
    };
    parse::expression(list).is_some_and(|expr| match &expr.form {
        Form::Call(_, arguments) => matches!(&arguments[..], [only] if is_plain(only)),
        _ => is_plain(&expr),
    })
}

impl<'a> Rewriter<'a> {
    /// `needs` has an entry for each block.
    pub(super) fn for_each_arguments(
        &self,
        needs: &[EachValue],
        locals: &mut Locals<'a>,
    ) -> Edits<'a> {
        let collections: Vec<_> =
            (0..needs.len()).map(|at| self.collection(at, needs, locals)).collect();
        let mut edits = Vec::new();
        for (target, (collection, name)) in self.targets.iter().zip(&collections) {
            let is_shared = collections.iter().filter(|(other, _)| other == collection).count() > 1;
            let collection = match name.as_ref().filter(|_| is_shared) {
                Some(name) => locals.define(target.keyed.counted.block, name, collection),
                None => collection.clone(),
            };
            for (file, count) in counts(target.keyed) {
                let (name, value) = if file.is_json() {
                    (r#""for_each""#, crate::syntax::make::json_template(&collection))
                } else {
                    ("for_each", collection.clone())
                };
                edits.push((file, Edit::new(count.name_span.clone(), name)));
                edits.push((file, Edit::new(count.value.span.clone(), value)));
            }
        }
        edits
    }

    /// A block's `for_each`, and a name for it if it is long enough to need one when it is shared.
    fn collection(
        &self,
        at: usize,
        needs: &[EachValue],
        locals: &Locals<'_>,
    ) -> (String, Option<String>) {
        let Target { keyed, rows } = &self.targets[at];
        let is_alike = |other: &Target<'_>| other.rows == *rows && other.keyed.key == keyed.key;
        let of_others = self.targets.iter().zip(needs).filter(|(other, _)| is_alike(other));
        let each_value = match needs[at] {
            EachValue::Unused => {
                of_others.map(|(_, need)| *need).find(|need| *need != EachValue::Unused)
            }
            own => Some(own),
        };
        let leader = keyed.counted.count.leaders.first().and_then(|name| self.target(name)).filter(
            |leader| {
                leader.keyed.is_keyed_like(keyed)
                    && leader.keyed.counted.count.term == keyed.counted.count.term
            },
        );
        let row = loop_variable(keyed.rows.noun(), &[&keyed.key.of("0")]);
        let key = keyed.key.of(&row);
        let (stem, noun) = (stem(keyed, locals), keyed.key.field().unwrap_or(keyed.rows.noun()));
        match (leader, each_value) {
            (Some(leader), _) if needs[at] == EachValue::Unused => {
                (leader.keyed.counted.block.name.to_string(), None)
            }
            (_, Some(EachValue::Index)) => {
                let i = loop_variable("i", &[&key]);
                (
                    format!("{{ for {i}, {row} in {rows} : {key} => {i} }}"),
                    Some(format!("{stem}_index_by_{noun}")),
                )
            }
            _ if keyed.cannot_repeat() => (format!("toset({rows})"), None),
            _ => (
                format!("{{ for {row} in {rows} : {key} => {row} }}"),
                Some(format!(
                    "{}_by_{}",
                    list_name(&stem, keyed.rows.noun()),
                    keyed.key.field().unwrap_or("key")
                )),
            ),
        }
    }
}
