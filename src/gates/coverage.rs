//! The `coverage` gate. Its evidence comes from the test run, or from supplied reports.

use std::cmp::Reverse;

use async_trait::async_trait;
use camino::Utf8Path;

use super::evidence::{Evidence, deferred, finding, off};
use super::gate::{Gate, Stage, turned_off};
use super::request::Probe;
use crate::model::gate_names::COVERAGE;
use crate::model::{
    CoverageTotals, FileCoverage, Finding, Measurement, Percent, Policy, Reading, Unavailable,
    Verdict,
};
use crate::text;
use crate::tools::reports;

const RANGES_SHOWN: usize = 30;
/// The most files whose uncovered lines are kept in a verdict.
const MOST_FILES: usize = 2000;

pub struct CoverageGate;

#[async_trait(?Send)]
impl Gate for CoverageGate {
    fn stage(&self) -> Stage {
        Stage::Dynamic
    }

    async fn collect(&self, probe: Probe<'_>, measurement: &mut Measurement) {
        let Probe { request, tree, .. } = probe;
        let supplied = &request.supplied;
        if !supplied.coverage.is_empty() {
            let files = reports::find(&supplied.dir, &supplied.coverage, supplied.expected);
            let coverage =
                files.and_then(|files| reports::coverage(tree, &request.tool_settings, &files));
            measurement.coverage.push(Reading::whole(reports::SUPPLIED, coverage));
            measurement.has_supplied_coverage = true;
        } else if !supplied.tests.is_empty() && request.policy.coverage.is_some() {
            let remedy = "Add --coverage-report, or leave the gate out with --only.";
            let obstacle = Unavailable::new("no coverage report was supplied", remedy);
            measurement.coverage.push(Reading::whole(reports::SUPPLIED, Err(obstacle)));
        }
    }

    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
        if policy.coverage.is_none() && measurement.coverage.is_empty() {
            verdict.gates.push(off(COVERAGE));
        } else if measurement.is_partial {
            verdict.gates.push(deferred(COVERAGE));
        } else {
            judge_reports(measurement, policy, verdict);
        }
    }

    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        match (old.coverage, new.coverage) {
            (Some(was), Some(is)) if is < was => {
                vec![format!("lowers the coverage threshold from {was} to {is}")]
            }
            (was, is) => turned_off(COVERAGE, was.is_some(), is.is_some()),
        }
    }
}

fn judge_reports(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    let threshold = policy.coverage.unwrap_or(Percent::whole(0));
    let only_changed_lines = measurement.comparison.since.is_some();
    let mut evidence = Evidence::of(&measurement.coverage, measurement);
    // No two packages share a file, so nothing is counted twice.
    let mut files: Vec<_> = evidence.measured.iter().flat_map(|(_, part)| &part.files).collect();
    let totals: CoverageTotals = files.iter().map(|(_, file)| file.totals()).sum();
    if evidence.is_complete() && totals.total == 0 && (!only_changed_lines || files.is_empty()) {
        evidence.obstacles.push(Unavailable::new(
            "the coverage report holds no line of the project's source",
            "Check that the project has source outside its tests, and that its coverage settings \
             include it.",
        ));
    }
    // The coverage of some packages says nothing about that of the whole project.
    let shortfall = if evidence.is_complete() { totals.shortfall(threshold) } else { 0 };

    let unit =
        if files.iter().all(|(_, file)| file.unit() == "line") { "line" } else { "statement" };
    let unit = if only_changed_lines { format!("changed {unit}") } else { unit.to_owned() };
    let mut detail = describe(totals, threshold, shortfall, &unit);
    if measurement.has_supplied_coverage {
        detail += ", from supplied reports";
    }
    verdict.gates.push(evidence.report(COVERAGE, policy.coverage.is_some(), shortfall > 0, detail));
    verdict.coverage = (evidence.is_complete() && totals.total > 0).then_some(totals);
    verdict.tools.extend(evidence.tools());

    files.retain(|(_, file)| missed(file) > 0);
    for (path, file) in files.iter().take(MOST_FILES) {
        let gaps = file.gaps().into_iter().map(|gap| gap.into_inner());
        verdict.uncovered.insert((*path).clone(), gaps.collect());
    }
    if shortfall > 0 {
        files.sort_by_cached_key(|(_, file)| Reverse(missed(file)));
        verdict.findings.extend(files.into_iter().filter_map(|(path, file)| uncovered(path, file)));
    }
    if policy.coverage.is_none() {
        verdict.notes.push(
            "The coverage reports were not judged: the gate is off. Add --include-coverage.".into(),
        );
    }
}

fn describe(totals: CoverageTotals, threshold: Percent, shortfall: u64, unit: &str) -> String {
    if totals.total == 0 {
        return "nothing to cover (no executable line has changed)".into();
    }
    let mut needs = threshold.to_string();
    if shortfall > 0 {
        needs += &format!(", which is {}", text::count(shortfall, &format!("more {unit}")));
    }
    format!("{} ({} of {} {unit}s; needs {needs})", totals.percent(), totals.covered, totals.total)
}

fn missed(file: &FileCoverage) -> u64 {
    let totals = file.totals();
    totals.total - totals.covered
}

fn uncovered(path: &Utf8Path, file: &FileCoverage) -> Option<Finding> {
    let gaps = file.gaps();
    let ranges = gaps.iter().map(|gap| match (gap.start(), gap.end()) {
        (start, end) if start == end => start.to_string(),
        (start, end) => format!("{start}-{end}"),
    });
    let message = format!(
        "{} not covered: {}",
        text::count(missed(file), file.unit()),
        text::list(ranges, RANGES_SHOWN)
    );
    Some(Finding {
        code: Some("uncovered".into()),
        path: Some(path.to_owned()),
        line: Some(*gaps.first()?.start()),
        ..finding(
            COVERAGE,
            "coverage",
            message,
            "Add tests that run these lines and check their results.",
        )
    })
}
