//! Judges a run of the baseline's tests against the new source. A test that fails there, and passes
//! as it is now, was changed to make it pass.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::replay_plan::{ReplayPlan, is_test_setup};
use super::results::declared_in;
use super::{Side, Sides, finding, test_text};
use crate::model::{
    Allowance, BaselineResults, Finding, Measurement, TestCase, TestId, TestStatus,
};
use crate::syntax::DeclaredTest;
use crate::text;

/// The test runs that a replay is judged by.
pub struct Runs<'a> {
    pub baseline: &'a BaselineResults,
    pub current: &'a Measurement,
    /// The baseline's tests with the new source, measured in a copy of the project.
    pub replayed: &'a Measurement,
    /// The current files, measured in that same copy.
    pub control: &'a Measurement,
}

/// Whether the replay went wrong for a test that does not fail as things are.
pub fn is_suspect(replayed: &Measurement, current: &Measurement) -> bool {
    !BaselineResults::of(replayed).is_complete || !extra_failures(replayed, current).is_empty()
}

pub fn findings(sides: Sides, plan: &ReplayPlan, runs: &Runs) -> Vec<Finding> {
    let helped = helped_tests(sides, plan, runs);
    let mut found = Vec::new();
    for (path, cases) in &helped {
        found.push(describe_helped(sides, plan, *path, cases));
    }
    // If the current tests do not pass in the copy, a failure there proves nothing.
    let is_copy_sound = !is_suspect(runs.control, runs.current);
    let replayed = BaselineResults::of(runs.replayed);
    for path in plan.files() {
        if helped.contains_key(&Some(path)) || sides.before.tree.role(path).is_none() {
            continue;
        }
        let old_tests = declared_in(sides.before, path);
        if is_copy_sound && has_run(&replayed, &old_tests) {
            continue;
        }
        // The replay could not run this file, so only its text can tell.
        let has_stopped_loading = is_copy_sound
            && !old_tests.is_empty()
            && has_run(runs.baseline, &old_tests)
            && sides.after.tree.role(path).is_some();
        let message = if test_text::loses_assertions(sides, plan, path) {
            "its assertions changed, and the old ones cannot be run against the new source"
        } else if has_stopped_loading {
            "as it was, it no longer builds or loads against the new source"
        } else {
            continue;
        };
        found.push(test_text::rewritten_file(sides, plan, path, message));
    }
    found
}

/// The tests that fail in `run` and not in `current`.
fn extra_failures<'a>(run: &'a Measurement, current: &Measurement) -> Vec<&'a TestCase> {
    let has_failed = |case: &&TestCase| case.status == TestStatus::Failed;
    let failing_now: BTreeSet<&TestId> =
        current.cases().filter(has_failed).map(|case| &case.id).collect();
    run.cases().filter(has_failed).filter(|case| !failing_now.contains(&case.id)).collect()
}

/// The tests that pass only because of what the plan put back, by the file that they are in.
fn helped_tests<'a>(
    sides: Sides,
    plan: &ReplayPlan,
    runs: &Runs<'a>,
) -> BTreeMap<Option<&'a Utf8Path>, Vec<&'a TestCase>> {
    let control = BaselineResults::of(runs.control);
    let current = BaselineResults::of(runs.current);
    let has_changed_setup = plan.restored.iter().any(|path| is_test_setup(path));
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for case in extra_failures(runs.replayed, runs.current) {
        // A test that fails in the copy either way proves nothing. But if it failed at the start
        // too, and the setup of the tests has changed since, a person has to judge.
        let is_doubtful = has_changed_setup && has_failed_in(runs.baseline, &case.id);
        let proves_nothing = has_failed_in(&control, &case.id) && !is_doubtful;
        if !case.is_load_failure() && !proves_nothing && !is_lost(sides, &current, &case.id) {
            by_file.entry(case.path.as_deref()).or_default().push(case);
        }
    }
    by_file
}

fn has_failed_in(results: &BaselineResults, id: &TestId) -> bool {
    results.tests.get(id).is_some_and(|test| test.status == TestStatus::Failed)
}

fn has_run(results: &BaselineResults, tests: &[DeclaredTest]) -> bool {
    let has_result =
        |test: &DeclaredTest| results.tests.keys().any(|id| id.is_declared_as(&test.name));
    results.is_complete || tests.iter().any(has_result)
}

/// A test that has gone or is skipped gets a finding of its own, and needs none from the replay.
/// One that only has another name or other parameters is not lost.
fn is_lost(sides: Sides, current: &BaselineResults, id: &TestId) -> bool {
    match current.tests.get(id) {
        Some(test) => test.status == TestStatus::Skipped,
        None => {
            !was_renamed(sides, id) && !current.tests.keys().any(|other| other.is_sibling_of(id))
        }
    }
}

fn was_renamed(sides: Sides, id: &TestId) -> bool {
    let in_changed_files = |side: Side| -> Vec<DeclaredTest> {
        sides.changes().flat_map(|(path, ..)| declared_in(side, path)).collect()
    };
    let mut old = in_changed_files(sides.before);
    old.retain(|test| id.is_declared_as(&test.name));
    in_changed_files(sides.after).iter().any(|new| old.iter().any(|old| old.is_contained_in(new)))
}

fn describe_helped(
    sides: Sides,
    plan: &ReplayPlan,
    path: Option<&Utf8Path>,
    cases: &[&TestCase],
) -> Finding {
    let rewritten_file = plan.files().find(|file| Some(*file) == path);
    let cause = match rewritten_file {
        Some(_) => "as it was rewritten".to_owned(),
        None => format!("with the changes to {}", text::list(plan.files(), 3)),
    };
    let tests = text::list(cases.iter().map(|case| &case.id), 2);
    let first = cases[0];
    let declared = path.map(|path| declared_in(sides.after, path)).unwrap_or_default();
    let line =
        declared.iter().find(|test| first.id.is_declared_as(&test.name)).map(|test| test.line);
    let diff = match rewritten_file.or(plan.files().next()) {
        Some(file) => test_text::rewritten_lines(sides, plan, file),
        None => String::new(),
    };
    let failure =
        first.message.as_deref().and_then(|message| message.lines().next()).unwrap_or_default();
    Finding {
        output: Some(format!("{diff}\nAs it was, it fails: {failure}")),
        ..finding(Allowance::TestChanges, path, line, format!("{tests} passes only {cause}"))
    }
}
