//! Gathers the integrity findings, measuring other versions of the project where that is needed.

use super::replay::Runs;
use super::replay_plan::ReplayPlan;
use super::{files, replay, settings, suppressions, test_text};
use crate::config::catalog::LanguageSpec;
use crate::gates::changes::Sides;
use crate::gates::gate::Baseline;
use crate::gates::scratch_copy::{Content, ScratchCopy, version};
use crate::model::{
    BaselineResults, Error, Finding, Integrity, Measured, Measurement, Policy, Role, TestCase,
    Tree, Unavailable,
};
use crate::{languages, text};

pub async fn compare(
    baseline: &mut Baseline<'_>,
    measured: &Measurement,
) -> Result<Measured<Integrity>, Error> {
    let copy = baseline.copy;
    let is_thorough = baseline.is_thorough;
    let Ok(before) = copy.objects.listing(baseline.snapshot) else {
        let remedy = "Review the changes by hand, then cancel the loop and start another.";
        return Ok(Err(Unavailable::new("the stored baseline is damaged", remedy)));
    };
    let has_run_tests = !measured.tests.is_empty() && !measured.has_supplied_tests;
    if baseline.results.is_none() {
        let is_unchanged = copy.with_sides(&before, |sides| sides.changes().next().is_none());
        if is_unchanged && !measured.is_partial {
            *baseline.results = Some(BaselineResults::of(measured));
        } else if !is_unchanged && is_thorough {
            *baseline.results = Some(measure_baseline(copy, &before, has_run_tests).await?);
        }
    }

    let mut found = Integrity { is_complete: is_thorough, ..Integrity::default() };
    copy.with_sides(&before, |sides| {
        found.findings = settings::loosened(sides, measured, baseline.loosenings);
        found.findings.extend(files::hidden(sides));
        let Some(results) = baseline.results.as_mut() else { return };
        // A file that a named setting left out needs no second finding.
        if is_thorough && found.findings.is_empty() {
            found.findings.extend(files::no_longer_measured(sides, results, measured));
        }
        results.add_failures(measured, sides.after);
        let has_whole_run = !measured.is_partial && BaselineResults::of(measured).is_complete;
        if has_whole_run || (is_thorough && !has_run_tests) {
            let cases: Vec<&TestCase> = measured.cases().collect();
            found.findings.extend(results.losses(sides, has_run_tests.then_some(&cases)));
            found.findings.extend(test_text::rewritten_doctests(sides, results));
        }
    });
    if is_thorough && let Some(results) = baseline.results.as_ref() {
        found.findings.extend(new_suppressions(copy, &before, measured).await?);
        found
            .findings
            .extend(replay_old_tests(copy, &before, results, measured, has_run_tests).await?);
        found.notes = copy.with_sides(&before, |sides| limits(sides, has_run_tests));
    }
    Ok(Ok(found))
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

async fn replay_old_tests(
    copy: &ScratchCopy<'_>,
    before: &Tree,
    results: &BaselineResults,
    measured: &Measurement,
    has_run_tests: bool,
) -> Result<Vec<Finding>, Error> {
    let Some(plan) = copy.with_sides(before, |sides| ReplayPlan::of(sides, results)) else {
        return Ok(Vec::new());
    };
    if !has_run_tests {
        return Ok(copy.with_sides(before, |sides| test_text::changed_assertions(sides, &plan)));
    }
    let mut files = version(copy.current, Content::Current);
    for path in &plan.restored {
        match before.files.get(path) {
            Some(entry) => files.insert(path.clone(), Content::Stored(entry.hash)),
            None => files.remove(path),
        };
    }
    for (path, text) in &plan.spliced {
        files.insert(path.clone(), Content::Text(text.clone()));
    }
    let tests_only = Policy { tests: true, ..Policy::default() };
    let replayed = copy
        .measure("the baseline's tests against the new source", files, tests_only.clone())
        .await?;
    if !replay::is_suspect(&replayed, measured) {
        return Ok(Vec::new());
    }
    // A test may fail in the copy only because it is a copy.
    let unchanged = version(copy.current, Content::Current);
    let control = copy
        .measure("the new tests in the same place, as a control", unchanged, tests_only)
        .await?;
    Ok(copy.with_sides(before, |sides| {
        let runs =
            Runs { baseline: results, current: measured, replayed: &replayed, control: &control };
        replay::findings(sides, &plan, &runs)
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
