//! A block keeps its provider configuration, which the other module may call by another name.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::{Additions, Boundary, Excerpts, native_only, phrase};
use crate::address::Kind;
use crate::edit::Edit;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::{Declaration, Merged, Module, ProviderName};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Attribute, File};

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
            return Err(Refusal::reason(message).at(location).help(help).into());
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

/// The providers that a module needs, each with the aliases that its caller has to pass.
#[derive(Default)]
pub(crate) struct Requirements(BTreeMap<SmolStr, BTreeSet<String>>);

impl Requirements {
    pub(crate) fn add(&mut self, name: &ProviderName) {
        // The built-in provider is never required.
        if name.local_name != "terraform" {
            let aliases = self.0.entry(name.local_name.clone()).or_default();
            aliases.extend(name.alias.as_ref().map(|_| name.to_string()));
        }
    }

    /// Adds the providers whose functions an expression calls.
    pub(crate) fn add_functions(&mut self, expr: &Expr) {
        if let Form::Call(function, _) = &expr.form
            && let ["provider", local_name, _] = function.split("::").collect::<Vec<_>>()[..]
        {
            self.0.entry(local_name.into()).or_default();
        }
        expr.children().into_iter().for_each(|child| self.add_functions(child));
    }

    /// Declares them in `to`, with the sources and versions that they have in `from`.
    pub(crate) fn declare(
        &self,
        from: &Module,
        to: &Module,
        change: &mut SourceChange,
    ) -> Result<(), Refusal> {
        let mut new = Vec::new();
        for (name, aliases) in &self.0 {
            match (to.required_provider(name), from.required_provider(name)) {
                (Some(_), _) if aliases.is_empty() => {}
                (Some((file, old)), _) => {
                    native_only(file, &old.span, "required_providers")?;
                    let mut all = aliases.clone();
                    let known = field(old, "configuration_aliases").map(Expr::children);
                    all.extend(known.iter().flatten().map(|alias| file.source(&alias.span).into()));
                    change.replace(file, old.span.clone(), entry(name, Some((file, old)), &all));
                }
                (None, None) if aliases.is_empty() && !to.files.is_empty() => {}
                (None, model) => new.push(entry(name, model, aliases)),
            }
        }
        add_entries(&new, from, to, change)
    }
}

fn add_entries(
    entries: &[String],
    from: &Module,
    to: &Module,
    change: &mut SourceChange,
) -> Result<(), Refusal> {
    let entries = entries.join("\n");
    let list =
        if entries.is_empty() { "" } else { &format!("required_providers {{\n{entries}\n}}") };
    let listing = to.settings("required_providers").find(|(file, _)| !file.is_override());
    let settings = to.blocks("terraform").find(|(file, _)| !file.is_override() && !file.is_json());
    let versions = to.dir.join("versions.tf");
    match listing.map(|block| (block, &*entries)).or(settings.map(|block| (block, list))) {
        None if to.files.is_empty() => {
            let body = format!("required_version = {}\n\n{list}", required_version(from));
            change.append(versions, format!("terraform {{\n{}\n}}", body.trim_end()));
        }
        _ if entries.is_empty() => {}
        None => change.append(versions, format!("terraform {{\n{list}\n}}")),
        Some(((file, block), text)) => {
            native_only(file, &block.span, "required_providers")?;
            let additions = Additions { last: vec![text.to_owned()], ..Additions::default() };
            change.edit(file, additions.edits(file, block));
        }
    }
    Ok(())
}

/// That of the module, or else the first version that has `moved` blocks.
fn required_version(module: &Module) -> String {
    let mut stated = module.blocks("terraform").filter_map(|(file, block)| {
        Some(phrase::native(file, block.body.value("required_version")?))
    });
    stated.next().unwrap_or_else(|| r#"">= 1.1""#.to_owned())
}

fn entry(name: &str, model: Option<(&File, &Attribute)>, aliases: &BTreeSet<String>) -> String {
    let setting = |key| model.and_then(|(file, old)| Some(phrase::native(file, field(old, key)?)));
    let source = setting("source").unwrap_or_else(|| format!("\"hashicorp/{name}\""));
    let mut lines = vec![format!("source = {source}")];
    lines.extend(setting("version").map(|version| format!("version = {version}")));
    if !aliases.is_empty() {
        let aliases = aliases.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        lines.push(format!("configuration_aliases = [{aliases}]"));
    }
    format!("{name} = {{\n{}\n}}", lines.join("\n"))
}

/// A field of an entry of `required_providers`, which in old code is only its version.
fn field<'e>(entry: &'e Attribute, name: &str) -> Option<&'e Expr> {
    match &entry.value.form {
        Form::Object(fields) => {
            Some(&fields.iter().find(|(key, _)| key.as_text() == Some(name))?.1)
        }
        _ => (name == "version").then_some(&entry.value),
    }
}
