//! The lines of a report that give the gates' figures.

use super::Audience;
use crate::model::{CheckReport, GateReport, Status, Verdict, gate_names};
use crate::text;

const FILES_NAMED: usize = 5;

pub fn all(verdict: &Verdict, audience: Audience) -> Vec<String> {
    let mut lines: Vec<String> =
        verdict.gates.iter().filter_map(|gate| gate_line(verdict, gate, audience)).collect();
    if verdict.advice > 0 {
        lines.push(format!(
            "Advice, which no gate counts: {}",
            text::count(verdict.advice, "finding")
        ));
    }
    let off: Vec<&str> = verdict
        .gates
        .iter()
        .filter(|gate| {
            gate.status == Status::Off && gate.detail != crate::model::GateReport::NOTHING_TO_RUN
        })
        .map(|gate| &*gate.name)
        .collect();
    if !off.is_empty() {
        lines.push(format!("Gates off: {}", off.join(", ")));
    }
    if !verdict.tools.is_empty() {
        lines.push(format!("Measured with: {}", text::list(&verdict.tools, 12)));
    }
    if !verdict.unchecked.is_empty() {
        lines
            .push(format!("No checker looked at: {}", text::list(&verdict.unchecked, FILES_NAMED)));
    }
    if !verdict.set_aside.is_empty() {
        lines.push(format!(
            "Vendored, generated or excluded: {}",
            text::list(&verdict.set_aside, 3)
        ));
    }
    lines
}

/// A line for each of the project's own checks that no gate runs.
pub fn not_run(verdict: &Verdict, audience: Audience) -> Vec<String> {
    const SHOWN_TO_AGENT: usize = 3;
    let mut lines = Vec::new();
    for check in &verdict.checks {
        if let Some(reason) = check.reason.strip_prefix(CheckReport::NOT_RUN) {
            lines.push(
                text::clip(&format!("{} ({}): {reason}", check.name, check.origin), 400)
                    .into_owned(),
            );
        }
    }
    if audience == Audience::Agent && lines.len() > SHOWN_TO_AGENT {
        let more = lines.split_off(SHOWN_TO_AGENT).len();
        lines.push(format!("and {more} more, which `moai-loop doctor` lists"));
    }
    lines
}

/// The gates that are on, in one line.
pub fn figures(verdict: &Verdict) -> String {
    let on =
        verdict.gates.iter().filter(|gate| !matches!(gate.status, Status::Off | Status::Deferred));
    let telling =
        on.filter(|gate| gate.name != gate_names::INTEGRITY || gate.status != Status::Pass);
    let lines: Vec<String> =
        telling.filter_map(|gate| gate_line(verdict, gate, Audience::File)).collect();
    if lines.is_empty() { "nothing was measured".into() } else { lines.join("; ") }
}

fn gate_line(verdict: &Verdict, gate: &GateReport, audience: Audience) -> Option<String> {
    let (label, figure) = match gate.name.as_str() {
        gate_names::ERRORS => ("Errors", verdict.errors.map(|errors| errors.to_string())),
        gate_names::WARNINGS => ("Warnings", verdict.warnings.map(|warnings| warnings.to_string())),
        gate_names::TESTS if gate.status == Status::Off => {
            ("Tests", verdict.tests.map(|counts| counts.to_string()))
        }
        gate_names::TESTS => {
            ("Tests", gate.detail.split(". ").next().map(|summary| text::clip(summary, 200).into()))
        }
        gate_names::COVERAGE if gate.status == Status::Off => {
            ("Coverage", verdict.coverage.map(|totals| totals.percent().to_string()))
        }
        gate_names::COVERAGE => ("Coverage", None),
        gate_names::INTEGRITY => ("Integrity", None),
        gate_names::CHECKS if !gate.detail.starts_with('`') => ("Checks", None),
        gate_names::MUTATION if !gate.detail.starts_with('`') => ("Mutation", None),
        name => (name, None),
    };
    let figure = match (gate.status, figure) {
        (Status::Unknown, _) => "unknown".to_owned(),
        (Status::Deferred, _) => "deferred".to_owned(),
        (Status::Off, figure) => figure?,
        (_, Some(figure)) if !gate.obstacles.is_empty() => {
            format!("{figure}, of what could be measured")
        }
        (_, Some(figure)) => figure,
        (_, None) => text::clip(&gate.detail, 200).into_owned(),
    };
    Some(format!("{label}: {}", audience.by_status(gate.status, &figure)))
}
