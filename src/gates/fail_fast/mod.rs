//! In a loop's round, looks first where failure is likeliest, and stops at the first failure. A
//! round that turns out green has still run everything.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::gate::Stage;
use super::request::{PreviousRound, Probe};
use super::{table, tests};
use crate::languages::runner::Selection;
use crate::model::{Measurement, Policy, Role, Status, TestRun, Tree};
use crate::store::Objects;
use crate::tools::checks::{CheckRunner, FileScope};

pub async fn measure(probe: Probe<'_>, previous: &PreviousRound) -> Measurement {
    let policy = &probe.request.policy;
    let edited = edited_since(probe.tree, previous);

    // Running servers answer for a few files at once, so a likely failure is seen before any test
    // is started.
    let checkers = CheckRunner { file_scope: FileScope::ServersOnly(&edited), ..probe.checkers };
    let quick = Probe { cx: &probe.cx.quiet(), checkers, ..probe };
    if !edited.is_empty() && fails_static_gate(&table::collect(Stage::Static, quick).await, policy)
    {
        let checked = table::collect(Stage::Static, probe).await;
        if fails_static_gate(&checked, policy) {
            return Measurement { is_partial: true, ..checked };
        }
    }

    let mut checking = std::pin::pin!(table::collect(Stage::Static, probe));
    let mut testing = std::pin::pin!(likeliest_tests_first(probe, previous, &edited));
    tokio::select! {
        biased;
        checked = &mut checking => {
            if fails_static_gate(&checked, policy) {
                return Measurement { is_partial: true, ..checked };
            }
            testing.await.merge(checked)
        }
        tested = &mut testing => tested.merge(checking.await),
    }
}

fn fails_static_gate(measurement: &Measurement, policy: &Policy) -> bool {
    table::status(&[Stage::Static], measurement, policy) == Status::Fail
}

fn edited_since(tree: &Tree, previous: &PreviousRound) -> BTreeSet<Utf8PathBuf> {
    let earlier = Objects::open(&tree.root).and_then(|objects| objects.listing(previous.listing));
    let changed = earlier.map(|earlier| tree.changed_files(&earlier)).unwrap_or_default();
    changed.into_iter().filter(|path| !previous.ignored.contains(path)).collect()
}

async fn likeliest_tests_first(
    probe: Probe<'_>,
    previous: &PreviousRound,
    edited: &BTreeSet<Utf8PathBuf>,
) -> Measurement {
    let settings = &probe.request.tool_settings;
    // A test may fail alone and pass in its suite. So if a partial round was followed by no edit,
    // the agent may have found nothing wrong, and the whole suite decides.
    let is_disputed = previous.was_partial && edited.is_empty();
    if probe.request.policy.tests
        && settings.retries == 0
        && settings.tests.is_none()
        && !is_disputed
    {
        let failed_before = Selection::Tests(previous.failing.clone());
        let near_edits = Selection::Files(nearest(probe.tree, edited, &previous.test_files));
        for selection in [failed_before, near_edits] {
            let mut tests = tests::run_selected(probe, &selection).await;
            // Whatever else goes wrong with a partial run is for the whole run to report.
            tests.retain(|reading| reading.outcome.as_ref().is_ok_and(TestRun::has_failed_case));
            if !tests.is_empty() {
                return Measurement { tests, is_partial: true, ..Measurement::default() };
            }
        }
    }
    table::collect(Stage::Dynamic, probe).await
}

/// The test files that were edited, or are named after a file that was. It returns none if those
/// are all the test files, since the whole suite runs next anyway.
fn nearest(
    tree: &Tree,
    edited: &BTreeSet<Utf8PathBuf>,
    test_files: &[Utf8PathBuf],
) -> Vec<Utf8PathBuf> {
    let subjects: BTreeSet<&str> = edited.iter().map(|path| subject(path)).collect();
    let mut near = test_files.to_vec();
    near.retain(|path| tree.role(path) == Some(Role::Test) && subjects.contains(subject(path)));
    if near.len() < test_files.len() { near } else { Vec::new() }
}

/// `cart` for `cart.py`, `test_cart.py`, `cart_test.go` and `cart.test.ts`.
fn subject(path: &Utf8Path) -> &str {
    let stem = path.file_name().and_then(|name| name.split('.').next()).unwrap_or_default();
    stem.trim_start_matches("test_").trim_end_matches("_test").trim_matches('_')
}
