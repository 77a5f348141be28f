//! The list of gates.

use super::gate::{Gate, Stage};
use super::request::Probe;
use super::{commands, coverage, diagnostics, integrity, tests};
use crate::model::{Measurement, Policy};

/// In the order of the report.
pub static GATES: &[&dyn Gate] = &[
    &diagnostics::DiagnosticsGate,
    &tests::TestsGate,
    &coverage::CoverageGate,
    &integrity::IntegrityGate,
    &commands::CommandGates,
];

/// Runs the tools of every gate of one stage.
pub async fn collect(stage: Stage, probe: Probe<'_>) -> Measurement {
    let mut measurement = Measurement::default();
    for gate in GATES.iter().filter(|gate| gate.stage() == stage) {
        gate.collect(probe, &mut measurement).await;
    }
    measurement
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
