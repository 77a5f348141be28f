//! What checks JavaScript and TypeScript where there is no language server.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::model::{Diagnostics, Finding, Measured, SelectedTool, Target, Unavailable};
use crate::syntax;
use crate::sys::fs::{self, Scratch};
use crate::sys::process::Command;
use crate::text::regex;

const AT_ONCE: usize = 4;

/// `tsc`, on each of the package's projects.
pub async fn tsc(
    target: Target<'_>,
    checker: &SelectedTool,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    let mut all = Diagnostics::default();
    for project in
        &target.toolchain.node.as_ref().map(|node| node.projects.clone()).unwrap_or_default()
    {
        // A composite project insists on a record of its build.
        let scratch = Scratch::new()?;
        let command =
            Command::tool_line(target, &checker.tool.command).args(["-p", project.as_str()]);
        let command =
            command.args(["--incremental", "--tsBuildInfoFile", scratch.join("record").as_str()]);
        let found =
            crate::languages::command::run(target, checker, &command, scope.clone()).await?;
        let known: BTreeSet<_> =
            all.findings.iter().map(|finding| (finding.identity(), finding.line)).collect();
        all.findings.extend(
            found
                .findings
                .into_iter()
                .filter(|finding| !known.contains(&(finding.identity(), finding.line))),
        );
        all.checked = found.checked;
    }
    if all.checked.is_empty() {
        return Err(Unavailable::new(
            format!("{} has no tsconfig.json", target.describe()),
            "Run `npx tsc --init`.",
        ));
    }
    Ok(all)
}

/// `node --check`, on each file that is not JSX.
pub async fn syntax_only(
    target: Target<'_>,
    checker: &SelectedTool,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    let mut texts = Vec::new();
    for path in &scope {
        texts.extend(
            Some((path, fs::read_text(&target.tree.root.join(path))?))
                .filter(|(path, text)| !syntax::has_jsx(path, text)),
        );
    }
    let checks = stream::iter(&texts).map(|(path, text)| parse(target, checker, path, text));
    let findings: Vec<Option<Finding>> = checks.buffered(AT_ONCE).try_collect().await?;
    Ok(Diagnostics {
        findings: findings.into_iter().flatten().collect(),
        checked: texts.iter().map(|(path, _)| (*path).clone()).collect(),
        notes: vec![format!(
            "With no tsconfig.json or jsconfig.json, node checked only the syntax of {}.",
            target.describe()
        )],
        ..Diagnostics::default()
    })
}

async fn parse(
    target: Target<'_>,
    checker: &SelectedTool,
    path: &Utf8Path,
    text: &str,
) -> Measured<Option<Finding>> {
    let kinds = if regex!(r"(?m)^(import|export)\b").is_match(text) {
        ["module", "commonjs"]
    } else {
        ["commonjs", "module"]
    };
    let mut finding = None;
    for kind in kinds {
        let output = Command::tool_line(target, &checker.tool.command)
            .arg(format!("--input-type={kind}"))
            .input(text)
            .run()
            .await?;
        if output.success() {
            return Ok(None);
        }
        let found = regex!(r"(?s)\[stdin\]:(\d+).*\nSyntaxError: ([^\n]*)")
            .captures(&output.tail)
            .ok_or_else(|| {
                Unavailable::new(
                    format!("`node --check` {}", output.ending()),
                    "Install Node.js again.",
                )
                .with_output(&output.tail)
            })?;
        let place = Finding {
            code: Some("syntax".into()),
            path: Some(path.to_owned()),
            line: found[1].parse().ok(),
            ..Finding::error(&checker.name, &found[2])
        };
        finding.get_or_insert(place);
    }
    Ok(finding)
}
