//! Codex CLI.

use serde_json::Value;

use super::client::AgentClient;
use super::transcript::{EventReader, Transcript, string};

pub struct Codex;

impl AgentClient for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn event_reader(&self) -> Option<EventReader> {
        Some(read_event)
    }

    #[cfg(test)]
    fn sample_output(&self) -> Vec<Value> {
        use serde_json::json;
        vec![
            json!({"type": "item.completed", "item": {"type": "reasoning", "text": "output"}}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": "done"}}),
            json!({"type": "turn.completed", "usage": {"input_tokens": 3, "output_tokens": 4}}),
        ]
    }
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    let item = &event["item"];
    transcript.has_result = matches!(string(&event["type"]), "turn.completed" | "turn.failed");
    match (string(&event["type"]), string(&item["type"])) {
        ("item.completed", "agent_message") => transcript.add_message(string(&item["text"])),
        ("item.started", "command_execution") => transcript.add_tool_call("run", item),
        ("item.completed", "file_change") => transcript.add_tool_call("edit", &item["changes"][0]),
        ("turn.completed", _) => transcript.add_tokens(&event["usage"]),
        ("turn.failed", _) => transcript.error = Some(string(&event["error"]["message"]).into()),
        _ => {}
    }
}
