//! The `count`, `for_each` or `enabled` of a call, which each of its blocks takes over. A block
//! that repeats already gets one `for_each` over both, with keys such as `"blog/0"`.

use std::sync::Arc;

use foldhash::HashMap;

use crate::address::{Key, Name};
use crate::refactor::Refusal;
use crate::refactor::boundary::names::{Names, joined, noun};
use crate::refactor::boundary::substitution::{is_short, tree};
use crate::refactor::boundary::{Boundary, NewDefinitions};
use crate::semantic::eval::{Evaluator, Inputs};
use crate::semantic::{Declaration, Reference, Subject};
use crate::syntax::expr::{BinaryOperator, Expr};
use crate::syntax::make::{self, For, Fragment, SourceText, TemplatePart};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MetaArgument {
    Count,
    ForEach,
    Enabled,
}

pub(super) struct Repetition {
    pub by: MetaArgument,
    /// The number, the collection or the condition.
    pub over: Fragment,
    /// Whether some input leaves the call with no instance, so that none of its code is evaluated.
    pub may_be_off: bool,
    /// What a `for` expression calls the key and the value of an instance.
    key_name: String,
    value_name: String,
    /// For each block that has its own `count` or `for_each`, the local that lists its instances.
    lists: HashMap<Arc<Name>, String>,
}

/// How code at some place spells the key and the value of the call's instance. `enabled` has neither.
#[derive(Default)]
pub(super) struct CallInstance {
    pub key: Option<Fragment>,
    value: Option<Fragment>,
}

impl CallInstance {
    /// An argument of the call, as it has to be written at this place.
    pub(super) fn bind(&self, argument: &Fragment) -> Result<Fragment, Refusal> {
        let (source, expr) = (SourceText::native(argument.text()), tree(argument)?);
        Ok(source.rewritten(&expr, &mut |part| self.bound(source, part)))
    }

    fn bound(&self, source: SourceText<'_>, part: &Expr) -> Option<Fragment> {
        let found = Reference::of(part)?;
        let new = match found.subject {
            Subject::EachKey | Subject::CountIndex => self.key.as_ref()?,
            Subject::EachValue => self.value.as_ref()?,
            _ => return None,
        };
        Some(source.accessed(new, found.rest, &mut |key| self.bound(source, key)))
    }

    /// This instance's element of something that has one for each.
    pub(super) fn pick(&self, all: &Fragment) -> Fragment {
        self.key.as_ref().map_or_else(|| all.clone(), |key| all.index(key))
    }
}

/// Whether an argument of the call differs between its instances.
pub(super) fn names_instance(argument: &Expr) -> bool {
    let is_own = |found: &Reference<'_>| {
        matches!(found.subject, Subject::EachKey | Subject::EachValue | Subject::CountIndex)
    };
    Reference::all_in(argument).iter().any(is_own)
}

pub(super) fn combined_key(call: &Key, block: &Key) -> Key {
    Key::name(&format!("{}/{}", call.text(), block.text()))
}

/// The same in code. A key that is written out joins the text.
pub(super) fn combined_key_code(call: &Fragment, block: TemplatePart<'_>) -> Fragment {
    make::template([TemplatePart::Value(call), TemplatePart::Text("/"), block])
}

impl Repetition {
    pub(super) fn of(
        boundary: &Boundary<'_>,
        call: Declaration<'_>,
        definitions: &mut NewDefinitions<'_>,
    ) -> Option<Self> {
        let (by, part, expr) = match (call.count(), call.for_each(), call.enabled()) {
            (Some(count), ..) => (MetaArgument::Count, "count", count),
            (_, Some(all), _) => (MetaArgument::ForEach, "instances", all),
            (.., condition) => (MetaArgument::Enabled, "enabled", condition?),
        };
        let mut over = SourceText::of(call.file).fragment(expr);
        if !is_short(&over) {
            over = definitions.local(part, "", &over);
        }
        let keys =
            Evaluator::new(boundary.outer).with_inputs(Inputs::unknown()).keys(&[], call.name);
        let may_be_off = keys.is_none_or(|keys| keys.is_empty());

        // No loop in the module or in the call may hide the names, and they may hide nothing.
        let inner = &boundary.inner.module;
        let usages: Vec<_> = inner.all_usages().chain(call.usages()).collect();
        let bound = usages.iter().flat_map(|usage| usage.scope.bound.iter().copied());
        let roots = usages.iter().filter_map(|usage| usage.reference.expr.root());
        let own = ["item", "key", "value", "index", "local", "var", "each", "for", "if", "in"];
        let mut names = Names::new(bound.chain(roots).chain(own));
        let label = &call.name.label;
        let key_name =
            names.take(&[joined(label, if by == MetaArgument::Count { "index" } else { "key" })]);
        let value_name = names.take(&[joined(label, ""), joined(label, "value")]);

        let repeated = inner
            .declarations()
            .filter(|block| block.repetition().is_some() && by != MetaArgument::Enabled);
        let list = |block: Declaration<'_>| {
            (block.name.clone(), definitions.name_local(&joined(&noun(block.name), "instances")))
        };
        Some(Self {
            by,
            over,
            may_be_off,
            key_name,
            value_name,
            lists: repeated.map(list).collect(),
        })
    }

    /// The local that lists the instances of a block, if that has keys of its own.
    pub(super) fn list_of(&self, block: &Name) -> Option<&str> {
        self.lists.get(block).map(String::as_str)
    }

    fn instance(&self, key: Fragment, value: Fragment) -> CallInstance {
        match self.by {
            MetaArgument::Count => CallInstance { key: Some(key), value: None },
            MetaArgument::ForEach => CallInstance { key: Some(key), value: Some(value) },
            MetaArgument::Enabled => CallInstance::default(),
        }
    }

    /// Inside what [`Self::for_each_instance`] makes.
    pub(super) fn in_loop(&self) -> CallInstance {
        self.instance(make::name(&self.key_name), make::name(&self.value_name))
    }

    pub(super) fn in_block(&self, block: &Name) -> CallInstance {
        let each = make::name("each.value");
        match self.by {
            _ if self.list_of(block).is_some() => {
                self.instance(each.attribute(&self.key_name), each.attribute(&self.value_name))
            }
            MetaArgument::Count => self.instance(make::name("count.index"), each),
            _ => self.instance(make::name("each.key"), each),
        }
    }

    /// A list or a map with a value for each instance, or with `enabled` the value or null.
    pub(super) fn for_each_instance(&self, value: &Fragment) -> Fragment {
        match self.by {
            MetaArgument::Count => self.in_order(value),
            MetaArgument::ForEach => {
                For::new(&self.loop_names(), &self.over).object(&make::name(&self.key_name), value)
            }
            MetaArgument::Enabled => make::conditional(&self.over, value, &make::null()),
        }
    }

    fn loop_names(&self) -> String {
        format!("{}, {}", self.key_name, self.value_name)
    }

    fn in_order(&self, value: &Fragment) -> Fragment {
        match self.by {
            MetaArgument::Count => {
                For::new(&self.key_name, &make::call("range", [&self.over])).list(value)
            }
            _ => For::new(&self.loop_names(), &self.over).list(value),
        }
    }

    /// The instances of a block in all instances of the call. `over` is what the block repeats over.
    pub(super) fn instance_list(&self, block: Declaration<'_>, over: &Fragment) -> Fragment {
        let mut fields = vec![self.key_name.as_str()];
        fields.extend((self.by == MetaArgument::ForEach).then_some(self.value_name.as_str()));
        let (names, collection) = match block.count() {
            Some(_) => ("index", make::call("range", [over])),
            None => ("key, value", over.clone()),
        };
        fields.extend(names.split(", "));
        let values: Vec<_> = fields.iter().map(make::name).collect();
        let item = make::object(fields.iter().copied().zip(&values));
        make::call("flatten", [&self.in_order(&For::new(names, &collection).list(&item))])
    }

    /// The key of the instance that an `item` of such a list stands for.
    fn key_of_item(&self, block: Declaration<'_>) -> Fragment {
        let item = make::name("item");
        let own = item.attribute(if block.count().is_some() { "index" } else { "key" });
        combined_key_code(&item.attribute(&self.key_name), TemplatePart::Value(&own))
    }

    /// The `for_each` of a block, whose instances are in the local `list`.
    pub(super) fn over_list(&self, block: Declaration<'_>, list: &str) -> Fragment {
        For::new("item", &make::name("local").attribute(list))
            .object(&self.key_of_item(block), &make::name("item"))
    }

    /// The instances that such a block, now called `name`, has in one instance of the call.
    pub(super) fn instances_in(
        &self,
        block: Declaration<'_>,
        name: &Fragment,
        list: &str,
        key: &Fragment,
    ) -> Fragment {
        let (item, list) = (make::name("item"), make::name("local").attribute(list));
        let is_own = make::binary(&item.attribute(&self.key_name), BinaryOperator::Eq, key);
        let (each, instance) =
            (For::new("item", &list).filter(&is_own), name.index(&self.key_of_item(block)));
        match block.count() {
            Some(_) => each.list(&instance),
            None => each.object(&item.attribute("key"), &instance),
        }
    }
}
