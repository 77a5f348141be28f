//! The commands of CI workflows. They are a source of arguments, and no step is ever run as it is.

use serde_json::Value;

use super::script::{Script, UNKNOWN};
use crate::config::read_yaml;
use crate::text::regex;

/// The actions that run a checker, each with the command that it amounts to.
const ACTIONS: [(&str, &str); 6] = [
    ("astral-sh/ruff-action", "ruff"),
    ("chartboost/ruff-action", "ruff"),
    ("psf/black", "black --check ."),
    ("jakebailey/pyright-action", "pyright"),
    ("golangci/golangci-lint-action", "golangci-lint run"),
    ("dominikh/staticcheck-action", "staticcheck ./..."),
];

pub fn github_jobs(text: &str) -> Vec<Script> {
    let workflow: Value = read_yaml("workflow", text).unwrap_or_default();
    let mut scripts = Vec::new();
    for (name, job) in workflow["jobs"].as_object().into_iter().flatten() {
        if job["continue-on-error"] == true
            || is_for_another_system(&job["runs-on"])
            || uses_nightly(job)
        {
            continue;
        }
        for step in job["steps"].as_array().into_iter().flatten() {
            let Some(command) = command_of(step) else { continue };
            if step["continue-on-error"] == true || is_for_another_system(&step["if"]) {
                continue;
            }
            let dirs = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
            let dir = dirs.iter().find_map(|place| place["working-directory"].as_str());
            scripts.push(Script {
                dir: dir.unwrap_or_default().to_owned(),
                vars: [&workflow, job, step]
                    .into_iter()
                    .flat_map(|place| variables(&place["env"]))
                    .collect(),
                needs_services: job.get("services").is_some(),
                ..Script::new(
                    name,
                    regex!(r"\$\{\{.*?\}\}").replace_all(&command, regex::NoExpand(UNKNOWN)),
                )
            });
        }
    }
    scripts
}

fn command_of(step: &Value) -> Option<String> {
    if let Some(command) = step["run"].as_str() {
        return Some(command.to_owned());
    }
    let (action, _version) = step["uses"].as_str()?.split_once('@')?;
    let (_, command) = ACTIONS.iter().find(|(known, _)| *known == action)?;
    Some(format!("{command} {}", step["with"]["args"].as_str().unwrap_or_default()))
}

fn is_for_another_system(condition: &Value) -> bool {
    let other = regex!(r"(?i)(^|== *'|, *')(windows|macos|nightly|beta|pypy)");
    condition.as_str().is_some_and(|text| other.is_match(text))
}

fn uses_nightly(job: &Value) -> bool {
    job["steps"].as_array().into_iter().flatten().any(|step| {
        let toolchain = [&step["uses"], &step["with"]["toolchain"]];
        toolchain.iter().any(|text| {
            text.as_str().is_some_and(|text| regex!("(^|@)(nightly|miri)").is_match(text))
        })
    })
}

pub fn gitlab_jobs(text: &str) -> Vec<Script> {
    let pipeline: Value = read_yaml("pipeline", text).unwrap_or_default();
    let mut scripts = Vec::new();
    for (name, job) in pipeline.as_object().into_iter().flatten() {
        let lines: Vec<&str> = match &job["script"] {
            Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
            script => Vec::from_iter(script.as_str()),
        };
        if job["allow_failure"] != true && job["when"] != "manual" {
            scripts.push(Script {
                vars: [variables(&pipeline["variables"]), variables(&job["variables"])].concat(),
                needs_services: job.get("services").is_some(),
                ..Script::new(name, lines.join("\n"))
            });
        }
    }
    scripts
}

fn variables(table: &Value) -> Vec<(String, String)> {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    table
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), as_text(value)))
        .collect()
}
