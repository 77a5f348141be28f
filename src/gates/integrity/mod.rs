//! The `integrity` gate, which asks whether the other gates were weakened to make them pass.

#[cfg(test)]
mod code_tests;
mod compare;
mod dependencies;
mod failures;
mod files;
mod harness;
mod held;
mod hidden_errors;
mod hollow_code;
mod hollow_tests;
mod judge;
mod missing_results;
mod new_code;
mod outline;
mod renames;
mod replay;
mod replay_findings;
mod replay_plan;
mod replay_scope;
mod results;
mod setting_keys;
mod setting_phrases;
mod settings;
mod settings_file;
mod suppression_lists;
mod suppressions;
mod test_parts;
mod test_text;
#[cfg(test)]
mod tests;
mod usage;

use async_trait::async_trait;
use camino::Utf8Path;

use super::changes::{Side, Sides};
use super::gate::{Baseline, Gate, Stage, turned_off};
use crate::model::{Allowance, Error, Finding, Measurement, Policy, Verdict, gate_names};

pub struct IntegrityGate;

#[async_trait(?Send)]
impl Gate for IntegrityGate {
    fn stage(&self) -> Stage {
        Stage::AfterGreen
    }

    async fn compare(
        &self,
        baseline: &mut Baseline<'_>,
        measurement: &mut Measurement,
    ) -> Result<(), Error> {
        if baseline.copy.request.policy.integrity {
            measurement.comparison.integrity = Some(compare::compare(baseline, measurement).await?);
        }
        Ok(())
    }

    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
        judge::judge(measurement, policy, verdict);
    }

    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        let mut found = turned_off(gate_names::INTEGRITY, old.integrity, new.integrity);
        for kind in new.allow.difference(&old.allow) {
            found.push(format!("allows {kind} in the gates"));
        }
        found
    }
}

fn finding(
    kind: Allowance,
    path: Option<&Utf8Path>,
    line: Option<u32>,
    message: String,
) -> Finding {
    Finding {
        code: Some(kind.to_string()),
        path: path.map(Utf8Path::to_owned),
        line,
        ..Finding::error("moai-loop", message)
    }
}
