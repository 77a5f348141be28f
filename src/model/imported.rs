//! A loop as another tool left it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Imported {
    /// Its state file, from the root.
    pub source: String,
    pub task: String,
    pub promise: Option<String>,
    /// A command or a sentence. It is shown, and never run.
    pub criterion: Option<String>,
    pub iteration: u32,
    pub max_iterations: Option<u32>,
    pub started: Option<Timestamp>,
    /// That tool's word for how it ended, if it has.
    pub ended_as: Option<String>,
    pub learnings: Option<String>,
    pub history: Vec<PastIteration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PastIteration {
    pub number: u32,
    pub action: Option<String>,
    pub result: Option<String>,
    pub learnings: Option<String>,
}
