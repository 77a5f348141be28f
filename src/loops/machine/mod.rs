//! The loop as a pure state machine. `step` takes what has happened and says what to do next.
//! `runtime::effects` does it, and feeds the result back in.
//!
//! The stage is not stored, and a round counts only once `Effect::StoreRound` has run. Earlier
//! saves hold only the pending turn, parked tasks and commits. So a loop that is killed at any
//! point measures its pending turn again, and COMPLETE is stored last.

mod round;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use jiff::Timestamp;

use self::round::{Evaluation, PlanStep};
use super::{CheckpointRecord, Commits, Ending, LoopState, Notice, Phase, Round, Turn};
use crate::config::Settings;
use crate::model::{Hash, HatEvent, Tree, Verdict};

pub use round::{Observation, PreviousVerdict};

/// How often in a row a hook sends the agent back to wait for a measurement.
const MOST_WAITS: u32 = 6;

/// What the machine is waiting for.
#[derive(Debug, Default)]
pub enum Stage {
    #[default]
    AwaitingTurn,
    Measuring(Attempt),
    Parking(Attempt, Box<Observation>),
    Committing(Attempt, Box<Observation>),
}

/// The effort to turn one turn into a stored round. It may take several measurements.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    turn: Turn,
    /// Whether the saved state has taken the turn in already. That happens when a task is parked.
    is_turn_applied: bool,
    /// How many commits had a git hook that changed files.
    disturbed_commits: u32,
    /// The plan file as it was written ahead of a commit.
    written_plan: Option<Vec<u8>>,
    /// Set if the turn is saved as the pending one, where another process may take it up. It is the
    /// number of rounds that the loop had then.
    pending_since: Option<u32>,
    /// A measurement of this attempt that had to be made again. Its fixes are still in the files.
    superseded: Option<Box<Observation>>,
}

impl Attempt {
    /// Whether another process has stored a round for this same turn meanwhile. Applying the turn
    /// again would tick a second task for one promise.
    fn is_overtaken(&self, state: &LoopState) -> bool {
        self.pending_since.is_some_and(|rounds| rounds != state.progress.rounds)
    }
}

#[derive(Debug)]
pub enum Input {
    /// `Turn::default()` means that nothing new was reported, so the pending turn is used if there
    /// is one.
    TurnEnded(Turn),
    Measured(Box<Observation>),
    /// A hook must answer, and the measurement is still running.
    DeadlinePassed,
    /// Holds a sentence that says where the task's work is now.
    TaskParked(String),
    Committed {
        commits: Commits,
        has_changed_files: bool,
    },
    Pause,
    /// Hands the loop to this conversation, or to the next one that stops.
    Resume {
        owner: Option<String>,
    },
    /// Holds how it was cancelled, such as "by a slash command".
    Cancel(String),
    Blocked {
        reason: String,
        is_from_driven_agent: bool,
    },
    /// The time for an answer to the agent's question has run out.
    Unanswered,
    /// A lifecycle hook forbids the next turn, for this reason.
    Refused(String),
    /// A person accepts these findings, and the configuration as it is now.
    Approve {
        findings: Vec<Hash>,
        settings: Box<Settings>,
    },
}

/// Effects are carried out in order. Only the last of a step may wait for the outside world.
#[derive(Debug)]
pub enum Effect {
    Save,
    /// Takes the loop out of the archive, and saves it.
    Reopen,
    WritePlan(Vec<u8>),
    /// Adds events that moai-loop published to the events file.
    LogEvents(Vec<HatEvent>),
    /// Tells the person something while they wait.
    Note(String),
    /// Tells the person something through `ralph.notify`.
    Notify(Notice, String),
    /// Stores the round and its checkpoint, and then saves the state.
    StoreRound(Box<Round>, CheckpointRecord),
    /// Answered by `Measured` or `DeadlinePassed`.
    Measure,
    /// Takes the current task's work out of the files. Answered by `TaskParked`.
    ParkTask {
        checkpoint: Hash,
        is_green: bool,
    },
    /// Answered by `Committed`.
    Commit(Box<CommitRequest>),
    /// Answered by `TurnEnded`.
    RunAgent,
    /// Has the hook send the agent back, to stop again when the measurement may be done.
    AskToWait,
    /// Has the hook let the agent go, and say that nothing was verified.
    GiveUpWaiting,
}

#[derive(Debug)]
pub struct CommitRequest {
    /// The loop as it will be once its round is stored.
    pub state: LoopState,
    pub verdict: Verdict,
    pub tree: Rc<Tree>,
    /// The title of the task that was ticked.
    pub task: Option<String>,
}

pub struct Transition {
    pub state: LoopState,
    pub stage: Stage,
    pub effects: Vec<Effect>,
}

/// `state` must be the stored one, read just now: another process may have changed it while the
/// last effect ran.
pub fn step(mut state: LoopState, mut stage: Stage, input: Input, now: Timestamp) -> Transition {
    let mut effects = Vec::new();
    stage = match (stage, input) {
        (
            Stage::Committing(attempt, observation),
            Input::Committed { commits, has_changed_files },
        ) => {
            state.commits = Some(commits);
            after_commit(&mut state, attempt, observation, has_changed_files, now, &mut effects)
        }
        (_, Input::Approve { findings, settings }) if state.can_be_approved() => {
            state.approve(findings, *settings, now);
            effects.push(Effect::Reopen);
            measure(Attempt { turn: Turn::approval(), ..Attempt::default() }, &mut effects)
        }
        (_, _) if state.ending().is_some() => Stage::AwaitingTurn,
        (
            _,
            input @ (Input::Pause
            | Input::Resume { .. }
            | Input::Cancel(_)
            | Input::Blocked { .. }
            | Input::Unanswered
            | Input::Refused(_)),
        ) => {
            steer(&mut state, input, now);
            effects.push(Effect::Save);
            Stage::AwaitingTurn
        }
        (Stage::AwaitingTurn, Input::TurnEnded(turn)) if state.is_active() => {
            let mut attempt = Attempt { turn, ..Attempt::default() };
            if attempt.turn == Turn::default()
                && let Some(pending) = &state.progress.pending_turn
            {
                attempt.turn = pending.clone();
                attempt.pending_since = Some(state.progress.rounds);
            }
            measure(attempt, &mut effects)
        }
        (Stage::Measuring(attempt), Input::DeadlinePassed) if state.is_active() => {
            let turn = if attempt.is_overtaken(&state) { Turn::default() } else { attempt.turn };
            wait(&mut state, turn, &mut effects)
        }
        (Stage::Measuring(attempt), Input::Measured(observation)) if state.is_active() => {
            after_measurement(&mut state, attempt, observation, now, &mut effects)
        }
        (Stage::Parking(attempt, observation), Input::TaskParked(whereabouts)) => {
            after_parking(&mut state, attempt, &observation, &whereabouts, &mut effects)
        }
        // The loop was paused, or this input answers nothing that the machine asked for.
        (_, _) => Stage::AwaitingTurn,
    };
    Transition { state, stage, effects }
}

fn measure(attempt: Attempt, effects: &mut Vec<Effect>) -> Stage {
    effects.push(Effect::Measure);
    Stage::Measuring(attempt)
}

fn steer(state: &mut LoopState, input: Input, now: Timestamp) {
    state.progress.updated = now;
    match input {
        Input::Pause => state.phase = Phase::Paused,
        Input::Unanswered => state.give_up_on_answer(now),
        Input::Resume { .. } if state.driver().is_some() => state.phase = Phase::Active,
        Input::Resume { owner } => state.hand_to(owner),
        Input::Cancel(how) => state.end(Ending::Cancelled(how), now),
        // The next round takes this in: it measures the agent's work first, and a plan may have
        // other tasks to go on with.
        Input::Blocked { reason, is_from_driven_agent }
            if is_from_driven_agent || state.plan.is_some() =>
        {
            state.progress.blocked = Some(reason)
        }
        Input::Blocked { reason, .. } | Input::Refused(reason) => {
            state.end(Ending::Blocked(reason), now)
        }
        _ => {}
    }
}

fn wait(state: &mut LoopState, turn: Turn, effects: &mut Vec<Effect>) -> Stage {
    state.progress.pending_turn = Some(turn);
    effects.push(Effect::Save);
    if state.progress.waits < MOST_WAITS {
        state.progress.waits += 1;
        effects.push(Effect::AskToWait);
    } else {
        state.progress.waits = 0;
        effects.push(Effect::GiveUpWaiting);
    }
    Stage::AwaitingTurn
}

fn after_measurement(
    state: &mut LoopState,
    mut attempt: Attempt,
    mut observation: Box<Observation>,
    now: Timestamp,
    effects: &mut Vec<Effect>,
) -> Stage {
    if attempt.is_overtaken(state) {
        return measure(Attempt::default(), effects);
    }
    if let Some(earlier) = attempt.superseded.take() {
        observation.include(*earlier);
    }
    if state.spec.policy != observation.policy {
        // The gates were tightened while the tools ran.
        attempt.superseded = Some(observation);
        return measure(attempt, effects);
    }
    let evaluation = Evaluation::of(state, &attempt.turn, attempt.is_turn_applied, &observation);
    if let PlanStep::Park { is_green, .. } = evaluation.plan_step {
        effects.push(Effect::ParkTask { checkpoint: observation.checkpoint, is_green });
        return Stage::Parking(attempt, observation);
    }

    let decided = evaluation.decide(&observation, now);
    // A dispatcher delivers only what is committed, so it also commits what a git hook changed. A
    // hook that mends files often refuses the first commit, and takes the second.
    let most_commits = if state.spec.is_dispatched || is_uncommitted(state) { 2 } else { 1 };
    if !decided.is_green_step
        || state.commits.is_none()
        || attempt.disturbed_commits >= most_commits
    {
        return store_if_delivered(state, decided, &attempt, &observation, effects);
    }
    state.progress.pending_turn = Some(attempt.turn.clone());
    attempt.pending_since = Some(state.progress.rounds);
    effects.push(Effect::Save);
    effects.extend(decided.plan_file.clone().map(Effect::WritePlan));
    attempt.written_plan = decided.plan_file;
    effects.push(Effect::Commit(Box::new(CommitRequest {
        state: decided.state,
        verdict: decided.round.verdict,
        tree: observation.tree.clone(),
        task: decided.ticked_task,
    })));
    Stage::Committing(attempt, observation)
}

fn after_parking(
    state: &mut LoopState,
    attempt: Attempt,
    observation: &Observation,
    whereabouts: &str,
    effects: &mut Vec<Effect>,
) -> Stage {
    let evaluation = Evaluation::of(state, &attempt.turn, attempt.is_turn_applied, observation);
    let parked = evaluation.park(observation, whereabouts);
    *state = parked.state;
    effects.extend(parked.plan_file.map(Effect::WritePlan));
    log_events(state, effects);
    let (kind, message) = parked.notice;
    effects.extend([Effect::Save, Effect::Note(message.clone()), Effect::Notify(kind, message)]);
    // Parking changed the files, so what was measured no longer holds.
    measure(Attempt { turn: parked.turn, is_turn_applied: true, ..attempt }, effects)
}

fn after_commit(
    state: &mut LoopState,
    mut attempt: Attempt,
    observation: Box<Observation>,
    has_changed_files: bool,
    now: Timestamp,
    effects: &mut Vec<Effect>,
) -> Stage {
    if !state.is_active() {
        effects.push(Effect::Save);
        return Stage::AwaitingTurn;
    }
    if attempt.is_overtaken(state) {
        effects.push(Effect::Save);
        return measure(Attempt::default(), effects);
    }
    if has_changed_files {
        attempt.disturbed_commits += 1;
        effects.push(Effect::Note("A git hook changed files, so they are measured again.".into()));
    }
    // The round is decided again, because the loop may have changed while the git hooks ran.
    let evaluation = Evaluation::of(state, &attempt.turn, attempt.is_turn_applied, &observation);
    let must_park = matches!(evaluation.plan_step, PlanStep::Park { .. });
    if has_changed_files || must_park || state.spec.policy != observation.policy {
        effects.push(Effect::Save);
        attempt.written_plan = None;
        attempt.superseded = Some(observation);
        return measure(attempt, effects);
    }
    store_if_delivered(state, evaluation.decide(&observation, now), &attempt, &observation, effects)
}

fn is_uncommitted(state: &LoopState) -> bool {
    state.commits.as_ref().is_some_and(|commits| commits.shortfall.is_some())
}

fn store_if_delivered(
    state: &mut LoopState,
    decided: round::DecidedRound,
    attempt: &Attempt,
    observation: &Observation,
    effects: &mut Vec<Effect>,
) -> Stage {
    let is_delivery =
        decided.ticked_task.is_some() || decided.state.ending() == Some(&Ending::Complete);
    // A dispatcher decides for itself what has been delivered.
    if is_delivery && is_uncommitted(state) && !state.spec.is_dispatched {
        return pause_undelivered(state, decided, observation, effects);
    }
    store(state, decided, attempt, effects)
}

/// A step that is not committed is neither ticked nor complete. Its turn stays pending, so resuming
/// measures it and tries again.
fn pause_undelivered(
    state: &mut LoopState,
    decided: round::DecidedRound,
    observation: &Observation,
    effects: &mut Vec<Effect>,
) -> Stage {
    state.phase = Phase::Paused;
    state.progress.start_tree = decided.state.progress.start_tree;
    state.progress.files_modified = decided.state.progress.files_modified;
    // The agent's claim may have been its tick, which is taken out here.
    state.progress.pending_turn.get_or_insert_default().has_promised |=
        decided.ticked_task.is_some();
    effects.push(Effect::Save);
    if let (Some(mut plan), Some((saved_as, mut text))) =
        (state.plan.clone(), observation.plan_file.clone())
    {
        plan.reconcile(&mut text);
        effects.push(Effect::WritePlan(saved_as.encode(&text)));
    }
    // The round's own notes may say that work was lost, and no report will show them.
    effects.extend(decided.round.verdict.notes.into_iter().map(Effect::Note));
    effects.extend(state.undelivered().map(|why| Effect::Notify(Notice::Waiting, why.to_owned())));
    Stage::AwaitingTurn
}

fn store(
    state: &mut LoopState,
    decided: round::DecidedRound,
    attempt: &Attempt,
    effects: &mut Vec<Effect>,
) -> Stage {
    *state = decided.state;
    // Writing the same text again would undo an edit that a person made during the commit.
    if decided.plan_file != attempt.written_plan {
        effects.extend(decided.plan_file.map(Effect::WritePlan));
    }
    log_events(state, effects);
    effects.push(Effect::StoreRound(Box::new(decided.round), decided.checkpoint));
    effects.extend(decided.question.map(|question| Effect::Notify(Notice::Question, question)));
    if state.is_active() && state.driver().is_some() {
        effects.push(Effect::RunAgent);
    }
    Stage::AwaitingTurn
}

fn log_events(state: &mut LoopState, effects: &mut Vec<Effect>) {
    if let Some(driver) = state.driver_mut()
        && !driver.queue.unlogged.is_empty()
    {
        effects.push(Effect::LogEvents(std::mem::take(&mut driver.queue.unlogged)));
    }
}

impl Stage {
    pub fn name(&self) -> &'static str {
        match self {
            Self::AwaitingTurn => "AwaitingTurn",
            Self::Measuring(_) => "Measuring",
            Self::Parking(..) => "Parking",
            Self::Committing(..) => "Committing",
        }
    }
}

impl Input {
    pub fn name(&self) -> &'static str {
        match self {
            Self::TurnEnded(_) => "TurnEnded",
            Self::Measured(_) => "Measured",
            Self::DeadlinePassed => "DeadlinePassed",
            Self::TaskParked(_) => "TaskParked",
            Self::Committed { .. } => "Committed",
            Self::Pause => "Pause",
            Self::Unanswered => "Unanswered",
            Self::Refused(_) => "Refused",
            Self::Resume { .. } => "Resume",
            Self::Cancel(_) => "Cancel",
            Self::Blocked { .. } => "Blocked",
            Self::Approve { .. } => "Approve",
        }
    }
}

impl Effect {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Save => "Save",
            Self::Reopen => "Reopen",
            Self::WritePlan(_) => "WritePlan",
            Self::LogEvents(_) => "LogEvents",
            Self::Note(_) => "Note",
            Self::Notify(..) => "Notify",
            Self::StoreRound(..) => "StoreRound",
            Self::Measure => "Measure",
            Self::ParkTask { .. } => "ParkTask",
            Self::Commit(_) => "Commit",
            Self::RunAgent => "RunAgent",
            Self::AskToWait => "AskToWait",
            Self::GiveUpWaiting => "GiveUpWaiting",
        }
    }
}
