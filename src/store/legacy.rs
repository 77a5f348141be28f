//! aiwg's `current-loop.json`, which goes on showing a loop that was brought in from it.

use camino::Utf8Path;
use serde_json::{Value, json};

use crate::loops::{Ending, LoopState, Phase};
use crate::sys::fs;

pub const LEGACY_FILE: &str = ".aiwg/ralph/current-loop.json";

/// The loop that moai-loop shows in this file, if it wrote it.
pub fn shown_in(bytes: &[u8]) -> Option<String> {
    let json: Value = serde_json::from_slice(bytes).ok()?;
    if json["managedBy"] != "moai-loop" {
        return None;
    }
    json["loopId"].as_str().map(str::to_owned)
}

/// A file that has become another loop's is left alone.
pub fn show(root: &Utf8Path, state: &LoopState, original: &[u8]) -> std::io::Result<()> {
    let file = root.join(LEGACY_FILE);
    let now = fs::if_present(fs_err::read(&file))?.unwrap_or(original.into());
    let is_own = now == original || shown_in(&now).as_ref() == Some(&state.id);
    let Some(mut json) = serde_json::from_str::<Value>(&crate::text::decode(&now))
        .ok()
        .filter(|json| is_own && json.is_object())
    else {
        return Ok(());
    };
    let status = match &state.phase {
        Phase::Ended(Ending::Imported(_)) => return Ok(()),
        Phase::Active => "running",
        Phase::Paused => "paused",
        Phase::Ended(Ending::Complete) => "completed",
        Phase::Ended(Ending::Cancelled(_)) => "aborted",
        Phase::Ended(_) => "failed",
    };
    if state.progress.rounds > 0 {
        json["lastResult"] = state.reason().unwrap_or("Work remains".into()).into();
        let record = json!({"number": state.progress.iteration, "timestamp": state.progress.updated, "action": "measured by moai-loop", "result": json["lastResult"], "verified": status == "completed"});
        let records = json["iterations"].as_array_mut();
        records
            .filter(|known| known.iter().all(|past| past["number"] != state.progress.iteration))
            .into_iter()
            .for_each(|known| known.push(record.clone()));
    }
    let fields = json!({"active": state.ending().is_none(), "status": status, "currentIteration": state.progress.iteration, "maxIterations": state.spec.max_iterations, "loopId": state.id, "managedBy": "moai-loop"});
    fields.as_object().into_iter().flatten().for_each(|(name, value)| json[name] = value.clone());
    let bytes = format!("{json:#}\n").into_bytes();
    if bytes == now && file.exists() { Ok(()) } else { fs::write_atomic(&file, &bytes) }
}
