//! The hooks of `.pre-commit-config.yaml`. pre-commit itself is never run, since it installs tools
//! and lets hooks rewrite files.

use regex::Regex;
use serde_json::Value;

use super::script::{FileFilter, Script};
use crate::config::read_yaml;
use crate::text;

const PYTHON: &[&str] = &["py", "pyi"];
const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];

/// The published hooks that are understood: each id, its command, and the files that it is given.
const KNOWN_HOOKS: [(&str, &str, &[&str]); 15] = [
    // The hook's own environment has few of the project's dependencies.
    ("mypy", "mypy --ignore-missing-imports --scripts-are-modules", PYTHON),
    ("pyright", "pyright", PYTHON),
    ("ruff", "ruff check", PYTHON),
    ("ruff-check", "ruff check", PYTHON),
    ("ruff-format", "ruff format --force-exclude", PYTHON),
    ("flake8", "flake8", &["py"]),
    ("pylint", "pylint", &["py"]),
    ("black", "black", PYTHON),
    ("isort", "isort --filter-files", PYTHON),
    ("pydocstyle", "pydocstyle", &["py"]),
    ("codespell", "codespell", &["py", "md", "rst"]),
    ("eslint", "eslint", SCRIPTS),
    ("prettier", "prettier", SCRIPTS),
    ("shellcheck", "shellcheck", &["sh", "bash"]),
    ("golangci-lint", "golangci-lint run", &[]),
];

pub fn hooks(text: &str) -> Vec<Script> {
    let config: Value = read_yaml("pre-commit", text).unwrap_or_default();
    let mut scripts = Vec::new();
    let mut has_other_hooks = false;
    for repo in config["repos"].as_array().into_iter().flatten() {
        for hook in repo["hooks"].as_array().into_iter().flatten() {
            if hook["stages"] == serde_json::json!(["manual"]) {
                continue;
            }
            match script(&config, repo, hook) {
                Some(script) => scripts.push(script),
                None => has_other_hooks = true,
            }
        }
    }
    if has_other_hooks {
        scripts.push(Script::new("other checks", "pre-commit run --all-files"));
    }
    scripts
}

fn script(config: &Value, repo: &Value, hook: &Value) -> Option<Script> {
    let id = hook["id"].as_str()?;
    let known = KNOWN_HOOKS.iter().find(|(known, ..)| *known == id);
    let command = hook["entry"].as_str().or(known.map(|(_, command, _)| *command))?;
    let is_for_python = hook["types"] == serde_json::json!(["python"]);
    let extensions =
        known.map_or(if is_for_python { PYTHON } else { &[] }, |(.., extensions)| extensions);
    let mut filter = FileFilter::default();
    if hook["pass_filenames"] != false {
        filter.extensions = extensions.iter().map(|extension| extension.to_string()).collect();
    }
    for place in [config, hook] {
        // A pattern in Python's own dialect would leave the hook's scope unknown.
        filter.include.extend(place["files"].as_str().map(Regex::new).transpose().ok()?);
        filter.exclude.extend(place["exclude"].as_str().map(Regex::new).transpose().ok()?);
    }
    let args = hook["args"].as_array().into_iter().flatten();
    let args: Vec<String> =
        args.map(|word| word.as_str().map_or(word.to_string(), str::to_owned)).collect();
    Some(Script {
        file_filter: Some(filter),
        version: repo["rev"].as_str().map(|rev| rev.trim_start_matches('v').to_owned()),
        ..Script::new(id, format!("{command} {}", text::shell_line(&args)))
    })
}
