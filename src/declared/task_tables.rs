//! Scripts that are listed by name in a manifest: those of npm, Composer, hatch, PDM, poe and taskipy.

use serde_json::Value;

use super::script::Script;
use super::tox;
use crate::text::{self, regex};

pub fn package_scripts(text: &str) -> Vec<Script> {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    in_table(&manifest["scripts"])
}

/// A line that starts with `@` runs another script, and one with `::` calls a PHP method.
pub fn composer_scripts(text: &str) -> Vec<Script> {
    let mut scripts = package_scripts(text);
    for script in &mut scripts {
        let with_php = script.text.replace("@php ", "php ");
        script.text = regex!(r"(?m)^(@|\S+::).*$").replace_all(&with_php, "").into_owned();
    }
    scripts
}

pub fn pyproject_scripts(text: &str) -> Vec<Script> {
    let pyproject: Value = toml::from_str(text).unwrap_or_default();
    let tool = &pyproject["tool"];
    let mut scripts = tox::from_table(&tool["tox"]);
    scripts.extend(hatch_environments(&tool["hatch"]));
    for table in [
        &tool["pdm"]["scripts"],
        &tool["poe"]["tasks"],
        &tool["taskipy"]["tasks"],
        &tool["pixi"]["tasks"],
    ] {
        scripts.extend(in_table(table).into_iter().map(with_default_arguments));
    }
    scripts
}

pub fn pipfile_scripts(text: &str) -> Vec<Script> {
    let pipfile: Value = toml::from_str(text).unwrap_or_default();
    in_table(&pipfile["scripts"])
}

pub fn hatch_scripts(text: &str) -> Vec<Script> {
    hatch_environments(&toml::from_str(text).unwrap_or_default())
}

fn hatch_environments(hatch: &Value) -> Vec<Script> {
    let mut scripts = Vec::new();
    for (environment, settings) in hatch["envs"].as_object().into_iter().flatten() {
        for script in in_table(&settings["scripts"]) {
            let name = match environment.as_str() {
                "default" => script.name.clone(),
                _ => format!("{environment}:{}", script.name),
            };
            let vars = tox::text_values(&settings["env-vars"]);
            scripts.push(with_default_arguments(Script { name, vars, ..script }));
        }
    }
    scripts
}

/// `{args:tests}` stands for the user's arguments, and for `tests` if there are none.
fn with_default_arguments(script: Script) -> Script {
    let text = regex!(r"\{args(?::([^}]*))?\}").replace_all(&script.text, "$1");
    Script { text: text.replace("{root}", "."), ..script }
}

fn in_table(table: &Value) -> Vec<Script> {
    let entries = table.as_object().into_iter().flatten();
    entries.map(|(name, task)| Script::new(name, task_text(task))).collect()
}

/// A task is a command, a list of tasks, or a table that holds either.
fn task_text(task: &Value) -> String {
    match task {
        // hatch ignores the failure of a command that starts with a dash.
        Value::String(command) if command.starts_with("- ") => String::new(),
        Value::String(command) => command.clone(),
        Value::Array(tasks) => Vec::from_iter(tasks.iter().map(task_text)).join("\n"),
        Value::Object(table) => match table.get("cmd") {
            Some(Value::Array(words)) => text::shell_line(&Vec::from_iter(
                words.iter().filter_map(Value::as_str).map(str::to_owned),
            )),
            _ => {
                let keys = ["cmd", "shell", "composite", "sequence"];
                keys.iter().find_map(|key| table.get(*key)).map(task_text).unwrap_or_default()
            }
        },
        _ => String::new(),
    }
}
