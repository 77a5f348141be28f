//! What `init`, `validate` and `doctor` print.

use serde_json::{Value, json};

use super::Audience;
use crate::config::Settings;
use crate::model::{Status, ToolStatus};

/// `found` describes each package.
pub fn starter_file(found: &[String], has_tests: bool, needs_own_tools: bool) -> String {
    let found = if found.is_empty() { "no package yet".to_owned() } else { found.join("; ") };
    let own_tools = match needs_own_tools {
        true => {
            "  # Some of this project has no built-in tools. Name its own:\n  # checkers:\n  #   build: {command: make check}\n  \
                 # tests:\n  #   command: make test\n  #   reports: [build/junit.xml]\n"
        }
        false => "",
    };
    let tests = if has_tests {
        ""
    } else {
        "      # No tests were found, so this gate fails until there is one.\n"
    };
    format!(
        "# Gates for moai-loop. Found: {found}.\n\
         # `moai-loop doctor` shows what will run, and `moai-loop validate` checks this file.\n\
         ralph:\n{own_tools}  \
           # More gates: each command must exit with 0.\n  # commands:\n  #   docs: make docs\n  \
           loop:\n    max_iterations: 10\n    auto_fix: false\n    completion:\n      \
               zero_errors: true\n      zero_warnings: false\n{tests}      tests_pass: true\n      \
               # A percentage of non-test lines; 0 is off.\n      coverage_threshold: 0\n"
    )
}

pub fn validation(files: &[String], settings: &Settings) -> String {
    let verdict = match files {
        [] => "There is no configuration file; the defaults apply.".to_owned(),
        files => format!("Valid: {}", files.join(", ")),
    };
    let remarks = settings
        .warnings
        .iter()
        .chain(&settings.driving.remarks)
        .map(|line| format!("warning: {line}"))
        .chain(settings.inert.iter().map(|line| format!("note: {line}")));
    let gates = format!(
        "Gates on: {}",
        Some(settings.policy.enabled().join(", "))
            .filter(|list| !list.is_empty())
            .unwrap_or("none".into())
    );
    let hats = hat_ids(settings);
    let hats = (!hats.is_empty()).then(|| format!("Hats: {}", hats.join(", ")));
    remarks.chain([verdict, gates]).chain(hats).map(|line| line + "\n").collect()
}

pub fn validation_json(files: &[String], settings: &Settings) -> Value {
    json!({
        "schema": 1,
        "valid": true,
        "files": files,
        "gates": settings.policy.enabled(),
        "hats": hat_ids(settings),
        "warnings": ([&settings.warnings[..], &settings.driving.remarks].concat()),
        "no_effect": settings.inert,
    })
}

fn hat_ids(settings: &Settings) -> Vec<&str> {
    settings.driving.hat_config.hats.iter().map(|hat| hat.id.as_str()).collect()
}

pub fn doctor(
    root: &str,
    log_file: &str,
    examined: &[ToolStatus],
    is_needed: impl Fn(&ToolStatus) -> bool,
    audience: Audience,
) -> String {
    let mut text = format!("Project: {root}\nLog of hooks and the daemon: {log_file}\n");
    for group in examined.chunk_by(|a, b| a.package == b.package) {
        let heading = crate::text::sentence(&group[0].package);
        text += &format!("\n{}\n", audience.bold(&format!("{}:", heading.trim_end_matches('.'))));
        for tool in group {
            text += &tool_status(tool, is_needed(tool), audience);
        }
    }
    if examined.is_empty() {
        text += "\nThere is nothing to measure here.\n";
    }
    text
}

fn tool_status(status: &ToolStatus, is_needed: bool, audience: Audience) -> String {
    let mark = match status.outcome {
        Ok(_) => audience.by_status(Status::Pass, "ok     "),
        Err(_) if is_needed => audience.by_status(Status::Fail, "problem"),
        Err(_) => "unused ".to_owned(),
    };
    let mut text = format!("  {mark} {}", status.tool);
    if let Some(version) = &status.version {
        text += &format!(" {version}");
    }
    text += &format!(" ({}): ", status.gate);
    match &status.outcome {
        Ok(detail) => text += &format!("{detail}\n"),
        Err(obstacle) => {
            text += &format!("{}. {}\n", obstacle.cause, obstacle.remedy);
            for line in obstacle.output.iter().flat_map(|output| output.lines().take(8)) {
                text += &format!("          > {line}\n");
            }
        }
    }
    text
}

pub fn doctor_json(root: &str, log_file: &str, examined: &[ToolStatus]) -> Value {
    let tools = examined.iter().map(|one| {
        json!({
            "package": one.package,
            "gate": one.gate,
            "name": one.tool,
            "version": one.version,
            "works": one.outcome.is_ok(),
            "detail": one.outcome.as_ref().unwrap_or_else(|obstacle| &obstacle.cause),
            "remedy": one.outcome.as_ref().err().map(|obstacle| &obstacle.remedy),
        })
    });
    json!({"schema": 1, "root": root, "log_file": log_file, "tools": tools.collect::<Value>()})
}
