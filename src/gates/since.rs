//! `--since`: measures a base commit, and narrows a measurement to what is new since then.

use super::baseline_findings::OldFindings;
use super::changes::Sides;
use super::matching;
use super::scratch_copy::{Content, ScratchCopy, version};
use crate::model::{Error, Role, Unavailable};
use camino::Utf8PathBuf;
use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Allowance, Finding, Hash, Measurement, Policy, Reading, Severity, Since, TestStatus,
};
use crate::text;

/// A loop keeps the base's findings from one round to the next.
pub async fn compare(
    copy: &ScratchCopy<'_>,
    name: &str,
    base: Hash,
    is_loop: bool,
    measured: &Measurement,
) -> Result<Since, Error> {
    let before = copy.objects.listing(base)?;
    let policy = &copy.request.policy;
    // The base is measured only for the kinds of failure that it could excuse.
    let mut wanted = if measured.findings().next().is_some() {
        policy.diagnostics_only()
    } else {
        Policy::default()
    };
    wanted.tests = policy.allow.contains(&Allowance::OldFailures)
        && measured.cases().any(|case| case.status == TestStatus::Failed);
    let lines = copy.with_sides(&before, changed_lines);
    let kept = OldFindings::of(copy.cx, copy.request, base, measured.installed)?;
    if is_loop
        && !wanted.tests
        && let Some(findings) = kept.get()
    {
        let failures = BTreeSet::new();
        return Ok(Since { name: name.to_owned(), findings: Ok(findings), failures, lines });
    }
    let old = if before.digests.listed == copy.current.digests.listed {
        measured.clone()
    } else if wanted.enabled().is_empty() {
        Measurement::default()
    } else {
        copy.measure(name, version(&before, Content::Stored), wanted).await?
    };
    if is_loop && !old.diagnostics.is_empty() {
        kept.keep(&old);
    }

    let unmeasured = old.diagnostics.iter().find_map(|reading| reading.outcome.as_ref().err());
    let findings = match old.invalidated.as_ref().or(unmeasured) {
        Some(obstacle) => {
            Err(Unavailable { cause: format!("at {name}, {obstacle}"), ..obstacle.clone() })
        }
        None => Ok(old.findings().cloned().collect()),
    };
    let failed = old.cases().filter(|case| case.status == TestStatus::Failed);
    Ok(Since {
        name: name.to_owned(),
        findings,
        failures: failed.map(|case| case.id.clone()).collect(),
        lines,
    })
}

/// The new and changed lines of each source file. A file that was only moved has none.
pub fn changed_lines(sides: Sides) -> BTreeMap<Utf8PathBuf, BTreeSet<u32>> {
    let Sides { before, after } = sides;
    let removed = before.tree.files.iter().filter(|(path, _)| after.tree.role(path).is_none());
    let removed_contents: BTreeSet<Hash> = removed.map(|(_, entry)| entry.hash).collect();
    let mut lines = BTreeMap::new();
    for (path, role, _) in sides.changes() {
        if role == Role::Source
            && let Some(entry) = after.tree.files.get(path)
            && !removed_contents.contains(&entry.hash)
        {
            lines.insert(
                path.to_owned(),
                text::changed_lines(&before.text(path), &after.text(path)),
            );
        }
    }
    lines
}

/// Takes out what the base had already, and adds a sentence on that to `excused`.
pub fn narrow(
    measurement: &Measurement,
    since: &Since,
    policy: &Policy,
    excused: &mut Vec<String>,
) -> Measurement {
    let mut narrowed = measurement.clone();
    match &since.findings {
        Ok(old) => {
            let dropped = drop_old(&mut narrowed, old);
            if !dropped.is_empty() {
                let errors =
                    dropped.iter().filter(|severity| **severity == Severity::Error).count();
                let warnings = text::count(dropped.len() - errors, "old warning");
                let errors = text::count(errors, "old error");
                excused.push(format!("Not counted: {errors} and {warnings}, from {}", since.name));
            }
        }
        Err(obstacle) if measurement.findings().next().is_some() => {
            narrowed.diagnostics = vec![Reading::whole("the base", Err(obstacle.clone()))];
            narrowed.check_runs.clear();
        }
        Err(_) => {}
    }

    for coverage in narrowed.coverage.iter_mut().flat_map(|reading| &mut reading.outcome) {
        for (path, file) in &mut coverage.files {
            file.retain(|line| since.lines.get(path).is_some_and(|lines| lines.contains(&line)));
        }
    }

    if policy.allow.contains(&Allowance::OldFailures) {
        let runs = narrowed.tests.iter_mut().flat_map(|reading| &mut reading.outcome);
        let mut old_failures = Vec::new();
        for case in runs.flat_map(|run| &mut run.cases) {
            if case.status == TestStatus::Failed && since.failures.contains(&case.id) {
                case.status = TestStatus::Skipped;
                old_failures.push(case.id.clone());
            }
        }
        if !old_failures.is_empty() {
            excused.push(format!(
                "Allowed, as failing at {} too: {}",
                since.name,
                text::list(old_failures, 5)
            ));
        }
    }
    narrowed
}

/// Returns the severity of each finding that was taken out.
pub fn drop_old(measurement: &mut Measurement, old: &[Finding]) -> Vec<Severity> {
    let mut are_old = matching::are_old(&Vec::from_iter(measurement.findings()), old).into_iter();
    let mut dropped = Vec::new();
    for found in measurement.checker_results_mut() {
        let gone = found.findings.extract_if(.., |_| are_old.next() == Some(true));
        dropped.extend(gone.map(|finding| finding.severity));
    }
    for finding in measurement.findings_mut() {
        finding.is_new = true;
    }
    dropped
}
