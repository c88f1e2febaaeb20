//! `tfmoved extract`.

use crate::error::Result;
use crate::refactor::extract::{Request, extract};
use crate::report::Rewrite;
use crate::run::{Mode, Settings, rewrite};

pub(crate) fn run(settings: &Settings<'_>, mode: Mode, request: &Request) -> Result<Rewrite> {
    rewrite::run(settings, mode, |project, _| extract(project, request))
}
