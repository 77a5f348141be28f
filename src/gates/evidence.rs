//! Turns readings into a gate's status. Silence never passes a gate.

use crate::config::catalog::Advice;
use crate::model::{Finding, GateReport, Measurement, Reading, Status, Unavailable};
use crate::text;

/// One kind of reading, split into what was measured and what stood in the way.
pub struct Evidence<'a, T> {
    pub measured: Vec<(&'a Reading<T>, &'a T)>,
    pub obstacles: Vec<Unavailable>,
}

impl<'a, T> Evidence<'a, T> {
    /// Having no readings at all is an obstacle too.
    pub fn of(
        readings: impl IntoIterator<Item = &'a Reading<T>>,
        measurement: &Measurement,
    ) -> Self {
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

    pub fn is_complete(&self) -> bool {
        self.obstacles.is_empty()
    }

    pub fn tools(&self) -> impl Iterator<Item = String> {
        self.measured.iter().map(|(reading, _)| reading.tool.clone())
    }

    /// Part of the evidence can fail a gate, but only all of it can pass one.
    pub fn report(
        &self,
        name: &str,
        is_enabled: bool,
        has_failed: bool,
        detail: String,
    ) -> GateReport {
        if !is_enabled {
            return off(name);
        }
        if !has_failed && !self.is_complete() {
            return unknown(name, &self.obstacles);
        }
        let status = if has_failed { Status::Fail } else { Status::Pass };
        GateReport { obstacles: self.obstacles.clone(), ..report(name, status, detail) }
    }
}

pub fn report(name: &str, status: Status, detail: impl Into<String>) -> GateReport {
    GateReport { name: name.into(), status, detail: detail.into(), obstacles: Vec::new() }
}

pub fn off(name: &str) -> GateReport {
    report(name, Status::Off, "off")
}

pub fn deferred(name: &str) -> GateReport {
    report(name, Status::Deferred, "deferred until the failures above are mended")
}

pub fn unknown(name: &str, obstacles: &[Unavailable]) -> GateReport {
    let explained: Vec<String> =
        obstacles.iter().map(|obstacle| format!("{obstacle}. {}", obstacle.remedy)).collect();
    GateReport {
        obstacles: obstacles.to_vec(),
        ..report(name, Status::Unknown, explained.join(" "))
    }
}

pub fn finding(gate: &str, source: &str, message: impl Into<String>, action: &str) -> Finding {
    Finding { gate: gate.into(), action: Some(action.into()), ..Finding::error(source, message) }
}

/// A tool's finding as a gate lists it. The action is the tool's own, or else comes from the table.
pub fn with_action(gate: &str, finding: Finding) -> Finding {
    let action = match (&finding.action, Advice::find(finding.code.as_deref())) {
        (Some(own), _) => text::sentence(own),
        (None, Some((_, advice))) => advice.action.clone(),
        (None, None) => "Change the code so that this no longer holds.".to_owned(),
    };
    Finding { gate: gate.into(), action: Some(action), ..finding }
}
