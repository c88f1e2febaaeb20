//! Reads a commit or a folder as the code of one workspace.

use foldhash::HashSet;

use super::unit::UnitFiles;
use super::variables::Variables;
use crate::address::Address;
use crate::error::Result;
use crate::graph::old_code::{Applied, Fit, OldCode};
use crate::semantic::Config;
use crate::semantic::eval::Evaluator;
use crate::state::State;
use crate::syntax::Dialect;
use crate::workdir::{Revision, StandIns};

pub(super) struct RevisionReader<'a> {
    /// Today's code.
    pub config: &'a Config,
    pub dialect: Dialect,
    pub unit: Option<&'a UnitFiles>,
    pub state: Option<&'a State>,
    pub applied: &'a Applied<'a>,
    pub variables: &'a Variables<'a>,
}

impl RevisionReader<'_> {
    /// `None` unless the very code of that time is at hand.
    pub(super) fn config(&self, revision: &Revision) -> Option<Config> {
        let is_at_hand = self.unit.is_none_or(|unit| unit.has_same_source(revision));
        revision.config(self.dialect, self.config).ok().filter(|_| is_at_hand)
    }

    /// The objects at `displaced` addresses came there after the time of any commit.
    pub(super) fn fit(
        &self,
        revision: &Revision,
        old: &Config,
        displaced: &HashSet<Address>,
    ) -> Result<Fit> {
        let code = OldCode::read(old, &self.evaluator(revision, old), self.applied);
        revision.check_read().map(|()| code.fit(self.applied, displaced))
    }

    /// Its instances and lists. `None` if the commit does not parse, and so was never applied.
    pub(super) fn outline(&self, revision: &Revision) -> Result<Option<OldCode>> {
        let old = revision.config_with(self.dialect, self.config, StandIns::SameSource).ok();
        let code = old.map(|old| {
            OldCode::without_claims(&old, &self.evaluator(revision, &old), self.applied)
        });
        revision.check_read().map(|()| code)
    }

    fn evaluator<'c>(&'c self, revision: &'c Revision, old: &'c Config) -> Evaluator<'c> {
        // A plan has only what data sources return now, which may be the new list.
        let evaluator = match self.state {
            Some(state) => Evaluator::of_state(old, state),
            None => Evaluator::new(old),
        };
        evaluator.with_inputs(self.variables.at(revision, old)).with_files(revision)
    }
}
