//! What `generate` is asked for.

use std::path::PathBuf;

use crate::error::Result;
use crate::importer::ImportRule;
use crate::matcher::{Options, Pin, StatedPair};
use crate::plan::Plan;
use crate::run::across;
use crate::run::deliver::Destination;
use crate::run::solution::Ask;
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::values::IgnoreRule;
use crate::verifier::Policy;

pub(super) struct Request<'a> {
    pub plans: Vec<PathBuf>,
    pub pairs: Vec<StatedPair>,
    pub import_ids: Vec<ImportRule>,
    pub ignore: Vec<IgnoreRule>,
    pub also: Vec<PathBuf>,
    pub policy: Policy,
    pub destination: Destination,
    pub ask: Option<Ask<'a>>,
}

impl Request<'_> {
    pub(super) fn options<'a>(
        &'a self,
        config: &'a Config,
        workspace: &Workspace,
        plan: &Plan,
    ) -> Result<Options<'a>> {
        let (fitting, _) = StatedPair::fitting(&self.pairs, plan);
        let pins = if !workspace.is_chosen {
            // `t.n[0]=t.n["a"]` is about the list of the environment that the user had in mind.
            let is_there =
                |pin: &Pin| plan.live().any(|change| pin.target(change.origin()).is_some());
            fitting.into_iter().filter(|pin| pin.keeps_keys() && is_there(pin)).collect()
        } else if self.also.is_empty() {
            StatedPair::pins(&self.pairs, plan)?
        } else {
            fitting.into_iter().filter(|pin| pin.is_within(config)).collect()
        };
        Ok(Options { files: Some(config), pins, ignore: &self.ignore, ..Options::default() })
    }

    pub(super) fn across(&self) -> across::Request<'_> {
        let Self { pairs, import_ids, ignore, .. } = self;
        let route = self.destination.route();
        across::Request { pairs, import_ids, ignore, guesses: self.policy.guesses, route }
    }
}
