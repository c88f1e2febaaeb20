//! Chooses keys that are unique, stable and known at plan time, and works them out.

mod expr;
mod fields;
mod secrecy;

use foldhash::HashSet;

pub(crate) use self::expr::{KeyExpr, KeyOption};
use self::fields::{FieldEvidence, taken_from};
pub(super) use self::secrecy::FieldUse;
use super::deployments::{Deployment, Deployments, items};
use super::index::{Counted, ItemShape, Need, Repeats, RowLayout, RowList, Rows};
use crate::address::Key;
use crate::semantic::Sensitivity;
use crate::semantic::eval::{Type, Value};
use crate::syntax::make::{self, For, Fragment};

/// Why some rows give no keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum KeyProblem {
    /// Two rows have the same key today.
    Repeated,
    /// Two will have for other inputs.
    BoundToRepeat,
    /// No field, and no two, tell the items apart. It has an example of a key that does, if any.
    NoKey(Option<KeyExpr>),
    /// No field is sure to be there.
    OnlyOptional(Option<KeyExpr>),
    /// One instance would get the key that another has now, and the engine rejects that move.
    Taken,
    Positions,
    Missing,
    TooFewItems,
    Sensitive,
    SensitiveSwitch,
    /// They wait for this attribute, if it is known which.
    KnownAfterApply(Option<String>),
    NotWorkedOut,
}

/// The fields that together tell the items of a list apart. None, if the item itself does.
type KeyFields = Vec<String>;

pub(super) struct Chooser<'a, 'p> {
    pub deployments: &'a Deployments<'p>,
    pub blocks: &'a [Counted<'a>],
    /// What a block with `for_each` does with the items, as no counted block reads them.
    pub other_uses: &'a [FieldUse<'a>],
}

impl<'a> Chooser<'a, '_> {
    pub(super) fn choose(&self, rows: &Rows) -> Result<KeyExpr, KeyProblem> {
        let each = rows.lists.iter().map(|list| self.ways(list, &rows.layout));
        let each: Vec<Vec<KeyFields>> = each.collect::<Result<_, _>>()?;
        let row = KeyExpr::item();
        let from = |list: &RowList, way: &KeyFields| parts_of(&rows.item_of(&row, list), way);
        let parts = if rows.layout == RowLayout::Sum {
            let shared = each[0].iter().find(|way| each.iter().all(|ways| ways.contains(way)));
            let shared = shared.ok_or(KeyProblem::NoKey(None))?;
            [vec![row.attribute("kind")], from(&rows.lists[0], shared)].concat()
        } else {
            rows.lists.iter().zip(&each).flat_map(|(list, ways)| from(list, &ways[0])).collect()
        };
        Ok(KeyExpr::joining(&parts))
    }

    /// The ways to tell the items of a list apart, the best first. The list counts as it is today,
    /// even if its block is switched off.
    fn ways(&self, list: &RowList, layout: &RowLayout) -> Result<Vec<KeyFields>, KeyProblem> {
        if let Repeats::ByConstruction(_) = list.items.repeats {
            return Err(KeyProblem::BoundToRepeat);
        }
        let today: Vec<_> =
            self.deployments.all.iter().map(|own| own.value(&list.list.code)).collect();
        let reads = self.blocks.iter().flat_map(Counted::list_reads);
        let reads = reads.filter(|(read, _)| **read == list.list);
        // Each list of a sum is read under the condition that the index is in it.
        let need = |need| {
            if *layout == RowLayout::Sum && need == Need::Sometimes { Need::Always } else { need }
        };
        let fields = reads.filter_map(|(_, read)| read.field.as_ref());
        let evidence = FieldEvidence {
            list,
            samples: today.iter().flat_map(items).cloned().collect(),
            reads: fields.map(|(name, own)| (name.as_str(), need(*own))).collect(),
        };
        if evidence.are_scalars() {
            let holds_positions = matches!(list.items.shape, ItemShape::Positions)
                || (!list.is_range() && today.iter().any(|list| are_positions(items(list))));
            return if holds_positions { Err(KeyProblem::Positions) } else { Ok(vec![Vec::new()]) };
        }
        let (mut ways, mut problems) = (Vec::new(), Vec::new());
        for way in evidence.combinations() {
            match self.try_on_items(list, &key_from(&way)) {
                Ok(()) => ways.push(way),
                Err(problem) => problems.push(problem),
            }
        }
        if ways.is_empty() { Err(self.no_way(&evidence, problems)) } else { Ok(ways) }
    }

    fn try_on_items(&self, list: &RowList, key: &KeyExpr) -> Result<(), KeyProblem> {
        let (uses, list) = (self.uses_of(list, &[]), &list.list.code);
        self.deployments.all.iter().try_for_each(|own| match items(&own.value(list)) {
            [] if secrecy::is_shown(own, list, key, &uses) => Err(KeyProblem::Sensitive),
            [] => Ok(()),
            _ => keys_at(own, list, key, &uses).map(drop),
        })
    }

    /// What is proposed has to work, and to show no secret.
    fn no_way(&self, evidence: &FieldEvidence<'_>, problems: Vec<KeyProblem>) -> KeyProblem {
        let all_values = matches!(evidence.list.items.item_type(), Some(Type::Map(_)));
        let shows_secret = |name: &String| {
            let alone = key_from(std::slice::from_ref(name));
            self.try_on_items(evidence.list, &alone) == Err(KeyProblem::Sensitive)
        };
        let all_values = all_values && !evidence.names().iter().any(shows_secret);
        let proposals = evidence.last_resorts().into_iter().map(|way| key_from(&way));
        let mut proposals = all_values.then(KeyExpr::of_all_values).into_iter().chain(proposals);
        let example = proposals.find(|key| self.try_on_items(evidence.list, key).is_ok());
        let is_all_optional = evidence.fields().is_empty() && !evidence.names().is_empty();
        match problems.into_iter().next() {
            Some(KeyProblem::Repeated | KeyProblem::Missing) | None if !is_all_optional => {
                KeyProblem::NoKey(example)
            }
            Some(problem) => problem,
            None => KeyProblem::OnlyOptional(example),
        }
    }

    /// `prefix` leads from a row to its item of the list.
    fn uses_of(&self, list: &RowList, prefix: &[String]) -> Vec<FieldUse<'a>> {
        let reads = self.blocks.iter().flat_map(|counted| {
            let own = counted.list_reads().filter(|(read, _)| **read == list.list);
            own.map(|(_, read)| FieldUse {
                path: prefix
                    .iter()
                    .chain(read.field.iter().map(|(name, _)| name))
                    .cloned()
                    .collect(),
                block: counted.block,
                argument: read.argument,
            })
        });
        reads.chain(self.other_uses.iter().cloned()).collect()
    }

    /// The keys of a block's instances in the order of their indexes, for each deployment.
    pub(super) fn keys(
        &self,
        block: &Counted<'_>,
        rows: &Rows,
        key: &KeyExpr,
    ) -> Result<Vec<Vec<Key>>, KeyProblem> {
        let guards = block.count.term.unguarded().0;
        let uses = rows.lists.iter().flat_map(|list| {
            let item = KeyExpr::joining(&[rows.item_of(&KeyExpr::item(), list)]);
            self.uses_of(list, &item.path())
        });
        let uses: Vec<_> = uses.collect();
        let each = |own: &Deployment<'_>| {
            let is_sensitive = |code| own.sensitivity(code) == Sensitivity::Sensitive;
            if guards.iter().any(|guard| is_sensitive(&guard.condition.code)) && !rows.is_sensitive
            {
                return Err(KeyProblem::SensitiveSwitch);
            }
            let count = own.count(block.block.name).ok_or(KeyProblem::NotWorkedOut)?;
            let all = || keys_at(own, &rows.all(&[]), key, &uses);
            match (count, rows.are_all_of(&block.count)) {
                (0, _) if secrecy::is_shown(own, &rows.all(&[]), key, &uses) => {
                    Err(KeyProblem::Sensitive)
                }
                (0, true) => match all() {
                    Err(sure @ (KeyProblem::Repeated | KeyProblem::KnownAfterApply(_))) => {
                        Err(sure)
                    }
                    _ => Ok(Vec::new()),
                },
                (0, false) => Ok(Vec::new()),
                (_, true) => {
                    Some(all()?).filter(|keys| keys.len() == count).ok_or(KeyProblem::NotWorkedOut)
                }
                (_, false) => keys_at(own, &rows.first(&make::name(count)), key, &uses),
            }
        };
        self.deployments.all.iter().map(each).collect()
    }
}

fn parts_of(item: &Fragment, fields: &[String]) -> Vec<Fragment> {
    match fields {
        [] => vec![item.clone()],
        _ => fields.iter().map(|field| taken_from(item, field)).collect(),
    }
}

fn key_from(fields: &[String]) -> KeyExpr {
    KeyExpr::joining(&parts_of(&KeyExpr::item(), fields))
}

/// Today's key of each row.
pub(super) fn keys_at(
    deployment: &Deployment<'_>,
    rows: &Fragment,
    key: &KeyExpr,
    uses: &[FieldUse<'_>],
) -> Result<Vec<Key>, KeyProblem> {
    if secrecy::is_shown(deployment, rows, key, uses) {
        return Err(KeyProblem::Sensitive);
    }
    if matches!(deployment.value(rows), Value::Invalid) {
        return Err(KeyProblem::TooFewItems);
    }
    let unknown = |value: &Value| {
        let waits = !deployment.baseline.evaluator.sources(value).objects.is_empty();
        match value.awaited() {
            None if !waits => KeyProblem::NotWorkedOut,
            cause => KeyProblem::KnownAfterApply(cause.map(|cause| cause.to_string())),
        }
    };
    let to_key = |value: &Value| match (value.text(), value) {
        (Some(text), _) => Ok(Key::name(&text)),
        (None, Value::Unknown(_)) => Err(unknown(value)),
        (None, _) => Err(KeyProblem::Missing),
    };
    let keys: Vec<Key> = match &deployment.value(&For::new("item", rows).list(key.code())) {
        Value::List(keys) => keys.iter().map(to_key).collect::<Result<_, _>>()?,
        Value::Invalid => return Err(KeyProblem::Missing),
        other => return Err(unknown(other)),
    };
    let is_unique = keys.iter().collect::<HashSet<_>>().len() == keys.len();
    if is_unique { Ok(keys) } else { Err(KeyProblem::Repeated) }
}

/// Whether values count up from 0, so that keys made from them would be the indexes again.
fn are_positions(values: &[Value]) -> bool {
    let is_position =
        |(at, value): (usize, &Value)| value.text().as_deref() == Some(&at.to_string());
    !values.is_empty() && values.iter().enumerate().all(is_position)
}
