//! The `coverage` gate.

use std::cmp::Reverse;

use camino::Utf8Path;

use crate::gates::{Evidence, deferred, finding, off};
use crate::model::{
    CoverageTotals, FileCoverage, Finding, Measurement, Percent, Policy, Unavailable, Verdict,
    gate_names,
};
use crate::text;

const RANGES_SHOWN: usize = 30;
/// Whose uncovered lines are kept.
const MOST_FILES: usize = 2000;

pub fn judge(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    if policy.coverage.is_none() && measurement.coverage.is_empty() {
        return verdict.gates.push(off(gate_names::COVERAGE));
    }
    if measurement.is_partial {
        return verdict.gates.push(deferred(gate_names::COVERAGE));
    }
    let threshold = policy.coverage.unwrap_or(Percent::whole(0));
    let mut evidence = Evidence::of(&measurement.coverage, measurement);
    // No two packages share a file.
    let mut files: Vec<_> = evidence.measured.iter().flat_map(|(_, part)| &part.files).collect();
    let totals: CoverageTotals = files.iter().map(|(_, file)| file.totals()).sum();
    let is_narrowed = measurement.comparison.since.is_some();
    if evidence.is_complete() && totals.total == 0 && (!is_narrowed || files.is_empty()) {
        evidence.obstacles.push(Unavailable::new(
            "the coverage report holds no line of the project's source",
            "Check that the project has source outside its tests, and that its coverage settings include it.",
        ));
    }
    // The share of a part says nothing about the share of the whole.
    let shortfall = if evidence.is_complete() { totals.shortfall(threshold) } else { 0 };
    let unit =
        if files.iter().all(|(_, file)| file.unit() == "line") { "line" } else { "statement" };
    let unit = &format!("{}{unit}", if is_narrowed { "changed " } else { "" });
    let mut detail = format!(
        "{} ({} of {} {unit}s; needs {threshold}",
        totals.percent(),
        totals.covered,
        totals.total
    );
    let gaps = |file: &FileCoverage| file.gaps().into_iter().map(|gap| gap.into_inner()).collect();
    let with_gaps = files.iter().filter(|(_, file)| missed(file) > 0).take(MOST_FILES);
    verdict.uncovered = with_gaps.map(|(path, file)| ((*path).clone(), gaps(file))).collect();
    if shortfall > 0 {
        detail += &format!(", which is {}", text::count(shortfall, &format!("more {unit}")));
        files.sort_by_cached_key(|(_, file)| Reverse(missed(file)));
        verdict.findings.extend(files.into_iter().filter_map(|(path, file)| uncovered(path, file)));
    }
    if is_narrowed && totals.total == 0 {
        detail = "nothing to cover (no executable line has changed".into();
    }
    detail += if measurement.supplied.1 { "), from supplied reports" } else { ")" };
    verdict.gates.push(evidence.gate(
        gate_names::COVERAGE,
        policy.coverage.is_some(),
        shortfall > 0,
        detail,
    ));
    verdict.coverage = (evidence.is_complete() && totals.total > 0).then_some(totals);
    verdict.tools.extend(evidence.tools());
    if policy.coverage.is_none() {
        verdict.notes.push(
            "The coverage reports were not judged: the gate is off. Add --include-coverage.".into(),
        );
    }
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
            gate_names::COVERAGE,
            "coverage",
            message,
            "Add tests that run these lines and check their results.",
        )
    })
}
