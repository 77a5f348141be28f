//! What a turn and the measurement after it mean for a loop: for its hats, its plan and its end.

use crate::loops::decide::stall;
use crate::loops::person::unanswered;
use crate::model::TestId;
use std::collections::BTreeSet;
use std::rc::Rc;

use camino::Utf8PathBuf;
use jiff::Timestamp;

use crate::loops::{
    Best, CheckpointRecord, Counts, Decision, Delta, Ending, LoopState, Notice, Rank, Round,
    RoundFingerprint, TaskStatus, Turn, decide,
};
use crate::model::{FixReport, Hash, Policy, Status, Tree, Verdict, gate_names};
use crate::text::{self, SavedAs};

/// Everything that the machine needs to know about one measurement. Each hash names an object that
/// is in the store already.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// The gates that were measured.
    pub policy: Policy,
    pub verdict: Verdict,
    /// The verdict's figures in one line.
    pub figures: String,
    pub before_fixes: Counts,
    pub fixes: FixReport,
    pub tree: Rc<Tree>,
    pub listing: Hash,
    pub checkpoint: Hash,
    /// The results of this measurement, which become the baseline's if a task is ticked.
    pub results: Option<Hash>,
    /// The results of the loop's baseline, as far as they are known now.
    pub baseline_results: Option<Hash>,
    pub start_tree: Hash,
    pub changed_since_start: Vec<Utf8PathBuf>,
    /// Whether the agent has changed a file since its task began.
    pub has_task_changes: bool,
    /// Whether one of those files may hold tests.
    pub has_test_changes: bool,
    pub tool_outputs: BTreeSet<Utf8PathBuf>,
    pub test_files: Vec<Utf8PathBuf>,
    pub failing_tests: Vec<TestId>,
    pub previous: Option<PreviousVerdict>,
    /// The plan file's encoding and text.
    pub plan_file: Option<(SavedAs, String)>,
    /// The length of the events file.
    pub events_end: u64,
    /// When the measurement ended.
    pub at: Timestamp,
}

impl Observation {
    /// Takes over what an earlier measurement of the same round saw first, and the fixes it made.
    pub fn include(&mut self, earlier: Observation) {
        self.before_fixes = earlier.before_fixes;
        self.start_tree = earlier.start_tree;
        self.changed_since_start.extend(earlier.changed_since_start);
        self.changed_since_start.sort();
        self.changed_since_start.dedup();
        let mut fixes = earlier.fixes;
        fixes.applied.append(&mut self.fixes.applied);
        fixes.undone.append(&mut self.fixes.undone);
        fixes.diff += &self.fixes.diff;
        fixes.notes = std::mem::take(&mut self.fixes.notes);
        self.fixes = fixes;
    }
}

#[derive(Clone, Debug)]
pub struct PreviousVerdict {
    pub verdict: Verdict,
    pub changed_since: Vec<Utf8PathBuf>,
}

/// A copy of a loop that has taken in a turn and its measurement.
pub struct Evaluation {
    state: LoopState,
    turn: Turn,
    verdict: Verdict,
    /// The files that the agent changed since the last round.
    changed: Vec<Utf8PathBuf>,
    plan_text: String,
    pub plan_step: PlanStep,
}

/// What happens to the plan's current task.
pub enum PlanStep {
    Stay,
    Ticked { title: String },
    Park { title: String, reason: String, is_green: bool },
}

pub struct DecidedRound {
    pub state: LoopState,
    pub round: Round,
    pub checkpoint: CheckpointRecord,
    pub plan_file: Option<Vec<u8>>,
    pub ticked_task: Option<String>,
    /// What the agent has asked in this turn, if the loop waits for the answer.
    pub question: Option<String>,
    /// Whether the work is a step that `--commit` commits.
    pub is_green_step: bool,
}

pub struct ParkedTask {
    pub state: LoopState,
    pub turn: Turn,
    pub plan_file: Option<Vec<u8>>,
    pub notice: (Notice, String),
}

impl Evaluation {
    pub fn of(
        state: &LoopState,
        turn: &Turn,
        is_turn_applied: bool,
        observation: &Observation,
    ) -> Self {
        let mut state = state.clone();
        let mut turn = turn.clone();
        let mut verdict = observation.verdict.clone();
        state.review.results = observation.baseline_results;
        state.progress.pending_turn = None;
        // What the tools wrote in the last round has changed since then, and is not the agent's
        // work.
        let mut ignored = state.ignored_files();
        if !verdict.is_partial {
            state.progress.tool_outputs.clear();
            state.progress.test_files.clone_from(&observation.test_files);
        }
        state.progress.failing_tests.clone_from(&observation.failing_tests);
        state.progress.tool_outputs.extend(observation.tool_outputs.iter().cloned());

        let previous = observation.previous.as_ref();
        ignored.extend(state.ignored_files());
        let changed_since = previous.iter().flat_map(|previous| &previous.changed_since);
        let changed: Vec<_> =
            changed_since.filter(|path| !ignored.contains(*path)).cloned().collect();

        let mut plan_text = String::new();
        let mut is_plan_unsettled = false;
        if let (Some(plan), Some((_, text))) = (&mut state.plan, &observation.plan_file) {
            plan_text.clone_from(text);
            let edits = plan.reconcile(&mut plan_text);
            verdict.notes.extend(edits.notes);
            // Ticking the box is only a claim. The gates decide whether the tick stays.
            turn.has_promised |= edits.ticked_current;
            is_plan_unsettled = edits.has_new_step || edits.has_problem;
        }
        let is_idle = state.needs_change() && !observation.has_task_changes;
        if !is_idle || turn.has_failed() {
            turn.unchanged = None;
        }
        state.progress.lacks_work = is_idle && turn.unchanged.is_none();
        turn.has_promised |= turn.unchanged.is_some();
        if !is_turn_applied {
            let was_red = previous.is_some_and(|previous| !state.is_green(&previous.verdict));
            state.apply_turn(&mut turn, &verdict, was_red, !changed.is_empty());
        }

        let task = state.plan.as_ref().and_then(|plan| plan.current());
        let owes_test = task.is_some_and(|task| task.details.is_test_first)
            && observation.has_task_changes
            && !observation.has_test_changes;
        if turn.has_promised && owes_test {
            turn.has_promised = false;
            verdict.notes.push("The task is to write a test, and no test file has changed.".into());
        }
        turn.has_promised &= turn.question.is_none() && !is_plan_unsettled;
        let is_attempt = !is_turn_applied && !state.is_resumed(&turn) && !turn.is_approval;
        let seconds = observation.at.duration_since(state.progress.updated).as_secs_f64().max(0.0);
        if let Some(task) = state.plan.as_mut().and_then(|plan| plan.current_mut())
            && is_attempt
        {
            task.effort.add_round(turn.run.as_ref(), seconds);
        }

        let mut evaluation =
            Self { state, turn, verdict, changed, plan_text, plan_step: PlanStep::Stay };
        evaluation.plan_step = evaluation.step_plan(observation);
        evaluation
    }

    fn step_plan(&mut self, observation: &Observation) -> PlanStep {
        let is_green = self.state.is_green(&self.verdict);
        let reason_to_park = self.reason_to_park(observation);
        let last_commit = self.state.commits.as_ref().and_then(|commits| commits.made.last());
        let Some(plan) = &mut self.state.plan else { return PlanStep::Stay };
        let Some(title) = plan.current().map(|task| task.title.clone()) else {
            return PlanStep::Stay;
        };

        let is_claimed = self.turn.has_promised && self.turn.blocked.is_none();
        let is_done = is_claimed && is_green && !self.state.progress.lacks_work;
        let index = plan.current.unwrap_or_default();
        if is_done && plan.tick(&mut self.plan_text) {
            plan.pending = self.verdict.pending.clone();
            if plan.tasks.iter().all(|task| task.effort.commit.as_ref() != last_commit) {
                plan.tasks[index].effort.commit = last_commit.cloned();
            }
            if let Some(why) = &self.turn.unchanged {
                self.state.progress.unchanged.push(format!("{title}: {why}"));
            }
            self.state.review.move_baseline(observation.listing, observation.results);
            self.leave_task(observation);
            return PlanStep::Ticked { title };
        }
        // The last open task is not parked. It ends the loop, and its work stays in the files.
        if let Some(reason) = reason_to_park
            && plan.count(&TaskStatus::Open) > 1
        {
            return PlanStep::Park { title, reason, is_green };
        }
        if self.turn.has_promised && !is_green {
            self.verdict.notes.push(
                "The task was said to be done, and is not ticked: the gates do not pass.".into(),
            );
        }
        PlanStep::Stay
    }

    fn reason_to_park(&self, observation: &Observation) -> Option<String> {
        let Self { state, turn, verdict, .. } = self;
        if let Some(why) = turn.blocked.clone().or(turn.question.as_deref().map(unanswered)) {
            return Some(text::sentence(&format!("blocked: {}", text::clip(&why, 300))));
        }
        if let Some(reasons) = state.review.is_due(verdict, turn.justification.as_ref()) {
            let mut reason = "Awaiting review: it changed tests or gates.".to_owned();
            for why in reasons {
                reason += &format!(" {}", text::sentence(&text::clip(&why, 300)));
            }
            return Some(reason);
        }
        // A failure of the agent itself would park one task after another.
        if turn.has_failed() || state.is_resumed(turn) {
            return None;
        }
        let plan = state.plan.as_ref()?;
        let effort = &plan.current()?.effort;
        let rounds = effort.rounds - effort.earlier_rounds;
        if plan.rounds_for_a_task > 0 && rounds >= plan.rounds_for_a_task {
            return Some(format!("It was not done in {}.", text::count(rounds, "iteration")));
        }
        let fingerprint = RoundFingerprint::of(&observation.tree, verdict, state, turn);
        Some(text::sentence(&stall(state, &fingerprint)?.reason()))
    }

    /// Forgets what the agent said about a task that has just been ticked or parked, so that none
    /// of it is taken to be about the next task.
    fn leave_task(&mut self, observation: &Observation) {
        self.state.progress.lacks_work = false;
        let turn = std::mem::take(&mut self.turn);
        self.turn = Turn { run: turn.run, events: turn.events, ..Turn::default() };
        if let Some(driver) = self.state.driver_mut() {
            driver.queue.start(&driver.hat_config);
            if let Some((_, bytes_read)) = &mut driver.events_file {
                *bytes_read = observation.events_end;
            }
        }
    }

    /// Returns the bytes that the plan file should hold.
    fn finish_plan(&mut self, observation: &Observation) -> Option<Vec<u8>> {
        let plan = self.state.plan.as_mut()?;
        let (saved_as, _) = observation.plan_file.as_ref()?;
        let bytes = saved_as.encode(&self.plan_text);
        plan.last_seen = Some(Hash::of(&bytes));
        plan.has_just_ticked = matches!(self.plan_step, PlanStep::Ticked { .. });
        Some(bytes)
    }

    /// `whereabouts` is a sentence that says where the task's work is now.
    pub fn park(mut self, observation: &Observation, whereabouts: &str) -> ParkedTask {
        let mut notice = (Notice::Parked, String::new());
        let is_for_review = self.turn.blocked.is_none()
            && self.turn.question.is_none()
            && self.state.review.is_due(&self.verdict, self.turn.justification.as_ref()).is_some();
        if let (PlanStep::Park { title, reason, .. }, Some(plan)) =
            (&self.plan_step, &mut self.state.plan)
        {
            let kind = if self.turn.question.is_some() { Notice::Question } else { Notice::Parked };
            notice = (kind, format!("Parked \"{title}\": {reason} {whereabouts}"));
            if let Some(task) = plan.current_mut() {
                task.question = self.turn.question.clone();
                task.findings = self.verdict.findings.clone();
                task.findings
                    .retain(|finding| is_for_review && finding.gate == gate_names::INTEGRITY);
            }
            // The tests that the task wrote have gone with its work, and must not be missed.
            self.state.review.results = plan.results_at_start;
            plan.park(format!("{reason} {whereabouts}"));
            self.state.review.forget_findings();
            self.leave_task(observation);
        }
        let plan_file = self.finish_plan(observation);
        ParkedTask { state: self.state, turn: self.turn, plan_file, notice }
    }

    pub fn decide(mut self, observation: &Observation, now: Timestamp) -> DecidedRound {
        let plan_file = self.finish_plan(observation);
        let Self { mut state, mut turn, verdict, changed, plan_text, plan_step } = self;
        if let Some(question) = &turn.question {
            state.progress.mailbox.question = Some(question.clone());
            // Only a driver can wait. In a conversation, the person is there.
            if state.driver().is_none() {
                turn.blocked.get_or_insert(unanswered(question));
            }
        }
        if let Some(plan) = &mut state.plan
            && plan.take_next(&plan_text)
        {
            plan.task_start = Some((observation.checkpoint, now));
            plan.results_at_start = state.review.results;
        }

        let fingerprint = RoundFingerprint::of(&observation.tree, &verdict, &state, &turn);
        let decision = decide(&state, &verdict, &fingerprint, &turn);
        if decision == Decision::End(Ending::Complete) {
            state.progress.unchanged.extend(turn.unchanged.clone());
        }
        let iteration = state.progress.iteration + 1;
        // Where there is a task, any attempt at it is better than the untouched project.
        let has_task = state.spec.task.prompt.is_some() || state.plan.is_some();
        let ignored = state.ignored_files();
        if has_task && state.progress.files_modified.iter().all(|path| ignored.contains(path)) {
            state.progress.best = None;
        }
        note_if_best(&mut state, &verdict, iteration, &observation.figures);
        let checkpoint = CheckpointRecord {
            name: iteration.to_string(),
            at: now,
            checkpoint: observation.checkpoint,
            baseline: state.review.baseline,
            figures: observation.figures.clone(),
        };

        let ticked_task = match plan_step {
            PlanStep::Ticked { title } => Some(title),
            PlanStep::Stay | PlanStep::Park { .. } => None,
        };
        let is_plain_step = state.plan.is_none() && turn.blocked.is_none() && !turn.has_failed();
        let is_step =
            ticked_task.is_some() || is_plain_step || decision == Decision::End(Ending::Complete);
        // A test that fails on purpose is committed along with the code that makes it pass.
        let is_green_step =
            is_step && verdict.status() == Status::Pass && verdict.pending.is_empty();

        let is_counted = decision == Decision::Continue && !state.is_resumed(&turn);
        let previous = observation.previous.as_ref();
        let round = Round {
            number: state.progress.rounds + 1,
            iteration: state.progress.iteration + u32::from(is_counted),
            at: now,
            delta: previous.map(|previous| Delta::between(&previous.verdict, &verdict, changed)),
            tree: observation.listing,
            hints: Vec::new(),
            agent: turn.run.clone(),
            decision,
            verdict,
            before_fixes: observation.before_fixes,
            fixes: observation.fixes.clone(),
        };
        state.progress.start_tree = Some(observation.start_tree);
        state.progress.files_modified.clone_from(&observation.changed_since_start);
        state.advance(&round, fingerprint, &turn);
        DecidedRound {
            state,
            round,
            checkpoint,
            plan_file,
            ticked_task,
            question: turn.question,
            is_green_step,
        }
    }
}

/// Of two iterations that rank the same, the later one is the best.
fn note_if_best(state: &mut LoopState, verdict: &Verdict, iteration: u32, figures: &str) {
    let rank = Rank::of(verdict, state.plan.as_ref());
    let is_best = state
        .progress
        .best
        .as_ref()
        .is_none_or(|best| rank <= best.rank || best.iteration == iteration);
    if is_best && !state.spec.task.is_ungated {
        state.progress.best = Some(Best { iteration, rank, figures: figures.to_owned() });
    }
}
