//! The gate of each command.

use crate::gates::{Evidence, deferred, finding};
use crate::model::{Finding, Measurement, Policy, Verdict};

pub fn judge(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    if measurement.is_partial {
        return verdict.gates.extend(policy.commands.iter().map(|gate| deferred(&gate.name)));
    }
    for gate in &policy.commands {
        let readings = measurement.commands.iter().filter(|reading| reading.tool == gate.name);
        let evidence = Evidence::of(readings, measurement);
        let run = evidence.measured.first().map(|(_, run)| *run);
        let detail =
            run.map(|run| format!("`{}` {}", gate.command, run.ending)).unwrap_or_default();
        let failed = run.filter(|run| !run.success);
        if let Some(run) = failed {
            let action = gate
                .on_fail
                .as_deref()
                .unwrap_or("Change the code so that the command exits with 0.");
            verdict.findings.push(Finding {
                output: Some(run.output.clone()).filter(|output| !output.is_empty()),
                rerun: Some(gate.command.clone()),
                ..finding(&gate.name, "command", &detail, action)
            });
        }
        verdict.gates.push(evidence.gate(&gate.name, true, failed.is_some(), detail));
    }
}
