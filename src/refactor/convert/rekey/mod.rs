//! Settles the blocks of one module that have `for_each`: which get other keys, and which those are.
//!
//! A family gets its keys together. It is one block, those that have the same `for_each` and read
//! each other by `each.key`, and those whose `for_each` is one of these blocks.

mod entries;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use self::entries::{EntryLoop, simplified};
use super::deployments::{Deployment, Deployments, items};
use super::index::{Counted, Inference, field_name};
use super::keys::{Chooser, FieldUse, KeyExpr, KeyProblem, keys_at};
use super::new_keys::BlockKeys;
use super::{Options, OwnModule, report};
use crate::address::{Key, Kind, Name};
use crate::diagnostic::{Code, Diagnostic, Reason};
use crate::semantic::eval::{Type, Value};
use crate::semantic::{
    CollectionKind, Declaration, Module, ModuleText, Reference, Snippet, Subject, free_names,
    type_of,
};
use crate::syntax::File;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, Fragment};

/// A block with `for_each` that gets other keys.
pub(super) struct RekeyedBlock<'c> {
    pub keys: BlockKeys<'c>,
    pub family: Rc<KeyFamily<'c>>,
    /// Whether its `for_each` is another block of the family, and so stays as it is.
    pub is_follower: bool,
}

/// All code here is in the terms of the code before the change.
pub(super) struct KeyFamily<'c> {
    pub leader: Declaration<'c>,
    pub old_for_each: Snippet,
    pub new_for_each: Fragment,
    /// A map from the old keys to the new ones.
    pub new_keys: Fragment,
    /// What `each.key` was, if `each.value` is enough to tell.
    pub old_key: Option<Fragment>,
    pub key: KeyExpr,
    /// Whether `item` in the key is `each.value`.
    pub is_key_of_value: bool,
    /// The collection that has the items.
    pub over: Fragment,
    pub had_positions: bool,
    /// For each deployment.
    today: Vec<Arc<HashMap<Key, Key>>>,
}

#[derive(Default)]
pub(super) struct Rekeying<'c> {
    pub blocks: Vec<RekeyedBlock<'c>>,
    pub refusals: Vec<Diagnostic>,
    pub notes: Vec<Diagnostic>,
}

pub(super) struct Rekeyer<'a, 'c, 'p> {
    pub own: &'c OwnModule<'c>,
    pub options: &'a Options,
    pub deployments: &'a Deployments<'p>,
    pub counted: &'a [Counted<'c>],
}

impl Options {
    /// Whether a block is to get other keys for its own sake.
    pub(super) fn rekeys(
        &self,
        own: &OwnModule<'_>,
        block: Declaration<'_>,
        has_positions: bool,
    ) -> bool {
        let is_named = self.blocks.iter().any(|address| own.is_named(block, address));
        let is_for_all =
            self.blocks.is_empty() && matches!(block.name.kind, Kind::Managed | Kind::Module);
        block.for_each().is_some()
            && (self.own_key(own, block).is_some() && (is_named || self.blocks.is_empty())
                || is_named && self.common_key().is_some()
                || (is_named || is_for_all) && has_positions)
    }
}

impl<'c> Rekeyer<'_, 'c, '_> {
    fn module(&self) -> &'c Module {
        &self.own.config.module
    }

    pub(super) fn decide(&self) -> Rekeying<'c> {
        let is_wanted = |block: &Declaration<'c>| {
            self.options.rekeys(self.own, *block, self.has_positions(*block))
        };
        let is_named = |name: Arc<Name>| {
            let leader = self.module().declaration(&name);
            leader.is_some_and(|leader| {
                self.options.blocks.iter().any(|it| self.own.is_named(leader, it))
            })
        };
        let is_led = |block: &Declaration<'_>| {
            !self.has_own_key(*block) && followed(*block).is_some_and(is_named)
        };
        let mut result = Rekeying::default();
        for block in self.module().declarations().filter(is_wanted).filter(|block| !is_led(block)) {
            if result.blocks.iter().all(|other| other.keys.block.name != block.name) {
                self.add_family(block, &mut result);
            }
        }
        result
    }

    /// A variable without a type is a list if that is what it is given today.
    fn has_positions(&self, block: Declaration<'c>) -> bool {
        let module = self.module();
        let is_list = |file: &File, collection: &Expr| {
            let collection = ModuleText::of_file(module, file).snippet(collection);
            self.deployments.kind_of(module, &collection) == Some(CollectionKind::List)
        };
        module.positional_key_with(block, &is_list).is_some()
    }

    fn has_own_key(&self, block: Declaration<'_>) -> bool {
        self.options.own_key(self.own, block).is_some()
    }

    fn add_family(&self, leader: Declaration<'c>, result: &mut Rekeying<'c>) {
        let members = self.members(leader, &result.blocks);
        if let Some(refusal) = members.iter().find_map(|&(block, _)| self.obstacle(block)) {
            return result.refusals.push(refusal);
        }
        let Some((file, for_each)) = leader.repetition_in_file() else { return };
        let old = ModuleText::of_file(self.module(), file).snippet(for_each);
        match self.family(leader, &old, &members) {
            Ok(None) => {}
            Ok(Some(family)) => {
                let family = Rc::new(family);
                result.blocks.extend(members.into_iter().map(|(block, is_follower)| {
                    let (path, today) = (self.own.path_of(block), family.today.clone());
                    let keys = BlockKeys::new(block, path, self.deployments, today);
                    RekeyedBlock { keys, family: family.clone(), is_follower }
                }));
            }
            Err(problem) => {
                let refusal = report::objection(self.own, leader, "its for_each", None, &problem);
                // Positions are the usual keys for objects that have no name before they exist.
                let has_no_names =
                    matches!(problem, KeyProblem::KnownAfterApply(_)) || self.is_over_objects(&old);
                if has_no_names && self.options.blocks.is_empty() && !self.has_own_key(leader) {
                    result.notes.push(Diagnostic {
                        code: Code::ForEachIndexKeys,
                        reason: None,
                        ..refusal
                    });
                } else {
                    result.refusals.push(refusal);
                }
            }
        }
    }

    fn is_over_objects(&self, for_each: &Snippet) -> bool {
        let sources = self.module().sources(&for_each.written);
        sources.iter().filter_map(Reference::block).any(|name| name.kind != Kind::Data)
    }

    /// The leader and those that go with it, each with whether it is a follower.
    fn members(
        &self,
        leader: Declaration<'c>,
        taken: &[RekeyedBlock<'c>],
    ) -> Vec<(Declaration<'c>, bool)> {
        let mut members = IndexMap::from([(leader.name, (leader, false))]);
        let taken: HashSet<_> = taken.iter().map(|own| own.keys.block.name).collect();
        let is_free =
            |block: &Declaration<'_>| !taken.contains(block.name) && !self.has_own_key(*block);
        let mut others: Vec<_> = self.module().declarations().filter(is_free).collect();
        others.retain(|block| block.for_each().is_some() && block.name != leader.name);
        loop {
            let count = members.len();
            others.retain(|&block| {
                let is_follower = followed(block).is_some_and(|name| members.contains_key(&name));
                let is_linked = |&(other, _): &(Declaration<'_>, bool)| {
                    reads_by_key(block, other) || reads_by_key(other, block)
                };
                let joins = is_follower
                    || (self.has_same_for_each(block, leader) && members.values().any(is_linked));
                members.extend(joins.then_some((block.name, (block, is_follower))));
                !joins
            });
            if members.len() == count {
                return members.into_values().collect();
            }
        }
    }

    fn has_same_for_each(&self, one: Declaration<'_>, other: Declaration<'_>) -> bool {
        let both = one.for_each().zip(other.for_each());
        both.is_some_and(|(ours, theirs)| {
            self.module().follow(ours).same_as(self.module().follow(theirs))
        })
    }

    fn obstacle(&self, block: Declaration<'_>) -> Option<Diagnostic> {
        if let Some(unsupported) = self.own.config.unsupported_in(block) {
            return Some(self.own.unsupported(block, &unsupported));
        }
        if self.deployments.is_shifted(block.name) {
            return Some(report::shifted(self.own, block));
        }
        let mut layers =
            block.body.layers().filter(|(_, own)| own.body.attribute("for_each").is_some());
        let refusal =
            self.own.refusal(block, Reason::Overridden, "an override file replaces its for_each");
        layers.nth(1).map(|_| refusal.help("merge the override into the block first"))
    }

    /// `None` if the block has the keys that are asked for.
    fn family(
        &self,
        leader: Declaration<'c>,
        old: &Snippet,
        members: &[(Declaration<'c>, bool)],
    ) -> Result<Option<KeyFamily<'c>>, KeyProblem> {
        let had_positions = self.has_positions(leader);
        let (entries, origin) =
            self.entry_loop(old, had_positions).ok_or(KeyProblem::NotWorkedOut)?;
        let origin = origin.as_ref().unwrap_or(&entries);
        let (over, element) = (origin.items().0, entries.items().1);
        let uses = if origin.passes_items_on() { field_uses(members) } else { Vec::new() };
        let given = self.options.own_key(self.own, leader).or(self.options.common_key());
        let key = given.map_or_else(|| self.choose(&over, &uses), |key| Ok(key.clone()))?;

        let today = |item: &Fragment| -> Result<Vec<_>, KeyProblem> {
            let items = entries.with(&entries.key(), item);
            self.deployments.all.iter().map(|own| keys_today(own, &items, &key, &uses)).collect()
        };
        let (item, today) = match today(&element) {
            Err(KeyProblem::Missing) if element != entries.value() => {
                (entries.value(), today(&entries.value())?)
            }
            today => (element, today?),
        };
        let new_key = simplified(&key.of(&item));
        let each_value = make::name("each.value");
        let old_key = origin.key_of_value(&each_value);
        let is_same = |ours: &Fragment, theirs: &Fragment| {
            Snippet::new(ours.clone()) == Snippet::new(theirs.clone())
        };
        if is_same(&new_key, &entries.key())
            || old_key.as_ref().is_some_and(|old| is_same(old, &key.of(&each_value)))
        {
            return Ok(None);
        }
        Ok(Some(KeyFamily {
            leader,
            old_for_each: old.clone(),
            new_for_each: entries.with(&new_key, &entries.value()),
            new_keys: entries.with(&entries.key(), &new_key),
            old_key: old_key.map(|key| self.as_string(key, origin, &over)),
            is_key_of_value: item == entries.value(),
            key,
            over,
            had_positions,
            today,
        }))
    }

    /// The loop to change. A local that holds the items under their keys stays, and then its own
    /// loop is given too.
    fn entry_loop(
        &self,
        old: &Snippet,
        has_positions: bool,
    ) -> Option<(EntryLoop, Option<EntryLoop>)> {
        let local = old.written.exactly("local").and_then(|name| self.module().local_in_file(name));
        let value = local.map(|(file, value)| self.module().resolve(file, value));
        let code = value.map_or(old.code.clone(), |(file, value)| {
            ModuleText::of_file(self.module(), file).snippet(value).code
        });
        let of_call = || {
            EntryLoop::of_set(&code)
                .or_else(|| EntryLoop::of_zipmap(&code))
                .filter(|_| has_positions)
        };
        let is_set = || self.deployments.kind_of(self.module(), old) == Some(CollectionKind::Set);
        Some(match EntryLoop::written(&code).or_else(of_call) {
            Some(own) if local.is_some() && own.passes_items_on() => {
                (EntryLoop::around(old, false)?, Some(own))
            }
            Some(own) => (own, None),
            None => (EntryLoop::around(old, is_set())?, None),
        })
    }

    /// As for a block that is counted over the items.
    fn choose(&self, over: &Fragment, other_uses: &[FieldUse<'c>]) -> Result<KeyExpr, KeyProblem> {
        let (module, deployments) = (self.module(), self.deployments);
        let list = match deployments.kind_of(module, &module.snippet(over)) {
            Some(CollectionKind::Map) => module.snippet(&make::call("values", [over])),
            _ => module.snippet(over),
        };
        let rows = Inference::new(module, deployments, self.counted, &[]).rows_of(&list);
        Chooser { deployments, blocks: self.counted, other_uses }.choose(&rows)
    }

    /// `each.key` is a string, whatever the loop made it from.
    fn as_string(&self, key: Fragment, origin: &EntryLoop, over: &Fragment) -> Fragment {
        let first = make::call("tolist", [over]).index(&make::name(0));
        let is_string = |item: &Fragment| {
            let sample = origin.key_of_value(item).and_then(|key| key.expr());
            sample.is_some_and(|key| type_of(self.own.config, None, &key) == Type::String)
        };
        let is_set = self.module().collection_kind(&self.module().snippet(over).meaning)
            == Some(CollectionKind::Set);
        let is_item_of_set = is_set && origin.key() == origin.value();
        if is_item_of_set || is_string(&over.index(&make::name(0))) || is_string(&first) {
            key
        } else {
            make::call("tostring", [&key])
        }
    }
}

/// `by_old_key` is a map from the old keys to the items.
fn keys_today(
    deployment: &Deployment<'_>,
    by_old_key: &Fragment,
    key: &KeyExpr,
    uses: &[FieldUse<'_>],
) -> Result<Arc<HashMap<Key, Key>>, KeyProblem> {
    let new = keys_at(deployment, &make::call("values", [by_old_key]), key, uses)?;
    let old = deployment.value(&make::call("keys", [by_old_key]));
    let old = items(&old).iter().map(Value::text).collect::<Option<Vec<_>>>();
    let old = old.filter(|old| old.len() == new.len()).ok_or(KeyProblem::NotWorkedOut)?;
    let keys: HashMap<_, _> = old.iter().map(|text| Key::name(text)).zip(new).collect();
    let is_taken = keys.iter().any(|(old, new)| old != new && keys.contains_key(new));
    if is_taken { Err(KeyProblem::Taken) } else { Ok(Arc::new(keys)) }
}

/// The block whose keys a `for_each` takes, as in `aws_vpc.this` or
/// `{ for key, vpc in aws_vpc.this : key => vpc.id }`, and with which it does nothing else.
fn followed(block: Declaration<'_>) -> Option<Arc<Name>> {
    let for_each = block.for_each()?.bare();
    let Form::Loop(parts) = &for_each.form else { return Reference::whole_block(for_each) };
    let key = parts.key_name.as_deref().filter(|_| !parts.groups)?;
    let is_key = |name: &Expr| name.root() == Some(key);
    let others = || [&parts.body].into_iter().chain(&parts.filter).flat_map(free_names);
    let is_own = |name: &Expr| matches!(name.root(), Some(root) if root == parts.value_name || ["var", "local"].contains(&root));
    let keeps_keys =
        parts.new_key.as_ref().is_some_and(|new| is_key(new) && new.traversal().1.is_empty());
    Reference::whole_block(&parts.collection).filter(|_| keeps_keys && others().all(is_own))
}

/// Whether a block has `OTHER[each.key]`.
fn reads_by_key(block: Declaration<'_>, other: Declaration<'_>) -> bool {
    block.usages().iter().any(|usage| {
        usage.reference.block() == Some(other.name)
            && usage.reference.key().is_some_and(|key| key.exactly("each") == Some("key"))
    })
}

fn field_uses<'c>(members: &[(Declaration<'c>, bool)]) -> Vec<FieldUse<'c>> {
    let leaders = members.iter().filter(|(_, is_follower)| !is_follower);
    let uses = leaders.flat_map(|&(block, _)| {
        let usages = block.usages().into_iter();
        usages.filter(|usage| usage.reference.subject == Subject::EachValue).map(move |usage| {
            let path = usage.reference.rest.iter().map_while(field_name).collect();
            FieldUse { path, block, argument: usage.attribute }
        })
    });
    uses.collect()
}
