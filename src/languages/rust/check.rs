//! `cargo check`: its JSON and its exit status decide together.

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::features;
use super::messages::{self, CargoLine, Stop};
use super::workspace::Workspace;
use crate::declared::Invocation;
use crate::languages::checker::Checker;
use crate::languages::{Files, SelectedTool, Target, syntax_errors};
use crate::model::{Diagnostics, Finding, Measured, Role, Severity, ToolSpec, Unavailable};
use crate::sys::fs;
use crate::sys::process::Output;
use crate::text::BOM;

pub struct CargoCheck<'a> {
    pub workspace: &'a Workspace,
}

#[async_trait(?Send)]
impl Checker for CargoCheck<'_> {
    /// Build scripts and macros may read anything, and cargo has its own cache.
    fn is_cacheable(&self) -> bool {
        false
    }

    fn can_stand_for(&self, target: Target, _tool: &ToolSpec, run: &Invocation) -> bool {
        features::flags(run) == features::of_tests(target) && !run.has_flag("--manifest-path")
    }

    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        _files: Files,
    ) -> Measured<Diagnostics> {
        let command = target.command_line(&checker.tool.command).args([
            "--workspace",
            "--keep-going",
            "--message-format=json",
        ]);
        let output = command
            .args(self.workspace.target_flags())
            .args(features::of_tests(target))
            .run()
            .await?;
        let (mut found, has_finished) = read_messages(target, checker, self.workspace, &output);

        let is_foreign = |path: &Utf8PathBuf| target.tree.role(path) == Some(Role::Foreign);
        found.findings.retain(|finding| {
            finding.severity == Severity::Error || !finding.path.as_ref().is_some_and(is_foreign)
        });
        for finding in &mut found.findings {
            discount_bom(target, finding);
        }
        if !output.success() || !has_finished {
            if found.findings.iter().all(|finding| finding.severity != Severity::Error) {
                found.findings.push(explain_stop(target, checker, self.workspace, &output)?);
            }
            // Which files a failed build reached cannot be told, and it fails the gate anyway.
            found.checked.extend(target.code_where(|_| true));
            found.has_stopped_early = true;
        }
        found.findings.extend(check_unread(target, checker, self.workspace, &found.checked).await?);
        Ok(found)
    }
}

/// Checks a file that the usual features leave out: with all features, and then with each alone,
/// since some exclude one another or need a nightly compiler.
pub async fn with_other_features(
    target: Target<'_>,
    workspace: &Workspace,
    path: &Utf8Path,
) -> Measured<Diagnostics> {
    const MOST_FEATURES: usize = 12;
    let unchecked = || {
        Unavailable::unchecked_change(
            path,
            "No feature makes cargo compile it on this machine. Name it in a `mod`, check it under `ralph.checkers`",
        )
    };
    let member = workspace.member_of(&target.tree.root.join(path)).ok_or_else(unchecked)?;
    let mut names: Vec<&String> =
        member.features.keys().filter(|name| *name != "default").collect();
    names.sort_by_key(|name| !path.as_str().contains(&name.replace('-', "_")));
    let mut attempts = Vec::new();
    if !names.is_empty() {
        attempts.push("--all-features".to_owned());
    }
    if member.features.contains_key("default") {
        attempts.push("--no-default-features".to_owned());
    }
    attempts.extend(names.iter().take(MOST_FEATURES).map(|name| format!("--features={name}")));

    let checker = SelectedTool {
        name: "cargo-check".into(),
        tool: ToolSpec::default(),
        configured_in: None,
        runs: Vec::new(),
    };
    for flag in attempts {
        let command = target.command("cargo").args([
            "check",
            "--message-format=json",
            "--manifest-path",
            member.manifest_path.as_str(),
            &flag,
        ]);
        let output = command
            .args(if target.tree.role(path) == Some(Role::Source) {
                None
            } else {
                Some("--all-targets")
            })
            .run()
            .await?;
        let (mut found, has_finished) = read_messages(target, &checker, workspace, &output);
        found.findings.retain(|finding| finding.severity == Severity::Error);
        let needs_nightly =
            found.findings.iter().any(|finding| finding.code.as_deref() == Some("E0554"));
        let has_own_error =
            found.findings.iter().any(|finding| finding.path.as_deref() == Some(path));
        if (has_finished && found.checked.contains(path)) || (has_own_error && !needs_nightly) {
            found.checked.insert(path.to_owned());
            for finding in &mut found.findings {
                finding.rerun =
                    Some(target.pasteable(&format!("cargo check -p {} {flag}", member.name)));
            }
            return Ok(found);
        }
    }
    Err(unchecked())
}

/// Also returns whether cargo said that the build succeeded.
fn read_messages(
    target: Target,
    checker: &SelectedTool,
    workspace: &Workspace,
    output: &Output,
) -> (Diagnostics, bool) {
    let locate = |path: &Utf8PathBuf| {
        target.locate(workspace.root.join(path)).filter(|path| target.tree.role(path).is_some())
    };
    let mut found = Diagnostics::default();
    let mut seen = BTreeSet::new();
    let mut has_finished = false;
    for message in output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match message {
            CargoLine::CompilerMessage { manifest_path, message }
                if locate(&manifest_path).is_some() =>
            {
                // A file is compiled once for each target that uses it.
                if let Some(finding) = message.finding(&checker.name, locate)
                    && seen.insert((finding.identity(), finding.line, finding.column))
                {
                    found.findings.push(finding);
                }
            }
            CargoLine::CompilerArtifact { manifest_path, filenames }
                if locate(&manifest_path).is_some() =>
            {
                for artifact in filenames {
                    found.checked.extend(sources_of(&artifact).iter().filter_map(locate));
                }
            }
            CargoLine::BuildFinished { success } => has_finished = success,
            _ => {}
        }
    }
    (found, has_finished)
}

/// The files that went into an artifact, from the `.d` file beside it.
fn sources_of(artifact: &Utf8Path) -> Vec<Utf8PathBuf> {
    let (Some(dir), Some(stem)) = (artifact.parent(), artifact.file_stem()) else {
        return Vec::new();
    };
    let lists = if stem.starts_with("build-script") {
        fs::children(dir).into_iter().filter(|path| path.extension() == Some("d")).collect()
    } else {
        vec![dir.join(format!("{}.d", stem.strip_prefix("lib").unwrap_or(stem)))]
    };
    let texts = lists.iter().filter_map(|list| fs::read_text(list).ok());
    texts.flat_map(|text| messages::dependency_files(&text).collect::<Vec<_>>()).collect()
}

/// rustc counts a byte order mark in its offsets, and a fix's edits do not.
fn discount_bom(target: Target, finding: &mut Finding) {
    if let (Some(fix), Some(path)) = (&mut finding.fix, &finding.path)
        && std::fs::read(target.tree.root.join(path))
            .is_ok_and(|bytes| bytes.starts_with(BOM.as_bytes()))
    {
        for edit in &mut fix.edits {
            edit.start = edit.start.saturating_sub(BOM.len());
            edit.end = edit.end.saturating_sub(BOM.len());
        }
    }
}

/// The project's own manifest or build script is an error. Anything else is not the code's fault.
fn explain_stop(
    target: Target,
    checker: &SelectedTool,
    workspace: &Workspace,
    output: &Output,
) -> Measured<Finding> {
    let said = messages::from_first_error(&output.tail);
    let member = |name: &str| workspace.members.iter().find(|member| member.name == name);
    let (code, message, (file, line)) = match Stop::of(&output.tail) {
        Stop::Manifest(place) => {
            let place =
                place.map_or(("Cargo.toml".into(), None), |(file, line)| (file, Some(line)));
            (
                "manifest",
                said.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned(),
                place,
            )
        }
        Stop::BuildScript(name) if let Some(member) = member(&name) => {
            match messages::last_panic(&output.tail) {
                Some(panic) => {
                    let message = format!("the build script panicked: {}", panic.message);
                    ("build-script", message, (workspace.root.join(panic.file), Some(panic.line)))
                }
                None => (
                    "build-script",
                    "the build script failed".into(),
                    (member.dir().join("build.rs"), None),
                ),
            }
        }
        _ if output.tail.contains("is not installed")
            || output.tail.contains("no such command") =>
        {
            return Err(Unavailable::new(
                format!("{} is not installed", checker.name),
                target.install_hint(&checker.tool),
            ));
        }
        _ => {
            let cause = format!(
                "`{}` {} and reported no error in the project",
                checker.tool.command.join(" "),
                output.ending()
            );
            return Err(Unavailable::new(
                cause,
                "Repair what it names; `cargo fetch` gets the dependencies.",
            )
            .with_output(&said));
        }
    };
    Ok(Finding {
        code: Some(code.into()),
        path: target.locate(file),
        line,
        output: Some(said),
        ..Finding::error(&checker.name, message)
    })
}

/// Cargo never reads a file that no enabled `mod` names. rustc still parses a crate that is
/// switched off.
async fn check_unread(
    target: Target<'_>,
    checker: &SelectedTool,
    workspace: &Workspace,
    read: &BTreeSet<Utf8PathBuf>,
) -> Measured<Vec<Finding>> {
    let root = &target.tree.root;
    let texts = fs::texts(root, target.sources());
    // A file that is pasted in by a macro need not parse alone.
    let is_pasted = |path: &Utf8Path| {
        texts
            .values()
            .any(|text| text.contains(&format!("{}\")", path.file_name().unwrap_or_default())))
    };
    let unread = texts.keys().filter(|path| !read.contains(*path));
    let mut findings = Vec::new();
    for path in unread.filter(|path| syntax_errors(path, &texts[*path]) > 0 && !is_pasted(path)) {
        let Some(member) = workspace.member_of(&root.join(path)) else { continue };
        let rustc = target.command("rustc").args([
            "-",
            "--crate-type=lib",
            "--error-format=json",
            "--emit=dep-info=-",
        ]);
        let output = rustc
            .args(["--edition", &member.edition])
            .input(format!("#![cfg(any())] {}", texts[path]))
            .run()
            .await?;
        let diagnostics = output
            .tail
            .lines()
            .filter_map(|line| serde_json::from_str::<messages::Diagnostic>(line).ok());
        let errors = diagnostics
            .filter_map(|diagnostic| diagnostic.finding(&checker.name, |_| Some(path.to_owned())));
        findings.extend(
            errors
                .filter(|finding| finding.severity == Severity::Error)
                .map(|finding| Finding { fix: None, ..finding }),
        );
    }
    Ok(findings)
}
