//! Decides which of the errors that Python's checkers report are the code's fault.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;

use super::certainty::Project;
use super::environment::PythonEnv;
use crate::config::catalog::{Advice, TOOLS};
use crate::languages::{SelectedTool, Target};
use crate::model::{Diagnostics, Finding, Measured, Role, Severity, Standing};
use crate::project::has_marker;
use crate::sys::fs;
use crate::text::regex;

const LINTERS: [&str; 4] = ["ruff", "flake8", "pylint", "pyflakes"];
const TYPE_CHECKERS: [&str; 5] = ["mypy", "pyright", "basedpyright", "ty", "pyrefly"];

pub fn review(
    target: Target,
    python: Option<&PythonEnv>,
    checker: &SelectedTool,
    found: &mut Diagnostics,
) -> Measured<()> {
    if !checker.is_chosen() {
        keep_to_certain_errors(target, found);
        // A package imports names in order to offer them.
        found.findings.retain(|finding| {
            finding.code.as_deref() != Some("F401")
                || !finding.path.as_ref().is_some_and(|path| path.ends_with("__init__.py"))
        });
    }
    // A type checker that is only a dependency, while the scripts run another, is for the editor.
    let has_settings =
        checker.tool.configured_by.iter().any(|marker| has_marker(&checker.home(target), marker));
    let is_run = |tool: &str| target.declared.iter().any(|invocation| invocation.is_of(tool));

    let is_for_editor = TYPE_CHECKERS.contains(&checker.name.as_str())
        && !has_settings
        && checker.tool.stands_in_for.is_none()
        && !is_run(&checker.name)
        && !target.tool_settings.switches.contains_key(&checker.name)
        && TYPE_CHECKERS.into_iter().any(is_run);
    for finding in found
        .findings
        .iter_mut()
        .filter(|finding| finding.severity == Severity::Error && finding.standing == Standing::Firm)
    {
        // The project's own environment for mypy may have the stubs that this one lacks.
        if finding.code.as_deref() == Some("import-untyped")
            || (is_for_editor && checker.is_chosen() && Advice::kind_of(finding) != Some("syntax"))
        {
            finding.standing = Standing::ErrorIfNew;
        }
    }
    match python {
        Some(python) => excuse_uninstalled_imports(target, python, checker, found),
        None => Ok(()),
    }
}

fn keep_to_certain_errors(target: Target, found: &mut Diagnostics) {
    let mut by_file: BTreeMap<Utf8PathBuf, Vec<&mut Finding>> = BTreeMap::new();
    for finding in found.findings.iter_mut().filter(|finding| finding.severity == Severity::Error) {
        if let Some(path) = finding.path.clone() {
            by_file.entry(path).or_default().push(finding);
        }
    }
    if by_file.is_empty() {
        return;
    }
    let mut texts = fs::texts(&target.tree.root, target.code().map(|(path, _)| path));
    let mut imported_names = BTreeSet::new();
    for statement in texts
        .values()
        .flat_map(|text| regex!(r"(?m)^\s*(from \S+ )?import (\([^)]*|.*)").find_iter(text))
    {
        imported_names.extend(
            regex!(r"\w+").find_iter(statement.as_str()).map(|word| word.as_str().to_owned()),
        );
    }
    texts.retain(|path, _| target.tree.role(path) != Some(Role::Test));
    let project = Project {
        sources: &texts,
        imported_names: &imported_names,
        has_linter: LINTERS.iter().any(|tool| is_used(target, tool)),
        has_other_checker: TYPE_CHECKERS.iter().any(|tool| is_used(target, tool)),
    };
    for (path, mut errors) in by_file {
        let role = if is_maintenance_script(target, &path) {
            Some(Role::Auxiliary)
        } else {
            target.tree.role(&path)
        };
        project.judge(&path, role.unwrap_or(Role::Source), &mut errors);
    }
}

fn is_maintenance_script(target: Target, path: &camino::Utf8Path) -> bool {
    let top = target.own_file(path).and_then(|own| own.iter().next()).unwrap_or_default();
    ["bin", "scripts", "tools", "ci", "misc"].contains(&top)
        && !target.dir().join(top).join("__init__.py").exists()
}

/// Whether the project runs the tool or has settings for it.
fn is_used(target: Target, tool: &str) -> bool {
    let markers = TOOLS.get(tool).map_or(&[][..], |spec| &spec.configured_by);
    let dirs = target.package.dirs_up_to_root(target.tree);
    target.declared.iter().any(|invocation| invocation.is_of(tool))
        || markers.iter().any(|marker| dirs.iter().any(|dir| has_marker(dir, marker)))
}

/// An import of something that is declared and not installed is not the code's fault. Where the
/// code cannot do without it, nothing can be told until it is installed.
fn excuse_uninstalled_imports(
    target: Target,
    python: &PythonEnv,
    checker: &SelectedTool,
    found: &mut Diagnostics,
) -> Measured<()> {
    let mut needed = BTreeSet::new();
    for finding in &mut found.findings {
        let is_unresolved =
            finding.severity == Severity::Error && Advice::kind_of(finding) == Some("import");
        if !is_unresolved || finding.standing == Standing::Advice {
            continue;
        }
        let lacking = python.needed_by(target, finding.headline());
        if lacking.is_empty() {
            continue;
        }
        let is_auxiliary = finding
            .path
            .as_ref()
            .is_some_and(|path| target.tree.role(path) == Some(Role::Auxiliary));
        let is_required = lacking.iter().any(|requirement| python.missing.contains(requirement));
        if is_auxiliary || !(checker.is_chosen() || is_required) {
            finding.standing = Standing::Advice;
        } else {
            needed.extend(lacking);
        }
    }
    if needed.is_empty() {
        Ok(())
    } else {
        Err(python.lacks(target.package, &Vec::from_iter(needed)))
    }
}
