//! What measuring a loop's baseline showed.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;

use super::{Hash, TestId, TestStatus};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BaselineResults {
    pub tests: BTreeMap<TestId, BaselineTest>,
    /// Whether every test file could be built and loaded.
    pub is_complete: bool,
    /// The files that a checker looked at.
    pub checked: BTreeSet<Utf8PathBuf>,
    /// The files that coverage counted.
    pub counted: BTreeSet<Utf8PathBuf>,
    /// The checkers that ran.
    pub tools: BTreeSet<String>,
    pub tools_with_findings: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BaselineTest {
    pub status: TestStatus,
    pub path: Option<Utf8PathBuf>,
    /// For a test that was written during the loop: the hash of its code when it failed.
    pub body: Option<Hash>,
}
