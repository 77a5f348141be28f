//! OpenCode.

use serde_json::Value;

use super::client::AgentClient;
use super::transcript::{EventReader, Transcript, count, string};
use crate::model::Usage;

pub struct OpenCode;

impl AgentClient for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn extra_files(&self) -> &'static [(&'static str, &'static str)] {
        &[(".opencode/plugins/moai-loop.js", include_str!("opencode_plugin.mjs"))]
    }

    fn event_reader(&self) -> Option<EventReader> {
        Some(read_event)
    }

    #[cfg(test)]
    fn sample_output(&self) -> Vec<Value> {
        use serde_json::json;
        vec![
            json!({"type": "text", "part": {"text": "first"}}),
            json!({"type": "text", "part": {"text": "done"}}),
            json!({"type": "tool_use", "part": {"tool": "bash", "state": {"output": "output"}}}),
            json!({"type": "step_finish", "part": {"tokens": {"input": 3}, "cost": 0.5}}),
        ]
    }
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    let part = &event["part"];
    match string(&event["type"]) {
        "text" => transcript.add_message(string(&part["text"])),
        "tool_use" => transcript.add_tool_call(string(&part["tool"]), &part["state"]["input"]),
        "step_finish" => {
            transcript.has_result = event["part"]["reason"] == "stop";
            let tokens = &part["tokens"];
            let cached = count(&tokens["cache"]["read"]) + count(&tokens["cache"]["write"]);
            transcript.add_usage(Usage {
                input_tokens: count(&tokens["input"]) + cached,
                output_tokens: count(&tokens["output"]) + count(&tokens["reasoning"]),
                cost_usd: part["cost"].as_f64(),
            });
        }
        "error" => transcript.error = Some(event["error"].to_string()),
        _ => {}
    }
}
