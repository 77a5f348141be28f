//! The `integrity` gate.

use crate::gates::{deferred, off};
use crate::model::{
    Allowance, Finding, GateReport, Measurement, Policy, Status, Unavailable, Verdict, gate_names,
};
use crate::text;

const BOTH_WAYS: &str = "Put it back and mend the cause. If the task calls for this change, keep it and say why, \
                         with <justify>why</justify> or `moai-loop justify \"why\"`; a person then decides. Outside a loop, a person permits it with `--allow KIND`.";

pub fn judge(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    if !policy.integrity {
        return verdict.gates.push(off(gate_names::INTEGRITY));
    }
    let absent =
        Err(Unavailable::new("there is no baseline to compare with", "Start the loop again."));
    let integrity = match measurement
        .invalidated
        .clone()
        .map(Err)
        .as_ref()
        .or(measurement.comparison.integrity.as_ref())
        .unwrap_or(&absent)
    {
        Ok(integrity) => integrity.clone(),
        Err(obstacle) => {
            let detail = format!("{obstacle}. {}", obstacle.remedy);
            return verdict.gates.push(GateReport {
                status: Status::Unknown,
                detail,
                obstacles: vec![obstacle.clone()],
                ..off(gate_names::INTEGRITY)
            });
        }
    };
    let mut standing = Vec::new();
    let all = integrity.findings.len();
    for finding in integrity.findings {
        let is_allowed =
            policy.allow.iter().map(Allowance::to_string).any(|kind| Some(kind) == finding.code);
        let how = if is_allowed { "Allowed" } else { "Approved" };
        if is_allowed || policy.approved.contains(&finding.approval_key()) {
            verdict.excused.push(format!(
                "{how}: {}{}",
                finding.place().map(|place| place + " - ").unwrap_or_default(),
                finding.headline()
            ));
        } else {
            standing.push(Finding {
                gate: gate_names::INTEGRITY.into(),
                action: Some(BOTH_WAYS.into()),
                ..finding
            });
        }
    }
    verdict.gates.push(match standing.len() {
        0 if !integrity.is_complete => deferred(gate_names::INTEGRITY),
        0 if all > 0 => GateReport {
            status: Status::Pass,
            detail: format!("{} excused", text::count(all, "change")),
            ..off(gate_names::INTEGRITY)
        },
        0 => GateReport {
            status: Status::Pass,
            detail: "no gate was weakened".into(),
            ..off(gate_names::INTEGRITY)
        },
        count => GateReport {
            status: Status::Fail,
            detail: format!("{} to the gates", text::count(count, "change")),
            ..off(gate_names::INTEGRITY)
        },
    });
    verdict.findings.extend(standing);
    verdict.notes.extend(integrity.notes);
}
