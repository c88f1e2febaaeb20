//! The fields of a list's items that could make keys, the best first.

use std::collections::BTreeSet;

use crate::refactor::convert::index::{BuiltField, ItemShape, Need, RowList};
use crate::semantic::eval::{Type, Value};
use crate::syntax::make::{self, Fragment};

/// Words in the name of a field that tells its object from all others, best first.
#[rustfmt::skip]
const NAMING: [&str; 12] = [
    "name", "key", "slug", "identifier", "id", "number", "priority", "domain", "host", "email",
    "path", "cidr",
];
/// Words in the name of a field that tends to last, though several objects may share it.
const LASTING: [&str; 5] = ["user", "zone", "az", "region", "port"];
/// Words in the name of a field that gets edited, which would make its object a new one.
#[rustfmt::skip]
const VOLATILE: [&str; 11] = [
    "description", "comment", "size", "type", "class", "version", "image", "ami", "count", "ttl",
    "value",
];

/// Last words in the name of a field that is never chosen or proposed, whether it is marked or not.
const SECRET: [&str; 4] = ["password", "secret", "token", "passphrase"];
/// Whole names of a field that is a part of what its object is, unlike an `instance_type`.
const SORTS: [&str; 2] = ["type", "record_type"];

/// More have too many combinations to try.
const MOST_FIELDS: usize = 8;

/// How good a key a field makes, the best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FieldRank {
    Exactly(usize),
    Naming(usize),
    Lasting(usize),
    Text,
    /// What sort of thing the item is, as the `type` of a DNS record. It needs another beside it.
    Sort,
    /// A number, or something that gets edited. It only goes into a key that needs it.
    Poor,
}

#[derive(Debug, Clone)]
pub(super) struct KeyField {
    pub name: String,
    rank: FieldRank,
    /// Whether the code shows that every item has it. Otherwise today's items merely do.
    is_required: bool,
    built: Option<BuiltField>,
}

/// A field of an item, or an element of a tuple.
pub(super) fn taken_from(item: &Fragment, field: &str) -> Fragment {
    if field.parse::<u64>().is_ok() {
        item.index(&make::name(field))
    } else {
        item.attribute(field)
    }
}

/// What is known of the items of one list.
pub(super) struct FieldEvidence<'a> {
    pub list: &'a RowList,
    /// Today's items, from everywhere.
    pub samples: Vec<Value>,
    /// The fields that blocks read from them.
    pub reads: Vec<(&'a str, Need)>,
}

impl FieldEvidence<'_> {
    /// Whether the items are strings or numbers, as far as anything shows.
    pub(super) fn are_scalars(&self) -> bool {
        let is_collection =
            |item: &Value| matches!(item, Value::List(_) | Value::Map(_) | Value::Instance(_));
        match (&self.list.items.shape, self.list.items.item_type()) {
            (ItemShape::Built(_), _) => false,
            (_, Some(ty)) if *ty != Type::Any => {
                matches!(ty, Type::String | Type::Number | Type::Bool)
            }
            _ => self.reads.is_empty() && !self.samples.iter().any(is_collection),
        }
    }

    /// Every field that is known of, whether it could be a key or not.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = match (&self.list.items.shape, self.list.items.item_type()) {
            (ItemShape::Built(fields), _) => {
                fields.iter().map(|field| field.name.clone()).collect()
            }
            (_, Some(Type::Object(fields))) => fields.keys().map(ToString::to_string).collect(),
            _ => Vec::new(),
        };
        names.extend(self.reads.iter().map(|&(name, _)| name.to_owned()));
        match self.samples.first() {
            Some(Value::Map(map)) => names.extend(map.entries.keys().map(ToString::to_string)),
            Some(Value::List(list)) => names.extend((0..list.len()).map(|at| at.to_string())),
            _ => {}
        }
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.clone()));
        names
    }

    pub(super) fn fields(&self) -> Vec<KeyField> {
        let mut fields: Vec<KeyField> =
            self.names().into_iter().filter_map(|name| self.field(name)).collect();
        fields.sort_by_key(|field| (!field.is_required, field.rank));
        fields
    }

    fn field(&self, name: String) -> Option<KeyField> {
        let is_read = |need| self.reads.iter().any(|read| read.0 == name && read.1 == need);
        let built = match &self.list.items.shape {
            ItemShape::Built(fields) => fields.iter().find(|field| field.name == name).cloned(),
            _ => None,
        };
        let (is_required, declared) = match self.list.items.item_type() {
            _ if built.as_ref().is_some_and(|field| field.is_unfit) => return None,
            Some(Type::Object(fields)) => {
                (true, Some(&fields.get(&*name).filter(|field| field.default.is_none())?.ty))
            }
            Some(Type::Map(value)) => (is_read(Need::Always).then_some(true)?, Some(&**value)),
            _ => (built.is_some() || is_read(Need::Always), None),
        };
        let key = Value::string(&name);
        let values: Vec<Value> =
            self.samples.iter().filter_map(|item| item.element(&key)).collect();
        let is_plain =
            |value: &Value| !matches!(value, Value::Bool(_) | Value::List(_) | Value::Map(_));
        let last_word = name.rsplit(['_', '-']).next().unwrap_or_default().to_lowercase();
        let is_fit = !SECRET.contains(&&*last_word) && (is_read(Need::Always) || !is_read(Need::Never))
            && declared.is_none_or(|ty| matches!(ty, Type::String | Type::Number | Type::Any))
            && values.iter().all(is_plain)
            // With no item to show otherwise, an id is likely to be known only after apply.
            && !(matches!(&*last_word, "id" | "arn") && values.is_empty());
        let is_number =
            declared == Some(&Type::Number) || matches!(values.first(), Some(Value::Number(_)));
        let rank = match rank_by_name(&name) {
            None if is_number => FieldRank::Poor,
            rank => rank.unwrap_or(FieldRank::Text),
        };
        (is_fit && (built.is_some() || !super::are_positions(&values))).then_some(KeyField {
            name,
            rank,
            is_required,
            built,
        })
    }

    /// The sets of fields to try. Items that loops make need a field from each loop, even if fewer
    /// would do today.
    pub(super) fn combinations(&self) -> Vec<Vec<String>> {
        let mut fields = self.fields();
        let loops = |fields: &[KeyField]| -> BTreeSet<_> {
            fields
                .iter()
                .flat_map(|field| &field.built)
                .flat_map(|built| built.loops.clone())
                .collect()
        };
        let all_loops = loops(&fields);
        fields.truncate(MOST_FIELDS.max(all_loops.len()));
        let mut sets = subsets(&fields, all_loops.len().max(2));
        let is_nested = all_loops.len() > 1;
        let covers = |set: &[KeyField]| is_nested && loops(set) == all_loops;
        sets.retain(|set| covers(set) || set.iter().all(|field| field.rank != FieldRank::Poor));
        sets.retain(|set| covers(set) || set.iter().any(|field| field.rank != FieldRank::Sort));
        // One item shows nothing about what is unique, so then only a name stands alone.
        let is_doubtful = |set: &[KeyField]| matches!(set, [only] if self.samples.len() < 2 && only.rank >= FieldRank::Lasting(0));
        let is_guessed = |set: &[KeyField]| set.iter().any(|field| !field.is_required);
        sets.sort_by_key(|set| (!covers(set), is_guessed(set), is_doubtful(set), set.len()));
        for set in &mut sets {
            set.sort_by_key(|field| {
                field.built.as_ref().and_then(|built| built.loops.last().copied())
            });
        }
        sets.into_iter().map(names_of).collect()
    }

    /// What a user might settle for: more fields, or poorer ones. None of them is optional.
    pub(super) fn last_resorts(&self) -> Vec<Vec<String>> {
        let mut fields = self.fields();
        fields.truncate(MOST_FIELDS);
        let mut sets = subsets(&fields, 3);
        sets.sort_by_key(Vec::len);
        sets.into_iter().map(names_of).collect()
    }
}

fn names_of(fields: Vec<KeyField>) -> Vec<String> {
    fields.into_iter().map(|field| field.name).collect()
}

fn rank_by_name(name: &str) -> Option<FieldRank> {
    let name = name.to_lowercase();
    let has = |word: &&str| {
        name.split(['_', '-']).any(|part| part == *word)
            || (*word == "name" && name.ends_with(word))
    };
    // `vpc_id` names another object.
    let naming = NAMING.iter().position(|word| has(word) && *word != "id");
    match NAMING[..5].iter().position(|word| *word == name) {
        Some(at) => Some(FieldRank::Exactly(at)),
        None if SORTS.contains(&&*name) => Some(FieldRank::Sort),
        None if VOLATILE.iter().any(has) => Some(FieldRank::Poor),
        None => {
            naming.map(FieldRank::Naming).or(LASTING.iter().position(has).map(FieldRank::Lasting))
        }
    }
}

/// The subsets with one to `most` members. Among those of one size, earlier members come first.
fn subsets(fields: &[KeyField], most: usize) -> Vec<Vec<KeyField>> {
    let starting_at = |at: usize| {
        let rests = if most > 1 { subsets(&fields[at + 1..], most - 1) } else { Vec::new() };
        let rests = std::iter::once(Vec::new()).chain(rests);
        rests.map(move |rest| [&fields[at..=at], &rest[..]].concat())
    };
    (0..fields.len()).flat_map(starting_at).collect()
}
