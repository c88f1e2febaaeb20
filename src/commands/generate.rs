//! `tfmoved generate`.

use crate::error::Result;
use crate::report::Migration;
use crate::run::Settings;
pub(crate) use crate::run::generation::Request;
use crate::run::generation::{from_saved_plans, with_engine};

pub(crate) fn run(settings: &Settings<'_>, request: &Request<'_>) -> Result<Migration> {
    if request.plans.is_empty() {
        with_engine(settings, request)
    } else {
        from_saved_plans(settings, request)
    }
}
