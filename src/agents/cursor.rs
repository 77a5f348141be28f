//! Cursor.

use serde_json::json;

use super::client::AgentClient;
use super::reply::{HookOutput, Reply};
use crate::model::Exit;

pub struct Cursor;

impl AgentClient for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn write_reply(&self, reply: Reply) -> HookOutput {
        // Cursor has no field for the person. It shows standard error in its hooks panel.
        let stderr = reply.message_for_person();
        let stdout = match reply {
            Reply::Silence => None,
            Reply::Release(_) => Some(json!({})),
            Reply::Block { guidance, .. } => Some(json!({"followup_message": guidance})),
            Reply::Context { text, .. } | Reply::Findings { text, .. } => {
                Some(json!({"additional_context": text}))
            }
            Reply::Refuse(reason) => Some(json!({"decision": "block", "reason": reason})),
        };
        HookOutput { stdout, stderr, exit: Exit::Complete }
    }

    /// moai-loop does not start Cursor.
    #[cfg(test)]
    fn sample_output(&self) -> Vec<serde_json::Value> {
        Vec::new()
    }
}
