//! Remembers what has failed, so that the way in which it was mended can be judged.

use std::collections::BTreeSet;

use crate::config::catalog::Advice;
use crate::model::{
    BaselineResults, Finding, HeldState, KnownError, Measurement, Severity, Standing, TestId,
    TestStatus, Tree,
};
use crate::sys::secrets;

const MOST_ERRORS: usize = 500;
const MOST_STATES: usize = 10;

/// What failed in one state of the files.
#[derive(Default)]
pub struct Failures {
    pub tests: BTreeSet<TestId>,
    /// Whether a test failed, or could not be loaded.
    pub have_tests_failed: bool,
    /// The errors that are no longer reported.
    pub vanished: Vec<KnownError>,
}

impl Failures {
    pub fn of_baseline(results: &BaselineResults, measured: &Measurement) -> Self {
        let failed = results
            .tests
            .iter()
            .filter(|(_, test)| test.status == TestStatus::Failed && test.body.is_none());
        let tests: BTreeSet<TestId> = failed.map(|(id, _)| id.clone()).collect();
        Self {
            have_tests_failed: !tests.is_empty()
                || (!results.is_complete && !measured.tests.is_empty()),
            tests,
            vanished: vanished(&results.errors, measured),
        }
    }

    pub fn of_state(state: &HeldState, measured: &Measurement) -> Self {
        Self {
            tests: if state.have_tests_failed { state.tests.clone() } else { BTreeSet::new() },
            have_tests_failed: state.have_tests_failed,
            vanished: vanished(&state.errors, measured),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.have_tests_failed && self.vanished.is_empty()
    }
}

fn vanished(errors: &[KnownError], measured: &Measurement) -> Vec<KnownError> {
    let remaining: BTreeSet<_> =
        measured.findings().map(|finding| (finding.path.as_ref(), message(finding))).collect();
    errors
        .iter()
        .filter(|error| !remaining.contains(&(Some(&error.path), error.message.clone())))
        .cloned()
        .collect()
}

fn message(finding: &Finding) -> String {
    secrets::known().mask(&crate::text::clip(finding.headline(), 200))
}

/// The findings that fail a gate. A syntax error says nothing about the code around it.
pub fn errors_of(measured: &Measurement) -> Vec<KnownError> {
    let counts = |finding: &&Finding| {
        let is_gated = match finding.standing {
            Standing::Firm => finding.severity == Severity::Error,
            Standing::ErrorIfNew | Standing::Lint => finding.is_new,
            Standing::Advice => false,
        };
        is_gated && Advice::kind_of(finding) != Some("syntax")
    };
    let known = |finding: &Finding| {
        Some(KnownError {
            path: finding.path.clone()?,
            line: finding.line?,
            message: message(finding),
        })
    };
    measured.findings().filter(counts).filter_map(known).take(MOST_ERRORS).collect()
}

/// What fails now and has not failed before, with no snapshot named yet.
pub fn new_state(
    results: &BaselineResults,
    before: &Tree,
    measured: &Measurement,
) -> Option<HeldState> {
    let known_errors: BTreeSet<_> =
        (results.errors.iter().chain(results.held.iter().flat_map(|state| &state.errors)))
            .map(|error| (&error.path, &error.message))
            .collect();
    let mut errors = errors_of(measured);
    errors.retain(|error| !known_errors.contains(&(&error.path, &error.message)));

    let is_known = |id: &TestId| {
        let has_failed_at_start =
            results.tests.get(id).is_some_and(|test| test.status == TestStatus::Failed);
        has_failed_at_start
            || results.held.iter().any(|state| state.have_tests_failed && state.tests.contains(id))
    };
    let failed = measured
        .cases()
        .filter(|case| case.status == TestStatus::Failed && !case.is_load_failure());
    let tests: BTreeSet<TestId> =
        failed.map(|case| case.id.clone()).filter(|id| !is_known(id)).collect();
    let is_new = !tests.is_empty() || !errors.is_empty();
    let has_changed = before.digests.listed != measured.tree.digests.listed;
    (is_new && has_changed).then(|| HeldState {
        have_tests_failed: !tests.is_empty(),
        tests,
        errors,
        ..HeldState::default()
    })
}

/// A state that holds tests is worth more than one that holds only errors.
pub fn remember(results: &mut BaselineResults, state: HeldState) {
    results.held.push(state);
    if results.held.len() > MOST_STATES
        && let Some(oldest) = results.held.iter().position(|state| state.tests.is_empty())
    {
        results.held.remove(oldest);
    }
}
