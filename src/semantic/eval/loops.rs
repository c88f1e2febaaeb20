//! `for` expressions and `dynamic` blocks.

use std::rc::Rc;

use indexmap::IndexMap;

use super::Evaluator;
use super::scope::EvalScope;
use super::value::unknown::Unknown;
use super::value::{Evaluated, MapKind, NoValue, Value};
use crate::syntax::expr::Loop;
use crate::syntax::{Attribute, Block};

/// One round of a `for` expression that its filter may keep.
struct Round {
    kept: Value,
    key: Value,
    value: Value,
}

impl Evaluator<'_> {
    pub(super) fn run_loop(&self, parts: &Loop, scope: EvalScope<'_>) -> Value {
        let collection = self.eval(&parts.collection, scope);
        let (pairs, is_known) = match collection.to_pairs() {
            Ok(pairs) => (pairs, true),
            Err(NoValue::Unknown) => (vec![self.any_pair(&collection)], false),
            Err(NoValue::Invalid) => return Value::Invalid,
        };
        if pairs.is_empty() && parts.filter.is_some() {
            // The engine tries the filter once, whatever the collection holds.
            let (trial, _) = self.isolated(|| {
                let round = self.round(parts, (Value::unrelated(), Value::unrelated()), scope);
                round.map_or(Value::Bool(false), |round| round.kept)
            });
            if trial.to_bool() == Err(NoValue::Invalid) {
                return Value::unrelated();
            }
        }
        if !self.budget.spend(pairs.len()) {
            return Value::opaque();
        }
        let rounds = pairs.into_iter().filter_map(|pair| self.round(parts, pair, scope));
        let (kept, rows): (Vec<_>, Vec<_>) =
            rounds.map(|round| (round.kept, (round.key, round.value))).unzip();
        if is_known && kept.iter().any(|kept| kept.to_bool() == Err(NoValue::Invalid)) {
            return Value::Invalid;
        }
        if is_known && kept.iter().all(|kept| kept.to_bool().is_ok()) {
            return self.collect(parts, rows);
        }
        let result = if parts.new_key.is_some() {
            self.unknown_object(rows)
        } else {
            let values: Vec<_> = rows.into_iter().map(|(_, value)| value).collect();
            self.picked(&Value::tuple([Value::latest(values.iter().cloned())]), &values)
        };
        result.after(kept.iter().map(Value::awaited).chain([collection.awaited_by_keys()])).into()
    }

    /// A key and a value to stand for all those of an unknown collection.
    fn any_pair(&self, collection: &Value) -> (Value, Value) {
        let part = |sample: &Value| -> Value {
            let part = Unknown::shaped_as(sample).made_from(self.sources(collection));
            part.after([collection.awaited_by_keys()]).into()
        };
        (part(&Value::unrelated()), part(&collection.sample_item()))
    }

    fn round(
        &self,
        parts: &Loop,
        (key, item): (Value, Value),
        scope: EvalScope<'_>,
    ) -> Option<Round> {
        let names = [(&*parts.value_name, item), (parts.key_name.as_deref().unwrap_or(""), key)];
        scope.with(&names, |scope| {
            let eval = |part| self.eval(part, scope);
            let kept = parts.filter.as_ref().map_or(Value::Bool(true), eval);
            (kept.to_bool() != Ok(false)).then(|| Round {
                kept,
                key: parts.new_key.as_ref().map_or(Value::Bool(true), eval),
                value: eval(&parts.body),
            })
        })
    }

    fn collect(&self, parts: &Loop, rows: Vec<(Value, Value)>) -> Value {
        if parts.new_key.is_none() {
            return Value::tuple(rows.into_iter().map(|(_, value)| value));
        }
        let keys = rows.iter().map(|(key, _)| key.to_text()).collect::<Evaluated<Vec<_>>>();
        let (Ok(keys), count) = (keys, rows.len()) else { return self.object(rows) };
        let values = rows.into_iter().map(|(_, value)| value);
        if parts.groups {
            let mut groups = IndexMap::<_, Vec<_>>::new();
            keys.into_iter().zip(values).for_each(|(k, v)| groups.entry(k).or_default().push(v));
            let groups = groups.into_iter().map(|(key, group)| (key, Value::tuple(group)));
            return Value::map(MapKind::Object, groups);
        }
        match Value::map(MapKind::Object, keys.into_iter().zip(values)) {
            Value::Map(map) if map.entries.len() < count => Value::Invalid,
            value => value,
        }
    }

    /// The arguments of a block, with nested blocks as lists of objects.
    pub(super) fn eval_body<'b>(
        &self,
        attributes: impl IntoIterator<Item = &'b Attribute>,
        blocks: impl IntoIterator<Item = &'b Block>,
        scope: EvalScope<'_>,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<(Rc<str>, Value)> {
        let attributes = attributes.into_iter().filter(|attribute| wanted(&attribute.name));
        let mut arguments: Vec<(Rc<str>, Value)> =
            attributes.map(|a| (a.name.as_str().into(), self.eval(&a.value, scope))).collect();
        let mut nested = IndexMap::<&str, Vec<Value>>::new();
        for block in blocks.into_iter().filter(|block| wanted(block.fills())) {
            nested.entry(block.fills()).or_default().extend(self.nested_blocks(block, scope));
        }
        arguments
            .extend(nested.into_iter().map(|(name, items)| (name.into(), Value::tuple(items))));
        arguments
    }

    /// The objects that a nested block makes. One stands for all if their number is unknown.
    fn nested_blocks(&self, block: &Block, scope: EvalScope<'_>) -> Vec<Value> {
        let object = |block: &Block, scope: EvalScope<'_>| {
            Value::object(self.eval_body(
                &block.body.attributes,
                &block.body.blocks,
                scope,
                &|_| true,
            ))
        };
        let repeated = block.body.value("for_each").zip(block.body.blocks("content").next());
        let Some((iterator, (collection, content))) = block.iterator().zip(repeated) else {
            return vec![object(block, scope)];
        };
        let collection = self.eval(collection, scope);
        let pairs = collection.to_pairs().unwrap_or_else(|_| vec![self.any_pair(&collection)]);
        if !self.budget.spend(pairs.len()) {
            return vec![Value::opaque()];
        }
        let each = |(key, value)| {
            let item = Value::object([("key".into(), key), ("value".into(), value)]);
            scope.with(&[(iterator, item)], |scope| object(content, scope))
        };
        pairs.into_iter().map(each).collect()
    }
}
