//! ralph-orchestrator's lifecycle hooks: commands that run as a loop passes certain points.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::store::Values;
use super::values::Value;
use crate::model::Error;

const POINTS: [&str; 6] = [
    "loop.start",
    "iteration.start",
    "plan.created",
    "human.interact",
    "loop.complete",
    "loop.error",
];
const USUAL_SECONDS: u32 = 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// `pre.` or `post.`, and then one of the points.
    pub event: String,
    pub name: String,
    pub command: Vec<String>,
    /// From the root.
    pub dir: Option<String>,
    pub vars: BTreeMap<String, String>,
    pub on_error: OnError,
    pub timeout_seconds: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    #[default]
    Warn,
    Block,
    Suspend,
}

/// A hook as the file has it. A slip in `on_error` would let a failure pass, so no key is unknown.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<String>,
    command: Vec<serde_json::Value>,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    on_error: OnError,
    timeout_seconds: Option<serde_json::Value>,
    #[serde(rename = "max_output_bytes")]
    _output: Option<serde::de::IgnoredAny>,
    #[serde(rename = "suspend_mode")]
    _suspend_mode: Option<serde::de::IgnoredAny>,
    #[serde(rename = "mutate")]
    _mutate: Option<serde::de::IgnoredAny>,
}

pub fn read(values: &Values) -> Result<Vec<Hook>, Error> {
    let (Some(Value::Json(events)), Some(place)) =
        (values.get("hooks.events"), values.place("hooks.events"))
    else {
        return Ok(Vec::new());
    };
    let by_event: BTreeMap<String, Vec<Written>> =
        serde_json::from_value(events.clone()).map_err(|error| {
            place.error(
                format!("`hooks.events`: {error}"),
                "Give each event a list of {name, command: [...], on_error}",
            )
        })?;
    let word = |value: &serde_json::Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let usual_seconds = values.count("hooks.defaults.timeout_seconds").unwrap_or(USUAL_SECONDS);
    let mut hooks = Vec::new();
    for (event, list) in by_event {
        let point = event.strip_prefix("pre.").or(event.strip_prefix("post."));
        if !point.is_some_and(|point| POINTS.contains(&point)) {
            let remedy = format!("Use `pre.` or `post.` with one of {}", POINTS.join(", "));
            return Err(place.error(format!("`hooks.events` has no event `{event}`"), remedy));
        }
        for written in list {
            let command: Vec<String> = written.command.iter().map(word).collect();
            let Some(program) = command.first() else {
                return Err(
                    place.error(format!("a hook of `{event}` has an empty command"), "Give it one")
                );
            };
            let seconds = written.timeout_seconds.and_then(|seconds| word(&seconds).parse().ok());
            hooks.push(Hook {
                event: event.clone(),
                name: written.name.unwrap_or(program.clone()),
                command,
                dir: written.cwd,
                vars: written.env.iter().map(|(name, value)| (name.clone(), word(value))).collect(),
                on_error: written.on_error,
                timeout_seconds: seconds.unwrap_or(usual_seconds),
            });
        }
    }
    Ok(if values.is_off("hooks.enabled") { Vec::new() } else { hooks })
}
