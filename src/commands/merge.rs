//! `tfmoved merge`.

use crate::error::Result;
use crate::migration::{Mode, Settings, rewrite};
use crate::refactor::merge::{Request, merge};
use crate::report::Rewrite;

pub(crate) fn run(settings: &Settings<'_>, mode: Mode, request: &Request) -> Result<Rewrite> {
    rewrite::run(settings, mode, |code| merge(code.config, request))
}
