//! GitHub Copilot CLI.

use serde_json::json;

use super::client::AgentClient;
use super::reply::{HookOutput, Reply};
use crate::model::Exit;

pub struct Copilot;

impl AgentClient for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn write_reply(&self, reply: Reply) -> HookOutput {
        let stderr = reply.message_for_person();
        match reply {
            Reply::Context { text, .. } | Reply::Findings { text, .. } => {
                let stdout = Some(json!({"additionalContext": text}));
                HookOutput { stdout, stderr, exit: Exit::Complete }
            }
            _ => reply.into_json(),
        }
    }

    /// It prints plain text.
    #[cfg(test)]
    fn sample_output(&self) -> Vec<serde_json::Value> {
        Vec::new()
    }
}
