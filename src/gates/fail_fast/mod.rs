//! In a loop's round, looks first where failure is likeliest, and stops at the first failure. A
//! round that turns out green has still run everything.

mod edits;
mod importers;
mod likely_tests;

use futures_util::FutureExt;

use self::edits::Edits;
use super::baseline_findings::{self, OldFindings};
use super::gate::Stage;
use super::request::{PreviousRound, Probe};
use super::{since, table, tests};
use crate::languages::runner::{Pace, Selection};
use crate::languages::{self, Files};
use crate::model::{Allowance, Measurement, Role, Status, TestId, TestRun, Tree};
use crate::tools::checks::{CheckRunner, FileScope};

/// A project with no more code files than this is checked whole about as quickly as in part.
const FEW_FILES: usize = 12;

pub async fn measure(probe: Probe<'_>, previous: &PreviousRound) -> Measurement {
    if !probe.request.policy.needs_diagnostics() && !probe.request.needs_runners() {
        return table::collect_all(probe).await;
    }
    let edits = Edits::since(probe.tree, previous.listing, &previous.ignored);
    let pace =
        if may_stop_at_a_test(probe, previous, &edits) { Pace::UntilFailure } else { Pace::Warm };
    Search { probe: Probe { pace, ..probe }, previous, edits }.run().await
}

fn may_stop_at_a_test(probe: Probe, previous: &PreviousRound, edits: &Edits) -> bool {
    let policy = &probe.request.policy;
    let settings = &probe.request.tool_settings;
    // A test may fail alone and pass in its suite. So if a partial round was followed by no edit,
    // the agent may have found nothing wrong, and the whole suite decides.
    let is_disputed = previous.was_partial && edits.files.is_empty();
    let may_be_excused = settings.retries > 0 || policy.allow.contains(&Allowance::OldFailures);
    // A failing test that was renamed cannot be asked for, and would be taken for mended.
    let has_lost_test = previous.failing.iter().any(|id| is_lost(probe.tree, edits, id));
    policy.tests && settings.tests.is_none() && !may_be_excused && !is_disputed && !has_lost_test
}

/// Whether an edit took away the test's file, or its declaration.
fn is_lost(tree: &Tree, edits: &Edits, id: &TestId) -> bool {
    edits.files.iter().any(|(path, edit)| {
        let declares_it = |text: &str| {
            let file = languages::parse(path, text);
            file.and_then(|file| file.find_test(|name| id.is_declared_as(name))).is_some()
        };
        match tree.role(path) {
            None => *path == id.container || declares_it(&edit.old),
            Some(Role::Test) => !declares_it(&edit.new) && declares_it(&edit.old),
            Some(_) => false,
        }
    })
}

/// One round's search for a failure.
struct Search<'a> {
    probe: Probe<'a>,
    previous: &'a PreviousRound,
    edits: Edits,
}

impl Search<'_> {
    async fn run(&self) -> Measurement {
        // The tests that failed last time run while the servers look at a few files.
        let failed_before = Selection::Tests(self.previous.failing.clone());
        let still_failing = self.failures_among(&failed_before).boxed_local().shared();
        let mut checking = Box::pin(self.check_suspects());
        // Tests that are set aside half way would keep their build folder from the checkers.
        let may_start_early =
            self.probe.targets().all(|target| !target.toolchain.has_build_folder());
        let suspects = tokio::select! {
            biased;
            suspects = &mut checking => suspects,
            _ = still_failing.clone(), if may_start_early => checking.await,
        };
        let likely_failures = async {
            match still_failing.await {
                None => self.failures_among(&self.likeliest_files()).await,
                failures => failures,
            }
        };
        let is_red = self.fails_static_gate(&suspects);
        if !self.can_stand_for_the_whole(&suspects) {
            return self.check_all(is_red, likely_failures).await;
        }
        let suspects = Measurement { is_partial: true, has_partial_checks: true, ..suspects };
        if is_red {
            return suspects;
        }
        match likely_failures.await {
            Some(failures) => suspects.merge(failures),
            None => self.check_all(false, async { None }).await,
        }
    }

    /// Asks the running servers about the edited files, the files that use what the edits changed,
    /// and those that had findings.
    async fn check_suspects(&self) -> Measurement {
        let probe = self.probe;
        if !probe.request.policy.needs_diagnostics() {
            return Measurement::default();
        }
        let mut files: Files = self.edits.files.keys().cloned().collect();
        files.extend(self.previous.faults.iter().filter_map(|fault| fault.path.clone()));
        files.extend(importers::affected(probe.tree, &self.edits));
        let checkers = CheckRunner { file_scope: FileScope::ServersOnly(&files), ..probe.checkers };
        table::collect(Stage::Static, Probe { cx: &probe.cx.quiet(), checkers, ..probe }).await
    }

    /// A report on some of the files must not leave out a finding that the last round had, since the
    /// agent would take it for mended.
    fn can_stand_for_the_whole(&self, suspects: &Measurement) -> bool {
        let tree = self.probe.tree;
        let is_small =
            tree.files.values().filter(|entry| entry.role.is_code()).nth(FEW_FILES).is_none();
        if is_small || suspects.diagnostics.iter().any(|reading| reading.outcome.is_err()) {
            return false;
        }
        self.previous.faults.iter().all(|fault| {
            let Some(path) = &fault.path else { return false };
            let of_tool = suspects.diagnostics.iter().filter(|reading| reading.tool == fault.tool);
            let mut results = of_tool.flat_map(|reading| &reading.outcome);
            results.any(|found| found.checked.contains(path)) || tree.role(path).is_none()
        })
    }

    /// Runs every checker, and then or meanwhile the tests. If the checkers fail a gate first, the
    /// tests are stopped.
    async fn check_all(
        &self,
        is_likely_red: bool,
        likely_failures: impl Future<Output = Option<Measurement>>,
    ) -> Measurement {
        let probe = self.probe;
        let mut checking = Box::pin(table::collect(Stage::Static, probe));
        let mut testing = Box::pin(async {
            match likely_failures.await {
                Some(failures) => failures,
                None => table::collect(Stage::Dynamic, probe).await,
            }
        });
        let is_one_at_a_time =
            probe.targets().all(|target| target.toolchain.builds_one_at_a_time());
        let may_overlap = !is_likely_red && !is_one_at_a_time && !probe.request.must_take_turns();
        tokio::select! {
            biased;
            checked = &mut checking => {
                if self.fails_static_gate(&checked) {
                    return Measurement { is_partial: true, ..checked };
                }
                testing.await.merge(checked)
            }
            tested = &mut testing, if may_overlap => tested.merge(checking.await),
        }
    }

    /// Where the baseline's findings are not known, every finding is taken to be new. That mostly
    /// holds, since they are measured as soon as a loop has any finding.
    fn fails_static_gate(&self, measured: &Measurement) -> bool {
        let Probe { cx, request, .. } = self.probe;
        let policy = &request.policy;
        let mut measured = measured.clone();
        let depends_on_age = |finding| policy.since.is_some() || policy.depends_on_age(finding);
        if let Some(snapshot) = self.previous.baseline
            && measured.findings().any(depends_on_age)
        {
            let kept = OldFindings::of(cx, request, snapshot, self.probe.installed());
            let old = kept.ok().and_then(|kept| kept.get()).unwrap_or_default();
            if policy.since.is_some() {
                since::drop_old(&mut measured, &old);
            } else {
                baseline_findings::mark_against(&mut measured, &old);
            }
        }
        table::status(&[Stage::Static], &measured, policy) == Status::Fail
    }

    fn likeliest_files(&self) -> Selection {
        let PreviousRound { listing, tested_listing, ignored, test_files, .. } = self.previous;
        if tested_listing == listing {
            return Selection::Files(likely_tests::files(self.probe.tree, &self.edits, test_files));
        }
        let untested = Edits::since(self.probe.tree, *tested_listing, ignored);
        Selection::Files(likely_tests::files(self.probe.tree, &untested, test_files))
    }

    /// Returns `None` unless a selected test fails. Whatever else goes wrong with a partial run is
    /// for the whole run to report.
    async fn failures_among(&self, selection: &Selection) -> Option<Measurement> {
        if self.probe.pace != Pace::UntilFailure {
            return None;
        }
        let mut tests = tests::run_selected(self.probe, selection).await;
        tests.retain(|reading| reading.outcome.as_ref().is_ok_and(TestRun::has_failed_case));
        if tests.is_empty() {
            return None;
        }
        for run in tests.iter_mut().flat_map(|reading| &mut reading.outcome) {
            run.fault = None;
        }
        Some(Measurement { tests, is_partial: true, ..Measurement::default() })
    }
}
