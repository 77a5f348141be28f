//! Runs a loop's state machine: it carries out each effect, and feeds the result back in. The hook,
//! `run`, `--watch`, the driver and dispatch all come through here.

use camino::Utf8PathBuf;

use super::{
    LoopManager, checkpoint, commit, lifecycle, losses, measure, notify, plan_file, pull_request,
    worktree,
};
use crate::gates::Measurer;
use crate::loops::machine::{CommitRequest, Effect, Input, Stage, Transition};
use crate::loops::{CheckpointRecord, Ending, LoopState, Notice, Phase, Round};
use crate::model::{Error, ErrorKind, Exit, HatEvent};
use crate::project::Context;
use crate::render::{self, Audience, LoopView};
use crate::store::{LoopStore, events};
use crate::sys::secrets;

/// A loop as a command leaves it.
pub struct RoundOutcome {
    pub state: LoopState,
    /// The latest round, if there has been one.
    pub round: Option<Round>,
    pub report_path: Utf8PathBuf,
    pub notices: Vec<String>,
    pub next: WhatNext,
}

/// What the machine asks of its caller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhatNext {
    Nothing,
    RunAgent,
    AskToWait,
    GiveUpWaiting,
}

impl RoundOutcome {
    /// Where the loop stands, with no new measurement.
    pub fn as_stored(manager: &mut LoopManager, state: LoopState) -> Result<Self, Error> {
        let round = manager.store.round(&state.id, state.progress.rounds)?;
        Self::new(manager, state, round, WhatNext::Nothing)
    }

    fn new(
        manager: &mut LoopManager,
        state: LoopState,
        round: Option<Round>,
        next: WhatNext,
    ) -> Result<Self, Error> {
        // The answer that asks the agent to wait has no room for notices, so they are kept.
        let is_waiting = matches!(next, WhatNext::AskToWait | WhatNext::GiveUpWaiting);
        let notices = if is_waiting { Vec::new() } else { manager.store.take_notices()? };
        Ok(Self { report_path: manager.report_path(&state), notices, state, round, next })
    }

    pub fn view(&self) -> LoopView<'_> {
        LoopView { state: &self.state, round: self.round.as_ref(), report_path: &self.report_path }
    }

    pub fn exit(&self) -> Exit {
        let pull_request = self.state.progress.pull_request.as_ref();
        match &self.state.phase {
            Phase::Ended(_) if pull_request.is_some_and(|request| request.failure.is_some()) => {
                Exit::Stopped
            }
            Phase::Ended(ending) => ending.exit(),
            Phase::Paused => Exit::Stopped,
            Phase::Active => self.round.as_ref().map_or(Exit::Continue, Round::exit),
        }
    }
}

/// The effects that take time. They run with no lock on the loops.
enum Waiting {
    Measure(Box<LoopState>),
    Commit(Box<CommitRequest>),
    Done(Box<RoundOutcome>),
}

/// Feeds `input` to the loop's machine, and runs that until it waits for the agent or has ended.
pub async fn play(
    cx: &Context,
    measurer: &dyn Measurer,
    state: &LoopState,
    mut input: Input,
) -> Result<RoundOutcome, Error> {
    if let Input::TurnEnded(turn) = &mut input {
        turn.rewrite(&secrets::redact);
    }
    let cx = &worktree::enter(cx, state).await?;
    let mut machine =
        Machine { cx, id: &state.id, stage: Stage::AwaitingTurn, notices: Vec::new() };
    let mut waiting = machine.feed(|_, _| Ok(input))?;
    let mut measured_at = crate::sys::now();
    loop {
        for (state, notice, message) in std::mem::take(&mut machine.notices) {
            notify::send(cx, &state, notice, &message).await;
        }
        waiting = match waiting {
            Waiting::Done(mut outcome) => {
                wind_up(cx, &mut outcome).await?;
                return Ok(*outcome);
            }
            Waiting::Measure(state) => {
                measured_at = crate::sys::now();
                match Box::pin(measure::assess(cx, measurer, *state)).await {
                    Ok(assessment) => machine.feed(|manager, state| {
                        Ok(Input::Measured(Box::new(assessment.observe(
                            cx,
                            &manager.store,
                            state,
                        )?)))
                    })?,
                    Err(error) if error.kind == ErrorKind::StillMeasuring => {
                        machine.feed(|_, _| Ok(Input::DeadlinePassed))?
                    }
                    Err(error) => return Err(error),
                }
            }
            Waiting::Commit(request) => {
                let read_plan = || {
                    request
                        .state
                        .plan
                        .as_ref()
                        .and_then(|plan| std::fs::read(cx.root.join(&plan.file)).ok())
                };
                let plan_before = read_plan();
                let (commits, notices) = commit::commit_step(cx, &request, measured_at).await?;
                let has_changed_files = read_plan() != plan_before
                    || measure::files_digest(cx, &request.state).await
                        != request.state.files_digest(&request.tree);
                machine.feed(|manager, _| {
                    for notice in notices {
                        manager.store.add_notice(notice);
                    }
                    Ok(Input::Committed { commits, has_changed_files })
                })?
            }
        };
    }
}

/// Does what follows a loop's end, once: its pull request, its hooks and the word to a person.
pub async fn wind_up(cx: &Context, outcome: &mut RoundOutcome) -> Result<(), Error> {
    let state = &outcome.state;
    let has_any = state.spec.notify.is_some()
        || !state.spec.hooks.is_empty()
        || state.progress.pull_request.is_some();
    if state.ending().is_none() || state.progress.has_wound_up || !has_any {
        return Ok(());
    }
    if state.ending() != Some(&Ending::Complete) {
        lifecycle::run_around(cx, state, "loop.error").await;
    }
    let pull_request = Box::pin(pull_request::deliver(cx, outcome.view())).await;
    outcome.state = LoopManager::update(cx, &state.id, |state| {
        state.progress.has_wound_up = true;
        state.progress.pull_request = pull_request.or(state.progress.pull_request.take());
    })?;
    notify::send(cx, &outcome.state, Notice::Ended, &render::ending_notice(&outcome.state)).await;
    Ok(())
}

struct Machine<'a> {
    cx: &'a Context,
    id: &'a str,
    stage: Stage,
    /// What `ralph.notify` is to be told once the lock is released.
    notices: Vec<(LoopState, Notice, String)>,
}

impl Machine<'_> {
    /// Under the lock, reads the loop again and steps it until an effect has to wait. While no lock
    /// was held, the loop may have been cancelled or tightened.
    fn feed(
        &mut self,
        make_input: impl FnOnce(&mut LoopManager, &LoopState) -> Result<Input, Error>,
    ) -> Result<Waiting, Error> {
        LoopManager::with(self.cx, |manager| {
            let state = manager.reread(self.id)?;
            let input = make_input(manager, &state)?;
            self.step(manager, state, input)
        })
    }

    fn step(
        &mut self,
        manager: &mut LoopManager,
        state: LoopState,
        input: Input,
    ) -> Result<Waiting, Error> {
        let cx = self.cx;
        let Transition { state, stage, effects } =
            super::manager::step(state, std::mem::take(&mut self.stage), input);
        self.stage = stage;
        let mut stored_round = None;
        let mut next = WhatNext::Nothing;
        for effect in effects {
            match effect {
                Effect::Save => manager.store.amend(&state)?,
                Effect::Reopen => manager.store.reopen(&state)?,
                Effect::WritePlan(bytes) => plan_file::write(cx, &state, &bytes)?,
                Effect::LogEvents(published) => log_events(cx, &state, published)?,
                Effect::Note(note) => cx.note(note),
                Effect::Notify(notice, message) => {
                    self.notices.push((state.clone(), notice, message))
                }
                Effect::StoreRound(mut round, checkpoint) => {
                    store_round(cx, &mut manager.store, &state, &mut round, &checkpoint)?;
                    stored_round = Some(*round);
                }
                Effect::Measure => return Ok(Waiting::Measure(Box::new(state))),
                Effect::Commit(request) => return Ok(Waiting::Commit(request)),
                Effect::ParkTask { checkpoint, is_green } => {
                    let whereabouts = plan_file::park_work(cx, &state, checkpoint, is_green)?;
                    return self.step(manager, state, Input::TaskParked(whereabouts));
                }
                Effect::RunAgent => next = WhatNext::RunAgent,
                Effect::AskToWait => next = WhatNext::AskToWait,
                Effect::GiveUpWaiting => next = WhatNext::GiveUpWaiting,
            }
        }
        if stored_round.is_none() {
            stored_round = manager.store.round(&state.id, state.progress.rounds)?;
        }
        Ok(Waiting::Done(Box::new(RoundOutcome::new(manager, state, stored_round, next)?)))
    }
}

/// The state is saved last. Until then, the round does not count.
fn store_round(
    cx: &Context,
    store: &mut LoopStore,
    state: &LoopState,
    round: &mut Round,
    record: &CheckpointRecord,
) -> Result<(), Error> {
    round.hints = checkpoint::remember(cx, store, &state.id, round)?;
    let view = LoopView { state, round: Some(round), report_path: "".into() };
    store.record(&state.id, round, &render::round(view, Audience::File))?;
    store.add_checkpoint_record(&state.id, record)?;
    // The stored loop is still at the task that this round has ticked.
    if state.plan.as_ref().is_some_and(|plan| plan.has_just_ticked)
        && let Some((start, _)) =
            store.get(&state.id).and_then(|stored| stored.plan.as_ref()?.task_start)
    {
        losses::protect_task(cx, store, &state.id, start, record)?;
    }
    store.save(state)
}

/// Adds the events that moai-loop published to the events file, so that the file has them all.
pub fn log_events(cx: &Context, state: &LoopState, published: Vec<HatEvent>) -> Result<(), Error> {
    let Some((file, _)) = state.driver().and_then(|driver| driver.events_file.as_ref()) else {
        return Ok(());
    };
    for event in published {
        events::append(
            &cx.root.join(file),
            &event.topic,
            event.payload.into(),
            events::Author::Loop,
        )?;
    }
    Ok(())
}
