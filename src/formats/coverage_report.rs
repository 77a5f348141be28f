//! What every reader of coverage reports returns.

use super::ReportError;
use crate::model::Coverage;
use camino::Utf8PathBuf;

/// Paths are as the report wrote them.
#[derive(Debug, Default)]
pub struct Report {
    pub coverage: Coverage,
    /// Folders that its paths may start from.
    pub roots: Vec<Utf8PathBuf>,
}

pub fn not_coverage() -> ReportError {
    ReportError::Refused(
        "is not LCOV, Cobertura, JaCoCo, Clover, a Go profile, or Istanbul's or coverage.py's JSON"
            .into(),
    )
}
