//! Encoders, decoders and hashes.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;
use sha2::Digest;

use super::{sure, yaml};
use crate::json::Json;
use crate::semantic::eval::json::Typing;
use crate::semantic::eval::value::types::Type;
use crate::semantic::eval::value::{Evaluated, ListKind, NoValue, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Evaluated> {
    let [argument] = arguments else { return None };
    let on_text = |function: fn(&str) -> Evaluated| function(&argument.to_text()?);
    Some(match name {
        "jsonencode" => argument.to_json().map(|text| Value::string(&text)),
        "jsondecode" => on_text(jsondecode),
        "yamldecode" => on_text(yaml::decode),
        "csvdecode" => on_text(csvdecode),
        "base64decode" => on_text(base64decode),
        _ => {
            let encode = encoder(name)?;
            argument.to_text().map(|text| Value::string(&encode(text.as_bytes())))
        }
    })
}

/// The functions that turn bytes into text, which most have a sibling for a file's bytes.
pub(super) fn encoder(name: &str) -> Option<fn(&[u8]) -> String> {
    Some(match name {
        "base64encode" => |bytes| STANDARD.encode(bytes),
        "base64sha256" => |bytes| STANDARD.encode(sha2::Sha256::digest(bytes)),
        "md5" => |bytes| hex::encode(md5::Md5::digest(bytes)),
        "sha1" => |bytes| hex::encode(sha1::Sha1::digest(bytes)),
        "sha256" => |bytes| hex::encode(sha2::Sha256::digest(bytes)),
        "sha512" => |bytes| hex::encode(sha2::Sha512::digest(bytes)),
        _ => return None,
    })
}

fn base64decode(text: &str) -> Evaluated {
    let bytes = STANDARD.decode(text.replace(['\r', '\n'], "")).or(Err(NoValue::Unknown))?;
    Ok(Value::string(str::from_utf8(&bytes).or(Err(NoValue::Invalid))?))
}

fn jsondecode(text: &str) -> Evaluated {
    // Inside an array, a bare string or number is read like anything else.
    let wrapped = Json::embedded_in(&format!("[{text}]"));
    let items = wrapped.iter().flat_map(|array| array.node().items());
    match items.collect::<Vec<_>>()[..] {
        // Half a surrogate pair is read in more than one way.
        [_] if text.contains("\\ud") || text.contains("\\uD") => Err(NoValue::Unknown),
        [node] => Ok(Value::of_json(node, Typing::Literal)),
        _ if text.trim_start().starts_with(|c: char| "[{\"-tfn".contains(c) || c.is_numeric()) => {
            Err(NoValue::Unknown)
        }
        _ => Err(NoValue::Invalid),
    }
}

fn csvdecode(text: &str) -> Evaluated {
    // Go reads a stray carriage return, or a byte-order mark, as part of a field.
    let text = text.replace("\r\n", "\n");
    sure(!text.contains(['\r', crate::text::BOM]) && has_plain_quotes(&text))?;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().or(Err(NoValue::Unknown))?.iter();
    let names: Vec<Rc<str>> = header.map(Rc::from).collect();
    sure(!names.is_empty() && names.iter().collect::<HashSet<_>>().len() == names.len())?;
    let row = |record: csv::Result<csv::StringRecord>| {
        let record = record.or(Err(NoValue::Invalid))?;
        Ok(Value::object(names.iter().cloned().zip(record.iter().map(Value::string))))
    };
    let rows = reader.records().map(row).collect::<Evaluated<Vec<_>>>()?;
    Ok(Value::list(ListKind::List(rows.first().map(Type::of).unwrap_or_default()), rows))
}

/// Whether quotes stand only around whole fields. Go rejects any other, and the crate does not.
fn has_plain_quotes(text: &str) -> bool {
    let parts: Vec<&str> = text.split('"').collect();
    let last = parts.len() - 1;
    let is_outside_plain = |(at, part): (usize, &&str)| {
        part.is_empty()
            || ((at == 0 || part.starts_with([',', '\n']))
                && (at == last || part.ends_with([',', '\n'])))
    };
    last.is_multiple_of(2) && parts.iter().enumerate().step_by(2).all(is_outside_plain)
}
