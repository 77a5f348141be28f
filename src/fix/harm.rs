//! Whether a fix made anything worse.

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use crate::model::{Measurement, Status, TestId, TestStatus, Verdict, gate_names};

/// The first way in which things are worse after a fix than before it.
pub fn harm(before: (&Measurement, &Verdict), after: (&Measurement, &Verdict)) -> Option<String> {
    new_finding(before.1, after.1)
        .or_else(|| lost_test(before.0, after.0))
        .or_else(|| fallen_gate(before.1, after.1))
}

fn new_finding(before: &Verdict, after: &Verdict) -> Option<String> {
    let mut known = BTreeMap::new();
    for finding in &before.findings {
        *known.entry(finding.identity()).or_insert(0) += 1;
    }
    // A warning may uncover the next: removing one import can leave another unused.
    let errors = after.findings.iter().filter(|finding| finding.gate == gate_names::ERRORS);
    errors.into_iter().find_map(|finding| {
        let left = known.entry(finding.identity()).or_insert(0);
        *left -= 1;
        (*left < 0).then(|| format!("it caused an error: {}", finding.headline()))
    })
}

fn lost_test(before: &Measurement, after: &Measurement) -> Option<String> {
    let passed_before = passing(before);
    let passed_after = passing(after);
    for id in passed_before.difference(&passed_after) {
        // A test with a random parameter has a new name in every run, and is not lost for that.
        if passed_after.len() < passed_before.len() || after.cases().any(|case| case.id == **id) {
            return Some(format!("{id} no longer passed"));
        }
    }
    None
}

fn passing(measurement: &Measurement) -> BTreeSet<&TestId> {
    let passed = measurement
        .cases()
        .filter(|case| matches!(case.status, TestStatus::Passed | TestStatus::Flaky));
    passed.map(|case| &case.id).collect()
}

fn fallen_gate(before: &Verdict, after: &Verdict) -> Option<String> {
    before.gates.iter().find_map(|old| {
        let new = after.gate(&old.name)?;
        let has_fallen = (old.status == Status::Pass && new.status != Status::Pass)
            || new.obstacles.len() > old.obstacles.len();
        has_fallen.then(|| format!("the {} gate got worse: {}", new.name, new.detail))
    })
}
