//! The measuring in a round: the baselines, the gates and the fixes.

use std::collections::BTreeSet;

use super::{LoopManager, checkpoint, lifecycle, losses, plan_file};
use crate::fix::{self, FixOptions};
use crate::gates::{self, Baselines, Depth, Fault, MeasureRequest, Measurer, PreviousRound};
use crate::loops::machine::{Observation, PreviousVerdict};
use crate::loops::{Counts, LoopSpec, LoopState, Round};
use crate::model::{
    BaselineResults, CommandGate, Error, Finding, FixReport, Hash, Measurement, Policy, Severity,
    Status, TestStatus, Verdict, gate_names,
};
use crate::project::{self, Context};
use crate::render;
use crate::store::{Checkpoint, LoopStore, Objects};
use crate::sys::{self, env, fs, secrets};

/// The most failing tests that the next round runs first.
const MOST_TESTS_FIRST: usize = 100;

/// Everything that the tools said in one round.
pub struct Assessment {
    policy: Policy,
    measurement: Measurement,
    verdict: Verdict,
    before_fixes: Counts,
    fixes: FixReport,
    start_tree: Hash,
    baseline_results: Option<Hash>,
}

pub fn request_for(cx: &Context, state: &LoopState) -> MeasureRequest {
    MeasureRequest {
        policy: state.spec.policy.clone(),
        tool_settings: state.spec.tool_settings.clone(),
        known_outputs: state.ignored_files(),
        vars: env::loop_vars(&cx.root, &state.id, state.progress.iteration + 1),
        ..MeasureRequest::default()
    }
}

/// The same, with what a plan adds for its current task: that task's own check, and the tests that
/// may still fail.
pub fn request_for_round(cx: &Context, state: &LoopState) -> MeasureRequest {
    let mut request = request_for(cx, state);
    let Some(plan) = &state.plan else { return request };
    request.policy.pending = plan.excused_failures();
    if let Some(command) = plan.current().and_then(|task| task.details.check.clone())
        && !state.spec.task.is_ungated
    {
        let check = CommandGate { name: gate_names::TASK.into(), command, on_fail: None };
        request.policy.commands.push(check);
    }
    request
}

/// A digest of the loop's files as they are now. It changes whenever the agent changes one.
pub async fn files_digest(cx: &Context, state: &LoopState) -> Hash {
    let tree = project::scan(&cx.for_loop(state), &state.spec.tool_settings).await;
    state.files_digest(&tree)
}

pub async fn assess(
    cx: &Context,
    measurer: &dyn Measurer,
    mut state: LoopState,
) -> Result<Assessment, Error> {
    take_missing_snapshots(cx, &mut state).await?;
    if state.progress.start_tree.is_none() {
        losses::protect_users_work(cx, &state).await?;
    }
    let request = request_for_round(cx, &state);
    let fail_fast =
        MeasureRequest { previous_round: previous_round(cx, &state)?, ..request.clone() };
    let mut measurement = measurer.measure(cx, &fail_fast).await?;
    let start_tree = match state.progress.start_tree {
        Some(listing) => listing,
        None => checkpoint::record_start(cx, &state, &measurement.tree)?,
    };
    Box::pin(compare_with_baselines(cx, &mut state, &request, &mut measurement, Depth::WhenGreen))
        .await?;
    let mut verdict = gates::verdict(&mut measurement, &request.policy);
    // The finding at which the measurement stopped may have turned out to be an old one.
    if verdict.is_partial && !has_measured_failure(&verdict) {
        measurement = measurer.measure(cx, &request).await?;
        Box::pin(compare_with_baselines(
            cx,
            &mut state,
            &request,
            &mut measurement,
            Depth::WhenGreen,
        ))
        .await?;
        verdict = gates::verdict(&mut measurement, &request.policy);
    }
    let before_fixes = Counts::from(&verdict);

    let mut fixes = FixReport::default();
    if state.spec.auto_fix {
        let mut options =
            FixOptions { banned: state.progress.banned.clone(), ..FixOptions::default() };
        // A task is no reason to change the files that it has not touched.
        if state.spec.task.prompt.is_some() || state.plan.is_some() {
            options.paths = measurement.comparison.changed.clone().map(Vec::from_iter);
        }
        (measurement, fixes) = fix::apply(cx, measurer, &request, measurement, &options).await?;
        if measurement.comparison.integrity.is_none() {
            Box::pin(compare_with_baselines(
                cx,
                &mut state,
                &request,
                &mut measurement,
                Depth::WhenGreen,
            ))
            .await?;
        }
        verdict = gates::verdict(&mut measurement, &request.policy);
    }
    if state.spec.task.is_ungated {
        verdict = Verdict::default();
    }
    lifecycle::judge_completion(cx, &state, &mut verdict).await;
    verdict.notes.extend(losses::notes(cx, &state, &measurement.tree)?);
    verdict.notes.extend(note_on_old_findings(cx, &state, &verdict).await);
    verdict.notes.extend(note_on_configuration(cx, &state));
    Ok(Assessment {
        policy: state.spec.policy,
        measurement,
        verdict,
        before_fixes,
        fixes,
        start_tree,
        baseline_results: state.review.results,
    })
}

fn has_measured_failure(verdict: &Verdict) -> bool {
    let mut measured = verdict.gates.iter().filter(|gate| gate.name != gate_names::INTEGRITY);
    measured.any(|gate| gate.status == Status::Fail)
}

impl Assessment {
    /// Stores the measured files, and adds what the machine needs from the store and the disk.
    pub fn observe(
        self,
        cx: &Context,
        store: &LoopStore,
        state: &LoopState,
    ) -> Result<Observation, Error> {
        let Self {
            policy,
            measurement,
            mut verdict,
            before_fixes,
            fixes,
            start_tree,
            baseline_results,
        } = self;
        let objects = Objects::open(&cx.root)?;
        let tree = measurement.tree.clone();
        let latest = store.last_iteration_checkpoint(&state.id)?;
        let latest = latest.and_then(|record| Checkpoint::load(&objects, record.checkpoint).ok());
        let checkpoint = Checkpoint::take_after(&objects, &tree, latest)?;
        let changed_since = |listing: Hash| {
            let (earlier, now) =
                objects.where_different(listing, checkpoint.tree).unwrap_or_default();
            now.changed_files(&earlier)
        };
        let previous = store.round(&state.id, state.progress.rounds)?;

        let mut plan_file = None;
        let mut results = None;
        if let Some(plan) = &state.plan {
            plan_file = Some(plan_file::read(cx, plan, &objects, &mut verdict.notes)?);
            if state.is_green(&verdict) {
                results = Some(objects.put_record(&BaselineResults::for_next_task(&measurement))?);
            }
        }
        let changed_since_start = changed_since(start_tree);
        let mut task_changes = changed_since_start.clone();
        if state.plan.is_some() {
            // A damaged checkpoint must not end the loop, so the loop's start stands in for it.
            if let Ok(changes) = plan_file::task_changes(cx, state, &checkpoint, &objects) {
                task_changes = changes.into_iter().map(|change| change.path).collect();
            }
        }
        let ignored = &state.ignored_files() | &measurement.tool_outputs;
        let events_file = state.driver().and_then(|driver| driver.events_file.as_ref());
        let events_stamp = events_file.and_then(|(file, _)| fs::Stamp::of(&cx.root.join(file)));
        let test_files: BTreeSet<_> =
            measurement.cases().filter_map(|case| case.path.clone()).collect();
        let failed = measurement.cases().filter(|case| case.status == TestStatus::Failed);
        let mut failing_tests: Vec<_> =
            failed.take(MOST_TESTS_FIRST).map(|case| case.id.clone()).collect();
        // The loop's state is no place for a test's name that holds a secret.
        failing_tests.retain(|id| secrets::known().mask(&id.to_string()) == id.to_string());
        Ok(Observation {
            failing_tests,
            figures: render::figures(&verdict),
            listing: checkpoint.tree,
            checkpoint: checkpoint.store(&objects)?,
            changed_since_start,
            has_task_changes: task_changes.iter().any(|path| !ignored.contains(path)),
            has_test_changes: task_changes.iter().any(|path| may_hold_tests(path)),
            previous: previous.map(|round| PreviousVerdict {
                changed_since: changed_since(round.tree),
                verdict: round.verdict,
            }),
            test_files: test_files.into_iter().collect(),
            tool_outputs: measurement.tool_outputs,
            at: sys::now(),
            events_end: events_stamp.map_or(0, |stamp| stamp.size),
            policy,
            verdict,
            before_fixes,
            fixes,
            tree,
            results,
            baseline_results,
            start_tree,
            plan_file,
        })
    }
}

/// Stores the snapshots that the work is compared with, before anything is measured or fixed.
async fn take_missing_snapshots(cx: &Context, state: &mut LoopState) -> Result<(), Error> {
    let LoopSpec { policy, tool_settings, .. } = &state.spec;
    let mut review = state.review.clone();
    if policy.integrity && review.baseline.is_none() {
        let objects = Objects::open(&cx.root)?;
        let head = if review.starts_at_head { cx.git().head().await } else { None };
        review.baseline = Some(match head {
            Some(commit) => gates::snapshot_commit(cx, &commit, tool_settings, &objects).await?,
            None => objects.snapshot(&*project::scan(cx, tool_settings).await)?,
        });
    }
    if let Some(base) = &policy.since
        && review.base.is_none()
    {
        let objects = Objects::open(&cx.root)?;
        review.base =
            Some(gates::snapshot_commit(cx, &base.commit, tool_settings, &objects).await?);
    }
    if review != state.review {
        state.review = review.clone();
        LoopManager::update(cx, &state.id, |stored| stored.review = review)?;
    }
    Ok(())
}

/// Fills in the measurement's comparison. What that learns about the baseline is noted in `state`.
pub async fn compare_with_baselines(
    cx: &Context,
    state: &mut LoopState,
    request: &MeasureRequest,
    measurement: &mut Measurement,
    depth: Depth,
) -> Result<(), Error> {
    let objects = Objects::open(&cx.root)?;
    // The same findings in the same files have nothing to add to the baseline's results, and those
    // of a large suite take long to read.
    let last_files = state.progress.fingerprints.last().map(|fingerprint| fingerprint.files);
    let is_repeat = measurement.is_partial
        && measurement.tests.is_empty()
        && last_files == Some(state.files_digest(&measurement.tree));
    let review = &mut state.review;
    let mut results = None;
    if !is_repeat {
        results = review.results.and_then(|hash| objects.record(hash).ok());
    }
    let started = review.inherited_from.or(Some(state.progress.started));
    let mut baselines =
        Baselines { base: review.base, baseline: review.baseline, started, results };
    gates::compare(cx, request, &objects, &mut baselines, depth, measurement).await?;
    if !is_repeat {
        let results = baselines.results.map(|results| objects.put_record(&results));
        review.results = results.transpose()?;
    }
    Ok(())
}

/// What lets a measurement stop at the first failure. It is `None` when the report has to be whole:
/// in the first round, and in the one that may be the last.
fn previous_round(cx: &Context, state: &LoopState) -> Result<Option<PreviousRound>, Error> {
    let limit = state.spec.max_iterations;
    let may_be_last = limit > 0 && state.progress.iteration >= limit;
    // A failure that is excused must not end the round.
    let has_excuses = state.plan.as_ref().is_some_and(|plan| !plan.excused_failures().is_empty());
    if may_be_last || has_excuses {
        return Ok(None);
    }
    let store = LoopStore::open(&cx.root)?;
    let Some(round) = store.round(&state.id, state.progress.rounds)? else {
        return Ok(None);
    };
    let policy = &state.spec.policy;
    let mut faults = BTreeSet::new();
    for gate in [gate_names::ERRORS, gate_names::WARNINGS, policy.checks_gate()] {
        if round.verdict.gate(gate).is_some_and(|gate| gate.status == Status::Fail) {
            let findings = round.verdict.findings.iter().filter(|finding| finding.gate == gate);
            faults.extend(
                findings.map(|finding| Fault {
                    tool: finding.source.clone(),
                    path: finding.path.clone(),
                }),
            );
        }
    }
    Ok(Some(PreviousRound {
        listing: round.tree,
        tested_listing: tested_listing(&store, &state.id, &round)?,
        faults,
        baseline: if policy.since.is_some() { state.review.base } else { state.review.baseline },
        failing: state.progress.failing_tests.clone(),
        test_files: state.progress.test_files.clone(),
        was_partial: round.verdict.is_partial,
        ignored: state.ignored_files(),
    }))
}

/// The listing of the latest round that did not defer its tests. If that round is far back, this is
/// the listing of the last round.
fn tested_listing(store: &LoopStore, id: &str, last: &Round) -> Result<Hash, Error> {
    const MOST_ROUNDS_READ: usize = 10;
    let has_deferred = |round: &Round| {
        round.verdict.gate(gate_names::TESTS).is_some_and(|gate| gate.status == Status::Deferred)
    };
    if has_deferred(last) {
        for number in (1..last.number).rev().take(MOST_ROUNDS_READ) {
            if let Some(round) = store.round(id, number)?.filter(|round| !has_deferred(round)) {
                return Ok(round.tree);
            }
        }
    }
    Ok(last.tree)
}

/// Points to `--since` when a loop's first report has errors in files that nobody has touched.
async fn note_on_old_findings(
    cx: &Context,
    state: &LoopState,
    verdict: &Verdict,
) -> Option<String> {
    let policy = &state.spec.policy;
    let is_gated = |finding: &&Finding| {
        finding.gate == gate_names::ERRORS
            || (finding.severity == Severity::Warning && policy.warnings)
    };
    let paths: Vec<_> =
        verdict.findings.iter().filter(is_gated).flat_map(|finding| &finding.path).collect();
    if state.progress.rounds > 0 || policy.since.is_some() || paths.is_empty() {
        return None;
    }
    let changed = cx.git().changed_files().await?;
    let subject = match paths.into_iter().filter(|path| !changed.contains(*path)).count() {
        0 => return None,
        1 => "1 finding is".to_owned(),
        old => format!("{old} findings are"),
    };
    Some(format!(
        "{subject} in files that have not changed since HEAD. To count only new ones, a person \
         can cancel this loop and start it again in the same way, with `--since HEAD` added."
    ))
}

/// An edit of the configuration changes nothing in a running loop, so the report says so.
fn note_on_configuration(cx: &Context, state: &LoopState) -> Option<String> {
    const KEPT: &str =
        "This loop keeps the gates that it started with, unless a person runs `moai-loop approve`.";
    let mut policy = match cx.settings() {
        Ok(settings) => settings.policy,
        Err(error) => return Some(format!("The configuration is broken: {error}. {KEPT}")),
    };
    if state.spec.configured_policy.own_checks.is_none() {
        policy.own_checks = None;
    }
    if policy == state.spec.configured_policy {
        return None;
    }
    let loosenings = gates::loosenings(&state.spec.configured_policy, &policy);
    if loosenings.is_empty() {
        return Some(format!("The configuration's gates have changed. {KEPT}"));
    }
    Some(format!("The configuration now {}. {KEPT}", loosenings.join(", and ")))
}
/// This goes by the name, so that it serves for languages that are not built in.
fn may_hold_tests(path: &camino::Utf8Path) -> bool {
    let name = path.as_str().to_ascii_lowercase();
    ["test", "spec", "e2e"].iter().any(|word| name.contains(word))
        || name.ends_with(".feature")
        || crate::languages::has_inline_tests(path)
}
