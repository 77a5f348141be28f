//! How good one iteration's files were, against another's.

use super::Plan;
use crate::model::{Status, Verdict, gate_names};

/// Less is better, and each field outweighs those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub is_doubtful: bool,
    pub tasks_left: usize,
    pub errors: usize,
    pub failing_tests: usize,
    pub gates_not_passed: usize,
    pub warnings: usize,
    pub uncovered_lines: u64,
}

/// The iteration that a loop would rather have ended with.
#[derive(Clone, Debug, PartialEq)]
pub struct Best {
    pub iteration: u32,
    pub rank: Rank,
    pub figures: String,
}

impl Rank {
    /// What could not be measured counts as the worst that it could be. What was only deferred
    /// counts as the best, so that nobody is told to go back on a guess.
    pub fn of(verdict: &Verdict, plan: Option<&Plan>) -> Self {
        let status = |name| verdict.gate(name).map_or(Status::Off, |gate| gate.status);
        let gated = |name, count: Option<usize>| match status(name) {
            Status::Off | Status::Deferred => 0,
            _ => count.unwrap_or(usize::MAX),
        };
        let failed = verdict.tests.filter(|tests| tests.total > 0).map(|tests| tests.failed);
        let is_short = |status: &Status| matches!(status, Status::Fail | Status::Unknown);
        Self {
            is_doubtful: status(gate_names::INTEGRITY) == Status::Fail
                || verdict.status() == Status::Unknown,
            tasks_left: plan.map_or(0, |plan| plan.remaining().count()),
            errors: gated(gate_names::ERRORS, verdict.errors),
            failing_tests: gated(gate_names::TESTS, failed),
            gates_not_passed: verdict.gates.iter().map(|gate| gate.status).filter(is_short).count(),
            warnings: gated(gate_names::WARNINGS, verdict.warnings),
            uncovered_lines: verdict.coverage.map_or(0, |lines| lines.total - lines.covered),
        }
    }
}
