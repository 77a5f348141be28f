//! Findings as a GitLab Code Quality report.

use camino::Utf8Path;
use serde_json::{Value, json};

use super::{Entry, entries};
use crate::model::Verdict;

/// GitLab's Code Quality report.
pub fn gitlab(verdict: &Verdict, prefix: &Utf8Path) -> Value {
    let issue = |entry: &Entry| {
        let finding = &entry.finding;
        let test = finding.test.as_ref().map(|test| format!("{test} failed: ")).unwrap_or_default();
        json!({
            "description": test + finding.headline(),
            "check_name": entry.rule,
            "fingerprint": entry.fingerprint,
            "severity": if entry.is_blocking { "major" } else { "minor" },
            "location": {"path": entry.path.as_ref().map_or(".", |path| path.as_str()), "lines": {"begin": finding.line.unwrap_or(1)}},
        })
    };
    entries(verdict, prefix).iter().map(issue).collect()
}
