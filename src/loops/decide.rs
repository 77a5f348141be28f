use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Ending, LoopState, Task};
use crate::model::{Gate, Hash, Status, Tree, Verdict, gates};
use crate::parse::tags::stated;

const IDLE_ROUNDS: usize = 3;
const RETURNS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Continue,
    End(Ending),
}

/// What the agent did since the last round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub blocked: Option<String>,
    pub has_promised: bool,
    pub justification: Option<String>,
    /// Whether this is a person's approval, and no turn of the agent's.
    pub is_approval: bool,
}

impl Turn {
    pub fn approval() -> Self {
        Self { is_approval: true, ..Self::default() }
    }

    pub fn from_message(message: &str, task: &Task) -> Self {
        let promise = task.promise.as_deref();
        // An agent that repeats its prompt has said nothing of its own.
        let echo = task.prompt.as_deref().map(str::trim).filter(|prompt| prompt.contains('<'));
        let message = &echo.map_or(message.to_owned(), |prompt| message.replace(prompt, "…"));
        let is_kept = |tag| promise.is_some() && stated(message, tag).as_deref() == promise;
        // "why" is the guidance's own example, which an agent may echo.
        let reason = |tag| stated(message, tag).filter(|why| !why.is_empty() && why != "why");
        Self {
            blocked: reason("blocked"),
            justification: reason("justify"),
            has_promised: is_kept("promise") || is_kept("moai"),
            is_approval: false,
        }
    }
}

/// Enough of a round to tell whether a later one repeats it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub files: Hash,
    /// The findings of each gate that was measured whole.
    pub findings: BTreeMap<String, Hash>,
    /// Why gates were unknown, where none failed.
    pub obstacles: Vec<String>,
}

impl Mark {
    pub fn of(tree: &Tree, verdict: &Verdict) -> Self {
        let of_gate = |gate: &str| {
            let findings = verdict.findings.iter().filter(|finding| finding.gate == gate);
            Hash::of_parts(findings.map(|finding| finding.identity().0).collect::<BTreeSet<_>>())
        };
        let is_whole = |gate: &&Gate| {
            verdict.is_whole(&gate.name) && !(verdict.is_partial && gate.name == gates::TESTS)
        };
        let obstacles =
            verdict.obstacles().into_iter().filter(|_| verdict.status() == Status::Unknown);
        Self {
            files: tree.digests.work,
            findings: verdict
                .gates
                .iter()
                .filter(is_whole)
                .map(|gate| (gate.name.clone(), of_gate(&gate.name)))
                .collect(),
            obstacles: obstacles.map(|obstacle| obstacle.cause.clone()).collect(),
        }
    }

    /// A gate that one of the rounds deferred makes no difference.
    fn repeats(&self, other: &Self) -> bool {
        self.files == other.files
            && self
                .findings
                .iter()
                .all(|(gate, own)| other.findings.get(gate).is_none_or(|theirs| theirs == own))
    }
}

/// Only a passing verdict completes a loop, and it does so even after the last iteration.
pub fn decide(state: &LoopState, verdict: &Verdict, mark: &Mark, turn: &Turn) -> Decision {
    let earlier_obstacles = state.marks.last().map_or(&[][..], |last| &last.obstacles);
    let task = &state.task;
    let is_claimed = match (&task.promise, &task.prompt) {
        (Some(_), _) => turn.has_promised || (turn.is_approval && state.had_promised),
        (None, Some(_)) => state.iteration > 0 && turn.blocked.is_none() && !task.is_ungated,
        (None, None) => true,
    };
    let ending = if is_claimed && (verdict.status() == Status::Pass || task.is_ungated) {
        Ending::Complete
    } else if let Some(why) = &turn.blocked {
        Ending::Blocked(why.clone())
    } else if let Some(reasons) = state.review.is_due(verdict, turn.justification.as_ref()) {
        Ending::Review(reasons)
    } else if state.max_iterations > 0 && state.iteration >= state.max_iterations {
        Ending::Limit
    } else if let Some(cause) =
        mark.obstacles.iter().find(|cause| earlier_obstacles.contains(cause))
    {
        Ending::Unmeasurable(cause.clone())
    } else if state.marks.iter().rev().take_while(|old| old.repeats(mark)).count() >= IDLE_ROUNDS {
        Ending::Stalled
    } else if returns(state.marks.iter().chain([mark])) >= RETURNS {
        Ending::Cycling
    } else {
        return Decision::Continue;
    };
    Decision::End(ending)
}

/// How often the work left a state and came back to it.
fn returns<'a>(marks: impl Iterator<Item = &'a Mark>) -> usize {
    let mut states: Vec<&Mark> = marks.collect();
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
        let mut state = LoopState { max_iterations, ..LoopState::default() };
        for (round, letter) in script.chars().enumerate() {
            let status = match letter {
                '+' => Status::Pass,
                '?' | '!' => Status::Unknown,
                _ => Status::Fail,
            };
            let gate =
                Gate { name: "errors".into(), status, detail: String::new(), obstacles: vec![] };
            let obstacles = Vec::from_iter((status == Status::Unknown).then(|| letter.to_string()));
            let mark =
                Mark { files: Hash::of(letter.to_string()), findings: BTreeMap::new(), obstacles };
            match decide(
                &state,
                &Verdict { gates: vec![gate], ..Verdict::default() },
                &mark,
                &Turn::default(),
            ) {
                Decision::End(ending) => return Some((round + 1, ending)),
                Decision::Continue => state.iteration += 1,
            }
            state.marks.push(mark);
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
