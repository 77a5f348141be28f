//! Workflows: the order in which tools are run, files are fixed and loops move on.

pub mod baseline;
pub mod checkpoint;
pub mod commit;
pub mod drive;
pub mod import;
pub mod manager;
pub mod options;
pub mod plan_file;
pub mod round;
pub mod worktree;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::Settings;
use crate::loops::LoopState;
use crate::model::Exit;
use crate::project::{self, SettingsError};
use crate::store::{self, StoreError};

/// The project that a command was pointed at.
#[derive(Clone, Debug)]
pub struct Site {
    pub root: Utf8PathBuf,
    /// The file that `--config` named.
    pub config: Option<Utf8PathBuf>,
}

impl Site {
    pub async fn find(start: &Utf8Path, config: Option<Utf8PathBuf>) -> Self {
        let root = project::find_root(start).await;
        worktree::inhabit(&root);
        Self { root, config }
    }

    /// The project itself, where this is one of its loops' worktrees.
    pub fn home(&self) -> Self {
        Self { root: store::home(&self.root), config: self.config.clone() }
    }

    /// Where a loop works, with the configuration that it started from.
    pub fn of(&self, state: &LoopState) -> Self {
        let root = state
            .spec
            .worktree
            .as_ref()
            .map_or_else(|| store::home(&self.root), |own| own.root.clone());
        Self { root, config: state.spec.config_file.clone() }
    }

    /// A worktree is judged by its project's files, which its agent does not edit.
    pub fn settings(&self) -> Result<Settings, SettingsError> {
        project::settings(&store::home(&self.root), self.config.as_deref())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("{0}")]
    Usage(String),
    #[error("several loops are active. Name one with --loop-id:\n\n{}", crate::render::loops(.0, crate::render::Audience::File))]
    Several(Vec<LoopState>),
    #[error("the measurement is still running")]
    StillMeasuring,
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl EngineError {
    pub fn no_agent(backend: &crate::config::backend::Backend) -> Self {
        let program = backend.command.first().unwrap_or(&backend.name);
        Self::Usage(format!(
            "`{program}` was not found. Install it or put it on PATH, or name another agent"
        ))
    }

    pub fn busy() -> Self {
        Self::Usage(
            "another moai-loop is changing this project's files. Try again when it has ended"
                .into(),
        )
    }

    pub fn for_people(what: &str) -> Self {
        Self::Usage(format!(
            "{what} is a person's to use, and this is a loop's agent. Say why a change is right with `moai-loop justify`, or give up with `moai-loop blocked`"
        ))
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Usage(_)
            | Self::Several(_)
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
