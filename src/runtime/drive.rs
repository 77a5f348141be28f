//! Drives a loop: starts a fresh agent process for each iteration, until the loop ends.

use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::agent_turn::{self, TakenTurn};
use super::{
    LoopManager, RoundOutcome, WhatNext, commit, effects, lifecycle, measure, notify, worktree,
};
use crate::gates::Measurer;
use crate::loops::machine::Input;
use crate::loops::{LoopState, Notice, Turn};
use crate::model::{Error, RunEnd};
use crate::project::{self, Context};
use crate::store::{self, LoopStore, Objects};
use crate::sys::fs::{self, Lock};
use crate::{agents, sys, text};

/// After this many in a row, a limit that names no time counts as a failed turn.
const MOST_BACKOFFS: u32 = 8;

const POLL: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_millis(250);

/// The lock is held until this returns, which shows other processes that the loop has a driver.
pub async fn drive(
    cx: &Context,
    measurer: &dyn Measurer,
    state: LoopState,
    _driver_lock: Lock,
) -> Result<RoundOutcome, Error> {
    let cx = &worktree::enter(cx, &state).await?;
    if state.driver().is_some_and(|driver| driver.is_sandboxed) {
        agents::sandbox::check_available(cx).await?;
    }
    let mut session = Session {
        cx,
        id: state.id.clone(),
        charged_until: Instant::now(),
        is_waiting: false,
        limited_until: Timestamp::MIN,
    };
    let state = session.take_over(state).await?;
    let heartbeat = LoopStore::open(&cx.root)?.heartbeat_file(&state.id);
    tokio::select! {
        outcome = Box::pin(play_rounds(session, measurer, state)) => outcome,
        never = keep_touching(&heartbeat) => match never {},
    }
}

/// After a kill or a power cut, the file's time tells the agent's changes from the user's later ones.
async fn keep_touching(file: &Utf8Path) -> std::convert::Infallible {
    loop {
        _ = fs::touch(file);
        tokio::time::sleep(HEARTBEAT).await;
    }
}

async fn play_rounds(
    mut session: Session<'_>,
    measurer: &dyn Measurer,
    mut state: LoopState,
) -> Result<RoundOutcome, Error> {
    let cx = session.cx;
    loop {
        // The agent's turn is stored as the pending one, which an empty turn stands for.
        let mut outcome =
            effects::play(cx, measurer, &state, Input::TurnEnded(Turn::default())).await?;
        if outcome.next != WhatNext::RunAgent {
            return Ok(outcome);
        }
        for notice in outcome.notices.drain(..) {
            cx.note(notice);
        }
        tokio::select! {
            biased;
            () = wait_until_ended(cx, &state.id) => {}
            result = Box::pin(session.run_agent(outcome)) => result?,
        }
        state = session.update(|_| {})?;
    }
}

/// Returns once someone has ended the loop. The store is polled, since a watch would not outlive a
/// `git clean` of its folder. After the first look it is opened only when a change has settled,
/// since opening it halfway through a clean would take the missing state file for a cancellation.
pub async fn wait_until_ended(cx: &Context, id: &str) {
    loop {
        let seen = store::revision(&cx.root);
        if !LoopManager::with(cx, |manager| Ok(manager.store.get(id).is_some())).unwrap_or(true) {
            return;
        }
        let mut last = seen;
        loop {
            tokio::time::sleep(POLL).await;
            let revision = store::revision(&cx.root);
            if revision != seen && revision == last && !store::is_being_cleaned(&cx.root) {
                break;
            }
            last = revision;
        }
    }
}

/// One process's time as the driver of a loop.
struct Session<'a> {
    cx: &'a Context,
    id: String,
    /// The time up to here has been added to the loop's run time.
    charged_until: Instant,
    /// Whether it is waiting for a limit to end or for a person, which is not run time.
    is_waiting: bool,
    /// When the main agent's last limit ends.
    limited_until: Timestamp,
}

impl Session<'_> {
    /// Changes the stored loop, and charges it for the time that has passed.
    fn update(&mut self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState, Error> {
        let passed = std::mem::replace(&mut self.charged_until, Instant::now()).elapsed();
        let passed = if self.is_waiting { Duration::ZERO } else { passed };
        LoopManager::update(self.cx, &self.id, |state| {
            change(state);
            if let Some(driver) = state.driver_mut() {
                driver.spent.seconds += passed.as_secs_f64();
                driver.seen_at = Some(sys::now());
            }
        })
    }

    /// Opens the loop's events file, and notes what the user edited while it had no driver.
    async fn take_over(&mut self, mut state: LoopState) -> Result<LoopState, Error> {
        let cx = self.cx;
        let user_edits = edited_since_last_driven(cx, &state).await?;
        commit::note_user_edits(cx, &mut state, &user_edits).await?;
        let Some(driver) = state.driver_mut() else { return Ok(state) };
        match &driver.events_file {
            Some((file, _)) => store::events::make_current(&cx.root, file)?,
            None => driver.events_file = Some((store::events::start(&cx.env, &cx.root).await?, 0)),
        }
        let published = std::mem::take(&mut driver.queue.unlogged);
        effects::log_events(cx, &state, published)?;
        self.update(|stored| {
            stored.worker = state.worker;
            stored.commits = state.commits;
            stored.progress.user_edits = state.progress.user_edits;
            stored.progress.user_edits.extend(user_edits);
        })
    }

    /// Has the agent take a turn, and stores that as the loop's pending turn.
    async fn run_agent(&mut self, mut outcome: RoundOutcome) -> Result<(), Error> {
        let cx = self.cx;
        if outcome.state.progress.mailbox.question.is_some() {
            self.wait_for_answer(&outcome.state).await?;
        }
        outcome.state = self.update(|state| state.progress.mailbox.show_unsent())?;
        let Some(driver) = outcome.state.driver().filter(|_| outcome.state.is_active()) else {
            return Ok(());
        };
        if outcome.round.as_ref().is_some_and(|round| round.agent.is_some()) {
            let cooldown = Duration::from_secs(driver.limits.cooldown_seconds.into());
            tokio::time::sleep(cooldown.min(driver.time_left())).await;
        }
        if !lifecycle::before_turn(cx, &outcome.state).await? {
            return Ok(());
        }
        self.take_turn(outcome).await
    }

    /// Tries until a turn ends in something other than a limit. After the main agent's limit the
    /// fallback is tried, and after the fallback's too it waits for whichever ends first.
    async fn take_turn(&mut self, mut outcome: RoundOutcome) -> Result<(), Error> {
        let cx = self.cx;
        let mut backoffs = 0;
        let mut is_fallback_limited = false;
        loop {
            outcome.state = self.update(|_| {})?;
            let state = &outcome.state;
            let Some(driver) = state.driver() else { return Ok(()) };
            if !state.is_active() || driver.exhaustion().is_some() {
                return Ok(());
            }
            let is_limited = self.limited_until > sys::now();
            let fallback = if is_fallback_limited { None } else { driver.fallback_if(is_limited) };
            let files_before = measure::files_digest(cx, state).await;
            let taken = Box::pin(agent_turn::take(cx, &outcome, driver, fallback)).await?;
            let Some(RunEnd::RateLimited(said)) = taken.turn.run.as_ref().map(|run| &run.end)
            else {
                return self.store_turn(taken);
            };

            let named = agents::reset_time(said, &sys::now().to_zoned_datetime(TimeZone::system()));
            let backoff = i64::from(driver.limits.backoff_seconds) << backoffs;
            let until = named.unwrap_or(sys::now() + SignedDuration::from_secs(backoff));
            if fallback.is_none() {
                self.limited_until = until;
            }
            // If the agent changed files before it met a limit, that work is measured first. A
            // limit that is real stops the next turn too.
            if backoffs == MOST_BACKOFFS || files_before != measure::files_digest(cx, state).await {
                return self.store_turn(taken);
            }
            self.charge_for(&taken)?;
            is_fallback_limited |= fallback.is_some();
            if driver.fallback.is_some() && !is_fallback_limited {
                continue;
            }
            backoffs += u32::from(named.is_none());
            let first_free = if is_limited { until.min(self.limited_until) } else { until };
            self.wait_out_limit(state, first_free).await?;
            is_fallback_limited = false;
        }
    }

    async fn wait_out_limit(&mut self, state: &LoopState, until: Timestamp) -> Result<(), Error> {
        let seconds = until.duration_since(sys::now()).as_secs_f64().max(0.0).round() as u64;
        let wait = text::duration(seconds);
        self.cx.note(format!("Waiting {wait}. That was not an iteration."));
        let message =
            format!("The agent has met a limit. It goes on at {}.", until.strftime("%F %T UTC"));
        notify::send(self.cx, state, Notice::Waiting, &message).await;
        self.wait(until, |_| false).await
    }

    /// If no answer comes in time, the loop goes on without one or ends, as its settings say.
    async fn wait_for_answer(&mut self, state: &LoopState) -> Result<(), Error> {
        let limits = state.driver().map(|driver| driver.limits).unwrap_or_default();
        self.cx.note(format!(
            "The agent asks: {}\nWaiting up to {} for `moai-loop answer \"...\"`.",
            state.progress.mailbox.question.as_deref().unwrap_or_default(),
            text::duration(limits.answer_seconds.into())
        ));
        lifecycle::run(self.cx, state, "pre.human.interact").await;
        let until = sys::now() + SignedDuration::from_secs(limits.answer_seconds.into());
        self.wait(until, |state| state.progress.mailbox.question.is_none()).await?;
        lifecycle::run(self.cx, state, "post.human.interact").await;
        LoopManager::with(self.cx, |manager| {
            let state = manager.reread(&self.id)?;
            manager.steer(state, Input::Unanswered).map(drop)
        })
    }

    /// Waits by the wall clock, which goes on while the machine sleeps. The time is not charged.
    async fn wait(
        &mut self,
        until: Timestamp,
        is_over: fn(&LoopState) -> bool,
    ) -> Result<(), Error> {
        self.update(|_| {})?;
        self.is_waiting = true;
        let mut seen = None;
        while sys::now() < until {
            let revision = store::loop_revision(&self.cx.root, &self.id);
            if seen.replace(revision) != Some(revision) && !store::is_being_cleaned(&self.cx.root) {
                let state = LoopManager::with(self.cx, |manager| manager.reread(&self.id))?;
                if is_over(&state) || !state.is_active() {
                    break;
                }
            }
            tokio::time::sleep(POLL).await;
        }
        self.update(|_| {})?;
        self.is_waiting = false;
        Ok(())
    }

    /// Counts the usage of a turn that is not stored.
    fn charge_for(&mut self, taken: &TakenTurn) -> Result<LoopState, Error> {
        self.update(|state| {
            if let (Some(driver), Some(run)) = (state.driver_mut(), &taken.turn.run) {
                driver.spent.add(run);
            }
        })
    }

    fn store_turn(&mut self, taken: TakenTurn) -> Result<(), Error> {
        let TakenTurn { turn, guidance, events_read } = taken;
        self.update(|state| {
            if let (Some(driver), Some(run)) = (state.driver_mut(), &turn.run) {
                driver.spent.add(run);
                driver.events_file.iter_mut().for_each(|(_, bytes)| *bytes = events_read);
            }
            state.progress.mailbox.unsent.extend(guidance);
            state.progress.pending_turn = Some(turn);
        })?;
        Ok(())
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        // Even after an interrupt, the time is charged and the driver's last moment is noted.
        _ = self.update(|_| {});
    }
}

async fn edited_since_last_driven(
    cx: &Context,
    state: &LoopState,
) -> Result<Vec<Utf8PathBuf>, Error> {
    let Some(seen_at) = state.driver().and_then(|driver| driver.seen_at) else {
        return Ok(Vec::new());
    };
    if state.spec.worktree.is_some() {
        // Whatever anyone does in the loop's own worktree is done for the loop.
        return Ok(Vec::new());
    }
    let heartbeat = fs::Stamp::of(&LoopStore::open(&cx.root)?.heartbeat_file(&state.id));
    let last_alive = heartbeat.map_or(0, |stamp| stamp.modified).max(seen_at.as_nanosecond());
    let mut loops_own = state.ignored_files();
    // A person who mends what a git hook refused does that for the loop.
    if state.commits.as_ref().is_some_and(|commits| commits.shortfall.is_some()) {
        loops_own.extend(
            cx.git()
                .changed_files()
                .await
                .into_iter()
                .flatten()
                .filter(|path| commit::is_loops_own(state, path)),
        );
    }
    let objects = Objects::open(&cx.root)?;
    let tree = project::scan(cx, &state.spec.tool_settings).await;
    let mut edited = Vec::new();
    for (path, entry) in &tree.files {
        let is_newer =
            fs::Stamp::of(&cx.root.join(path)).is_some_and(|stamp| stamp.changed > last_alive);
        // What is stored already was put back by a restore, or by the end of an interrupted fix.
        let is_put_back =
            || state.progress.files_modified.contains(path) && objects.has(entry.hash);
        if is_newer && !loops_own.contains(path) && !is_put_back() {
            edited.push(path.clone());
        }
    }
    Ok(edited)
}
