//! The place of an object is its provider's settings, with its own `region` or `project` on top.

use foldhash::{HashMap, HashSet};

use super::{Configuration, ProviderUsage};
use crate::address::{Address, ProviderAddress};
use crate::json::Node;
use crate::values::conventions::OWN_PLACES;

/// The settings that an object has for itself, with their values.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct OwnPlace(pub Vec<(&'static str, Box<str>)>);

impl ProviderUsage {
    /// Notes where an object says that it is.
    pub(crate) fn locate(&mut self, address: &Address, attributes: Node<'_>) {
        let value = |name: &str| attributes.get(name).scalar().filter(|text| !text.is_empty());
        let settings = OWN_PLACES.into_iter().filter_map(|name| Some((name, value(name)?.into())));
        let place = OwnPlace(settings.collect());
        if !place.0.is_empty() {
            self.own_places.insert(address.clone(), self.places.insert_full(place).0);
        }
    }

    pub(super) fn own_place(&self, object: &Address) -> Option<&OwnPlace> {
        self.own_places.get(object).map(|&at| &self.places[at])
    }

    /// For the objects that are not where their configuration is, what `known` has for the
    /// configuration that is there.
    pub(super) fn relocated<T: Copy>(
        &self,
        settings_of: impl Fn(&ProviderAddress) -> Option<Configuration>,
        known: &[(Configuration, T)],
    ) -> HashMap<&Address, T> {
        let mut relocated = HashMap::default();
        for (provider, objects) in self.objects.iter().filter(|_| known.len() > 1) {
            let Some(settings) = settings_of(provider) else { continue };
            let twin = |place: &OwnPlace| {
                let placed = settings.with_place(place)?;
                known.iter().find(|(other, _)| other.is_twin_of(&placed)).map(|(_, found)| *found)
            };
            let twins: Vec<_> = self.places.iter().map(twin).collect();
            let found = |object| Some((object, twins[*self.own_places.get(object)?]?));
            relocated.extend(objects.iter().filter_map(found));
        }
        relocated
    }

    /// The places that objects have of their own, and not from their configuration.
    pub(super) fn places_apart(&self) -> HashSet<&OwnPlace> {
        let mut apart = HashSet::default();
        for (provider, objects) in &self.objects {
            let settings = self.settings(provider);
            let places: HashSet<_> = objects.iter().filter_map(|it| self.own_place(it)).collect();
            apart.extend(places.into_iter().filter(|place| settings.with_place(place).is_some()));
        }
        apart
    }

    pub(super) fn settings(&self, provider: &ProviderAddress) -> Configuration {
        self.declared(provider).unwrap_or_else(|| Configuration::unset(provider.clone()))
    }

    /// A provider that has only changed hands reaches the same places. `None` if none has.
    pub(super) fn with_sources_of(&self, new: &Self) -> Option<Self> {
        let sources = |side: &Self| -> HashSet<Box<str>> {
            side.objects.keys().map(|provider| provider.source.clone()).collect()
        };
        let (ours, theirs) = (sources(self), sources(new));
        let successor = |source| {
            let namesakes: Vec<_> =
                theirs.difference(&ours).filter(|it| type_of(it) == type_of(source)).collect();
            let [only] = namesakes[..] else { return None };
            Some((source, only))
        };
        let renamed: HashMap<&str, _> =
            ours.difference(&theirs).map(|source| &**source).filter_map(successor).collect();
        if renamed.is_empty() {
            return None;
        }
        let rename = |provider: &mut ProviderAddress| {
            if let Some(&source) = renamed.get(&*provider.source) {
                provider.source.clone_from(source);
            }
        };
        let mut side = self.clone();
        side.configurations.iter_mut().for_each(|own| rename(&mut own.address));
        let objects = side.objects.into_iter().map(|(mut provider, objects)| {
            rename(&mut provider);
            (provider, objects)
        });
        Some(Self { objects: objects.collect(), ..side })
    }
}

fn type_of(source: &str) -> Option<&str> {
    source.rsplit('/').next()
}
