//! What will run on a project, and whether it really works.

use crate::gates::schedule::{equip, own_package};
use crate::languages::needs;
use crate::model::{Measured, SelectedTool, Target, ToolSettings, ToolStatus, Toolchain, Tree};
use crate::project::Context;
use crate::sys::env;
use crate::sys::process::Command;
use crate::text;
use crate::tools::checks::{CheckRunner, FileScope, Reporter, WarmTools};
use crate::tools::diagnose;
use crate::tools::selection::{self, CheckerSelection};

pub async fn examine(cx: &Context, tree: &Tree, tool_settings: &ToolSettings) -> Vec<ToolStatus> {
    env::adopt(&cx.env);
    let progress: Reporter = &|event| cx.report(event);
    let mut found = Vec::new();
    let runner = CheckRunner {
        lab: &WarmTools::default(),
        cache: None,
        file_scope: FileScope::Whole,
        progress,
    };
    let own = (own_package(), Toolchain::default());
    for (package, toolchain) in equip(tree, tool_settings).await.iter().chain([&own]) {
        let target = Target { tree, package, toolchain, tool_settings };
        let is_own = package.language.name.is_empty();
        let checkers = match selection::lineup(target) {
            _ if is_own => selection::own_checkers(target),
            CheckerSelection { required, candidates, extras, .. } => {
                [required, candidates, extras].concat()
            }
        };
        let readings = match is_own {
            true => diagnose::own_tools(runner, target).await,
            false => diagnose::package(runner, target).await,
        };
        let about =
            if is_own { "the configuration's own tools".to_owned() } else { target.describe() };
        for reading in readings {
            let checker = checkers.iter().find(|checker| checker.name == reading.tool);
            let version = match checker {
                Some(checker) => version(target, checker).await,
                None => None,
            };
            let outcome = reading.outcome.map(|diagnostics| {
                let evidence = diagnostics
                    .evidence
                    .map(|evidence| format!("; complete by {evidence}"))
                    .unwrap_or_default();
                let summary = format!(
                    "checked {}{evidence}.",
                    text::count(diagnostics.checked.len(), "file")
                );
                [summary].into_iter().chain(diagnostics.notes).collect::<Vec<_>>().join(" ")
            });
            found.push(ToolStatus {
                package: about.clone(),
                gate: "errors",
                tool: reading.tool,
                version,
                outcome,
            });
        }
        if !is_own && tool_settings.tests.is_none() {
            for (gate, tool, question) in needs::needs(target) {
                let answer: Measured<String> = needs::ask_version(question).await;
                let version = answer.as_deref().ok().and_then(number);
                let outcome = answer.map(|_| "starts.".to_owned());
                found.push(ToolStatus {
                    package: about.clone(),
                    gate,
                    tool: tool.into(),
                    version,
                    outcome,
                });
            }
        }
    }
    if let Some(tests) = &tool_settings.tests {
        let outcome = Ok(format!(
            "`{}` runs in place of every built-in runner; it was not tried.",
            tests.command
        ));
        found.push(ToolStatus {
            package: "the configuration's own tools".into(),
            gate: "tests",
            tool: "tests".into(),
            version: None,
            outcome,
        });
    }
    found
}

async fn version(target: Target<'_>, checker: &SelectedTool) -> Option<String> {
    let program = checker.tool.command.first().filter(|program| *program != "/bin/sh")?;
    let line = Some(checker.tool.version.clone())
        .filter(|line| !line.is_empty())
        .unwrap_or_else(|| vec![program.clone(), "--version".into()]);
    number(
        &Command::tool_line(target, &line)
            .timeout(target.tool_settings.silence())
            .run()
            .await
            .ok()?
            .stdout,
    )
}

fn number(printed: &str) -> Option<String> {
    Some(text::regex!(r"\d+\.\d+[\w.-]*").find(printed)?.as_str().to_owned())
}
