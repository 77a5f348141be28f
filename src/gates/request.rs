//! What a measurement is asked to do, and what it has to work with.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::languages::{PreparedPackage, Target};
use crate::model::{Diagnostics, Hash, Policy, Reading, TestId, ToolSettings, Tree};
use crate::project::Context;
use crate::tools::checks::CheckRunner;
use crate::tools::diagnose;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MeasureRequest {
    pub policy: Policy,
    pub tool_settings: ToolSettings,
    /// For the commands of gates.
    pub vars: BTreeMap<String, String>,
    pub supplied: Supplied,
    /// Allows it to end at the first sign of failure.
    pub previous_round: Option<PreviousRound>,
    /// Has the checkers look at no more than they must to cover these files.
    pub only: Option<BTreeSet<Utf8PathBuf>>,
    /// Whether nothing that an earlier command left may be used.
    pub is_cold: bool,
}

/// Patterns for reports that are judged in place of a test run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Supplied {
    /// The folder that the patterns start from.
    pub dir: Utf8PathBuf,
    pub tests: Vec<String>,
    pub coverage: Vec<String>,
    /// The fewest files of each kind.
    pub expected: usize,
}

/// What the last round knew.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreviousRound {
    /// The stored listing of its files.
    pub listing: Hash,
    pub failing: Vec<TestId>,
    /// The files whose tests the whole suite runs.
    pub test_files: Vec<Utf8PathBuf>,
    /// Whether it ran only some of the tests.
    pub was_partial: bool,
    /// Files whose changes are not the agent's work.
    pub ignored: BTreeSet<Utf8PathBuf>,
}

/// One pass of the tools over one state of the files.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub cx: &'a Context,
    pub request: &'a MeasureRequest,
    pub tree: &'a Tree,
    pub packages: &'a [PreparedPackage],
    pub checkers: CheckRunner<'a>,
}

impl<'a> Probe<'a> {
    pub fn targets(self) -> impl Iterator<Item = Target<'a>> {
        self.packages
            .iter()
            .map(move |package| package.target(self.cx, self.tree, &self.request.tool_settings))
    }

    pub async fn diagnostics(self) -> Vec<Reading<Diagnostics>> {
        if !self.request.policy.needs_diagnostics() {
            return Vec::new();
        }
        diagnose::all(self.checkers, self.cx, self.tree, self.packages, &self.request.tool_settings)
            .await
    }
}
