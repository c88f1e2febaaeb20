//! The settings of a `provider` block, as far as they say where its objects are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::places::OwnPlace;
use crate::address::{Address, Key, ProviderAddress, Step};
use crate::semantic::eval::Evaluator;
use crate::semantic::{Config, ProviderName, Reference};
use crate::syntax::{Attribute, Block, File};
use crate::text::fingerprint;

/// Settings by whose change a configuration reaches another account, region or server.
const PLACES: [&str; 15] = [
    "account_id",
    "address",
    "base_url",
    "endpoint",
    "host",
    "hostname",
    "organization",
    "owner",
    "project",
    "region",
    "role_arn",
    "server",
    "subscription_id",
    "tenant_id",
    "url",
];
/// The starts of settings that change how objects are managed, but never which.
const MANNERS: [&str; 10] = [
    "alias",
    "default_labels",
    "default_tags",
    "features",
    "for_each",
    "ignore_tags",
    "max_retries",
    "retry",
    "skip_",
    "version",
];
/// A state does not hold these, so they are compared as written and never evaluated.
const CREDENTIALS: [&str; 5] = ["credentials", "key", "password", "secret", "token"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Configuration {
    /// Without a key.
    pub(super) address: ProviderAddress,
    /// By path, as in `assume_role.role_arn`.
    settings: BTreeMap<String, Setting>,
}

/// Digests, so that a snapshot holds nothing in clear.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Setting {
    /// Of the expression as it is written.
    expression: u64,
    /// Of its value, if that is known.
    value: Option<u64>,
    /// Whether a guess at a secret could be tested against the digests.
    #[serde(skip)]
    may_be_secret: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Equal,
    /// They are written differently, and their values are not known.
    Unclear,
    Different,
    /// They name another account, region or server.
    Elsewhere,
}

impl Configuration {
    /// Every `provider` block of a configuration.
    pub(crate) fn all(config: &Config, evaluator: &Evaluator<'_>) -> Vec<Self> {
        let mut all = Vec::new();
        for (calls, module) in config.modules() {
            for (name, block) in module.providers() {
                let mut own = Self::unset(address(config, &calls, name));
                let scope = ModuleEvaluator { evaluator, module: &calls };
                block.attributes().for_each(|(file, set)| own.add("", file, set, scope));
                block.nested().for_each(|(file, nested)| own.add_block("", file, nested, scope));
                all.push(own);
            }
        }
        all
    }

    /// A configuration that has no `provider` block, or whose block is not at hand.
    pub(crate) fn unset(address: ProviderAddress) -> Self {
        Self { address, settings: BTreeMap::new() }
    }

    /// For the snapshot of an encrypted state. A setting without digests equals no other for sure.
    pub(crate) fn seal(&mut self) {
        for setting in self.settings.values_mut().filter(|setting| setting.may_be_secret) {
            (setting.expression, setting.value) = (0, None);
        }
    }

    /// With an object's own settings on top. `None` if that changes nothing.
    pub(super) fn with_place(&self, OwnPlace(own): &OwnPlace) -> Option<Self> {
        let (mut placed, mut differs) = (self.clone(), false);
        for (name, text) in own {
            let value = Some(fingerprint(&serde_json::Value::from(&**text).to_string()));
            let setting = Setting { expression: 0, value, may_be_secret: false };
            let replaced = placed.settings.insert((*name).into(), setting);
            differs |= replaced.is_none_or(|replaced| replaced.value != value);
        }
        differs.then_some(placed)
    }

    pub(super) fn is_unset(&self) -> bool {
        self.settings.is_empty()
    }

    pub(crate) fn is_at(&self, address: &ProviderAddress) -> bool {
        let ProviderAddress { module, source, alias, key: _ } = &self.address;
        (module, source, alias) == (&address.module, &address.source, &address.alias)
    }

    /// Two aliases with no settings are equal too, but whoever wrote them meant two places.
    pub(super) fn is_twin_of(&self, other: &Self) -> bool {
        // In another module, `var.host` is another variable.
        let is_comparable = self.address.module == other.address.module
            || self.settings.values().all(|setting| setting.value.is_some());
        !self.settings.is_empty() && is_comparable && self.likeness(other) == Likeness::Equal
    }

    pub(super) fn likeness(&self, other: &Self) -> Likeness {
        if self.address.source != other.address.source {
            return Likeness::Different;
        }
        let of_setting = |path: &String| {
            let (Some(ours), Some(theirs)) = (self.settings.get(path), other.settings.get(path))
            else {
                return Likeness::Different;
            };
            match ours.value.zip(theirs.value) {
                Some((a, b)) if a == b => Likeness::Equal,
                Some(_) if PLACES.contains(&path.rsplit('.').next().unwrap_or(path)) => {
                    Likeness::Elsewhere
                }
                Some(_) => Likeness::Different,
                None if ours.expression == theirs.expression => Likeness::Equal,
                None => Likeness::Unclear,
            }
        };
        let paths = self.settings.keys().chain(other.settings.keys());
        paths.map(of_setting).max().unwrap_or(Likeness::Equal)
    }

    fn add(
        &mut self,
        outer: &str,
        file: &File,
        attribute: &Attribute,
        scope: ModuleEvaluator<'_, '_>,
    ) {
        let (path, expr) = (format!("{outer}{}", attribute.name), &attribute.value);
        if MANNERS.iter().any(|start| path.starts_with(start)) {
            return;
        }
        let is_secret = CREDENTIALS.iter().any(|word| attribute.name.contains(word));
        let value = Some(scope.evaluator.evaluate(expr, scope.module))
            .filter(|value| value.is_known() && !is_secret)
            .map(|value| value.known_json().to_string());
        // Another role in the same account reaches the same objects.
        let value = value.as_deref().map(|text| text.split(":role/").next().unwrap_or(text));
        let expression = fingerprint(file.source(&expr.span));
        let is_place = PLACES.contains(&&*attribute.name);
        let may_be_secret = !is_place && (value.is_some() || Reference::all_in(expr).is_empty());
        let value = value.map(fingerprint);
        self.settings.insert(path, Setting { expression, value, may_be_secret });
    }

    fn add_block(
        &mut self,
        outer: &str,
        file: &File,
        block: &Block,
        scope: ModuleEvaluator<'_, '_>,
    ) {
        let path = format!("{outer}{}.", block.fills());
        block.body.attributes.iter().for_each(|own| self.add(&path, file, own, scope));
        block.body.blocks.iter().for_each(|nested| self.add_block(&path, file, nested, scope));
    }
}

#[derive(Clone, Copy)]
struct ModuleEvaluator<'e, 'c> {
    evaluator: &'e Evaluator<'c>,
    module: &'e [Step],
}

/// The configuration that the code manages a resource instance with.
pub(crate) fn address_for(
    resource: &Address,
    config: &Config,
    evaluator: &Evaluator<'_>,
) -> Option<ProviderAddress> {
    let provider = config.provider_of(resource.path())?;
    let key = match &provider.key {
        Some((instance, key)) => Some(Key::name(&evaluator.evaluate_in(key, instance).text()?)),
        None => None,
    };
    Some(ProviderAddress { key, ..address(config, &provider.module, &provider.name) })
}

fn address(config: &Config, calls: &[Step], name: &ProviderName) -> ProviderAddress {
    let source = config.descend(calls).unwrap_or(config).module.provider_source(name);
    let module = calls.iter().map(|call| call.with_key(None)).collect();
    ProviderAddress::new(module, &source, name.alias.as_deref())
}
