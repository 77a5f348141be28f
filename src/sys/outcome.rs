//! How a process ended.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::model::Unavailable;

pub struct Output {
    pub status: ExitStatus,
    /// All of standard output. It is empty after `Command::stream`.
    pub stdout: String,
    /// The end of standard error. After `Command::stream`, it is the end of both streams.
    pub tail: String,
}

impl Output {
    /// For a process that another has waited for.
    pub fn of_wait_status(status: i32, tail: String) -> Self {
        Self { status: ExitStatus::from_raw(status), stdout: String::new(), tail }
    }

    pub fn success(&self) -> bool {
        self.status.success()
    }

    pub fn ending(&self) -> String {
        ending(self.status)
    }

    /// All that was kept of both streams.
    pub fn printed(&self) -> String {
        format!("{}\n{}", self.stdout, self.tail)
    }
}

/// "exited with 1", or "was killed by signal 9".
pub fn ending(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => format!("was killed by signal {signal}"),
        None => format!("exited with {}", status.code().unwrap_or_default()),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error("`{0}` was not found")]
    NotFound(String),
    #[error("`{program}` could not be started: {source}")]
    Start { program: String, source: io::Error },
    #[error("`{program}` did not finish within {seconds} seconds")]
    TimedOut { program: String, seconds: u64, tail: String },
    #[error("`{0}` printed more than 256 MB")]
    Flooded(String),
    #[error("`{0}` asked for a passphrase or an answer, and nobody is at a terminal to give it")]
    WantsTerminal(String),
}

impl From<ProcessError> for Unavailable {
    fn from(error: ProcessError) -> Self {
        let cause = error.to_string();
        match error {
            ProcessError::NotFound(_) => Self::new(cause, "Install it, or put it on PATH."),
            ProcessError::Start { .. } => Self::new(cause, "Install it again."),
            ProcessError::Flooded(_) | ProcessError::WantsTerminal(_) => {
                Self::new(cause, "Run it by hand to see why.")
            }
            ProcessError::TimedOut { tail, .. } => Self::new(
                cause,
                "Find what hangs, or raise `ralph.timeout_seconds` if it is only slow.",
            )
            .with_output(&tail),
        }
    }
}
