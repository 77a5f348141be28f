//! The results of a test run.

use super::{TestId, TestKind};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// What one runner reported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    pub cases: Vec<TestCase>,
    /// A failure of the run that no case accounts for.
    pub fault: Option<RunFault>,
    /// Whether the runner has no report to give, so that its exit code is all the evidence.
    #[serde(default)]
    pub is_by_exit_code: bool,
    /// Whether the runner was let stop at a failure, and did so ahead of other tests.
    #[serde(default)]
    pub has_stopped_early: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunFault {
    pub message: String,
    pub output: String,
    pub rerun: Option<String>,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FaultKind {
    /// The code did not compile, which a checker will have said better.
    Build,
    /// The runner found no tests, and takes that for a failure.
    NoTests,
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestCase {
    pub id: TestId,
    pub status: TestStatus,
    /// Where it failed, else where it is defined.
    pub path: Option<Utf8PathBuf>,
    pub line: Option<u32>,
    pub message: Option<String>,
    pub output: Option<String>,
    pub rerun: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    /// Passed after failing in the same run.
    Flaky,
    #[default]
    Failed,
    /// Skipped, or failed as it was expected to.
    Skipped,
}

impl RunFault {
    pub fn new(message: impl Into<String>, output: &str) -> Self {
        Self {
            message: message.into(),
            output: crate::text::excerpt(output),
            rerun: None,
            kind: FaultKind::Other,
        }
    }
}

impl TestCase {
    pub fn new(id: impl Into<TestId>, status: TestStatus) -> Self {
        Self { id: id.into(), status, ..Self::default() }
    }

    /// Whether this stands for a file that could not be loaded.
    pub fn is_load_failure(&self) -> bool {
        self.status == TestStatus::Failed && self.id.kind == TestKind::File
    }
}

impl TestRun {
    pub fn has_failed_case(&self) -> bool {
        self.cases.iter().any(|case| case.status == TestStatus::Failed)
    }
}

/// Makes the ids unique by numbering the tests that share a title, in the order given.
pub fn number_namesakes<'a>(cases: impl IntoIterator<Item = &'a mut TestCase>) {
    let mut ids: Vec<&mut TestId> = cases.into_iter().map(|case| &mut case.id).collect();
    // The sort is stable, so namesakes keep their order.
    ids.sort_by(|one, other| one.title.cmp(&other.title));
    for namesakes in ids.chunk_by_mut(|one, other| one.title == other.title) {
        for (before, id) in (0..).zip(namesakes) {
            id.namesakes_before = before;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// These are counted under `passed` too.
    pub flaky: usize,
}

impl TestCounts {
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a TestCase>) -> Self {
        let mut counts = Self::default();
        for case in cases {
            counts.total += 1;
            match case.status {
                TestStatus::Passed | TestStatus::Flaky => counts.passed += 1,
                TestStatus::Failed => counts.failed += 1,
                TestStatus::Skipped => counts.skipped += 1,
            }
            counts.flaky += usize::from(case.status == TestStatus::Flaky);
        }
        counts
    }
}

impl std::fmt::Display for TestCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{} passing", self.passed, self.total)?;
        let extras = [(self.failed, "failing"), (self.skipped, "skipped"), (self.flaky, "flaky")];
        extras
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}
