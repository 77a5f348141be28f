//! Findings as SARIF 2.1.0.

use std::collections::BTreeSet;

use camino::Utf8Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Entry, entries};
use crate::model::{Status, Verdict};
use crate::text::regex;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// GitHub refuses a file with more results than this, or one that is larger than 10 MB compressed.
const MOST_RESULTS: usize = 25_000;
const MOST_BYTES: usize = 9_000_000;

pub fn sarif(verdict: &Verdict, prefix: &Utf8Path) -> Value {
    let entries = entries(verdict, prefix);
    let mut results = Vec::new();
    let mut rules = BTreeSet::new();
    let mut bytes = 0;
    for entry in entries.iter().take(MOST_RESULTS) {
        let result = result(entry);
        bytes += result.to_string().len();
        if bytes > MOST_BYTES {
            break;
        }
        results.push(result);
        rules.insert(&entry.rule);
    }
    let left_out = verdict.left_out + entries.len() - results.len();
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
            "results": results,
            "properties": {"verdict": verdict.status(), "findingsLeftOut": left_out},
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Finding;

    #[rstest::rstest]
    #[case(26_000, 1)]
    #[case(1_000, 20_000)]
    fn what_github_would_refuse_is_left_out_and_counted(
        #[case] count: usize,
        #[case] length: usize,
    ) {
        let findings = vec![Finding::error("t", "x".repeat(length)); count];
        let verdict = Verdict { findings, ..Verdict::default() };
        let report = sarif(&verdict, "".into());
        let run = &report["runs"][0];
        let kept = run["results"].as_array().unwrap().len();
        assert!(kept <= 25_000 && report.to_string().len() < 10_000_000);
        assert_eq!(run["properties"]["findingsLeftOut"], entries(&verdict, "".into()).len() - kept);
    }
}
