//! Judges the results of the tests.

use crate::gates::evidence::{Evidence, deferred, finding, off};
use crate::gates::gate::MAX_FINDINGS;
use crate::model::{
    FaultKind, Finding, Measurement, Policy, RunFault, TestCase, TestCounts, TestRun, TestStatus,
    Verdict, gate_names,
};
use crate::text;

const TURN_OFF: &str = "If this project is meant to have none, a person can put \
                        `ralph: {loop: {completion: {tests_pass: false}}}` in ralph.yaml.";

pub fn judge(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    if measurement.tests.is_empty() && (!policy.tests || measurement.is_partial) {
        let report = if policy.tests { deferred } else { off };
        verdict.gates.push(report(gate_names::TESTS));
        return;
    }
    let evidence = Evidence::of(&measurement.tests, measurement);
    let counts = TestCounts::of(evidence.measured.iter().flat_map(|(_, run)| &run.cases));
    let has_errors = verdict.errors.is_some_and(|errors| errors > 0);
    let mut findings = Vec::new();
    let mut parents = 0;
    let by_exit_code =
        evidence.measured.iter().any(|(_, run)| run.is_by_exit_code && run.fault.is_none());
    for (reading, run) in &evidence.measured {
        // If the whole project has no tests, the gate says so in its own words below.
        if let Some(fault) = &run.fault
            && (fault.kind != FaultKind::NoTests || counts.total > 0)
        {
            findings.push(fault_finding(&reading.tool, fault, has_errors));
        }
        let failed = run.cases.iter().filter(|case| case.status == TestStatus::Failed);
        for case in failed.take(MAX_FINDINGS) {
            if fails_only_for_subtests(case, run) {
                parents += 1;
            } else {
                findings.push(case_finding(
                    &reading.tool,
                    case,
                    measurement.comparison.new_tests.contains(&case.id),
                ));
            }
        }
        verdict.notes.extend(run.notes.clone());
    }
    // A run that broke down before any test has no counts, and that is not the same as zero.
    if counts.total > 0
        || (evidence.is_complete()
            && !by_exit_code
            && (findings.is_empty() || measurement.has_supplied_tests))
    {
        verdict.tests = Some(counts);
    }
    if counts.total > 0 || by_exit_code {
        verdict.tools.extend(evidence.tools());
    }

    let mut detail = counts.to_string();
    if findings.is_empty() && by_exit_code {
        let passed = if counts.total > 0 { detail } else { "passing".into() };
        detail = format!("{passed}, by the exit code alone (weaker evidence)");
    } else if findings.is_empty()
        && evidence.is_complete()
        && counts.passed == 0
        && verdict.pending.is_empty()
    {
        let (message, action) = why_none_ran(counts);
        detail = format!("{message}. {action}");
        findings.push(finding(gate_names::TESTS, "moai-loop", message, &action));
    } else if counts.failed == 0
        && let Some(fault) = findings.first()
    {
        detail = fault.headline().to_owned();
    }
    if measurement.is_partial {
        detail += ", of the tests likeliest to fail";
    }
    if measurement.has_supplied_tests {
        detail = format!("{}, from supplied reports", detail.trim_end_matches('.'));
    }
    verdict.gates.push(evidence.report(
        gate_names::TESTS,
        policy.tests,
        !findings.is_empty(),
        detail,
    ));
    if policy.tests {
        let listed = findings.iter().filter(|finding| finding.test.is_some()).count();
        verdict.left_out += counts.failed - listed - parents;
        verdict.findings.extend(findings);
    }
}

/// Returns the message and the action.
fn why_none_ran(counts: TestCounts) -> (String, String) {
    if counts.skipped == 0 {
        return ("no tests were found".into(), format!("Write a test. {TURN_OFF}"));
    }
    let action =
        "Make at least one test run and pass, by removing its skip or meeting its condition.";
    (format!("no test ran: {} skipped", counts.skipped), action.into())
}

fn fault_finding(tool: &str, fault: &RunFault, has_errors: bool) -> Finding {
    // The errors gate has listed the compiler's errors already.
    let output = if fault.kind == FaultKind::Build && has_errors {
        None
    } else {
        text::non_empty(&fault.output)
    };
    let action = "Repair what stops the test run from succeeding.";
    Finding {
        output,
        rerun: fault.rerun.clone(),
        ..finding(gate_names::TESTS, tool, &fault.message, action)
    }
}

/// A test that has nothing to say of its own adds nothing to the failures of its subtests.
fn fails_only_for_subtests(case: &TestCase, run: &TestRun) -> bool {
    let prefix = format!("{}/", case.id.title);
    case.message.is_none()
        && run
            .cases
            .iter()
            .any(|other| other.status == TestStatus::Failed && other.id.title.starts_with(&prefix))
}

fn case_finding(tool: &str, case: &TestCase, is_new: bool) -> Finding {
    let action = if is_new {
        "This test is new, so the fault may be in the test itself. Work out which is right, the \
         test or the code, and mend the other."
    } else {
        "Change the code under test so that the test passes as written."
    };
    let message = case.message.as_deref().filter(|text| !text.is_empty()).unwrap_or("failed");
    Finding {
        path: case.path.clone(),
        line: case.line,
        test: Some(case.id.to_string()),
        output: case.output.clone(),
        rerun: case.rerun.clone(),
        ..finding(gate_names::TESTS, tool, message, action)
    }
}
