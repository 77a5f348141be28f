//! The fixes that moai-loop applies, and its report on them.

use std::fmt;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// One fix to one file. It is the same step wherever in the file it has moved to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FixStep {
    pub kind: FixKind,
    pub path: Utf8PathBuf,
    pub title: String,
}

/// From the most likely to do harm to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FixKind {
    /// Not safe: applied only on a person's yes.
    Suggested,
    Rule,
    UnusedImport,
    Annotation,
    ImportOrder,
    Layout,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FixReport {
    pub applied: Vec<FixStep>,
    pub undone: Vec<Undone>,
    /// Of what was kept, in the unified format.
    pub diff: String,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    pub step: FixStep,
    pub harm: String,
}

impl fmt::Display for FixStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.title)
    }
}
