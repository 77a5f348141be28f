//! How much say the findings of a checker have, by the way in which the project runs it.

use super::version;
use crate::config::catalog::Advice;
use crate::declared::Invocation;
use crate::languages::{SelectedTool, Target, checker};
use crate::model::{Diagnostics, Finding, Severity, Standing};

pub async fn assign(target: Target<'_>, checker: &SelectedTool, found: &mut Diagnostics) {
    if !checker.is_chosen() {
        return;
    }
    let warnings =
        found.findings.iter().filter(|finding| finding.severity == Severity::Warning).count();
    let strict_runs =
        Vec::from_iter(checker.runs.iter().filter(|run| fails_on_warnings(run, checker, found)));
    let makes_a_run_fail = |finding: &Finding| {
        checker.tool.warnings_fail || strict_runs.iter().any(|run| is_covered_by(run, finding))
    };
    let has_errors = warnings < found.findings.len();
    let own_scope =
        if has_errors { checker::of(target, checker).scope(target, checker).await } else { None };
    let is_in_scope = |finding: &Finding| match (&own_scope, &finding.path) {
        (Some(files), Some(path)) => files.contains(path),
        _ => is_covered(checker, finding),
    };
    let other_version = if has_errors { other_version(target, checker).await } else { None };
    for finding in &mut found.findings {
        let is_syntax = Advice::kind_of(finding) == Some("syntax");
        finding.standing = match finding.severity {
            Severity::Warning if makes_a_run_fail(finding) && is_in_scope(finding) => {
                Standing::Lint
            }
            Severity::Warning => Standing::Firm,
            Severity::Error if !is_in_scope(finding) => {
                if is_syntax {
                    Standing::ErrorIfNew
                } else {
                    Standing::Advice
                }
            }
            Severity::Error if other_version.is_some() && !is_syntax => Standing::ErrorIfNew,
            Severity::Error => Standing::Firm,
        };
    }
    found.notes.extend(other_version);
}

/// Whether a command has a flag that makes it fail on so many warnings.
fn is_covered_by(run: &Invocation, finding: &Finding) -> bool {
    finding.path.as_ref().is_none_or(|path| run.covers(path))
}

/// Whether a command has a flag that makes it fail on as many warnings as its files have.
fn fails_on_warnings(run: &Invocation, checker: &SelectedTool, found: &Diagnostics) -> bool {
    let warnings = found
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Warning && is_covered_by(run, finding))
        .count();
    checker.tool.strict_flags.iter().any(|flag| {
        let most = run.value_of(&[flag]).and_then(|value| value.parse::<isize>().ok()).unwrap_or(0);
        run.has_flag(flag) && (0..warnings as isize).contains(&most)
    })
}

/// A command was given the project's own arguments, but a server checks whatever it is shown.
fn is_covered(checker: &SelectedTool, finding: &Finding) -> bool {
    let Some(path) = &finding.path else { return true };
    checker.tool.server.is_none()
        || checker.runs.is_empty()
        || checker.runs.iter().any(|run| run.covers(path))
}

/// A note, if the project pins another version of the checker than the one that ran.
async fn other_version(target: Target<'_>, checker: &SelectedTool) -> Option<String> {
    let of_run = || checker.runs.first()?.version.clone();
    let pinned = target.toolchain.pinned_version(&checker.name).or_else(of_run)?;
    let installed = version::of(target, checker).await?;
    let is_version = pinned.starts_with(|c: char| c.is_ascii_digit()) && pinned.contains('.');
    (is_version && version::numbers(&pinned) != version::numbers(&installed)).then(|| {
        format!(
            "The project pins {} {pinned} and {installed} ran, so only its new errors count.",
            checker.name
        )
    })
}
