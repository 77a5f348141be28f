//! Readers for what other tools write.

pub mod cargo;
pub mod junit;
pub mod lcov;
pub mod libtest;
pub mod pytest;
pub mod python_project;
pub mod scope;
pub mod tags;
mod xml;

/// Why a report cannot be believed. It completes a sentence that starts with the report's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReportError {
    #[error("is cut off")]
    CutOff,
    #[error("is malformed: {0}")]
    Malformed(String),
    #[error("{0}")]
    Refused(String),
}

impl From<std::io::Error> for ReportError {
    fn from(error: std::io::Error) -> Self {
        Self::Refused(format!("cannot be read: {error}"))
    }
}

/// Whether an execution count, in any of the ways that tools write one, is above zero.
fn is_hit(count: &str) -> Option<bool> {
    count.trim().parse::<f64>().ok().map(|count| count > 0.0)
}
