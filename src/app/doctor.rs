//! What will run on a project, and whether it really works.

use crate::languages::runner::{self, Requirement};
use crate::languages::{PreparedPackage, Target, Toolchains};
use crate::model::{
    Diagnostics, Measured, OwnCheck, ToolSettings, ToolStatus, Tree, Unavailable, gate_names,
};
use crate::project::Context;
use crate::text;
use crate::tools::checks::{CheckRunner, FileScope, WarmTools};
use crate::tools::{diagnose, own_checks, selection, version};

const PROJECT_TOOLS: &str = "the configuration's own tools";

pub async fn examine(cx: &Context, tree: &Tree, tool_settings: &ToolSettings) -> Vec<ToolStatus> {
    let runner =
        CheckRunner { warm: &WarmTools::default(), cache: None, file_scope: FileScope::Whole };
    let mut found = Vec::new();
    for prepared in Toolchains::default().prepare(cx, tree, tool_settings).await {
        let target = prepared.target(cx, tree, tool_settings);
        let about = target.package.to_string();
        found.extend(try_checkers(runner, target, &about).await);
        if tool_settings.tests.is_none() {
            for requirement in runner::requirements(target) {
                found.push(try_requirement(requirement, &about).await);
            }
        }
    }
    let whole = PreparedPackage::whole_project();
    found.extend(try_checkers(runner, whole.target(cx, tree, tool_settings), PROJECT_TOOLS).await);
    if let Some(tests) = &tool_settings.tests {
        let command = &tests.command;
        found.push(ToolStatus {
            package: PROJECT_TOOLS.into(),
            gate: gate_names::TESTS,
            tool: "tests".into(),
            version: None,
            outcome: Ok(format!(
                "`{command}` runs in place of every built-in runner; it was not tried."
            )),
        });
    }
    found
}

/// The checks that the project has written down for itself. None of them is run.
pub async fn find_own_checks(
    cx: &Context,
    tree: &Tree,
    tool_settings: &ToolSettings,
) -> Vec<OwnCheck> {
    let mut checks = Vec::new();
    for prepared in Toolchains::default().prepare(cx, tree, tool_settings).await {
        let found = own_checks::find(prepared.target(cx, tree, tool_settings));
        checks.extend(found.into_iter().map(|(check, _)| check));
    }
    checks
}

async fn try_checkers(runner: CheckRunner<'_>, target: Target<'_>, about: &str) -> Vec<ToolStatus> {
    let selected = selection::checkers(target);
    let checkers = [selected.required, selected.candidates, selected.extras].concat();
    let mut found = Vec::new();
    for reading in diagnose::package(runner, target).await {
        let version = match checkers.iter().find(|checker| checker.name == reading.tool) {
            Some(checker) => version::of(target, checker).await,
            None => None,
        };
        let outcome = reading.outcome.map(describe);
        found.push(ToolStatus {
            package: about.into(),
            gate: gate_names::ERRORS,
            tool: reading.tool,
            version,
            outcome,
        });
    }
    found
}

fn describe(found: Diagnostics) -> String {
    let mut summary = format!("checked {}", text::count(found.checked.len(), "file"));
    if let Some(evidence) = found.evidence {
        summary += &format!("; complete by {evidence}");
    }
    summary.push('.');
    for note in found.notes {
        summary += &format!(" {note}");
    }
    summary
}

async fn try_requirement(requirement: Requirement, about: &str) -> ToolStatus {
    let printed: Measured<String> = match requirement.version_command {
        Ok(command) => match command.run().await {
            Ok(output) if output.success() => Ok(output.stdout),
            _ => {
                Err(Unavailable::new("it is not installed, or does not start", requirement.remedy))
            }
        },
        Err(obstacle) => Err(obstacle),
    };
    ToolStatus {
        package: about.into(),
        gate: requirement.gate,
        tool: requirement.tool.into(),
        version: printed.as_deref().ok().and_then(version::find),
        outcome: printed.map(|_| "starts.".to_owned()),
    }
}
