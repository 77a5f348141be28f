//! Qwen Code. Its hooks and its output have Claude Code's form.

use super::claude;
use super::client::AgentClient;
use super::transcript::EventReader;

pub struct Qwen;

impl AgentClient for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn project_dir_variable(&self) -> Option<&'static str> {
        Some("QWEN_PROJECT_DIR")
    }

    fn event_reader(&self) -> Option<EventReader> {
        Some(claude::read_event)
    }

    #[cfg(test)]
    fn sample_output(&self) -> Vec<serde_json::Value> {
        use serde_json::json;
        let message = |text| json!({"content": [{"type": "text", "text": text}]});
        vec![
            json!({"type": "user", "message": message("output")}),
            json!({"type": "assistant", "message": message("done"), "parent_tool_use_id": null}),
            json!({"type": "result", "result": "done", "usage": {"input_tokens": 3}}),
        ]
    }
}
