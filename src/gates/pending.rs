//! Lets the tests that a plan's task wrote ahead of their code fail for now.

use crate::model::{Measurement, PendingTests, Role, TestStatus, Verdict};
use crate::text;

/// Counts those tests as skipped, and drops what the checkers found in their files. `verdict.pending`
/// becomes what was excused in this way.
pub fn excuse(measurement: &mut Measurement, allowed: &PendingTests, verdict: &mut Verdict) {
    let tree = measurement.tree.clone();
    let mut allowed = allowed.clone();
    if allowed.takes_new {
        allowed.tests.extend(measurement.comparison.new_tests.iter().cloned());
        let changed = measurement.comparison.changed.iter().flatten();
        allowed.files.extend(changed.filter(|path| tree.role(path) == Some(Role::Test)).cloned());
    }
    let excused = &mut verdict.pending;
    let runs = measurement.tests.iter_mut().flat_map(|reading| &mut reading.outcome);
    for case in runs.flat_map(|run| &mut run.cases) {
        // Once a pending file loads, its tests fail under names of their own.
        let was_unloaded = allowed.tests.contains(&case.id.container.as_str().into());
        if case.status == TestStatus::Failed && (allowed.tests.contains(&case.id) || was_unloaded) {
            case.status = TestStatus::Skipped;
            excused.tests.insert(case.id.clone());
            excused.files.extend(case.path.clone().filter(|path| allowed.files.contains(path)));
        }
    }
    for found in measurement.checker_results_mut() {
        found.findings.retain(|finding| {
            finding.path.as_ref().is_none_or(|path| !excused.files.contains(path))
        });
    }
    if !excused.tests.is_empty() {
        let tests = text::list(&excused.tests, 5);
        verdict
            .excused
            .push(format!("Written to fail, and due before the plan completes: {tests}"));
    }
}
