//! Makes and rehearses the script for the moves that blocks do not say.

use std::path::Path;

use super::destination::Destination;
use crate::address::shell_word;
use crate::edit::FileChange;
use crate::emitter::script::{Script, Site, SiteBackend, Transfer};
use crate::engine::{Arrival, split_flag};
use crate::error::Result;
use crate::moves::{Guesses, Move};
use crate::run::provider_sources::SourceChange;
use crate::run::repository::Repository;
use crate::run::session::Session;
use crate::run::snapshot_policy;
use crate::run::solution::Solution;
use crate::run::workspaces::Workspace;
use crate::semantic::{Config, Definition, Module, Subject};
use crate::syntax::display_path;

/// The part of a script for one state, with the moves that the others dispute. `None` if it has no
/// moves for a script.
pub(crate) fn rehearsed_site(
    session: &Session<'_>,
    config: &Config,
    solution: &Solution,
    disputed: &[Move],
) -> Result<Option<Site>> {
    let shifts = solution.shifts(disputed);
    let Some(state) = solution.workspace.state.as_ref().filter(|_| !shifts.is_empty()) else {
        return Ok(None);
    };
    let steps: Vec<_> = shifts.iter().map(|shift| (&shift.from, &shift.to)).collect();
    session.engine.rehearse(state, None, &steps)?;
    let sources = SourceChange::all(state, config).into_iter().map(|it| (it.from, it.to)).collect();
    Ok(Some(Site { shifts, sources, ..site(session, config, &solution.workspace) }))
}

/// `workspaces` are those that the transfers count by.
pub(crate) fn rehearse_transfers(
    session: &Session<'_>,
    workspaces: &[&Workspace],
    transfers: &[Transfer],
) -> Result<()> {
    for Transfer { source, destination, moves } in transfers {
        let Some(state) = &workspaces[*source].state else { continue };
        let steps: Vec<_> = moves.iter().map(|pair| (&pair.from, &pair.to)).collect();
        session.engine.rehearse(
            state,
            Some(Arrival(workspaces[*destination].state.as_ref())),
            &steps,
        )?;
    }
    Ok(())
}

/// One script for all the states. `None` if none was asked for, or none is needed.
pub(crate) fn file(
    repository: &Repository<'_>,
    destination: &Destination,
    mut sites: Vec<Site>,
    transfers: &[Transfer],
    guesses: Guesses,
) -> Result<Option<FileChange>> {
    let Some(path) = destination.script.as_ref().filter(|_| !sites.is_empty()) else {
        return Ok(None);
    };
    for (number, site) in sites.iter_mut().enumerate().filter(|(_, site)| site.dir != ".") {
        if let Some(backend) = &mut site.backend {
            backend.name = format!("{}-{number}", backend.name);
        }
    }
    let root = &repository.workdir.root;
    let start = if root.join(path).parent() == Some(root) {
        r#""$(dirname -- "$0")""#.to_owned()
    } else {
        shell_word(&root.to_string_lossy())
    };
    let after = Some(Script { start: &start, sites: &sites, transfers, guesses }.to_string());
    Ok(Some(FileChange { path: path.clone(), before: repository.workdir.current(path)?, after }))
}

/// A script may be committed, so it gets a `--var` only if that helps to find the state.
pub(crate) fn site(session: &Session<'_>, config: &Config, workspace: &Workspace) -> Site {
    let (dir, access) = (session.root.dir(), &workspace.access);
    // Files are named from the root module, so that the script works in another checkout too.
    let root = session.repository.workdir_of(dir).root;
    let root = format!("{}{}", root.display(), std::path::MAIN_SEPARATOR);
    let portable = |text: &str| text.strip_prefix(&root).unwrap_or(text).to_owned();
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
    Site {
        dir: if dir == Path::new("") { ".".into() } else { display_path(dir) },
        workspace: workspace.engine_name().to_owned(),
        needs_init: backend.is_some() || session.is_passing_through(),
        backend,
        variables,
        withheld,
        engine: session.engine.words(),
        rehearser: session.engine.core().unwrap_or_default().to_owned(),
        env: access.env.clone(),
        state: workspace.state.as_ref().map(|state| (state.lineage.clone(), state.serial)),
        is_encrypted: snapshot_policy::may_be_encrypted(session, workspace),
        shifts: Vec::new(),
        sources: Vec::new(),
    }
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
