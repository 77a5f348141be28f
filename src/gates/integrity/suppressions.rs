//! New comments and attributes that hide something from a gate.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Side, Sides, finding};
use crate::model::{Allowance, Finding, Measurement, Policy, Role, Severity};
use crate::syntax::declared::{self, Suppression, squash};

/// How alike a line must be to the one that a suppression used to stand on.
const SAME_LINE: f64 = 0.6;

pub type Placed = (Utf8PathBuf, Suppression);

/// Those that the baseline did not have, wherever in the project it had them.
pub fn new(sides: Sides) -> Vec<Placed> {
    let all = |side: Side| -> Vec<Placed> {
        let files = sides
            .changes()
            .map(|(path, ..)| path)
            .filter(|path| side.tree.role(path).is_some_and(Role::is_code));
        files
            .flat_map(|path| {
                declared::suppressions(path, &side.text(path))
                    .into_iter()
                    .map(|found| (path.to_owned(), found))
            })
            .collect()
    };
    let mut old = all(sides.before);
    let mut new = all(sides.after);
    let is_moved = |was: &Placed, is: &Placed| was.1.target == is.1.target;
    let is_edited = |was: &Placed, is: &Placed| {
        let was_on = &was.1.target;
        let is_on = &is.1.target;
        was.0 == is.0
            && (strsim::normalized_levenshtein(was_on, is_on) >= SAME_LINE
                || was_on.contains(is_on)
                || is_on.contains(was_on))
    };
    for is_same in [&is_moved as &dyn Fn(&Placed, &Placed) -> bool, &is_edited] {
        new.retain(|is| {
            old.iter()
                .position(|was| {
                    is_no_wider(&was.1, &is.1)
                        && was.1.stands_alone == is.1.stands_alone
                        && is_same(was, is)
                })
                .map(|at| old.swap_remove(at))
                .is_none()
        });
    }
    // In new test code, this asserts that the types refuse something.
    new.retain(|(path, found)| {
        !(found.marker == "@ts-expect-error"
            && sides.after.tree.role(path) == Some(Role::Test)
            && !squash(&sides.before.text(path)).contains(&found.target))
    });
    new
}

fn is_no_wider(old: &Suppression, new: &Suppression) -> bool {
    let narrows = match old.marker.as_str() {
        "type: ignore" => new.marker.contains("ignore[") && !new.marker.contains("noqa"),
        "@ts-ignore" => new.marker == "@ts-expect-error",
        "noqa" => new.marker.starts_with("noqa:"),
        _ => false,
    };
    narrows || squash(&old.marker) == squash(&new.marker)
}

/// The files as they would be without these.
pub fn without_suppressions(after: Side, suppressions: &[Placed]) -> BTreeMap<Utf8PathBuf, String> {
    let mut texts = BTreeMap::new();
    for (path, suppression) in suppressions {
        declared::blank(
            texts.entry(path.clone()).or_insert_with(|| after.text(path)),
            suppression.range.clone(),
        );
    }
    texts
}

/// Those that hide something. `bare` is the measurement without them.
pub fn hiding_findings(
    after: Side,
    suppressions: &[Placed],
    policy: &Policy,
    measured: &Measurement,
    bare: Option<&Measurement>,
) -> Vec<Finding> {
    let is_gated = |finding: &&Finding| {
        if finding.severity == Severity::Error { policy.errors } else { policy.warnings }
    };
    let is_hidden = |finding: &&Finding| {
        !measured.findings().any(|seen| {
            seen.identity() == finding.identity()
                && seen.line == finding.line
                && seen.severity == finding.severity
        })
    };
    let hidden: Vec<&Finding> = bare
        .into_iter()
        .flat_map(Measurement::findings)
        .filter(is_gated)
        .filter(is_hidden)
        .collect();
    let passes = |measurement: &Measurement, gate: &str| {
        measurement
            .commands
            .iter()
            .any(|run| run.tool == gate && run.outcome.as_ref().is_ok_and(|run| run.success))
    };
    let failed_gate = bare.and_then(|bare| {
        policy
            .commands
            .iter()
            .find(|gate| passes(measured, &gate.name) && !passes(bare, &gate.name))
    });
    let is_unsure = bare.is_some_and(|bare| {
        bare.invalidated.is_some()
            || bare.diagnostics.iter().any(|reading| reading.outcome.is_err())
    });
    // A finding belongs to the last suppression at or above it, in its file or else in any.
    let owner = |finding: &Finding| {
        let in_file = || {
            suppressions
                .iter()
                .enumerate()
                .filter(|(_, (path, _))| Some(path) == finding.path.as_ref())
        };
        let crate_wide =
            || suppressions.iter().position(|(_, found)| found.marker.starts_with("#!"));
        in_file()
            .rfind(|(_, (_, found))| Some(found.line) <= finding.line)
            .or_else(|| in_file().next())
            .map(|(at, _)| at)
            .or_else(crate_wide)
    };
    let judge = |(at, (path, found)): (usize, &Placed)| {
        let hides = match hidden.iter().find(|finding| owner(finding) == Some(at)) {
            Some(finding) => format!("hides: {}", finding.headline()),
            None if found.hides_coverage
                && policy.coverage.is_some()
                && after.tree.role(path) == Some(Role::Source) =>
            {
                "hides code from coverage".into()
            }
            None if found.hides_coverage => return None,
            None if let Some(gate) = failed_gate => {
                format!("hides something from the {} gate", gate.name)
            }
            None if is_unsure => {
                "may hide a finding; the code could not be checked without it".into()
            }
            None => return None,
        };
        Some(finding(
            Allowance::Suppressions,
            Some(Utf8Path::new(path)),
            Some(found.line),
            format!("a new `{}` {hides}", found.marker),
        ))
    };
    suppressions.iter().enumerate().filter_map(judge).collect()
}
