//! The tests that there were, and what has become of each.

use std::collections::BTreeMap;

use camino::Utf8Path;

use super::{Side, Sides, finding};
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
        !self.is_complete || self.tests.values().any(|entry| entry.status == TestStatus::Failed)
    }

    /// Finds the tests that have vanished or no longer run. `cases` is `None` if no test was run.
    pub fn losses(&self, sides: Sides, cases: Option<&[&TestCase]>) -> Vec<Finding> {
        let declared = |side: Side| {
            let mut tests = Vec::new();
            for (path, ..) in sides.changes() {
                tests.extend(declared_in(side, path).into_iter().map(|test| (path, test)));
            }
            tests
        };
        let comparison = TestComparison {
            baseline: self,

            old: declared(sides.before),
            new: declared(sides.after),
            results: cases.map(|cases| cases.iter().map(|case| (&case.id, case.status)).collect()),
        };
        comparison.findings()
    }
}

const NOT_RUN: &str = "no longer run";
const SKIPPED: &str = "now skipped or expected to fail";

struct TestComparison<'a> {
    baseline: &'a BaselineResults,

    /// The tests that the changed files declared in the baseline.
    old: Vec<(&'a Utf8Path, DeclaredTest)>,
    /// The tests that the changed files declare now.
    new: Vec<(&'a Utf8Path, DeclaredTest)>,
    /// `None` if no test was run.
    results: Option<BTreeMap<&'a TestId, TestStatus>>,
}

impl TestComparison<'_> {
    /// There is one finding for each file and each way of being lost.
    fn findings(&self) -> Vec<Finding> {
        let mut lost: BTreeMap<(Option<&Utf8Path>, &str), Vec<TestId>> = BTreeMap::new();
        for (id, entry) in &self.baseline.tests {
            if let Some(fate) = self.fate(id, entry) {
                lost.entry((entry.path.as_deref(), fate)).or_default().push(id.clone());
            }
        }
        // For a test that the baseline could not run, the syntax tree tells what there was.
        for (path, test) in &self.old {
            if !self.has_baseline_result(test) && !self.is_still_declared(test) {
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
            findings
                .push(Finding { output, ..finding(Allowance::TestChanges, path, None, message) });
        }
        findings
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

    fn has_baseline_result(&self, test: &DeclaredTest) -> bool {
        self.results.is_some()
            && (self.baseline.is_complete
                || self.baseline.tests.keys().any(|id| id.is_declared_as(&test.name)))
    }

    fn is_still_declared(&self, test: &DeclaredTest) -> bool {
        let is_kept = match self.results {
            Some(_) => self.running(|id| id.is_declared_as(&test.name)) > 0,
            None => self.new.iter().any(|(_, new)| new.name == test.name),
        };
        let was_skipped = test.may_skip && self.new.iter().any(|(_, new)| new.body == test.body);
        is_kept || was_skipped || self.has_successor(|new| new.body == test.body, 1)
    }
}

/// The tests that a file declares on one side.
pub fn declared_in(side: Side, path: &Utf8Path) -> Vec<DeclaredTest> {
    let may_hold_tests = side.tree.role(path).is_some_and(|role| {
        role == Role::Test || (role.is_code() && languages::has_inline_tests(path))
    });
    if !may_hold_tests {
        return Vec::new();
    }
    languages::parse(path, &side.text(path)).map(|file| file.tests()).unwrap_or_default()
}
