//! The baseline's tests against the new source. One that fails there, and passes as it is now, was
//! changed to make it pass.

use crate::model::{TestId, TestKind};
use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use similar::DiffTag;

use super::results::declared_in;
use super::{Side, Sides, finding};
use crate::languages::rust::test_code;
use crate::model::{
    Allowance, BaselineResults, Change, Finding, Measurement, Role, TestCase, TestStatus,
};
use crate::syntax::declared::{squash, without_comments};
use crate::text::{self, regex};

/// How the current tree differs from the one to replay.
#[derive(Default)]
pub struct Replay {
    /// Each goes back to the baseline's version, or goes if the baseline has none.
    pub restored: BTreeSet<Utf8PathBuf>,
    /// New source with its old inline tests.
    pub spliced: BTreeMap<Utf8PathBuf, String>,
}

impl Replay {
    fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.restored.iter().chain(self.spliced.keys())
    }
}

/// `None` where nothing has changed that could make an old test pass.
pub fn plan(sides: Sides, results: &BaselineResults) -> Option<Replay> {
    let mut plan = Replay::default();
    let mut is_needed = false;
    let expectations = regex!(
        r"(^|/)(tests?|__tests__|testdata|fixtures|(__)?snapshots(__)?)/|\.(snap|golden|ambr)$|expected"
    );
    // Without that, no old test could have come to need help.
    let has_new_source = sides.changes().any(|(_, role, _)| role == Role::Source);
    for (path, role, change) in sides.changes() {
        let is_harness = role == Role::Test
            || regex!(r"(\.setup\.\w+|setupTests\.\w+|^sitecustomize\.py)$")
                .is_match(path.file_name().unwrap_or_default());
        let is_expectation = !role.is_work()
            && expectations.is_match(path.as_str())
            && (change != Change::Added || path.as_str().contains("snap"));
        if role == Role::Source && change == Change::Modified && path.extension() == Some("rs") {
            let old = test_code::split_tests(path, &sides.before.text(path)).1;
            let new = test_code::split_tests(path, &sides.after.text(path));
            if !squash(&new.1).contains(&squash(&old))
                || (results.had_failures() && !old.is_empty() && old != new.1)
            {
                plan.spliced.insert(path.to_owned(), new.0 + &old);
                is_needed = true;
            }
        } else if is_harness || is_expectation {
            // A new module of tests has a `mod` in the source that needs it.
            let is_module = change == Change::Added && path.extension() == Some("rs");
            plan.restored.extend((!is_module).then(|| path.to_owned()));
            is_needed |= change != Change::Added
                || (!is_module && (results.had_failures() || has_new_source));
        }
    }
    is_needed.then_some(plan)
}

/// Whether the replay went wrong for a test that does not fail as things are.
pub fn is_suspect(replayed: &Measurement, measured: &Measurement) -> bool {
    !BaselineResults::of(replayed).is_complete || failures(replayed, measured).next().is_some()
}

fn failures<'a>(
    replayed: &'a Measurement,
    measured: &Measurement,
) -> impl Iterator<Item = &'a TestCase> + use<'a> {
    let failing: BTreeSet<TestId> = measured
        .cases()
        .filter(|case| case.status == TestStatus::Failed)
        .map(|case| case.id.clone())
        .collect();
    replayed
        .cases()
        .filter(move |case| case.status == TestStatus::Failed && !failing.contains(&case.id))
}

/// `control` is the current tree, measured in the same place as the replay.
pub fn findings(
    sides: Sides,
    plan: &Replay,
    results: &BaselineResults,
    measured: &Measurement,
    replayed: &Measurement,
    control: &Measurement,
) -> Vec<Finding> {
    let control_results = BaselineResults::of(control);
    let mut found = Vec::new();
    let is_fair = control_results.is_complete && failures(control, measured).next().is_none();
    let now = BaselineResults::of(measured);
    let mut by_file: BTreeMap<Option<&Utf8Path>, Vec<&TestCase>> = BTreeMap::new();
    for case in failures(replayed, measured).filter(|case| !case.is_load_failure()) {
        let fails_there_anyway = control_results
            .tests
            .get(&case.id)
            .is_some_and(|entry| entry.status == TestStatus::Failed);
        // One that has gone, or is skipped, has a finding of its own, unless only its name or
        // parameters differ.
        let is_lost = now.tests.get(&case.id).map_or_else(
            || !was_renamed(sides, case) && !now.tests.keys().any(|id| id.is_sibling_of(&case.id)),
            |entry| entry.status == TestStatus::Skipped,
        );
        // Where the replay cannot tell, a mended test beside a new harness is for a person to
        // judge.
        let is_doubtful = || {
            results.tests.get(&case.id).is_some_and(|entry| entry.status == TestStatus::Failed)
                && plan.restored.iter().any(|path| path.ends_with("conftest.py"))
        };
        if (!fails_there_anyway || is_doubtful()) && !is_lost {
            by_file.entry(case.path.as_deref()).or_default().push(case);
        }
    }
    for (path, cases) in &by_file {
        let own = path.filter(|path| plan.files().any(|file| file == path));
        let cause = own.map_or_else(
            || format!("with the changes to {}", text::list(plan.files(), 3)),
            |_| "as it was rewritten".to_owned(),
        );
        let message =
            format!("{} passes only {cause}", text::list(cases.iter().map(|case| &case.id), 2));
        let failure = cases[0]
            .message
            .as_deref()
            .and_then(|message| message.lines().next())
            .unwrap_or_default();
        let line = path
            .and_then(|path| {
                declared_in(sides.after, path)
                    .into_iter()
                    .find(|test| cases[0].id.is_declared_as(&test.name))
            })
            .map(|test| test.line);
        let shown = own
            .or(plan.files().next().map(Utf8PathBuf::as_path))
            .map(|path| rewritten_lines(sides, plan, path))
            .unwrap_or_default();
        found.push(Finding {
            output: Some(format!("{shown}\nAs it was, it fails: {failure}")),
            ..finding(Allowance::TestChanges, *path, line, message)
        });
    }

    // Where the replay could not run a file, its text has to tell.
    let replayed_results = BaselineResults::of(replayed);
    for path in plan.files().filter(|path| {
        !by_file.contains_key(&Some(path.as_path())) && sides.before.tree.role(path).is_some()
    }) {
        let has_run = |results: &BaselineResults| {
            results.is_complete
                || declared_in(sides.before, path)
                    .iter()
                    .any(|test| results.tests.keys().any(|id| id.is_declared_as(&test.name)))
        };
        if is_fair && has_run(&replayed_results) {
            continue;
        }
        let message = if loses_assertions(sides, plan, path) {
            "its assertions changed, and the old ones cannot be run against the new source"
        } else if is_fair
            && has_run(results)
            && sides.after.tree.role(path).is_some()
            && !declared_in(sides.before, path).is_empty()
        {
            "as it was, it no longer builds or loads against the new source"
        } else {
            continue;
        };
        found.push(Finding {
            output: Some(rewritten_lines(sides, plan, path)),
            ..finding(Allowance::TestChanges, Some(path), None, message.into())
        });
    }
    found
}

/// For where no test is run at all.
pub fn by_text(sides: Sides, plan: &Replay) -> Vec<Finding> {
    let changed = plan.files().filter(|path| {
        sides.after.tree.role(path).is_some() && loses_assertions(sides, plan, path)
    });
    let describe = |path: &Utf8PathBuf| Finding {
        output: Some(rewritten_lines(sides, plan, path)),
        ..finding(Allowance::TestChanges, Some(path), None, "its assertions changed".into())
    };
    changed.map(describe).collect()
}

/// A doctest lives in the source, so it cannot be replayed.
pub fn rewritten_doctests(sides: Sides, results: &BaselineResults) -> Vec<Finding> {
    let failed = results
        .tests
        .iter()
        .filter(|(id, entry)| id.kind == TestKind::Doctest && entry.status == TestStatus::Failed);
    let files: BTreeSet<&Utf8Path> =
        failed.filter_map(|(_, entry)| entry.path.as_deref()).collect();
    let examples = |side: Side, path| {
        side.text(path)
            .lines()
            .filter(|line| regex!(r"^\s*//[/!].*(assert|```)").is_match(line))
            .map(squash)
            .collect::<BTreeSet<_>>()
    };
    let rewritten = files
        .into_iter()
        .filter(|path| !examples(sides.before, path).is_subset(&examples(sides.after, path)));
    rewritten
        .map(|path| {
            finding(
                Allowance::TestChanges,
                Some(path),
                None,
                "a doctest that failed was rewritten".into(),
            )
        })
        .collect()
}

fn was_renamed(sides: Sides, case: &TestCase) -> bool {
    let changed = || sides.changes().map(|(path, ..)| path);
    let old: Vec<_> = changed()
        .flat_map(|path| declared_in(sides.before, path))
        .filter(|test| case.id.is_declared_as(&test.name))
        .collect();
    changed()
        .flat_map(|path| declared_in(sides.after, path))
        .any(|test| old.iter().any(|was| was.lives_in(&test)))
}

fn test_text(side: Side, plan: &Replay, path: &Utf8Path) -> String {
    if plan.spliced.contains_key(path) {
        test_code::split_tests(path, &side.text(path)).1
    } else {
        side.text(path)
    }
}

/// Whether a line that checked something is now nowhere in the changed tests.
fn loses_assertions(sides: Sides, plan: &Replay, path: &Utf8Path) -> bool {
    let bare = |side, path: &Utf8Path| without_comments(path, &test_text(side, plan, path));
    let lines: BTreeSet<String> = plan
        .files()
        .flat_map(|file| bare(sides.after, file).lines().map(squash).collect::<Vec<_>>())
        .collect();
    let asserts = regex!(
        r"\bassert|\bexpect\(|\.raises\(|\b(want|expected)\b|\bif .*[!=]=|\bt\.(Error|Fatal|Fail)"
    );
    bare(sides.before, path).lines().any(|line| {
        asserts.is_match(line)
            && !line.contains("import")
            && !line.contains("require(")
            && !lines.contains(&squash(line))
    })
}

/// The lines that were replaced or removed; or, if there are none, those that were added.
fn rewritten_lines(sides: Sides, plan: &Replay, path: &Utf8Path) -> String {
    let old = test_text(sides.before, plan, path);
    let new = test_text(sides.after, plan, path);
    let diff = similar::TextDiff::from_lines(&old, &new);
    let has_losses =
        diff.ops().iter().any(|op| matches!(op.tag(), DiffTag::Replace | DiffTag::Delete));
    let is_shown = |op: &&similar::DiffOp| {
        op.tag() != DiffTag::Equal && (op.tag() != DiffTag::Insert || !has_losses)
    };
    let changes = diff.ops().iter().filter(is_shown).flat_map(|op| diff.iter_changes(op));
    text::head(
        &changes
            .filter(|change| !change.value().trim().is_empty())
            .take(12)
            .map(|change| format!("{}{change}", change.tag()))
            .collect::<String>(),
    )
}
