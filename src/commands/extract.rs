//! `tfmoved extract`.

use crate::error::Result;
use crate::migration::{Mode, Settings, rewrite};
use crate::refactor::extract::{Request, extract};
use crate::report::Rewrite;

pub(crate) fn run(settings: &Settings<'_>, mode: Mode, request: &Request) -> Result<Rewrite> {
    rewrite::run(settings, mode, |code| {
        extract(code.config, request, &|dir| code.workdir.has_configuration_in(dir))
    })
}
