//! Readers for what other tools write.

pub mod agent_memories;
pub mod agent_tasks;
pub mod coverage;
pub mod coverage_json;
pub mod coverage_report;
mod coverage_xml;
pub mod events;
pub mod findings;
pub mod go_profile;
pub mod json_edit;
pub mod junit;
pub mod lcov;
pub mod peer_loops;
pub mod plans;
pub mod settings;
pub mod tags;
pub mod tap;
pub mod test_report;
pub mod xml;

use std::io::{self, BufRead, Read};

const MAX_LINE_BYTES: u64 = 1 << 20;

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
pub fn is_hit(count: &str) -> Option<bool> {
    count.trim().parse::<f64>().ok().map(|count| count > 0.0)
}

impl From<serde_json::Error> for ReportError {
    fn from(error: serde_json::Error) -> Self {
        if error.is_eof() { Self::CutOff } else { Self::Malformed(error.to_string()) }
    }
}

impl ReportError {
    fn malformed_line(line: &str) -> Self {
        Self::Malformed(format!("`{}`", crate::text::plain(&crate::text::clip(line, 60))))
    }
}

/// The start of a report. Only a byte order mark is consumed.
pub fn peek(input: &mut impl BufRead) -> io::Result<String> {
    if input.fill_buf()?.starts_with(crate::text::BOM.as_bytes()) {
        input.consume(crate::text::BOM.len());
    }
    Ok(String::from_utf8_lossy(input.fill_buf()?).trim_start().to_owned())
}

/// Hands over each line, trimmed, with whether it had an ending.
pub fn each_line(
    mut input: impl BufRead,
    mut take: impl FnMut(&str, bool) -> Result<(), ReportError>,
) -> Result<(), ReportError> {
    let mut bytes = Vec::new();
    while input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        let line = bytes.strip_prefix(crate::text::BOM.as_bytes()).unwrap_or(&bytes);
        take(&String::from_utf8_lossy(line.trim_ascii()), bytes.ends_with(b"\n"))?;
        bytes.clear();
    }
    Ok(())
}
