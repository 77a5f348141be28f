//! MoAI's state file. It mirrors the newest loop, and people steer that loop by editing it.

use camino::Utf8PathBuf;
use serde::Serialize;
use serde_json::Value;

use crate::loops::LoopState;
use crate::text;

#[derive(Clone, Debug, Default, Serialize)]
pub struct MoaiStateFile {
    pub active: bool,
    pub iteration: u32,
    pub max_iterations: Option<u32>,
    last_error_count: Option<usize>,
    last_warning_count: Option<usize>,
    files_modified: Vec<Utf8PathBuf>,
    pub start_time: Option<f64>,
    completion_reason: Option<String>,
    pub loop_id: Option<String>,
}

/// What someone else did to the file.
pub enum StateFileEdit {
    /// Deleted it, or switched it off, while it showed this loop.
    Cancels { id: String, how: &'static str },
    /// Wrote one that is active.
    Starts(MoaiStateFile),
}

impl MoaiStateFile {
    pub fn of(state: &LoopState) -> Self {
        Self {
            active: state.is_active(),
            iteration: state.progress.iteration,
            max_iterations: Some(state.spec.max_iterations),
            last_error_count: state.progress.last.and_then(|tally| tally.errors),
            last_warning_count: state.progress.last.and_then(|tally| tally.warnings),
            files_modified: state.progress.files_modified.clone(),
            start_time: Some(state.progress.started.as_millisecond() as f64 / 1000.0),
            completion_reason: state.reason(),
            loop_id: Some(state.id.clone()),
        }
    }

    /// Reads what a person may have typed. Only `active` is needed.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let file: Value = serde_json::from_str(&crate::text::decode(bytes)).ok()?;
        let word = |key: &str| Some(file.get(key)?.to_string().trim_matches('"').to_owned());
        let count =
            |key: &str| Some(word(key)?.parse::<f64>().ok().filter(|count| *count >= 0.0)? as u32);
        Some(Self {
            active: text::boolean(&word("active")?)?,
            iteration: count("iteration").unwrap_or(0),
            max_iterations: count("max_iterations"),
            start_time: file["start_time"].as_f64().filter(|seconds| *seconds > 0.0),
            loop_id: file["loop_id"].as_str().map(str::to_owned),
            ..Self::default()
        })
    }
}
