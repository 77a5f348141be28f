//! TypeScript's checkers, and the syntax check for a package that does not use TypeScript.

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::syntax;
use crate::languages::checker::{self, Checker};
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Diagnostics, Finding, Measured, Unavailable};
use crate::sys::fs::{self, Scratch};
use crate::text::regex;

const PROCESSES_AT_ONCE: usize = 4;

/// `tsc`, and the language servers that read its project files.
pub struct TypeScript<'a> {
    pub projects: &'a [Utf8PathBuf],
}

#[async_trait(?Send)]
impl Checker for TypeScript<'_> {
    /// This also finds a broken project file, which a server would take for an empty one.
    async fn files(&self, target: Target<'_>, checker: &SelectedTool) -> Measured<Files> {
        let mut listed = BTreeSet::new();
        for project in self.projects {
            let command = target.command("tsc").args([
                "-p",
                project.as_str(),
                "--listFilesOnly",
                "--pretty",
                "false",
            ]);
            let output = command.run().await?;
            let (mut errors, files): (Vec<&str>, Vec<&str>) =
                output.stdout.lines().partition(|line| line.contains("error TS"));
            let has_crashed = errors.is_empty() && !output.success();
            // A syntax error in the source is for the checker to report.
            errors.retain(|line| !regex!(r"[jt]sx?\(\d+,\d+\): error").is_match(line));
            if has_crashed || !errors.is_empty() {
                let complaint = format!("{}\n{}", errors.join("\n"), output.tail);
                return Err(Unavailable::broken_configuration(&checker.name, &complaint));
            }
            listed.extend(files.into_iter().map(Utf8PathBuf::from));
        }
        Ok(target.code_where(|path| self.projects.is_empty() || listed.contains(path)))
    }

    /// A new import can draw in a file that is left out now.
    fn has_stable_files(&self, target: Target, files: &Files) -> bool {
        target.sources().all(|path| files.contains(path))
    }

    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        files: Files,
    ) -> Measured<Diagnostics> {
        if self.projects.is_empty() {
            return Err(Unavailable::new(
                format!("{} has no tsconfig.json", target.package),
                "Run `npx tsc --init`.",
            ));
        }
        let mut all = Diagnostics::default();
        for project in self.projects {
            // A composite project insists on a record of its build.
            let scratch = Scratch::new()?;
            let command = target
                .command_line(&checker.tool.command)
                .args(["-p", project.as_str()])
                .args(["--incremental", "--tsBuildInfoFile", scratch.join("record").as_str()]);
            let mut found =
                checker::read_output(target, checker, &command.run().await?, files.clone())?;
            // A file may belong to several projects.
            let known: BTreeSet<_> =
                all.findings.iter().map(|finding| (finding.identity(), finding.line)).collect();
            found.findings.retain(|finding| !known.contains(&(finding.identity(), finding.line)));
            all.findings.extend(found.findings);
            all.checked = found.checked;
        }
        Ok(all)
    }
}

/// `node --check`, on each file that has no JSX.
pub struct NodeCheck;

#[async_trait(?Send)]
impl Checker for NodeCheck {
    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        files: Files,
    ) -> Measured<Diagnostics> {
        let mut texts = Vec::new();
        for path in files {
            let text = fs::read_text(&target.tree.root.join(&path))?;
            if !syntax::has_jsx(&path, &text) {
                texts.push((path, text));
            }
        }
        let checks =
            stream::iter(&texts).map(|(path, text)| syntax_error(target, checker, path, text));
        let findings: Vec<Option<Finding>> =
            checks.buffered(PROCESSES_AT_ONCE).try_collect().await?;
        let note = format!(
            "With no tsconfig.json or jsconfig.json, node checked only the syntax of {}.",
            target.package
        );
        Ok(Diagnostics {
            findings: findings.into_iter().flatten().collect(),
            checked: texts.into_iter().map(|(path, _)| path).collect(),
            notes: vec![note],
            ..Diagnostics::default()
        })
    }
}

/// A file is sound if it parses as either kind of module. The error is from the likelier kind.
async fn syntax_error(
    target: Target<'_>,
    checker: &SelectedTool,
    path: &Utf8Path,
    text: &str,
) -> Measured<Option<Finding>> {
    let looks_like_module = regex!(r"(?m)^(import|export)\b").is_match(text);
    let kinds = if looks_like_module { ["module", "commonjs"] } else { ["commonjs", "module"] };
    let mut first_error = None;
    for kind in kinds {
        let command =
            target.command_line(&checker.tool.command).arg(format!("--input-type={kind}"));
        let output = command.input(text).run().await?;
        if output.success() {
            return Ok(None);
        }
        let Some(found) =
            regex!(r"(?s)\[stdin\]:(\d+).*\nSyntaxError: ([^\n]*)").captures(&output.tail)
        else {
            let cause = format!("`node --check` {}", output.ending());
            return Err(Unavailable::new(cause, "Install Node.js again.").with_output(&output.tail));
        };
        first_error.get_or_insert(Finding {
            code: Some("syntax".into()),
            path: Some(path.to_owned()),
            line: found[1].parse().ok(),
            ..Finding::error(&checker.name, &found[2])
        });
    }
    Ok(first_error)
}
