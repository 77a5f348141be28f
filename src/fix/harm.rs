use std::collections::BTreeMap;

use crate::model::{Measurement, Status, TestStatus, Verdict, gate_names};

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
    let passing = |measurement| -> std::collections::BTreeSet<&String> {
        (Measurement::cases(measurement))
            .filter(|case| matches!(case.status, TestStatus::Passed | TestStatus::Flaky))
            .map(|case| &case.id)
            .collect()
    };
    let was = passing(before);
    let is = passing(after);
    // A test with a random parameter has a new name in every run.
    let is_lost =
        |test: &&&String| is.len() < was.len() || after.cases().any(|case| case.id == ***test);
    was.difference(&is).find(is_lost).map(|test| format!("{test} no longer passed"))
}

fn fallen_gate(before: &Verdict, after: &Verdict) -> Option<String> {
    before.gates.iter().find_map(|old| {
        let new = after.gate(&old.name)?;
        let has_fallen = (old.status == Status::Pass && new.status != Status::Pass)
            || new.obstacles.len() > old.obstacles.len();
        has_fallen.then(|| format!("the {} gate got worse: {}", new.name, new.detail))
    })
}
