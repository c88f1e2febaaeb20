//! `tfmoved.toml`: what the files of a repository do not say about its environments.

use std::collections::BTreeMap;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

use crate::error::{Error, Result};

pub(crate) const MANIFEST: &str = "tfmoved.toml";

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    #[serde(default)]
    ignore: Vec<Folders>,
    #[serde(default, rename = "environment")]
    pub(super) entries: Vec<Entry>,
}

/// An `[[environment]]`. With neither a workspace nor a backend, it is about every state of `dir`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub(super) dir: Folders,
    pub workspace: Option<String>,
    /// A file from `dir`, or `KEY=VALUE`.
    pub backend: Option<String>,
    pub var_files: Option<Vec<String>>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

/// A folder from the top, in which `*` stands for part of a name and `**` for any folders.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Folders(GlobMatcher);

impl TryFrom<String> for Folders {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.replace('\\', "/");
        let pattern = text.trim_start_matches("./").trim_matches('/');
        let pattern = if pattern.is_empty() { "." } else { pattern };
        Ok(Self(GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher()))
    }
}

impl Folders {
    pub(super) fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }

    pub(super) fn pattern(&self) -> &str {
        self.0.glob().glob()
    }
}

impl Entry {
    pub(crate) fn is_about(&self, root: &str) -> bool {
        self.dir.matches(root)
    }

    /// As a table for the folder `root`.
    pub(crate) fn as_toml(&self, root: &str) -> String {
        table(
            root,
            [&self.backend, &self.workspace].map(Option::as_deref),
            self.var_files.as_deref(),
            &self.env,
        )
    }
}

pub(super) fn table(
    dir: &str,
    [backend, workspace]: [Option<&str>; 2],
    var_files: Option<&[String]>,
    env: &BTreeMap<String, String>,
) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let key = |name: &str| {
        if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            name.into()
        } else {
            quoted(name)
        }
    };
    let list =
        |files: &[String]| files.iter().map(|file| quoted(file)).collect::<Vec<_>>().join(", ");
    let env: Vec<_> =
        env.iter().map(|(name, it)| format!("{} = {}", key(name), quoted(it))).collect();
    let lines = [
        Some(format!("[[environment]]\ndir = {}\n", quoted(dir))),
        backend.map(|backend| format!("backend = {}\n", quoted(backend))),
        workspace.map(|workspace| format!("workspace = {}\n", quoted(workspace))),
        var_files.map(|files| format!("var_files = [{}]\n", list(files))),
        (!env.is_empty()).then(|| format!("env = {{ {} }}\n", env.join(", "))),
    ];
    lines.into_iter().flatten().collect()
}

impl Manifest {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error: toml::de::Error| {
            let start = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
            let line = text[..start].matches('\n').count() + 1;
            Error::new(error.message()).about(format!("{MANIFEST}:{line}")).next(
                "it takes `ignore`, and [[environment]] tables with `dir`, `workspace`, \
                 `backend`, `var_files` and `env`",
            )
        })
    }

    /// `file` is from the top.
    pub(crate) fn ignores(&self, file: &Path) -> bool {
        file.ancestors().any(|path| self.ignore.iter().any(|folders| folders.0.is_match(path)))
    }
}
