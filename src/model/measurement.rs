//! What the tools reported, before any gate has judged it.

use super::{Measured, Unavailable};
use camino::Utf8Path;
use std::collections::BTreeSet;
use std::rc::Rc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Coverage, Finding, TestCase, TestRun, Tree};

/// What the tools said about one tree. A list is empty when no tool was asked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub tree: Rc<Tree>,
    pub diagnostics: Vec<Reading<Diagnostics>>,
    pub tests: Vec<Reading<TestRun>>,
    pub coverage: Vec<Reading<Coverage>>,
    /// Each reading's `tool` is the name of its gate.
    pub commands: Vec<Reading<CommandRun>>,
    /// Why none of the readings can be believed, if that is so.
    pub invalidated: Option<Unavailable>,
    /// Whether the test results were read from reports made elsewhere.
    pub has_supplied_tests: bool,
    pub has_supplied_coverage: bool,
    /// Whether it ended at a failure, ahead of some or all of the tests and all that follows them.
    pub is_partial: bool,
    /// The data files that changed while the tools ran, such as a report that the tests write.
    pub tool_outputs: BTreeSet<Utf8PathBuf>,
    pub comparison: super::Comparison,
}

impl Measurement {
    /// Adds the readings that were made at the same time as this one's.
    pub fn merge(mut self, other: Self) -> Self {
        self.diagnostics.extend(other.diagnostics);
        self.tests.extend(other.tests);
        self.coverage.extend(other.coverage);
        self.commands.extend(other.commands);
        self
    }

    /// All that the checkers found, before any gate has had a say.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.diagnostics
            .iter()
            .flat_map(|reading| &reading.outcome)
            .flat_map(|found| &found.findings)
    }

    pub fn cases(&self) -> impl Iterator<Item = &TestCase> {
        self.tests.iter().flat_map(|reading| &reading.outcome).flat_map(|run| &run.cases)
    }
}

/// What one tool said about one package.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading<T> {
    pub tool: String,
    pub package: Utf8PathBuf,
    pub outcome: Measured<T>,
}

impl<T> Reading<T> {
    /// A reading that is about the whole tree.
    pub fn whole(tool: &str, outcome: Measured<T>) -> Self {
        Self { tool: tool.to_owned(), package: Utf8PathBuf::new(), outcome }
    }

    pub fn new(tool: &str, package: &Utf8Path, outcome: Measured<T>) -> Self {
        Self { tool: tool.to_owned(), package: package.to_owned(), outcome }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    pub findings: Vec<Finding>,
    /// The files that the tool looked at.
    pub checked: BTreeSet<Utf8PathBuf>,
    /// Whether the tool stopped at an error, so that `checked` is only what it would have read.
    pub has_stopped_early: bool,
    /// For a server, what showed that the findings were complete.
    pub evidence: Option<String>,
    pub notes: Vec<String>,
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
