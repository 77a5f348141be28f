use crate::model::{FixKind, FixStep};
use std::rc::Rc;

use jiff::Timestamp;
use proptest::prelude::*;
use rstest::rstest;

use super::*;
use crate::config::Settings;
use crate::loops::{Commits, Plan, TaskStatus, Worker};
use crate::model::{AgentRun, Entry, GateReport, Hash, Role, Status, Tree, Verdict};
use crate::text::SavedAs;

/// The world outside the machine. A kill keeps everything here but the stage.
struct World {
    stored: LoopState,
    stage: Stage,
    plan_file: String,
    is_green: bool,
    /// Whether the agent changes no file.
    is_idle: bool,
    edits: u32,
    /// The value of `edits` that was last measured, and that was last committed.
    measured: Option<u32>,
    committed: Option<u32>,
    /// How many more commits will have a git hook that changes files.
    meddling_hooks: u32,
    effects: Vec<&'static str>,
    effects_before_kill: usize,
    completions: u32,
}

impl World {
    /// `kind` is any of the words `commit`, `plan`, `driven` and `dispatched`.
    fn new(kind: &str) -> Self {
        let plan_file = "- [ ] One\n- [ ] Two\n".to_owned();
        let mut stored = LoopState::default();
        stored.spec.task.promise = Some("DONE".into());
        stored.spec.is_dispatched = kind.contains("dispatched");
        if kind.contains("commit") {
            stored.commits = Some(Commits::default());
        }
        if kind.contains("plan") {
            let mut plan = Plan::new("plan.md".into(), &plan_file, None);
            plan.take_next(&plan_file);
            stored.plan = Some(plan);
        }
        if kind.contains("driven") {
            let limits = crate::config::Limits { run_seconds: 60, ..Default::default() };
            stored.worker =
                Worker::Driver(Box::new(crate::loops::Driver { limits, ..Default::default() }));
        }
        Self {
            stored,
            stage: Stage::AwaitingTurn,
            plan_file,
            is_green: true,
            is_idle: false,
            edits: 0,
            measured: None,
            committed: None,
            meddling_hooks: 0,
            effects: Vec::new(),
            effects_before_kill: usize::MAX,
            completions: 0,
        }
    }

    fn observe(&mut self) -> Input {
        self.measured = Some(self.edits);
        let status = if self.is_green { Status::Pass } else { Status::Fail };
        let gate =
            GateReport { name: "tests".into(), status, detail: String::new(), obstacles: vec![] };
        let file = Entry { hash: Hash::of(self.edits.to_string()), role: Role::Source };
        Input::Measured(Box::new(Observation {
            policy: self.stored.spec.policy.clone(),
            verdict: Verdict { gates: vec![gate], ..Verdict::default() },
            tree: Rc::new(Tree::new("/p".into(), [("a.py".into(), file)].into())),
            plan_file: Some((SavedAs::Utf8, self.plan_file.clone())),
            has_task_changes: !self.is_idle,
            ..Observation::default()
        }))
    }

    /// Takes one step, and returns the input that answers its last effect.
    fn feed(&mut self, input: Input) -> Option<Input> {
        let Transition { state, stage, effects } = step(
            self.stored.clone(),
            std::mem::take(&mut self.stage),
            input,
            Timestamp::UNIX_EPOCH,
        );
        let mut answer = None;
        for effect in effects {
            assert!(answer.is_none(), "an effect follows one that waits");
            if self.effects_before_kill == 0 {
                return None;
            }
            self.effects_before_kill -= 1;
            self.effects.push(effect.name());
            answer = self.carry_out(effect, &state);
        }
        self.stage = stage;
        answer
    }

    fn carry_out(&mut self, effect: Effect, state: &LoopState) -> Option<Input> {
        match effect {
            Effect::Save | Effect::Reopen | Effect::StoreRound(..) => {
                if state.ending() == Some(&Ending::Complete) {
                    assert!(matches!(effect, Effect::StoreRound(..)));
                    assert!(
                        self.is_green && self.measured == Some(self.edits),
                        "complete on stale or red files"
                    );
                    assert!(
                        state.commits.is_none() || self.committed.is_some(),
                        "complete before its commit"
                    );
                    self.completions += 1;
                }
                self.stored = state.clone();
            }
            Effect::WritePlan(bytes) => self.plan_file = String::from_utf8(bytes).unwrap(),
            Effect::Measure => return Some(self.observe()),
            Effect::ParkTask { .. } => return Some(Input::TaskParked("It is in a folder.".into())),
            Effect::Commit(_) => {
                assert!(self.is_green, "a red commit");
                self.committed = Some(self.edits);
                let has_changed_files = self.meddling_hooks > 0;
                self.meddling_hooks = self.meddling_hooks.saturating_sub(1);
                self.edits += u32::from(has_changed_files);
                return Some(Input::Committed { commits: Commits::default(), has_changed_files });
            }
            _ => {}
        }
        None
    }

    /// Runs until the machine waits for a turn. Returns the effects, in order.
    fn run(&mut self, input: Input) -> String {
        let mut next = Some(input);
        while let Some(input) = next {
            next = self.feed(input);
        }
        self.stage = Stage::AwaitingTurn;
        std::mem::take(&mut self.effects).join(" ")
    }

    /// Another process steers the loop, and leaves this one's stage alone.
    fn steer(&mut self, input: Input) {
        self.stored =
            step(self.stored.clone(), Stage::AwaitingTurn, input, Timestamp::UNIX_EPOCH).state;
    }
}

fn turn(kind: &str) -> Input {
    Input::TurnEnded(Turn {
        has_promised: kind == "promise",
        blocked: (kind == "blocked").then(|| "no key".into()),
        unchanged: (kind == "unchanged").then(|| "it is there".into()),
        run: Some(AgentRun::default()),
        ..Turn::default()
    })
}

#[rstest]
#[case("", true, "promise", "Measure StoreRound", "complete")]
#[case("", false, "promise", "Measure StoreRound", "active")]
#[case("", true, "silence", "Measure StoreRound", "active")]
#[case("", true, "blocked", "Measure StoreRound", "blocked")]
#[case("driven", false, "silence", "Measure StoreRound RunAgent", "interrupted")]
#[case("driven", true, "promise", "Measure StoreRound", "complete")]
#[case("commit", true, "promise", "Measure Save Commit StoreRound", "complete")]
#[case("commit", true, "silence", "Measure Save Commit StoreRound", "active")]
#[case("commit", false, "promise", "Measure StoreRound", "active")]
#[case("commit", true, "blocked", "Measure StoreRound", "blocked")]
#[case("plan", true, "promise", "Measure WritePlan StoreRound", "active")]
#[case("plan commit", true, "promise", "Measure Save WritePlan Commit StoreRound", "active")]
#[case("plan commit", true, "silence", "Measure WritePlan StoreRound", "active")]
#[case(
    "plan",
    false,
    "blocked",
    "Measure ParkTask WritePlan Save Note Notify Measure WritePlan StoreRound",
    "active"
)]
fn a_turn_has_these_effects(
    #[case] kind: &str,
    #[case] is_green: bool,
    #[case] said: &str,
    #[case] effects: &str,
    #[case] status: &str,
) {
    let mut world = World { is_green, ..World::new(kind) };
    assert_eq!(world.run(turn(said)), effects);
    assert_eq!(world.stored.status(), status);
}

#[rstest]
#[case("promise", "- [ ] One\n- [ ] Two\n")]
#[case("unchanged", "- [x] One\n- [ ] Two\n")]
fn a_task_with_no_change_is_ticked_only_for_a_reason(#[case] said: &str, #[case] plan: &str) {
    let mut world = World { is_idle: true, ..World::new("plan") };
    world.run(turn(said));
    assert_eq!(world.plan_file, plan);
}

#[rstest]
#[case("commit", "Measure Save Commit Note Save Measure StoreRound")]
#[case(
    "commit dispatched",
    "Measure Save Commit Note Save Measure Save Commit Note Save Measure StoreRound"
)]
fn what_a_git_hook_changes_is_measured_again(#[case] kind: &str, #[case] effects: &str) {
    let mut world = World { meddling_hooks: 9, ..World::new(kind) };
    assert_eq!(world.run(turn("promise")), effects);
}

#[test]
fn gates_that_were_tightened_meanwhile_are_measured() {
    let mut world = World::new("");
    let measured = world.feed(turn("promise")).unwrap();
    world.stored.spec.policy.warnings = true;
    assert_eq!(world.run(measured), "Measure Measure StoreRound");
}

#[rstest]
fn two_processes_that_share_one_promise_tick_one_task(
    #[values(true, false)] is_first_faster: bool,
) {
    let mut world = World::new("plan commit");
    let measured = world.feed(turn("promise")).unwrap();
    let committed = world.feed(measured).unwrap();
    let mut processes = vec![(std::mem::take(&mut world.stage), committed)];
    let measured = world.feed(Input::TurnEnded(Turn::default())).unwrap();
    processes.push((std::mem::take(&mut world.stage), measured));
    if !is_first_faster {
        processes.reverse();
    }
    for (stage, input) in processes {
        world.stage = stage;
        world.run(input);
    }
    assert_eq!(world.plan_file, "- [x] One\n- [ ] Two\n");
    assert_eq!(world.stored.plan.unwrap().count(&TaskStatus::Done), 1);
}

#[test]
fn fixes_are_recorded_although_a_git_hook_had_the_files_measured_again() {
    let mut world = World { meddling_hooks: 1, ..World::new("commit") };
    let Some(Input::Measured(mut observation)) = world.feed(turn("promise")) else { panic!() };
    let step = FixStep { kind: FixKind::Layout, path: "a.py".into(), title: "formatted".into() };
    observation.fixes.applied.push(step.clone());
    world.run(Input::Measured(observation));
    assert_eq!(world.stored.progress.fixed, [step]);
}

#[test]
fn a_paused_loop_does_not_send_the_agent_back_to_wait() {
    let mut world = World::new("");
    world.feed(turn("promise"));
    world.steer(Input::Pause);
    assert_eq!(world.run(Input::DeadlinePassed), "Measure");
}

#[rstest]
fn a_loop_that_is_steered_in_mid_round_does_not_complete(
    #[values(1, 2)] steps_taken: usize,
    #[values("paused", "cancelled")] status: &str,
) {
    let mut world = World::new("commit");
    let mut input = turn("promise");
    for _ in 0..steps_taken {
        input = world.feed(input).unwrap();
    }
    world.steer(if status == "paused" { Input::Pause } else { Input::Cancel("by hand".into()) });
    world.run(input);
    assert_eq!(world.stored.status(), status);
}

#[test]
fn a_deadline_keeps_the_turn_until_the_hook_gives_up() {
    let mut world = World::new("");
    for waits in 0..=MOST_WAITS {
        world.feed(if waits == 0 { turn("promise") } else { Input::TurnEnded(Turn::default()) });
        let last = if waits < MOST_WAITS { "AskToWait" } else { "GiveUpWaiting" };
        assert_eq!(world.run(Input::DeadlinePassed), format!("Measure Save {last}"));
    }
    assert_eq!(world.stored.progress.iteration, 0);
    world.run(Input::TurnEnded(Turn::default()));
    assert_eq!(world.stored.status(), "complete");
}

#[test]
fn a_deadline_after_parking_does_not_park_the_next_task() {
    let mut world = World::new("plan");
    let mut input = turn("blocked");
    for _ in ["measure", "park", "measure"] {
        input = world.feed(input).unwrap();
    }
    world.run(Input::DeadlinePassed);
    world.run(Input::TurnEnded(Turn::default()));
    assert_eq!(world.stored.status(), "active");
    assert_eq!(world.stored.plan.unwrap().count(&TaskStatus::Open), 1);
}

#[rstest]
#[case(Ending::Review(vec![]), "Reopen Measure StoreRound")]
#[case(Ending::Limit, "")]
#[case(Ending::Complete, "")]
fn only_a_loop_that_awaits_review_is_reopened(#[case] ending: Ending, #[case] effects: &str) {
    let mut world = World::new("");
    world.stored.phase = Phase::Ended(ending);
    assert_eq!(world.run(turn("promise")), "");
    let settings = Box::new(Settings::read(&[]).unwrap());
    assert_eq!(world.run(Input::Approve { findings: vec![], settings }), effects);
}

#[rstest]
fn a_kill_after_any_effect_ticks_one_task_at_most(
    #[values(0, 1, 2, 3, 4, 5)] effects_before_kill: usize,
) {
    let mut world = World { effects_before_kill, ..World::new("plan commit") };
    world.run(turn("promise"));
    world.effects_before_kill = usize::MAX;
    world.run(Input::TurnEnded(Turn::default()));

    // The promise is on the disk once the second effect has saved it.
    let ticked = usize::from(effects_before_kill >= 2);
    assert_eq!(world.stored.plan.unwrap().count(&TaskStatus::Done), ticked);
    assert_eq!(world.plan_file.matches("[x]").count(), ticked);
    assert_eq!(world.committed.is_some(), ticked == 1);
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// `World::carry_out` checks that COMPLETE is of green, measured and committed files.
    #[test]
    fn complete_is_stored_last_and_once(
        kind in "(commit )?(plan )?(driven )?(dispatched)?",
        turns in prop::collection::vec((any::<bool>(), "promise|promise|silence|blocked", 0..12usize, 0..3u32), 1..12),
    ) {
        let mut world = World::new(&kind);
        for (is_green, said, effects_before_kill, meddling_hooks) in turns {
            let had_ended = world.stored.ending().is_some();
            world = World { is_green, effects_before_kill, meddling_hooks, edits: world.edits + 1, ..world };
            let effects = world.run(turn(&said));
            prop_assert!(!had_ended || effects.is_empty());
            prop_assert!(world.completions == 0 || had_ended || effects.ends_with("StoreRound"));
        }
        prop_assert!(world.completions <= 1);
    }
}
