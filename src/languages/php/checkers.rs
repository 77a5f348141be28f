//! `php -l`, and PHP_CodeSniffer.

use std::cell::RefCell;
use std::collections::BTreeMap;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use futures_util::{StreamExt, stream};
use serde::Deserialize;

use crate::languages::checker::{self, Checker};
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Diagnostics, Finding, Hash, Measured, Severity};
use crate::text::regex;

/// How many processes of `php -l` run at once. Each is over in a few milliseconds.
const AT_ONCE: usize = 8;

/// The findings for each content that a file has had.
pub type LintMemo = RefCell<BTreeMap<Utf8PathBuf, (Hash, Vec<Finding>)>>;

pub struct Lint<'a> {
    pub memo: &'a LintMemo,
}

#[async_trait(?Send)]
impl Checker for Lint<'_> {
    async fn files(&self, target: Target<'_>, _checker: &SelectedTool) -> Measured<Files> {
        Ok(checker::code_without_samples(target))
    }

    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        files: Files,
    ) -> Measured<Diagnostics> {
        let checks = files.iter().map(|path| self.check_file(target, checker, path));
        let results: Vec<Measured<Vec<Finding>>> =
            stream::iter(checks).buffered(AT_ONCE).collect().await;
        let findings = results.into_iter().collect::<Measured<Vec<_>>>()?.concat();
        Ok(Diagnostics { findings, checked: files, ..Diagnostics::default() })
    }
}

impl Lint<'_> {
    async fn check_file(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        path: &Utf8Path,
    ) -> Measured<Vec<Finding>> {
        let file = target.tree.root.join(path);
        // The file may have changed since the tree was scanned, so PHP is given the text that is hashed.
        let text = crate::sys::fs::read(&file)?;
        let hash = Hash::of(&text);
        if let Some((known, findings)) = self.memo.borrow().get(path)
            && *known == hash
        {
            return Ok(findings.clone());
        }
        let settings =
            ["display_errors=stdout", "log_errors=0", "html_errors=0", "error_reporting=-1"];
        let command =
            target.command("php").args(settings.map(|setting| format!("-d{setting}"))).arg("-l");
        let output = command.input(text).run().await?;
        let findings = messages(&checker.name, path, &output.stdout);
        if !output.success() && findings.iter().all(|finding| finding.severity != Severity::Error) {
            return Err(checker::tool_failure(
                checker,
                &output,
                &format!("{} on {path}", output.ending()),
            ));
        }
        self.memo.borrow_mut().insert(path.to_owned(), (hash, findings.clone()));
        Ok(findings)
    }
}

fn messages(tool: &str, path: &Utf8Path, printed: &str) -> Vec<Finding> {
    let form = regex!(
        r"(?m)^(Parse error|Fatal error|Warning|Deprecated): +(.*) in Standard input code on line (\d+)"
    );
    let mut findings = Vec::new();
    for found in form.captures_iter(printed) {
        let (_, [level, message, line]) = found.extract();
        findings.push(Finding {
            severity: if level.ends_with("error") { Severity::Error } else { Severity::Warning },
            code: (level == "Parse error").then(|| "syntax".into()),
            path: Some(path.to_owned()),
            line: line.parse().ok(),
            ..Finding::error(tool, message.replace("Standard input code", path.as_str()))
        });
    }
    findings
}

pub struct Phpcs;

#[derive(Deserialize)]
struct Report {
    files: BTreeMap<Utf8PathBuf, SniffedFile>,
}

#[derive(Deserialize)]
struct SniffedFile {
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    message: String,
    source: String,
    line: u32,
    column: u32,
}

#[async_trait(?Send)]
impl Checker for Phpcs {
    /// Its errors are matters of style like its warnings, and either makes it fail.
    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        _files: Files,
    ) -> Measured<Diagnostics> {
        let mut arguments = checker.runs.first().map(|run| run.arguments()).unwrap_or_default();
        let names_files =
            checker.tool.configured_by.iter().any(|name| target.read(name).contains("<file>"));
        if checker.runs.is_empty() && !names_files {
            arguments = vec!["--extensions=php".into(), "--ignore=*/vendor/*".into(), ".".into()];
        }
        let output = target
            .command_line(&checker.tool.command)
            .arg("--no-cache")
            .args(arguments)
            .run()
            .await?;
        let report: Report = checker::read_json(checker, &output)?;

        let mut found = Diagnostics::default();
        for (path, file) in report.files {
            for Message { message, source, line, column } in file.messages {
                let finding = Finding {
                    severity: Severity::Warning,
                    code: Some(source),
                    path: Some(path.clone()),
                    line: Some(line),
                    column: Some(column),
                    ..Finding::error(&checker.name, message)
                };
                found.findings.extend(checker::place(target, finding));
            }
            found.checked.extend(target.locate(&path));
        }
        Ok(found)
    }
}
