//! Roots that objects go to or come from. Each workspace meets its namesake there, and a root that
//! reads another's state is planned with the outputs that the other is going to have.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::repository::Repository;
use super::session::Session;
use super::settings::{Settings, name_of};
use super::stand_in::Outputs;
use super::states::Reading;
use super::workspaces::Workspace;
use crate::address::Kind;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::{flag, split_flag};
use crate::error::{Error, Result};
use crate::plan::{Action, Plan};
use crate::project::{Root, VarFiles};
use crate::semantic::Module;
use crate::semantic::eval::Inputs;
use crate::syntax::display_path;
use crate::workdir::io_error;

pub(crate) struct OtherRoot<'a> {
    /// As reports spell it.
    pub dir: String,
    pub session: Session<'a>,
}

impl<'a> OtherRoot<'a> {
    /// Those that `--also` names.
    pub(crate) fn all(repository: &'a Repository<'a>, dirs: &[PathBuf]) -> Result<Vec<Self>> {
        dirs.iter().map(|dir| Self::named(repository, dir)).collect()
    }

    fn named(repository: &'a Repository<'a>, dir: &Path) -> Result<Self> {
        let (workdir, project) = (&repository.workdir, &repository.project);
        let located = workdir.locate(dir);
        let shown = display_path(if workdir.root.join(dir).exists() { dir } else { &located });
        let real =
            std::fs::canonicalize(&located).map_err(|e| io_error("open the folder", dir, &e))?;
        if real == project.origin().here {
            let error = Error::new("this is the root module itself").about(dir.display());
            return Err(error.next("give --also another one"));
        }
        let root = project.root(&project.view_of(&project.origin().relative(&real)));
        Self::open(repository, root, shown.clone()).map_err(|error| error.about(shown))
    }

    fn open(repository: &'a Repository<'a>, root: Root, dir: String) -> Result<Self> {
        let mut settings = repository.settings.for_root(&root, &repository.workdir, false);
        // The first root's file would lead to the first root's state.
        let mut backends = repository.settings.workspaces.clone();
        backends.retain(|it| {
            it.backend_config.as_ref().is_some_and(|file| {
                Path::new(file).is_relative() && settings.dir.join(file).is_file()
            })
        });
        for choice in &mut backends {
            choice.var_file = None;
        }
        settings = Settings { workspaces: backends, ..settings };
        Ok(Self { dir, session: Session::open(repository, root, settings)? })
    }

    /// The namesake of a workspace of the command's own root. One that `is_alone` in its root also
    /// goes with whichever is selected here.
    fn counterpart(&self, own: &Workspace, is_alone: bool) -> Result<Workspace> {
        let Self { session, .. } = self;
        let mut namesake = session.namesake(&own.state_name(), self.variables_of(own));
        let exists = namesake.as_mut().map(|it| session.read_namesake(it)).transpose()?;
        let selected = if is_alone && namesake.as_ref().is_none_or(|it| it.state.is_none()) {
            session.chosen()?.pop()
        } else {
            None
        };
        let workspace = match (namesake, selected) {
            (namesake, Some(Reading::Read(it))) if it.state.is_some() || namesake.is_none() => {
                let same = session.namesake(&it.state_name(), self.variables_of(own));
                same.map_or(it.clone(), |same| Workspace { state: it.state, ..same })
            }
            (Some(namesake), _) => {
                if exists == Some(false) {
                    session.start_empty(&namesake)?;
                }
                namesake
            }
            (None, _) => {
                return Err(Error::new(format!("it has no backend that goes with {}", own.title()))
                    .next("give it a file of that name, or give --backend a relative path that each root has"));
            }
        };
        match workspace.environment.as_ref().map(|it| &it.var_files) {
            Some(VarFiles::Unknown(_)) => {
                Err(Error::new(format!("the variables of {} are not known", workspace.title()))
                    .next("name its files in tfmoved.toml (`[]` for none), or with --var-file"))
            }
            _ => Ok(workspace),
        }
    }

    fn variables_of(&self, own: &Workspace) -> Vec<OsString> {
        carried(own, &self.session.root.view.config.module, &|file| self.file_for(own, file))
    }

    /// A file that the user typed is for this root too, unless this has one of the same name.
    fn file_for(&self, own: &Workspace, file: &Path) -> Option<PathBuf> {
        let here = &self.session.repository.workdir;
        let is_its_own = own.environment.as_ref().is_some_and(|it| {
            matches!(&it.var_files, VarFiles::Found(files) if files.iter().any(|own| here.is_same_path(own, file)))
        });
        let file = here.locate(file);
        let same_name =
            file.strip_prefix(&here.root).map(|path| self.session.workdir.root.join(path));
        same_name.ok().filter(|path| path.is_file()).or((!is_its_own).then_some(file))
    }
}

/// The variable flags of a workspace, for the root `module`. `file_for` gives the file that takes
/// the place of another. The engine rejects a `-var` that nothing declares.
pub(super) fn carried(
    own: &Workspace,
    module: &Module,
    file_for: &dyn Fn(&Path) -> Option<PathBuf>,
) -> Vec<OsString> {
    let carried = |word: &OsString| match name_of(word) {
        Some(name) => module.variable(&name).map(|_| word.clone()),
        None => {
            file_for(split_flag(word.to_str()?)?.1?.as_ref()).map(|file| flag("var-file", file))
        }
    };
    own.access.variables.iter().filter_map(carried).collect()
}

/// One workspace in each root, the command's own first.
pub(crate) struct Group<'g> {
    pub members: Vec<Member<'g>>,
    links: Vec<Link>,
}

pub(crate) struct Member<'g> {
    pub dir: &'g str,
    root: &'g Root,
    /// `None` if its plan comes from a file.
    pub session: Option<&'g Session<'g>>,
    pub workspace: Workspace,
}

/// A `terraform_remote_state` of one member that reads the state of another.
struct Link {
    reader: usize,
    label: String,
    read: usize,
}

impl<'g> Group<'g> {
    pub(crate) fn new(
        (root, session): (&'g Root, Option<&'g Session<'g>>),
        (workspace, is_alone): (&Workspace, bool),
        others: &'g [OtherRoot<'g>],
    ) -> Result<Self> {
        let mut members = vec![Member { dir: ".", root, session, workspace: workspace.clone() }];
        for other @ OtherRoot { dir, session } in others {
            let workspace =
                other.counterpart(workspace, is_alone).map_err(|error| error.about(dir))?;
            members.push(Member { dir, root: &session.root, session: Some(session), workspace });
        }
        let mut links = Vec::new();
        for (reader, own) in members.iter().enumerate() {
            for (read, other) in members.iter().enumerate().filter(|(read, _)| *read != reader) {
                links.extend(own.labels_reading(other).into_iter().map(|label| Link {
                    reader,
                    label,
                    read,
                }));
            }
        }
        Ok(Self { members, links })
    }

    /// The positions of the members, each after those that it reads.
    pub(crate) fn in_reading_order(&self) -> Vec<usize> {
        let (mut open, mut order): (Vec<_>, _) = ((0..self.members.len()).collect(), Vec::new());
        while !open.is_empty() {
            let waits = |own: usize| {
                self.links.iter().any(|it| it.reader == own && open.contains(&it.read))
            };
            let next = open.iter().position(|&own| !waits(own)).unwrap_or_default();
            order.push(open.remove(next));
        }
        order
    }

    /// The links to a member whose state does not have the outputs of its `plan` yet.
    fn lacking_outputs(&self, read: usize, plan: &Plan) -> impl Iterator<Item = &Link> {
        let is_applied = self.members[read].workspace.state.is_some()
            && plan.outputs.iter().all(|output| output.action == Action::Keep);
        self.links.iter().filter(move |link| link.read == read && !is_applied)
    }

    /// A root that gives objects up is applied last, but its new outputs are needed first. `plans`
    /// are those of the members.
    pub(crate) fn first_steps<'p>(
        &self,
        plans: impl IntoIterator<Item = &'p Plan>,
    ) -> Vec<Diagnostic> {
        let step = |(at, plan): (usize, &Plan)| {
            let has_new =
                plan.outputs.iter().any(|it| matches!(it.action, Action::Create | Action::Update));
            let gives_up = has_new && plan.live().any(|change| change.action.loses_object());
            let reader = self.lacking_outputs(at, plan).next().filter(|_| gives_up)?.reader;
            let [own, reader] =
                [at, reader].map(|it| if it == 0 { "this root" } else { self.members[it].dir });
            let message = format!(
                "before any apply, run `apply -refresh-only` in {own}, for the new outputs that {reader} reads"
            );
            Some(Diagnostic::new(Code::ApplyOrder, message))
        };
        plans.into_iter().enumerate().filter_map(step).collect()
    }

    /// Has those that read a member plan with the outputs of its `plan`, and gives their positions.
    pub(crate) fn lend_outputs(&self, read: usize, plan: &Plan) -> Result<Vec<usize>> {
        let links = self.lacking_outputs(read, plan);
        let lend = |Link { reader, label, .. }: &Link| {
            let Member { session, workspace, .. } = &self.members[*reader];
            session
                .iter()
                .try_for_each(|it| it.stand_ins.lend(&workspace.name, label, &Outputs::of(plan)))?;
            Ok(*reader)
        };
        links.map(lend).collect()
    }

    /// Does the work for each member in turn, with the outputs of the plans so far.
    pub(crate) fn each<T>(
        &self,
        mut work: impl FnMut(usize, &Member<'g>) -> Result<T>,
        plan_of: fn(&T) -> Option<&Plan>,
    ) -> Result<Vec<T>> {
        let mut done = Vec::new();
        for at in self.in_reading_order() {
            let member = &self.members[at];
            let result = work(at, member)
                .map_err(|error| if at == 0 { error } else { error.about(member.dir) })?;
            plan_of(&result).map(|plan| self.lend_outputs(at, plan)).transpose()?;
            done.push((at, result));
        }
        done.sort_by_key(|(at, _)| *at);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}

impl Member<'_> {
    fn labels_reading(&self, other: &Self) -> Vec<String> {
        let Some(session) = self.session else { return Vec::new() };
        let (project, config) = (&session.repository.project, &self.root.view.config);
        let inputs = session.inputs(&self.workspace).unwrap_or_else(Inputs::unknown);
        let read = other
            .workspace
            .environment
            .clone()
            .unwrap_or_else(|| other.root.environment(&other.workspace.state_name(), &[]));
        let blocks = config.module.declarations().filter(|block| block.name.kind == Kind::Data);
        let reading = blocks.filter(|data| {
            project.reads_environment((config, inputs.clone()), *data, (other.root, &read))
        });
        reading.map(|data| data.name.label.to_string()).collect()
    }
}
