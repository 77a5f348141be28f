//! Cursor.

use serde_json::{Value, json};

use super::client::AgentClient;
use super::reply::{HookOutput, Reply};
use super::transcript::{EventReader, Transcript, string};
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

    fn event_reader(&self) -> Option<EventReader> {
        Some(read_event)
    }

    #[cfg(test)]
    fn sample_output(&self) -> Vec<Value> {
        let message = |text| json!({"content": [{"type": "text", "text": text}]});
        let call = json!({"shellToolCall": {"args": {"command": "ls"}, "result": "output"}});
        vec![
            json!({"type": "user", "message": message("output")}),
            json!({"type": "assistant", "message": message("first")}),
            json!({"type": "tool_call", "subtype": "started", "tool_call": call}),
            json!({"type": "assistant", "message": message("done")}),
            json!({"type": "result", "subtype": "success", "result": "firstdone"}),
        ]
    }
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    match string(&event["type"]) {
        "assistant" => {
            for block in event["message"]["content"].as_array().into_iter().flatten() {
                transcript.add_message(string(&block["text"]));
            }
        }
        "tool_call" if event["subtype"] == "started" => {
            for (kind, call) in event["tool_call"].as_object().into_iter().flatten() {
                if let Some(tool) = kind.strip_suffix("ToolCall") {
                    transcript.add_tool_call(tool, &call["args"]);
                }
            }
        }
        // Its text is all of the turn's messages in a row, which have been read already.
        "result" => {
            transcript.has_result = true;
            transcript.error = (event["is_error"] == true).then(|| string(&event["result"]).into());
        }
        _ => {}
    }
}
