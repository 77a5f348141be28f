//! A Language Server Protocol client that gets the complete, current diagnostics of a project.
//! It waits for replies and never for a length of time.

mod actions;
mod client;
mod completion;
mod convert;
mod notifications;
mod pool;
mod session;
mod transport;

pub use pool::Servers;
pub use session::Session;

use crate::model::Unavailable;
use crate::sys::process::ProcessError;

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(transparent)]
    Start(#[from] ProcessError),
    #[error("{ending} before it answered")]
    Ended { ending: String, output: String },
    #[error("went silent for {seconds} seconds")]
    Silent { seconds: u64, output: String },
    #[error("did not finish within {0} seconds")]
    TimedOut(u64),
    #[error("broke the protocol: {0}")]
    Protocol(String),
    #[error("refused `{method}`: {message}")]
    Refused { method: String, message: String },
    #[error("cannot use its configuration")]
    Configuration(String),
    #[error(transparent)]
    Other(#[from] Unavailable),
}

impl ServerError {
    pub fn about(self, server: &str) -> Unavailable {
        const REINSTALL: &str = "Run it by hand to see why, or install it again.";
        let cause = format!("{server} {self}");
        match self {
            Self::Start(error) => error.into(),
            Self::Other(obstacle) => obstacle,
            Self::Configuration(complaint) => Unavailable::broken_configuration(server, &complaint),
            Self::Ended { output, .. } => Unavailable::new(cause, REINSTALL).with_output(&output),
            Self::Protocol(_) | Self::Refused { .. } => Unavailable::new(cause, REINSTALL),
            Self::TimedOut(_) => {
                Unavailable::new(cause, "Raise `ralph.timeout_seconds` if it is only slow.")
            }
            Self::Silent { output, .. } => {
                let remedy =
                    "Install it again, or raise `ralph.lsp.timeout_seconds` if it is only slow.";
                Unavailable::new(cause, remedy).with_output(&output)
            }
        }
    }
}
