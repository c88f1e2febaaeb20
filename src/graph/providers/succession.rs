//! Which provider configuration of the new code each old configuration has become.

use indexmap::IndexSet;

use super::ProviderUsage;
use super::configuration::{Configuration, Likeness};
use crate::address::{Key, ProviderAddress};

pub(super) enum Successor {
    Known(ProviderAddress),
    /// The only new alias that the old alias can have been renamed to.
    Presumed(ProviderAddress),
    /// Any instance of a `provider` block with `for_each`, which has no settings to tell them apart.
    AnyInstance,
    /// Several new aliases could be the old alias under another name.
    Unknown,
    None,
}

pub(super) struct Succession<'s> {
    old: &'s ProviderUsage,
    new: &'s ProviderUsage,
    /// The configurations that manage something in the new code.
    in_use: Vec<Configuration>,
}

impl<'s> Succession<'s> {
    pub(super) fn new(old: &'s ProviderUsage, new: &'s ProviderUsage) -> Self {
        let addresses: IndexSet<_> = new.objects.keys().map(without_key).collect();
        let configuration =
            |address| new.declared(&address).unwrap_or(Configuration::unset(address));
        Self { old, new, in_use: addresses.into_iter().map(configuration).collect() }
    }

    /// Aliases of the new code with the same settings all go by the first of them.
    pub(super) fn first_twin(&self, provider: &ProviderAddress) -> ProviderAddress {
        let own = self.in_use.iter().find(|own| own.is_at(provider));
        let first = own.and_then(|own| self.in_use.iter().find(|other| other.is_twin_of(own)));
        first.map_or_else(|| provider.clone(), |first| with_key_of(provider, first))
    }

    pub(super) fn of(&self, provider: &ProviderAddress) -> Successor {
        let known = |next| Successor::Known(self.first_twin(&with_key_of(provider, next)));
        let settings = self.settings_of(provider);
        let twin = settings.as_ref().and_then(|own| self.in_use.iter().find(|n| n.is_twin_of(own)));
        if let Some(twin) = twin {
            return known(twin);
        }
        if let Some(same) = self.in_use.iter().find(|next| next.is_at(provider)) {
            let has_left = settings.is_some_and(|own| own.likeness(same) == Likeness::Elsewhere);
            return if has_left { Successor::None } else { known(same) };
        }
        let candidates = self.renamings(provider);
        if let [next] = candidates[..]
            && let Some(successor) = self.folded_into(provider, next)
        {
            return successor;
        }
        let is_contested = |next: &Configuration| {
            let mut others = self.old.objects.keys().filter(|other| {
                without_key(other) != without_key(provider)
                    && !self.in_use.iter().any(|same| same.is_at(other))
            });
            others.any(|other| self.renamings(other).iter().any(|n| n.address == next.address))
        };
        match candidates[..] {
            [] => Successor::None,
            [next] if !is_contested(next) => match settings {
                Some(own) if own.likeness(next) == Likeness::Equal => known(next),
                // A module that has its own `provider` block was renamed.
                None if next.address.alias == provider.alias => known(next),
                _ => Successor::Presumed(self.first_twin(&with_key_of(provider, next))),
            },
            _ => Successor::Unknown,
        }
    }

    /// What an alias has become if `next` has `for_each`. Its name may live on as a key.
    fn folded_into(&self, provider: &ProviderAddress, next: &Configuration) -> Option<Successor> {
        let instances = || self.new.objects.keys().filter(|own| next.is_at(own));
        if provider.key.is_some() || instances().all(|instance| instance.key.is_none()) {
            return None;
        }
        let alias = provider.alias.as_deref().map(Key::name);
        Some(match instances().find(|instance| instance.key == alias) {
            Some(namesake) => Successor::Known(self.first_twin(namesake)),
            None if next.is_unset() => Successor::AnyInstance,
            None => Successor::Unknown,
        })
    }

    /// The new configurations that could be an unused old configuration under another name.
    fn renamings(&self, provider: &ProviderAddress) -> Vec<&Configuration> {
        // Both are declared, and nothing says that one of them is new.
        if self.old.configurations.is_empty() && self.new.declared(provider).is_some() {
            return Vec::new();
        }
        let settings = self.settings_of(provider);
        let is_new = |next: &Configuration| {
            self.old.declared(&next.address).is_none()
                && !self.old.objects.keys().any(|old| next.is_at(old))
        };
        let mut candidates: Vec<_> = self.in_use.iter().filter(|next| is_new(next)).collect();
        candidates.retain(|next| match &settings {
            Some(own) => own.likeness(next) <= Likeness::Unclear,
            None => next.address.source == provider.source,
        });
        if candidates.iter().any(|next| next.address.alias == provider.alias) {
            candidates.retain(|next| next.address.alias == provider.alias);
        }
        candidates
    }

    /// With no old code, a block that is still there is taken to be as it was.
    pub(super) fn settings_of(&self, provider: &ProviderAddress) -> Option<Configuration> {
        self.old.declared(provider).or_else(|| self.new.declared(provider))
    }
}

impl ProviderUsage {
    pub(super) fn declared(&self, provider: &ProviderAddress) -> Option<Configuration> {
        self.configurations.iter().find(|own| own.is_at(provider)).cloned()
    }
}

fn without_key(provider: &ProviderAddress) -> ProviderAddress {
    ProviderAddress { key: None, ..provider.clone() }
}

/// The instances of a `provider` block with `for_each` keep their keys.
fn with_key_of(provider: &ProviderAddress, next: &Configuration) -> ProviderAddress {
    ProviderAddress { key: provider.key.clone(), ..next.address.clone() }
}
