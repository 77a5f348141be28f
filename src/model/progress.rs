//! What a command tells the person while they wait.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Progress {
    Started {
        task: String,
    },
    /// A task that has started has a new status line.
    Updated {
        task: String,
        status: String,
    },
    Finished {
        task: String,
        result: String,
    },
    Note(String),
    /// A line that an agent printed.
    AgentLine(String),
}
