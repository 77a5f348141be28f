//! The state files of aiwg and of the ralph-loop plugin. An error completes a sentence that starts
//! with the file's name.

use serde_json::Value;

use crate::model::{Imported, PastIteration};
use crate::text::regex;

/// aiwg writes its keys in two spellings.
fn field<'a>(json: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().map(|name| &json[name]).find(|value| !value.is_null())
}

fn words(json: &Value, names: &[&str]) -> Option<String> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = match field(json, names)? {
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        value => plain(value),
    };
    Some(text).filter(|text| !text.trim().is_empty())
}

fn count(json: &Value, names: &[&str]) -> Option<u32> {
    words(json, names)?.trim().parse().ok()
}

/// `records` are the loop's `iterations/*.json`, which may tell of iterations that its state does
/// not.
pub fn aiwg(text: &str, records: &[String]) -> Result<Imported, String> {
    let json: Value =
        serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?;
    let limits = field(&json, &["configuration", "config"]).unwrap_or(&json);
    let listed = field(&json, &["iterations", "iteration_history"]).and_then(Value::as_array);
    let filed: Vec<Value> =
        records.iter().filter_map(|text| serde_json::from_str(text).ok()).collect();
    let mut history: Vec<PastIteration> =
        listed.into_iter().flatten().chain(&filed).filter_map(past).collect();
    history.sort_by_key(|past| past.number);
    history.dedup_by_key(|past| past.number);
    let status = words(&json, &["status"]);
    let is_open = match status.as_deref() {
        Some("paused" | "crashed" | "recovering" | "waiting") => true,
        Some("completed" | "complete" | "success" | "aborted" | "failed" | "cancelled") => false,
        _ => json["active"] != false,
    };
    Ok(Imported {
        task: words(&json, &["task", "task_summary", "objective"]).ok_or("has no `task`")?,
        criterion: words(&json, &["completion", "completion_criteria", "completionCriteria"]),
        iteration: (count(&json, &["currentIteration", "iteration", "current_iteration"]))
            .unwrap_or(history.last().map_or(0, |past| past.number)),
        max_iterations: [&json, limits]
            .iter()
            .find_map(|json| count(json, &["maxIterations", "max_iterations"])),
        started: words(&json, &["startTime", "started_at", "startedAt"])
            .and_then(|time| time.parse().ok()),
        ended_as: (!is_open).then(|| status.unwrap_or("inactive".into())),
        learnings: words(&json, &["learnings"]),
        history,
        ..Imported::default()
    })
}

fn past(json: &Value) -> Option<PastIteration> {
    Some(PastIteration {
        number: count(json, &["number", "iteration"])?,
        action: words(json, &["action"]),
        result: words(json, &["result"]),
        learnings: words(json, &["learnings"]),
    })
}

/// Only the first two `---` lines mark the front matter. The prompt may hold more.
pub fn plugin(text: &str) -> Result<Imported, String> {
    let parts = regex!(r"(?s)\A\s*---[ \t]*\r?\n(.*?)\n---[ \t]*(?:\r?\n|\z)(.*)").captures(text);
    let parts = parts.ok_or("does not start with front matter between two `---` lines")?;
    // The plugin does not escape what it puts in quotes, so this is not quite YAML.
    let value = |name: &str| {
        let found =
            parts[1].lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.trim();
        let bare = found.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(found);
        (found != "null" && !bare.is_empty()).then(|| bare.to_owned())
    };
    let count = |name: &str| {
        let number = |text: String| {
            text.parse().map_err(|_| format!("has `{text}` for `{name}`, which is no number"))
        };
        value(name).map(number).transpose()
    };
    let prompt =
        Some(parts[2].trim_matches(['\r', '\n'])).filter(|prompt| !prompt.trim().is_empty());
    Ok(Imported {
        task: prompt.ok_or("has no prompt")?.into(),
        promise: value("completion_promise")
            .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")),
        iteration: count("iteration")?.unwrap_or(0),
        max_iterations: count("max_iterations")?,
        started: value("started_at").and_then(|time| time.parse().ok()),
        ended_as: (value("active").as_deref() == Some("false")).then(|| "inactive".into()),
        ..Imported::default()
    })
}
