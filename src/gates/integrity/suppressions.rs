//! New comments and attributes that hide something from a gate.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::{Side, Sides, finding};
use crate::languages;
use crate::model::{Allowance, Finding, Measurement, Policy, Role, Severity};
use crate::syntax::{Suppression, blank, squash};

/// How alike a line must be to the one that a suppression used to stand on.
const SAME_LINE: f64 = 0.6;

pub type Placed = (Utf8PathBuf, Suppression);

/// The suppressions that the baseline did not have, in this file or in any other.
pub fn new(sides: Sides) -> Vec<Placed> {
    let mut old = in_changed_files(sides, sides.before);
    let mut new = in_changed_files(sides, sides.after);
    // Each old suppression accounts for at most one new one.
    for is_same_place in [is_on_same_code, is_on_edited_code] {
        new.retain(|is| {
            let is_match = |was: &Placed| {
                is_no_wider(&is.0, &was.1, &is.1)
                    && was.1.stands_alone == is.1.stands_alone
                    && is_same_place(was, is)
            };
            let Some(index) = old.iter().position(is_match) else { return true };
            old.swap_remove(index);
            false
        });
    }
    new.retain(|(path, found)| !is_type_test(sides, path, found));
    new
}

fn in_changed_files(sides: Sides, side: Side) -> Vec<Placed> {
    let mut all = Vec::new();
    for (path, ..) in sides.changes() {
        if side.tree.role(path).is_some_and(Role::is_code)
            && let Some(file) = languages::parse(path, &side.text(path))
        {
            all.extend(
                file.suppressions().into_iter().map(|suppression| (path.to_owned(), suppression)),
            );
        }
    }
    all
}

fn is_on_same_code((_, was): &Placed, (_, is): &Placed) -> bool {
    was.target == is.target
}

fn is_on_edited_code((old_path, was): &Placed, (new_path, is): &Placed) -> bool {
    old_path == new_path
        && (strsim::normalized_levenshtein(&was.target, &is.target) >= SAME_LINE
            || was.target.contains(&is.target)
            || is.target.contains(&was.target))
}

/// In new test code, a suppression that expects an error asserts that the types refuse something.
fn is_type_test(sides: Sides, path: &Utf8Path, found: &Suppression) -> bool {
    found.expects_error
        && sides.after.tree.role(path) == Some(Role::Test)
        && !squash(&sides.before.text(path)).contains(&found.target)
}

fn is_no_wider(path: &Utf8Path, old: &Suppression, new: &Suppression) -> bool {
    let syntax = languages::syntax_of(path);
    squash(&old.marker) == squash(&new.marker)
        || syntax.is_some_and(|syntax| syntax.is_narrower_marker(&old.marker, &new.marker))
}

/// The files as they would be without these.
pub fn without_suppressions(after: Side, suppressions: &[Placed]) -> BTreeMap<Utf8PathBuf, String> {
    let mut texts = BTreeMap::new();
    for (path, suppression) in suppressions {
        blank(
            texts.entry(path.clone()).or_insert_with(|| after.text(path)),
            suppression.range.clone(),
        );
    }
    texts
}

/// A finding for each suppression that hides something. `unsuppressed` is the measurement without
/// them.
pub fn hiding_findings(
    after: Side,
    suppressions: &[Placed],
    policy: &Policy,
    measured: &Measurement,
    unsuppressed: Option<&Measurement>,
) -> Vec<Finding> {
    let hidden = unsuppressed
        .map(|unsuppressed| hidden_findings(policy, measured, unsuppressed))
        .unwrap_or_default();
    let doubt =
        unsuppressed.and_then(|unsuppressed| doubt_about_all(policy, measured, unsuppressed));
    let mut findings = Vec::new();
    for (index, (path, found)) in suppressions.iter().enumerate() {
        let own = hidden.iter().find(|finding| hidden_by(suppressions, finding) == Some(index));
        let effect = if let Some(finding) = own {
            Some(format!("hides: {}", finding.headline()))
        } else if found.hides_coverage {
            let is_counted =
                policy.coverage.is_some() && after.tree.role(path) == Some(Role::Source);
            is_counted.then(|| "hides code from coverage".to_owned())
        } else {
            doubt.clone()
        };
        if let Some(effect) = effect {
            let message = format!("a new `{}` {effect}", found.marker);
            findings.push(finding(Allowance::Suppressions, Some(path), Some(found.line), message));
        }
    }
    findings
}

/// The findings that would fail a gate, and that only the measurement without suppressions has.
fn hidden_findings<'a>(
    policy: &Policy,
    measured: &Measurement,
    unsuppressed: &'a Measurement,
) -> Vec<&'a Finding> {
    let key = |finding: &Finding| (finding.identity(), finding.line, finding.severity);
    let seen: BTreeSet<_> = measured.findings().map(key).collect();
    let is_gated = |finding: &Finding| {
        let finding = Finding { is_new: true, ..finding.clone() };
        let is_warning = finding.severity == Severity::Warning;
        (policy.errors && policy.is_error(&finding))
            || (policy.warnings && is_warning)
            || policy.fails_lint(&finding)
    };
    unsuppressed
        .findings()
        .filter(|finding| is_gated(finding) && !seen.contains(&key(finding)))
        .collect()
}

/// What the suppressions may hide together, if it cannot be traced to one of them.
fn doubt_about_all(
    policy: &Policy,
    measured: &Measurement,
    unsuppressed: &Measurement,
) -> Option<String> {
    let passes = |measurement: &Measurement, gate: &str| {
        measurement
            .commands
            .iter()
            .any(|run| run.tool == gate && run.outcome.as_ref().is_ok_and(|run| run.success))
    };
    for gate in &policy.commands {
        if passes(measured, &gate.name) && !passes(unsuppressed, &gate.name) {
            return Some(format!("hides something from the {} gate", gate.name));
        }
    }
    let is_unmeasured = unsuppressed.invalidated.is_some()
        || unsuppressed.diagnostics.iter().any(|reading| reading.outcome.is_err());
    is_unmeasured.then(|| "may hide a finding; the code could not be checked without it".into())
}

/// The index of the suppression that hides a finding: the last one above it in its file, else the
/// first in its file, else one that covers a whole package.
fn hidden_by(suppressions: &[Placed], finding: &Finding) -> Option<usize> {
    let is_in_file = |(path, _): &Placed| Some(path) == finding.path.as_ref();
    let above = suppressions
        .iter()
        .rposition(|placed| is_in_file(placed) && Some(placed.1.line) <= finding.line);
    above
        .or_else(|| suppressions.iter().position(is_in_file))
        .or_else(|| suppressions.iter().position(|(_, found)| found.covers_package))
}
