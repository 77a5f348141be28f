//! Many repositories under one plan: which gets which document, and which task goes next.

pub mod conf;
pub mod queue;
pub mod review;
pub mod routing;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repo {
    pub name: String,
    pub role: Option<String>,
}

/// How one attempt at a task ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Whether it is green, and has been delivered as was asked.
    pub is_delivered: bool,
    pub detail: String,
    pub branches: Vec<String>,
}

impl Outcome {
    pub fn failure(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::default() }
    }
}
