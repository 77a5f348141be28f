//! The `tests` gate. Its run also yields the evidence of the `coverage` gate.

mod collect;
mod judge;

use async_trait::async_trait;

use super::gate::{Gate, Stage, turned_off};
use super::request::Probe;
use crate::model::{Measurement, Policy, Verdict, gate_names};

pub use collect::run_selected;

pub struct TestsGate;

#[async_trait(?Send)]
impl Gate for TestsGate {
    fn stage(&self) -> Stage {
        Stage::Dynamic
    }

    async fn collect(&self, probe: Probe<'_>, measurement: &mut Measurement) {
        collect::run_all(probe, measurement).await;
    }

    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
        judge::judge(measurement, policy, verdict);
    }

    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        turned_off(gate_names::TESTS, old.tests, new.tests)
    }
}
