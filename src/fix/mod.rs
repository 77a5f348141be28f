//! Fixes as data: which are safe, what they make of a file, and whether they did harm.

mod apply;
mod draft;
mod format;
mod harm;
mod modules;
mod offers;
mod propose;
mod safety;

use std::fmt;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use apply::{FixOptions, autofix, preview, proposal};
pub use draft::Draft;
pub use harm::harm;
pub use modules::Modules;
pub use offers::{CheckedFile, is_plain_annotation, offers};
pub use safety::{is_safe_removal, is_test_data, tidy_whitespace};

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

pub fn diff(path: &camino::Utf8Path, before: &str, after: &str) -> String {
    let mut config = similar::TextDiff::configure();
    let diff = config.timeout(std::time::Duration::from_secs(2)).diff_lines(before, after);
    diff.unified_diff()
        .context_radius(2)
        .header(&format!("a/{path}"), &format!("b/{path}"))
        .to_string()
}
