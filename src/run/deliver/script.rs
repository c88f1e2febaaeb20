//! Makes and rehearses the script for the moves that blocks do not say.

use super::{CrossRootMoves, Delivery};
use crate::address::shell_word;
use crate::edit::FileChange;
use crate::emitter::script::{Script, Site, SiteBackend};
use crate::engine::{Arrival, split_flag};
use crate::error::Result;
use crate::moves::{Guesses, Move};
use crate::run::session::Session;
use crate::run::solution::Solution;
use crate::run::workspaces::Workspace;
use crate::semantic::{Config, Definition, Module, Subject};

impl Delivery<'_> {
    /// `None` if no script was asked for, or none is needed.
    pub(crate) fn script(
        &self,
        solutions: &[Solution],
        disputed: &[Vec<Move>],
        crossing: &CrossRootMoves,
        guesses: Guesses,
    ) -> Result<Option<FileChange>> {
        let (Some((path, before)), Some(session)) = (&self.script, self.session) else {
            return Ok(None);
        };
        let mut sites = Vec::new();
        for (solution, disputed) in solutions.iter().zip(disputed) {
            let shifts = solution.shifts(disputed);
            if !shifts.is_empty() || !crossing.transfers.is_empty() {
                sites.push(Site { shifts, ..site(session, self.config, ".", &solution.workspace) });
            }
        }
        if sites.is_empty() {
            return Ok(None);
        }
        for root in crossing.roots.iter().filter(|_| !crossing.transfers.is_empty()) {
            let mut other = site(session, self.config, &root.dir, &root.workspace);
            if let Some(backend) = &mut other.backend {
                backend.name = format!("{}-{}", backend.name, sites.len());
            }
            sites.push(other);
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

/// A script may be committed, so it gets a `--var` only if that helps to find the state.
fn site<'w>(
    session: &Session<'_>,
    config: &Config,
    dir: &str,
    workspace: &'w Workspace,
) -> Site<'w> {
    let access = &workspace.access;
    // Files are named from the root module, so that the script works in another checkout too.
    let root = format!("{}{}", session.workdir.root.display(), std::path::MAIN_SEPARATOR);
    let portable =
        |text: &str| text.strip_prefix(&root).filter(|_| dir == ".").unwrap_or(text).to_owned();
    let (mut variables, mut withheld) = (Vec::new(), Vec::new());
    for flag in access.variables.iter().filter(|_| session.engine.state_takes_variables()) {
        let flag = flag.to_string_lossy();
        let Some((kind, Some(value))) = split_flag(&flag) else { continue };
        match value.split('=').next().filter(|_| kind == "var") {
            Some(name) if !finds_state(&config.module, name) => withheld.push(name.to_owned()),
            _ => variables.push(format!("-{kind}={}", portable(value))),
        }
    }
    let backend = access.backend.as_ref().map(|backend| SiteBackend {
        name: workspace.name.clone(),
        config: portable(&backend.config.to_string_lossy()),
    });
    let (state, workspace) = (workspace.state.as_ref(), workspace.engine_name());
    Site { dir: dir.into(), workspace, backend, variables, withheld, state, shifts: Vec::new() }
}

/// Whether a variable that is no secret goes into the backend or the source of a module.
fn finds_state(root: &Module, variable: &str) -> bool {
    let backend = root.settings("backend").flat_map(|(_, block)| block.body.expressions());
    let calls = root.blocks("module").flat_map(|(_, block)| &block.body.attributes);
    let sources = calls.filter(|own| own.name == "source" || own.name == "version");
    let mut read = backend.chain(sources.map(|own| &own.value)).flat_map(|expr| root.sources(expr));
    let wanted = Subject::Definition(Definition::Variable(variable.into()));
    !root.is_sensitive(variable) && read.any(|reference| reference.subject == wanted)
}
