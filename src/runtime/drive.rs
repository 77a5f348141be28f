//! A loop that starts its own agent: a fresh process for each iteration, until the loop ends.

use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::manager::LoopManager;
use super::round::{self, RoundOutcome};
use super::{EngineError, Site, worktree};
use crate::agents::transcript::Transcript;
use crate::agents::{self, AgentInvocation};
use crate::app::turns;
use crate::config::backend::TurnArguments;
use crate::formats::{events, tags};
use crate::gates::Measurer;
use crate::loops::{Driver, LoopState, Turn, Worker};
use crate::model::{AgentRun, Event, HatEvent, Progress, RunEnd};
use crate::project::Scanner;
use crate::store::{self, LoopStore};
use crate::sys::fs::{self, Lock};
use crate::sys::{self, env};
use crate::{render, text};

const ROUNDS_RECALLED: u32 = 6;
/// After this many in a row, a rate limit counts as a failed turn.
const MOST_BACKOFFS: u32 = 8;

/// `_wheel` shows others that the loop has a driver.
pub async fn drive(
    site: &Site,
    measurer: &impl Measurer,
    state: LoopState,
    _wheel: Lock,
    progress: Progress<'_>,
) -> Result<RoundOutcome, EngineError> {
    let site = &worktree::enter(site, &state, progress).await?;
    let mut run = Run { site, id: state.id.clone(), lap: Instant::now(), progress };
    let mut state = run.take_over(&state).await?;
    loop {
        let turn = state.progress.pending_turn.clone().unwrap_or_default();
        let mut outcome = round::play(site, measurer, state, &turn, progress).await?;
        if !outcome.state.is_active() {
            return Ok(outcome);
        }
        outcome.notices.drain(..).for_each(|notice| progress(Event::Note(notice)));
        tokio::select! {
            worked = run.iterate(&outcome, turn.run.is_some()) => worked?,
            () = ended(site, &outcome.state.id) => {}
        }
        state = run.amend(|_| {})?;
        if !state.is_active() {
            return RoundOutcome::as_stored(&mut LoopManager::open(site)?, state);
        }
    }
}

/// Returns once someone has ended the loop. Where files cannot be watched, the next round finds
/// out.
pub async fn ended(site: &Site, id: &str) {
    if let Ok(mut watch) = store::watch(&site.root) {
        while LoopManager::open(site).map_or(true, |manager| manager.store.get(id).is_some()) {
            watch.changed().await;
        }
    } else {
        std::future::pending().await
    }
}

struct Run<'a> {
    site: &'a Site,
    id: String,
    /// When the time was last added to what the loop has spent.
    lap: Instant,
    progress: Progress<'a>,
}

impl Run<'_> {
    /// Changes the stored loop, and charges it for the time that has passed.
    fn amend(&mut self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState, EngineError> {
        let mut manager = LoopManager::open(self.site)?;
        let mut state = manager.reread(&self.id)?;
        let passed = std::mem::replace(&mut self.lap, Instant::now()).elapsed();
        if let Some(driver) = state.driver_mut() {
            driver.spent.seconds += passed.as_secs_f64();
            driver.seen_at = Some(sys::now());
        }
        change(&mut state);
        manager.store.amend(&state)?;
        Ok(state)
    }

    /// Takes the loop over, with whatever happened while it had no driver.
    async fn take_over(&mut self, state: &LoopState) -> Result<LoopState, EngineError> {
        let root = &self.site.root;
        let Some(mut driver) = state.driver().cloned() else { return Ok(state.clone()) };
        match &driver.events_file {
            Some((file, _)) => store::events::make_current(root, file)?,
            None => driver.events_file = Some((store::events::start(root).await?, 0)),
        }
        let mut state = LoopState { worker: Worker::Driver(Box::new(driver)), ..state.clone() };
        log_events(self.site, &mut state)?;
        let edits = edited_meanwhile(root, &state).await;
        self.amend(|stored| {
            stored.worker = state.worker;
            stored.progress.user_edits.extend(edits);
        })
    }

    /// Has the agent take its turn, and leaves that for the next round to measure.
    async fn iterate(
        &mut self,
        outcome: &RoundOutcome,
        follows_a_turn: bool,
    ) -> Result<(), EngineError> {
        let (prompt, [prompt_file, log]) = {
            let store = LoopStore::open(&self.site.root)?;
            (prompt(&store, outcome)?, store.turn_files(&self.id, outcome.state.progress.iteration))
        };
        fs::write_atomic(&prompt_file, prompt.as_bytes())?;
        let limits = outcome.state.driver().map(|driver| driver.limits).unwrap_or_default();
        let mut pause = if follows_a_turn { limits.cooldown_seconds } else { 0 };
        for backoffs in 0.. {
            let left =
                self.amend(|_| {})?.driver().map(|driver| driver.time_left()).unwrap_or_default();
            tokio::time::sleep(Duration::from_secs(pause.into()).min(left)).await;
            let state = self.amend(|_| {})?;
            let driver = state.driver().filter(|driver| driver.exhaustion().is_none());
            let Some(driver) = driver.filter(|_| state.is_active()) else { break };
            (self.progress)(Event::Note(render::turn_heading(outcome.view(), driver)));
            let invocation = invocation(self.site, &state, driver, &prompt, &prompt_file, &log);
            let files = turns::work_digest(self.site, &state).await;
            let (run, transcript) = agents::run(invocation, self.progress).await?;
            let log = log.file_name().unwrap_or_default().into();
            let run = AgentRun { hat: driver.queue.hat_turn.hat.clone(), log, ..run };
            (self.progress)(Event::Note(render::turn_ending(&run)));
            let is_limited = matches!(run.end, RunEnd::RateLimited(_)) && backoffs < MOST_BACKOFFS;
            // Work is measured first. If the limit is real, the next turn meets it again.
            if is_limited && files == turns::work_digest(self.site, &state).await {
                self.amend(|state| {
                    state.driver_mut().into_iter().for_each(|driver| driver.spent.add(&run))
                })?;
                pause = limits.backoff_seconds.saturating_mul(1 << backoffs);
                (self.progress)(Event::Note(format!(
                    "Waiting {}. That was not an iteration.",
                    text::duration(pause.into())
                )));
                continue;
            }
            let (file, mut offset) = driver.events_file.clone().unwrap_or_default();
            let emitted = store::events::read_from(&self.site.root.join(&file), &mut offset)?;
            let mut turn = turn(&state, run.clone(), &transcript, &prompt, emitted);
            turn.rewrite(&crate::gates::clean);
            self.amend(|state| {
                state.progress.pending_turn = Some(turn);
                if let Some(driver) = state.driver_mut() {
                    driver.spent.add(&run);
                    driver.events_file = Some((file, offset));
                }
            })?;
            break;
        }
        Ok(())
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        _ = self.amend(|_| {});
    }
}

/// In a worktree, whatever is done is done for the loop.
async fn edited_meanwhile(root: &Utf8Path, state: &LoopState) -> Vec<Utf8PathBuf> {
    let left =
        state.driver().and_then(|driver| driver.seen_at).filter(|_| state.spec.worktree.is_none());
    let Some(left) = left else { return Vec::new() };
    let is_newer = |path: &&Utf8PathBuf| {
        fs::Stamp::of(&root.join(path)).is_some_and(|stamp| stamp.changed > left.as_nanosecond())
    };
    let is_plan = |path: &&Utf8PathBuf| state.plan.as_ref().is_some_and(|plan| plan.file == **path);
    let tree = Scanner::remembering(root).scan(root, &state.spec.tool_settings).await;
    tree.files.keys().filter(|path| is_newer(path) && !is_plan(path)).cloned().collect()
}

fn prompt(store: &LoopStore, outcome: &RoundOutcome) -> Result<String, EngineError> {
    let state = &outcome.state;
    let numbers = state.progress.rounds.saturating_sub(ROUNDS_RECALLED) + 1..=state.progress.rounds;
    let rounds: Result<Vec<_>, _> =
        numbers.filter_map(|number| store.round(&state.id, number).transpose()).collect();
    Ok(render::prompt(outcome.view(), &rounds?))
}

pub fn command_line(
    driver: &Driver,
    prompt: &str,
    prompt_file: &Utf8Path,
    store: Option<&str>,
) -> Vec<String> {
    driver.next_backend().command_line(&TurnArguments {
        prompt,
        prompt_file: prompt_file.as_str(),
        allowed_commands: &driver.allowed_commands,
        dollars_left: driver.dollars_left(),
        store,
    })
}

fn invocation<'a>(
    site: &'a Site,
    state: &LoopState,
    driver: &'a Driver,
    prompt: &'a str,
    prompt_file: &Utf8Path,
    log: &'a Utf8Path,
) -> AgentInvocation<'a> {
    let root = &site.root;
    let backend = driver.next_backend();
    let events_file = root.join(driver.events_file.clone().unwrap_or_default().0);
    let mut vars = env::loop_vars(root, &state.id, state.progress.iteration);
    vars.extend(env::agent_vars(backend.is_restricted(&driver.allowed_commands), &events_file));
    let store = state.spec.worktree.as_ref().map(|_| site.home().root.join(".moai"));
    let command_line =
        command_line(driver, prompt, prompt_file, store.as_ref().map(|dir| dir.as_str()));
    AgentInvocation { backend, command_line, prompt, root, vars, timeout: driver.turn_time(), log }
}

/// What the agent said and emitted. A prompt that it only repeats says nothing.
fn turn(
    state: &LoopState,
    run: AgentRun,
    transcript: &Transcript,
    prompt: &str,
    mut events: Vec<HatEvent>,
) -> Turn {
    let finish = state.driver().and_then(|driver| driver.hat_config.finish.as_ref());
    let task = state
        .spec
        .task
        .prompt
        .as_deref()
        .map(str::trim)
        .filter(|task| Some(*task) != finish.map(String::as_str));
    let without_echo = |said: &str| {
        let said = said.replace(&prompt.trim().lines().collect::<Vec<_>>().join("\n"), "…");
        task.filter(|task| task.contains(['<', '\n']))
            .map_or(said.clone(), |task| said.replace(task, "…"))
    };
    let message = without_echo(transcript.last_message());
    let last_line = tags::last_line(&message).filter(|line| Some(line) == finish);
    let said = events::from_message(&without_echo(&transcript.prose));
    for event in said.into_iter().chain(last_line.map(|topic| HatEvent::new(topic, ""))) {
        if !events.contains(&event) {
            events.push(event);
        }
    }
    Turn { events, run: Some(run), ..Turn::from_message(&message, &state.spec.task) }
}

/// Adds what moai-loop itself has published to the events file, so that the file tells it all.
pub fn log_events(site: &Site, state: &mut LoopState) -> Result<(), EngineError> {
    if let Some(Driver { queue, events_file: Some((file, _)), .. }) = state.driver_mut() {
        for event in queue.unlogged.drain(..) {
            store::events::append(
                &site.root.join(&file),
                &event.topic,
                event.payload.into(),
                true,
            )?;
        }
    }
    Ok(())
}
