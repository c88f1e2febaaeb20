//! The fields of a list's items that could make keys, the best first.

use std::collections::BTreeSet;

use crate::address::Quoted;
use crate::refactor::convert::index::{BuiltField, Need, Part, Shape};
use crate::refactor::text::is_identifier;
use crate::semantic::eval::{Type, Value};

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
const VOLATILE: [&str; 12] = [
    "description", "comment", "size", "type", "class", "version", "image", "ami", "count", "ttl",
    "password", "value",
];

/// How good a key a field makes, the best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exactly(usize),
    Naming(usize),
    Lasting(usize),
    Text,
    /// A number, or something that gets edited. It only goes into a key that needs it.
    Poor,
}

#[derive(Debug, Clone)]
pub(super) struct Field {
    pub name: String,
    rank: Rank,
    /// Whether the code shows that every item has it. Otherwise today's items merely do.
    is_required: bool,
    built: Option<BuiltField>,
}

/// How a field is taken from an item.
pub(super) fn access(field: &str) -> String {
    match field {
        name if is_identifier(name) => format!(".{name}"),
        name if name.parse::<u64>().is_ok() => format!("[{name}]"),
        name => format!("[{}]", Quoted(name)),
    }
}

/// What is known of the items of one list.
pub(super) struct Evidence<'a> {
    pub part: &'a Part,
    /// Today's items, from everywhere.
    pub samples: Vec<Value>,
    /// The fields that blocks read from them.
    pub reads: Vec<(&'a str, Need)>,
}

impl Evidence<'_> {
    /// Whether the items are strings or numbers, as far as anything shows.
    pub(super) fn are_scalars(&self) -> bool {
        let is_collection =
            |item: &Value| matches!(item, Value::List(_) | Value::Map(_) | Value::Instance(_));
        match (&self.part.items.shape, self.part.items.item_type()) {
            (Shape::Built(_), _) => false,
            (_, Some(ty)) if *ty != Type::Any => {
                matches!(ty, Type::String | Type::Number | Type::Bool)
            }
            _ => self.reads.is_empty() && !self.samples.iter().any(is_collection),
        }
    }

    /// Every field that is known of, whether it could be a key or not.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = match (&self.part.items.shape, self.part.items.item_type()) {
            (Shape::Built(fields), _) => fields.iter().map(|field| field.name.clone()).collect(),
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

    pub(super) fn fields(&self) -> Vec<Field> {
        let mut fields: Vec<Field> =
            self.names().into_iter().filter_map(|name| self.field(name)).collect();
        fields.sort_by_key(|field| (!field.is_required, field.rank));
        fields
    }

    fn field(&self, name: String) -> Option<Field> {
        let is_read = |need| self.reads.iter().any(|read| read.0 == name && read.1 == need);
        let built = match &self.part.items.shape {
            Shape::Built(fields) => fields.iter().find(|field| field.name == name).cloned(),
            _ => None,
        };
        let (is_required, declared) = match self.part.items.item_type() {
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
        let is_id = name.split('_').next_back().is_some_and(|word| matches!(word, "id" | "arn"));
        let is_fit = (is_read(Need::Always) || !is_read(Need::Never))
            && declared.is_none_or(|ty| matches!(ty, Type::String | Type::Number | Type::Any))
            && values.iter().all(is_plain)
            // With no item to show otherwise, an id is likely to be known only after apply.
            && !(is_id && values.is_empty());
        let is_number =
            declared == Some(&Type::Number) || matches!(values.first(), Some(Value::Number(_)));
        let rank = match rank_by_name(&name) {
            None if is_number => Rank::Poor,
            rank => rank.unwrap_or(Rank::Text),
        };
        (is_fit && (built.is_some() || !super::are_positions(&values))).then_some(Field {
            name,
            rank,
            is_required,
            built,
        })
    }

    /// The sets of fields to try. Items that loops make need a field from each loop, even if fewer
    /// would do today.
    pub(super) fn combinations(&self) -> Vec<Vec<Field>> {
        const MOST_FIELDS: usize = 8;
        let mut fields = self.fields();
        let loops = |fields: &[Field]| -> BTreeSet<_> {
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
        let covers = |set: &[Field]| is_nested && loops(set) == all_loops;
        sets.retain(|set| covers(set) || set.iter().all(|field| field.rank != Rank::Poor));
        // One item shows nothing about what is unique, so then only a name stands alone.
        let is_doubtful = |set: &[Field]| matches!(set, [only] if self.samples.len() < 2 && only.rank >= Rank::Lasting(0));
        let is_guessed = |set: &[Field]| set.iter().any(|field| !field.is_required);
        sets.sort_by_key(|set| (!covers(set), is_guessed(set), is_doubtful(set), set.len()));
        for set in &mut sets {
            set.sort_by_key(|field| {
                field.built.as_ref().and_then(|built| built.loops.last().copied())
            });
        }
        sets
    }
}

fn rank_by_name(name: &str) -> Option<Rank> {
    let name = name.to_lowercase();
    let has = |word: &&str| {
        name.split(['_', '-']).any(|part| part == *word)
            || (*word == "name" && name.ends_with(word))
    };
    // `vpc_id` names another object.
    let naming = NAMING.iter().position(|word| has(word) && *word != "id");
    match NAMING[..5].iter().position(|word| *word == name) {
        Some(at) => Some(Rank::Exactly(at)),
        None if VOLATILE.iter().any(has) => Some(Rank::Poor),
        None => naming.map(Rank::Naming).or(LASTING.iter().position(has).map(Rank::Lasting)),
    }
}

/// The subsets with one to `most` members. Among those of one size, earlier members come first.
fn subsets(fields: &[Field], most: usize) -> Vec<Vec<Field>> {
    let starting_at = |at: usize| {
        let rests = if most > 1 { subsets(&fields[at + 1..], most - 1) } else { Vec::new() };
        let rests = std::iter::once(Vec::new()).chain(rests);
        rests.map(move |rest| [&fields[at..=at], &rest[..]].concat())
    };
    (0..fields.len()).flat_map(starting_at).collect()
}
