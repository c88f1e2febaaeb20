//! Lint findings as SARIF 2.1.0, for code scanning.

use std::fmt::Write;

use serde_json::{Value, json};

use super::Lint;
use crate::diagnostic::{Diagnostic, Location};
use crate::lint::RULES;

pub(super) fn log(lint: &Lint) -> Value {
    let rules: Vec<Value> = RULES
        .iter()
        .map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }))
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "tfmoved", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": lint.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Diagnostic) -> Value {
    let place = |at: &Location| {
        json!({ "physicalLocation": {
            "artifactLocation": { "uri": uri(&at.file) },
            "region": { "startLine": at.line, "startColumn": at.column },
        }})
    };
    let help = finding.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
    json!({
        "ruleId": finding.code,
        "level": "warning",
        "message": { "text": format!("{}{help}", finding.message) },
        "locations": finding.location.as_deref().into_iter().map(place).collect::<Vec<_>>(),
    })
}

fn uri(path: &str) -> String {
    path.bytes().fold(String::new(), |mut uri, byte| {
        let is_plain = byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
        let _ = if is_plain { uri.write_char(byte.into()) } else { write!(uri, "%{byte:02X}") };
        uri
    })
}
