//! What one tool said.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Finding, Measured};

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
