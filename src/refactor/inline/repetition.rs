//! A call with `count` or `for_each`, which each of its blocks takes over. A block that repeats
//! already gets one `for_each` over both, with keys such as `"blog/0"`.

use super::Inlining;
use crate::address::Key;
use crate::edit::Edit;
use crate::refactor::boundary::names::{Names, joined, noun};
use crate::refactor::boundary::phrase::{self, closed, operand};
use crate::semantic::{Declaration, Reference, Subject};

/// Longer expressions are not written out again at every block.
pub(super) const SHORT: usize = 48;

pub(super) struct Repetition<'c> {
    call: Declaration<'c>,
    /// The number or the collection.
    over: String,
    /// What a `for` expression calls the key and the value.
    names: Instance,
}

/// How code at some place spells the key and the value of the call's instance.
#[derive(Clone)]
pub(super) struct Instance {
    pub key: String,
    value: String,
}

impl Instance {
    fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self { key: key.into(), value: value.into() }
    }

    /// An argument of the call, as it has to be written at this place.
    pub(super) fn bind(&self, argument: &str) -> String {
        let Some(expr) = phrase::read(argument) else { return argument.to_owned() };
        let edit = |found: Reference<'_>| match found.subject {
            Subject::EachKey | Subject::CountIndex => Some(Edit::new(found.span(), &self.key)),
            Subject::EachValue => Some(Edit::new(found.span(), &self.value)),
            _ => None,
        };
        phrase::edited(argument, Reference::all_in(&expr).into_iter().filter_map(edit))
    }
}

/// Whether an argument of the call differs between its instances.
pub(super) fn varies(argument: &str) -> bool {
    Instance::new("", "").bind(argument) != argument
}

pub(super) fn combined_key(call: &Key, block: &Key) -> Key {
    Key::name(&format!("{}/{}", call.text(), block.text()))
}

impl Inlining<'_> {
    pub(super) fn take_repetition(&mut self) {
        let (call, inner) = (self.call, &self.boundary.inner.module);
        let Some((file, over)) = call.repetition_in_file() else { return };
        let mut over = file.source(&over.span).to_owned();
        if over.len() > SHORT || over.contains('\n') {
            let name = self.name_local(if call.count().is_some() { "count" } else { "instances" });
            self.inputs.push(format!("{name} = {over}"));
            over = format!("local.{name}");
        }
        // No loop in the module or in the call may hide the names, and they may hide nothing.
        let usages: Vec<_> = inner.all_usages().chain(call.usages()).collect();
        let bound = usages.iter().flat_map(|usage| usage.scope.bound.iter().copied());
        let roots = usages.iter().filter_map(|usage| usage.reference.expr.root());
        let own = ["item", "key", "value", "index", "local", "each", "for", "if", "in"];
        let mut names = Names::new(bound.chain(roots).chain(own));
        let key = joined(&call.name.label, if call.count().is_some() { "index" } else { "key" });
        let value = [joined(&call.name.label, ""), joined(&call.name.label, "value")];
        let names = Instance::new(names.take(&[key]), names.take(&value));
        self.repetition = Some(Repetition { call, over, names });

        for block in inner.declarations().filter(|block| block.repetition().is_some()) {
            let list = self.name_local(&joined(&noun(block.name), "instances"));
            self.instance_lists.insert(block.name.clone(), list);
        }
    }
}

impl Repetition<'_> {
    fn is_counted(&self) -> bool {
        self.call.count().is_some()
    }

    /// The argument that repeats a block as the call was.
    pub(super) fn argument(&self) -> String {
        format!("{} = {}", if self.is_counted() { "count" } else { "for_each" }, self.over)
    }

    pub(super) fn in_loop(&self) -> Instance {
        self.names.clone()
    }

    pub(super) fn in_block(&self, block: Declaration<'_>) -> Instance {
        let Instance { key, value } = &self.names;
        match block.repetition() {
            Some(_) => Instance::new(format!("each.value.{key}"), format!("each.value.{value}")),
            None if self.is_counted() => Instance::new("count.index", ""),
            None => Instance::new("each.key", "each.value"),
        }
    }

    fn loop_header(&self) -> String {
        let Self { over, names: Instance { key, value }, .. } = self;
        if self.is_counted() {
            format!("for {key} in range({over}) :")
        } else {
            format!("for {key}, {value} in {} :", operand(over))
        }
    }

    /// What goes before and after a value to make a list or a map with one for each instance.
    pub(super) fn around(&self, value: &str) -> (String, String) {
        let (header, key) = (self.loop_header(), &self.names.key);
        let gap =
            if value.contains('\n') || header.len() + value.len() > 2 * SHORT { "\n" } else { "" };
        match gap {
            _ if self.is_counted() => (format!("[{gap}{header} "), format!("{gap}]")),
            "" => (format!("{{ {header} {key} => "), " }".to_owned()),
            _ => (format!("{{\n{header} {key} => "), "\n}".to_owned()),
        }
    }

    pub(super) fn for_each_instance(&self, value: &str) -> String {
        let (before, after) = self.around(value);
        format!("{before}{value}{after}")
    }

    /// The instances of a block in all instances of the call. `over` is what the block repeats over.
    pub(super) fn instance_list(&self, block: Declaration<'_>, over: &str) -> String {
        let Instance { key, value } = &self.names;
        let mut fields = vec![key.as_str()];
        fields.extend((!self.is_counted()).then_some(value.as_str()));
        let header = if block.count().is_some() {
            fields.push("index");
            format!("for index in {}", phrase::call("range", over))
        } else {
            fields.extend(["key", "value"]);
            format!("for key, value in {}", closed(over))
        };
        let fields: String = fields.iter().flat_map(|name| [name, " = ", name, "\n"]).collect();
        format!("flatten([\n{} [\n{header} : {{\n{fields}}}\n]\n])", self.loop_header())
    }

    /// The key of the instance that an `item` of such a list stands for.
    fn key_of_item(&self, block: Declaration<'_>) -> String {
        let own = if block.count().is_some() { "index" } else { "key" };
        format!("\"${{item.{}}}/${{item.{own}}}\"", self.names.key)
    }

    /// The `for_each` of a block, whose instances are in the local `list`.
    pub(super) fn over_list(&self, block: Declaration<'_>, list: &str) -> String {
        format!("{{ for item in local.{list} : {} => item }}", self.key_of_item(block))
    }

    /// The instances that such a block, now called `name`, has in one instance of the call.
    pub(super) fn share(
        &self,
        block: Declaration<'_>,
        name: &str,
        list: &str,
        of: &Instance,
    ) -> String {
        let (key, call_key) = (self.key_of_item(block), &self.names.key);
        let chosen = format!("{name}[{key}] if item.{call_key} == {}", of.key);
        if block.count().is_some() {
            format!("[for item in local.{list} : {chosen}]")
        } else {
            format!("{{ for item in local.{list} : item.key => {chosen} }}")
        }
    }
}
