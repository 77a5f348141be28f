//! The agent's last message, for a client that gives a hook only the path of its transcript.

use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use camino::Utf8Path;
use serde_json::Value;

const TAIL_BYTES: u64 = 1 << 20;
const COPILOT_TRIES: u32 = 60;
const BETWEEN_TRIES: Duration = Duration::from_millis(50);

/// `stop_time` is the time in the hook's input, in the form that the transcript has.
pub async fn last_message(path: &Utf8Path, stop_time: Option<&str>) -> Option<String> {
    if path.file_name() != Some("events.jsonl") {
        return of_claude(&last_entries(path));
    }
    // Copilot writes its transcript a moment late, and until then it ends with an earlier message.
    for _ in 0..COPILOT_TRIES {
        let entries = last_entries(path);
        let is_current = |entry: &Value| entry["timestamp"].as_str() >= stop_time;
        if entries.first().is_some_and(is_current) {
            return of_copilot(&entries);
        }
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
    None
}

/// The newest comes first.
fn last_entries(path: &Utf8Path) -> Vec<Value> {
    let mut tail = Vec::new();
    if path.is_file() {
        _ = std::fs::File::open(path).and_then(|mut file| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            file.read_to_end(&mut tail)
        });
    }
    let lines = tail.rsplit(|byte| *byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// Cursor's transcript has this form too.
fn of_claude(entries: &[Value]) -> Option<String> {
    fn role(entry: &Value) -> Option<&str> {
        entry["message"]["role"].as_str().or(entry["role"].as_str())
    }
    let last = entries.iter().find(|entry| role(entry).is_some())?;
    // If the last word is not the agent's, its message has not been written yet.
    if role(last) != Some("assistant") {
        return None;
    }
    let blocks = last["message"]["content"].as_array()?;
    let texts: Vec<&str> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
    Some(texts.join("\n"))
}

fn of_copilot(entries: &[Value]) -> Option<String> {
    let mut this_turn = entries.iter().take_while(|entry| entry["type"] != "user.message");
    let last = this_turn.find(|entry| entry["type"] == "assistant.message")?;
    last["data"]["content"].as_str().map(str::to_owned)
}
