//! Reads a JUnit report from any runner as a test run. There is no exit status to go by, so any
//! sign of a failure in the report counts.

use crate::model::TestId;
use std::collections::HashMap;
use std::io::BufRead;

use super::{ReportError, junit};
use crate::model::{RunFault, TestCase, TestRun, TestStatus};
use crate::text::{self, regex};

/// Failures beyond this many keep only their name and a line of their message.
const DETAILED_FAILURES: usize = 1000;
const LONGEST_NAME: usize = 1000;

/// Paths are as the report wrote them.
pub fn read(input: impl BufRead) -> Result<TestRun, ReportError> {
    let mut run = TestRun::default();
    let mut attempts: HashMap<String, usize> = HashMap::new();
    let mut failures = 0;
    let mut excused = false;
    let claims_failure = junit::read(input, |case| {
        excused |= case.is_todo && case.status == TestStatus::Failed;
        let by_pytest = case.suite == "pytest";
        let mut case = convert(case, failures < DETAILED_FAILURES);
        failures += usize::from(case.status == TestStatus::Failed);
        // pytest writes a case for each attempt, and one more for a failing teardown.
        let place = if by_pytest {
            *attempts.entry(case.id.title.clone()).or_insert(run.cases.len())
        } else {
            run.cases.len()
        };
        match run.cases.get_mut(place) {
            None => run.cases.push(case),
            Some(earlier) if earlier.status == TestStatus::Failed => {}
            Some(earlier) => {
                if case.status == TestStatus::Passed {
                    case.status = TestStatus::Flaky;
                }
                *earlier = case;
            }
        }
    })?;
    if claims_failure && !excused && !run.has_failed_case() {
        run.fault =
            Some(RunFault::new("a report counts a failure that none of its cases shows", ""));
    }
    Ok(run)
}

fn convert(case: junit::Case, with_detail: bool) -> TestCase {
    let status = if case.is_todo { TestStatus::Skipped } else { case.status };
    let plain = TestCase::new(test_id(&case), status);
    if status != TestStatus::Failed {
        return plain;
    }
    let message =
        text::head(if case.message.trim().is_empty() { &case.body.0 } else { &case.message });
    if !with_detail {
        return TestCase { message: Some(text::clip(&message, 100).into()), ..plain };
    }
    let frame =
        regex!(r"([\w@./-]*\w\.[a-z]{1,5}):(\d+)").captures_iter(&case.body.0).find(|frame| {
            case.file
                .as_ref()
                .is_none_or(|file| file.ends_with(&frame[1]) || frame[1].ends_with(file))
                && !frame[1].contains("node_modules")
        });
    TestCase {
        line: frame.as_ref().and_then(|frame| frame[2].parse().ok()).or(case.line),
        path: case.file.as_deref().or(frame.as_ref().map(|frame| &frame[1])).map(Into::into),
        output: Some(text::head(&case.body.0)).filter(|body| !body.is_empty() && *body != message),
        message: Some(message),
        ..plain
    }
}

fn test_id(case: &junit::Case) -> TestId {
    let class = text::plain(&text::clip(&case.class, LONGEST_NAME));
    let name = text::plain(&text::clip(&case.name, LONGEST_NAME));
    if class.is_empty() && name.is_empty() {
        return TestId::unnamed();
    }
    // Some runners repeat the class at the start of the name.
    let container = if name.starts_with(&class) { "" } else { &class };
    let (function, parameters) =
        name.split_at(regex!(r"\b\[.*\]$").find(&name).map_or(name.len(), |found| found.start()));
    TestId::new(container, "::", function).with_case(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TestCounts;

    #[test]
    fn each_runners_quirk_is_read_as_the_runner_means_it() {
        let table = [
            (
                "<testsuite name='pytest'><testcase name='a'/><testcase name='a'/><testcase name='b'/><testcase name='b'><failure/></testcase></testsuite>",
                "1/2 passing, 1 failing, 1 flaky",
            ),
            (
                "<testsuite name='other'><testcase name='a'/><testcase name='a'/></testsuite>",
                "2/2 passing",
            ),
            (
                "<testsuites><testcase name='a'><skipped type='todo'/><failure/></testcase></testsuites>",
                "0/1 passing, 1 skipped",
            ),
            (
                "<testsuite><testcase status='notrun'><skipped message='Unable to find executable'/></testcase></testsuite>",
                "0/1 passing, 1 failing",
            ),
            ("<testsuite failures='1'><testcase name='a'/></testsuite>", "1/1 passing, fault"),
            ("<testsuites><testcase name='a'/><!-- fail 1 --></testsuites>", "1/1 passing, fault"),
            (
                "<testsuite name='pytest'><testcase classname='t' name='a'/><testcase time='0.0'/></testsuite>",
                "2/2 passing, fault",
            ),
        ];
        for (report, expected) in table {
            let run = read(report.as_bytes()).unwrap();
            let fault = if run.fault.is_some() { ", fault" } else { "" };
            assert_eq!(format!("{}{fault}", TestCounts::of(&run.cases)), expected, "{report}");
        }
    }
}
