//! The JSON report of jest and vitest, and the log of moai-loop's reporter for node:test.

use std::collections::BTreeMap;
use std::io::BufRead;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::formats::ReportError;
use crate::model::{TestCase, TestStatus};
use crate::text::{self, regex};

/// The cases of one test file. Their ids are their names alone.
#[derive(Debug, Default)]
pub struct TestFile {
    pub cases: Vec<TestCase>,
    /// How many tests were declared and got no result.
    pub unfinished: isize,
}

pub type Files = BTreeMap<Utf8PathBuf, TestFile>;

/// The name of the case that stands for a file that could not be loaded.
pub const WHOLE_FILE: &str = "(the file)";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<Suite>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    name: Utf8PathBuf,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assertion {
    full_name: String,
    status: String,
    failure_messages: Option<Vec<String>>,
    invocations: Option<u32>,
}

pub fn read_json(input: impl BufRead) -> Result<Files, ReportError> {
    let mut files = Files::new();
    for suite in serde_json::from_reader::<_, Report>(input)?.test_results {
        let cases = &mut files.entry(suite.name.clone()).or_default().cases;
        for test in suite.assertion_results {
            let messages = test.failure_messages.unwrap_or_default().join("\n");
            cases.push(match test.status.as_str() {
                "failed" => failure(test.full_name.trim(), &suite.name, &messages),
                "passed" if test.invocations > Some(1) || !messages.is_empty() => {
                    TestCase::new(test.full_name.trim(), TestStatus::Flaky)
                }
                "passed" => TestCase::new(test.full_name.trim(), TestStatus::Passed),
                _ => TestCase::new(test.full_name.trim(), TestStatus::Skipped),
            });
        }
        if suite.status == "failed" && cases.iter().all(|case| case.status != TestStatus::Failed) {
            cases.push(failure(WHOLE_FILE, &suite.name, &suite.message));
        }
    }
    Ok(files)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LogLine {
    event: String,
    file: Utf8PathBuf,
    name: String,
    is_file: bool,
    is_suite: bool,
    is_skipped: bool,
    /// Set where the failure is the test's own, and not a subtest's.
    error: Option<String>,
}

pub fn read_log(input: impl BufRead) -> Result<Files, ReportError> {
    let mut files = Files::new();
    for event in serde_json::Deserializer::from_reader(input).into_iter() {
        let event: LogLine = event?;
        if event.event == "end" {
            return Ok(files);
        }
        let file = files.entry(event.file.clone()).or_default();
        if !event.is_file {
            file.unfinished += if event.event == "enqueue" { 1 } else { -1 };
        }
        let name = if event.is_file { WHOLE_FILE } else { &event.name };
        file.cases.extend(match (event.event.as_str(), &event.error) {
            ("enqueue", _) => None,
            _ if event.is_skipped => {
                (!event.is_suite).then(|| TestCase::new(name, TestStatus::Skipped))
            }
            (_, Some(error)) => Some(failure(name, &event.file, error)),
            ("pass", _) if !event.is_suite && !event.is_file => {
                Some(TestCase::new(name, TestStatus::Passed))
            }
            _ => None,
        });
    }
    Err(ReportError::CutOff)
}

fn failure(name: &str, file: &Utf8Path, stack: &str) -> TestCase {
    let stack = text::plain(stack);
    let said: Vec<&str> = stack.lines().filter(|line| !regex!(r"^\s+at ").is_match(line)).collect();
    // Frames may be URLs, in which only the end of a path is sure to be unchanged.
    let marker = format!("{}:", file.file_name().unwrap_or_default());
    let line = stack
        .split(&marker)
        .skip(1)
        .find_map(|rest| regex!(r"^\d+").find(rest)?.as_str().parse().ok());
    TestCase {
        line,
        message: Some(text::head(&said.join("\n"))),
        ..TestCase::new(name, TestStatus::Failed)
    }
}
