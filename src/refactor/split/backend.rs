//! The states of a new root, and how one root finds the states of the other.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::cut::Cut;
use super::{Edits, Request};
use crate::diagnostic::{Code, Diagnostic, Reason, listed};
use crate::edit::Edit;
use crate::project::{
    Backend, BackendConfig, LOCAL_PLACES, Project, Root, STATE_SETTINGS, Setting, words_in,
};
use crate::refactor::Refusal;
use crate::refactor::boundary::native_only;
use crate::syntax::make::{self, Fragment};
use crate::syntax::{Block, display_path, layout};

/// One for each choice that `init` has in a root, by its name. They have no credentials but those
/// that the code has anyway.
#[derive(Clone)]
pub(super) struct Backends(Vec<(String, Backend)>);

impl Backends {
    pub(super) fn of(project: &Project, root: &Root, request: &Request) -> Self {
        let code = in_code(root);
        let named = |config: Option<&BackendConfig>| {
            let mut backend = with_record(project.backend(root, config), root, request);
            backend
                .settings
                .retain(|key, it| code.settings.contains_key(key) || !it.is_credential(&key.1));
            (config.map(|it| it.name.clone()).unwrap_or_default(), backend)
        };
        Self(root.backend_choices().map(named).collect())
    }

    /// The `backend` and `config` of a `terraform_remote_state` in the folder `reader`. Among
    /// several, `selector` has the name of the one that is meant.
    pub(super) fn arguments(
        &self,
        project: &Project,
        reader: &Path,
        (has_workspaces, selector): (bool, Option<&Fragment>),
    ) -> Result<[String; 2], Refusal> {
        let configs = self
            .0
            .iter()
            .map(|(name, it)| Ok((&**name, config(project, it, reader, has_workspaces)?)));
        let configs = configs.collect::<Result<Vec<_>, Refusal>>()?;
        let config = match (&configs[..], selector) {
            ([(_, only)], _) => only.clone(),
            (_, Some(selector)) => {
                make::tall_object(configs.iter().map(|(name, it)| (*name, it))).index(selector)
            }
            (_, None) => {
                return Err(Refusal::invalid("only one of the roots has several backends"));
            }
        };
        let kind = self.0.first().map_or("", |(_, backend)| &backend.kind);
        Ok([make::argument("backend", &make::string(kind)), make::argument("config", &config)])
    }
}

fn in_code(root: &Root) -> Backend {
    Backend::in_code(root.dir(), &root.view.config.module)
}

/// Where no file has the settings that `init` was given, its record has.
fn with_record(mut backend: Backend, root: &Root, request: &Request) -> Backend {
    let record = request.initialised.get(root.dir()).filter(|_| root.backends.is_empty());
    for (name, setting) in record.into_iter().flatten() {
        if backend.get(name).is_none() && !setting.is_credential(name) {
            backend.set(name, setting.clone());
        }
    }
    backend
}

fn config(
    project: &Project,
    backend: &Backend,
    reader: &Path,
    has_workspaces: bool,
) -> Result<Fragment, Refusal> {
    let mut entries: IndexMap<&str, Fragment> = IndexMap::new();
    let is_known = backend.identity(project).is_some();
    if let Some(places) = backend.local_places(project).filter(|_| is_known) {
        for ((name, _), place) in
            LOCAL_PLACES.iter().zip(places).take(1 + usize::from(has_workspaces))
        {
            entries.insert(
                name,
                make::string(&display_path(&project.origin().seen_from(reader, &place))),
            );
        }
    } else if is_known && backend.is_whole() {
        // Locking and the choice of a project are no concern of a reader.
        let is_for_writers =
            |name: &str| matches!(name, "use_lockfile" | "dynamodb_table" | "project");
        let settings = || backend.settings.iter().filter(|((_, name), _)| !is_for_writers(name));
        for ((group, name), setting) in settings() {
            let siblings = settings().filter(|((own, _), _)| own == group);
            match group {
                None => entries.insert(name, setting.code.clone()),
                Some(group) => entries.insert(
                    group,
                    make::object(siblings.map(|((_, name), it)| (&**name, &it.code))),
                ),
            };
        }
    } else {
        let message =
            format!("nothing says where the state of {} is", project.origin().name(&backend.dir));
        let help =
            "run `init` there, or write the settings that you give to it into the backend block";
        return Err(Diagnostic::refusal(Reason::NoEquivalent, message).help(help).into());
    }
    Ok(make::tall_object(entries.iter().map(|(name, value)| (*name, value))))
}

/// The old root's, with the new folder's name in place of the old one's. It edits the copy of the
/// block, writes the files for `init`, and gives `None` for a root that exists.
pub(super) fn of_new_root(
    cut: &Cut<'_>,
    request: &Request,
    edits: &mut Edits,
) -> Result<Option<Backends>, Refusal> {
    let (project, written) = (cut.project, Backend::block_of(cut.module));
    if !request.backend_config.is_empty() && (cut.existing.is_some() || written.is_none()) {
        let message = "--backend-config is for a new root that gets a copy of a backend block";
        return Err(Diagnostic::refusal(Reason::BadRequest, message).help("leave it out").into());
    }
    if cut.existing.is_some() {
        return Ok(None);
    }
    let old = Backends::of(project, cut.old, request);
    let renamed = |(name, backend): &(String, Backend)| {
        (name.clone(), moved(cut, &request.backend_config, name, backend))
    };
    let new = Backends(old.0.iter().map(renamed).collect());
    check_are_its_own(project, &old, &new)?;

    // The block has what all of them share with it, and each file the rest.
    let code = match &new.0[..] {
        [(_, only)] if cut.old.backends.is_empty() => only.clone(),
        _ => moved(cut, &[], "", &in_code(cut.old)),
    };
    if let Some((file, block)) = written {
        native_only(file, &block.span, "the backend")?;
        edits.excerpts.edit(file, changes(block, &code));
    }
    for (config, (_, backend)) in cut.old.backends.iter().zip(&new.0) {
        let is_own = |(key, it): &(_, &Setting)| {
            code.settings.get(*key).is_none_or(|own| own.code != it.code)
        };
        let lines = backend
            .settings
            .iter()
            .filter(is_own)
            .map(|((_, name), it)| make::argument(name, &it.code) + "\n");
        let text = layout::tidy(&lines.collect::<String>());
        edits.change.append(cut.into.join(file_for(config)), text);
    }
    edits.change.notes.extend(note_on_credentials(cut, request, &old));
    Ok(Some(new))
}

/// Where a new root has its copy of what `init` is given.
pub(super) fn file_for(config: &BackendConfig) -> PathBuf {
    let path = Path::new(&config.config);
    let is_inside = path.is_relative() && !path.starts_with("..") && !config.config.contains('=');
    if is_inside { path.to_owned() } else { format!("{}.tfbackend", config.name).into() }
}

/// `given` are the settings from the command line, in which `{name}` stands for `name`.
fn moved(cut: &Cut<'_>, given: &[(String, String)], name: &str, old: &Backend) -> Backend {
    let origin = cut.project.origin();
    let [from, to] = [cut.old.dir(), &cut.into].map(|dir| folder_name(cut.project, dir));
    let mut new = Backend { dir: cut.into.clone(), ..old.clone() };
    for ((_, name), setting) in &mut new.settings {
        let is_place =
            old.is_local() || STATE_SETTINGS.contains(&&**name) || name.ends_with("lock_address");
        let Some(mut text) = setting.text.clone().filter(|_| is_place) else { continue };
        if old.is_local() && text.starts_with("..") {
            text = display_path(
                &origin.seen_from(&cut.into, &origin.join(cut.old.dir(), text.as_ref())),
            );
        }
        *setting = Setting::of(&renamed(&text, &from, &to));
    }
    for (setting, value) in given {
        new.set(setting, Setting::of(&value.replace("{name}", name)));
    }
    new
}

fn note_on_credentials(cut: &Cut<'_>, request: &Request, kept: &Backends) -> Option<Diagnostic> {
    let in_files =
        cut.old.backends.iter().flat_map(|it| cut.project.backend(cut.old, Some(it)).settings);
    let recorded =
        request.initialised.get(cut.old.dir()).into_iter().flatten().map(|(name, _)| name.clone());
    let mut names: IndexSet<_> = in_files.map(|((_, name), _)| name).chain(recorded).collect();
    names.retain(|name| kept.0.iter().all(|(_, backend)| backend.get(name).is_none()));
    let message =
        format!("the new root's `init` needs {} too, which was not copied", listed(&names));
    (!names.is_empty()).then(|| Diagnostic::new(Code::OtherState, message))
}

pub(super) fn folder_name(project: &Project, dir: &Path) -> String {
    project.origin().absolute(dir).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `shop/app/terraform.tfstate` and `shop-app` have the word `app`, and `apps` has not.
fn renamed(text: &str, from: &str, to: &str) -> String {
    let in_a_name =
        || words_in(&text.replace(['-', '_'], "/"), &from.replace(['-', '_'], "/")).last();
    match words_in(text, from).last().or_else(in_a_name) {
        Some(at) => format!("{}{to}{}", &text[..at], &text[at + from.len()..]),
        None => text.to_owned(),
    }
}

fn check_are_its_own(project: &Project, old: &Backends, new: &Backends) -> Result<(), Refusal> {
    let of_root = |root| Root::backend_choices(root).map(move |it| project.backend(root, it));
    let mut taken: Vec<_> = project.roots().iter().flat_map(of_root).collect();
    taken.extend(old.0.iter().map(|(_, backend)| backend.clone()));
    for (name, backend) in &new.0 {
        let identity = backend.identity(project);
        let workspaces = |it: &Backend| it.local_places(project).map(|[_, folder]| folder);
        let is_same = |other: &&Backend| {
            let shares_workspaces = other.dir != backend.dir
                && backend.is_local()
                && workspaces(other) == workspaces(backend);
            other.kind == backend.kind && (other.identity(project) == identity || shares_workspaces)
        };
        let message = match taken.iter().find(is_same) {
            _ if identity.is_none() => {
                "nothing says where the state is, so there is none for the new root".to_owned()
            }
            Some(other) if other.dir == backend.dir => {
                "the new root's backends would share a state".into()
            }
            Some(other) => {
                format!("the new root would get the state of {}", project.origin().name(&other.dir))
            }
            None => {
                taken.push(backend.clone());
                continue;
            }
        };
        let setting = match &*backend.kind {
            "local" | "consul" => "path",
            "gcs" => "prefix",
            "remote" => "name",
            _ => "key",
        };
        let value = if name.is_empty() { "VALUE" } else { "'VALUE-{name}'" };
        let help = format!("give it one of its own, as with --backend-config {setting}={value}");
        return Err(Diagnostic::refusal(Reason::NameTaken, message).help(help).into());
    }
    Ok(())
}

fn changes(block: &Block, new: &Backend) -> Vec<Edit> {
    let (mut edits, mut added) = (Vec::new(), String::new());
    for ((group, name), setting) in &new.settings {
        let own = group.as_deref().map_or(Some(block), |group| block.body.blocks(group).next());
        match own.and_then(|own| own.body.value(name)) {
            Some(value) if value.as_text() == setting.text.as_deref() => {}
            Some(value) => edits.push(Edit::new(value.span.clone(), setting.code.text())),
            None => added.extend(["\n", &make::argument(name, &setting.code)]),
        }
    }
    let (start, is_empty) = (block.body.span.start, block.body.span.is_empty());
    edits.extend(
        (!added.is_empty())
            .then(|| Edit::new(start..start, added + if is_empty { "\n" } else { "" })),
    );
    edits
}
