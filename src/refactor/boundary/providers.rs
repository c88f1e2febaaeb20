//! A block keeps its provider configuration, which the other module may call by another name.

use std::collections::BTreeMap;

use super::{Boundary, Excerpts};
use crate::address::Kind;
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::additions::Additions;
use crate::semantic::{Declaration, Merged, ProviderName};
use crate::syntax::expr::Expr;

/// The configurations that a resource uses, or that a module call passes on by name.
pub(crate) fn used_by(block: Declaration<'_>) -> Vec<ProviderName> {
    if block.name.kind != Kind::Module {
        return vec![block.provider().0];
    }
    block.passed_providers().filter_map(|(_, given)| Some(ProviderName::of(given)?.0)).collect()
}

/// Makes a block that moves name its configurations as `rename` says.
pub(crate) fn repoint(
    block: Declaration<'_>,
    rename: &dyn Fn(&ProviderName) -> String,
    excerpts: &mut Excerpts,
    additions: &mut Additions,
) {
    if let Some((file, _)) = block.body.attribute("providers") {
        let given = block.passed_providers().map(|(_, given)| given);
        let renamed =
            |given: &Expr| Some(Edit::new(given.span.clone(), rename(&ProviderName::of(given)?.0)));
        excerpts.edit(file, given.filter_map(renamed));
    }
    if block.name.kind == Kind::Module {
        return;
    }
    let old = block.provider().0;
    let new = rename(&old);
    let is_implied = new == ProviderName::implied_by(&block.name.type_name).to_string();
    match block.body.attribute("provider") {
        _ if new == old.to_string() => {}
        Some((file, stated)) if is_implied && !block.body.is_overridden() => {
            excerpts.remove(file, stated.span.clone());
        }
        Some((file, stated)) => excerpts.edit(file, [Edit::new(stated.value.span.clone(), new)]),
        None => additions.first.push(format!("provider = {new}")),
    }
}

impl Boundary<'_> {
    /// Gives a block that leaves the inner module the configurations that the call passed to it.
    pub(crate) fn repoint_outwards(
        &self,
        block: Declaration<'_>,
        excerpts: &mut Excerpts,
        additions: &mut Additions,
    ) -> Result<(), Refusal> {
        let own = used_by(block).into_iter().find_map(|name| self.inner.module.provider(&name));
        if let Some((file, provider)) = own.map(Merged::base) {
            let message = format!("{} has a provider block of its own", self.name);
            let help = "configure the provider in the root module and pass it in first";
            let location = file.locate(provider.span.clone());
            return Err(Diagnostic::refusal(Reason::NoEquivalent, message)
                .at(location)
                .help(help)
                .into());
        }
        let passed = self.passed();
        let rename = |name: &ProviderName| passed.get(name).cloned().unwrap_or(name.to_string());
        repoint(block, &rename, excerpts, additions);
        // A call inherited the default configurations, and they may be others out here.
        let defaults = || passed.iter().filter(|(inside, _)| inside.alias.is_none());
        if block.name.kind == Kind::Module
            && !block.sets("providers")
            && defaults().any(|(inside, outside)| inside.to_string() != *outside)
        {
            additions.last.push(argument(defaults()));
        }
        Ok(())
    }

    /// The call's `providers`: each name inside, with the text of what it is given.
    pub(crate) fn passed(&self) -> BTreeMap<ProviderName, String> {
        let Some(call) = self.call else { return BTreeMap::new() };
        let entry = |(name, given): (_, &Expr)| (name, call.file.source(&given.span).to_owned());
        call.passed_providers().map(entry).collect()
    }
}

/// The `providers` argument of a call.
pub(crate) fn argument<'p>(passed: impl Iterator<Item = (&'p ProviderName, &'p String)>) -> String {
    let entries: Vec<_> = passed.map(|(inside, outside)| format!("{inside} = {outside}")).collect();
    format!("providers = {{\n{}\n}}", entries.join("\n"))
}
