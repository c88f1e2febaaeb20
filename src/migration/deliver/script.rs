//! Makes and rehearses the script for the moves that blocks do not say.

use super::{Crossing, Delivery};
use crate::address::shell_word;
use crate::edit::FileChange;
use crate::emitter::script::{self, Script, Site};
use crate::engine::Arrival;
use crate::error::Result;
use crate::matcher::Move;
use crate::migration::solution::Solution;
use crate::moves::Guesses;

impl Delivery<'_> {
    /// `None` if no script was asked for, or none is needed.
    pub(crate) fn script(
        &self,
        solutions: &[Solution],
        disputed: &[Vec<Move>],
        crossing: &Crossing,
        guesses: Guesses,
    ) -> Result<Option<FileChange>> {
        let (Some((path, before)), Some(session)) = (&self.script, self.session) else {
            return Ok(None);
        };
        let mut sites = Vec::new();
        for (solution, disputed) in solutions.iter().zip(disputed) {
            let (workspace, state) = (&*solution.workspace.name, solution.workspace.state.as_ref());
            let moves = [&solution.emission.unsayable[..], disputed].concat();
            let shifts = state.map(|state| script::sequence(&moves, state)).unwrap_or_default();
            if !shifts.is_empty() || !crossing.transfers.is_empty() {
                sites.push(Site { dir: ".".into(), workspace, state, shifts });
            }
        }
        if sites.is_empty() {
            return Ok(None);
        }
        for root in crossing.roots.iter().filter(|_| !crossing.transfers.is_empty()) {
            let (workspace, state) = (&*root.workspace.name, root.workspace.state.as_ref());
            sites.push(Site { dir: root.dir.clone(), workspace, state, shifts: Vec::new() });
        }

        let scratch = session.scratch.path();
        for (site, state) in sites
            .iter()
            .filter(|site| !site.shifts.is_empty())
            .filter_map(|site| Some((site, site.state?)))
        {
            let steps: Vec<_> = site.shifts.iter().map(|shift| (&shift.from, &shift.to)).collect();
            session.engine.rehearse(state, None, &steps, scratch)?;
        }
        for (transfer, state) in crossing
            .transfers
            .iter()
            .filter_map(|transfer| Some((transfer, sites[transfer.source].state?)))
        {
            let steps: Vec<_> = transfer.moves.iter().map(|pair| (&pair.from, &pair.to)).collect();
            session.engine.rehearse(
                state,
                Some(Arrival(sites[transfer.destination].state)),
                &steps,
                scratch,
            )?;
        }

        let root = &self.workdir.root;
        let start = if root.join(path).parent() == Some(root) {
            r#""$(dirname -- "$0")""#.to_owned()
        } else {
            shell_word(&root.to_string_lossy())
        };
        let script = Script {
            start: &start,
            engine: &session.engine.words(),
            rehearser: session.engine.core()?,
            sites: &sites,
            transfers: &crossing.transfers,
            guesses,
        };
        let after = Some(script.to_string());
        Ok(Some(FileChange { path: path.clone(), before: before.clone(), after }))
    }
}
