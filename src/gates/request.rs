//! What a measurement is asked to do, and what it has to work with.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::languages::runner::{Pace, Selection};
use crate::languages::{PreparedPackage, Target};
use crate::model::{Error, Hash, Measurement, Policy, TestId, ToolSettings, Tree};
use crate::project::Context;
use crate::tools::checks::CheckRunner;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MeasureRequest {
    pub policy: Policy,
    pub tool_settings: ToolSettings,
    /// The variables for the commands of gates.
    pub vars: BTreeMap<String, String>,
    pub supplied: Supplied,
    /// If this is given, the measurement may end at the first failure.
    pub previous_round: Option<PreviousRound>,
    /// If this is given, the checkers may leave out every other file.
    pub only: Option<BTreeSet<Utf8PathBuf>>,
    /// If this is given, and a runner can select them, only these tests are run.
    pub only_tests: Option<Selection>,
    /// The data files that the tools are known to write as they run.
    pub known_outputs: BTreeSet<Utf8PathBuf>,
    /// Whether caches, servers and the daemon must all be left unused.
    pub is_cold: bool,
}

impl MeasureRequest {
    /// Whether the tests must be run, because no supplied report answers for the gates.
    pub fn needs_test_run(&self) -> bool {
        self.supplied.tests.is_empty() && (self.policy.tests || self.needs_coverage_run())
    }

    pub fn needs_coverage_run(&self) -> bool {
        self.policy.coverage.is_some() && self.supplied.coverage.is_empty()
    }

    /// Whether the checkers must finish before the tests start. A project's own commands for the two
    /// may write the same files, as `make` and `make check` do.
    pub fn must_take_turns(&self) -> bool {
        let settings = &self.tool_settings;
        settings.tests.is_some() && settings.own_tools.values().any(|tool| tool.server.is_none())
    }

    /// Whether the built-in runners run them, and not a command of the project's own.
    pub fn needs_runners(&self) -> bool {
        self.needs_test_run() && self.tool_settings.tests.is_none()
    }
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
    /// The stored listing of the last round that ran tests.
    pub tested_listing: Hash,
    pub failing: Vec<TestId>,
    /// Where its checkers found what failed a gate.
    pub faults: BTreeSet<Fault>,
    /// The stored snapshot whose findings are the old ones.
    pub baseline: Option<Hash>,
    /// The files whose tests the whole suite runs.
    pub test_files: Vec<Utf8PathBuf>,
    /// Whether it ran only some of the tests.
    pub was_partial: bool,
    /// Files whose changes are not the agent's work.
    pub ignored: BTreeSet<Utf8PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fault {
    pub tool: String,
    pub path: Option<Utf8PathBuf>,
}

/// One pass of the tools over one state of the files.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub cx: &'a Context,
    pub request: &'a MeasureRequest,
    pub tree: &'a Tree,
    pub packages: &'a [PreparedPackage],
    pub checkers: CheckRunner<'a>,
    pub pace: Pace,
}

impl<'a> Probe<'a> {
    pub fn targets(self) -> impl Iterator<Item = Target<'a>> {
        self.packages
            .iter()
            .map(move |package| package.target(self.cx, self.tree, &self.request.tool_settings))
    }

    /// A digest of the tools and dependencies that are installed for all the packages.
    pub fn installed(self) -> Hash {
        Hash::of_parts(self.targets().map(|target| target.installed.0))
    }
}

/// Measures a project, in this process or through its daemon.
#[async_trait(?Send)]
pub trait Measurer {
    async fn measure(&self, cx: &Context, request: &MeasureRequest) -> Result<Measurement, Error>;
}
