//! The list of gates.

use super::gate::{Gate, Stage};
use super::request::Probe;
use super::{checks, commands, coverage, diagnostics, integrity, mutation, tests};
use crate::model::{Measurement, Policy, Status, Verdict};

/// In the order of the report.
pub static GATES: &[&dyn Gate] = &[
    &diagnostics::DiagnosticsGate,
    &tests::TestsGate,
    &coverage::CoverageGate,
    &integrity::IntegrityGate,
    &commands::CommandGates,
    &checks::ChecksGate,
    &mutation::MutationGate,
];

/// Runs the tools of every gate of one stage.
pub async fn collect(stage: Stage, probe: Probe<'_>) -> Measurement {
    let mut measurement = Measurement::default();
    for gate in GATES.iter().filter(|gate| gate.stage() == stage) {
        gate.collect(probe, &mut measurement).await;
    }
    measurement
}

/// Runs the tools of both stages that have any, at the same time if they can.
pub async fn collect_all(probe: Probe<'_>) -> Measurement {
    if probe.request.must_take_turns() {
        let checked = Box::pin(collect(Stage::Static, probe)).await;
        return Box::pin(collect(Stage::Dynamic, probe)).await.merge(checked);
    }
    let (checked, tested) =
        tokio::join!(collect(Stage::Static, probe), collect(Stage::Dynamic, probe));
    tested.merge(checked)
}

pub fn judge(stages: &[Stage], measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    for gate in GATES.iter().filter(|gate| stages.contains(&gate.stage())) {
        gate.judge(measurement, policy, verdict);
    }
}

/// The combined status of the gates of these stages.
pub fn status(stages: &[Stage], measurement: &Measurement, policy: &Policy) -> Status {
    let mut verdict = Verdict::default();
    judge(stages, measurement, policy, &mut verdict);
    verdict.status()
}

/// Each way in which `new` asks for less than `old`.
pub fn loosenings(old: &Policy, new: &Policy) -> Vec<String> {
    let mut found: Vec<String> = GATES.iter().flat_map(|gate| gate.loosenings(old, new)).collect();
    if let Some(base) = &new.since
        && old.since.as_ref().is_none_or(|old| old.name != base.name)
    {
        found.push("excuses old findings in the gates".into());
    }
    found
}
