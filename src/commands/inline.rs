//! `tfmoved inline`.

use crate::address::Path;
use crate::error::Result;
use crate::refactor::inline::inline;
use crate::report::Rewrite;
use crate::run::{Mode, Settings, rewrite};

pub(crate) fn run(settings: &Settings<'_>, mode: Mode, call: &Path) -> Result<Rewrite> {
    rewrite::run(settings, mode, |project, baselines| inline(project, call, baselines))
}
