//! The backends of one root: the one that its `.terraform` is initialised with, and those that
//! `init -backend-config` leads to, each of which gets a private data folder.

use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;

use super::settings::Settings;
use crate::engine::{Backend, WorkspaceList, backend_config};
use crate::error::{Error, Result};
use crate::project::{BackendConfig, Root, Tree};
use crate::syntax::{File, FileKind};
use crate::workdir::Workdir;

pub(super) struct RootBackend {
    pub config: Option<BackendConfig>,
    /// `None` for the folder's own.
    pub private: Option<Backend>,
    /// False for the folder's own, if it leads to no state that the others do not.
    pub is_in_use: bool,
    pub workspaces: OnceLock<Result<WorkspaceList>>,
    pub initialised: OnceLock<Result<()>>,
    pub is_default_empty: OnceLock<bool>,
}

impl RootBackend {
    fn new(config: Option<BackendConfig>, private: Option<Backend>, is_in_use: bool) -> Self {
        let (workspaces, initialised, is_default_empty) = Default::default();
        Self { config, private, is_in_use, workspaces, initialised, is_default_empty }
    }

    /// The folder's own comes first.
    pub(super) fn all(
        root: &Root,
        settings: &Settings<'_>,
        workdir: &Workdir,
        scratch: &Path,
    ) -> Result<Vec<Self>> {
        let is_same = |a: &BackendConfig, b: &BackendConfig| {
            let [own, other] = [a, b].map(|it| workdir.locate(it.config.as_ref()));
            a.name == b.name || workdir.is_same_path(&own, &other)
        };
        let named: Vec<_> = settings
            .workspaces
            .iter()
            .filter_map(|choice| {
                Some(BackendConfig {
                    name: choice.name.clone(),
                    config: choice.backend_config.clone()?,
                })
            })
            .collect();
        let found =
            root.backends.iter().filter(|own| !named.iter().any(|other| is_same(own, other)));
        let configs: Vec<_> = named.iter().chain(found).collect();

        let current = current(&configs, workdir, settings);
        let has_another =
            workdir.initialised_backend().is_some() || !init_files(settings).is_empty();
        let is_in_use = current.map_or(configs.is_empty() || has_another, |it| !named.contains(it));
        let mut all = vec![Self::new(current.cloned(), None, is_in_use)];
        for config in configs.into_iter().filter(|&config| !is_in_use || current != Some(config)) {
            let data_dir = scratch.join(format!("backend-{}", config.name));
            let private = Backend { config: located(&config.config, workdir)?, data_dir };
            all.push(Self::new(Some(config.clone()), Some(private), true));
        }
        Ok(all)
    }
}

fn located(config: &str, workdir: &Workdir) -> Result<OsString> {
    match workdir.locate(Path::new(config)) {
        file if file.is_file() => Ok(file.into()),
        _ if config.contains('=') => Ok(config.into()),
        _ => Err(Error::new(format!("there is no backend configuration {config}"))
            .next("name the file that you give to `init -backend-config`")),
    }
}

/// The one that `.terraform` was initialised with, or is going to be.
pub(super) fn current<'c>(
    configs: &[&'c BackendConfig],
    workdir: &Workdir,
    settings: &Settings<'_>,
) -> Option<&'c BackendConfig> {
    let Some(record) = workdir.initialised_backend() else {
        let files = init_files(settings);
        let is_given = |it: &&BackendConfig| {
            files.iter().any(|file| workdir.is_same_path(file.as_ref(), it.config.as_ref()))
        };
        return configs.iter().copied().rfind(is_given);
    };
    let agreement = |config: &'c BackendConfig| {
        let settings = text_settings(&config.config, workdir)?;
        let agrees = settings
            .iter()
            .all(|(name, value)| record.config[name].as_str().is_none_or(|own| own == value));
        let count = settings.iter().filter(|(name, _)| record.config[name].is_string()).count();
        (agrees && count > 0).then_some((count, config))
    };
    configs
        .iter()
        .copied()
        .filter_map(agreement)
        .max_by_key(|(count, _)| *count)
        .map(|(_, config)| config)
}

fn text_settings(config: &str, workdir: &Workdir) -> Option<Vec<(String, String)>> {
    let path = workdir.locate(Path::new(config));
    let Ok(text) = workdir.text(&path) else {
        return config.split_once('=').map(|(name, value)| vec![(name.into(), value.into())]);
    };
    let file = File::parse_as(FileKind::Variables, path, text).ok()?;
    let texts = file
        .body
        .attributes
        .iter()
        .filter_map(|it| Some((it.name.clone(), it.value.as_text()?.to_owned())));
    Some(texts.collect())
}

/// The files of settings that the user's shell gives to every `init`.
fn init_files<'s>(settings: &'s Settings<'_>) -> Vec<&'s str> {
    let configs = settings.init_flags.iter().filter_map(|flag| backend_config(flag));
    configs.filter(|config| !config.contains('=')).collect()
}
