//! Runs the tests against each mutant, in a copy of the project.
//!
//! The tests that cover a mutant are found by a probe: a crash in its place fails exactly those. That
//! needs no coverage tool, and it also sees a test that runs the code in another process.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use camino::Utf8Path;

use super::choice::Candidate;
use crate::gates::scratch_copy::{Content, ScratchCopy, version};
use crate::languages;
use crate::model::{
    Error, FaultKind, Measured, Measurement, Mutation, TestId, TestStatus, Unavailable,
};
use crate::text::{self, Edit};

const DEFAULT_SECONDS: u64 = 120;
/// More tests than this do not fit on a command line, so the whole suite is run.
const MOST_SELECTED: usize = 100;

enum Outcome {
    /// With the tests that failed. There are none if the runner did not name them.
    Failed(Vec<TestId>),
    Passed,
    /// The code did not compile, or no test reached it.
    NotRun,
    /// The runner gave no result.
    Unknown(Unavailable),
}

struct Trial<'a> {
    copy: &'a ScratchCopy<'a>,
    /// The tests that fail in the copy with no mutant in it.
    failing_anyway: BTreeSet<TestId>,
    /// A run that takes longer than this is taken to hang.
    timeout: Duration,
}

pub async fn run(
    copy: &ScratchCopy<'_>,
    candidates: Vec<Candidate>,
) -> Result<Measured<Mutation>, Error> {
    let mut mutation = Mutation::default();
    if candidates.is_empty() {
        return Ok(Ok(mutation));
    }
    copy.cx
        .note(format!("Trying {} of the changed lines.", text::count(candidates.len(), "mutant")));
    let started = Instant::now();
    let control = copy
        .measure_as(version(copy.current, Content::Current), copy.request_for_tests(Vec::new()))
        .await?;
    if let Some(obstacle) = obstacle_in(&control) {
        return Ok(Err(obstacle));
    }
    let failing_anyway = control.cases().filter(|case| case.status == TestStatus::Failed);
    let trial = Trial {
        copy,
        failing_anyway: failing_anyway.map(|case| case.id.clone()).collect(),
        timeout: started.elapsed() * 3 + Duration::from_secs(10),
    };

    let seconds = copy.request.tool_settings.mutation_seconds.unwrap_or(DEFAULT_SECONDS);
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let mut covering = BTreeMap::new();
    for candidate in &candidates {
        if Instant::now() > deadline {
            mutation.out_of_time += 1;
            continue;
        }
        match trial.try_mutant(candidate, &mut covering).await? {
            Outcome::Failed(_) => mutation.killed += 1,
            Outcome::Passed => mutation.survivors.push(candidate.as_survivor()),
            Outcome::NotRun => mutation.untested += 1,
            Outcome::Unknown(obstacle) => mutation.obstacles.push(obstacle),
        }
    }
    Ok(Ok(mutation))
}

fn obstacle_in(control: &Measurement) -> Option<Unavailable> {
    if let Some(obstacle) = control.obstacle_to_tests() {
        return Some(obstacle.clone());
    }
    let mut runs = control.tests.iter().flat_map(|reading| &reading.outcome);
    let has_passed = control.cases().any(|case| case.status == TestStatus::Passed)
        || runs.clone().any(|run| run.is_by_exit_code);
    let is_sound = has_passed && runs.all(|run| run.fault.is_none());
    let remedy =
        "Make the tests pass in a copy of the project, which has no .git and no ignored data.";
    (!is_sound).then(|| Unavailable::new("the tests do not run where mutants are tried", remedy))
}

impl Trial<'_> {
    /// `covering` holds, for each file, the tests that reached the last probe in it.
    async fn try_mutant<'c>(
        &self,
        candidate: &'c Candidate,
        covering: &mut BTreeMap<&'c Utf8Path, Vec<TestId>>,
    ) -> Result<Outcome, Error> {
        let Candidate { path, mutant, .. } = candidate;
        // The tests of a neighbouring line mostly kill it too, which spares a run of the whole suite.
        if let Some(tests) = covering.get(path.as_path()) {
            let outcome = self.run_with(candidate, &mutant.edit, tests).await?;
            if !matches!(outcome, Outcome::Passed) {
                return Ok(outcome);
            }
        }
        let mut tests = match self.run_with(candidate, &mutant.probe, &[]).await? {
            Outcome::Failed(tests) => tests,
            // The probe may have taken the runner down with it, which shows that it was reached.
            Outcome::Unknown(_) => Vec::new(),
            Outcome::Passed | Outcome::NotRun => return Ok(Outcome::NotRun),
        };
        let spelling = languages::syntax_of(path).and_then(|syntax| syntax.mutant_spelling());
        if spelling.is_some_and(|spelling| spelling.crash_ends_run) {
            tests.clear();
        }
        if covering.insert(path, tests.clone()).as_ref() == Some(&tests) {
            return Ok(Outcome::Passed);
        }
        self.run_with(candidate, &mutant.edit, &tests).await
    }

    /// With no tests given, it runs them all.
    async fn run_with(
        &self,
        candidate: &Candidate,
        edit: &Edit,
        tests: &[TestId],
    ) -> Result<Outcome, Error> {
        let mut files = version(self.copy.current, Content::Current);
        files.insert(candidate.path.clone(), Content::Text(candidate.text_with(edit)));
        let mut request = self.copy.request_for_tests(tests.to_vec());
        request.tool_settings.timeout_seconds = self.timeout.as_secs();
        let started = Instant::now();
        let measured = self.copy.measure_as(files, request).await?;
        if started.elapsed().as_secs() >= self.timeout.as_secs() {
            return Ok(Outcome::Failed(Vec::new()));
        }
        Ok(self.outcome_of(&measured))
    }

    fn outcome_of(&self, measured: &Measurement) -> Outcome {
        if let Some(obstacle) = measured.obstacle_to_tests() {
            return Outcome::Unknown(obstacle.clone());
        }
        let runs: Vec<_> = measured.tests.iter().flat_map(|reading| &reading.outcome).collect();
        let faults: Vec<FaultKind> =
            runs.iter().filter_map(|run| Some(run.fault.as_ref()?.kind)).collect();
        if faults.contains(&FaultKind::Build) || runs.is_empty() {
            return Outcome::NotRun;
        }
        let mut failed: Vec<_> =
            measured.cases().filter(|case| case.status == TestStatus::Failed).collect();
        failed.retain(|case| !self.failing_anyway.contains(&case.id));
        if failed.is_empty() && faults.is_empty() {
            return Outcome::Passed;
        }
        // A crash that ends the runner, or the loading of a file, hides the tests that would follow.
        let is_list_whole = faults.is_empty() && failed.iter().all(|case| !case.is_load_failure());
        if !is_list_whole || failed.len() > MOST_SELECTED {
            failed.clear();
        }
        Outcome::Failed(failed.into_iter().map(|case| case.id.clone()).collect())
    }
}
