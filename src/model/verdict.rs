//! What the gates concluded from a measurement.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{CoverageTotals, Exit, Finding, TestCounts, Unavailable};

/// What the gates concluded. A figure that was not measured is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub gates: Vec<GateReport>,
    pub errors: Option<usize>,
    pub warnings: Option<usize>,
    pub tests: Option<TestCounts>,
    pub coverage: Option<CoverageTotals>,
    /// Causes come before their effects.
    pub findings: Vec<Finding>,
    /// The first and last line of each run of uncovered lines, whether or not the gate passes.
    #[serde(default)]
    pub uncovered: BTreeMap<Utf8PathBuf, Vec<(u32, u32)>>,
    /// The tools that gave a result.
    pub tools: Vec<String>,
    /// Code that no checker looked at.
    pub unchecked: Vec<Utf8PathBuf>,
    /// Code that is vendored, generated or excluded.
    pub set_aside: Vec<Utf8PathBuf>,
    /// How many findings were too many to keep.
    pub left_out: usize,
    /// What was allowed, approved, or older than the base.
    pub excused: Vec<String>,
    /// Whether only the tests likeliest to fail were run, or none.
    pub is_partial: bool,
    pub notes: Vec<String>,
    /// Each of the project's own checks that was found.
    #[serde(default)]
    pub checks: Vec<CheckReport>,
    /// How many findings are only the advice of a checker that the project never chose.
    #[serde(default)]
    pub advice: usize,
    /// What fails on purpose and was not counted. It is not stored.
    #[serde(skip)]
    pub pending: super::PendingTests,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateReport {
    pub name: String,
    pub status: Status,
    pub detail: String,
    /// What could not be measured for this gate. A failing gate may have some too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<Unavailable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pass,
    Fail,
    Unknown,
    Off,
    /// Not finished, because another gate had already failed.
    Deferred,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Verdict {
    /// Applies `change` to each text that came from the project or its tools.
    pub fn rewrite(&mut self, change: &impl Fn(&mut String)) {
        self.findings.iter_mut().for_each(|finding| finding.rewrite(change));
        self.notes.iter_mut().chain(&mut self.excused).for_each(change);
        for check in &mut self.checks {
            change(&mut check.name);
            change(&mut check.reason);
        }
        for gate in &mut self.gates {
            change(&mut gate.detail);
            for Unavailable { cause, remedy, output } in &mut gate.obstacles {
                [cause, remedy].into_iter().chain(output).for_each(change);
            }
        }
    }

    /// A pass needs an enabled gate, and every enabled gate to pass.
    pub fn status(&self) -> Status {
        let mut enabled = self.gates.iter().filter(|gate| gate.status != Status::Off).peekable();
        if self.gates.iter().any(|gate| gate.status == Status::Fail) {
            Status::Fail
        } else if enabled.peek().is_some() && enabled.all(|gate| gate.status == Status::Pass) {
            Status::Pass
        } else {
            Status::Unknown
        }
    }

    pub fn exit(&self) -> Exit {
        match self.status() {
            Status::Pass => Exit::Complete,
            Status::Fail => Exit::Continue,
            _ => Exit::Unmeasured,
        }
    }

    pub fn gate(&self, name: &str) -> Option<&GateReport> {
        self.gates.iter().find(|gate| gate.name == name)
    }

    /// Whether the gate is on, and all of it was measured.
    pub fn is_complete(&self, name: &str) -> bool {
        self.gate(name).is_some_and(|gate| {
            matches!(gate.status, Status::Pass | Status::Fail) && gate.obstacles.is_empty()
        })
    }

    /// Each obstacle once, however many gates it affects.
    pub fn obstacles(&self) -> Vec<&Unavailable> {
        let mut distinct: Vec<&Unavailable> = Vec::new();
        for obstacle in self.gates.iter().flat_map(|gate| &gate.obstacles) {
            if distinct.iter().all(|seen| seen.cause != obstacle.cause) {
                distinct.push(obstacle);
            }
        }
        distinct
    }
}

/// What a verdict says about one check. One that was not run has the status `Off`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckReport {
    pub name: String,
    pub origin: String,
    pub status: Status,
    pub reason: String,
}

impl CheckReport {
    /// How the reason starts if no gate would run the check.
    pub const NOT_RUN: &str = "not run: ";
}

impl GateReport {
    /// The detail of a gate that is off only because the project has nothing for it.
    pub const NOTHING_TO_RUN: &str = "the project has no check to run";
}
