//! Why a command could not do its job.

use std::{fmt, io};

use super::Exit;

/// An error says what went wrong and what to do about it. Each part is a sentence without its full
/// stop.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{cause}. {remedy}")]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub remedy: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ErrorKind {
    /// The command line asks for something that makes no sense.
    Usage,
    /// A file that a person wrote cannot be used as it is.
    Configuration,
    NotFound,
    /// The command could mean any of these loops.
    AmbiguousLoop(Vec<LoopSummary>),
    /// Another process or loop is in the way.
    Busy,
    /// A loop's agent asked for something that only a person may.
    NotPermitted,
    Git,
    /// An agent did not do what it was started for.
    Agent,
    /// A file could not be read or written.
    Storage,
    /// A later release stored the file.
    NewerFormat,
    /// A hook's deadline came before its measurement ended.
    StillMeasuring,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoopSummary {
    pub id: String,
    pub status: &'static str,
    pub topic: String,
}

impl ErrorKind {
    /// The name in JSON reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Usage => "usage",
            Self::Configuration => "configuration",
            Self::NotFound => "not_found",
            Self::AmbiguousLoop(_) => "ambiguous_loop",
            Self::Busy => "busy",
            Self::NotPermitted => "not_permitted",
            Self::Git => "git",
            Self::Agent => "agent",
            Self::Storage => "storage",
            Self::NewerFormat => "newer_format",
            Self::StillMeasuring => "still_measuring",
        }
    }
}

impl Error {
    pub fn new(kind: ErrorKind, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), remedy: remedy.into() }
    }

    pub fn usage(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, cause, remedy)
    }

    pub fn configuration(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::Configuration, cause, remedy)
    }

    pub fn not_found(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, cause, remedy)
    }

    pub fn busy(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::Busy, cause, remedy)
    }

    pub fn git(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::Git, cause, remedy)
    }

    /// `what` is a command or a flag that an agent tried to use.
    pub fn for_people(what: &str) -> Self {
        Self::new(
            ErrorKind::NotPermitted,
            format!("{what} is a person's to use, and an agent ran this command"),
            "Say why a change is right with `moai-loop justify`, or give up with `moai-loop blocked`. A person can use a slash command or another terminal",
        )
    }

    /// Puts the place or the thing that the error is about ahead of its cause.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }

    pub fn exit(&self) -> Exit {
        match self.kind {
            ErrorKind::Storage | ErrorKind::StillMeasuring => Exit::Unmeasured,
            ErrorKind::Agent => Exit::Stopped,
            _ => Exit::Usage,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(
            ErrorKind::Storage,
            error.to_string(),
            "Check that the project can be written to and that its disk has room",
        )
    }
}
