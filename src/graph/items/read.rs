//! Finds the items behind a `count` or `for_each` in the code.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::{Item, ItemField, ItemList, sealed};
use crate::address::{Key, Path, Step};
use crate::semantic::eval::{Evaluator, Value};
use crate::semantic::{Declaration, Definition, ModuleText, Reference, Term};
use crate::syntax::File;
use crate::syntax::expr::Expr;

/// Ends locals and module inputs that refer to each other in a circle.
const MAX_HOPS: usize = 64;
/// What names an item comes early and is short. The rest only costs memory.
const MAX_FIELDS: usize = 64;
const MAX_TEXT: usize = 256;

/// The fields that one list gives each instance of a block. `None` where its element is unknown.
type Column = Vec<Option<Vec<ItemField>>>;

/// Remembers each block, since blocks take their items from each other.
pub(crate) struct ItemReader<'e, 'c> {
    evaluator: &'e Evaluator<'c>,
    known: RefCell<HashMap<Path, Rc<Known>>>,
}

struct Known {
    collection: ItemList,
    positions: HashMap<Key, usize>,
}

impl Known {
    fn new(collection: ItemList) -> Rc<Self> {
        let positions = collection.items().iter().map(|item| item.key.clone()).zip(0..).collect();
        Rc::new(Self { collection, positions })
    }
}

impl<'e, 'c> ItemReader<'e, 'c> {
    pub(crate) fn new(evaluator: &'e Evaluator<'c>) -> Self {
        Self { evaluator, known: RefCell::default() }
    }

    /// For a block whose instances have these keys, which the code alone may not tell.
    pub(crate) fn collection(&self, block: &[Step], keys: &[Key]) -> ItemList {
        let block = Path::from(block).with_key(None);
        // A block that takes its items from itself finds this, and ends.
        self.known.borrow_mut().insert(block.clone(), Known::new(ItemList::Unknown));
        let collection = match self.evaluator.declaration(&block) {
            Some(declared) if declared.count().is_some() => self.counted(&block, declared, keys),
            Some(declared) if declared.for_each().is_some() => self.keyed(&block, keys),
            _ => ItemList::Unknown,
        };
        self.known.borrow_mut().insert(block, Known::new(collection.clone()));
        collection
    }

    fn keyed(&self, block: &Path, keys: &[Key]) -> ItemList {
        let written = self.evaluator.order(block, &keys.iter().collect());
        let item = |key: Key| {
            let value = self.evaluator.each_value(&block.with_key(Some(key.clone())));
            Item { fields: self.fields(&value, block).unwrap_or_default(), key }
        };
        let keys = written.unwrap_or_else(|| keys.to_vec());
        ItemList::Of(keys.into_iter().map(item).collect())
    }

    fn counted(&self, block: &Path, declared: Declaration<'_>, keys: &[Key]) -> ItemList {
        let mut count = CountedLists::default();
        if let Some((_, module)) = block.split_last() {
            self.trace(declared.repetition_in_file(), module, MAX_HOPS, &mut count);
        }
        let indexings = declared.indexed_by_count();
        let index_uses = declared.usages().iter().filter(|usage| usage.is_count_index()).count();

        let mut read: Vec<(String, Column)> = Vec::new();
        for indexing in &indexings {
            let list = indexing.collection();
            let element = |key: &Key| {
                let instance = block.with_key(Some(key.clone()));
                let list = self.evaluator.evaluate_in(&list, &instance);
                let index = self.evaluator.evaluate_in(indexing.index, &instance);
                let wraps = indexing.read.call("element").is_some();
                let value = if wraps { wrapped(&list, &index) } else { list.element(&index) };
                self.fields(&value?, block)
            };
            read.push((name_of(&list), keys.iter().map(element).collect()));
        }

        let mut columns = Vec::new();
        for (name, list) in &count.lists {
            let column = self.column_of(list, block).filter(|column| column.len() == keys.len());
            let column = column.unwrap_or_else(|| vec![None; keys.len()]);
            // The block may read what it counts in another order, as in `sort(var.names)[…]`.
            let reordered = read.iter().find(|(_, other)| has_same_items(&column, other));
            let column = reordered.map_or(column, |(_, other)| other.clone());
            let is_first = columns.iter().all(|(_, earlier)| is_blank(earlier));
            columns.push((if is_first { String::new() } else { name.clone() }, column));
        }
        columns.append(&mut read);

        let is_understood = !count.is_opaque
            && index_uses == indexings.len()
            && columns.iter().all(|(_, column)| column.iter().all(Option::is_some));
        match items(keys, columns) {
            items if items.iter().any(|item| !item.fields.is_empty()) => ItemList::Of(items),
            _ if is_understood => ItemList::Plain,
            _ => ItemList::Unknown,
        }
    }

    /// Finds the collections whose `length` a count is made from, through locals and inputs.
    fn trace(
        &self,
        value: Option<(&File, &Expr)>,
        module: &[Step],
        hops: usize,
        count: &mut CountedLists,
    ) {
        match (value, self.evaluator.module(module), hops.checked_sub(1)) {
            (Some((file, value)), Some(code), Some(hops)) => {
                let term = Term::traced(ModuleText::of_file(code, file), value);
                self.trace_term(&term, module, hops, count);
            }
            _ => count.is_opaque = true,
        }
    }

    fn trace_term(&self, term: &Term, module: &[Step], hops: usize, count: &mut CountedLists) {
        let inside = match term {
            Term::Length(measured) => {
                let list = &*measured.collection.written;
                let map = list.call("keys").or(list.call("values")).and_then(<[_]>::first);
                let value = self.evaluator.evaluate(map.unwrap_or(list), module);
                return count.lists.push((name_of(list), value));
            }
            Term::If(condition, arms) => {
                match self.evaluator.evaluate(&condition.written, module) {
                    Value::Bool(true) => &arms[..1],
                    Value::Bool(false) => &arms[1..],
                    _ => &arms[..],
                }
            }
            Term::Item(named, _) | Term::Other(named, _)
                if let Some(reference) = Reference::of(&named.meaning) =>
            {
                return self.trace_reference(&reference, module, hops, count);
            }
            Term::Other(whole, operands) => {
                count.is_opaque |= operands.len() < whole.meaning.children().len();
                operands
            }
            _ => term.parts(),
        };
        for part in inside {
            self.trace_term(part, module, hops, count);
        }
    }

    fn trace_reference(
        &self,
        reference: &Reference<'_>,
        module: &[Step],
        hops: usize,
        count: &mut CountedLists,
    ) {
        match (reference.definition(), module.split_last()) {
            (Some(Definition::Local(name)), _) => {
                let value = self.evaluator.module(module).and_then(|code| code.local_in_file(name));
                self.trace(value, module, hops, count);
            }
            (Some(Definition::Variable(name)), Some((_, caller))) => {
                let call = self.evaluator.declaration(module);
                if let Some((file, argument)) = call.and_then(|call| call.body.attribute(name)) {
                    self.trace(Some((file, &argument.value)), caller, hops, count);
                }
            }
            (Some(Definition::Variable(_)), None) => {}
            _ => count.is_opaque = true,
        }
    }

    /// The elements of a list, or the entries of a map in the order of `keys` and `values`.
    fn column_of(&self, collection: &Value, block: &Path) -> Option<Column> {
        match collection {
            Value::List(items) => Some(items.iter().map(|item| self.fields(item, block)).collect()),
            Value::Map(map) => {
                let mut entries: Vec<_> = map.entries.iter().collect();
                entries.sort_by_key(|(key, _)| *key);
                let entry = |(key, value): (&Rc<str>, &Value)| {
                    let mut inside = self.fields(value, block).unwrap_or_default();
                    inside.retain(|(_, text)| **text != **key);
                    let key = ("".into(), (**key).into());
                    Some(std::iter::once(key).chain(under("value", inside)).collect())
                };
                Some(entries.into_iter().map(entry).collect())
            }
            _ => None,
        }
    }

    /// An element that is another instance, or comes from one, stands for that one's item.
    fn fields(&self, element: &Value, block: &Path) -> Option<Vec<ItemField>> {
        match element {
            Value::Instance(path) => self.inherited(path, block),
            Value::Unknown(_) => match &self.evaluator.sources(element).objects[..] {
                [(address, _)] => self.inherited(address.path(), block),
                _ => None,
            },
            _ => {
                let mut fields = Vec::new();
                flatten(element, "", &mut fields);
                Some(fields).filter(|fields| !fields.is_empty() || element.is_known())
            }
        }
    }

    /// The fields of the items on the way to `instance`, apart from modules that hold `block` too.
    fn inherited(&self, instance: &[Step], block: &Path) -> Option<Vec<ItemField>> {
        let shared = instance.iter().zip(block.iter()).take_while(|(a, b)| a == b).count();
        let mut fields = Vec::new();
        for depth in shared..instance.len() {
            let Some(key) = &instance[depth].key else { continue };
            let leader = self.known(&instance[..=depth])?;
            if leader.collection != ItemList::Plain {
                let item = &leader.collection.items()[*leader.positions.get(key)?];
                fields.extend(item.fields.iter().cloned());
                let name = key.as_name().filter(|name| !item.has(name));
                fields.extend(name.map(|name| ("key".into(), name.into())));
            }
        }
        Some(fields)
    }

    fn known(&self, block: &[Step]) -> Option<Rc<Known>> {
        let block = Path::from(block).with_key(None);
        if !self.known.borrow().contains_key(&block) {
            let (last, module) = block.split_last()?;
            self.collection(&block, &self.evaluator.keys(module, &last.name)?);
        }
        self.known.borrow().get(&block).cloned()
    }
}

/// What a `count` is made from.
#[derive(Default)]
struct CountedLists {
    /// The collections whose length it takes, with their names.
    lists: Vec<(String, Value)>,
    /// Whether it may be the length of something else.
    is_opaque: bool,
}

/// Puts the columns side by side. One that adds no value to any item is left out.
fn items(keys: &[Key], columns: Vec<(String, Column)>) -> Vec<Item> {
    let mut items: Vec<_> =
        keys.iter().map(|key| Item { key: key.clone(), fields: Vec::new() }).collect();
    for (name, column) in columns {
        let is_new = |(item, fields): (&Item, &Option<Vec<ItemField>>)| {
            fields.iter().flatten().any(|(_, text)| !item.has(text))
        };
        if !items.iter().zip(&column).any(is_new) {
            continue;
        }
        // With no list counted, the first that is read is what the instances stand for.
        let name = if items.iter().all(|item| item.fields.is_empty()) { "" } else { &name };
        for (item, fields) in items.iter_mut().zip(column) {
            for field in under(name, fields.unwrap_or_default()) {
                if item.fields.len() < MAX_FIELDS && item.fields.iter().all(|f| f.0 != field.0) {
                    item.fields.push(field);
                }
            }
        }
    }
    items
}

fn is_blank(column: &Column) -> bool {
    column.iter().flatten().all(Vec::is_empty)
}

/// Whether the second column holds what the first does, in any order.
fn has_same_items(counted: &Column, read: &Column) -> bool {
    fn set(column: &Column) -> HashSet<&Option<Vec<ItemField>>> {
        column.iter().collect()
    }
    !is_blank(counted) && set(counted) == set(read)
}

fn under(name: &str, fields: Vec<ItemField>) -> impl Iterator<Item = ItemField> {
    fields.into_iter().map(move |(path, text)| (joined(name, &path).into(), text))
}

fn joined(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() { "" } else { "." };
    format!("{outer}{dot}{inner}")
}

fn flatten(value: &Value, path: &str, fields: &mut Vec<ItemField>) {
    match value {
        _ if fields.len() == MAX_FIELDS => {}
        Value::List(items) => {
            for (position, item) in items.iter().enumerate() {
                flatten(item, &joined(path, &position.to_string()), fields);
            }
        }
        Value::Map(map) => {
            // Plain fields first, so that a long list inside does not crowd the name out.
            let mut entries: Vec<_> = map.entries.iter().collect();
            entries.sort_by_key(|(_, inner)| matches!(inner, Value::List(_) | Value::Map(_)));
            for (name, inner) in entries {
                flatten(inner, &joined(path, name), fields);
            }
        }
        scalar => fields.extend(scalar.text().map(|text| {
            (path.into(), if text.len() > MAX_TEXT { sealed(&text) } else { (*text).into() })
        })),
    }
}

/// What `element` gives.
fn wrapped(list: &Value, index: &Value) -> Option<Value> {
    let Value::List(items) = list else { return None };
    let index: usize = index.text()?.parse().ok()?;
    items.get(index.checked_rem(items.len())?).cloned()
}

/// `zones` for `var.zones`, and for whatever is made from it first.
fn name_of(list: &Expr) -> String {
    match Reference::all_in(list).iter().find_map(Reference::definition) {
        Some(Definition::Variable(name) | Definition::Local(name)) => name.to_string(),
        Some(Definition::Block(name)) => name.label.to_string(),
        _ => "list".into(),
    }
}
