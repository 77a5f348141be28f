//! The pi coding agent.

use serde_json::Value;

use super::client::AgentClient;
use super::transcript::{EventReader, Transcript, string};

pub struct Pi;

impl AgentClient for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn has_hooks(&self) -> bool {
        false
    }

    fn event_reader(&self) -> Option<EventReader> {
        Some(read_event)
    }

    #[cfg(test)]
    fn sample_output(&self) -> Vec<Value> {
        let event = |role, text| {
            let content = [serde_json::json!({"type": "text", "text": text})];
            serde_json::json!({"type": "message_end", "message": {"role": role, "content": content}})
        };
        vec![event("assistant", "done"), event("toolResult", "output")]
    }
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    transcript.has_result = event["type"] == "agent_end";
    let message = &event["message"];
    if event["type"] != "message_end" || message["role"] != "assistant" {
        return;
    }
    for block in message["content"].as_array().into_iter().flatten() {
        match string(&block["type"]) {
            "text" => transcript.add_message(string(&block["text"])),
            "toolCall" => transcript.add_tool_call(string(&block["name"]), &block["arguments"]),
            _ => {}
        }
    }
    transcript.error = message["errorMessage"].as_str().map(str::to_owned);
}
