//! A checker that prints its findings and exits.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use crate::formats::findings;
use crate::model::{
    Diagnostics, Finding, Measured, Role, SelectedTool, Severity, Target, Unavailable,
};
use crate::sys::process::{Command, Output};
use crate::text::{self, regex};

/// `scope` is what it is taken to have checked, unless it says.
pub async fn check(
    target: Target<'_>,
    checker: &SelectedTool,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    let home = checker.home(target);
    let dir =
        if checker.tool.in_members && home.starts_with(target.dir()) { home } else { target.dir() };
    let scope: BTreeSet<Utf8PathBuf> =
        scope.into_iter().filter(|path| target.tree.root.join(path).starts_with(&dir)).collect();
    let files =
        || scope.iter().map(|path| text::shell_word(path.as_str())).collect::<Vec<_>>().join(" ");
    let words = checker.tool.command.iter().flat_map(|word| target.expand_word(word));
    let line: Vec<String> = words
        .map(|word| if word.contains("{files}") { word.replace("{files}", &files()) } else { word })
        .collect();
    run(target, checker, &Command::tool_line(target, &line).dir(&dir), scope).await
}

pub async fn run(
    target: Target<'_>,
    checker: &SelectedTool,
    command: &Command,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    read(target, checker, &command.run().await?, scope)
}

/// A failure must be accounted for by findings, or it is the tool's own.
pub fn read(
    target: Target,
    checker: &SelectedTool,
    output: &Output,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    let trouble = |what: String| {
        let remedy = format!(
            "Repair what it says; it has to print SARIF, or lines such as `path:line:col: message`. Its name in ralph.yaml is `{}`.",
            checker.name
        );
        let remedy =
            if checker.tool.install.is_empty() { remedy } else { "Repair what it says.".into() };
        Unavailable::new(format!("{} {what}", checker.name), remedy).with_output(&output.printed())
    };
    let printed = findings::read(&checker.name, &output.stdout, &output.tail)
        .map_err(|error| trouble(format!("printed a report that {error}")))?;
    let has_error = printed.findings.iter().any(|finding| finding.severity == Severity::Error);
    let has_remark = regex!(r"(?m):\d+: (note|info|style): ").is_match(&output.stdout);
    let has_crashed = checker.tool.install.is_empty()
        && output
            .tail
            .lines()
            .any(|line| !line.trim().is_empty() && !regex!(r":\d+:").is_match(line));
    match output.status.code() {
        Some(0)
            if checker
                .tool
                .success_text
                .as_ref()
                .is_none_or(|words| output.stdout.contains(words)) => {}
        Some(1) if has_error => {}
        // Warnings and remarks explain a failure, unless it also crashed.
        Some(1) if (!printed.findings.is_empty() || has_remark) && !has_crashed => {}
        Some(2..126) if has_error => {}
        _ => return Err(trouble(format!("{} without a report", output.ending()))),
    }
    let own = |path: &Utf8PathBuf| {
        target
            .locate(path)
            .filter(|path| target.tree.role(path).is_some_and(|role| role != Role::Foreign))
    };
    // What the project leaves out is dropped. A path that cannot be placed is kept as it is.
    let placed = |finding: Finding| match &finding.path {
        Some(path) if let Some(path) = own(path) => Some(Finding { path: Some(path), ..finding }),
        Some(path)
            if target.locate(path).is_some_and(|path| target.tree.root.join(path).is_file()) =>
        {
            None
        }
        _ => Some(finding),
    };
    let checked = printed.files.map_or(scope, |files| files.iter().filter_map(own).collect());
    Ok(Diagnostics {
        findings: printed.findings.into_iter().filter_map(placed).collect(),
        checked,
        ..Diagnostics::default()
    })
}
