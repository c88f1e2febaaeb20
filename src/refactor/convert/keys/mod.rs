//! Chooses keys that are unique, stable and known at plan time, and works them out.

mod expr;
mod fields;

use std::sync::Arc;

use foldhash::HashSet;

pub(crate) use self::expr::{KeyExpr, KeyOption};
use self::fields::{Evidence, access};
use super::index::{Counted, Layout, Need, Part, Repeats, Rows, Shape};
use super::snippet::Snippet;
use super::values::{Place, Values, items};
use crate::address::Key;
use crate::refactor::boundary::phrase::operand;
use crate::semantic::eval::{Type, Value};
use crate::semantic::{Definition, Module};

/// Why some rows give no keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Objection {
    /// Two rows have the same key today.
    Repeated,
    /// Two will have for other inputs.
    BoundToRepeat,
    /// No field, and no two, tell the items apart. It has an example of a key, if they have fields.
    NoKey(Option<KeyExpr>),
    /// No field is sure to be there.
    OnlyOptional(Option<KeyExpr>),
    Positions,
    Missing,
    TooFewItems,
    Sensitive,
    /// They wait for this attribute, if it is known which.
    Late(Option<String>),
    NotWorkedOut,
}

pub(super) struct Chooser<'a, 'p> {
    pub module: &'a Module,
    pub values: &'a Values<'p>,
    pub blocks: &'a [Counted<'a>],
}

impl Chooser<'_, '_> {
    pub(super) fn choose(&self, rows: &Rows) -> Result<KeyExpr, Objection> {
        let each = rows.parts.iter().map(|part| self.ways(part, &rows.layout));
        let each: Vec<Vec<Vec<String>>> = each.collect::<Result<_, _>>()?;
        let from = |part: &Part, way: &[String]| -> Vec<String> {
            way.iter().map(|access| rows.path_to(part) + access).collect()
        };
        let accesses = if rows.layout == Layout::Sum {
            let shared = each[0].iter().find(|way| each.iter().all(|ways| ways.contains(way)));
            let shared = shared.ok_or(Objection::NoKey(None))?;
            [vec![".kind".to_owned()], from(&rows.parts[0], shared)].concat()
        } else {
            rows.parts.iter().zip(&each).flat_map(|(part, ways)| from(part, &ways[0])).collect()
        };
        Ok(KeyExpr::joining(&accesses))
    }

    /// The ways to tell the items of a list apart, each as the accesses that it takes, best first.
    /// The list counts as it is today, even if its block is switched off.
    fn ways(&self, part: &Part, layout: &Layout) -> Result<Vec<Vec<String>>, Objection> {
        if let Repeats::ByConstruction(_) = part.items.repeats {
            return Err(Objection::BoundToRepeat);
        }
        let lists = self.values.places.iter().map(|place| place.value(&part.list.text));
        let lists: Vec<Value> = lists.collect();
        let reads = self
            .blocks
            .iter()
            .flat_map(Counted::list_reads)
            .filter(|(list, _)| **list == part.list);
        // Each list of a sum is read under the condition that the index is in it.
        let need = |need| {
            if *layout == Layout::Sum && need == Need::Sometimes { Need::Always } else { need }
        };
        let fields = reads.filter_map(|(_, read)| read.field.as_ref());
        let evidence = Evidence {
            part,
            samples: lists.iter().flat_map(items).cloned().collect(),
            reads: fields.map(|(name, own)| (name.as_str(), need(*own))).collect(),
        };
        if evidence.are_scalars() {
            let holds_positions = matches!(part.items.shape, Shape::Positions)
                || (!part.is_range() && lists.iter().any(|list| are_positions(items(list))));
            return if holds_positions {
                Err(Objection::Positions)
            } else {
                Ok(vec![vec![String::new()]])
            };
        }
        let (mut ways, mut objections) = (Vec::new(), Vec::new());
        for fields in evidence.combinations() {
            let way: Vec<String> = fields.iter().map(|field| access(&field.name)).collect();
            match self.try_on_items(&part.list, &KeyExpr::joining(&way)) {
                Ok(()) => ways.push(way),
                Err(objection) => objections.push(objection),
            }
        }
        if ways.is_empty() { Err(no_way(&evidence, objections)) } else { Ok(ways) }
    }

    fn try_on_items(&self, list: &Snippet, key: &KeyExpr) -> Result<(), Objection> {
        let mut places =
            self.values.places.iter().filter(|place| !items(&place.value(&list.text)).is_empty());
        places.try_for_each(|place| keys_at(place, &list.text, key).map(drop))
    }

    /// The keys of a block's instances in the order of their indexes, for each place.
    pub(super) fn keys(
        &self,
        block: &Counted<'_>,
        rows: &Rows,
        key: &KeyExpr,
    ) -> Result<Vec<Arc<[Key]>>, Objection> {
        let guards = block.count.term.unguarded().0;
        let conditions =
            guards.iter().flat_map(|guard| self.module.sources(&guard.condition.meaning));
        let is_sensitive = |name: &str| self.module.is_sensitive(name);
        if conditions.into_iter().any(|source| matches!(source.definition(), Some(Definition::Variable(name)) if is_sensitive(name)))
            || rows.parts.iter().any(|part| part.list.meaning.member_of("var").is_some_and(|(name, _)| is_sensitive(name)))
        {
            return Err(Objection::Sensitive);
        }
        let each = |place: &Place<'_>| match &*place
            .count(block.block.name)
            .ok_or(Objection::NotWorkedOut)?
            .to_string()
        {
            "0" if rows.are_all_of(&block.count) => match keys_at(place, &rows.all(&[]), key) {
                Err(sure @ (Objection::Repeated | Objection::Late(_) | Objection::Sensitive)) => {
                    Err(sure)
                }
                _ => Ok(Arc::default()),
            },
            "0" => Ok(Arc::default()),
            count if rows.are_all_of(&block.count) => {
                keys_at(place, &rows.all(&[]), key).and_then(|keys| {
                    (keys.len().to_string() == count).then_some(keys).ok_or(Objection::NotWorkedOut)
                })
            }
            count => keys_at(place, &rows.first(count), key),
        };
        self.values.places.iter().map(each).collect()
    }
}

fn no_way(evidence: &Evidence<'_>, objections: Vec<Objection>) -> Objection {
    let accesses: Vec<String> = evidence.names().iter().take(3).map(|name| access(name)).collect();
    let example = match evidence.part.items.item_type() {
        Some(Type::Map(_)) => Some(KeyExpr::of_all_values()),
        _ => (!accesses.is_empty()).then(|| KeyExpr::joining(&accesses)),
    };
    let is_all_optional = evidence.fields().is_empty() && !accesses.is_empty();
    match objections.into_iter().next() {
        Some(Objection::Repeated | Objection::Missing) | None if !is_all_optional => {
            Objection::NoKey(example)
        }
        Some(objection) => objection,
        None => Objection::OnlyOptional(example),
    }
}

fn keys_at(place: &Place<'_>, rows: &str, key: &KeyExpr) -> Result<Arc<[Key]>, Objection> {
    if matches!(place.value(rows), Value::Invalid) {
        return Err(Objection::TooFewItems);
    }
    let unknown = |value: &Value| {
        let waits = !place.baseline.evaluator.sources(value).objects.is_empty();
        match value.late() {
            None if !waits => Objection::NotWorkedOut,
            late => Objection::Late(late.map(|late| late.to_string())),
        }
    };
    let to_key = |value: &Value| match (value.text(), value) {
        (Some(text), _) if place.baseline.secrets.hides_value(&text) => Err(Objection::Sensitive),
        (Some(text), _) => Ok(Key::name(&text)),
        (None, Value::Unknown(_)) => Err(unknown(value)),
        (None, _) => Err(Objection::Missing),
    };
    let keys: Arc<[Key]> = match &place.value(&format!("[for item in {} : {key}]", operand(rows))) {
        Value::List(keys) => keys.iter().map(to_key).collect::<Result<_, _>>()?,
        Value::Invalid => return Err(Objection::Missing),
        other => return Err(unknown(other)),
    };
    let is_unique = keys.iter().collect::<HashSet<_>>().len() == keys.len();
    if is_unique { Ok(keys) } else { Err(Objection::Repeated) }
}

/// Whether values count up from 0, so that keys made from them would be the indexes again.
fn are_positions(values: &[Value]) -> bool {
    let is_position =
        |(at, value): (usize, &Value)| value.text().as_deref() == Some(&at.to_string());
    !values.is_empty() && values.iter().enumerate().all(is_position)
}
