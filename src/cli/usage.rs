//! A command line that does not parse, and the next step that clap cannot know.

use std::error::Error as _;
use std::ffi::OsString;

use clap::error::ErrorKind;

use crate::error::Error;

/// `None` where clap's own message says all there is to say.
pub(super) fn explain(usage: &clap::Error, arguments: &[OsString]) -> Option<Error> {
    match usage.kind() {
        ErrorKind::ValueValidation => {
            usage.source()?.downcast_ref::<Error>().filter(|e| e.next_step().is_some()).cloned()
        }
        ErrorKind::UnknownArgument => {
            let own = arguments.iter().filter_map(|word| word.to_str()).take_while(|&w| w != "--");
            let flag =
                own.filter_map(|word| word.split('=').next()).find(|w| is_engine_style(w))?;
            Some(Error::new(format!("there is no flag {flag}")).next(
                "tfmoved's flags take two dashes, as in --var-file; those for `plan` go after --",
            ))
        }
        _ => None,
    }
}

/// Whether it is a long flag with one dash, as Terraform spells them.
fn is_engine_style(word: &str) -> bool {
    word.strip_prefix('-')
        .is_some_and(|name| name.len() > 1 && name.starts_with(|c: char| c.is_ascii_lowercase()))
}
