//! What `init`, `validate` and `doctor` print.

use serde_json::{Value, json};

use super::Audience;
use crate::config::Settings;
use crate::config::catalog::UsualCommands;
use crate::model::{CheckReport, Means, OwnCheck, Status, ToolStatus};

/// `found` describes each package. `own_tools` has the commands of those that no built-in tool suits.
pub fn starter_file(
    found: &[String],
    has_tests: bool,
    own_tools: &[UsualCommands],
    checks: &[OwnCheck],
) -> String {
    let packages = if found.is_empty() { "no package yet".to_owned() } else { found.join("; ") };
    let mut file = format!(
        "# Gates for moai-loop. Found: {packages}.\n\
         # `moai-loop doctor` shows what will run, and `moai-loop validate` checks this file.\n"
    );
    if !checks.is_empty() {
        file += "#\n# The project's own checks. They are read again at each measurement.\n";
    }
    for check in checks {
        let means = match &check.means {
            Means::NotRun { reason, .. } => format!("{}{reason}", CheckReport::NOT_RUN),
            means => describe(means),
        };
        file += &format!("#   {} ({}): {means}\n", check.name, check.origin)
            .replace(['\r', '\u{85}'], " ");
    }
    file += "ralph:\n";
    if !own_tools.is_empty() {
        file += &own_tools_section(own_tools, own_tools.len() == found.len());
    }
    file += "  # More gates: each command must exit with 0.\n  # commands:\n";
    let mut suggestions = Vec::new();
    for check in checks {
        if let (Means::NotRun { .. }, Some(command)) = (&check.means, &check.command) {
            let name = crate::text::regex!(r"\W+").replace_all(&check.name, "-");
            suggestions.push(format!("  #   {}: {}\n", name.trim_matches('-'), json!(command)));
        }
    }
    if suggestions.is_empty() {
        suggestions.push("  #   docs: make docs\n".into());
    }
    file.extend(suggestions);
    file += LOOP;
    if !has_tests && own_tools.is_empty() {
        file += "      # No tests were found, so this gate fails until there is one.\n";
    }
    file + TEST_GATES
}

/// A test command replaces every built-in runner, so it is left as a comment unless `is_whole_project`.
fn own_tools_section(own_tools: &[UsualCommands], is_whole_project: bool) -> String {
    let mut section = String::from(
        "  # Some of this project has no built-in tools. These are its language's usual commands.\n  checkers:\n",
    );
    for (index, commands) in own_tools.iter().enumerate() {
        let number = if index == 0 { String::new() } else { (index + 1).to_string() };
        section += &format!("    build{number}: {{command: {}}}\n", json!(commands.check));
    }
    let tests: Vec<&str> = own_tools.iter().map(|commands| commands.test.as_str()).collect();
    let line = format!("tests: {{command: {}}}", json!(tests.join(" && ")));
    if is_whole_project {
        section + &format!("  {line}\n")
    } else {
        section
            + &format!(
                "  # Add the tests of the other packages to this, and turn it on.\n  # {line}\n"
            )
    }
}

const LOOP: &str = "  loop:
    max_iterations: 10
    auto_fix: false
    completion:
      # The project's own choice of checkers and linters decides what counts. To ask for more:
      # zero_errors: true     # every error, even from a checker that the project never chose
      # zero_warnings: true   # every warning
      # checks_pass: true     # the old findings of its linters too
";

const TEST_GATES: &str = "      tests_pass: true
      # A percentage of non-test lines; 0 is off.
      coverage_threshold: 0
";

fn describe(means: &Means) -> String {
    match means {
        Means::Checker(tool) => format!("measured with {tool}"),
        Means::Tests => "the tests gate runs it".into(),
        Means::Command => "the checks gate runs it".into(),
        Means::NotRun { reason, remedy } => format!("{}{reason}. {remedy}", CheckReport::NOT_RUN),
    }
}

/// The part of `doctor`'s report that lists the project's own checks.
pub fn own_checks(checks: &[OwnCheck], audience: Audience) -> String {
    if checks.is_empty() {
        return String::new();
    }
    let mut text = format!("\n{}\n", audience.bold("The project's own checks:"));
    for check in checks {
        text += &format!("  {} ({}): {}\n", check.name, check.origin, describe(&check.means));
    }
    text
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
    if examined.iter().all(|status| status.package == ToolStatus::CLIENTS) {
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

pub fn doctor_json(
    root: &str,
    log_file: &str,
    examined: &[ToolStatus],
    checks: &[OwnCheck],
) -> Value {
    let checks = checks.iter().map(|check| {
  let is_run = !matches!(check.means, Means::NotRun { .. });
  json!({"name": check.name, "origin": check.origin, "status": if is_run { "on" } else { "off" }, "reason": describe(&check.means)})
});
    let (clients, tools): (Vec<_>, Vec<_>) =
        examined.iter().partition(|one| one.package == ToolStatus::CLIENTS);
    let row = |one: &ToolStatus| {
        json!({
            "package": one.package,
            "gate": one.gate,
            "name": one.tool,
            "version": one.version,
            "works": one.outcome.is_ok(),
            "detail": one.outcome.as_ref().unwrap_or_else(|obstacle| &obstacle.cause),
            "remedy": one.outcome.as_ref().err().map(|obstacle| &obstacle.remedy),
        })
    };
    json!({
        "schema": 1,
        "root": root,
        "log_file": log_file,
        "tools": tools.into_iter().map(row).collect::<Value>(),
        "clients": clients.into_iter().map(row).collect::<Value>(),
        "checks": checks.collect::<Value>(),
    })
}
