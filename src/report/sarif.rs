//! Lint findings as SARIF 2.1.0, for code scanning.
//!
//! GitHub rejects the whole file if one result lacks a location, and finds a file only by its
//! path from the top of the repository.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Lint;
use crate::diagnostic::{Code, Diagnostic};
use crate::lint::RULES;
use crate::semantic::source_dir;
use crate::syntax::display_path;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn log(lint: &Lint) -> Value {
    let mut rules: IndexMap<Code, String> =
        RULES.iter().map(|&(code, text)| (code, text.to_owned())).collect();
    for finding in &lint.findings {
        rules.entry(finding.code).or_insert_with(|| finding.code.as_str().replace('-', " "));
    }
    let results: Vec<Value> = lint.findings.iter().map(|finding| result(finding, lint)).collect();
    let rules: Vec<Value> = rules
        .iter()
        .map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }))
        .collect();
    let driver = json!({ "name": "tfmoved", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results }],
    })
}

fn result(finding: &Diagnostic, lint: &Lint) -> Value {
    let (file, row, column) = match &finding.location {
        Some(at) => (&at.file, at.line, at.column),
        None => (&lint.anchor.file, 1, 1),
    };
    let path = display_path(&source_dir(&lint.anchor.dir, file));
    let help = finding.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
    json!({
        "ruleId": finding.code,
        "level": "warning",
        "message": { "text": format!("{}{help}", finding.message) },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": utf8_percent_encode(&path, ESCAPED).to_string() },
            "region": { "startLine": row, "startColumn": column },
        }}],
    })
}
