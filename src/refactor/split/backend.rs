//! The state of a new root, and how one root finds the state of the other.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::cut::Cut;
use super::{Edits, Request};
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::project::{Project, Root, STATE_SETTINGS, words_in};
use crate::refactor::Refusal;
use crate::refactor::boundary::native_only;
use crate::semantic::Module;
use crate::syntax::make::{self, Fragment, SourceText};
use crate::syntax::{Block, File, display_path};

/// A `backend` or `cloud` block, by the values of its settings.
#[derive(Clone)]
pub(super) struct Backend {
    kind: String,
    /// That of its root.
    dir: PathBuf,
    /// Those of a nested block are under its keyword.
    settings: IndexMap<(Option<String>, String), Setting>,
}

#[derive(Clone)]
struct Setting {
    code: Fragment,
    text: Option<String>,
}

impl Setting {
    fn of(text: &str) -> Self {
        Self { code: make::string(text), text: Some(text.to_owned()) }
    }
}

fn block_of(module: &Module) -> Option<(&File, &Block)> {
    module.settings("backend").chain(module.settings("cloud")).last()
}

impl Backend {
    pub(super) fn of(root: &Root) -> Self {
        let (dir, mut settings) = (root.dir().to_owned(), IndexMap::new());
        let Some((file, block)) = block_of(&root.view.config.module) else {
            return Self { kind: "local".into(), dir, settings };
        };
        let nested = block.body.blocks.iter().map(|own| (Some(own.keyword.clone()), own));
        for (group, own) in [(None, block)].into_iter().chain(nested) {
            for setting in &own.body.attributes {
                let code = SourceText::of(file).fragment(&setting.value);
                let text = setting.value.as_text().map(str::to_owned);
                settings.insert((group.clone(), setting.name.clone()), Setting { code, text });
            }
        }
        let kind = block.labels.first().map_or("remote", |label| label).to_owned();
        Self { kind, dir, settings }
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|((_, own), _)| own == name)?.1.text.as_deref()
    }

    fn local_path(&self, project: &Project, name: &str, usual: &str) -> PathBuf {
        project.origin().join(&self.dir, self.text(name).unwrap_or(usual).as_ref())
    }

    /// What tells its state from any other. `None` if the code does not say.
    fn identity(&self, project: &Project) -> Option<Vec<String>> {
        if self.kind == "local" {
            return Some(vec![display_path(&self.local_path(
                project,
                "path",
                "terraform.tfstate",
            ))]);
        }
        let own: Vec<_> = STATE_SETTINGS.iter().filter_map(|name| self.text(name)).collect();
        let place = ["bucket", "container_name", "organization"]
            .map(|name| self.text(name).unwrap_or_default());
        (!own.is_empty()).then(|| own.into_iter().chain(place).map(str::to_owned).collect())
    }

    /// The `backend` and `config` of a `terraform_remote_state` in the folder `reader`.
    pub(super) fn arguments(
        &self,
        project: &Project,
        reader: &Path,
        has_workspaces: bool,
    ) -> Result<[String; 2], Refusal> {
        if self.identity(project).is_none() {
            let message = format!(
                "the code of {} does not say where its state is",
                project.origin().name(&self.dir)
            );
            let help = "write the settings that you give to `init` into its backend block";
            return Err(Diagnostic::refusal(Reason::NoEquivalent, message).help(help).into());
        }
        let mut entries: IndexMap<&str, Fragment> = IndexMap::new();
        if self.kind == "local" {
            let places = [("path", "terraform.tfstate"), ("workspace_dir", "terraform.tfstate.d")];
            for (name, usual) in &places[..=usize::from(has_workspaces)] {
                let way =
                    project.origin().seen_from(reader, &self.local_path(project, name, usual));
                entries.insert(name, make::string(&display_path(&way)));
            }
        }
        // Locking and the choice of a project are no concern of a reader.
        let is_for_writers =
            |name: &str| matches!(name, "use_lockfile" | "dynamodb_table" | "project");
        let settings = || {
            self.settings
                .iter()
                .filter(|((_, name), _)| self.kind != "local" && !is_for_writers(name))
        };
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
        let config = make::tall_object(entries.iter().map(|(name, value)| (*name, value)));
        Ok([
            make::argument("backend", &make::string(&self.kind)),
            make::argument("config", &config),
        ])
    }
}

/// The old backend, with the new folder's name in place of the old one's. It edits the copy of
/// the block, and gives `None` for a root that exists.
pub(super) fn of_new_root(
    cut: &Cut<'_>,
    request: &Request,
    edits: &mut Edits,
) -> Result<Option<Backend>, Refusal> {
    let (project, old) = (cut.project, Backend::of(cut.old));
    let written = block_of(cut.module);
    if !request.backend_config.is_empty() && (cut.existing.is_some() || written.is_none()) {
        let message = "--backend-config is for a new root that gets a copy of a backend block";
        return Err(Diagnostic::refusal(Reason::BadRequest, message).help("leave it out").into());
    }
    if cut.existing.is_some() {
        return Ok(None);
    }
    let [from, to] = [cut.old.dir(), &cut.into].map(|dir| folder_name(project, dir));
    let mut new = Backend { dir: cut.into.clone(), ..old.clone() };
    for ((_, name), setting) in &mut new.settings {
        let is_path = old.kind == "local";
        let Some(text) = setting.text.as_deref().filter(|_| {
            is_path || STATE_SETTINGS.contains(&&**name) || name.ends_with("lock_address")
        }) else {
            continue;
        };
        let mut text = text.to_owned();
        if is_path && text.starts_with("..") {
            text = display_path(
                &project
                    .origin()
                    .seen_from(&cut.into, &project.origin().join(cut.old.dir(), text.as_ref())),
            );
        }
        *setting = Setting::of(&renamed(&text, &from, &to));
    }
    for (name, value) in &request.backend_config {
        let key = new.settings.keys().find(|(_, own)| own == name).cloned();
        new.settings.insert(key.unwrap_or((None, name.clone())), Setting::of(value));
    }
    check_is_its_own(project, &old, &new)?;
    if let Some((file, block)) = written {
        native_only(file, &block.span, "the backend")?;
        edits.excerpts.edit(file, changes(block, &new));
    }
    Ok(Some(new))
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

fn check_is_its_own(project: &Project, old: &Backend, new: &Backend) -> Result<(), Refusal> {
    let identity = new.identity(project);
    let mut others = project.roots().iter().map(Backend::of).chain([old.clone()]);
    let shares_workspaces = |other: &Backend| {
        let [own, other] =
            [new, other].map(|it| it.local_path(project, "workspace_dir", "terraform.tfstate.d"));
        new.kind == "local" && own == other
    };
    let message = match others.find(|it| {
        it.kind == new.kind && (it.identity(project) == identity || shares_workspaces(it))
    }) {
        _ if identity.is_none() => {
            "the code does not say where the state is, so it gives none for the new root".to_owned()
        }
        Some(other) => {
            format!("the new root would get the state of {}", project.origin().name(&other.dir))
        }
        None => return Ok(()),
    };
    let setting = match &*new.kind {
        "local" | "consul" => "path",
        "gcs" => "prefix",
        "remote" => "name",
        _ => "key",
    };
    let help = format!("give it one of its own, as with --backend-config {setting}=VALUE");
    Err(Diagnostic::refusal(Reason::NameTaken, message).help(help).into())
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
