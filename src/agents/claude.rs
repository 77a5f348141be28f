//! Claude Code.

use serde_json::Value;

use super::client::AgentClient;
use super::transcript::{EventReader, Transcript, count, string};
use crate::model::Usage;

/// The path of a slash command in a project, and its text from the plugin.
macro_rules! slash_command {
    ($folder:literal, $name:literal) => {
        (
            concat!(".claude/commands/", $folder, $name, ".md"),
            include_str!(concat!("../../plugin/commands/", $name, ".md")),
        )
    };
}

pub struct Claude;

impl AgentClient for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn project_dir_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_PROJECT_DIR")
    }

    fn extra_files(&self) -> &'static [(&'static str, &'static str)] {
        &[
            slash_command!("moai/", "loop"),
            slash_command!("moai/", "cancel-loop"),
            slash_command!("moai/", "pause"),
            slash_command!("moai/", "resume"),
            slash_command!("moai/", "approve"),
            slash_command!("", "ralph-loop"),
            slash_command!("", "cancel-ralph"),
        ]
    }

    fn event_reader(&self) -> Option<EventReader> {
        Some(read_event)
    }

    #[cfg(test)]
    fn sample_output(&self) -> Vec<Value> {
        use serde_json::json;
        let message = |text| json!({"content": [{"type": "text", "text": text}]});
        vec![
            json!({"type": "user", "message": message("output")}),
            json!({"type": "assistant", "message": message("done")}),
            json!({"type": "assistant", "message": message("output"), "parent_tool_use_id": "1"}),
            json!({"type": "result", "result": "done", "usage": {}, "total_cost_usd": 0.5}),
        ]
    }
}

pub fn read_event(event: &Value, transcript: &mut Transcript) {
    match string(&event["type"]) {
        // A message with a parent is a subagent's.
        "assistant" if event["parent_tool_use_id"].is_null() => {
            for block in event["message"]["content"].as_array().into_iter().flatten() {
                match string(&block["type"]) {
                    "text" => transcript.add_message(string(&block["text"])),
                    "tool_use" => transcript.add_tool_call(string(&block["name"]), &block["input"]),
                    _ => {}
                }
            }
        }
        "result" => read_result(event, transcript),
        _ => {}
    }
}

/// The result has the totals of the whole turn.
fn read_result(event: &Value, transcript: &mut Transcript) {
    transcript.has_result = true;
    let usage = &event["usage"];
    let cost_usd = event["total_cost_usd"].as_f64();
    if usage.is_object() || cost_usd.is_some() {
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let input_tokens = input.iter().map(|key| count(&usage[key])).sum();
        transcript.usage =
            Some(Usage { input_tokens, output_tokens: count(&usage["output_tokens"]), cost_usd });
    }

    let result = event["result"].as_str();
    if event["is_error"] == true {
        let message = result.unwrap_or(string(&event["subtype"]));
        transcript.error = Some(match event["api_error_status"].as_u64() {
            Some(status) => format!("status {status}: {message}"),
            None => message.to_owned(),
        });
    } else if let Some(message) = result
        && message.trim() != transcript.last_message().trim()
    {
        transcript.add_message(message);
    }
}
