//! Whether a fix made anything worse.

use crate::config::catalog::Advice;
use crate::gates::judge;
use crate::model::{Finding, Policy, Standing};
use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Measurement, Status, TestId, TestStatus, Verdict, gate_names};

/// The first way in which things are worse after a fix than before it.
pub fn harm(before: &Measurement, after: &Measurement, policy: &Policy) -> Option<String> {
    let old_verdict = judge(before, policy);
    let new_verdict = judge(after, policy);
    new_error(&old_verdict, &new_verdict)
        .or_else(|| new_lint(before, after))
        .or_else(|| lost_test(before, after))
        .or_else(|| fallen_gate(&old_verdict, &new_verdict))
}

/// A new warning is no harm, since removing one import can leave another unused.
fn new_error(before: &Verdict, after: &Verdict) -> Option<String> {
    let mut known = BTreeMap::new();
    for finding in &before.findings {
        *known.entry(finding.identity()).or_insert(0) += 1;
    }
    for error in after.findings.iter().filter(|finding| finding.gate == gate_names::ERRORS) {
        match known.get_mut(&error.identity()) {
            Some(unmatched) if *unmatched > 0 => *unmatched -= 1,
            _ => return Some(format!("it caused an error: {}", error.headline())),
        }
    }
    None
}

/// A fix must keep to the project's own lint rules. The next pass removes what it left unused.
fn new_lint(before: &Measurement, after: &Measurement) -> Option<String> {
    let rule =
        |finding: &Finding| (finding.source.clone(), finding.code.clone(), finding.path.clone());
    let broken_before: BTreeSet<_> = before.findings().map(rule).collect();
    let broken = after.findings().find(|finding| {
        finding.standing == Standing::Lint
            && !Advice::kind_of(finding).is_some_and(|kind| kind.starts_with("unused"))
            && !broken_before.contains(&rule(finding))
    })?;
    Some(format!("{} objected: {}", broken.source, broken.headline()))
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
