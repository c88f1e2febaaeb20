//! Which provider configuration manages each object, before and after.
//!
//! A configuration is an account, a region or a server, whatever its alias is called. The state
//! has the old alias, and only the old code has that alias's settings.

mod configuration;
mod places;
mod succession;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

pub(crate) use self::configuration::{Configuration, address_for};
use self::places::OwnPlace;
use self::succession::{Succession, Successor};
use crate::address::{Address, ProviderAddress};
use crate::values::block_of;

/// Equal for configurations that reach the same account, region or server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProviderId(usize);

/// Leaves out providers with a single configuration, which tells no objects apart.
#[derive(Debug, Default)]
pub(crate) struct Providers {
    names: Vec<String>,
    applied: HashMap<Address, ProviderId>,
    planned: HashMap<Address, ProviderId>,
    /// The objects whose alias is gone, while nothing shows that a new one has its settings.
    presumed: HashSet<Address>,
    /// The objects of which nothing says which of several configurations they had.
    unrecorded: HashSet<Address>,
}

/// Why a move may take an object to another account, region or server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProviderDoubt {
    UnknownSettings,
    UnknownConfiguration,
}

/// The provider configurations of the old or the new code, and the objects of each.
#[derive(Clone, Default)]
pub(crate) struct ProviderUsage {
    /// Empty for old code that is not at hand.
    configurations: Vec<Configuration>,
    objects: IndexMap<ProviderAddress, Vec<Address>>,
    /// The objects whose configuration is not known.
    unrecorded: Vec<Address>,
    places: IndexSet<OwnPlace>,
    /// For each object that says where it is, a position in `places`.
    own_places: HashMap<Address, usize>,
}

impl ProviderUsage {
    pub(crate) fn new(configurations: Vec<Configuration>) -> Self {
        Self { configurations, ..Self::default() }
    }

    /// Whether a provider has configurations that may reach different places.
    fn has_several(&self, source: &str) -> bool {
        let is_of_source = |address: &&ProviderAddress| *address.source == *source;
        let declared = self.configurations.iter().filter(|own| is_of_source(&&own.address));
        let undeclared = self.objects.keys().filter(is_of_source);
        let undeclared = undeclared.filter(|used| !declared.clone().any(|own| own.is_at(used)));
        let first = declared.clone().next();
        let others =
            declared.clone().skip(1).filter(|own| !first.is_some_and(|f| f.is_twin_of(own)));
        first.iter().count() + others.count() + undeclared.count() > 1
    }

    pub(crate) fn add(&mut self, address: &Address, provider: Option<&ProviderAddress>) {
        let Some(provider) = provider else { return self.unrecorded.push(address.clone()) };
        match self.objects.get_mut(provider) {
            Some(objects) => objects.push(address.clone()),
            None => drop(self.objects.insert(provider.clone(), vec![address.clone()])),
        }
    }
}

impl Providers {
    pub(crate) fn new(old: &ProviderUsage, new: &ProviderUsage) -> Self {
        let renamed = old.with_sources_of(new);
        let old = renamed.as_ref().unwrap_or(old);
        let succession = Succession::new(old, new);
        let mut providers = Self::default();
        let mut places = IndexSet::new();
        let (mut applied, mut planned) = (Vec::new(), Vec::new());
        // The configurations whose settings are known, each with its place.
        let mut known = Vec::new();
        for (provider, objects) in &new.objects {
            let place = ProviderTarget::Current(succession.first_twin(provider));
            let id = places.insert_full(place).0;
            known.push((new.settings(provider), id));
            planned.extend(objects.iter().map(|object| (id, object)));
        }
        let places_apart = new.places_apart();
        for (provider, objects) in &old.objects {
            let (successor, settings) = (succession.of(provider), succession.settings_of(provider));
            // With no old code, nothing shows that an alias differed in its region alone.
            let may_have_own_place = |object: &&Address| {
                matches!((&successor, &settings), (Successor::None, None))
                    && old.own_place(object).is_some_and(|place| places_apart.contains(place))
            };
            let (presumed, others): (Vec<_>, Vec<_>) = objects.iter().partition(may_have_own_place);
            providers.presumed.extend(presumed.into_iter().cloned());
            if let Successor::Presumed(_) | Successor::Unknown = successor {
                providers.presumed.extend(objects.iter().cloned());
            }
            let place = match successor {
                Successor::Known(next) | Successor::Presumed(next) => ProviderTarget::Current(next),
                Successor::None => ProviderTarget::Left(provider.clone()),
                Successor::AnyInstance | Successor::Unknown => continue,
            };
            let id = places.insert_full(place).0;
            known.extend(settings.map(|settings| (settings, id)));
            applied.extend(others.into_iter().map(|object| (id, object)));
        }

        let has_rival = |own: &ProviderTarget| {
            places.iter().filter(|it| it.address().source == own.address().source).count() > 1
        };
        let has_rival: Vec<_> = places.iter().map(has_rival).collect();
        let by_address = |objects: Vec<(usize, &Address)>, relocated: HashMap<&Address, usize>| {
            let objects = objects.into_iter().filter(|(id, _)| has_rival[*id]);
            objects
                .map(|(id, at)| (at.clone(), ProviderId(*relocated.get(at).unwrap_or(&id))))
                .collect()
        };
        providers.applied =
            by_address(applied, old.relocated(|it| succession.settings_of(it), &known));
        providers.planned = by_address(planned, new.relocated(|it| Some(new.settings(it)), &known));
        let ambiguous =
            new.objects.iter().filter(|(provider, _)| new.has_several(&provider.source));
        let types: HashSet<_> =
            ambiguous.flat_map(|(_, all)| all).map(Address::type_name).collect();
        let unrecorded = old.unrecorded.iter().filter(|_| !types.is_empty());
        providers.unrecorded =
            unrecorded.filter(|object| types.contains(object.type_name())).cloned().collect();
        providers.names = places.iter().map(|place| place.name(new)).collect();
        providers
    }

    /// What has managed the object that the state has at an address.
    pub(crate) fn applied(&self, address: &Address) -> Option<ProviderId> {
        self.applied.get(address).copied()
    }

    /// What the new code manages an address with.
    pub(crate) fn planned(&self, address: &Address) -> Option<ProviderId> {
        self.planned.get(address).copied()
    }

    pub(crate) fn has_doubts(&self) -> bool {
        !(self.presumed.is_empty() && self.unrecorded.is_empty())
    }

    /// What makes the move of an object a guess. Within its block, it is taken to have had the
    /// configuration that the block has now.
    pub(crate) fn doubt(&self, from: &Address, to: &Address) -> Option<ProviderDoubt> {
        if self.presumed.contains(from) {
            return Some(ProviderDoubt::UnknownSettings);
        }
        let is_unrecorded = self.unrecorded.contains(from) && block_of(from) != block_of(to);
        is_unrecorded.then_some(ProviderDoubt::UnknownConfiguration)
    }

    /// As in `aws.west`.
    pub(crate) fn name(&self, provider: ProviderId) -> &str {
        &self.names[provider.0]
    }
}

/// An account, a region or a server.
#[derive(PartialEq, Eq, Hash)]
enum ProviderTarget {
    /// By the first configuration of the new code that reaches it.
    Current(ProviderAddress),
    /// No configuration of the new code reaches this place.
    Left(ProviderAddress),
}

impl ProviderTarget {
    fn address(&self) -> &ProviderAddress {
        let (Self::Current(address) | Self::Left(address)) = self;
        address
    }

    fn name(&self, new: &ProviderUsage) -> String {
        let ProviderAddress { module, source, alias, key } = self.address();
        let module = Some(module.to_string()).filter(|_| !module.is_empty());
        let words = [module.as_deref(), source.rsplit('/').next(), alias.as_deref()];
        let name = words.into_iter().flatten().collect::<Vec<_>>().join(".");
        let key = key.as_ref().map(ToString::to_string).unwrap_or_default();
        match self {
            Self::Left(address) if new.objects.contains_key(address) => {
                format!("{name}{key} with its old settings")
            }
            _ => format!("{name}{key}"),
        }
    }
}
