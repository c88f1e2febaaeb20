//! Where a root keeps a state: its `backend` or `cloud` block, with what `init` adds to that.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{BackendConfig, Project, Root, Tree};
use crate::semantic::Module;
use crate::syntax::make::{self, Fragment, SourceText};
use crate::syntax::{Block, Body, File, FileKind, display_path};

/// The settings that tell one state from another, whatever the backend.
pub(crate) const STATE_SETTINGS: [&str; 7] =
    ["path", "key", "prefix", "address", "schema_name", "secret_suffix", "name"];

/// Those that say where all of an account's states are.
const STORE_SETTINGS: [&str; 4] =
    ["bucket", "storage_account_name", "container_name", "organization"];

/// The local backend's settings for the default workspace and for the others, with their defaults.
pub(crate) const LOCAL_PLACES: [(&str, &str); 2] =
    [("path", "terraform.tfstate"), ("workspace_dir", "terraform.tfstate.d")];

#[derive(Clone)]
pub(crate) struct Backend {
    /// A `cloud` block is read as `remote`.
    pub kind: String,
    /// That of its root.
    pub dir: PathBuf,
    /// Those of a nested block are under its keyword.
    pub settings: IndexMap<(Option<String>, String), Setting>,
}

#[derive(Clone)]
pub(crate) struct Setting {
    pub code: Fragment,
    pub text: Option<String>,
}

impl Setting {
    pub(crate) fn of(text: &str) -> Self {
        Self { code: make::string(text), text: Some(text.to_owned()) }
    }

    /// In doubt it is one, since a setting that is left out only makes `init` ask for it.
    pub(crate) fn is_credential(&self, name: &str) -> bool {
        const PLACES: [&str; 4] = ["key", "workspace_key_prefix", "kms_key_id", "secret_suffix"];
        const WORDS: [&str; 9] = [
            "auth",
            "cert",
            "conn_str",
            "credential",
            "header",
            "key",
            "password",
            "secret",
            "token",
        ];
        let has_login =
            self.code.text().split_once("://").is_some_and(|(_, rest)| rest.contains('@'));
        has_login || (!PLACES.contains(&name) && WORDS.iter().any(|word| name.contains(word)))
    }
}

impl Backend {
    pub(crate) fn block_of(module: &Module) -> Option<(&File, &Block)> {
        module.settings("backend").chain(module.settings("cloud")).last()
    }

    /// As far as the code says.
    pub(crate) fn in_code(dir: &Path, module: &Module) -> Self {
        let mut backend =
            Self { kind: "local".into(), dir: dir.to_owned(), settings: IndexMap::new() };
        if let Some((file, block)) = Self::block_of(module) {
            block.labels.first().map_or("remote", |label| label).clone_into(&mut backend.kind);
            backend.add(file, &block.body);
        }
        backend
    }

    pub(crate) fn add(&mut self, file: &File, body: &Body) {
        let nested = body.blocks.iter().map(|own| (Some(own.keyword.clone()), &own.body));
        for (group, body) in [(None, body)].into_iter().chain(nested) {
            for setting in &body.attributes {
                let code = SourceText::of(file).fragment(&setting.value);
                let text = setting.value.as_text().map(str::to_owned);
                self.settings.insert((group.clone(), setting.name.clone()), Setting { code, text });
            }
        }
    }

    pub(crate) fn set(&mut self, name: &str, setting: Setting) {
        let key = self.settings.keys().find(|(_, own)| own == name).cloned();
        self.settings.insert(key.unwrap_or((None, name.to_owned())), setting);
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Setting> {
        self.settings.iter().find(|((_, own), _)| own == name).map(|(_, setting)| setting)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.text.as_deref()
    }

    pub(crate) fn is_local(&self) -> bool {
        self.kind == "local"
    }

    pub(super) fn names_its_state(&self) -> bool {
        STATE_SETTINGS.iter().any(|name| self.settings.contains_key(&(None, (*name).to_owned())))
    }

    /// Whether it takes no more settings to find the state.
    pub(crate) fn is_whole(&self) -> bool {
        let has = |name| self.get(name).is_some();
        match &*self.kind {
            "s3" | "gcs" | "oss" | "cos" => self.names_its_state() && has("bucket"),
            "azurerm" => self.names_its_state() && has("storage_account_name"),
            "remote" => has("organization"),
            _ => self.names_its_state(),
        }
    }

    /// Where the local backend keeps the default workspace, and the others.
    pub(crate) fn local_places(&self, project: &Project) -> Option<[PathBuf; 2]> {
        let place = |(name, usual): (&str, &str)| {
            project.origin().join(&self.dir, self.text(name).unwrap_or(usual).as_ref())
        };
        self.is_local().then(|| LOCAL_PLACES.map(place))
    }

    /// What tells its state from any other. `None` if that does not show.
    pub(crate) fn identity(&self, project: &Project) -> Option<Vec<String>> {
        if STATE_SETTINGS.iter().filter_map(|name| self.get(name)).any(|it| it.text.is_none()) {
            return None;
        }
        if let Some([default, _]) = self.local_places(project) {
            return Some(vec![display_path(&default)]);
        }
        let own: Vec<_> = STATE_SETTINGS.iter().filter_map(|name| self.text(name)).collect();
        let store = STORE_SETTINGS.map(|name| self.text(name).unwrap_or_default());
        (!own.is_empty()).then(|| own.into_iter().chain(store).map(str::to_owned).collect())
    }
}

impl Project {
    pub(crate) fn backend(&self, root: &Root, config: Option<&BackendConfig>) -> Backend {
        let mut backend = Backend::in_code(root.dir(), &root.view.config.module);
        if let Some(file) = config.and_then(|config| self.backend_file(root, config)) {
            backend.add(&file, &file.body);
        } else if let Some((name, value)) = config.and_then(|it| it.config.split_once('=')) {
            backend.set(name, Setting::of(value));
        }
        backend
    }

    /// `None` for a `KEY=VALUE`.
    pub(crate) fn backend_file(&self, root: &Root, config: &BackendConfig) -> Option<File> {
        let path = self.origin().join(root.dir(), config.config.as_ref());
        File::parse_as(FileKind::Variables, path.clone(), self.files.text(&path).ok()?).ok()
    }
}
