//! Checkers: compilers, type checkers and linters. By default one is a command that prints its
//! findings and exits.

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;

use super::toolchain::{Files, SelectedTool, Target};
use crate::declared::Invocation;
use crate::formats::findings::{self, ParsedFindings};
use crate::model::{Diagnostics, Finding, Measured, Role, Severity, ToolSpec, Unavailable};
use crate::sys::process::Output;
use crate::text::{self, regex};

/// What an entry of `config/tools.yaml` needs beyond its data.
#[async_trait(?Send)]
pub trait Checker {
    /// The files that the tool's own configuration has it check.
    async fn files(&self, target: Target<'_>, _checker: &SelectedTool) -> Measured<Files> {
        Ok(target.code_where(|_| true))
    }

    /// Whether `files` stays the answer until a file is added, removed or configured differently.
    fn has_stable_files(&self, _target: Target, _files: &Files) -> bool {
        true
    }

    /// Whether the tool reads only what `Target::setup_digest` and the tree's digests cover.
    fn is_cacheable(&self) -> bool {
        true
    }

    /// Whether its findings are those of this command of the project's. If they may not be, the
    /// command is run as it is. A server cannot be given flags.
    fn can_stand_for(&self, _target: Target, tool: &ToolSpec, run: &Invocation) -> bool {
        tool.server.is_none()
            || run.flags().all(|flag| tool.strict_flags.iter().any(|strict| strict == flag))
    }

    /// The files in which the project's own commands would report errors, where their arguments
    /// alone do not tell.
    async fn scope(&self, _target: Target<'_>, _checker: &SelectedTool) -> Option<Files> {
        None
    }

    /// Runs the tool. This is not called for a language server.
    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        files: Files,
    ) -> Measured<Diagnostics> {
        run_command(target, checker, files).await
    }
}

/// A tool that its entry in `config/tools.yaml` describes fully.
pub struct PlainCommand;

impl Checker for PlainCommand {}

/// A server or a command that the project's configuration adds.
struct ProjectTool;

#[async_trait(?Send)]
impl Checker for ProjectTool {
    async fn files(&self, target: Target<'_>, checker: &SelectedTool) -> Measured<Files> {
        let tool = &checker.tool;
        let mut files = target.code_where(|_| true);
        files.retain(|path| tool.extensions.is_empty() || tool.language_id(path).is_some());
        Ok(files)
    }

    fn is_cacheable(&self) -> bool {
        false
    }
}

pub fn of<'a>(target: Target<'a>, checker: &SelectedTool) -> Box<dyn Checker + 'a> {
    match target.package.language {
        Some(_) => target.toolchain.checker(&checker.name),
        None => Box::new(ProjectTool),
    }
}

/// The files that a tool checks. One that has been configured to check none would pass unseen.
pub async fn files(target: Target<'_>, checker: &SelectedTool) -> Measured<Files> {
    let mut files = of(target, checker).files(target, checker).await?;
    for (path, role) in target.tree.under(&target.package.dir) {
        if role.is_code()
            && checker.tool.components.iter().any(|extension| path.extension() == Some(extension))
        {
            files.insert(path.to_owned());
        }
    }
    let names_no_files = target.package.language.is_none() && checker.tool.extensions.is_empty();
    if files.is_empty() && !names_no_files {
        let cause = format!("the configuration of {} leaves it no file to check", checker.name);
        return Err(Unavailable::new(cause, "Correct what it includes and excludes."));
    }
    Ok(files)
}

async fn run_command(
    target: Target<'_>,
    checker: &SelectedTool,
    mut files: Files,
) -> Measured<Diagnostics> {
    if !checker.runs.is_empty() {
        return run_as_declared(target, checker, files).await;
    }
    let home = checker.home(target);
    let dir =
        if checker.tool.in_members && home.starts_with(target.dir()) { home } else { target.dir() };
    files.retain(|path| target.tree.root.join(path).starts_with(&dir));

    let mut line = target.expand_line(&checker.tool.command, None);
    for word in line.iter_mut().filter(|word| word.contains("{files}")) {
        let quoted: Vec<_> = files.iter().map(|path| text::shell_word(path.as_str())).collect();
        *word = word.replace("{files}", &quoted.join(" "));
    }
    let output =
        target.command_line(&line).args(&checker.tool.default_args).dir(&dir).run().await?;
    let from_root = target.tree.locate("".into(), &dir).unwrap_or_default();
    read_output_in(target, &from_root, checker, &output, files)
}

/// Runs the tool once for each of the project's own commands, with that command's arguments.
async fn run_as_declared(
    target: Target<'_>,
    checker: &SelectedTool,
    files: Files,
) -> Measured<Diagnostics> {
    let line = target.expand_line(&checker.tool.command, None);
    let mut all = Diagnostics::default();
    for run in &checker.runs {
        let mut arguments = run.arguments();
        arguments.retain(|word| !(word.starts_with('-') && line.contains(word)));
        let output = target.command_like(run, &line).args(arguments).run().await?;
        let covered = files.iter().filter(|path| run.covers(path)).cloned().collect();
        merge(&mut all, read_output_in(target, &run.dir, checker, &output, covered)?);
    }
    Ok(all)
}

/// Adds the results of another run of the same tool. Both may have looked at the same file.
pub fn merge(all: &mut Diagnostics, mut found: Diagnostics) {
    let known: BTreeSet<_> =
        all.findings.iter().map(|finding| (finding.identity(), finding.line)).collect();
    found.findings.retain(|finding| !known.contains(&(finding.identity(), finding.line)));
    all.findings.extend(found.findings);
    all.checked.extend(found.checked);
    all.has_stopped_early |= found.has_stopped_early;
}

/// Like `read_output`, for a tool that ran in the folder `dir`.
pub fn read_output_in(
    target: Target,
    dir: &Utf8Path,
    checker: &SelectedTool,
    output: &Output,
    files: Files,
) -> Measured<Diagnostics> {
    let package = target.package.beside(dir, []);
    read_output(Target { package: &package, ..target }, checker, output, files)
}

/// Reads what a checker printed. It is taken to have checked `files`, unless it lists its own.
pub fn read_output(
    target: Target,
    checker: &SelectedTool,
    output: &Output,
    files: Files,
) -> Measured<Diagnostics> {
    let printed = findings::read(&checker.name, &output.stdout, &output.tail).map_err(|error| {
        tool_failure(checker, output, &format!("printed a report that {error}"))
    })?;
    if !is_exit_explained(checker, output, &printed) {
        return Err(tool_failure(
            checker,
            output,
            &format!("{} without a report", output.ending()),
        ));
    }
    let checked = match printed.files {
        Some(listed) => listed.iter().filter_map(|path| own_path(target, path)).collect(),
        None => files,
    };
    let findings =
        printed.findings.into_iter().filter_map(|finding| place(target, finding)).collect();
    Ok(Diagnostics { findings, checked, ..Diagnostics::default() })
}

/// Reads a report in a tool's own JSON. A deprecation notice may come ahead of it.
pub fn read_json<T: DeserializeOwned>(checker: &SelectedTool, output: &Output) -> Measured<T> {
    let start = regex!(r#"(?m)^\{""#).find(&output.stdout).map_or(0, |start| start.start());
    let report = serde_json::Deserializer::from_str(&output.stdout[start..]).into_iter().next();
    report.and_then(Result::ok).ok_or_else(|| {
        tool_failure(checker, output, &format!("{} without a report", output.ending()))
    })
}

pub fn code_without_samples(target: Target) -> Files {
    let paths = target.code().map(|(path, _)| path.to_owned());
    paths.filter(|path| !is_sample(path)).collect()
}

/// Whether this is a template, or a sample for the tests that may be wrong on purpose.
pub fn is_sample(path: &Utf8Path) -> bool {
    let path = path.as_str();
    let likely_places =
        regex!(r"(?i)(^|/)((templates|stubs)|(tests?|spec)/(.*/)?(data|files|samples|resources))/");
    let is_test = regex!(r"(?i)(^|/)(tests?|spec)/.*(test|spec)\.\w+$").is_match(path);
    regex!(r"(?i)(^|/)(_?fixtures?|_files)/").is_match(path)
        || (likely_places.is_match(path) && !is_test)
}

/// A failing exit status that no finding accounts for is a failure of the tool itself.
fn is_exit_explained(checker: &SelectedTool, output: &Output, printed: &ParsedFindings) -> bool {
    let has_error = printed.findings.iter().any(|finding| finding.severity == Severity::Error);
    match output.status.code() {
        Some(0) => {
            checker.tool.success_text.as_ref().is_none_or(|words| output.stdout.contains(words))
        }
        Some(1..126) if has_error => true,
        Some(1) => {
            let has_remark = regex!(r"(?m):\d+: (note|info|style): ").is_match(&output.stdout);
            let is_stray_line =
                |line: &str| !line.trim().is_empty() && !regex!(r":\d+:").is_match(line);
            let has_crashed = is_project_tool(checker) && output.tail.lines().any(is_stray_line);
            (!printed.findings.is_empty() || has_remark) && !has_crashed
        }
        _ => false,
    }
}

/// Only built-in tools have a hint on how to install them.
fn is_project_tool(checker: &SelectedTool) -> bool {
    checker.tool.install.is_empty()
}

pub fn tool_failure(checker: &SelectedTool, output: &Output, what: &str) -> Unavailable {
    let name = &checker.name;
    let remedy = if is_project_tool(checker) {
        format!(
            "Repair what it says; it has to print SARIF, or lines such as \
             `path:line:col: message`. Its name in ralph.yaml is `{name}`."
        )
    } else {
        "Repair what it says.".into()
    };
    Unavailable::new(format!("{name} {what}"), remedy).with_output(&output.printed())
}

fn own_path(target: Target, written: &Utf8Path) -> Option<Utf8PathBuf> {
    let path = target.locate(written)?;
    (target.tree.role(&path)? != Role::Foreign).then_some(path)
}

/// Gives a finding its path from the root. One in a file that the project leaves out is dropped,
/// and one whose file cannot be found is kept as it is.
pub fn place(target: Target, finding: Finding) -> Option<Finding> {
    let Some(written) = &finding.path else { return Some(finding) };
    if let Some(path) = own_path(target, written) {
        return Some(Finding { path: Some(path), ..finding });
    }
    let is_left_out =
        target.locate(written).is_some_and(|path| target.tree.root.join(path).is_file());
    if is_left_out { None } else { Some(finding) }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("spec/fixtures/broken_spec.rb", true)]
    #[case("lib/generators/templates/model_test.rb", true)]
    #[case("tests/data/broken.php", true)]
    #[case("test/resources/user_test.rb", false)]
    #[case("lib/data/table.rb", false)]
    fn a_test_is_no_sample_unless_it_lies_among_fixtures(
        #[case] path: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(super::is_sample(path.into()), expected);
    }
}
