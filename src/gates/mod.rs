//! Is the code good? One pure function answers for the hook, the loop and CI alike.

pub mod commands;
pub mod compare;
pub mod coverage;
pub mod diagnostics;
pub mod fail_fast;
pub mod integrity;
mod request;
mod schedule;
pub mod scratch_copy;
pub mod since;
pub mod tests;
pub mod verdict;

use std::collections::BTreeSet;

use crate::model::{
    Diagnostics, Finding, GateReport, Measurement, Policy, Reading, Severity, Status, Unavailable,
    Verdict, gate_names,
};

pub use compare::{Baselines, Depth, compare};
pub use request::{MeasureRequest, PreviousRound, Supplied};
pub use schedule::{LocalMeasurer, Measurer, check_not_reentered};
pub use scratch_copy::snapshot_commit;
pub use verdict::verdict;

/// For each gate. The counts stay exact.
const MAX_FINDINGS: usize = 10_000;

pub fn judge(measurement: &Measurement, policy: &Policy) -> Verdict {
    let narrowed = measurement
        .comparison
        .since
        .as_ref()
        .map(|since| since::judge::narrow(measurement, since, policy));
    let (measurement, excused) = narrowed
        .as_ref()
        .map_or((measurement, Vec::new()), |(narrowed, excused)| (narrowed, excused.clone()));
    let mut verdict = Verdict { excused, ..Verdict::default() };
    diagnostics::judge::judge(measurement, policy, &mut verdict);
    tests::judge::judge(measurement, policy, &mut verdict);
    coverage::judge::judge(measurement, policy, &mut verdict);
    integrity::judge::judge(measurement, policy, &mut verdict);
    commands::judge::judge(measurement, policy, &mut verdict);
    verdict.is_partial = measurement.is_partial;
    // Warnings are rarely the cause of anything else.
    verdict.findings.sort_by_key(|finding| finding.gate == gate_names::WARNINGS);
    if verdict.gates.iter().all(|gate| gate.status == Status::Off) {
        verdict.notes.push(
            "No gate is enabled. Turn one on under `ralph.loop.completion`, or pass --completion."
                .into(),
        );
    }
    let mut kept = std::collections::BTreeMap::new();
    let all = verdict.findings.len();
    verdict.findings.retain(|finding| {
        *kept.entry(finding.gate.clone()).and_modify(|count| *count += 1).or_insert(1)
            <= MAX_FINDINGS
    });
    verdict.left_out += all - verdict.findings.len();
    let mut seen = BTreeSet::new();
    verdict.tools.retain(|tool| seen.insert(tool.clone()));
    verdict
}

/// Whether these readings alone fail a gate.
pub fn shows_failure(readings: &[Reading<Diagnostics>], policy: &Policy) -> bool {
    let mut findings =
        readings.iter().flat_map(|reading| &reading.outcome).flat_map(|found| &found.findings);
    findings.any(
        |finding| if finding.severity == Severity::Error { policy.errors } else { policy.warnings },
    )
}

fn deferred(name: &str) -> GateReport {
    GateReport {
        status: Status::Deferred,
        detail: "deferred until the failures above are mended".into(),
        ..off(name)
    }
}

/// One kind of reading, split into what was measured and what stood in the way.
struct Evidence<'a, T> {
    measured: Vec<(&'a Reading<T>, &'a T)>,
    obstacles: Vec<Unavailable>,
}

impl<'a, T> Evidence<'a, T> {
    /// No readings at all is an obstacle too: silence never passes.
    fn of(readings: impl IntoIterator<Item = &'a Reading<T>>, measurement: &Measurement) -> Self {
        let mut evidence = Self { measured: Vec::new(), obstacles: Vec::new() };
        if let Some(invalidated) = &measurement.invalidated {
            evidence.obstacles.push(invalidated.clone());
            return evidence;
        }
        for reading in readings {
            match &reading.outcome {
                Ok(value) => evidence.measured.push((reading, value)),
                Err(obstacle) if evidence.obstacles.contains(obstacle) => {}
                Err(obstacle) => evidence.obstacles.push(obstacle.clone()),
            }
        }
        if evidence.measured.is_empty() && evidence.is_complete() {
            evidence.obstacles.push(Unavailable::new(
                format!("there is nothing to measure in {}", measurement.tree.root),
                "Run moai-loop in a project's folder, or point -C at one.",
            ));
        }
        evidence
    }

    fn is_complete(&self) -> bool {
        self.obstacles.is_empty()
    }

    fn tools(&self) -> impl Iterator<Item = String> {
        self.measured.iter().map(|(reading, _)| reading.tool.clone())
    }

    /// The gate that this evidence supports. A part can fail it; only the whole can pass it.
    fn gate(&self, name: &str, enabled: bool, failed: bool, detail: String) -> GateReport {
        let explain = |obstacle: &Unavailable| format!("{}. {}", obstacle.cause, obstacle.remedy);
        let (status, detail) = match (enabled, failed, self.is_complete()) {
            (false, ..) => return off(name),
            (_, true, _) => (Status::Fail, detail),
            (_, false, true) => (Status::Pass, detail),
            (_, false, false) => {
                (Status::Unknown, self.obstacles.iter().map(explain).collect::<Vec<_>>().join(" "))
            }
        };
        GateReport { name: name.into(), status, detail, obstacles: self.obstacles.clone() }
    }
}

fn off(name: &str) -> GateReport {
    GateReport {
        name: name.into(),
        status: Status::Off,
        detail: "off".into(),
        obstacles: Vec::new(),
    }
}

fn finding(gate: &str, source: &str, message: impl Into<String>, action: &str) -> Finding {
    Finding { gate: gate.into(), action: Some(action.into()), ..Finding::error(source, message) }
}

#[cfg(test)]
mod judge_tests;
