//! Which provider configuration manages a resource.

use super::{Config, Declaration, Merged, Module, ProviderName};
use crate::address::{Path, Step};
use crate::syntax::expr::{Access, Expr, Form};

/// A provider configuration, at the module that has its settings.
#[derive(Debug, Clone)]
pub(crate) struct ProviderConfig<'c> {
    /// The calls that lead to that module, with the keys of the address that was asked about.
    pub module: Path,
    pub name: ProviderName,
    /// `None` for a default configuration that has no block.
    pub block: Option<Merged<'c>>,
    /// OpenTofu's key into a provider with `for_each`, and the instance whose argument has it.
    pub key: Option<(Path, &'c Expr)>,
}

impl Config {
    /// Follows `provider`, `providers = {…}` and inheritance up from a resource. `None` if a
    /// module on the way is not at hand, or does not pass the configuration on.
    pub(crate) fn provider_of(&self, resource: &[Step]) -> Option<ProviderConfig<'_>> {
        let (mut name, key) = self.declaration(resource)?.provider();
        let mut key = key.map(|key| (Path::from(resource), key));
        let mut calls = resource.split_last()?.1;
        loop {
            let module = &self.descend(calls)?.module;
            let Some((_, outer)) = calls.split_last().filter(|_| !module.configures(&name)) else {
                let block = module.provider(&name);
                return Some(ProviderConfig { module: calls.into(), name, block, key });
            };
            name = match self.declaration(calls)?.passes(&name) {
                Some((passed, passed_key)) => {
                    key = passed_key.map(|key| (calls.into(), key)).or(key);
                    passed
                }
                None if name.alias.is_some() => return None,
                None => self.descend(outer)?.module.name_for(&module.provider_source(&name), name),
            };
            calls = outer;
        }
    }
}

impl<'m> Declaration<'m> {
    /// The configuration that a resource asks for, and the key into it.
    pub(crate) fn provider(self) -> (ProviderName, Option<&'m Expr>) {
        let stated = self.body.value("provider").and_then(with_key);
        stated.unwrap_or_else(|| (ProviderName::implied_by(&self.name.type_name), None))
    }

    /// The entries of a module call's `providers`: the name inside, and the expression outside.
    pub(crate) fn passed_providers(self) -> impl Iterator<Item = (ProviderName, &'m Expr)> {
        let entries = match self.body.value("providers").map(|map| &map.form) {
            Some(Form::Object(entries)) => &entries[..],
            _ => &[],
        };
        entries.iter().filter_map(|(inside, outside)| Some((ProviderName::of(inside)?.0, outside)))
    }

    fn passes(self, inside: &ProviderName) -> Option<(ProviderName, Option<&'m Expr>)> {
        with_key(self.passed_providers().find(|(name, _)| name == inside)?.1)
    }
}

fn with_key(reference: &Expr) -> Option<(ProviderName, Option<&Expr>)> {
    let (name, rest) = ProviderName::of(reference)?;
    Some((name, rest.first().and_then(Access::as_index)))
}

impl Module {
    /// Whether it has a provider block with settings, which rules out repeating its call.
    pub(crate) fn configures_providers(&self) -> bool {
        self.providers().any(|(name, _)| self.configures(name))
    }

    /// A block with no settings only says that the caller has to pass the configuration.
    fn configures(&self, name: &ProviderName) -> bool {
        self.provider(name).is_some_and(|block| {
            let mut attributes = block.attributes().map(|(_, attribute)| attribute.name.as_str());
            attributes.any(|name| !matches!(name, "alias" | "version"))
                || block.nested().next().is_some()
        })
    }

    /// `namespace/type`, in lower case and without the registry.
    pub(crate) fn provider_source(&self, name: &ProviderName) -> String {
        let source = self.stated_source(name);
        let registry = source.rmatch_indices('/').nth(1);
        source[registry.map_or(0, |(end, _)| end + 1)..].to_owned()
    }

    /// The same, with the registry if the code names one.
    pub(crate) fn stated_source(&self, name: &ProviderName) -> String {
        let field = |entry| match entry {
            &Expr { form: Form::Object(ref fields), .. } => {
                fields.iter().find(|(key, _)| key.as_text() == Some("source"))?.1.as_text()
            }
            _ => None,
        };
        let required = self.required_provider(&name.local_name).map(|(_, entry)| &entry.value);
        let source = required.and_then(field).unwrap_or(&name.local_name).to_lowercase();
        if source.contains('/') { source } else { format!("hashicorp/{source}") }
    }

    /// Modules inherit by the provider's source, and may each have their own name for it.
    fn name_for(&self, source: &str, usual: ProviderName) -> ProviderName {
        let declared = self
            .required_providers()
            .map(|(_, entry)| ProviderName { local_name: entry.name.as_str().into(), alias: None });
        let implied = source.rsplit('/').next().map(ProviderName::implied_by);
        let mut names = std::iter::once(usual.clone()).chain(declared).chain(implied);
        names.find(|name| self.provider_source(name) == source).unwrap_or(usual)
    }
}
