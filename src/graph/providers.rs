//! Which provider configuration manages each object, before and after.

use foldhash::HashMap;

use crate::address::Address;

/// Equal for configurations that reach the same account, region or server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProviderId(usize);

/// It says nothing about a provider that has only one configuration, which tells nothing apart.
#[derive(Debug, Default)]
pub(crate) struct Providers {
    names: Vec<String>,
    applied: HashMap<Address, ProviderId>,
    planned: HashMap<Address, ProviderId>,
}

impl Providers {
    /// What has managed the object that the state has at an address.
    pub(crate) fn applied(&self, address: &Address) -> Option<ProviderId> {
        self.applied.get(address).copied()
    }

    /// What the new code manages an address with.
    pub(crate) fn planned(&self, address: &Address) -> Option<ProviderId> {
        self.planned.get(address).copied()
    }

    /// As in `aws.west`.
    pub(crate) fn name(&self, provider: ProviderId) -> &str {
        &self.names[provider.0]
    }
}
