//! Finds the engine that a folder is used with.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The program to run, as the user would type it and as a full path.
pub(super) fn program(choice: Option<&str>, dir: &Path) -> Result<(String, PathBuf)> {
    let find = |name: &str| {
        let path = which::which(name).or_else(|_| which::which_in(name, None::<&str>, dir)).ok()?;
        let path = std::path::absolute(path).ok()?;
        let typed = if Path::new(name).components().count() > 1 {
            path.to_string_lossy().into()
        } else {
            name.to_owned()
        };
        Some((typed, path))
    };
    if let Some(name) = choice {
        return find(name).ok_or_else(|| {
            Error::new(format!("cannot find the engine `{name}`"))
                .next("install it, or give its path to --engine")
        });
    }
    let (candidates, reason) = expected(dir);
    candidates.iter().find_map(|name| find(name)).ok_or_else(|| {
        Error::new(format!("cannot find {} on PATH{reason}", candidates.join(" or "))).next(
            "install it, name it with --engine, or work from saved files with --plan or --state",
        )
    })
}

fn expected(dir: &Path) -> (&'static [&'static str], &'static str) {
    let lock = std::fs::read_to_string(dir.join(".terraform.lock.hcl")).unwrap_or_default();
    if dir.join("terragrunt.hcl").exists() {
        (&["terragrunt"], ", which terragrunt.hcl calls for")
    } else if prefers_tofu(dir) {
        (&["tofu"], ", which this folder is set up for")
    } else if lock.contains("terraform.io/") || lock.contains("\"terraform init\"") {
        (&["terraform"], ", which wrote the lock file")
    } else {
        (&["terraform", "tofu"], "")
    }
}

/// Whether the lock file or a `.tofu` file shows that a folder is used with OpenTofu.
pub(crate) fn prefers_tofu(dir: &Path) -> bool {
    match std::fs::read_to_string(dir.join(".terraform.lock.hcl")) {
        Ok(lock) if lock.contains("opentofu.org/") || lock.contains("\"tofu init\"") => true,
        Ok(lock) if lock.contains("terraform.io/") => false,
        _ => has_tofu_files(dir),
    }
}

pub(super) fn has_tofu_files(dir: &Path) -> bool {
    let mut names =
        std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.any(|name| {
        name.to_string_lossy().trim_end_matches(".json").rsplit('.').next() == Some("tofu")
    })
}
