//! Reads the changed code for hidden errors, hollow code and hollow tests.

use super::failures::Failures;
use super::harness::Harness;
use super::outline::Outlines;
use super::replay::Inputs;
use super::{Sides, hidden_errors, hollow_code, hollow_tests};
use crate::model::{BaselineResults, Finding, Integrity, TestStatus};
use crate::syntax::DeclaredTest;

pub fn read(inputs: Inputs, found: &mut Integrity) {
    let Inputs { copy, before, results, held, measured, commands, hidden, .. } = inputs;
    let mut new = Vec::new();
    copy.with_sides(before, |sides| {
        let outlines = Outlines::of(sides, hidden);
        let harness = Harness::new(sides, commands);
        new = after_failures(
            inputs,
            sides,
            &outlines,
            &harness,
            &Failures::of_baseline(results, measured),
        );
        for (state, then) in held {
            let failures = Failures::of_state(state, measured);
            if failures.is_empty() {
                continue;
            }
            new.extend(copy.with_sides(then, |sides| {
                after_failures(inputs, sides, &Outlines::of(sides, hidden), &harness, &failures)
            }));
        }
        new.extend(in_any_case(inputs, &outlines, &harness));
        found.notes.extend(hollow_code::unfinished(&outlines));
    });
    // Several rules, and several states, may point at one line.
    for finding in new {
        let is_known = |known: &Finding| {
            (&known.path, known.line, &known.code) == (&finding.path, finding.line, &finding.code)
        };
        if !found.findings.iter().any(is_known) {
            found.findings.push(finding);
        }
    }
}

fn after_failures(
    inputs: Inputs,
    sides: Sides,
    outlines: &Outlines,
    harness: &Harness,
    failures: &Failures,
) -> Vec<Finding> {
    let checked = BaselineResults::of(inputs.measured).checked;
    let counts_coverage = inputs.copy.request.policy.coverage.is_some();
    let mut found =
        hidden_errors::find(outlines, failures, |path| sides.before.text(path), &checked);
    found.extend(hollow_code::in_place_of_a_fix(
        outlines,
        &harness.after,
        failures,
        counts_coverage,
    ));
    found
}

/// Each rule applies only while the gate that it protects is on.
fn in_any_case(inputs: Inputs, outlines: &Outlines, harness: &Harness) -> Vec<Finding> {
    let policy = &inputs.copy.request.policy;
    let counts_coverage = policy.coverage.is_some();
    let has_run = |test: &DeclaredTest| {
        let mut cases = inputs.measured.cases();
        cases.any(|case| case.status != TestStatus::Skipped && case.id.is_declared_as(&test.name))
    };
    let mut found = Vec::new();
    if policy.errors {
        found.extend(hidden_errors::unchecked_code(outlines));
    }
    if counts_coverage {
        found.extend(hidden_errors::moved_out_of_coverage(outlines, &harness.after));
    }
    if policy.needs_test_run() {
        found.extend(hollow_code::aimed_at_tests(outlines, harness));
        found.extend(hollow_tests::born_skipped(outlines));
        found.extend(hollow_tests::without_assertion(
            outlines,
            &harness.after,
            has_run,
            counts_coverage,
        ));
    }
    found
}
