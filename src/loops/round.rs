//! The record of one round.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::Decision;
use crate::model::{AgentRun, Exit, FixReport, Hash, Status, Verdict, gate_names};

/// The record of one round. Guidance, status and reports are views of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    pub number: u32,
    /// The count after this round.
    pub iteration: u32,
    pub at: Timestamp,
    pub decision: Decision,
    pub verdict: Verdict,
    pub before_fixes: Counts,
    pub fixes: FixReport,
    /// The stored listing of the files that were judged.
    pub tree: Hash,
    /// `None` in the first round.
    pub delta: Option<Delta>,
    /// The turn before it, where moai-loop started the agent.
    pub agent: Option<AgentRun>,
    /// What earlier rounds and other loops knew about its failures.
    pub hints: Vec<String>,
}

impl Round {
    /// How many iterations' work it measured.
    pub fn iterations_done(&self) -> u32 {
        self.iteration.saturating_sub(u32::from(self.decision == Decision::Continue))
    }

    pub fn is_last(&self) -> bool {
        self.decision != Decision::Continue
    }

    pub fn exit(&self) -> Exit {
        match &self.decision {
            Decision::End(ending) => ending.exit(),
            Decision::Continue
                if self.verdict.status() == Status::Unknown && !self.verdict.gates.is_empty() =>
            {
                Exit::Unmeasured
            }
            Decision::Continue => Exit::Continue,
        }
    }
}

/// What changed since the round before.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delta {
    pub files: Vec<Utf8PathBuf>,
    pub resolved: usize,
    pub new: usize,
    /// The findings that fail a gate which only one of the two rounds measured.
    pub uncompared: usize,
}

impl Delta {
    /// Only gates that both rounds measured are compared: a finding that went unseen is not
    /// resolved.
    pub fn between(before: &Verdict, after: &Verdict, files: Vec<Utf8PathBuf>) -> Self {
        let is_comparable = |gate: &str| {
            let is_measured = |verdict: &Verdict| match gate {
                gate_names::COVERAGE => false,
                gate_names::TESTS => verdict.tests.is_some() && verdict.is_complete(gate),
                gate_names::WARNINGS => {
                    let has_answered =
                        verdict.is_complete(gate_names::ERRORS) || verdict.is_complete(gate);
                    has_answered && verdict.warnings.is_some()
                }
                _ => verdict.is_complete(gate),
            };
            is_measured(before) && is_measured(after)
        };
        let mut balance: BTreeMap<Hash, isize> = BTreeMap::new();
        let mut uncompared = BTreeSet::new();
        for (verdict, sign) in [(before, -1), (after, 1)] {
            for finding in &verdict.findings {
                let gate = finding.gate.as_str();
                if is_comparable(gate) {
                    *balance.entry(finding.identity()).or_default() += sign;
                } else if gate != gate_names::COVERAGE
                    && verdict.gate(gate).is_some_and(|gate| gate.status == Status::Fail)
                {
                    uncompared.insert(finding.identity());
                }
            }
        }
        let total =
            |sign: isize| balance.values().map(|count| (count * sign).max(0) as usize).sum();
        Self { files, resolved: total(-1), new: total(1), uncompared: uncompared.len() }
    }
}

/// The figures of one round. What was not measured is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub errors: Option<usize>,
    pub warnings: Option<usize>,
    pub tests: Option<crate::model::TestCounts>,
    pub coverage: Option<crate::model::CoverageTotals>,
}

impl From<&Verdict> for Counts {
    fn from(verdict: &Verdict) -> Self {
        Self {
            errors: verdict.errors,
            warnings: verdict.warnings,
            tests: verdict.tests,
            coverage: verdict.coverage,
        }
    }
}

/// A point that a loop's files can go back to.
#[derive(Clone, Debug)]
pub struct CheckpointRecord {
    /// An iteration's number, or `saved-N` for what a restore replaced.
    pub name: String,
    pub at: Timestamp,
    pub checkpoint: Hash,
    /// The loop's integrity baseline at the time.
    pub baseline: Option<Hash>,
    pub figures: String,
}

/// Enough of a round to tell whether a later one repeats it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoundFingerprint {
    pub files: Hash,
    /// The findings of each gate that was measured whole.
    pub findings: BTreeMap<String, Hash>,
    /// Why gates were unknown, where none failed.
    pub obstacles: Vec<String>,
    /// Of the turn's events, the next hat and the plan's tasks.
    pub agenda: Hash,
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::{Finding, GateReport};

    fn verdict(status: Status, messages: &[&str]) -> Verdict {
        let name = gate_names::ERRORS.to_owned();
        let finding =
            |message: &&str| Finding { gate: name.clone(), ..Finding::error("ty", *message) };
        let findings = messages.iter().map(finding).collect();
        let gate = GateReport { name, status, detail: String::new(), obstacles: Vec::new() };
        Verdict { gates: vec![gate], findings, ..Verdict::default() }
    }

    #[rstest]
    #[case(verdict(Status::Fail, &["a", "b"]), verdict(Status::Fail, &["b", "c"]), [1, 1, 0])]
    #[case(verdict(Status::Fail, &["a"]), verdict(Status::Pass, &[]), [1, 0, 0])]
    #[case(verdict(Status::Fail, &["a"]), verdict(Status::Deferred, &[]), [0, 0, 1])]
    #[case(verdict(Status::Deferred, &[]), verdict(Status::Fail, &["a"]), [0, 0, 1])]
    fn a_finding_of_a_deferred_gate_is_neither_resolved_nor_new(
        #[case] before: Verdict,
        #[case] after: Verdict,
        #[case] expected: [usize; 3],
    ) {
        let delta = Delta::between(&before, &after, Vec::new());
        assert_eq!([delta.resolved, delta.new, delta.uncompared], expected);
    }
}
