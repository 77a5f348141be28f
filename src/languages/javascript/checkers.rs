//! TypeScript's checkers, and the syntax check for a package that does not use TypeScript.

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::environment::{self, NodeEnv};
use super::syntax;
use crate::declared::Invocation;
use crate::languages::checker::{self, Checker};
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Diagnostics, Finding, Measured, Role, ToolSpec, Unavailable};
use crate::sys::fs::{self, Scratch};
use crate::sys::process::Command;
use crate::text;
use crate::text::regex;

const PROCESSES_AT_ONCE: usize = 4;

/// `tsc` and `vue-tsc`, and the language servers that read its project files.
pub struct TypeScript<'a> {
    pub node: &'a NodeEnv,
}

#[async_trait(?Send)]
impl Checker for TypeScript<'_> {
    /// This also finds a broken project file, which a server would take for an empty one.
    async fn files(&self, target: Target<'_>, checker: &SelectedTool) -> Measured<Files> {
        if self.node.projects.is_empty() {
            return Ok(target.code_where(|_| true));
        }
        list_files(target, checker, &self.node.projects).await
    }

    /// A new import can draw in a file that is left out now.
    fn has_stable_files(&self, target: Target, files: &Files) -> bool {
        target.sources().all(|path| files.contains(path))
    }

    fn can_stand_for(&self, target: Target, _tool: &ToolSpec, run: &Invocation) -> bool {
        let only_about_output = regex!(
            r"(?i)^(-[bp]|--(build|project|noEmit|pretty|incremental|force|verbose|skipLibCheck|out\w+|declaration\w*|emitDeclarationOnly|sourceMap|composite|module|moduleResolution|target))$"
        );
        let names_code =
            run.paths.iter().any(|path| target.tree.role(path).is_some_and(Role::is_code));
        // A project file for the build usually differs from the one beside it only in its output.
        let is_known = |project: &Utf8PathBuf| {
            let is_for_build = regex!(r"build|esm|cjs|prod|lib|dist|module|commonjs|publish|decl")
                .is_match(project.file_name().unwrap_or_default());
            self.node.projects.iter().any(|known| {
                known == project || (is_for_build && known.parent() == project.parent())
            })
        };
        !names_code
            && run.flags().all(|flag| only_about_output.is_match(flag))
            && projects_of(target, run).iter().all(is_known)
    }

    /// A member that never runs the compiler has chosen it by its settings alone, so all of that
    /// member's projects count.
    async fn scope(&self, target: Target<'_>, checker: &SelectedTool) -> Option<Files> {
        let mut projects: Vec<Utf8PathBuf> =
            checker.runs.iter().flat_map(|run| projects_of(target, run)).collect();
        let member_of = |path: &Utf8Path| {
            self.node
                .members
                .iter()
                .filter(|member| path.starts_with(target.tree.root.join(member)))
                .max()
        };
        let is_left_out = |project: &&Utf8PathBuf| {
            !projects.contains(project)
                && checker
                    .runs
                    .iter()
                    .any(|run| member_of(&target.tree.root.join(&run.dir)) == member_of(project))
        };
        let (left_out, counted): (Vec<_>, Vec<_>) =
            self.node.projects.iter().partition(is_left_out);
        if left_out.is_empty() {
            return None;
        }
        projects.extend(counted.into_iter().cloned());
        projects.sort();
        projects.dedup();
        let mut files = list_files(target, checker, &projects).await.ok()?;
        files.extend(
            target
                .tree
                .under("".into())
                .filter(|(path, _)| !target.package.holds(path))
                .map(|(path, _)| path.to_owned()),
        );
        Some(files)
    }

    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        files: Files,
    ) -> Measured<Diagnostics> {
        if self.node.projects.is_empty() {
            return Err(Unavailable::new(
                format!("{} has no tsconfig.json", target.package),
                "Run `npx tsc --init`.",
            ));
        }
        let mut all = Diagnostics::default();
        for project in &self.node.projects {
            let scratch = Scratch::new()?;
            let output = compiler(target, checker, project, &scratch)?.run().await?;
            checker::merge(
                &mut all,
                checker::read_output(target, checker, &output, files.clone())?,
            );
        }
        Ok(all)
    }
}

/// The project files that one of the project's own commands compiles.
fn projects_of(target: Target, run: &Invocation) -> Vec<Utf8PathBuf> {
    let root = &target.tree.root;
    let mut named = Vec::from_iter(run.paths.iter().map(|path| root.join(path)));
    named.extend(run.value_of(&["-p", "--project"]).map(|path| root.join(&run.dir).join(path)));
    if named.is_empty() {
        named.push(root.join(&run.dir));
    }
    let as_file = |path: Utf8PathBuf| {
        text::normalize_path(&if path.is_dir() { path.join("tsconfig.json") } else { path })
    };
    environment::with_references(named.into_iter().map(as_file).collect())
}

/// Starts a program of the member that a project file is in, from the package's folder.
fn command_for_project(target: Target, project: &Utf8Path, line: &[String]) -> Command {
    let dir =
        target.tree.locate("".into(), project.parent().unwrap_or(project)).unwrap_or_default();
    target.command_in(&dir, line).dir(&target.dir())
}

async fn list_files(
    target: Target<'_>,
    checker: &SelectedTool,
    projects: &[Utf8PathBuf],
) -> Measured<Files> {
    let mut listed = BTreeSet::new();
    for project in projects {
        let program = if checker.name == "vue-tsc" { "vue-tsc" } else { "tsc" };
        let command = command_for_project(target, project, &[program.into()]);
        let output = command
            .args(["-p", project.as_str(), "--listFilesOnly", "--pretty", "false"])
            .run()
            .await?;
        let (mut errors, files): (Vec<&str>, Vec<&str>) =
            output.stdout.lines().partition(|line| line.contains("error TS"));
        let has_crashed = errors.is_empty() && !output.success();
        // A syntax error in the source is for the checker to report. A project may also have no
        // files but components, or refer to one that has not been built.
        errors.retain(|line| {
            !regex!(r"([jt]sx?|vue)\(\d+,\d+\): error|error TS(18003|6305)").is_match(line)
        });
        if has_crashed || !errors.is_empty() {
            let complaint = format!("{}\n{}", errors.join("\n"), output.tail);
            return Err(Unavailable::broken_configuration(&checker.name, &complaint));
        }
        listed.extend(files.into_iter().map(Utf8PathBuf::from));
    }
    Ok(target.code_where(|path| listed.contains(path)))
}

/// The command that checks one project, and writes nothing outside `scratch`.
fn compiler(
    target: Target,
    checker: &SelectedTool,
    project: &Utf8Path,
    scratch: &Utf8Path,
) -> Measured<Command> {
    let command = command_for_project(target, project, &checker.tool.command);
    let program = command.find().and_then(|path| fs::utf8(path.canonicalize().ok()?).ok());
    let library = environment::dependency(project, "typescript")
        .or_else(|| Some(program?.ancestors().nth(2)?.to_owned()));
    if checker.name == "tsc"
        && fs::read_text(project)?.contains("\"references\"")
        && let Some(library) = library
    {
        let script = scratch.join("check_from_source.cjs");
        fs_err::write(&script, include_str!("check_from_source.cjs"))?;
        return Ok(target.command("node").args([
            script.as_str(),
            library.as_str(),
            project.as_str(),
        ]));
    }
    // A composite project insists on a record of its build.
    Ok(command.args([
        "-p",
        project.as_str(),
        "--incremental",
        "--tsBuildInfoFile",
        scratch.join("record").as_str(),
    ]))
}

/// Plain TypeScript cannot read a component, so it is no judge of an import from one.
pub fn drop_findings_about_components(target: Target, found: &mut Diagnostics) {
    let has_components = |extension: &str| {
        target
            .tree
            .files
            .keys()
            .any(|path| path.as_str().ends_with(extension.trim_start_matches('*')))
    };
    found.findings.retain(|finding| {
        let module = regex!(r#"[mM]odule '"?[^'"]*?([^'"/]*\.(?:vue|svelte|astro))"?'"#)
            .captures(finding.headline());
        !module.is_some_and(|found| has_components(&found[1]))
    });
}

/// `node --check`, on each file that has no JSX and no types.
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
            let is_plain_javascript =
                matches!(path.extension(), Some("js" | "mjs" | "cjs")) && !text.contains("@flow");
            if is_plain_javascript && !syntax::has_jsx(&path, &text) {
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
