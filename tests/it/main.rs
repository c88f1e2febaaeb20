//! Tests of the real binary, most of them with real engines.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail the test that calls them")]

mod also;
mod backends;
#[cfg(unix)]
mod ci;
mod convert;
mod docs;
mod environments;
mod generate;
mod guesses;
#[cfg(unix)]
mod hcp;
#[cfg(unix)]
mod histories;
mod imports;
mod inputs;
mod layers;
mod lint;
mod module_authors;
mod modules;
#[cfg(unix)]
mod old_code;
mod old_engines;
mod one_plan;
mod providers;
mod recorded;
mod rename;
#[cfg(unix)]
mod reports;
#[cfg(unix)]
mod safety;
#[cfg(unix)]
mod scripts;
#[cfg(unix)]
mod setups;
mod shifts;
mod shuffle;
mod snapshot;
mod split;
mod stated_pairs;
mod support;
mod upgrades;
mod verify;
#[cfg(unix)]
mod workspaces;
