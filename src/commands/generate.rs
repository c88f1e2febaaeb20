//! `tfmoved generate`.

use crate::error::Result;
use crate::migration::Settings;
pub(crate) use crate::migration::generation::Request;
use crate::migration::generation::{from_saved_plans, with_engine};
use crate::report::Migration;

pub(crate) fn run(settings: &Settings<'_>, request: &Request<'_>) -> Result<Migration> {
    if request.plans.is_empty() {
        with_engine(settings, request)
    } else {
        from_saved_plans(settings, request)
    }
}
