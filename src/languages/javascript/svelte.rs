//! svelte-check, which prints a timestamp and a JSON object for each finding.

use async_trait::async_trait;
use serde_json::Value;

use crate::languages::checker::{self, Checker};
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Diagnostics, Finding, Measured, Severity, Unavailable};
use crate::text::{self, regex};

pub struct SvelteCheck;

#[async_trait(?Send)]
impl Checker for SvelteCheck {
    /// The tool's entry adds the components.
    async fn files(&self, _target: Target<'_>, _checker: &SelectedTool) -> Measured<Files> {
        Ok(Files::new())
    }

    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        files: Files,
    ) -> Measured<Diagnostics> {
        let line = &checker.tool.command;
        let mut commands = Vec::from_iter(
            checker
                .runs
                .iter()
                .map(|run| (&run.dir, target.command_like(run, line).args(run.arguments()))),
        );
        if commands.is_empty() {
            commands.push((&target.package.dir, target.command_line(line)));
        }
        let mut all = Diagnostics::default();
        for (dir, command) in commands {
            let output = command.run().await?;
            if !regex!(r"(?m)^\d+ COMPLETED ").is_match(&output.stdout)
                || regex!(r"(?m)^\d+ FAILURE ").is_match(&output.stdout)
            {
                let cause = format!("svelte-check {} before it had finished", output.ending());
                return Err(
                    Unavailable::new(cause, "Repair what it says.").with_output(&output.printed())
                );
            }
            let mut found = Diagnostics {
                checked: files.iter().filter(|path| path.starts_with(dir)).cloned().collect(),
                ..Diagnostics::default()
            };
            for line in output
                .stdout
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line.split_once(' ')?.1).ok())
            {
                let path =
                    line["filename"].as_str().and_then(|name| target.tree.locate(dir, name.into()));
                found.findings.push(Finding { path, ..finding(&checker.name, &line) });
            }
            checker::merge(&mut all, found);
        }
        Ok(all)
    }
}

fn finding(tool: &str, line: &Value) -> Finding {
    // Lines and columns are counted from 0.
    let position = |key: &str| line["start"][key].as_u64().map(|number| number as u32 + 1);
    Finding {
        severity: if line["type"] == "WARNING" { Severity::Warning } else { Severity::Error },
        code: match &line["code"] {
            Value::Number(number) => Some(format!("TS{number}")),
            code => code.as_str().map(str::to_owned),
        },
        line: position("line"),
        column: position("character"),
        ..Finding::error(tool, text::head(line["message"].as_str().unwrap_or_default()))
    }
}
