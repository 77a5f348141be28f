//! Gates, findings and tests as a JUnit report.

use std::collections::BTreeSet;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::entries;
use crate::model::{Status, TestStatus, Verdict, gate_names};

/// The report holds a failure or an error exactly when the verdict is not a pass. `others` are all
/// the tests that ran.
pub fn junit(verdict: &Verdict, others: &[(String, TestStatus)]) -> String {
    let gates = verdict.gates.iter().filter(|gate| gate.status != Status::Off).map(|gate| {
        let mut status = match gate.status {
            Status::Pass => TestCaseStatus::success(),
            Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(&gate.detail);
        case("gates", &gate.name, status)
    });
    let mut tests = Vec::new();
    let mut findings = Vec::new();
    for entry in entries(verdict, "".into()).iter().filter(|entry| entry.is_blocking) {
        let finding = &entry.finding;
        let kind = if verdict.gate(&finding.gate).is_some() {
            NonSuccessKind::Failure
        } else {
            NonSuccessKind::Error
        };
        let mut status = TestCaseStatus::non_success(kind);
        status
            .set_message(finding.headline())
            .set_type(&entry.rule)
            .set_description(entry.description());
        let named =
            finding.place().map_or(entry.rule.clone(), |place| format!("{place} {}", entry.rule));
        let mut failed = case(&finding.gate, finding.test.as_ref().unwrap_or(&named), status);
        failed.extra.extend(entry.path.iter().map(|path| ("file".into(), path.as_str().into())));
        failed.extra.extend(finding.line.map(|line| ("line".into(), line.to_string().into())));
        if finding.test.is_some() {
            tests.push(failed);
        } else {
            findings.push(failed);
        }
    }
    let failed: BTreeSet<&String> =
        verdict.findings.iter().flat_map(|finding| &finding.test).collect();
    tests.extend(others.iter().filter(|(id, _)| !failed.contains(id)).map(|(id, ended)| {
        let mut status = match ended {
            TestStatus::Passed | TestStatus::Flaky => TestCaseStatus::success(),
            TestStatus::Skipped | TestStatus::Failed => TestCaseStatus::skipped(),
        };
        if *ended == TestStatus::Failed {
            status.set_message("It failed, and is excused or not listed.");
        }
        case(gate_names::TESTS, id, status)
    }));
    let mut report = Report::new("moai-loop");
    let suites = [("gates", gates.collect()), ("findings", findings), (gate_names::TESTS, tests)];
    for (name, cases) in suites.into_iter().filter(|(_, cases)| !cases.is_empty()) {
        let mut suite = TestSuite::new(name);
        suite.add_test_cases(cases);
        report.add_test_suite(suite);
    }
    // XML has no way to write these two characters.
    report.to_string().unwrap_or_default().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(name, status);
    case.set_classname(class);
    case
}
