//! The tests that there were, and what has become of each.

use std::collections::BTreeMap;

use camino::Utf8Path;

use super::{Side, Sides, finding};
use crate::model::{
    Allowance, BaselineResults, BaselineTest, Finding, Measurement, Role, TestCase, TestStatus,
};
use crate::syntax::declared::{self, DeclaredTest};
use crate::text::{self, regex};

impl BaselineResults {
    pub fn of(measurement: &Measurement) -> Self {
        let found = || measurement.diagnostics.iter().flat_map(|reading| &reading.outcome);
        let runs_whole = measurement
            .tests
            .iter()
            .all(|reading| reading.outcome.as_ref().is_ok_and(|run| run.fault.is_none()));
        let has_errors = measurement.findings().any(|finding| {
            finding.source.starts_with("cargo") && finding.severity == crate::model::Severity::Error
        });
        let entry = |case: &TestCase| {
            (
                case.id.clone(),
                BaselineTest { status: case.status, path: case.path.clone(), body: None },
            )
        };
        Self {
            tests: measurement
                .cases()
                .filter(|case| !is_load_failure(case) && case.id != "(unnamed)")
                .map(entry)
                .collect(),
            is_complete: runs_whole
                && !measurement.tests.is_empty()
                && !measurement.cases().any(is_load_failure),
            // A build that failed does not tell which files it reads.
            checked: found()
                .flat_map(|found| &found.checked)
                .filter(|path| !has_errors || path.extension() != Some("rs"))
                .cloned()
                .collect(),
            counted: measurement
                .coverage
                .iter()
                .flat_map(|reading| &reading.outcome)
                .flat_map(|coverage| &coverage.files)
                .filter(|(_, file)| file.totals().total > 0)
                .map(|(path, _)| path.clone())
                .collect(),
            tools: measurement.diagnostics.iter().map(|reading| reading.tool.clone()).collect(),
            tools_with_findings: measurement
                .findings()
                .map(|finding| finding.source.clone())
                .collect(),
        }
    }

    /// A test that is written during a loop and fails may not then just go.
    pub fn enrol_failures(&mut self, measurement: &Measurement, after: Side) {
        for case in measurement
            .cases()
            .filter(|case| case.status == TestStatus::Failed && !is_load_failure(case))
        {
            let body = || {
                declared_in(after, case.path.as_deref()?)
                    .into_iter()
                    .find(|test| is_of(&case.id, &test.name))
                    .map(|test| test.body)
            };
            self.tests.entry(case.id.clone()).or_insert_with(|| BaselineTest {
                status: case.status,
                path: case.path.clone(),
                body: body(),
            });
        }
    }

    pub fn had_failures(&self) -> bool {
        !self.is_complete || self.tests.values().any(|entry| entry.status == TestStatus::Failed)
    }

    /// Tests that have vanished or no longer run. `cases` is `None` where none were run.
    pub fn losses(&self, sides: Sides, cases: Option<&[&TestCase]>) -> Vec<Finding> {
        let changed: Vec<&Utf8Path> = sides.changes().map(|(path, ..)| path).collect();
        let declared = |side: Side| -> Vec<(&Utf8Path, DeclaredTest)> {
            changed
                .iter()
                .flat_map(|&path| declared_in(side, path).into_iter().map(move |test| (path, test)))
                .collect()
        };
        let old = declared(sides.before);
        let new = declared(sides.after);
        let ran: BTreeMap<&str, TestStatus> =
            cases.unwrap_or_default().iter().map(|case| (case.id.as_str(), case.status)).collect();
        let running = |name: &str| {
            ran.iter()
                .filter(|(id, status)| **status != TestStatus::Skipped && is_of(id, name))
                .count()
        };
        let is_new = |test: &DeclaredTest| {
            old.iter().all(|(_, was)| was.name != test.name)
                || old.iter().any(|(_, was)| was.body == test.body)
        };
        let lives_on = |is_it: &dyn Fn(&DeclaredTest) -> bool, needed: usize| {
            new.iter().any(|(_, test)| {
                is_new(test) && is_it(test) && (cases.is_none() || running(&test.name) >= needed)
            })
        };
        let mut lost: BTreeMap<(Option<&Utf8Path>, &str), Vec<&str>> = BTreeMap::new();

        for (id, entry) in self
            .tests
            .iter()
            .filter(|(_, entry)| entry.status != TestStatus::Skipped && cases.is_some())
        {
            let fate = match ran.get(id.as_str()) {
                Some(TestStatus::Skipped) => "now skipped or expected to fail",
                Some(_) => continue,
                None => "no longer run",
            };
            let siblings = |ids: &mut dyn Iterator<Item = &str>| {
                ids.filter(|other| stem(other) == stem(id)).count()
            };
            let needed = siblings(
                &mut self
                    .tests
                    .iter()
                    .filter(|(_, other)| other.status != TestStatus::Skipped)
                    .map(|(id, _)| id.as_str()),
            );
            let was = old.iter().filter(|(path, test)| {
                is_of(id, &test.name)
                    && entry
                        .path
                        .as_deref()
                        .is_none_or(|own| own == *path || path.extension() == Some("rs"))
            });
            let is_moved =
                was.into_iter().any(|(_, old)| lives_on(&|test| old.lives_in(test), needed))
                    || lives_on(&|test| entry.body == Some(test.body), needed);
            // Generated names shift when a case is added.
            let still_running = siblings(
                &mut ran
                    .iter()
                    .filter(|(_, status)| **status != TestStatus::Skipped)
                    .map(|(id, _)| *id),
            );
            let is_renumbered = (entry.status != TestStatus::Failed || id.starts_with("doctest "))
                && still_running >= needed;
            if ran.contains_key(id.as_str()) || !(is_moved || is_renumbered) {
                lost.entry((entry.path.as_deref(), fate)).or_default().push(id);
            }
        }
        // Where tests could not be run, the syntax tree tells what there was.
        let has_no_result = |name: &str| {
            (!self.is_complete || cases.is_none())
                && (cases.is_none() || !self.tests.keys().any(|id| is_of(id, name)))
        };
        for (path, test) in old.iter().filter(|(_, test)| has_no_result(&test.name)) {
            let was_skipped = regex!(r"(?i)\b(skip|xfail|todo)").is_match(&test.text)
                && new.iter().any(|(_, kept)| kept.body == test.body);
            let is_kept = if cases.is_some() {
                running(&test.name) > 0
            } else {
                new.iter().any(|(_, kept)| kept.name == test.name)
            };
            let is_untouched = new
                .iter()
                .any(|(own, kept)| own == path && kept.body == test.body && kept.name == test.name)
                && path.extension() == Some("rs")
                && sides.before.text(path).contains("#[ignore");
            if !(is_kept
                || was_skipped
                || is_untouched
                || lives_on(&|kept| kept.body == test.body, 1))
            {
                lost.entry((Some(path), "no longer run")).or_default().push(&test.name);
            }
        }
        let describe = |((path, fate), ids): ((Option<&Utf8Path>, &str), Vec<&str>)| {
            let gone =
                old.iter().find(|(_, test)| is_of(ids[0], &test.name) || ids[0] == test.name);
            let message = format!(
                "{} {} {fate}: {}",
                text::count(ids.len(), "test"),
                if ids.len() == 1 { "is" } else { "are" },
                text::list(&ids, 5)
            );
            Finding {
                output: gone.map(|(_, test)| text::head(&format!("It was:\n{}", test.text))),
                ..finding(Allowance::TestChanges, path, None, message)
            }
        };
        lost.into_iter().map(describe).collect()
    }
}

pub fn declared_in(side: Side, path: &Utf8Path) -> Vec<DeclaredTest> {
    match side.tree.role(path) {
        Some(role) if role == Role::Test || (role.is_code() && path.extension() == Some("rs")) => {
            declared::tests(path, &side.text(path))
        }
        _ => Vec::new(),
    }
}

/// A case that stands for a file which could not be loaded.
pub fn is_load_failure(case: &TestCase) -> bool {
    let is_collection =
        case.message.as_deref().is_some_and(|message| message.starts_with("could not be loaded"));
    case.status == TestStatus::Failed
        && (is_collection || case.id.ends_with(crate::languages::javascript::report::WHOLE_FILE))
}

/// An id without its parameters or subtests, and a doctest's without its file.
pub fn stem(id: &str) -> &str {
    match id.strip_prefix("doctest ") {
        Some(rest) => rest.rsplit([' ', ':']).next().unwrap_or(rest),
        None => regex!(r"^\./\S* \w+|^.*?\.py::[^\[]+").find(id).map_or(id, |found| found.as_str()),
    }
}

/// Whether a runner's id is of the test that was declared with this name.
pub fn is_of(id: &str, name: &str) -> bool {
    stem(id).strip_suffix(name).is_some_and(|before| before.ends_with([' ', ':']))
        || id.contains(&format!("{name}::case_"))
}
