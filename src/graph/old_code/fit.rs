//! Holds old code against the state: the same addresses, and no value that contradicts it.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::claims::Checker;
use super::{DeclaredInstance, OldArguments, OldCode, keyed_blocks};
use crate::address::{Address, Path, ProviderAddress};
use crate::graph::items::{ItemList, OldItems};
use crate::graph::providers::Configuration;
use crate::json::Node;
use crate::plan::Plan;
use crate::state::State;

/// The managed objects of a state, at the addresses that they have there.
pub(crate) struct Applied<'a>(
    IndexMap<&'a Address, AppliedObject<'a>, foldhash::fast::RandomState>,
);

struct AppliedObject<'a> {
    attributes: Node<'a>,
    provider: Option<&'a ProviderAddress>,
}

impl<'a> Applied<'a> {
    pub(crate) fn of_state(state: &'a State) -> Self {
        let object = |stored: &'a crate::state::StateObject| {
            let (attributes, provider) = (stored.attributes.node(), stored.provider.as_deref());
            (&stored.address, AppliedObject { attributes, provider })
        };
        Self(state.live().map(object).collect())
    }

    /// A plan does not say which provider configuration an object had.
    pub(crate) fn of_plan(plan: &'a Plan) -> Self {
        let planned = plan.live().filter(|c| c.exists()).map(|c| (c.origin(), c.before()));
        let unplanned = plan.unplanned.iter().map(|object| (&object.address, object.values.node()));
        let vanished = plan.vanished.iter().map(|address| (address, Node::NULL));
        let object =
            |(address, attributes)| (address, AppliedObject { attributes, provider: None });
        Self(planned.chain(unplanned).chain(vanished).map(object).collect())
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = &'a Address> {
        self.0.keys().copied()
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = (&'a Address, Node<'a>)> {
        self.0.iter().map(|(&address, object)| (address, object.attributes))
    }

    pub(crate) fn providers(&self) -> impl Iterator<Item = (&'a Address, &'a ProviderAddress)> {
        self.0.iter().filter_map(|(&address, object)| Some((address, object.provider?)))
    }
}

/// The part of some old code that the state bears out.
pub(crate) struct Fit {
    /// Objects that the code lacks or contradicts, then instances that have no object.
    pub misfits: Vec<Address>,
    pub items: OldItems,
    /// The objects that it accounts for, each with the provider configuration that it names.
    pub objects: HashMap<Address, Option<ProviderAddress>>,
    /// Empty unless it has every configuration that the state names.
    pub providers: Vec<Configuration>,
    pub arguments: OldArguments,
}

impl OldCode {
    /// The objects at `displaced` addresses are known to have come there after this code's time.
    pub(crate) fn fit(self, applied: &Applied<'_>, displaced: &HashSet<Address>) -> Fit {
        let misfits = self.misfits(applied, displaced);
        let collections = trusted(self.collections, &misfits);
        let is_misfit: HashSet<&Address> = misfits.iter().collect();
        let fits = |instance: &DeclaredInstance| {
            !is_misfit.contains(&instance.address)
                && keyed_blocks(&instance.address)
                    .all(|(block, _)| collections.contains_key(&block))
        };
        let fitting = self.instances.into_iter().filter(fits);
        let objects = fitting.map(|instance| (instance.address, instance.provider)).collect();

        let is_declared = |provider: &ProviderAddress| {
            provider.alias.is_none() || self.providers.iter().any(|own| own.is_at(provider))
        };
        let knows_providers = applied.providers().all(|(_, provider)| is_declared(provider));
        let providers = if knows_providers { self.providers } else { Vec::new() };
        let arguments = OldArguments { names: self.arguments, is_whole: misfits.is_empty() };
        Fit { misfits, items: collections.into_iter().collect(), objects, providers, arguments }
    }

    fn misfits(&self, applied: &Applied<'_>, displaced: &HashSet<Address>) -> Vec<Address> {
        let checker = Checker::new(&self.instances);
        let declared: HashMap<_, _> =
            self.instances.iter().map(|own| (&own.address, own)).collect();
        let is_misfit = |(address, object): &(&&Address, &AppliedObject<'_>)| {
            let Some(instance) = declared.get(**address) else {
                return !self.unread.iter().any(|module| address.path().starts_with(module));
            };
            let providers = instance.provider.as_ref().zip(object.provider);
            displaced.contains(**address)
                || providers.is_some_and(|(ours, theirs)| ours.alias != theirs.alias)
                || checker.contradicts(instance, object.attributes)
        };
        let objects = applied.0.iter().filter(is_misfit).map(|(&address, _)| address);
        let addresses = self.instances.iter().map(|instance| &instance.address);
        let unapplied = addresses.filter(|address| !applied.0.contains_key(address));
        objects.chain(unapplied).cloned().collect()
    }
}

/// Leaves out the collections that a misfit belongs to, and all that share an item with those: a
/// list that is wrong about the servers is wrong about their disks, which have no value to show it.
fn trusted(collections: Vec<(Path, ItemList)>, misfits: &[Address]) -> HashMap<Path, ItemList> {
    let refuted: HashSet<Path> =
        misfits.iter().flat_map(keyed_blocks).map(|(block, _)| block).collect();
    let (refuted, mut others): (Vec<_>, Vec<_>) =
        collections.into_iter().partition(|(block, _)| refuted.contains(block));
    let suspect: HashSet<&str> = refuted.iter().flat_map(|(_, all)| names(all)).collect();
    others.retain(|(_, collection)| !names(collection).any(|name| suspect.contains(name)));
    others.into_iter().collect()
}

/// The texts that may name an item. Numbers and booleans inside one are in every list.
fn names(collection: &ItemList) -> impl Iterator<Item = &str> {
    let is_common = |text: &str| text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
    collection.items().iter().flat_map(move |item| {
        let fields =
            item.fields.iter().filter(move |(path, text)| path.is_empty() || !is_common(text));
        fields.map(|(_, text)| &**text).chain(item.key.as_name())
    })
}
