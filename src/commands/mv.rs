//! `tfmoved mv`.

use crate::error::Result;
use crate::refactor::mv::{Request, mv};
use crate::report::Rewrite;
use crate::run::{Mode, Settings, rewrite};

pub(crate) fn run(settings: &Settings<'_>, mode: Mode, request: &Request) -> Result<Rewrite> {
    rewrite::run(settings, mode, |project, baselines| mv(project, baselines, request))
}
