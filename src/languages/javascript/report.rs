//! Two kinds of test report: the JSON of jest and vitest, and the log that moai-loop's own
//! reporters write.

use crate::model::TestKind;
use crate::sys::fs;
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

pub type TestFiles = BTreeMap<Utf8PathBuf, TestFile>;

/// The name of the case that stands for a file that could not be loaded.
const WHOLE_FILE: &str = "(the file)";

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

pub fn read_json(input: impl BufRead) -> Result<TestFiles, ReportError> {
    let mut files = TestFiles::new();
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
            cases.push(load_failure(&suite.name, &suite.message));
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
    /// Whether the test passed on a retry.
    is_flaky: bool,
    /// Set where the failure is the test's own, and not a subtest's.
    error: Option<String>,
}

pub fn read_log(input: impl BufRead) -> Result<TestFiles, ReportError> {
    let mut files = TestFiles::new();
    for line in serde_json::Deserializer::from_reader(input).into_iter() {
        let line: LogLine = line?;
        if line.event == "end" {
            return Ok(files);
        }
        let file = files.entry(line.file.clone()).or_default();
        if !line.is_file {
            file.unfinished += if line.event == "enqueue" { 1 } else { -1 };
        }
        file.cases.extend(case_of(&line));
    }
    Err(ReportError::CutOff)
}

/// A suite or a file is a case only if it fails for a reason of its own.
fn case_of(line: &LogLine) -> Option<TestCase> {
    let is_test = !line.is_suite && !line.is_file;
    let status = match &line.error {
        _ if line.event == "enqueue" => return None,
        _ if line.is_skipped => TestStatus::Skipped,
        Some(error) if line.is_file => return Some(load_failure(&line.file, error)),
        Some(error) => return Some(failure(&line.name, &line.file, error)),
        None if line.is_flaky => TestStatus::Flaky,
        None if line.event == "pass" => TestStatus::Passed,
        None => return None,
    };
    is_test.then(|| TestCase::new(line.name.as_str(), status))
}

/// Adds a failure to each file in which a `.only` has kept other tests from running.
pub fn fail_focused_files(files: &mut TestFiles) {
    let focus = regex!(r"^\s*((describe|it|test)(\.concurrent)?\.only\b|f(it|describe)\()");
    for (file, results) in files {
        if results.cases.iter().any(|case| case.status == TestStatus::Skipped)
            && let Ok(source) = fs::read_text(file)
            && let Some(index) = source.lines().position(|line| focus.is_match(line))
        {
            let mut case =
                load_failure(file, "`.only` keeps the file's other tests from running. Remove it.");
            case.line = Some(index as u32 + 1);
            results.cases.push(case);
        }
    }
}

pub fn load_failure(file: &Utf8Path, stack: &str) -> TestCase {
    let mut case = failure(WHOLE_FILE, file, stack);
    case.id.kind = TestKind::File;
    case
}

pub fn failure(name: &str, file: &Utf8Path, stack: &str) -> TestCase {
    let stack = text::plain(stack);
    let said: Vec<&str> = stack.lines().filter(|line| !regex!(r"^\s+at ").is_match(line)).collect();
    // Frames may be URLs, in which only the end of a path is sure to be unchanged.
    let marker = format!("{}:", file.file_name().unwrap_or_default());
    let mut after_markers = stack.split(&marker).skip(1);
    let line = after_markers.find_map(|rest| regex!(r"^\d+").find(rest)?.as_str().parse().ok());
    TestCase {
        line,
        message: Some(text::head(&said.join("\n"))),
        ..TestCase::new(name, TestStatus::Failed)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::TestStatus::{Failed, Flaky, Passed, Skipped};

    fn statuses(files: &TestFiles) -> Vec<TestStatus> {
        files.values().flat_map(|file| &file.cases).map(|case| case.status).collect()
    }

    #[rstest]
    #[case("passed", r#""status": "passed""#, &[Passed])]
    #[case("passed", r#""status": "passed", "invocations": 2"#, &[Flaky])]
    #[case("passed", r#""status": "passed", "failureMessages": ["once"]"#, &[Flaky])]
    #[case("passed", r#""status": "pending""#, &[Skipped])]
    #[case("passed", r#""status": "todo""#, &[Skipped])]
    #[case("failed", r#""status": "failed", "failureMessages": ["no"]"#, &[Failed])]
    #[case("failed", r#""status": "passed""#, &[Passed, Failed])]
    fn a_json_report_gives_each_test_and_any_failure_of_its_file(
        #[case] file: &str,
        #[case] test: &str,
        #[case] expected: &[TestStatus],
    ) {
        let tests = format!(r#"[{{"fullName": "t", {test}}}]"#);
        let report = format!(
            r#"{{"testResults": [{{"name": "a.js", "status": "{file}", "assertionResults": {tests}}}]}}"#
        );
        assert_eq!(statuses(&read_json(report.as_bytes()).unwrap()), expected);
    }

    #[rstest]
    #[case(r#""event": "pass""#, &[Passed])]
    #[case(r#""event": "pass", "is_skipped": true"#, &[Skipped])]
    #[case(r#""event": "pass", "is_flaky": true"#, &[Flaky])]
    #[case(r#""event": "pass", "is_suite": true"#, &[])]
    #[case(r#""event": "fail", "error": "no""#, &[Failed])]
    #[case(r#""event": "fail", "error": "no", "is_suite": true"#, &[Failed])]
    #[case(r#""event": "fail", "is_suite": true"#, &[])]
    #[case(r#""event": "enqueue""#, &[])]
    fn a_log_counts_tests_and_is_refused_without_its_end(
        #[case] fields: &str,
        #[case] expected: &[TestStatus],
    ) {
        let line = format!("{{\"file\": \"a.js\", \"name\": \"t\", {fields}}}\n");
        assert_eq!(read_log(line.as_bytes()).unwrap_err(), ReportError::CutOff);
        let whole = line + r#"{"event": "end"}"#;
        assert_eq!(statuses(&read_log(whole.as_bytes()).unwrap()), expected);
    }

    #[test]
    fn a_failure_has_its_line_and_no_stack() {
        let stack = "Error: no\n    at helper (/p/b.js:9:1)\n    at file:///p/a.test.js:4:7";
        let case = failure("t", "/p/a.test.js".into(), stack);
        assert_eq!((case.line, case.message.as_deref()), (Some(4), Some("Error: no")));
    }
}
