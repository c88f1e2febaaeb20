//! `tfmoved inline`.

use crate::address::Path;
use crate::error::Result;
use crate::migration::{Mode, Settings, rewrite};
use crate::refactor::inline::inline;
use crate::report::Rewrite;

pub(crate) fn run(settings: &Settings<'_>, mode: Mode, call: &Path) -> Result<Rewrite> {
    rewrite::run(settings, mode, |code| inline(code.config, call, code.objects))
}
