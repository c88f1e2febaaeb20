//! `tfmoved merge`.

use crate::error::Result;
use crate::refactor::merge::{Request, merge};
use crate::report::Rewrite;
use crate::run::{Mode, Settings, rewrite};

pub(crate) fn run(settings: &Settings<'_>, mode: Mode, request: &Request) -> Result<Rewrite> {
    rewrite::run(settings, mode, |project, _| merge(project, request))
}
