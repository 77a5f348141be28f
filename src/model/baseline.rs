//! What measuring a loop's baseline showed.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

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
    pub errors: Vec<KnownError>,
    /// Later states of the files that the work is held against too.
    pub held: Vec<HeldState>,
}

/// An error that a checker reported in some state of the files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownError {
    pub path: Utf8PathBuf,
    pub line: u32,
    pub message: String,
}

/// A state of the files in which something failed that had not failed before, or whose tests an
/// earlier task of a plan has changed since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldState {
    /// The stored snapshot.
    pub listing: Hash,
    /// These must pass as they were written then.
    pub tests: BTreeSet<TestId>,
    pub have_tests_failed: bool,
    pub errors: Vec<KnownError>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BaselineTest {
    pub status: TestStatus,
    pub path: Option<Utf8PathBuf>,
    /// For a test that was written during the loop: the hash of its code when it failed.
    pub body: Option<Hash>,
}
