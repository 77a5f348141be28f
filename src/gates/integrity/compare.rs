//! Gathers the integrity findings, measuring other versions of the project where that is needed.

use std::collections::BTreeSet;

use super::failures::{self, Failures};
use super::{missing_results, new_code};

use super::replay::Inputs;
use super::replay_plan::ReplayPlan;
use super::results::Losses;
use super::{dependencies, files, held, replay, settings, suppression_lists, suppressions};
use crate::config::catalog::LanguageSpec;
use crate::gates::changes::Sides;
use crate::gates::gate::Baseline;
use crate::gates::scratch_copy::{Content, ScratchCopy, version};
use crate::model::{
    BaselineResults, Error, Finding, Hash, HeldState, Integrity, Means, Measured, Measurement,
    Policy, Role, TestCase, TestId, TestStatus, Tree, Unavailable,
};

use crate::{languages, text};

pub async fn compare(
    baseline: &mut Baseline<'_>,
    measured: &Measurement,
) -> Result<Measured<Integrity>, Error> {
    let copy = baseline.copy;
    let is_thorough = baseline.is_thorough;
    let Some(before) = baseline.files else {
        return Ok(Err(damaged("the stored baseline")));
    };
    let has_run_tests = measured.has_run_tests();
    if baseline.results.is_none() {
        let is_unchanged = copy.with_sides(before, |sides| sides.changes().next().is_none());
        if is_unchanged && !measured.is_partial {
            *baseline.results = Some(BaselineResults::of(measured));
        } else if !is_unchanged && is_thorough {
            *baseline.results = Some(measure_baseline(copy, before, has_run_tests).await?);
        }
    }

    let mut found = Integrity { is_complete: is_thorough, ..Integrity::default() };
    copy.with_sides(before, |sides| {
        found.findings = settings::loosened(sides, measured, baseline.loosenings);
        found.findings.extend(suppression_lists::grown(sides));
        found.findings.extend(files::hidden(sides));
        if measured.has_supplied_tests {
            missing_results::find(sides.after, measured, &mut found);
        }
    });
    let Some(results) = baseline.results.as_mut() else { return Ok(Ok(found)) };
    if baseline.started.is_some()
        && let Some(mut state) = failures::new_state(results, before, measured)
    {
        state.listing = copy.objects.snapshot(copy.current)?;
        failures::remember(results, state);
    }
    copy.with_sides(before, |sides| results.add_failures(measured, sides.after));

    let commands = gate_commands(copy, measured);
    let mut inputs = Inputs {
        copy,
        before,
        results,
        held: &[],
        is_loop: baseline.started.is_some(),
        measured,
        commands: &commands,
        hidden: &[],
    };
    if !is_thorough {
        // A test that has been reorganised gets the benefit of the doubt until it can be replayed.
        found.findings.extend(lost_tests(inputs, &ReplayPlan::default(), &|_| true).findings);
        return Ok(Ok(found));
    }
    let hidden = baseline
        .started
        .map(|started| dependencies::hidden_files(copy.cx, copy.current, started))
        .unwrap_or_default();
    inputs.hidden = &hidden;
    let mut held = Vec::new();
    for state in &results.held {
        let Ok(files) = copy.objects.listing(state.listing) else {
            return Ok(Err(damaged("a stored state of the loop's files")));
        };
        held.push((state, files));
    }
    inputs.held = &held;

    // A file that a named setting left out needs no second finding.
    if found.findings.is_empty() {
        found.findings =
            copy.with_sides(before, |sides| files::no_longer_measured(sides, results, measured));
    }
    found.findings.extend(new_suppressions(copy, before, measured).await?);
    replay_all(inputs, baseline.snapshot, &mut found).await?;
    new_code::read(inputs, &mut found);
    let has_failed = !Failures::of_baseline(results, measured).is_empty()
        || results.held.iter().any(|state| !Failures::of_state(state, measured).is_empty());
    if has_failed && let Some(started) = baseline.started {
        found.findings.extend(dependencies::edited(copy, started).await);
    }
    found.notes.extend(copy.with_sides(before, |sides| limits(sides, has_run_tests)));
    Ok(Ok(found))
}

fn damaged(what: &str) -> Unavailable {
    let remedy = "Review the changes by hand, then cancel the loop and start another.";
    Unavailable::new(format!("{what} is damaged"), remedy)
}

fn gate_commands(copy: &ScratchCopy, measured: &Measurement) -> Vec<String> {
    let mut commands: Vec<String> =
        copy.request.policy.commands.iter().map(|gate| gate.command.clone()).collect();
    commands.extend(copy.request.tool_settings.tests.iter().map(|tests| tests.command.clone()));
    let own = measured
        .own_checks
        .iter()
        .filter(|check| matches!(check.means, Means::Command | Means::Tests));
    commands.extend(own.filter_map(|check| check.command.clone()));
    commands
}

/// Only a whole run can show that a test is missing.
fn lost_tests(inputs: Inputs, plan: &ReplayPlan, still_passes: &dyn Fn(&TestId) -> bool) -> Losses {
    let Inputs { copy, before, results, measured, .. } = inputs;
    if measured.is_partial
        || (measured.has_run_tests() && !BaselineResults::of(measured).is_complete)
    {
        return Losses::default();
    }
    let cases: Vec<&TestCase> = measured.cases().collect();
    copy.with_sides(before, |sides| {
        results.losses(sides, measured.has_run_tests().then_some(&cases), plan, still_passes)
    })
}

/// Holds the new product to the baseline's checks, and to those of each state that is held.
async fn replay_all(
    inputs: Inputs<'_>,
    snapshot: Hash,
    found: &mut Integrity,
) -> Result<(), Error> {
    let Inputs { copy, before, results, .. } = inputs;
    let mut plan = inputs.plan(before, results.had_failures());
    let replay = replay::run(inputs, &mut plan).await?;
    found.findings.extend(replay.findings);
    found.guards.extend(
        copy.with_sides(before, |sides| held::guards(sides, &plan, snapshot, &replay.results)),
    );

    let with_status = |status: TestStatus| -> BTreeSet<TestId> {
        replay
            .results
            .tests
            .iter()
            .filter(|(_, test)| test.status == status)
            .map(|(id, _)| id.clone())
            .collect()
    };
    let failing = with_status(TestStatus::Failed);
    let mut passing = with_status(TestStatus::Passed);
    for &(state, ref files) in inputs.held {
        let outcome = held::replay(inputs, state, files, &failing).await?;
        found.findings.extend(outcome.findings);
        found.notes.extend(outcome.notes);
        if state.have_tests_failed {
            passing.extend(outcome.passing.iter().cloned());
        }
        if !state.have_tests_failed && !outcome.passing.is_empty() {
            found.guards.push(HeldState { tests: outcome.passing, ..state.clone() });
        }
    }

    // A test that has moved along with its source file has another module ahead of its name.
    let is_moved = |id: &TestId, other: &TestId| {
        !results.tests.contains_key(other)
            && other.is_declared_as(id.name.rsplit(':').next().unwrap_or_default())
    };
    let still_passes =
        |id: &TestId| passing.contains(id) || passing.iter().any(|other| is_moved(id, other));
    let losses = lost_tests(inputs, &plan, &still_passes);
    found.findings.extend(losses.findings);
    if !losses.reorganised.is_empty() {
        let tests = text::list(&losses.reorganised, 5);
        found.notes.push(format!(
            "These tests were renamed or reorganised, and pass as they were too: {tests}."
        ));
    }
    Ok(())
}

async fn measure_baseline(
    copy: &ScratchCopy<'_>,
    before: &Tree,
    with_tests: bool,
) -> Result<BaselineResults, Error> {
    let mut policy = copy.request.policy.diagnostics_only();
    if with_tests {
        policy.tests = true;
        policy.coverage = copy.request.policy.coverage;
    }
    let measurement =
        copy.measure("the baseline", version(before, Content::Stored), policy).await?;
    Ok(BaselineResults::of(&measurement))
}

/// A new suppression counts only if it hides something, so the code is measured without them.
async fn new_suppressions(
    copy: &ScratchCopy<'_>,
    before: &Tree,
    measured: &Measurement,
) -> Result<Vec<Finding>, Error> {
    let policy = &copy.request.policy;
    let new = copy.with_sides(before, suppressions::new);
    let checkers = Policy { commands: policy.commands.clone(), ..policy.diagnostics_only() };
    let mut unsuppressed = None;
    if new.iter().any(|(_, found)| !found.hides_coverage) && !checkers.enabled().is_empty() {
        let mut files = version(copy.current, Content::Current);
        for (path, text) in
            copy.with_sides(before, |sides| suppressions::without_suppressions(sides.after, &new))
        {
            files.insert(path, Content::Text(text));
        }
        unsuppressed =
            Some(copy.measure("the code without its new suppressions", files, checkers).await?);
    }
    Ok(copy.with_sides(before, |sides| {
        suppressions::hiding_findings(sides.after, &new, policy, measured, unsuppressed.as_ref())
    }))
}

/// Notes on what the gate could not compare.
fn limits(sides: Sides, has_run_tests: bool) -> Vec<String> {
    let mut notes = Vec::new();
    let mut unparsed = Vec::new();
    for (path, role, _) in sides.changes() {
        if role.is_code()
            && languages::syntax_of(path).is_none()
            && LanguageSpec::of(path).is_some()
        {
            unparsed.push(path);
        }
    }
    if !unparsed.is_empty() {
        notes.push(format!(
            "For {}, the integrity gate compares only test results.",
            text::list(unparsed, 3)
        ));
    }
    if !has_run_tests && sides.changes().any(|(_, role, _)| role == Role::Test) {
        notes.push("No test was run here, so the integrity gate compared only their text.".into());
    }
    notes
}
