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
pub struct AttemptOutcome {
    /// If the task is not to be ticked, the reason in a word or two.
    pub trouble: Option<String>,
    pub detail: String,
    pub branches: Vec<String>,
}

impl AttemptOutcome {
    /// Whether the task is green, and was delivered as was asked.
    pub fn delivered(detail: String) -> Self {
        Self { detail, ..Self::default() }
    }

    pub fn failure(trouble: &str, detail: impl Into<String>) -> Self {
        Self { trouble: Some(trouble.into()), detail: detail.into(), branches: Vec::new() }
    }

    pub fn is_delivered(&self) -> bool {
        self.trouble.is_none()
    }
}
