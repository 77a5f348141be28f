//! Gemini CLI.

use serde_json::Value;

use super::client::AgentClient;
use super::transcript::{EventReader, Transcript, string};

pub struct Gemini;

impl AgentClient for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    /// It refuses a folder that nobody has trusted in it, as every new worktree is. Older releases
    /// would refuse the flag for this, and ignore the variable.
    fn headless_variables(&self) -> &'static [(&'static str, &'static str)] {
        &[("GEMINI_CLI_TRUST_WORKSPACE", "true")]
    }

    fn event_reader(&self) -> Option<EventReader> {
        Some(read_event)
    }

    #[cfg(test)]
    fn sample_output(&self) -> Vec<Value> {
        use serde_json::json;
        vec![
            json!({"type": "message", "role": "user", "content": "output"}),
            json!({"type": "message", "role": "assistant", "content": "do"}),
            json!({"type": "message", "role": "assistant", "content": "ne"}),
            json!({"type": "result", "status": "success", "stats": {"input_tokens": 3}}),
        ]
    }
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    match string(&event["type"]) {
        "message" if event["role"] == "assistant" => {
            transcript.continue_message(string(&event["content"]))
        }
        "tool_use" => transcript.add_tool_call(string(&event["tool_name"]), &event["parameters"]),
        "result" => {
            transcript.has_result = true;
            transcript.end_message();
            transcript.add_tokens(&event["stats"]);
            let has_failed = event["status"] == "error";
            transcript.error = has_failed.then(|| string(&event["error"]["message"]).into());
        }
        _ => {}
    }
}
