//! Whether a loop completes, goes on or stops short after a round.

use std::collections::BTreeSet;

use super::{Decision, Driver, Ending, LoopState, Plan, RoundFingerprint, Turn};
use crate::model::{GateReport, Hash, Status, Tree, Verdict, gate_names};

const IDLE_ROUNDS: usize = 3;
const RETURNS: usize = 3;

impl RoundFingerprint {
    pub fn of(tree: &Tree, verdict: &Verdict, state: &LoopState, turn: &Turn) -> Self {
        let hat = state.driver().map(|driver| &driver.queue.hat_turn.hat);
        let tasks = state.plan.iter().flat_map(|plan| &plan.tasks).map(|task| &task.status);
        let agenda = format!("{:?}", (&turn.events, hat, tasks.collect::<Vec<_>>()));
        let of_gate = |gate: &str| {
            let findings = verdict.findings.iter().filter(|finding| finding.gate == gate);
            Hash::of_parts(findings.map(|finding| finding.identity().0).collect::<BTreeSet<_>>())
        };
        let was_fully_measured = |gate: &&GateReport| {
            verdict.is_complete(&gate.name)
                && !(verdict.is_partial && gate.name == gate_names::TESTS)
        };
        let obstacles =
            if verdict.status() == Status::Unknown { verdict.obstacles() } else { Vec::new() };
        Self {
            files: state.files_digest(tree),
            agenda: Hash::of(agenda),
            findings: verdict
                .gates
                .iter()
                .filter(was_fully_measured)
                .map(|gate| (gate.name.clone(), of_gate(&gate.name)))
                .collect(),
            obstacles: obstacles.into_iter().map(|obstacle| obstacle.cause.clone()).collect(),
        }
    }

    /// A gate that one of the rounds deferred makes no difference.
    fn repeats(&self, other: &Self) -> bool {
        (self.files, self.agenda) == (other.files, other.agenda)
            && self
                .findings
                .iter()
                .all(|(gate, own)| other.findings.get(gate).is_none_or(|theirs| theirs == own))
    }
}

/// Only a passing verdict completes a loop, and it does so even after the last iteration.
pub fn decide(
    state: &LoopState,
    verdict: &Verdict,
    fingerprint: &RoundFingerprint,
    turn: &Turn,
) -> Decision {
    let earlier_obstacles =
        state.progress.fingerprints.last().map_or(&[][..], |last| &last.obstacles);
    let is_resumed = state.is_resumed(turn);
    let ending = if is_claimed(state, turn) && state.is_green(verdict) {
        Ending::Complete
    } else if let Some(why) = &turn.blocked {
        Ending::Blocked(why.clone())
    } else if let Some(reasons) = state.review.is_due(verdict, turn.justification.as_ref()) {
        Ending::Review(reasons)
    } else if state.plan.as_ref().is_some_and(Plan::is_stuck) {
        Ending::Parked
    } else if let Some(ending) = state.driver().and_then(Driver::exhaustion) {
        ending
    } else if state.spec.max_iterations > 0
        && state.progress.iteration + u32::from(!is_resumed) > state.spec.max_iterations
    {
        Ending::Limit
    } else if is_resumed || turn.has_failed() || turn.question.is_some() {
        return Decision::Continue;
    } else if let Some(cause) =
        fingerprint.obstacles.iter().find(|cause| earlier_obstacles.contains(cause))
    {
        Ending::Unmeasurable(cause.clone())
    } else if let Some(ending) = stall(state, fingerprint) {
        ending
    } else {
        return Decision::Continue;
    };
    Decision::End(ending)
}

/// How the work has stopped getting anywhere, if it has.
pub fn stall(state: &LoopState, fingerprint: &RoundFingerprint) -> Option<Ending> {
    let earlier = &state.progress.fingerprints;
    if earlier.iter().rev().take_while(|old| old.repeats(fingerprint)).count() >= IDLE_ROUNDS {
        Some(Ending::Stalled)
    } else if count_revisits(earlier.iter().chain([fingerprint])) >= RETURNS {
        Some(Ending::Cycling)
    } else {
        None
    }
}

/// Whether the loop's task, if it has one, is said to be done.
fn is_claimed(state: &LoopState, turn: &Turn) -> bool {
    let task = &state.spec.task;
    match (&state.plan, &task.promise, &task.prompt) {
        _ if state.progress.lacks_work || state.progress.mailbox.question.is_some() => false,
        (Some(plan), ..) => plan.remaining().next().is_none(),
        (None, None, None) => true,
        (None, None, Some(_)) if state.driver().is_none() => {
            state.progress.rounds > 0 && turn.blocked.is_none() && !task.is_ungated
        }
        _ => turn.has_promised && turn.blocked.is_none(),
    }
}

/// How often the work left a state and came back to it.
fn count_revisits<'a>(fingerprints: impl Iterator<Item = &'a RoundFingerprint>) -> usize {
    let mut states: Vec<&RoundFingerprint> = fingerprints.collect();
    states.dedup_by(|later, earlier| later.repeats(earlier));
    (0..states.len())
        .filter(|&at| states[..at].iter().any(|earlier| earlier.repeats(states[at])))
        .count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Plays one round for each letter: `+` passes, `?` and `!` are unknown for two causes, and
    /// any other fails in a state of that name. Returns the round that ended the loop, and how.
    fn play(script: &str, max_iterations: u32) -> Option<(usize, Ending)> {
        let mut state = LoopState::default();
        state.spec.max_iterations = max_iterations;
        for (round, letter) in script.chars().enumerate() {
            let status = match letter {
                '+' => Status::Pass,
                '?' | '!' => Status::Unknown,
                _ => Status::Fail,
            };
            let gate = GateReport {
                name: "errors".into(),
                status,
                detail: String::new(),
                obstacles: vec![],
            };
            let obstacles = Vec::from_iter((status == Status::Unknown).then(|| letter.to_string()));
            let fingerprint = RoundFingerprint {
                files: Hash::of(letter.to_string()),
                obstacles,
                ..RoundFingerprint::default()
            };
            match decide(
                &state,
                &Verdict { gates: vec![gate], ..Verdict::default() },
                &fingerprint,
                &Turn::default(),
            ) {
                Decision::End(ending) => return Some((round + 1, ending)),
                Decision::Continue => state.progress.iteration += 1,
            }
            state.progress.fingerprints.push(fingerprint);
        }
        None
    }

    #[test]
    fn a_loop_ends_when_it_should() {
        let table = [
            ("+", 1, Some((1, Ending::Complete))),
            ("ab+", 2, Some((3, Ending::Complete))),
            ("abc", 2, Some((3, Ending::Limit))),
            ("abcdefghijklmnop", 0, None),
            ("aaa", 0, None),
            ("aaaa", 0, Some((4, Ending::Stalled))),
            ("aaabbbccc+", 0, Some((10, Ending::Complete))),
            ("abab", 0, None),
            ("ababa", 0, Some((5, Ending::Cycling))),
            ("a??", 0, Some((3, Ending::Unmeasurable("?".into())))),
            ("?!a?+", 0, Some((5, Ending::Complete))),
        ];
        for (script, limit, expected) in table {
            assert_eq!(play(script, limit), expected, "{script}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_a_pass_completes_and_every_limit_holds(script in "[abc+?!]{12}", limit in 1..10u32) {
            let (round, ending) = play(&script, limit).unwrap();
            prop_assert!(round <= limit as usize + 1);
            prop_assert_eq!(ending == Ending::Complete, script.as_bytes()[round - 1] == b'+');
        }
    }
}
