//! Workflows: the order in which tools are run, files are fixed and loops move on.

pub mod autofix;
mod baseline;
mod check;
mod commit;
mod compare;
mod diagnose;
mod doctor;
pub mod drive;
pub mod install;
pub mod lifecycle;
mod likeliest;
mod measure;
mod plan;
mod probe;
mod propose;
pub mod round;
mod testing;
pub mod turns;
pub mod wishes;
mod workbench;

use camino::{Utf8Path, Utf8PathBuf};

pub use check::{check, find_base};
pub use doctor::examine;
pub use measure::{Local, Measurer, Request, Supplied, refuse_reentry};
pub use testing::{refuse_unknown_commands, unknown_program};

use crate::config::Settings;
use crate::model::Exit;
use crate::project::{self, SettingsError};
use crate::store::StoreError;

/// The project that a command was pointed at.
#[derive(Clone, Debug)]
pub struct Site {
    pub root: Utf8PathBuf,
    /// The file that `--config` named.
    pub config: Option<Utf8PathBuf>,
}

impl Site {
    pub async fn find(start: &Utf8Path, config: Option<Utf8PathBuf>) -> Self {
        Self { root: project::find_root(start).await, config }
    }

    pub fn settings(&self) -> Result<Settings, SettingsError> {
        project::settings(&self.root, self.config.as_deref())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("{0}")]
    Usage(String),
    #[error("the measurement is still running")]
    StillMeasuring,
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl EngineError {
    pub fn for_people(what: &str) -> Self {
        Self::Usage(format!(
            "{what} is a person's to use, and this is a loop's agent. Say why a change is right with `moai-loop justify`, or give up with `moai-loop blocked`"
        ))
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Usage(_)
            | Self::Settings(_)
            | Self::Store(StoreError::TooNew { .. } | StoreError::InTheWay(_)) => Exit::Usage,
            Self::Store(StoreError::Io(_)) | Self::StillMeasuring => Exit::Unmeasured,
        }
    }
}

impl From<std::io::Error> for EngineError {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.into())
    }
}
