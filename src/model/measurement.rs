//! What the tools reported, before any gate has judged it.

use std::collections::BTreeSet;
use std::rc::Rc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{
    Coverage, Diagnostics, Finding, Hash, Measured, OwnCheck, Reading, TestCase, TestRun, Tree,
    Unavailable,
};

/// What the tools said about one tree. A list is empty when no tool was asked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub tree: Rc<Tree>,
    pub diagnostics: Vec<Reading<Diagnostics>>,
    pub tests: Vec<Reading<TestRun>>,
    pub coverage: Vec<Reading<Coverage>>,
    /// How long the tests took, with their build.
    pub test_time: std::time::Duration,
    /// Each reading's `tool` is the name of its gate.
    pub commands: Vec<Reading<CommandRun>>,
    /// The checks that the project has written down for itself.
    pub own_checks: Vec<OwnCheck>,
    /// What those of them found that ran as commands. Each reading's `tool` is the check's name.
    pub check_runs: Vec<Reading<Diagnostics>>,
    /// Why none of the readings can be believed, if that is so.
    pub invalidated: Option<Unavailable>,
    /// Whether the test results were read from reports made elsewhere.
    pub has_supplied_tests: bool,
    pub has_supplied_coverage: bool,
    /// Whether it ended at a failure, ahead of some or all of the tests and all that follows them.
    pub is_partial: bool,
    /// Whether the checkers looked only at the files that were likeliest to have findings.
    pub has_partial_checks: bool,
    /// A digest of the tools and dependencies that were installed.
    pub installed: Hash,
    /// The data files that changed while the tools ran, such as a report that the tests write.
    pub tool_outputs: BTreeSet<Utf8PathBuf>,
    pub comparison: super::Comparison,
}

impl Measurement {
    /// Adds the readings that were made at the same time as this one's.
    pub fn merge(mut self, other: Self) -> Self {
        self.diagnostics.extend(other.diagnostics);
        self.tests.extend(other.tests);
        self.test_time += other.test_time;
        self.coverage.extend(other.coverage);
        self.commands.extend(other.commands);
        self.own_checks.extend(other.own_checks);
        self.check_runs.extend(other.check_runs);
        self
    }

    /// What the checkers and the project's own checks said.
    pub fn checker_readings(&self) -> impl Iterator<Item = &Reading<Diagnostics>> {
        self.diagnostics.iter().chain(&self.check_runs)
    }

    pub fn checker_results_mut(&mut self) -> impl Iterator<Item = &mut Diagnostics> {
        let readings = self.diagnostics.iter_mut().chain(&mut self.check_runs);
        readings.flat_map(|reading| &mut reading.outcome)
    }

    /// All that they found, before any gate has had a say.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.checker_readings()
            .flat_map(|reading| &reading.outcome)
            .flat_map(|found| &found.findings)
    }

    pub fn findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.checker_results_mut().flat_map(|found| &mut found.findings)
    }

    /// Whether tests were run here, and not only read from supplied reports.
    pub fn has_run_tests(&self) -> bool {
        !self.tests.is_empty() && !self.has_supplied_tests
    }

    /// What kept a runner from giving its results, if anything did.
    pub fn obstacle_to_tests(&self) -> Option<&Unavailable> {
        self.tests.iter().find_map(|reading| reading.outcome.as_ref().err())
    }

    pub fn cases(&self) -> impl Iterator<Item = &TestCase> {
        self.tests.iter().flat_map(|reading| &reading.outcome).flat_map(|run| &run.cases)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub success: bool,
    /// "exited with 1", or the like.
    pub ending: String,
    pub output: String,
}

/// What `doctor` found out about one tool.
pub struct ToolStatus {
    pub package: String,
    pub gate: &'static str,
    pub tool: String,
    pub version: Option<String>,
    pub outcome: Measured<String>,
}

impl ToolStatus {
    /// Stands for the package of an agent client.
    pub const CLIENTS: &str = "agent clients";
}
