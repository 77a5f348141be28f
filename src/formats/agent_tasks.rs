//! `.ralph/agent/tasks.jsonl`, the list that an agent keeps with `ralph tools task`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentTask {
    pub id: String,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A name by which `ensure` finds the task again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub status: Status,
    /// From 1, the most urgent, to 5.
    pub priority: u8,
    pub blocked_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loop_id: Option<String>,
    pub created: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed: Option<Timestamp>,
    /// What another tool has stored, which is written back as it was.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    InProgress,
    Closed,
    Failed,
}

impl AgentTask {
    pub fn is_unfinished(&self) -> bool {
        matches!(self.status, Status::Open | Status::InProgress)
    }

    /// Whether it is open, and all that blocks it is closed.
    pub fn is_ready(&self, all: &[Self]) -> bool {
        let is_closed =
            |id: &String| all.iter().any(|task| task.id == *id && task.status == Status::Closed);
        self.status == Status::Open && self.blocked_by.iter().all(is_closed)
    }

    pub fn set_status(&mut self, status: Status, now: Timestamp) {
        self.status = status;
        self.closed = if self.is_unfinished() { None } else { Some(now) };
        if status == Status::InProgress {
            self.started.get_or_insert(now);
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The error says which line is no task.
pub fn read(text: &str) -> Result<Vec<AgentTask>, String> {
    let mut tasks = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        tasks.push(
            serde_json::from_str(line)
                .map_err(|error| format!("line {number} is no task: {error}"))?,
        );
    }
    Ok(tasks)
}

pub fn write(tasks: &[AgentTask]) -> String {
    tasks.iter().map(|task| format!("{}\n", serde_json::json!(task))).collect()
}
