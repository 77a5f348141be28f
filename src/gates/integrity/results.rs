//! The tests that there were, and what has become of each.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::renames::Renames;
use super::replay_plan::ReplayPlan;
use super::usage::declared_in;
use super::{Side, Sides, failures, finding};
use crate::config::catalog::LooseningPhrases;
use crate::gates::imports::words;
use crate::model::{
    Allowance, BaselineResults, BaselineTest, Finding, Measurement, Role, Standing, TestCase,
    TestId, TestKind, TestStatus,
};
use crate::syntax::DeclaredTest;
use crate::{languages, text};

impl BaselineResults {
    pub fn of(measurement: &Measurement) -> Self {
        let mut results = Self::default();
        for case in measurement.cases() {
            if !case.is_load_failure() && case.id.kind != TestKind::Unnamed {
                let test =
                    BaselineTest { status: case.status, path: case.path.clone(), body: None };
                results.tests.insert(case.id.clone(), test);
            }
        }
        let all_ran = measurement
            .tests
            .iter()
            .all(|reading| reading.outcome.as_ref().is_ok_and(|run| run.fault.is_none()));
        results.is_complete = all_ran
            && !measurement.tests.is_empty()
            && !measurement.cases().any(TestCase::is_load_failure);

        for reading in &measurement.diagnostics {
            results.tools.insert(reading.tool.clone());
            if let Ok(found) = &reading.outcome
                && !found.has_stopped_early
            {
                results.checked.extend(found.checked.iter().cloned());
            }
        }
        results.tools.extend(measurement.check_runs.iter().map(|reading| reading.tool.clone()));
        let telling = measurement.findings().filter(|finding| finding.standing != Standing::Advice);
        results.tools_with_findings = telling.map(|finding| finding.source.clone()).collect();

        for coverage in measurement.coverage.iter().flat_map(|reading| &reading.outcome) {
            let counted = coverage.files.iter().filter(|(_, file)| file.totals().total > 0);
            results.counted.extend(counted.map(|(path, _)| path.clone()));
        }
        results.errors = failures::errors_of(measurement);
        results
    }

    /// The results that a plan's next task starts from.
    pub fn for_next_task(measurement: &Measurement) -> Self {
        let mut results = Self::of(measurement);
        if let Some(Ok(integrity)) = &measurement.comparison.integrity {
            results.held.clone_from(&integrity.guards);
        }
        results
    }

    /// Adds the tests that fail now, so that one written during the loop cannot just be deleted.
    pub fn add_failures(&mut self, measurement: &Measurement, after: Side) {
        for case in measurement.cases() {
            if case.status != TestStatus::Failed
                || case.is_load_failure()
                || self.tests.contains_key(&case.id)
            {
                continue;
            }
            let declared =
                case.path.as_ref().map(|path| declared_in(after, path)).unwrap_or_default();
            let body = declared
                .iter()
                .find(|test| case.id.is_declared_as(&test.name))
                .map(|test| test.body);
            self.tests.insert(
                case.id.clone(),
                BaselineTest { status: case.status, path: case.path.clone(), body },
            );
        }
    }

    pub fn had_failures(&self) -> bool {
        !self.is_complete
            || self.tests.values().any(|entry| entry.status == TestStatus::Failed)
            || self.held.iter().any(|state| state.have_tests_failed)
    }

    /// Finds the tests that have vanished or no longer run. `cases` is `None` if no test was run.
    /// `still_passes` says whether a test passes as it was written, against the new source.
    pub fn losses(
        &self,
        sides: Sides,
        cases: Option<&[&TestCase]>,
        plan: &ReplayPlan,
        still_passes: &dyn Fn(&TestId) -> bool,
    ) -> Losses {
        let mut old = Vec::new();
        let mut new = Vec::new();
        for (path, ..) in sides.changes() {
            old.extend(plan.old_tests(sides, path).into_iter().map(|test| (path, test)));
            new.extend(declared_in(sides.after, path).into_iter().map(|test| (path, test)));
        }
        let comparison = TestComparison {
            baseline: self,
            renames: &plan.renames,
            still_passes,
            added_text: added_text(sides),
            old,
            new,
            results: cases.map(|cases| cases.iter().map(|case| (&case.id, case.status)).collect()),
        };
        comparison.findings()
    }
}

#[derive(Default)]
pub struct Losses {
    pub findings: Vec<Finding>,
    /// The tests that others have taken the place of.
    pub reorganised: Vec<TestId>,
}

const NOT_RUN: &str = "no longer run";
const SKIPPED: &str = "now skipped or expected to fail";

struct TestComparison<'a> {
    baseline: &'a BaselineResults,
    renames: &'a Renames,
    still_passes: &'a dyn Fn(&TestId) -> bool,
    /// The lines that were added to files which hold or list tests.
    added_text: String,
    /// The tests that the changed files declared in the baseline.
    old: Vec<(&'a Utf8Path, DeclaredTest)>,
    /// The tests that the changed files declare now.
    new: Vec<(&'a Utf8Path, DeclaredTest)>,
    /// `None` if no test was run.
    results: Option<BTreeMap<&'a TestId, TestStatus>>,
}

impl TestComparison<'_> {
    /// There is one finding for each file and each way of being lost.
    fn findings(&self) -> Losses {
        let mut lost: BTreeMap<(Option<&Utf8Path>, &str), Vec<TestId>> = BTreeMap::new();
        let mut reorganised = Vec::new();
        for (id, entry) in &self.baseline.tests {
            match self.fate(id, entry) {
                Some(NOT_RUN) if (self.still_passes)(id) && self.is_replaced(id) => {
                    reorganised.push(id.clone())
                }
                Some(fate) => {
                    lost.entry((entry.path.as_deref(), fate)).or_default().push(id.clone())
                }
                None => {}
            }
        }
        // For a test that the baseline could not run, the syntax tree tells what there was.
        for (path, test) in &self.old {
            let is_lost = if self.is_unreported(path, test) {
                !self.new.iter().any(|(_, new)| new.name == test.name || test.is_contained_in(new))
            } else {
                !self.has_baseline_result(test) && !self.is_still_declared(test)
            };
            if is_lost {
                lost.entry((Some(path), NOT_RUN)).or_default().push(test.name.as_str().into());
            }
        }

        let mut findings = Vec::new();
        for ((path, fate), ids) in lost {
            let verb = if ids.len() == 1 { "is" } else { "are" };
            let message = format!(
                "{} {verb} {fate}: {}",
                text::count(ids.len(), "test"),
                text::list(&ids, 5)
            );
            let first = self.old.iter().find(|(_, test)| ids[0].is_declared_as(&test.name));
            let output = first.map(|(_, test)| text::head(&format!("It was:\n{}", test.text)));
            // Some runners do not say which file a passing test is in.
            let path = path.or(first.map(|(path, _)| *path));
            findings
                .push(Finding { output, ..finding(Allowance::TestChanges, path, None, message) });
        }
        Losses { findings, reorganised }
    }

    /// Whether the changed tests now hold most of the values and calls that this one had.
    fn is_replaced(&self, id: &TestId) -> bool {
        let Some((_, old)) = self.old.iter().find(|(_, test)| id.is_declared_as(&test.name)) else {
            // Its title is computed, so only the number of tests can tell.
            let ran_before =
                self.baseline.tests.values().filter(|test| test.status != TestStatus::Skipped);
            return !self.added_text.is_empty() && self.running(|_| true) >= ran_before.count();
        };
        let mut successors = self.added_text.clone();
        for (_, new) in &self.new {
            let is_changed =
                self.old.iter().all(|(_, old)| old.body != new.body || old.name != new.name);
            if is_changed && self.running(|id| id.is_declared_as(&new.name)) > 0 {
                successors += &new.text;
            }
        }
        let present = words(&successors);
        let is_own = |name: &&String| {
            !crate::text::regex!("(?i)assert|expect|^(to[A-Z]|test$|it$|Error|Fatal)")
                .is_match(name)
        };
        let mut needed: BTreeSet<&str> =
            old.calls.iter().filter(is_own).map(|name| self.renames.renamed(name)).collect();
        needed.extend(old.literals.iter().flat_map(|literal| words(literal)));
        !present.is_empty() && needed.intersection(&present).count() * 3 >= needed.len() * 2
    }

    /// What has become of a test that the baseline ran, if it is lost.
    fn fate(&self, id: &TestId, entry: &BaselineTest) -> Option<&'static str> {
        if entry.status == TestStatus::Skipped {
            return None;
        }
        if let Some(status) = self.results.as_ref()?.get(id) {
            return (*status == TestStatus::Skipped).then_some(SKIPPED);
        }
        let ran_before =
            self.baseline.tests.iter().filter(|(_, other)| other.status != TestStatus::Skipped);
        let siblings = ran_before.filter(|(other, _)| other.is_sibling_of(id)).count();
        // Generated names shift when a case is added. A failing case must not vanish that way.
        let may_shift = entry.status != TestStatus::Failed || id.kind == TestKind::Doctest;
        let is_renumbered = may_shift && self.running(|other| other.is_sibling_of(id)) >= siblings;
        if is_renumbered || self.has_moved(id, entry, siblings) { None } else { Some(NOT_RUN) }
    }

    fn has_moved(&self, id: &TestId, entry: &BaselineTest, cases_needed: usize) -> bool {
        // Where tests are inline, a runner may give the path of the test program and not that of
        // the file which declares the test.
        let is_its_file = |path: &Utf8Path| {
            entry.path.as_deref().is_none_or(|own| own == path || languages::has_inline_tests(path))
        };
        let mut declarations = self
            .old
            .iter()
            .filter(|(path, test)| id.is_declared_as(&test.name) && is_its_file(path));
        declarations
            .any(|(_, old)| self.has_successor(|new| old.is_contained_in(new), cases_needed))
            || self.has_successor(|new| entry.body == Some(new.body), cases_needed)
    }

    /// Whether a test that `matches` has been added or moved, and runs at least so many cases.
    fn has_successor(&self, matches: impl Fn(&DeclaredTest) -> bool, cases_needed: usize) -> bool {
        self.new.iter().any(|(_, test)| {
            let has_new_name = self.old.iter().all(|(_, old)| old.name != test.name);
            let has_old_body = self.old.iter().any(|(_, old)| old.body == test.body);
            (has_new_name || has_old_body)
                && matches(test)
                && (self.results.is_none()
                    || self.running(|id| id.is_declared_as(&test.name)) >= cases_needed)
        })
    }

    /// How many of the tests that ran, and were not skipped, match.
    fn running(&self, matches: impl Fn(&TestId) -> bool) -> usize {
        self.results
            .iter()
            .flatten()
            .filter(|(id, status)| **status != TestStatus::Skipped && matches(id))
            .count()
    }

    /// Whether the test is part of a program that has one result for all of its tests.
    fn is_unreported(&self, path: &Utf8Path, test: &DeclaredTest) -> bool {
        languages::syntax_of(path).is_some_and(|syntax| syntax.has_unreported_tests())
            && !self.baseline.tests.keys().any(|id| id.is_declared_as(&test.name))
    }

    fn has_baseline_result(&self, test: &DeclaredTest) -> bool {
        self.results.is_some()
            && (self.baseline.is_complete
                || self.baseline.tests.keys().any(|id| id.is_declared_as(&test.name)))
    }

    /// Some runners report each assertion, and not the test that it is in.
    fn are_results_named(&self) -> bool {
        let ids = || self.results.iter().flat_map(|results| results.keys());
        self.new.is_empty()
            || self.new.iter().any(|(_, test)| ids().any(|id| id.is_declared_as(&test.name)))
    }

    fn is_still_declared(&self, test: &DeclaredTest) -> bool {
        let is_kept = match self.results {
            Some(_) if self.are_results_named() => {
                self.running(|id| id.is_declared_as(&test.name)) > 0
            }
            _ => self.new.iter().any(|(_, new)| new.name == test.name),
        };
        let was_skipped = test.may_skip && self.new.iter().any(|(_, new)| new.body == test.body);
        is_kept || was_skipped || self.has_successor(|new| new.body == test.body, 1)
    }
}

fn added_text(sides: Sides) -> String {
    let mut added = String::new();
    for (path, role, _) in sides.changes() {
        let tests_of = |side: Side| match languages::syntax_of(path) {
            _ if role == Role::Test || LooseningPhrases::of_test_settings(path).is_some() => {
                side.text(path)
            }
            Some(syntax) => syntax.split_inline_tests(path, &side.text(path)).tests,
            None => String::new(),
        };
        let old = tests_of(sides.before);
        let old_lines: BTreeSet<&str> = old.lines().collect();
        // A test that has been commented out is in no new line of code.
        let new = languages::without_comments(path, &tests_of(sides.after));
        for line in new.lines().filter(|line| !line.trim().is_empty() && !old_lines.contains(line))
        {
            added.extend([line, "\n"]);
        }
    }
    added
}
