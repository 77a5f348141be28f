//! Findings as SARIF 2.1.0.

use std::collections::BTreeSet;

use camino::Utf8Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Entry, entries};
use crate::model::{Status, Verdict};
use crate::text::regex;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn sarif(verdict: &Verdict, prefix: &Utf8Path) -> Value {
    let entries = entries(verdict, prefix);
    let rules: BTreeSet<&String> = entries.iter().map(|entry| &entry.rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "moai-loop",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|id| json!({"id": id})).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": verdict.status() != Status::Unknown}],
            "columnKind": "unicodeCodePoints",
            "results": entries.iter().map(result).collect::<Value>(),
            "properties": {"verdict": verdict.status(), "findingsLeftOut": verdict.left_out},
        }],
    })
}

fn result(entry: &Entry) -> Value {
    let finding = &entry.finding;
    // GitHub refuses a result that has no place.
    let uri = utf8_percent_encode(entry.path.as_ref().map_or(".", |path| path.as_str()), IN_PATH)
        .to_string();
    let mut region = json!({"startLine": finding.line.unwrap_or(1).max(1)});
    for (name, column) in [("startColumn", finding.column), ("endColumn", finding.end_column)] {
        if let Some(column @ 1..) = column {
            region[name] = json!(column);
        }
    }
    // In a message, `[text](target)` would be a link and `{0}` a placeholder.
    let text = regex!(r"\{\d+\}")
        .replace_all(&entry.description().replace("](", "] ("), "{$0}")
        .into_owned();
    json!({
        "ruleId": entry.rule,
        "level": if entry.is_error() { "error" } else { "warning" },
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}, "region": region}}],
        "partialFingerprints": {"moaiLoop/v1": entry.fingerprint},
    })
}
