//! The environments of a root, found without initialising anything.

use super::backends::current;
use super::repository::Repository;
use crate::engine::StateAccess;
use crate::error::Result;
use crate::project::{DEFAULT_WORKSPACE, Environment, Root, StateName};
use crate::workdir::Workdir;

pub(crate) struct Found {
    pub environments: Vec<Environment>,
    /// False if there may be workspaces that only `init` would show.
    pub is_whole: bool,
}

pub(crate) fn of(repository: &Repository<'_>, root: &Root) -> Found {
    let workdir = repository.workdir_of(root.dir());
    let known = |is_whole| Found { environments: root.known_environments(), is_whole };
    if root.has_all_workspaces_in_files() {
        return known(true);
    }
    let listed = workdir
        .initialised_backend()
        .filter(|_| !root.is_unit)
        .and_then(|_| workspaces(repository, root, &workdir).ok());
    let Some(names) = listed else { return known(root.declared_workspaces().next().is_some()) };
    let own = current(&root.backends.iter().collect::<Vec<_>>(), &workdir, repository.settings);
    let mut states: Vec<_> = names.iter().map(|name| StateName::new(own, name)).collect();
    let others = root.backends.iter().filter(|backend| Some(*backend) != own);
    states.extend(others.map(|backend| StateName::new(Some(backend), DEFAULT_WORKSPACE)));
    let mut environments: Vec<_> =
        states.iter().map(|state| root.environment(state, &states)).collect();
    environments.sort_by(|a, b| a.name.cmp(&b.name));
    Found { environments, is_whole: true }
}

/// Without the default one, if that is empty beside others.
fn workspaces(repository: &Repository<'_>, root: &Root, workdir: &Workdir) -> Result<Vec<String>> {
    let engine = repository.engine(root, workdir)?;
    engine.never_initialise();
    let access = StateAccess { label: Some(root.name.clone()), ..StateAccess::default() };
    let mut names = engine.workspaces(&access)?.names;
    let default = StateAccess { workspace: Some(DEFAULT_WORKSPACE.into()), ..access };
    if names.len() > 1
        && names.iter().any(|name| name == DEFAULT_WORKSPACE)
        && matches!(engine.state(&default), Ok(None))
    {
        names.retain(|name| name != DEFAULT_WORKSPACE);
    }
    Ok(names)
}
