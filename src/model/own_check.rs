//! The checks that a project has written down for itself, and what became of each.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnCheck {
    pub name: String,
    /// Where it is written, such as `package.json: lint`.
    pub origin: String,
    /// The command with which a person would run it at the root, if the project gives one.
    pub command: Option<String>,
    pub means: Means,
}

/// How a check is measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Means {
    /// By the built-in checker with this name.
    Checker(String),
    /// By the `tests` gate.
    Tests,
    /// As a command, whose reading has the check's name.
    Command,
    NotRun {
        reason: String,
        remedy: String,
    },
}
