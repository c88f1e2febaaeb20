//! Variables and outputs: what was given, converted to the declared type.

use std::rc::Rc;

use foldhash::HashMap;

use super::Evaluator;
use super::inputs::Given;
use super::json::Typing;
use super::objects::ObjectSource;
use super::scope::{MemoKey, ModuleInstance};
use super::value::set;
use super::value::types::Type;
use super::value::unknown::Unknown;
use super::value::{ListKind, Value};
use crate::semantic::Merged;
use crate::syntax::parse;

impl Evaluator<'_> {
    pub(super) fn variable(&self, module: &ModuleInstance, name: &str) -> Value {
        self.remembered(module, MemoKey::Variable(name.into()), || {
            let block = self.module(&module.path).and_then(|code| code.variable(name));
            let ty = block.and_then(Merged::declared_type);
            let given = self.given(module, name, ty.as_ref());
            let is_nullable = block.is_none_or(Merged::is_nullable);
            let given = given.filter(|given| is_nullable || !given.is_null());
            let default = || Some(self.eval_in(module, Some(block?.value("default")?)));
            let value = given.or_else(default).unwrap_or_else(Value::unrelated);
            let value = self.as_declared(value, block, ty.as_ref());
            if module.path.is_empty() && self.has_plan() {
                return in_order_of_default(&value, default().as_ref()).unwrap_or(value);
            }
            value
        })
    }

    pub(super) fn output_of(&self, module: &ModuleInstance, name: &str) -> Value {
        self.remembered(module, MemoKey::Output(name.into()), || {
            let block = self.module(&module.path).and_then(|code| code.output_block(name));
            let value = self.eval_in(module, block.and_then(|block| block.value("value")));
            self.as_declared(value, block, block.and_then(Merged::declared_type).as_ref())
        })
    }

    /// What a variable or an output makes of the value that it is given.
    fn as_declared(&self, value: Value, block: Option<Merged<'_>>, ty: Option<&Type>) -> Value {
        if block.and_then(Merged::unsupported).is_some() {
            return Value::opaque();
        }
        let Some(ty) = ty else { return value };
        let value = self.unfold(&value, ty);
        value.convert(ty).unwrap_or_else(|_| self.set_or_unknown(&value, ty))
    }

    fn has_plan(&self) -> bool {
        self.objects
            .as_ref()
            .is_some_and(|objects| matches!(objects.source, ObjectSource::Plan(..)))
    }

    fn given(&self, module: &ModuleInstance, name: &str, ty: Option<&Type>) -> Option<Value> {
        if !module.path.is_empty() {
            let mut arguments = self.arguments_of(&module.path, &|argument| argument == name);
            return arguments.pop().map(|(_, value)| value);
        }
        Some(match self.inputs.get(name)? {
            Given::Json(json) => Value::of_json(json.node(), Typing::Literal),
            Given::Expression(expr) => self.eval_in(module, Some(expr)),
            Given::Text(text) if ty.is_none_or(Type::is_primitive) => Value::string(text),
            Given::Text(text) => self.eval_in(module, parse::expression(text).as_ref()),
            Given::Unknown => Value::unrelated(),
        })
    }

    /// For a value that did not convert. One unknown item leaves a whole set unknown.
    fn set_or_unknown(&self, value: &Value, ty: &Type) -> Value {
        let awaited = if matches!(ty, Type::Set(_)) { value.awaited() } else { None };
        Unknown::shaped_as(value)
            .made_from(self.sources(value))
            .typed(ty.clone())
            .after([awaited])
            .into()
    }

    /// Turns whole instances into the objects that a type takes from them.
    fn unfold(&self, value: &Value, ty: &Type) -> Value {
        let field = |name: &Rc<str>, value: &Value| {
            let inner = match ty {
                Type::Object(fields) => fields.get(name).map(|field| &field.ty),
                Type::Map(element) => Some(&**element),
                _ => None,
            };
            (name.clone(), inner.map_or_else(|| value.clone(), |ty| self.unfold(value, ty)))
        };
        match (value, ty) {
            _ if value.is_known() => value.clone(),
            (Value::Instance(path), Type::Object(fields)) => {
                Value::object(fields.keys().map(|name| field(name, &self.attribute(path, name))))
            }
            (Value::List(list), Type::List(element) | Type::Set(element)) => {
                Value::tuple(list.iter().map(|item| self.unfold(item, element)))
            }
            (Value::Map(map), _) => {
                let entries = map.entries.iter().map(|(name, value)| field(name, value));
                Value::map(map.kind.clone(), entries)
            }
            _ => value.clone(),
        }
    }
}

/// A plan has sorted a set, so the order in which its default is written is the only hint left.
fn in_order_of_default(value: &Value, default: Option<&Value>) -> Option<Value> {
    let list = value.to_list().ok()?;
    let ListKind::Set(element, ..) = &list.kind else { return None };
    let written = default.map(Value::sample_items).unwrap_or_default();
    let rank: HashMap<_, _> = written.iter().filter_map(Value::text).zip(0_usize..).collect();
    let mut items = list.to_vec();
    items.sort_by_cached_key(|item| rank.get(&item.text()?).copied());
    set::of(element.clone(), &items).ok()
}
