//! The `tests` gate.

use crate::gates::{Evidence, MAX_FINDINGS, deferred, finding, off};
use crate::model::{
    Finding, Measurement, Policy, RunFault, TestCase, TestCounts, TestStatus, Verdict, gate_names,
};

const TURN_OFF: &str = "If this project is meant to have none, a person can put \
                        `ralph: {loop: {completion: {tests_pass: false}}}` in ralph.yaml.";

pub fn judge(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    if !policy.tests && measurement.tests.is_empty() {
        return verdict.gates.push(off(gate_names::TESTS));
    }
    if measurement.is_partial && measurement.tests.is_empty() {
        return verdict.gates.push(deferred(gate_names::TESTS));
    }
    let evidence = Evidence::of(&measurement.tests, measurement);
    let counts = TestCounts::of(evidence.measured.iter().flat_map(|(_, run)| &run.cases));
    let mut findings = Vec::new();
    for (reading, run) in &evidence.measured {
        findings.extend(run.fault.iter().map(|fault| {
            let is_explained = fault.is_build && verdict.errors.is_some_and(|errors| errors > 0);
            fault_finding(&reading.tool, fault, is_explained)
        }));
        let failed = run.cases.iter().filter(|case| case.status == TestStatus::Failed);
        findings.extend(failed.take(MAX_FINDINGS).map(|case| case_finding(&reading.tool, case)));
        verdict.notes.extend(run.notes.clone());
    }
    let has_run = counts.total > 0
        || (evidence.is_complete() && (findings.is_empty() || measurement.supplied.0));
    let mut detail = counts.to_string();
    if findings.is_empty() && evidence.is_complete() && counts.passed == 0 {
        let (message, action) = match counts.skipped {
            0 => ("no tests were found".into(), format!("Write a test. {TURN_OFF}")),
            skipped => (
                format!("no test ran: {skipped} skipped"),
                "Make at least one test run and pass, by removing its skip or meeting its condition.".into(),
            ),
        };
        detail = format!("{message}. {action}");
        findings.push(finding(gate_names::TESTS, "moai-loop", message, &action));
    } else if let Some(fault) = findings.first().filter(|_| counts.failed == 0) {
        detail = fault.headline().to_owned();
    }
    if measurement.is_partial {
        detail += ", of the tests likeliest to fail";
    }
    if measurement.supplied.0 {
        detail = format!("{}, from supplied reports", detail.trim_end_matches('.'));
    }
    verdict.gates.push(evidence.gate(
        gate_names::TESTS,
        policy.tests,
        !findings.is_empty(),
        detail,
    ));
    verdict.tests = has_run.then_some(counts);
    verdict.tools.extend(evidence.tools().filter(|_| counts.total > 0));
    if policy.tests {
        verdict.left_out +=
            counts.failed - findings.iter().filter(|finding| finding.test.is_some()).count();
        verdict.findings.extend(findings);
    }
}

fn fault_finding(tool: &str, fault: &RunFault, is_explained: bool) -> Finding {
    Finding {
        output: Some(fault.output.clone()).filter(|output| !output.is_empty() && !is_explained),
        rerun: fault.rerun.clone(),
        ..finding(
            gate_names::TESTS,
            tool,
            &fault.message,
            "Repair what stops the test run from succeeding.",
        )
    }
}

fn case_finding(tool: &str, case: &TestCase) -> Finding {
    let message = case.message.as_deref().filter(|text| !text.is_empty()).unwrap_or("failed");
    Finding {
        path: case.path.clone(),
        line: case.line,
        test: Some(case.id.to_string()),
        output: case.output.clone(),
        rerun: case.rerun.clone(),
        ..finding(
            gate_names::TESTS,
            tool,
            message,
            "Change the code under test so that the test passes as written.",
        )
    }
}
