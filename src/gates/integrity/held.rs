//! Replays the tests that later states of a loop hold: those that failed during it, and those that
//! an earlier task of a plan changed.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::Sides;
use super::replay::Inputs;
use super::replay_findings::{self, describe_helped, extra_failures, support_files};
use super::replay_plan::ReplayPlan;
use super::results::declared_in;
use crate::gates::scratch_copy::{Content, version};
use crate::model::{
    BaselineResults, Change, Error, Finding, Hash, HeldState, TestCase, TestId, TestStatus,
};
use crate::text::regex;

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// The tests that pass as they were written then.
    pub passing: BTreeSet<TestId>,
}

/// `judged` is the tests that already have a finding.
pub async fn replay(
    inputs: Inputs<'_>,
    state: &HeldState,
    judged: &BTreeSet<TestId>,
) -> Result<Outcome, Error> {
    let Inputs { copy, measured, .. } = inputs;
    let tests = &state.tests - judged;
    if tests.is_empty() || !inputs.has_run_tests() {
        return Ok(Outcome::default());
    }
    let Ok(before) = copy.objects.listing(state.listing) else { return Ok(Outcome::default()) };
    let plan = inputs.plan(&before, state.have_tests_failed);
    if !plan.is_needed {
        return Ok(Outcome { passing: tests, ..Outcome::default() });
    }
    copy.cx.note("Measuring earlier versions of the tests against the new source.");
    let request = copy.request_for_tests(tests.iter().cloned().collect());
    let replayed = copy.measure_as(plan.version(copy.current), request.clone()).await?;
    let passed = replayed.cases().filter(|case| case.status == TestStatus::Passed);
    let mut outcome = Outcome {
        passing: &passed.map(|case| case.id.clone()).collect() & &tests,
        ..Outcome::default()
    };

    let mut failed = extra_failures(&replayed, measured);
    // A test that is gone has a finding of its own, unless it is one that only guards.
    let is_running = |id: &TestId| measured.cases().any(|case| case.id.is_sibling_of(id));
    failed.retain(|case| {
        tests.contains(&case.id) && (is_running(&case.id) || !state.have_tests_failed)
    });
    failed.retain(|case| !state.have_tests_failed || !is_repaired(&plan, case));
    if failed.is_empty() {
        return Ok(outcome);
    }
    let control = copy.measure_as(version(copy.current, Content::Current), request).await?;
    let fails_anyway: Vec<&TestId> =
        extra_failures(&control, measured).iter().map(|case| &case.id).collect();
    for case in failed.into_iter().filter(|case| !fails_anyway.contains(&&case.id)) {
        let mut finding = copy.with_sides(&before, |sides| {
            describe_helped(sides, &plan, case.path.as_deref(), &[case])
        });
        finding.message += if state.have_tests_failed {
            ", after it failed in this loop"
        } else {
            " by an earlier task"
        };
        outcome.findings.push(finding);
    }
    Ok(outcome)
}

/// A new test that broke down before it checked anything may be put right, if it expects the same.
fn is_repaired(plan: &ReplayPlan, case: &TestCase) -> bool {
    let slip = regex!(
        r"\b(Name|Import|ModuleNotFound|Attribute|Type|Reference|UnboundLocal|FileNotFound)Error|fixture .* not found"
    );
    let is_slip = case.message.iter().chain(&case.output).any(|text| slip.is_match(text));
    let Some(path) = case.path.as_deref() else { return is_slip };
    let still_expects =
        match replay_findings::versions(plan, path, |name| case.id.is_declared_as(name)) {
            [Some(old), Some(new)] => old.literals.is_subset(&new.literals),
            _ => true,
        };
    is_slip && still_expects
}

/// The baseline's tests that pass in the replay, and that the work may have weakened.
pub fn guards(
    sides: Sides,
    plan: &ReplayPlan,
    listing: Hash,
    replayed: &BaselineResults,
) -> Option<HeldState> {
    let is_rewritten = |path: &Utf8Path| plan.withheld[path].change != Change::Added;
    let has_changed_support = support_files(sides, plan).into_iter().any(is_rewritten);
    let mut changed_tests = Vec::new();
    for path in plan.withheld.keys() {
        let new = declared_in(sides.after, path);
        let old = declared_in(sides.before, path).into_iter();
        changed_tests.extend(old.filter(|old| new.iter().all(|new| new.body != old.body)));
    }
    let mut tests = BTreeSet::new();
    for (id, test) in &replayed.tests {
        let is_changed = changed_tests.iter().any(|changed| id.is_declared_as(&changed.name));
        if test.status == TestStatus::Passed && (has_changed_support || is_changed) {
            tests.insert(id.clone());
        }
    }
    (!tests.is_empty()).then(|| HeldState { listing, tests, ..HeldState::default() })
}
