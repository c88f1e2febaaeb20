//! The output of `state list`.

use std::fmt::Write;

use super::State;
use crate::address::{Address, Kind, Parser};
use crate::error::{Error, Result};
use crate::input::{InputKind, classify};
use crate::text::{BOM, decode, without_colour};

/// The addresses in a saved `state list`, or in a state given in its place.
///
/// A line that is no address is an error, never skipped: it could be a damaged one.
pub(crate) fn read_list(bytes: impl AsRef<[u8]>) -> Result<Vec<Address>> {
    const HOW: &str = "make it with: terraform state list > list.txt";
    let text = decode(bytes.as_ref());
    match classify(&text) {
        InputKind::State => return Ok(State::from_json(&text)?.addresses()),
        InputKind::Empty | InputKind::NotJson | InputKind::OtherJson => {}
        other => return Err(other.instead_of("the output of `state list`").next(HOW)),
    }
    let mut parser = Parser::default();
    let mut addresses = Vec::new();
    let plain = without_colour(&text);
    for (number, line) in (1..).zip(plain.lines().flat_map(|line| line.split('\r'))) {
        let line = line.trim_matches(|c: char| c.is_whitespace() || c == BOM);
        match parser.address(line) {
            Ok(address) => addresses.push(address),
            Err(_) if line.is_empty() || is_log_line(line) => {}
            // The line is not shown, since the wrong file could hold anything.
            Err(_) => return Err(Error::new(format!("line {number} is not an address")).next(HOW)),
        }
    }
    addresses.sort_unstable();
    addresses.dedup();
    Ok(addresses)
}

/// Prose from a wrapper or a hook: several words, of which none starts like an address.
fn is_log_line(line: &str) -> bool {
    let is_address = |word: &str| {
        let name = word.split('[').next().unwrap_or_default();
        let is_typical = name.starts_with("module.")
            || name.split('.').next().is_some_and(|first| first.contains('_'));
        (is_typical || name != word) && Parser::default().leading_path(name).is_some()
    };
    let is_json = line.starts_with(['{', '"']) || line.starts_with("[\"");
    let is_prose = line.contains(' ') || line.starts_with("::");
    is_prose && !is_json && !line.starts_with("Error") && !line.split(' ').any(is_address)
}

/// What `state list` would print: module depth first, then data sources before resources.
pub(crate) fn write_list(state: &State) -> String {
    let mut addresses = state.addresses();
    addresses.sort_by_cached_key(|address| {
        let steps = address.path().iter().map(|step| {
            let key = step.key.as_ref().map(|k| (k.as_name().map(str::to_owned), k.index()));
            (step.name.kind == Kind::Managed, step.name.clone(), key)
        });
        (address.module().len(), steps.collect::<Vec<_>>())
    });
    addresses.iter().fold(String::new(), |mut list, address| {
        let _ = writeln!(list, "{address}");
        list
    })
}
