//! What stands in for a result that could not be measured.

use serde::{Deserialize, Serialize};

pub type Measured<T> = Result<T, Unavailable>;

/// Why something could not be measured. It cannot be turned into a count, so it can never pass for
/// zero.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Unavailable {
    /// The same words whenever the cause is the same.
    pub cause: String,
    pub remedy: String,
    /// What the tool printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl Unavailable {
    pub const KEEP_PROCESS_ALIVE: &str =
        "Keep the test, and the code under it, from ending the process.";
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into(), output: None }
    }

    pub fn broken_configuration(tool: &str, complaint: &str) -> Self {
        Self::new(format!("{tool} cannot use its configuration"), "Repair the file that it names.")
            .with_output(complaint)
    }

    /// `remedy` is the start of a sentence.
    pub fn unchecked_change(path: &camino::Utf8Path, remedy: &str) -> Self {
        Self::new(
            format!("{path} has changed, and nothing could check it"),
            format!("{remedy}, or list it under `ralph.exclude`."),
        )
    }

    pub fn needs_whole_run() -> Self {
        Self::new("coverage needs a whole test run", "Repair the test run first.")
    }

    pub fn ended_early(test: &str) -> Self {
        Self::new(
            format!("{test} ended the process with 0 before its result was known"),
            Self::KEEP_PROCESS_ALIVE,
        )
    }

    pub fn with_output(self, output: &str) -> Self {
        let output = crate::text::excerpt(output);
        Self { output: crate::text::non_empty(&output), ..self }
    }
}

impl From<std::io::Error> for Unavailable {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string(), "Check the file's permissions and the free space on the disk.")
    }
}
