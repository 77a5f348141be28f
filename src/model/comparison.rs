//! What comparing the project with an earlier version of it showed.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Diagnostics, Finding, HeldState, Measured, Reading, TestId, Unavailable};

/// What holding a measurement against earlier files showed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    pub integrity: Option<Measured<Integrity>>,
    pub mutation: Option<Measured<Mutation>>,
    pub since: Option<Since>,
    /// The files that differ from the baseline. It is `None` if there is no baseline.
    pub changed: Option<BTreeSet<Utf8PathBuf>>,
    /// The failing tests that the baseline did not declare, and the new files that do not load.
    pub new_tests: BTreeSet<TestId>,
    /// What checking the changed files that every checker had left out showed.
    pub left_out: Vec<Reading<Diagnostics>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Integrity {
    pub findings: Vec<Finding>,
    /// False where the costly checks wait for the other gates to pass.
    pub is_complete: bool,
    pub notes: Vec<String>,
    /// The old tests that have been changed and still pass. They guard a plan's later tasks.
    pub guards: Vec<HeldState>,
}

/// What became of the mutants of the changed lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mutation {
    /// Whether the run waits for the other gates to pass.
    pub is_deferred: bool,
    /// How many made a test fail.
    pub killed: usize,
    /// Those that a test reached, and that no test noticed.
    pub survivors: Vec<Finding>,
    /// How many no test reached, or did not compile.
    pub untested: usize,
    /// How many there was no time for.
    pub out_of_time: usize,
    /// Why the runner gave no result, for each mutant with which it gave none.
    pub obstacles: Vec<Unavailable>,
}

/// What a base commit had already.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Since {
    /// As the user gave it.
    pub name: String,
    pub findings: Measured<Vec<Finding>>,
    pub failures: BTreeSet<TestId>,
    /// The lines that are new or changed.
    pub lines: BTreeMap<Utf8PathBuf, BTreeSet<u32>>,
}

/// A kind of change that a person may permit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Allowance {
    TestChanges,
    Suppressions,
    ConfigChanges,
    OldFailures,
    HollowCode,
    NoChange,
    MissingTests,
}

impl std::fmt::Display for Allowance {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl std::str::FromStr for Allowance {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}
