//! Finds the JSON document in a file or a stream, and names the kind of a wrong file.

mod kind;
mod objects;

use std::io::Read;
use std::ops::Range;
use std::str::FromStr;

use serde::Deserialize;

pub(crate) use self::kind::{InputKind, needs_engine};
use self::objects::{FoundObject, FoundObjects};
use crate::error::{Error, Result};
use crate::json::{self, Scan, Scanner};

/// Reads the top-level object of one kind of file, a field at a time and in any order.
pub(crate) trait FieldReader: Default {
    /// The fields to read. Others are skipped, and so are those that are `null`.
    type Field: FromStr;

    fn read(&mut self, field: Self::Field, scanner: &mut Scanner<'_>) -> Scan<()>;

    /// A newer format may be unreadable in any way, so its version is the better explanation.
    fn check_version(&self) -> Result<()> {
        Ok(())
    }
}

/// Reads nothing, for a caller that only asks what the objects are.
#[derive(Default)]
struct Skimmer;

enum NoField {}

impl FromStr for NoField {
    type Err = ();

    fn from_str(_: &str) -> Result<Self, ()> {
        Err(())
    }
}

impl FieldReader for Skimmer {
    type Field = NoField;

    fn read(&mut self, field: NoField, _: &mut Scanner<'_>) -> Scan<()> {
        match field {}
    }
}

/// Takes enough of a stream to tell what it is if it holds no JSON.
pub(crate) fn start_of(source: impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    source.take(256 << 10).read_to_end(&mut start).map_err(|error| json::unreadable(&error))?;
    Ok(start)
}

/// Reads the one object of a `kind` from a stream of UTF-8, passing over the lines that wrappers
/// and hooks print around it. Also gives its place in the stream.
pub(crate) fn read<R: FieldReader>(
    mut source: impl Read,
    kind: InputKind,
    wanted: &str,
) -> Result<(R, Range<usize>)> {
    let sample = start_of(&mut source)?;
    // Endless input that is plainly no text is refused at once.
    let rest = source.take(if sample.iter().all(|&byte| byte == 0) { 0 } else { u64::MAX });
    let mut whole = sample.as_slice().chain(rest);

    let mut objects = FoundObjects::new(Scanner::new(&mut whole));
    let (mut found, mut refusal, mut others) = (None, None, Vec::new());
    while let Some(FoundObject { reader, span, kind: its_kind, fault }) = objects.next::<R>() {
        let version = reader.check_version();
        if its_kind != kind {
            refusal = refusal.or(version.err().filter(|_| its_kind == InputKind::ShownState));
            if others.last() != Some(&its_kind) {
                others.push(its_kind);
            }
        } else if let Some(error) = version.err().or(fault.map(|fault| fault.explain(wanted))) {
            refusal = Some(error);
        } else if found.replace((reader, span)).is_some() {
            return Err(several(wanted));
        }
    }
    objects.finish()?;
    found.ok_or_else(|| {
        refusal.unwrap_or_else(|| InputKind::of_file(&others, &sample).instead_of(wanted))
    })
}

/// The one object of a short text that parses as `T` and that `is_wanted`.
pub(crate) fn find<'a, T: Deserialize<'a>>(
    text: &'a str,
    wanted: &str,
    is_wanted: impl Fn(&T) -> bool,
) -> Result<T> {
    let parsed = skim(text).filter_map(|object| serde_json::from_str(text.get(object.span)?).ok());
    let mut found = parsed.filter(is_wanted);
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(several(wanted)),
        (None, _) => Err(classify(text).instead_of(wanted)),
    }
}

pub(crate) fn classify(text: &str) -> InputKind {
    let objects: Vec<_> = skim(text).map(|object| object.kind).collect();
    InputKind::of_file(&objects, text.as_bytes())
}

fn skim(text: &str) -> impl Iterator<Item = FoundObject<Skimmer>> {
    let mut objects = FoundObjects::new(Scanner::of_text(text));
    std::iter::from_fn(move || objects.next())
}

fn several(wanted: &str) -> Error {
    Error::new(format!("expected {wanted}, but there are several"))
}
