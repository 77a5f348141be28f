//! A gate for each of the project's own commands. It passes if the command exits with 0.

use async_trait::async_trait;

use super::evidence::{Evidence, deferred, finding};
use super::gate::{Gate, Stage, turned_off};
use super::request::Probe;
use crate::model::{
    CommandGate, CommandRun, Finding, Measurement, Policy, Progress, Reading, Unavailable, Verdict,
};
use crate::text;

pub struct CommandGates;

#[async_trait(?Send)]
impl Gate for CommandGates {
    fn stage(&self) -> Stage {
        Stage::Dynamic
    }

    async fn collect(&self, probe: Probe<'_>, measurement: &mut Measurement) {
        if measurement.is_partial {
            return;
        }
        for gate in &probe.request.policy.commands {
            measurement.commands.push(run(probe, gate).await);
        }
    }

    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
        for gate in &policy.commands {
            if measurement.is_partial {
                verdict.gates.push(deferred(&gate.name));
            } else {
                judge_one(gate, measurement, verdict);
            }
        }
    }

    /// A gate may be renamed, as long as its command is still run.
    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        let is_kept =
            |gate: &CommandGate| new.commands.iter().any(|other| other.command == gate.command);
        old.commands.iter().flat_map(|gate| turned_off(&gate.name, true, is_kept(gate))).collect()
    }
}

async fn run(probe: Probe<'_>, gate: &CommandGate) -> Reading<CommandRun> {
    let Probe { cx, request, .. } = probe;
    cx.report(Progress::Started { task: gate.name.clone() });
    let command =
        cx.shell(&gate.command).vars(&request.vars).timeout(request.tool_settings.timeout());
    let outcome = match command.stream(|_| {}).await {
        Ok(output) => Ok(CommandRun {
            success: output.success(),
            ending: output.ending(),
            output: text::excerpt(&output.tail),
        }),
        Err(error) => Err(Unavailable::from(error)),
    };
    let result = outcome.as_ref().map_or("unknown", |run| &run.ending).to_owned();
    cx.report(Progress::Finished { task: gate.name.clone(), result });
    Reading::whole(&gate.name, outcome)
}

fn judge_one(gate: &CommandGate, measurement: &Measurement, verdict: &mut Verdict) {
    let readings = measurement.commands.iter().filter(|reading| reading.tool == gate.name);
    let evidence = Evidence::of(readings, measurement);
    let Some((_, run)) = evidence.measured.first() else {
        verdict.gates.push(evidence.report(&gate.name, true, false, String::new()));
        return;
    };
    let detail = format!("`{}` {}", gate.command, run.ending);
    if !run.success {
        let action =
            gate.on_fail.as_deref().unwrap_or("Change the code so that the command exits with 0.");
        verdict.findings.push(Finding {
            output: text::non_empty(&run.output),
            rerun: Some(gate.command.clone()),
            ..finding(&gate.name, "command", &detail, action)
        });
    }
    verdict.gates.push(evidence.report(&gate.name, true, !run.success, detail));
}
