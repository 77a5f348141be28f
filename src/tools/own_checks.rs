//! Accounts for each check that a project has written down: it is measured by a built-in tool, run
//! as a command, or named as not run.

use super::selection::{self, CheckerSelection};
use crate::config::catalog::{LANGUAGES, Purpose};
use crate::declared::{Invocation, Runnable};
use crate::languages::{SelectedTool, Target};
use crate::model::{Means, OwnCheck};
use crate::text;

const LONGEST_NAME: usize = 60;

pub fn is_linter(tool: &str) -> bool {
    LANGUAGES.iter().any(|language| language.linters.iter().any(|linter| linter == tool))
}

/// Each check of the package, with the invocation that it comes from if it has one.
pub fn find<'a>(target: Target<'a>) -> Vec<(OwnCheck, Option<&'a Invocation>)> {
    let selection = selection::checkers(target);
    let mut found: Vec<(OwnCheck, Option<&Invocation>)> = Vec::new();
    for invocation in target.declared {
        let Some(means) = means(target, &selection, invocation) else { continue };
        let command = Some(invocation.turn_on_command(target.toolchain.script_runner()));
        let is_repeat = |(known, other): &(OwnCheck, Option<&Invocation>)| {
            let Some(other) = other else { return false };
            let is_same_check = match means {
                Means::Checker(_) | Means::Tests => {
                    other.dir == invocation.dir && other.is_of(&invocation.command.name)
                }
                // One command turns on every line of a script, so the script is named once.
                Means::NotRun { .. } => known.command == command,
                Means::Command => false,
            };
            invocation.repeats(other) || (known.means == means && is_same_check)
        };
        if !found.iter().any(is_repeat) {
            let is_free = |name: &str| found.iter().all(|(known, _)| known.name != name);
            let mut name = invocation.name();
            if !is_free(&name) {
                let typed = invocation.whole_script.clone().unwrap_or(invocation.pasteable());
                name = text::free_name(&text::clip(&typed, LONGEST_NAME), is_free);
            }
            found.push((
                OwnCheck { name, origin: invocation.origin(), command, means },
                Some(invocation),
            ));
        }
    }
    found.extend(target.declared.iter().find_map(coverage_threshold).map(|check| (check, None)));
    // A tool may have settings although no script runs it.
    for checker in selection.required.iter().filter(|checker| checker.runs.is_empty()) {
        found.push((from_settings(target, checker, Means::Checker(checker.name.clone())), None));
    }
    for checker in selection.missing.iter().filter(|checker| checker.runs.is_empty()) {
        let means = not_installed(&checker.name, target.install_hint(&checker.tool));
        found.push((from_settings(target, checker, means), None));
    }
    found
}

/// A threshold may be meant for the merged coverage of several systems, so a person has to adopt it.
fn coverage_threshold(invocation: &Invocation) -> Option<OwnCheck> {
    let is_about_coverage = invocation.is_test() || invocation.is_of("coverage report");
    let percent = invocation
        .value_of(&["--cov-fail-under", "--fail-under"])
        .filter(|percent| is_about_coverage && *percent != "0")?;
    let means = Means::NotRun {
        reason: "it counts only as the coverage gate".into(),
        remedy: format!(
            "To turn that on, put `ralph: {{loop: {{completion: {{coverage_threshold: {percent}}}}}}}` in ralph.yaml."
        ),
    };
    Some(OwnCheck {
        name: "coverage threshold".into(),
        origin: invocation.origin(),
        command: None,
        means,
    })
}

fn from_settings(target: Target, checker: &SelectedTool, means: Means) -> OwnCheck {
    let home = target.locate(checker.home(target)).unwrap_or_default();
    let marker = checker
        .tool
        .configured_by
        .iter()
        .find(|marker| crate::project::has_marker(&checker.home(target), marker));
    let origin = match marker.and_then(|marker| marker.split('#').next()) {
        Some(file) => home.join(file).into_string(),
        None => format!("the settings of {}", target.package),
    };
    let name =
        if home == "" { checker.name.clone() } else { format!("{} in {home}", checker.name) };
    OwnCheck { name, origin, command: None, means }
}

/// Returns `None` for a command that is no check.
fn means(target: Target, selection: &CheckerSelection, invocation: &Invocation) -> Option<Means> {
    let turn_on = || {
        let command = invocation.turn_on_command(target.toolchain.script_runner());
        let key = text::regex!(r"\W+").replace_all(&invocation.script, "-");
        let quoted = serde_json::Value::from(command);
        format!(
            "To run it, put `ralph: {{commands: {{{}: {quoted}}}}}` in ralph.yaml.",
            key.trim_matches('-')
        )
    };
    let not_run = |reason: &str| Some(Means::NotRun { reason: reason.into(), remedy: turn_on() });
    let purpose = invocation.command.purpose();
    if matches!(purpose, Purpose::Tests | Purpose::Unknown)
        && target.toolchain.runs_tests_of(target, invocation)
    {
        return Some(Means::Tests);
    }
    if !invocation.claims_to_check() {
        return None;
    }
    let has_run = |checker: &&SelectedTool| checker.runs.iter().any(|run| invocation.repeats(run));
    if let Some(checker) = selection.required.iter().find(has_run) {
        return Some(Means::Checker(checker.name.clone()));
    }
    if let Some(checker) = selection.missing.iter().find(has_run) {
        return Some(not_installed(&checker.name, target.install_hint(&checker.tool)));
    }
    if selection::is_switched_off(target, invocation) {
        let remedy = "Take it out of `ralph.tools`.".into();
        return Some(Means::NotRun { reason: "ralph.yaml turns it off".into(), remedy });
    }
    if !target.toolchain.is_installed_in(&invocation.dir) {
        let reason = format!("the dependencies of {} are not installed", invocation.dir);
        return Some(Means::NotRun { reason, remedy: "Install them there.".into() });
    }
    match purpose {
        Purpose::Services => not_run("it needs services or a browser"),
        Purpose::Tests if invocation.needs_services => not_run("it may need services or a browser"),
        Purpose::Tests => not_run("it is not the project's main test command"),
        Purpose::Unknown if invocation.is_in_test_script() => {
            not_run("it is not the project's main test command")
        }
        Purpose::Unknown if invocation.runnable == Runnable::No => {
            not_run("it may write files, or need a build")
        }
        Purpose::Acts | Purpose::Helps => not_run("it may install tools or write files"),
        _ if invocation.runnable == Runnable::No => {
            let writes = invocation.command.spec.is_some_and(|spec| {
                spec.writes || !spec.writes_with.is_empty() || !spec.writes_if_set.is_empty()
            });
            not_run(if writes {
                "it may write files"
            } else {
                "its files are known only when its script runs"
            })
        }
        _ if target.command_for(invocation).find().is_none() => {
            Some(lacks_program(target, invocation, &invocation.command.typed_start()[0]))
        }
        _ => Some(Means::Command),
    }
}

/// What becomes of a check that needs a program or a module which is not installed.
pub fn lacks_program(target: Target, invocation: &Invocation, program: &str) -> Means {
    not_installed(program, install_hint(target, invocation, program))
}

fn not_installed(program: &str, remedy: String) -> Means {
    Means::NotRun { reason: format!("{program} is not installed"), remedy }
}

fn install_hint(target: Target, invocation: &Invocation, program: &str) -> String {
    let toolchain = invocation.toolchain();
    match target.package.language {
        Some(language)
            if language.toolchain.as_deref() == toolchain && !language.install.is_empty() =>
        {
            target.expand(&language.install.replace("{program}", program))
        }
        _ => "Install it, or put it on PATH.".into(),
    }
}
