//! `tfmoved envs`.

use std::num::NonZeroUsize;

use super::flags::{ChangedSince, Context, Planning};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::Result;
use crate::project::{DEFAULT_WORKSPACE, Environment};
use crate::report::{Inventory, Listed, Report};
use crate::run::listing;
use crate::run::repository::Repository;
use crate::syntax::display_path;

/// List the environments of the repository; never plans or initialises
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfmoved envs\n  tfmoved envs --changed --format json")]
pub(crate) struct Args {
    /// Only those that the difference from --base reaches [default: where the branch left the
    /// default one]
    #[arg(long)]
    changed: bool,
    #[command(flatten)]
    since: ChangedSince,
    /// How many engines run at once [default: 4]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Args {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Report> {
        let settings = context.settings(Planning { jobs: self.jobs, ..Planning::default() });
        let repository = Repository::read(&settings)?;
        let project = &repository.project;
        let changed = self
            .changed
            .then(|| repository.workdir.changed_files(self.since.base.as_ref()))
            .transpose()?;
        let reach = changed.map(|paths| project.reach(&paths));
        let mut roots: Vec<_> = project.roots().iter().collect();
        roots.retain(|root| reach.as_ref().is_none_or(|reach| reach.has_root(root)));
        let found = repository.jobs.side_by_side(&roots, |root| listing::of(&repository, root));

        let (mut environments, mut unlisted) = (Vec::new(), Vec::new());
        for (root, own) in roots.into_iter().zip(found) {
            unlisted.extend((!own.is_whole).then_some(&root.name));
            let is_reached =
                |it: &&Environment| reach.as_ref().is_none_or(|reach| reach.has(root, it));
            environments.extend(own.environments.iter().filter(is_reached).map(entry));
        }
        let message = format!(
            "the workspaces of {} could not be listed, so there may be more",
            listed(&unlisted)
        );
        let note = Diagnostic::new(Code::UncheckedWorkspaces, message)
            .help("run `init` there, or name them in tfmoved.toml");
        let notes = Vec::from_iter((!unlisted.is_empty()).then_some(note));
        Ok(Report::Envs(Inventory { environments, notes }))
    }
}

fn entry(environment: &Environment) -> Listed {
    let Environment { name, root, state, var_files, .. } = environment;
    let is_named =
        state.workspace != DEFAULT_WORKSPACE || (name != root && state.backend.is_none());
    Listed {
        name: name.clone(),
        dir: root.clone(),
        workspace: is_named.then(|| state.workspace.clone()),
        backend: state.backend.as_ref().map(|backend| backend.config.clone()),
        var_files: var_files
            .known()
            .map(|files| files.iter().map(|file| display_path(file)).collect()),
    }
}
