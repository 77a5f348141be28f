//! In a loop's round, looks first where failure is likeliest. This only chooses and orders probes:
//! a round that could be green still pays for everything.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::MeasureRequest;
use super::tests::collect;
use crate::gates::shows_failure;
use crate::languages::runner::Selection;
use crate::model::{Hash, Measurement, Role, Target, TestRun, Tree};
use crate::store::Objects;
use crate::tools::checks::{CheckRunner, FileScope};
use crate::tools::diagnose;

/// What the last round knew.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreviousRound {
    /// The stored listing of its files.
    pub listing: Hash,
    pub failing: Vec<String>,
    /// The files whose tests the whole suite runs.
    pub test_files: Vec<Utf8PathBuf>,
    /// Whether it ran only some of the tests.
    pub was_partial: bool,
    /// Files whose changes are not the agent's work.
    pub ignored: BTreeSet<Utf8PathBuf>,
}

pub async fn measure(
    runner: CheckRunner<'_>,
    request: &MeasureRequest,
    focus: &PreviousRound,
    tree: &Tree,
    subjects: &[Target<'_>],
) -> Measurement {
    let earlier = Objects::open(&tree.root).and_then(|objects| objects.listing(focus.listing));
    let edited: BTreeSet<Utf8PathBuf> = earlier
        .map(|earlier| tree.changed_files(&earlier))
        .unwrap_or_default()
        .into_iter()
        .filter(|path| !focus.ignored.contains(path))
        .collect();
    let check = async |runner| diagnose::all(runner, request, tree, subjects).await;
    let deferring =
        |diagnostics| Measurement { diagnostics, is_partial: true, ..Measurement::default() };
    let glance =
        CheckRunner { file_scope: FileScope::ServersOnly(&edited), progress: &|_| {}, ..runner };
    if !edited.is_empty() && shows_failure(&check(glance).await, &request.policy) {
        let diagnostics = check(runner).await;
        if shows_failure(&diagnostics, &request.policy) {
            return deferring(diagnostics);
        }
    }
    let mut checking = std::pin::pin!(check(runner));
    let mut running = std::pin::pin!(async {
        // A test may fail alone and pass in its suite. An agent that finds nothing to mend is
        // heard.
        let is_disputed = focus.was_partial && edited.is_empty();
        let stages = [
            Selection::Tests(focus.failing.clone()),
            Selection::Files(nearest(tree, &edited, &focus.test_files)),
        ];
        for selection in stages.iter().filter(|_| {
            request.policy.tests
                && request.tool_settings.retries == 0
                && request.tool_settings.tests.is_none()
                && !is_disputed
        }) {
            let tests = collect::some(subjects, selection, runner.progress).await;
            if tests
                .iter()
                .any(|reading| reading.outcome.as_ref().is_ok_and(TestRun::has_failed_case))
            {
                return Measurement { tests, is_partial: true, ..Measurement::default() };
            }
        }
        collect::all(request, tree, subjects, runner.progress).await
    });
    tokio::select! {
        biased;
        diagnostics = &mut checking => match shows_failure(&diagnostics, &request.policy) {
            true => deferring(diagnostics),
            false => Measurement { diagnostics, ..running.await },
        },
        measurement = &mut running => Measurement { diagnostics: checking.await, ..measurement },
    }
}

/// The test files that were edited, or are named after a file that was. None if they are all
/// there are.
fn nearest(
    tree: &Tree,
    edited: &BTreeSet<Utf8PathBuf>,
    test_files: &[Utf8PathBuf],
) -> Vec<Utf8PathBuf> {
    fn topic(path: &Utf8Path) -> &str {
        let stem = path.file_name().and_then(|name| name.split('.').next()).unwrap_or_default();
        stem.trim_start_matches("test_").trim_end_matches("_test").trim_matches('_')
    }
    let topics: BTreeSet<&str> = edited.iter().map(|path| topic(path)).collect();
    let is_near =
        |path: &&Utf8PathBuf| tree.role(path) == Some(Role::Test) && topics.contains(topic(path));
    let near: Vec<Utf8PathBuf> = test_files.iter().filter(is_near).cloned().collect();
    if near.len() < test_files.len() { near } else { Vec::new() }
}
