//! Ruby's own syntax check, and rubocop.

use async_trait::async_trait;
use camino::Utf8PathBuf;
use serde::Deserialize;

use super::gems::Gems;
use crate::languages::checker::{self, Checker};
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Diagnostics, Finding, Measured, Severity};

/// What `ruby -c` does, for all the files in one process.
pub struct SyntaxCheck<'a> {
    pub gems: &'a Gems,
}

#[async_trait(?Send)]
impl Checker for SyntaxCheck<'_> {
    async fn files(&self, target: Target<'_>, _checker: &SelectedTool) -> Measured<Files> {
        Ok(checker::code_without_samples(target))
    }

    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        files: Files,
    ) -> Measured<Diagnostics> {
        let list: String = files
            .iter()
            .filter_map(|path| target.own_file(path))
            .map(|path| format!("{path}\n"))
            .collect();
        let output =
            target.command("ruby").arg(self.gems.script("syntax.rb")).input(list).run().await?;
        checker::read_output(target, checker, &output, files)
    }
}

pub struct Rubocop;

#[derive(Deserialize)]
struct Report {
    files: Vec<InspectedFile>,
}

#[derive(Deserialize)]
struct InspectedFile {
    path: Utf8PathBuf,
    offenses: Vec<Offense>,
}

#[derive(Deserialize)]
struct Offense {
    severity: String,
    message: String,
    cop_name: String,
    location: Location,
}

#[derive(Deserialize)]
struct Location {
    line: u32,
    column: u32,
}

#[async_trait(?Send)]
impl Checker for Rubocop {
    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        _files: Files,
    ) -> Measured<Diagnostics> {
        let line = target.expand_line(&checker.tool.command, None);
        let arguments = checker.runs.first().map(|run| run.arguments()).unwrap_or_default();
        let output = target.command_line(&line).args(arguments).run().await?;
        let report: Report = checker::read_json(checker, &output)?;

        let mut found = Diagnostics::default();
        for file in report.files {
            for Offense { severity, message, cop_name, location } in file.offenses {
                let finding = Finding {
                    severity: match severity.as_str() {
                        "info" => continue,
                        "error" | "fatal" => Severity::Error,
                        _ => Severity::Warning,
                    },
                    path: Some(file.path.clone()),
                    line: Some(location.line),
                    column: Some(location.column),
                    message: message.trim_start_matches(&format!("{cop_name}: ")).to_owned(),
                    code: Some(if cop_name == "Lint/Syntax" { "syntax".into() } else { cop_name }),
                    ..Finding::error(&checker.name, "")
                };
                found.findings.extend(checker::place(target, finding));
            }
            found.checked.extend(target.locate(&file.path));
        }
        Ok(found)
    }
}
