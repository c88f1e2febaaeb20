//! Asks the engine what a refactoring may use to write better code. It does without whatever is
//! not at hand, so no failure here stops a run.

use std::fs;

use super::repository::Repository;
use crate::project::LOCK_FILE;
use crate::semantic::{EngineFacts, Schemas};
use crate::snapshot::sha256;
use crate::syntax::{Dialect, File};

/// The first Terraform that has the function `convert`.
const WITH_CONVERT: [u64; 2] = [1, 15];

pub(super) fn engine_facts(repository: &Repository<'_>) -> EngineFacts {
    EngineFacts {
        schemas: schemas(repository).unwrap_or_default(),
        has_convert: has_convert(repository).unwrap_or_default(),
    }
}

/// Only a root says which engine runs it, and under Terragrunt each unit may have another.
fn has_convert(repository: &Repository<'_>) -> Option<bool> {
    let root =
        Some(repository.own_root()).filter(|root| repository.is_in_root() && !root.is_unit)?;
    let engine = repository.engine(&root, &repository.workdir).ok()?;
    Some(
        engine.dialect().ok()? == Dialect::Terraform
            && *engine.version(&repository.workdir.root).ok()? >= WITH_CONVERT[..],
    )
}

/// Those of an initialised folder. They take seconds to get, so they are kept beside its providers
/// for as long as the lock file stays the same.
fn schemas(repository: &Repository<'_>) -> Option<Schemas> {
    let workdir = &repository.workdir;
    let data_dir = std::path::absolute(workdir.root.join(workdir.data_dir_setting())).ok()?;
    let installed = Some(data_dir.join("providers")).filter(|dir| dir.is_dir())?;
    let lock = fs::read_to_string(workdir.root.join(LOCK_FILE)).ok()?;
    let (cache, digest) = (data_dir.join("tfmoved-schemas.json"), sha256(lock.as_bytes()));
    let kept = fs::read(&cache)
        .ok()
        .and_then(|json| serde_json::from_slice::<(String, Schemas)>(&json).ok());
    if let Some((_, schemas)) = kept.filter(|(of, _)| *of == digest) {
        return Some(schemas);
    }
    let file = File::parse(LOCK_FILE.into(), lock).ok()?;
    let sources: Vec<&str> = file
        .body
        .blocks("provider")
        .filter_map(|own| own.labels.first().map(|label| &**label))
        .collect();
    let (engine, scratch) =
        (repository.engine(&repository.own_root(), workdir).ok()?, workdir.scratch().ok()?);
    let schemas = engine.schemas(&file.text, &sources, &installed, scratch.path()).ok()?;
    // A cache that cannot be written, or is left half written, only costs the time again.
    let _ = fs::write(&cache, serde_json::to_vec(&(digest, &schemas)).ok()?);
    Some(schemas)
}
