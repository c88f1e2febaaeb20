//! What the `terraform` block of a module has to say for the code that the module gains.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::native_only;
use crate::diagnostic::{Diagnostic, Reason};
use crate::refactor::additions::Additions;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::{Module, ProviderName};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, SourceText};
use crate::syntax::{Attribute, Block, File};

/// The first version that has `moved` blocks.
const OLDEST_ENGINE: &str = ">= 1.1";

#[derive(Default)]
pub(crate) struct Requirements {
    /// By the name in the module that gains them.
    providers: BTreeMap<SmolStr, Requirement>,
    engine: Vec<String>,
}

#[derive(Default)]
struct Requirement {
    /// Its name in the module that is left, if that is another.
    old_name: Option<SmolStr>,
    /// Those that the caller has to pass.
    aliases: BTreeSet<String>,
    /// A limit that would go with the module that has it.
    version: Option<String>,
}

impl Requirements {
    pub(crate) fn add(&mut self, name: &ProviderName) {
        // The built-in provider is never required.
        if name.local_name != "terraform" {
            let own = self.providers.entry(name.local_name.clone()).or_default();
            own.aliases.extend(name.alias.as_ref().map(|_| name.to_string()));
        }
    }

    /// Adds the providers whose functions an expression calls.
    pub(crate) fn add_functions(&mut self, expr: &Expr) {
        if let Form::Call(function, _) = &expr.form
            && let ["provider", local_name, _] = function.split("::").collect::<Vec<_>>()[..]
        {
            self.providers.entry(local_name.into()).or_default();
        }
        expr.children().into_iter().for_each(|child| self.add_functions(child));
    }

    pub(crate) fn add_engine(&mut self, limit: &str) {
        self.engine.push(limit.to_owned());
    }

    /// Adds all that a module requires, for when it is no longer called. `rename` gives what its
    /// caller knows a provider as.
    pub(crate) fn add_all_of(&mut self, module: &Module, rename: impl Fn(&str) -> SmolStr) {
        for (_, entry) in module.required_providers() {
            let own = self.providers.entry(rename(&entry.name)).or_default();
            own.old_name = Some(entry.name.as_str().into());
            own.version = text_field(entry, "version").map(str::to_owned);
        }
        self.engine.extend(
            engine_limits(module).filter_map(|(_, own)| own.value.as_text()).map(str::to_owned),
        );
    }

    /// Declares them in `to`, with the sources and versions that they have in `from`.
    pub(crate) fn declare(
        &self,
        from: &Module,
        to: &Module,
        change: &mut SourceChange,
    ) -> Result<(), Refusal> {
        let mut entries = Vec::new();
        for (name, wanted) in &self.providers {
            let old_name = wanted.old_name.as_ref().unwrap_or(name);
            check_same_provider((from, old_name), (to, name))?;
            match (to.required_provider(name), from.required_provider(old_name)) {
                (Some((file, old)), _) => wanted.add_to(file, old, change)?,
                (None, None) if wanted.aliases.is_empty() && !to.files.is_empty() => {}
                (None, model) => {
                    let model = model.map(|(_, entry)| entry);
                    let version = model.and_then(|entry| text_field(entry, "version"));
                    entries.push(entry(name, model, version, &wanted.aliases));
                }
            }
        }
        let engine = self.engine_argument(from, to, change)?;
        let metadata = if to.files.is_empty() { self.metadata(from) } else { Vec::new() };
        add_settings(to, engine, &entries.join("\n"), metadata, change)
    }

    /// A new `required_version`, unless the module has one that can be edited or needs none.
    fn engine_argument(
        &self,
        from: &Module,
        to: &Module,
        change: &mut SourceChange,
    ) -> Result<Option<String>, Refusal> {
        let argument = |limit: &str| make::argument("required_version", &make::string(limit));
        let stated = |module| {
            engine_limits(module).find_map(|(file, own)| Some((file, own, own.value.as_text()?)))
        };
        if to.files.is_empty() {
            return Ok(Some(argument(stated(from).map_or(OLDEST_ENGINE, |(.., limit)| limit))));
        }
        let with_new =
            |old: &str| self.engine.iter().fold(old.to_owned(), |all, new| both_limits(&all, new));
        let Some((file, own, old)) = stated(to) else {
            let new = self.engine.iter().fold(String::new(), |all, new| both_limits(&all, new));
            return Ok((with_new(OLDEST_ENGINE) != OLDEST_ENGINE).then(|| argument(&new)));
        };
        if with_new(old) != old {
            native_only(file, &own.span, "required_version")?;
            change.replace(file, own.value.span.clone(), make::string(&with_new(old)).text());
        }
        Ok(None)
    }

    /// The `provider_meta` blocks that go with the providers.
    fn metadata(&self, from: &Module) -> Vec<String> {
        let is_used = |block: &Block| {
            block.labels.first().is_some_and(|name| self.providers.contains_key(&**name))
        };
        let blocks = from
            .settings("provider_meta")
            .filter(|(file, block)| !file.is_json() && is_used(block));
        blocks.map(|(file, block)| file.source(&block.span).to_owned()).collect()
    }
}

impl Requirement {
    /// Edits an entry of `required_providers` that lacks some of it.
    fn add_to(
        &self,
        file: &File,
        old: &Attribute,
        change: &mut SourceChange,
    ) -> Result<(), Refusal> {
        let old_version = text_field(old, "version").unwrap_or_default();
        let version = both_limits(old_version, self.version.as_deref().unwrap_or_default());
        if self.aliases.is_empty() && version == old_version {
            return Ok(());
        }
        native_only(file, &old.span, "required_providers")?;
        if let Some(stated) = field(old, "version").filter(|_| self.aliases.is_empty()) {
            change.replace(file, stated.span.clone(), make::string(&version).text());
            return Ok(());
        }
        let known = field(old, "configuration_aliases").map(Expr::children).unwrap_or_default();
        let known =
            known.iter().map(|alias| SourceText::of(file).slice(alias.span.clone()).into_owned());
        let aliases = known.chain(self.aliases.clone()).collect();
        let version = Some(&*version).filter(|version| !version.is_empty());
        change.replace(file, old.span.clone(), entry(&old.name, Some(old), version, &aliases));
        Ok(())
    }
}

/// Code that moves would get another provider, or one with no configuration, where the two
/// modules do not agree on its name.
fn check_same_provider(
    (from, old): (&Module, &str),
    (to, new): (&Module, &str),
) -> Result<(), Refusal> {
    let source = |module: &Module, name: &str| {
        module.provider_source(&ProviderName { local_name: name.into(), alias: None })
    };
    let wanted = source(from, old);
    let mut entries = to.required_providers();
    let clash = match to.required_provider(new) {
        Some(own) => (source(to, new) != wanted).then_some(own),
        None => entries.find(|(_, entry)| source(to, &entry.name) == wanted),
    };
    let Some((file, entry)) = clash else { return Ok(()) };
    let message = format!("the two modules do not have the same name for the provider {wanted}");
    let help = "give it one name in the required_providers of both first";
    Err(Diagnostic::refusal(Reason::NameTaken, message)
        .at(file.locate(entry.span.clone()))
        .help(help)
        .into())
}

fn add_settings(
    module: &Module,
    engine: Option<String>,
    entries: &str,
    metadata: Vec<String>,
    change: &mut SourceChange,
) -> Result<(), Refusal> {
    let mut add_to = |(file, block): (&File, &Block), last: Vec<String>| {
        native_only(file, &block.span, "required_providers")?;
        change.edit(file, Additions { last, ..Additions::default() }.edits(file, block));
        Ok::<_, Refusal>(())
    };
    let mut paragraphs = Vec::from_iter(engine);
    match module.settings("required_providers").find(|(file, _)| !file.is_override()) {
        _ if entries.is_empty() => {}
        Some(list) => add_to(list, vec![entries.to_owned()])?,
        None => paragraphs.push(make::block("required_providers", &[], [entries])),
    }
    paragraphs.extend(metadata);
    match module.blocks("terraform").find(|(file, _)| !file.is_override() && !file.is_json()) {
        _ if paragraphs.is_empty() => {}
        Some(settings) => add_to(settings, paragraphs)?,
        None => {
            change
                .append(module.dir.join("versions.tf"), make::block("terraform", &[], paragraphs));
        }
    }
    Ok(())
}

fn engine_limits(module: &Module) -> impl Iterator<Item = (&File, &Attribute)> {
    module
        .blocks("terraform")
        .filter_map(|(file, block)| Some((file, block.body.attribute("required_version")?)))
}

/// One version constraint that says what both do. A lower bound that a higher one implies goes.
fn both_limits(old: &str, new: &str) -> String {
    let lower_bound = |part: &str| {
        let version = part.trim_start_matches(['>', '~', '=', ' ']).split('.');
        let numbers = version.map(str::parse::<u64>).chain([Ok(0), Ok(0)]).take(3);
        numbers.collect::<Result<Vec<_>, _>>().ok()
    };
    let implies = |strong: &str, weak: &str| {
        let bounds = lower_bound(strong).zip(lower_bound(weak));
        strong == weak
            || (weak.starts_with(">=") && bounds.is_some_and(|(strong, weak)| strong >= weak))
    };
    let parts = |limit| str::split(limit, ',').map(str::trim).filter(|part| !part.is_empty());
    let added: Vec<_> = parts(new).filter(|new| !parts(old).any(|old| implies(old, new))).collect();
    let kept = parts(old).filter(|old| !added.iter().any(|new| implies(new, old)));
    if added.is_empty() {
        old.to_owned()
    } else {
        kept.chain(added.clone()).collect::<Vec<_>>().join(", ")
    }
}

fn entry(
    name: &str,
    model: Option<&Attribute>,
    version: Option<&str>,
    aliases: &BTreeSet<String>,
) -> String {
    let usual = format!("hashicorp/{name}");
    let source =
        make::string(model.and_then(|entry| text_field(entry, "source")).unwrap_or(&usual));
    let list = (!aliases.is_empty())
        .then(|| make::list(&aliases.iter().map(make::name).collect::<Vec<_>>()));
    let fields = [
        ("source", Some(source)),
        ("version", version.map(make::string)),
        ("configuration_aliases", list),
    ];
    make::argument(
        name,
        &make::tall_object(
            fields.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?))),
        ),
    )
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

fn text_field<'e>(entry: &'e Attribute, name: &str) -> Option<&'e str> {
    field(entry, name)?.as_text()
}

#[cfg(test)]
mod tests {
    use super::both_limits;

    #[test]
    fn limits_are_joined_without_what_goes_without_saying() {
        for (old, new, wanted) in [
            ("", "< 4.0.0", "< 4.0.0"),
            (">= 3.1", "< 4.0.0, >= 3.0", ">= 3.1, < 4.0.0"),
            (">= 1.5", ">= 1.15", ">= 1.15"),
            ("~> 6.30", ">= 6.28", "~> 6.30"),
            (">= 6.0", "~> 6.28", "~> 6.28"),
            ("!= 6.30", ">= 6.28", "!= 6.30, >= 6.28"),
        ] {
            assert_eq!(both_limits(old, new), wanted);
        }
    }
}
