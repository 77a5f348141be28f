//! `--since`: a measurement, narrowed to what is new since a base.

use std::collections::BTreeMap;

use crate::model::{
    Allowance, Finding, Hash, Measurement, Policy, Reading, Severity, Since, TestStatus,
};
use crate::text;

/// Also returns what was set aside, in words.
pub fn narrow(
    measurement: &Measurement,
    since: &Since,
    policy: &Policy,
) -> (Measurement, Vec<String>) {
    let mut narrowed = measurement.clone();
    let mut excused = Vec::new();
    match &since.findings {
        Ok(old) => {
            let dropped = drop_old(&mut narrowed, old);
            let errors = dropped.iter().filter(|severity| **severity == Severity::Error).count();
            let counts = format!(
                "{} and {}",
                text::count(errors, "old error"),
                text::count(dropped.len() - errors, "old warning")
            );
            excused.extend(
                (!dropped.is_empty())
                    .then(|| format!("Not counted: {counts}, from {}", since.name)),
            );
        }
        Err(obstacle) if measurement.findings().next().is_some() => {
            narrowed.diagnostics = vec![Reading::whole("the base", Err(obstacle.clone()))]
        }
        Err(_) => {}
    }
    for coverage in narrowed.coverage.iter_mut().flat_map(|reading| &mut reading.outcome) {
        for (path, file) in &mut coverage.files {
            file.retain(|line| since.lines.get(path).is_some_and(|lines| lines.contains(&line)));
        }
    }
    let cases = narrowed
        .tests
        .iter_mut()
        .flat_map(|reading| &mut reading.outcome)
        .flat_map(|run| &mut run.cases);
    let is_excusable = policy.allow.contains(&Allowance::OldFailures);
    let mut old_failures = Vec::new();
    for case in cases.filter(|case| {
        is_excusable && case.status == TestStatus::Failed && since.failures.contains(&case.id)
    }) {
        case.status = TestStatus::Skipped;
        old_failures.push(case.id.clone());
    }
    excused.extend((!old_failures.is_empty()).then(|| {
        format!("Allowed, as failing at {} too: {}", since.name, text::list(old_failures, 5))
    }));
    (narrowed, excused)
}

/// Each old finding excuses one new one: the likest first.
fn drop_old(measurement: &mut Measurement, old: &[Finding]) -> Vec<Severity> {
    let line = |finding: &Finding| {
        finding.snippet.as_deref().unwrap_or_default().split_whitespace().collect::<String>()
    };
    let in_place =
        |finding: &Finding| Hash::of(format!("{} {}", finding.identity(), line(finding)));
    let in_another_file = |finding: &Finding| {
        Hash::of(format!(
            "{} {}",
            Finding { path: None, ..finding.clone() }.identity(),
            line(finding)
        ))
    };
    let mut unused: Vec<&Finding> = old.iter().collect();
    let mut dropped = Vec::new();
    for likeness in [&in_place as &dyn Fn(&Finding) -> Hash, &in_another_file, &Finding::identity] {
        let mut pool: BTreeMap<(Hash, Severity), Vec<&Finding>> = BTreeMap::new();
        unused.into_iter().for_each(|finding| {
            pool.entry((likeness(finding), finding.severity)).or_default().push(finding)
        });
        for found in measurement.diagnostics.iter_mut().flat_map(|reading| &mut reading.outcome) {
            let is_old = |finding: &mut Finding| {
                pool.get_mut(&(likeness(finding), finding.severity)).and_then(Vec::pop).is_some()
            };
            dropped.extend(found.findings.extract_if(.., is_old).map(|finding| finding.severity));
        }
        unused = pool.into_values().flatten().collect();
    }
    dropped
}
