//! What `go test -json` prints.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::TestStatus;
use crate::text::regex;

const MAX_OUTPUT: usize = 8 << 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct LogLine {
    action: String,
    package: String,
    test: String,
    output: String,
}

#[derive(Debug, Default)]
pub struct Log {
    /// By package and name. A package's own entry has an empty name.
    pub entries: BTreeMap<(String, String), Entry>,
    /// What the compiler, and go itself, said.
    pub build_output: String,
}

#[derive(Debug, Default)]
pub struct Entry {
    /// `None` if it never ended.
    pub status: Option<TestStatus>,
    pub output: String,
}

impl Log {
    pub fn push(&mut self, line: &str) {
        let event = serde_json::from_str(line)
            .unwrap_or_else(|_| LogLine { output: format!("{line}\n"), ..LogLine::default() });
        if event.package.is_empty() {
            return keep(&mut self.build_output, &event.output);
        }
        let entry = self.entries.entry((event.package, event.test)).or_default();
        match event.action.as_str() {
            "pass" => (entry.status, entry.output) = (Some(TestStatus::Passed), String::new()),
            "skip" => entry.status = Some(TestStatus::Skipped),
            "fail" => entry.status = Some(TestStatus::Failed),
            _ if regex!(r"^\s*(=== [A-Z]+|--- [A-Z]+:) ").is_match(&event.output) => {}
            _ => keep(&mut entry.output, &event.output),
        }
    }
}

fn keep(kept: &mut String, more: &str) {
    if kept.len() < MAX_OUTPUT {
        kept.push_str(&crate::text::clip(more, MAX_OUTPUT));
    }
}
