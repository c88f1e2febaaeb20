//! What the code said before the refactor, reduced to what pairing needs.
//!
//! Code can be committed and never applied, and a snapshot can be taken after the edit. So it is
//! kept with what it claims about each object, and counts only where the state bears that out.

mod arguments;
mod claims;
mod fit;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

pub(crate) use self::arguments::OldArguments;
use self::claims::Claim;
pub(crate) use self::fit::{Applied, Fit};
use super::items::{ItemList, ItemReader, OldItems, Vocabulary};
use super::providers::{self, Configuration};
use crate::address::{Address, Key, Kind, Path, ProviderAddress, Step};
use crate::semantic::eval::Evaluator;
use crate::semantic::{Config, Declaration};

/// A snapshot stores it as it is. `docs/snapshots.md` gives that format, which has to keep opening.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct OldCode {
    /// The managed resource instances that it declares.
    instances: Vec<DeclaredInstance>,
    /// Each repeated block, in each instance of its module.
    collections: Vec<(Path, ItemList)>,
    /// The module instances whose code is not at hand.
    unread: Vec<Path>,
    providers: Vec<Configuration>,
    /// What each `resource` block sets.
    #[serde(default)]
    arguments: BTreeMap<Path, arguments::Names>,
}

#[derive(Debug, Serialize, Deserialize)]
struct DeclaredInstance {
    address: Address,
    provider: Option<ProviderAddress>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    claims: Vec<Claim>,
}

impl OldCode {
    /// Where the code alone does not tell a block's keys, the `applied` objects do.
    pub(crate) fn read(config: &Config, evaluator: &Evaluator<'_>, applied: &Applied<'_>) -> Self {
        let mut code = Self::without_claims(config, evaluator, applied);
        claims::add(&mut code.instances, &code.collections, evaluator);
        code
    }

    /// Much cheaper, and enough for [`Self::lists`].
    pub(crate) fn without_claims(
        config: &Config,
        evaluator: &Evaluator<'_>,
        applied: &Applied<'_>,
    ) -> Self {
        let mut expansion = Expansion {
            config,
            evaluator,
            items: ItemReader::new(evaluator),
            applied_keys: keys_by_block(applied.addresses()),
            code: Self { providers: Configuration::all(config, evaluator), ..Self::default() },
        };
        expansion.add_module(&Path::default());
        expansion.code
    }

    /// The resources that have instances, without keys.
    pub(crate) fn resources(&self) -> HashSet<Path> {
        self.instances.iter().map(|instance| instance.address.path().without_keys()).collect()
    }

    /// The lists that have just the keys of the state, and so could have been applied. Those in a
    /// module that is not at hand are unknown.
    pub(crate) fn lists(&self, applied: &Applied<'_>) -> OldItems {
        let mut declared = keys_by_block(self.instances.iter().map(|instance| &instance.address));
        let lists: HashMap<_, _> = self.collections.iter().map(|(at, list)| (at, list)).collect();
        let list = |(block, keys): (Path, IndexSet<&Key>)| {
            let is_around =
                |module: &Path| block.starts_with(module) || module.with_key(None) == block;
            let has_keys = match lists.get(&block) {
                Some(ItemList::Of(items)) => {
                    items.len() == keys.len() && items.iter().all(|item| keys.contains(&item.key))
                }
                _ => false,
            };
            if has_keys || declared.remove(&block) == Some(keys) {
                Some((block.clone(), (*lists.get(&block)?).clone()))
            } else {
                self.unread.iter().any(is_around).then_some((block, ItemList::Unknown))
            }
        };
        keys_by_block(applied.addresses()).into_iter().filter_map(list).collect()
    }

    /// Leaves no value in clear, and no digest of a secret.
    pub(crate) fn seal(&mut self, is_secret: &dyn Fn(&str) -> bool) {
        self.collections.iter_mut().for_each(|(_, collection)| collection.seal(is_secret));
        self.instances.iter_mut().for_each(|instance| instance.claims.clear());
        self.providers.iter_mut().for_each(Configuration::seal);
    }

    pub(crate) fn unseal(&mut self, vocabulary: &Vocabulary) {
        self.collections.iter_mut().for_each(|(_, collection)| collection.unseal(vocabulary));
    }
}

struct Expansion<'e, 'c> {
    config: &'e Config,
    evaluator: &'e Evaluator<'c>,
    items: ItemReader<'e, 'c>,
    applied_keys: HashMap<Path, IndexSet<&'e Key>>,
    code: OldCode,
}

impl Expansion<'_, '_> {
    fn add_module(&mut self, module: &Path) {
        let Some(config) = self.config.descend(module) else {
            return self.code.unread.push(module.clone());
        };
        for declared in config.module.declarations() {
            if matches!(declared.name.kind, Kind::Managed | Kind::Module) {
                self.add_block(module, declared);
            }
        }
    }

    fn add_block(&mut self, module: &Path, declared: Declaration<'_>) {
        let block = Path::join(module, &[Step { name: declared.name.clone(), key: None }]);
        if declared.name.kind == Kind::Managed {
            let names = self.code.arguments.entry(block.without_keys());
            names.or_insert_with(|| arguments::set_by(declared));
        }
        if declared.repetition().is_none() {
            return self.add_instance(&block);
        }
        let keys = self.evaluator.keys(module, declared.name).unwrap_or_else(|| {
            let applied = self.applied_keys.get(&block).into_iter().flatten();
            let mut keys: Vec<Key> =
                applied.filter(|key| declared.accepts(Some(key))).map(|&key| key.clone()).collect();
            keys.sort_unstable();
            keys
        });
        if !keys.is_empty() {
            self.code.collections.push((block.clone(), self.items.collection(&block, &keys)));
        }
        for key in keys {
            self.add_instance(&block.with_key(Some(key)));
        }
    }

    fn add_instance(&mut self, path: &Path) {
        match path.clone().into_address() {
            Some(address) => {
                let provider = providers::address_for(&address, self.config, self.evaluator);
                self.code.instances.push(DeclaredInstance {
                    address,
                    provider,
                    claims: Vec::new(),
                });
            }
            None => self.add_module(path),
        }
    }
}

/// The repeated blocks on the way to an instance, each with the key that leads on.
pub(crate) fn keyed_blocks(address: &Address) -> impl Iterator<Item = (Path, &Key)> {
    let steps = address.path();
    steps.iter().enumerate().filter_map(|(depth, step)| {
        let key = step.key.as_ref()?;
        Some((Path::join(&steps[..depth], &[step.with_key(None)]), key))
    })
}

fn keys_by_block<'a>(
    addresses: impl Iterator<Item = &'a Address>,
) -> HashMap<Path, IndexSet<&'a Key>> {
    let mut keys = HashMap::<_, IndexSet<_>>::default();
    for (block, key) in addresses.flat_map(keyed_blocks) {
        keys.entry(block).or_default().insert(key);
    }
    keys
}
