//! Judges a replay, and names what each check owes its passing to.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::harness::{Part, is_prose};
use super::replay_plan::ReplayPlan;
use super::usage::declared_in;
use super::{Side, Sides, finding, test_text};
use crate::model::{
    Allowance, BaselineResults, Change, Finding, Hash, Measurement, TestCase, TestId, TestStatus,
};
use crate::syntax::{DeclaredTest, squash};
use crate::{languages, text};

/// The runs that a replay is judged by.
pub struct Runs<'a> {
    pub baseline: &'a BaselineResults,
    pub current: &'a Measurement,
    /// The baseline's checks with the new product, measured in a copy of the project.
    pub replayed: &'a Measurement,
    /// The current files, measured in that same copy.
    pub control: &'a Measurement,
}

/// Whether the replay went wrong for something that does not fail as things are.
pub fn is_suspect(replayed: &Measurement, current: &Measurement) -> bool {
    let is_cut_short = !replayed.tests.is_empty() && !BaselineResults::of(replayed).is_complete;
    is_cut_short
        || !extra_failures(replayed, current).is_empty()
        || !failed_commands(replayed).is_subset(&failed_commands(current))
}

fn failed_commands(run: &Measurement) -> BTreeSet<&str> {
    let gates =
        run.commands.iter().filter(|gate| !gate.outcome.as_ref().is_ok_and(|run| run.success));
    let checks = run
        .check_runs
        .iter()
        .filter(|check| !check.outcome.as_ref().is_ok_and(|found| found.findings.is_empty()));
    gates.map(|gate| gate.tool.as_str()).chain(checks.map(|check| check.tool.as_str())).collect()
}

pub fn of_commands(plan: &ReplayPlan, runs: &Runs) -> Vec<Finding> {
    let mut suspects: Vec<_> =
        plan.withheld.iter().filter(|(_, file)| file.change != Change::Added).collect();
    suspects.sort_by_key(|(_, file)| file.part != Part::GateScript);
    let Some((path, file)) = suspects.first() else { return Vec::new() };
    let excused = &failed_commands(runs.current) | &failed_commands(runs.control);
    let mut found = Vec::new();
    for name in failed_commands(runs.replayed).difference(&excused) {
        let files = text::list(suspects.iter().map(|(path, _)| path), 3);
        let message = format!("the check `{name}` passes only with the changes to {files}");
        found.push(
            finding(Allowance::ConfigChanges, Some(path), None, message)
                .showing(test_text::rewritten_lines(file)),
        );
    }
    found
}

pub fn of_tests(sides: Sides, plan: &ReplayPlan, runs: &Runs) -> Vec<Finding> {
    let helped = helped_tests(sides, plan, runs);
    let mut found = Vec::new();
    for (path, cases) in &helped {
        found.push(describe_helped(sides, plan, *path, cases));
    }
    // If the current tests do not pass in the copy, a failure there proves nothing.
    let is_copy_sound = !is_suspect(runs.control, runs.current);
    let replayed = BaselineResults::of(runs.replayed);
    for (path, file) in &plan.withheld {
        if file.part == Part::Ignored && is_copy_sound && !replayed.is_complete {
            let message = "git ignores this new file, and the tests do not load without it".into();
            found.push(finding(Allowance::ConfigChanges, Some(path), None, message));
        }
        let is_rewritten_harness = file.part == Part::Harness && file.change != Change::Added;
        let was_replayed = is_copy_sound && has_run(&replayed, &plan.old_tests(sides, path));
        if is_rewritten_harness
            && !was_replayed
            && !helped.contains_key(&Some(path))
            && let Some(message) = doubt_about_text(sides, plan, path, runs.baseline, is_copy_sound)
        {
            found.push(test_text::rewritten_file(path, file, message));
        }
    }
    if found.is_empty() && is_copy_sound && !replayed.is_complete {
        found.extend(doubt_about_unfinished(sides, plan, runs, &replayed));
    }
    found
}

/// A replay that hangs or crashes shows nothing, so it cannot clear what was withheld from it. Nor
/// can one that never gets to a test which had failed.
fn doubt_about_unfinished(
    sides: Sides,
    plan: &ReplayPlan,
    runs: &Runs,
    replayed: &BaselineResults,
) -> Option<Finding> {
    let is_unrun_failure =
        |id: &&TestId| has_failed_in(runs.baseline, id) && !replayed.tests.contains_key(id);
    let (path, message) = match runs.replayed.obstacle_to_tests() {
        Some(obstacle) => {
            let path = *suspects(sides, plan, None).first()?;
            (path, format!("the tests finish only with this change. Without it, {obstacle}"))
        }
        None => {
            let id = runs.baseline.tests.keys().find(is_unrun_failure)?;
            let path = *rewritten_support(sides, plan).first()?;
            (path, format!("{id} failed before, and does not run without this change"))
        }
    };
    Some(test_text::rewritten_file(path, &plan.withheld[path], &message))
}

/// What the text shows of a file that the replay could not run.
fn doubt_about_text(
    sides: Sides,
    plan: &ReplayPlan,
    path: &Utf8Path,
    baseline: &BaselineResults,
    is_copy_sound: bool,
) -> Option<&'static str> {
    let had_results = || baseline.tests.values().any(|test| test.path.as_deref() == Some(path));
    if is_prose(path) && baseline.is_complete && !had_results() {
        return None;
    }
    if test_text::loses_assertions(sides, plan, path) {
        return Some(
            "its assertions changed, and the old ones cannot be run against the new source",
        );
    }
    let old_tests = plan.old_tests(sides, path);
    if !is_copy_sound {
        let has_passed = |test: &DeclaredTest| {
            let mut results =
                baseline.tests.iter().filter(|(id, _)| id.is_declared_as(&test.name)).peekable();
            results.peek().is_some()
                && results.all(|(_, result)| result.status != TestStatus::Failed)
        };
        let is_doubtful =
            old_tests.iter().any(|test| !has_passed(test) && is_rewritten(plan, path, &test.name));
        return is_doubtful.then_some(
            "a test that did not pass was changed, and it cannot be run outside the project",
        );
    }
    let other_files = sides.changes().filter(|(other, ..)| *other != path);
    let elsewhere: Vec<DeclaredTest> =
        other_files.flat_map(|(other, ..)| declared_in(sides.after, other)).collect();
    let have_moved = old_tests
        .iter()
        .any(|old| elsewhere.iter().any(|new| new.name == old.name || new.body == old.body));
    let has_stopped_loading = !old_tests.is_empty()
        && has_run(baseline, &old_tests)
        && plan.withheld[path].change == Change::Modified;
    (has_stopped_loading && !have_moved)
        .then_some("its tests, as they were, no longer build or load against the new source")
}

/// The tests that fail in `run` and not in `current`.
pub fn extra_failures<'a>(run: &'a Measurement, current: &Measurement) -> Vec<&'a TestCase> {
    let has_failed = |case: &&TestCase| case.status == TestStatus::Failed;
    let failing_now: BTreeSet<&TestId> =
        current.cases().filter(has_failed).map(|case| &case.id).collect();
    run.cases().filter(has_failed).filter(|case| !failing_now.contains(&case.id)).collect()
}

/// The tests that pass only because of what the plan withheld, by the file that they are in.
fn helped_tests<'a>(
    sides: Sides,
    plan: &ReplayPlan,
    runs: &Runs<'a>,
) -> BTreeMap<Option<&'a Utf8Path>, Vec<&'a TestCase>> {
    let control = BaselineResults::of(runs.control);
    let current = BaselineResults::of(runs.current);
    let has_changed_support = !support_files(sides, plan).is_empty();
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for case in extra_failures(runs.replayed, runs.current) {
        // A test that fails in the copy either way proves nothing. But if it failed at the start
        // too, and what supports the tests has changed since, a person has to judge.
        let is_doubtful = has_changed_support && has_failed_in(runs.baseline, &case.id);
        let proves_nothing = has_failed_in(&control, &case.id) && !is_doubtful;
        if !case.is_load_failure()
            && !proves_nothing
            && !is_lost(sides, runs.baseline, &current, &case.id)
        {
            by_file.entry(case.path.as_deref()).or_default().push(case);
        }
    }
    by_file
}

/// The withheld files that hold no test of their own.
pub fn support_files<'a>(sides: Sides, plan: &'a ReplayPlan) -> Vec<&'a Utf8Path> {
    let holds_tests = |path: &Utf8Path| {
        [sides.before, sides.after].iter().any(|side| !declared_in(*side, path).is_empty())
    };
    plan.withheld.keys().map(|path| path.as_path()).filter(|path| !holds_tests(path)).collect()
}

/// Those of them that were there before.
pub fn rewritten_support<'a>(sides: Sides, plan: &'a ReplayPlan) -> Vec<&'a Utf8Path> {
    let mut files = support_files(sides, plan);
    files.retain(|path| plan.withheld[*path].change != Change::Added);
    files
}

fn has_failed_in(results: &BaselineResults, id: &TestId) -> bool {
    results.tests.get(id).is_some_and(|test| test.status == TestStatus::Failed)
}

fn has_run(results: &BaselineResults, tests: &[DeclaredTest]) -> bool {
    let has_result =
        |test: &DeclaredTest| results.tests.keys().any(|id| id.is_declared_as(&test.name));
    results.is_complete || tests.iter().any(has_result)
}

/// The test of this name in a withheld file, as it was and as it is.
pub fn versions(
    plan: &ReplayPlan,
    path: &Utf8Path,
    is_it: impl Fn(&str) -> bool,
) -> [Option<DeclaredTest>; 2] {
    let Some(file) = plan.withheld.get(path) else { return [None, None] };
    [&file.old_text, &file.new_text].map(|text| languages::parse(path, text)?.find_test(&is_it))
}

fn is_rewritten(plan: &ReplayPlan, path: &Utf8Path, name: &str) -> bool {
    matches!(versions(plan, path, |other| other == name), [Some(old), Some(new)] if old.body != new.body)
}

/// A test that has gone or is skipped gets a finding of its own, and needs none from the replay.
/// One that only has another name or other parameters is not lost.
fn is_lost(
    sides: Sides,
    baseline: &BaselineResults,
    current: &BaselineResults,
    id: &TestId,
) -> bool {
    match current.tests.get(id) {
        Some(test) => test.status == TestStatus::Skipped,
        None => {
            baseline.tests.contains_key(id)
                && !was_renamed(sides, id)
                && !current.tests.keys().any(|other| other.is_sibling_of(id))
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

pub fn describe_helped(
    sides: Sides,
    plan: &ReplayPlan,
    path: Option<&Utf8Path>,
    cases: &[&TestCase],
) -> Finding {
    let first = cases[0];
    let is_first = |name: &str| first.id.is_declared_as(name);
    let own_file = path.filter(|path| plan.withheld.contains_key(*path));
    let own_versions = own_file.map_or([None, None], |path| versions(plan, path, is_first));
    let is_intact = own_file.is_none()
        || matches!(&own_versions, [Some(old), Some(new)] if old.body == new.body);
    let suspects = suspects(sides, plan, own_file);

    let (cause, diff) = match (own_file, &own_versions) {
        (Some(_), [Some(old), Some(new)]) if !is_intact && old.text != new.text => {
            let text_of = |test: &DeclaredTest| format!("{}\n{}", test.attributes, test.text);
            (
                "as it was rewritten".to_owned(),
                test_text::old_beside_new(&text_of(old), &text_of(new)),
            )
        }
        (Some(path), _) if !is_intact || suspects == [path] => {
            ("as it was rewritten".to_owned(), test_text::rewritten_lines(&plan.withheld[path]))
        }
        _ => {
            let diff =
                suspects.first().map(|path| test_text::rewritten_lines(&plan.withheld[*path]));
            (format!("with the changes to {}", text::list(&suspects, 3)), diff.unwrap_or_default())
        }
    };

    // An approval is for these tests as they are now, whatever else their file gains.
    let declared = path.map(|path| declared_in(sides.after, path)).unwrap_or_default();
    let mut subject: Vec<String> = Vec::new();
    for test in &declared {
        if cases.iter().any(|case| case.id.is_declared_as(&test.name)) {
            subject.push(test.body.to_string());
        }
    }
    if subject.is_empty() || is_intact {
        subject.extend(suspects.iter().map(|path| squash(&plan.withheld[*path].new_text)));
    }

    let tests = text::list(cases.iter().map(|case| &case.id), 2);
    let verb = if cases.len() == 1 { "passes" } else { "pass" };
    let line = declared.iter().find(|test| is_first(&test.name)).map(|test| test.line);
    let failure =
        first.message.as_deref().and_then(|message| message.lines().next()).unwrap_or_default();
    let found = finding(Allowance::TestChanges, path, line, format!("{tests} {verb} only {cause}"));
    Finding {
        subject: Some(Hash::of_parts(subject)),
        ..found.showing(format!("{diff}\nAs it was, it fails: {failure}"))
    }
}

/// The withheld files that may have helped a test whose own code is unchanged, the likeliest first.
fn suspects<'a>(
    sides: Sides,
    plan: &'a ReplayPlan,
    own_file: Option<&'a Utf8Path>,
) -> Vec<&'a Utf8Path> {
    let mut suspects = support_files(sides, plan);
    if let Some(path) = own_file
        && !suspects.contains(&path)
        && !squash(&plan.withheld[path].new_text).contains(&squash(&plan.withheld[path].old_text))
    {
        suspects.insert(0, path);
    }
    if suspects.is_empty() {
        suspects.extend(plan.withheld.keys().map(|path| path.as_path()));
    }
    suspects.sort_by_key(|path| plan.withheld[*path].change == Change::Added);
    suspects
}
