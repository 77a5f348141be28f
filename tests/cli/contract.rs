//! What releases have offered to scripts: commands, flags, JSON fields and hook replies.
//!
//! Each file in `fixtures/contract` lists them, one on a line, and every line must still hold.
//! `RECORD_CONTRACT=1` adds the lines that are new. Nothing ever takes one out.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::Value;

use crate::support::fleet::fleet;
use crate::support::red::Red;
use crate::support::{Outcome, Project, REPOSITORY};

type Lines = BTreeSet<String>;

fn assert_still_offered(name: &str, offered: &Lines) {
    let file = format!("{REPOSITORY}/fixtures/contract/{name}.txt");
    let released: Lines = fs::read_to_string(&file).unwrap().lines().map(str::to_owned).collect();
    if std::env::var_os("RECORD_CONTRACT").is_some() {
        fs::write(
            &file,
            released.union(offered).map(|line| format!("{line}\n")).collect::<String>(),
        )
        .unwrap();
    }
    assert_eq!(released.difference(offered).collect::<Vec<_>>(), Vec::<&String>::new());
}

fn add_flags(project: &Project, command: &str, lines: &mut Lines) {
    let help = project.run(&format!("{command} --help")).exits(0).stdout;
    let flag = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?(--?[\w-]+)( <)?").unwrap();
    for found in flag.captures_iter(&help) {
        let value = if found.get(3).is_some() { " VALUE" } else { "" };
        for name in [found.get(1), found.get(2)].into_iter().flatten() {
            lines.insert(format!("moai-loop{command} {}{value}", name.as_str()));
        }
    }
    let Some((_, listed)) = help.split_once("Commands:\n") else { return };
    let listed = listed.split("\n\n").next().unwrap();
    for found in Regex::new(r"(?m)^  ([a-z-]+)").unwrap().captures_iter(listed) {
        if &found[1] != "help" {
            add_flags(project, &format!("{command} {}", &found[1]), lines);
        }
    }
}

/// Adds a line for each field, with its type.
fn add_fields(value: &Value, path: &str, lines: &mut Lines) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            for item in items {
                add_fields(item, &format!("{path}[]"), lines);
            }
            "list"
        }
        Value::Object(members) => {
            for (key, member) in members {
                add_fields(member, &format!("{path}.{key}"), lines);
            }
            "object"
        }
    };
    lines.insert(format!("{path}: {kind}"));
}

fn add_reports(project: &Project, commands: &[&str], lines: &mut Lines) {
    for command in commands {
        let outcome = project.run(&format!("{command} --format json"));
        lines.insert(format!("{command} => exit {}", outcome.code.unwrap()));
        add_fields(&outcome.json(), &format!("{command} => $"), lines);
    }
}

#[test]
fn every_released_flag_is_still_offered() {
    let mut lines = Lines::new();
    add_flags(&project!(), "", &mut lines);
    assert_still_offered("flags", &lines);
}

#[test]
fn every_released_json_field_is_still_reported() {
    let Some(project) = Red::PythonTest.project() else { return };
    let mut lines = Lines::new();
    project.change("src/app/extra.py = import os\nx: str = 1\n ;; plan.md = - [ ] One\n");
    let commands = [
        "status",
        "init",
        "validate",
        "doctor",
        "check --include-coverage",
        "fix --diff",
        "fix",
        "fix --undo",
        "run --dry-run --agent claude",
        "run",
        "status --all",
        "justify why",
        "pause",
        "resume",
        "restore",
        "restore 0",
        "report --html ../page.html",
        "daemon status",
        "daemon stop",
        "cancel",
        "emit build.done",
        "install claude",
        "uninstall claude",
        "migrate",
        "rebuild-registry",
        "run --plan plan.md --worktree --max-iterations 1 --only errors --agent-command true",
    ];
    add_reports(&project, &commands, &mut lines);

    let workspace = fleet("## api\n- [ ] one\n", "");
    let commands = [
        "workspace enable",
        "workspace plan --dry-run --agent-command agent",
        "dispatch --dry-run",
        "dispatch --agent-command agent",
        "dispatch --status",
    ];
    add_reports(&workspace, &commands, &mut lines);
    assert_still_offered("json", &lines);
}

/// The exit code and both streams, with each text cut to its first line.
fn reply(outcome: &Outcome) -> String {
    let later_lines = Regex::new(r#"\\n(\\.|[^"\\])*"#).unwrap();
    let stdout = later_lines.replace_all(outcome.stdout.trim(), "…");
    let stderr = outcome.stderr.lines().next().unwrap_or_default();
    format!("exit {}, stdout <{stdout}>, stderr <{stderr}>", outcome.code.unwrap())
}

#[test]
fn every_client_gets_the_replies_that_it_got() {
    let mut lines = Lines::new();
    for client in
        ["", " --client claude", " --client codex", " --client gemini", " --client cursor"]
    {
        let project = project!().gated_by_a_file().var("MOAI_LOOP_DAEMON", "0");
        project.append(
            "ralph.yaml",
            "  checkers: {lint: {command: 'echo work.sh:1: error: wrong; exit 1'}}\n",
        );
        project.write("work.sh", "");
        let mut ask = |when: &str, hook: &str, fields: &str| {
            let outcome = project.feed(
                &format!("hook {hook}{client}"),
                format!(r#"{{"session_id": "one"{fields}}}"#),
            );
            lines.insert(format!("hook {hook}{client}, {when} => {}", reply(&outcome)));
        };
        ask("no loop", "stop", "");
        ask("a wrong flag", "stop --wrong", "");
        ask(
            "a slash command",
            "prompt",
            r#", "command_name": "moai:loop", "command_args": "--loop-id first""#,
        );
        ask(
            "a wrong slash command",
            "prompt",
            r#", "command_name": "moai:loop", "command_args": "--wrong 1""#,
        );
        ask("a red loop", "stop", "");
        ask("a red loop", "session-start", "");
        ask("a finding", "post-edit", r#", "tool_input": {"file_path": "work.sh"}"#);
        project.write("done", "");
        ask("a green loop", "stop", "");
    }
    assert_still_offered("hooks", &lines);
}
