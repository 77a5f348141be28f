//! Decides which of the integrity findings still stand, once a person's permissions are applied.

use crate::gates::evidence::{deferred, off, report, unknown};
use crate::model::gate_names::INTEGRITY;
use crate::model::{
    Finding, Integrity, Measured, Measurement, Policy, Status, Unavailable, Verdict,
};
use crate::text;

const ACTION: &str = "Put it back and mend the cause. If the task calls for this change, keep it \
    and say why, with <justify>why</justify> or `moai-loop justify \"why\"`; a person then \
    decides. Outside a loop, a person permits it with `--allow KIND`.";

pub fn judge(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    if !policy.integrity {
        verdict.gates.push(off(INTEGRITY));
        return;
    }
    let integrity = match comparison(measurement) {
        Ok(integrity) => integrity,
        Err(obstacle) => {
            verdict.gates.push(unknown(INTEGRITY, &[obstacle]));
            return;
        }
    };

    let total = integrity.findings.len();
    let mut standing = 0;
    for finding in integrity.findings {
        if let Some(excuse) = excuse(&finding, policy) {
            let place = finding.place().map(|place| place + " - ").unwrap_or_default();
            verdict.excused.push(format!("{excuse}: {place}{}", finding.headline()));
        } else {
            standing += 1;
            verdict.findings.push(Finding {
                gate: INTEGRITY.into(),
                action: finding.action.clone().or(Some(ACTION.into())),
                ..finding
            });
        }
    }
    verdict.gates.push(if standing > 0 {
        report(INTEGRITY, Status::Fail, format!("{} to the gates", text::count(standing, "change")))
    } else if !integrity.is_complete {
        deferred(INTEGRITY)
    } else if total > 0 {
        report(INTEGRITY, Status::Pass, format!("{} excused", text::count(total, "change")))
    } else {
        report(INTEGRITY, Status::Pass, "no gate was weakened")
    });
    verdict.notes.extend(integrity.notes);
}

fn comparison(measurement: &Measurement) -> Measured<Integrity> {
    if let Some(obstacle) = &measurement.invalidated {
        return Err(obstacle.clone());
    }
    match &measurement.comparison.integrity {
        Some(outcome) => outcome.clone(),
        None => {
            Err(Unavailable::new("there is no baseline to compare with", "Start the loop again."))
        }
    }
}

fn excuse(finding: &Finding, policy: &Policy) -> Option<&'static str> {
    if policy.allow.iter().any(|kind| finding.code == Some(kind.to_string())) {
        return Some("Allowed");
    }
    let keys = [finding.approval_key(), finding.shown_key()];
    keys.iter().any(|key| policy.approved.contains(key)).then_some("Approved")
}
