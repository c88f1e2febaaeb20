//! `tfmoved lint`.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::lint;
use crate::matcher::Options;
use crate::migration::settings::Settings;
use crate::migration::solution::Solution;
use crate::moves::MoveSet;
use crate::report::Lint;

pub(crate) struct Request {
    pub plan: Option<PathBuf>,
    pub recursive: bool,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Lint> {
    let workdir = settings.workdir()?;
    let (mut configs, mut unreadable) = (Vec::new(), IndexSet::new());
    if request.recursive {
        // One broken file should not hide the findings in a thousand others.
        for (_, config) in workdir.configs() {
            match config {
                Ok(config) => configs.push(config),
                Err(error) => drop(unreadable.insert(error.to_string())),
            }
        }
    } else {
        configs.push(Arc::new(settings.files(&workdir)?));
    }
    let files = configs.iter().map(|config| config.module.files.len()).sum();
    if files == 0 && unreadable.is_empty() && request.plan.is_none() {
        return Err(Error::new(format!("there are no .tf files in {}", workdir.root.display()))
            .next("name a module with -C DIR, or add --recursive"));
    }

    let mut findings: Vec<_> = unreadable
        .into_iter()
        .map(|cause| Diagnostic::new(Code::Unreadable, cause).help("fix the syntax there"))
        .collect();
    findings.extend(lint::check(&configs.iter().map(|config| &**config).collect::<Vec<_>>()));
    if let Some(path) = &request.plan {
        let (workspace, plan) = settings.saved_plan(&workdir, path)?;
        let config = settings.files(&workdir)?;
        let options = Options { files: Some(&config), ..Options::default() };
        let solution = Solution::unproved(workspace, plan, &options, &MoveSet::of(&config))?;
        findings.extend(lint::check_plan(&solution.emission.unsayable, &solution.view, &config));
    }
    Ok(Lint { files, findings })
}
