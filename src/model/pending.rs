//! The tests that a plan's task has written to fail, until a later task makes them pass.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::TestId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PendingTests {
    pub tests: BTreeSet<TestId>,
    /// The files that hold them. A checker may find fault there with code that does not exist yet.
    pub files: BTreeSet<Utf8PathBuf>,
    /// Whether the tests that are new since the baseline count among them.
    pub takes_new: bool,
}

impl PendingTests {
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.files.is_empty() && !self.takes_new
    }
}
