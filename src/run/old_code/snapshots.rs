//! The versions of the code that snapshots have kept.

use foldhash::{HashMap, HashSet};

use super::belief::{Rival, Standing, Versions, Witness};
use super::snapshot_code::SnapshotCode;
use super::variables::Variables;
use crate::address::Address;
use crate::error::Result;
use crate::graph::items::{ItemList, Vocabulary};
use crate::graph::old_code::{Applied, keyed_blocks};
use crate::plan::Plan;
use crate::run::snapshot_policy;
use crate::run::workspaces::Workspace;
use crate::semantic::eval::Evaluator;
use crate::snapshot::Manifest;
use crate::state::Identity;
use crate::workdir::Workdir;

const MAX_SNAPSHOTS: usize = 5;

/// The snapshots of one state.
pub(super) struct Snapshots<'a> {
    workdir: &'a Workdir,
    workspace: &'a Workspace,
    plan: &'a Plan,
    /// Newest first.
    manifests: Vec<Manifest>,
}

impl<'a> Snapshots<'a> {
    /// With a name, no other snapshot is looked at.
    pub(super) fn new(
        workdir: &'a Workdir,
        workspace: &'a Workspace,
        plan: &'a Plan,
        name: Option<&str>,
    ) -> Result<Self> {
        let mut manifests = workdir.snapshots()?;
        let is_named = |manifest: &Manifest| {
            name.is_none_or(|name| {
                [name, &snapshot_policy::name_in(name, &workspace.name)].contains(&&*manifest.name)
            })
        };
        manifests
            .retain(|own| is_named(own) && snapshot_policy::mismatch(own, workspace).is_none());
        manifests.reverse();
        Ok(Self { workdir, workspace, plan, manifests })
    }

    /// Gives the reason for passing over a snapshot, if there is one.
    pub(super) fn add_to(
        &self,
        versions: &mut Versions,
        applied: &Applied<'_>,
        variables: &Variables<'_>,
        new_code: &Evaluator<'_>,
    ) -> Result<Option<String>> {
        let mut passed_over = None;
        let with_code = self.manifests.iter().filter(|manifest| manifest.code_sha256.is_some());
        for manifest in with_code.take(MAX_SNAPSHOTS) {
            let name = format!("snapshot {}", manifest.name);
            let SnapshotCode { mut code, defaulted } =
                SnapshotCode::from_json(&self.workdir.snapshot_code(manifest)?)
                    .map_err(|error| error.about(&name))?;
            if let Some(variable) = variables.forgotten(&defaulted) {
                passed_over.get_or_insert(format!("{name} was taken without var.{variable}"));
                continue;
            }
            if manifest.encrypted {
                code.unseal(&vocabulary(self.plan, new_code));
            }
            let standing =
                if self.is_current(manifest)? { Standing::Stated } else { Standing::Outdated };
            versions.rivals.push(Rival { name: name.clone(), lists: code.lists(applied).into() });
            versions.add_witness(Witness {
                name,
                standing,
                fit: code.fit(applied, &HashSet::default()),
            });
        }
        Ok(passed_over)
    }

    fn is_current(&self, manifest: &Manifest) -> Result<bool> {
        match &self.workspace.state {
            Some(state) => Ok(manifest.is_of(state)),
            None => Ok(self.workdir.open_snapshot(manifest.clone())?.is_start_of(self.plan)),
        }
    }

    /// The addresses whose object has come from another address since the latest snapshot, as by a
    /// script. Code from before that would still fit, and would send the object back.
    pub(super) fn displaced(&self, applied: &Applied<'_>) -> Result<HashSet<Address>> {
        let is_outdated =
            |own: &&Manifest| !self.workspace.state.as_ref().is_some_and(|now| own.is_of(now));
        let Some(latest) = self.manifests.first().filter(is_outdated) else {
            return Ok(HashSet::default());
        };
        let recorded = self.workdir.open_snapshot(latest.clone())?.objects;
        let earlier: HashMap<_, _> = recorded.iter().map(|o| (&o.address, &o.identity)).collect();
        let known: HashSet<u64> = earlier.values().filter_map(|own| own.handle()).collect();
        let displaced = applied.objects().filter(|&(address, attributes)| {
            let identity = Identity::of(attributes);
            earlier.get(address).is_some_and(|earlier| !earlier.matches(&identity))
                && identity.digests().any(|digest| known.contains(&digest))
        });
        Ok(displaced.map(|(address, _)| address.clone()).collect())
    }
}

/// Everything by which the new code may name an item: its keys, its labels and its collections.
fn vocabulary(plan: &Plan, new_code: &Evaluator<'_>) -> Vocabulary {
    let (mut vocabulary, mut blocks) = (Vocabulary::default(), HashSet::default());
    for address in plan.live().map(|change| &change.address) {
        for step in address.path().iter().filter(|step| step.key.is_none()) {
            vocabulary.learn(&step.name.label);
        }
        for (block, key) in keyed_blocks(address) {
            vocabulary.learn(&key.text());
            if blocks.insert(block.clone()) {
                vocabulary.learn_items(&ItemList::read(new_code, &block));
            }
        }
    }
    vocabulary
}
