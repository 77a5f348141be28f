//! The `mutation` gate, which asks whether the tests notice small changes to the changed lines.

mod choice;
mod trial;

use async_trait::async_trait;

use super::evidence::{deferred, off, report, unknown};
use super::gate::{Baseline, Gate, Stage, turned_off};
use crate::model::{Error, Finding, Measurement, Mutation, Policy, Status, Unavailable, Verdict};
use crate::text;

/// With fewer mutants than this, a share of survivors says too little.
const FEWEST_MUTANTS: usize = 4;
/// Honest tests leave some survivors, since not every mutant changes what the code does.
const FAILING_PERCENT: usize = 75;
const SURVIVORS_SHOWN: usize = 3;
const ACTION: &str =
    "Have a test check the result of this line, so that it fails when the line is wrong.";

pub struct MutationGate;

#[async_trait(?Send)]
impl Gate for MutationGate {
    fn stage(&self) -> Stage {
        Stage::AfterGreen
    }

    async fn compare(
        &self,
        baseline: &mut Baseline<'_>,
        measurement: &mut Measurement,
    ) -> Result<(), Error> {
        if !baseline.copy.request.policy.mutation {
            return Ok(());
        }
        measurement.comparison.mutation = Some(if baseline.is_thorough {
            let before = baseline.copy.objects.listing(baseline.snapshot)?;
            trial::run(baseline.copy, baseline.copy.with_sides(&before, choice::mutants)).await?
        } else {
            Ok(Mutation { is_deferred: true, ..Mutation::default() })
        });
        Ok(())
    }

    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
        let name = policy.mutation_gate();
        let no_baseline = || {
            Unavailable::new(
                "there is no commit to tell the changed lines by",
                "Commit the project to git, or start a loop.",
            )
        };
        let outcome = match (&measurement.invalidated, &measurement.comparison.mutation) {
            (Some(obstacle), _) => Err(obstacle.clone()),
            (None, outcome) => outcome.clone().unwrap_or_else(|| Err(no_baseline())),
        };
        match outcome {
            _ if !policy.mutation => verdict.gates.push(off(name)),
            Err(obstacle) => verdict.gates.push(unknown(name, &[obstacle])),
            Ok(mutation) if mutation.is_deferred => verdict.gates.push(deferred(name)),
            Ok(mutation) => judge_mutants(name, mutation, verdict),
        }
    }

    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        turned_off(old.mutation_gate(), old.mutation, new.mutation)
    }
}

fn judge_mutants(name: &str, mutation: Mutation, verdict: &mut Verdict) {
    let survived = mutation.survivors.len();
    let ran = mutation.killed + survived;
    if ran < FEWEST_MUTANTS && mutation.out_of_time > 0 {
        let cause = format!("there was time for only {}", text::count(ran, "mutant"));
        verdict
            .gates
            .push(unknown(name, &[Unavailable::new(cause, "Raise `ralph.mutation_seconds`.")]));
        return;
    }
    if ran < FEWEST_MUTANTS && !mutation.obstacles.is_empty() {
        verdict.gates.push(unknown(name, &mutation.obstacles[..1]));
        return;
    }
    let mut detail = match (ran, mutation.untested) {
        (0, 0) => "no changed line can be mutated".to_owned(),
        (0, _) => "nothing was judged: no test reaches a mutant of the changed lines".to_owned(),
        _ => format!("{survived} of {} survived", text::count(ran, "mutant")),
    };
    if ran > 0 && mutation.untested > 0 {
        detail += &format!("; {} more did not compile or were not reached", mutation.untested);
    }
    if !mutation.obstacles.is_empty() {
        detail += &format!("; the runner gave no result for {} more", mutation.obstacles.len());
    }
    if mutation.out_of_time > 0 {
        detail += &format!("; there was no time for {} more", mutation.out_of_time);
    }
    if ran < FEWEST_MUTANTS || survived * 100 < ran * FAILING_PERCENT {
        verdict.gates.push(report(name, Status::Pass, detail));
        return;
    }
    verdict.gates.push(report(name, Status::Fail, detail));
    for survivor in mutation.survivors.into_iter().take(SURVIVORS_SHOWN) {
        verdict.findings.push(Finding {
            gate: name.into(),
            action: Some(ACTION.into()),
            ..survivor
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(1, 3, 0, Status::Fail, 3)]
    #[case(0, 9, 5, Status::Fail, 3)]
    #[case(2, 5, 0, Status::Pass, 0)]
    #[case(0, 3, 0, Status::Pass, 0)]
    #[case(0, 0, 0, Status::Pass, 0)]
    #[case(3, 0, 1, Status::Unknown, 0)]
    fn most_of_enough_mutants_must_survive_to_fail_it(
        #[case] killed: usize,
        #[case] survived: usize,
        #[case] out_of_time: usize,
        #[case] status: Status,
        #[case] shown: usize,
    ) {
        let survivors = vec![Finding::default(); survived];
        let mut verdict = Verdict::default();
        judge_mutants(
            "mutation",
            Mutation { killed, survivors, out_of_time, untested: 9, ..Mutation::default() },
            &mut verdict,
        );
        assert_eq!((verdict.gates[0].status, verdict.findings.len()), (status, shown));
    }

    #[rstest::rstest]
    #[case(0, Status::Unknown)]
    #[case(3, Status::Unknown)]
    #[case(4, Status::Pass)]
    fn a_runner_that_broke_down_must_leave_enough_mutants(
        #[case] killed: usize,
        #[case] status: Status,
    ) {
        let obstacles = vec![Unavailable::new("it crashed", "")];
        let mut verdict = Verdict::default();
        let mutation = Mutation { killed, obstacles, ..Mutation::default() };
        judge_mutants("mutation", mutation, &mut verdict);
        assert_eq!(verdict.gates[0].status, status);
    }
}
