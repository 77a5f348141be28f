//! The commands of tox's environments, from its INI or its TOML settings.

use serde_json::Value;

use super::script::{Script, UNKNOWN};
use crate::formats::settings::ini_value;
use crate::text::{self, regex};

/// What the environment that has no name of its own is called.
const BASE: &str = "testenv";

pub fn from_ini(text: &str) -> Vec<Script> {
    let mut scripts = Vec::new();
    for found in regex!(r"(?m)^\[(testenv(?::(.*))?)\]").captures_iter(text) {
        let value = |keys: &[&str]| {
            keys.iter().find_map(|key| ini_value(text, &found[1], key)).unwrap_or_default()
        };
        let mut base = Script::new(found.get(2).map_or(BASE, |name| name.as_str()), "");
        base.dir = folder(&value(&["changedir", "change_dir"]));
        for line in value(&["setenv", "set_env"]).lines() {
            if let Some(setting) = regex!(r"^(\w+)\s*=\s*(.*)").captures(line) {
                base.vars.push((setting[1].to_owned(), substitute(&setting[2])));
            }
        }
        for line in value(&["commands"]).replace("\\\n", " ").lines() {
            scripts.extend(command(&base, line.trim()));
        }
    }
    scripts
}

/// A line may start with a condition, as in `lint: flake8`. It then belongs to that environment.
fn command(base: &Script, line: &str) -> Option<Script> {
    let mut script = base.clone();
    let mut line = line;
    if let Some(found) = regex!(r"^([\w!,{}.-]+):\s+(.*)").captures(line) {
        let (_, [condition, rest]) = found.extract();
        if !regex!(r"^(!|py[\d{]|py$|cov)").is_match(condition) {
            script.name = condition.to_owned();
        }
        line = rest;
    }
    // tox ignores the failure of a command that starts with a dash.
    if line.is_empty() || line.starts_with('-') {
        return None;
    }
    // tox starts no shell, so it expands no pattern.
    script.text = regex!(r#"(^|\s)([^\s'"]*\*[^\s'"]*)"#)
        .replace_all(&substitute(line), "$1'$2'")
        .into_owned();
    Some(script)
}

pub fn from_toml(text: &str) -> Vec<Script> {
    from_table(&toml::from_str(text).unwrap_or_default())
}

pub fn from_table(tox: &Value) -> Vec<Script> {
    if let Some(ini) = tox["legacy_tox_ini"].as_str() {
        let unindented = regex!(r"(?m)^[ \t]+(\[|\w+\s*=)").replace_all(ini, "$1");
        return from_ini(if ini.contains("\n[") { ini } else { &unindented });
    }
    let named = tox["env"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, settings)| (name.as_str(), settings));
    let mut scripts = Vec::new();
    for (name, settings) in std::iter::once((BASE, &tox["env_run_base"])).chain(named) {
        for command in settings["commands"].as_array().into_iter().flatten() {
            scripts.push(Script {
                dir: folder(settings["change_dir"].as_str().unwrap_or_default()),
                vars: text_values(&settings["set_env"]),
                ..Script::new(name, words(command))
            });
        }
    }
    scripts
}

fn words(value: &Value) -> String {
    match value {
        Value::String(word) => match substitute(word) {
            unknown if unknown.contains(UNKNOWN) || unknown.is_empty() => unknown,
            word => text::shell_word(&word).into_owned(),
        },
        Value::Array(items) => Vec::from_iter(items.iter().map(words)).join(" "),
        // A table stands for the user's arguments, or for its default if there are none.
        table => table.get("default").map(words).unwrap_or_default(),
    }
}

/// The entries of a table whose values are text.
pub fn text_values(table: &Value) -> Vec<(String, String)> {
    let entries = table.as_object().into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.clone(), substitute(value.as_str()?)))).collect()
}

/// A temporary folder only keeps the tests from importing the source, so the project's own will do.
fn folder(written: &str) -> String {
    Some(substitute(written.trim())).filter(|dir| !dir.contains(UNKNOWN)).unwrap_or_default()
}

/// Fills in tox's substitutions, from the innermost outward.
fn substitute(line: &str) -> String {
    const MARK: &str = "\u{1}";
    let innermost = regex!(r"\{([^{}]*)\}");
    let mut line = line.replace(" []", "");
    while innermost.is_match(&line) {
        let filled = innermost.replace_all(&line, |found: &regex::Captures| {
            let parts: Vec<&str> = found[1].splitn(3, ':').collect();
            match parts[..] {
                ["posargs"] | ["tty", _] => String::new(),
                ["posargs", ..] => found[1]["posargs:".len()..].to_owned(),
                ["env" | "tty", _, default] => default.to_owned(),
                ["envpython" | "env_python"] => "python".into(),
                ["toxinidir" | "tox_root" | "envbindir" | "env_bin_dir"] => ".".into(),
                ["/"] => "/".into(),
                _ => MARK.into(),
            }
        });
        line = filled.into_owned();
    }
    line.replace(MARK, UNKNOWN)
}
