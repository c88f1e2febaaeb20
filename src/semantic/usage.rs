//! Every place where a block refers to something, and what the reference is for there.

use super::scope::Scope;
use super::{Reference, Subject};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Attribute, Block, Body, File};

/// What a reference is for. Outside [`Role::Value`], only an address may stand in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Value,
    DependsOn,
    ReplaceTriggeredBy,
    /// An entry of `actions` in an `action_trigger`, which has to be in the same module.
    ActionTrigger,
    /// `provider`, or a value of `providers`.
    Provider,
    /// The `to` of an `import` block.
    ImportTarget,
    /// Either end of a `moved` block.
    Moved,
    /// The `from` of a `removed` block.
    Removed,
    /// What a test overrides, targets, replaces or expects to fail.
    TestTarget,
}

impl Role {
    /// Whether it is an address that may reach into other modules.
    pub(crate) fn is_address(self) -> bool {
        matches!(self, Self::ImportTarget | Self::Moved | Self::Removed | Self::TestTarget)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Usage<'m> {
    pub file: &'m File,
    /// The top-level block.
    pub top: &'m Block,
    /// The blocks between that and the attribute, outermost first.
    pub nested: Vec<&'m Block>,
    pub attribute: &'m Attribute,
    pub scope: Scope<'m>,
    pub role: Role,
    pub reference: Reference<'m>,
}

impl<'m> Usage<'m> {
    /// The block whose `count`, `each` and `self` are meant here.
    pub(crate) fn owner(&self) -> &'m Block {
        let in_check = self.top.keyword == "check";
        let scoped = self.nested.first().filter(|block| in_check && block.keyword == "data");
        scoped.unwrap_or(&self.top)
    }

    /// Each expression around the reference, innermost first, with its part that holds it.
    pub(crate) fn enclosing(&self) -> impl Iterator<Item = (&'m Expr, &'m Expr)> + Clone {
        let outwards = self.scope.ancestors.iter().rev().copied();
        outwards.clone().zip(std::iter::once(self.reference.expr).chain(outwards))
    }

    /// In `"${path.module}/a/b"`, the text after the reference, and the path `a/b` that it spells.
    pub(crate) fn path_after(&self) -> Option<(&'m Expr, &'m str)> {
        let (Expr { form: Form::Template(parts), .. }, own) = self.enclosing().next()? else {
            return None;
        };
        let rest = parts.iter().skip_while(|part| !std::ptr::eq(*part, own)).nth(1)?;
        Some((rest, rest.as_text()?.strip_prefix('/')?))
    }

    /// Whether it stands in the `count` or `for_each` of its own block.
    pub(crate) fn is_in_repetition(&self) -> bool {
        matches!(self.attribute.name.as_str(), "count" | "for_each")
            && self.nested.last().is_none_or(|block| std::ptr::eq(*block, self.owner()))
            && self.top.keyword != "locals"
    }

    pub(crate) fn is_count_index(&self) -> bool {
        self.reference.subject == Subject::CountIndex
    }

    /// Whether only `self`, `count.index`, `each.key`, `path` and `terraform` may be used here.
    pub(crate) fn runs_on_destroy(&self) -> bool {
        self.nested.first().is_some_and(|nested| runs_on_destroy(self.top, nested))
    }

    /// Whether it stands in any argument of `try` or `can`, so that its author expects it to fail.
    pub(crate) fn is_in_try(&self) -> bool {
        self.attempts().next().is_some()
    }

    /// Whether an error in it is passed over. One in the last argument of `try` is not.
    pub(crate) fn is_caught(&self) -> bool {
        self.attempts().any(|has_fallback| has_fallback)
    }

    /// For each `try` and `can` around it, whether that has a result if this fails.
    fn attempts(&self) -> impl Iterator<Item = bool> {
        self.enclosing().filter_map(|(outer, part)| match &outer.form {
            Form::Call(function, _) if function == "can" => Some(true),
            Form::Call(function, arguments) if function == "try" => {
                Some(arguments.last().is_some_and(|last| !std::ptr::eq(last, part)))
            }
            _ => None,
        })
    }
}

/// Whether a block directly inside `resource` is a provisioner with `when = destroy`, or the
/// `connection` that such a provisioner uses.
pub(crate) fn runs_on_destroy(resource: &Block, nested: &Block) -> bool {
    let is_for_destroy = |provisioner: &Block| {
        let when = provisioner.body.value("when");
        when.and_then(|when| when.root().or(when.as_text())) == Some("destroy")
    };
    match nested.keyword.as_str() {
        "provisioner" => is_for_destroy(nested),
        "connection" => resource.body.blocks("provisioner").any(is_for_destroy),
        _ => false,
    }
}

/// The usages in a top-level block, in the order attributes first, then nested blocks.
pub(crate) fn usages_in<'m>(file: &'m File, top: &'m Block) -> Vec<Usage<'m>> {
    let mut walk = Walk { file, top, nested: Vec::new(), found: Vec::new() };
    walk.body(&top.body, &mut Scope::default());
    walk.found
}

/// The usages in one attribute of a top-level block.
pub(super) fn usages_in_attribute<'m>(
    file: &'m File,
    top: &'m Block,
    attribute: &'m Attribute,
) -> Vec<Usage<'m>> {
    let mut walk = Walk { file, top, nested: Vec::new(), found: Vec::new() };
    walk.attribute(attribute, &mut Scope::default());
    walk.found
}

struct Walk<'m> {
    file: &'m File,
    top: &'m Block,
    nested: Vec<&'m Block>,
    found: Vec<Usage<'m>>,
}

impl<'m> Walk<'m> {
    fn body(&mut self, body: &'m Body, scope: &mut Scope<'m>) {
        body.attributes.iter().for_each(|attribute| self.attribute(attribute, scope));
        body.blocks.iter().for_each(|block| self.block(block, scope));
    }

    fn block(&mut self, block: &'m Block, scope: &mut Scope<'m>) {
        self.nested.push(block);
        if let Some(iterator) = block.iterator() {
            // A `dynamic` block's own collection is outside the scope of its iterator.
            for attribute in &block.body.attributes {
                let bound = (attribute.name != "for_each").then_some(iterator);
                scope.binding(bound, |scope| self.attribute(attribute, scope));
            }
            scope.binding([iterator], |scope| {
                block.body.blocks.iter().for_each(|content| self.block(content, scope));
            });
        } else {
            self.body(&block.body, scope);
        }
        self.nested.pop();
    }

    fn attribute(&mut self, attribute: &'m Attribute, scope: &mut Scope<'m>) {
        let Some(role) = self.role_of(&attribute.name) else { return };
        let Self { file, top, nested, found } = self;
        let mut add = |role, name: &'m Expr, scope: &Scope<'m>| {
            let read = if role == Role::Provider { Reference::to_provider } else { Reference::of };
            found.extend(read(name).map(|reference| {
                let (nested, scope) = (nested.clone(), scope.clone());
                Usage { file, top, nested, attribute, scope, role, reference }
            }));
        };
        if role == Role::Value {
            return scope.walk(&attribute.value, &mut |name, scope| add(role, name, scope));
        }
        for address in addresses_in(&attribute.value) {
            add(role, address, scope);
            // The keys of an address are values.
            scope.walk_inside(address, &mut |name, scope| add(Role::Value, name, scope));
        }
    }

    /// `None` for an attribute whose words are not references.
    fn role_of(&self, attribute: &str) -> Option<Role> {
        let nested: Vec<&str> = self.nested.iter().map(|block| block.keyword.as_str()).collect();
        let (block, inside) = match (self.top.keyword.as_str(), &nested[..]) {
            ("check", [data @ "data", inside @ ..]) => (*data, inside),
            other => other,
        };
        let is_resource = matches!(block, "resource" | "data" | "ephemeral" | "action" | "list");
        let overrides = |keyword: &str| keyword.starts_with("override_");
        Some(match (block, inside, attribute) {
            ("variable", [], "type")
            | (_, [.., "dynamic"], "iterator")
            | ("terraform", ["required_providers"], _) => return None,
            (_, ["lifecycle"], "ignore_changes") if is_resource => return None,
            (_, ["lifecycle"], "replace_triggered_by") if is_resource => Role::ReplaceTriggeredBy,
            (_, ["lifecycle", "action_trigger"], "actions") if is_resource => Role::ActionTrigger,
            (_, [], "depends_on") if is_resource || matches!(block, "module" | "output") => {
                Role::DependsOn
            }
            (_, [], "provider") if is_resource || block == "import" => Role::Provider,
            ("module" | "run", [], "providers") => Role::Provider,
            ("import", [], "to") => Role::ImportTarget,
            ("moved", [], "from" | "to") => Role::Moved,
            ("removed", [], "from") => Role::Removed,
            ("run", [], "expect_failures") | ("run", ["plan_options"], "target" | "replace") => {
                Role::TestTarget
            }
            (_, _, "target") if overrides(inside.last().unwrap_or(&block)) => {
                if self.file.is_test() { Role::TestTarget } else { Role::Value }
            }
            _ => Role::Value,
        })
    }
}

/// The addresses of a list, the values of a map, or the one address.
fn addresses_in(value: &Expr) -> Vec<&Expr> {
    match &value.bare().form {
        Form::List(items) => items.iter().map(Expr::bare).collect(),
        Form::Object(entries) => entries.iter().map(|(_, value)| value.bare()).collect(),
        _ => vec![value.bare()],
    }
}
