//! Drives a loop: starts a fresh agent process for each iteration, until the loop ends.

use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::{LoopManager, RoundOutcome, WhatNext, commit, effects, measure, worktree};
use crate::agents::{self, AgentInvocation, Transcript};
use crate::config::backend::TurnArguments;
use crate::formats::{events, tags};
use crate::gates::Measurer;
use crate::loops::machine::Input;
use crate::loops::{Driver, LoopState, Turn};
use crate::model::{AgentRun, Error, HatEvent, RunEnd};
use crate::project::{self, Context};
use crate::store::{self, LoopStore, Objects};
use crate::sys::fs::{self, Lock};
use crate::sys::{self, env, secrets};
use crate::{render, text};

/// How many earlier rounds the agent's prompt tells of.
const ROUNDS_RECALLED: u32 = 6;
/// After this many in a row, a rate limit counts as a failed turn.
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
    let mut session = Session { cx, id: state.id.clone(), charged_until: Instant::now() };
    let state = session.take_over(state).await?;
    let heartbeat = LoopStore::open(&cx.root)?.heartbeat_file(&state.id);
    tokio::select! {
        outcome = play_rounds(session, measurer, state) => outcome,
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
            result = session.run_agent(&outcome) => result?,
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
}

impl Session<'_> {
    /// Changes the stored loop, and charges it for the time that has passed.
    fn update(&mut self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState, Error> {
        let passed = std::mem::replace(&mut self.charged_until, Instant::now()).elapsed();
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
    async fn run_agent(&mut self, outcome: &RoundOutcome) -> Result<(), Error> {
        let cx = self.cx;
        let prompt = Prompt::write(cx, outcome)?;
        let limits = outcome.state.driver().map(|driver| driver.limits).unwrap_or_default();
        let follows_a_turn = outcome.round.as_ref().is_some_and(|round| round.agent.is_some());
        let mut pause = if follows_a_turn { limits.cooldown_seconds } else { 0 };
        for backoffs in 0.. {
            let time_left =
                self.update(|_| {})?.driver().map(Driver::time_left).unwrap_or_default();
            tokio::time::sleep(Duration::from_secs(pause.into()).min(time_left)).await;
            let state = self.update(|_| {})?;
            let Some(driver) = state.driver() else { break };
            if !state.is_active() || driver.exhaustion().is_some() {
                break;
            }

            cx.note(render::turn_heading(outcome.view(), driver));
            let files_before = measure::files_digest(cx, &state).await;
            let (mut run, transcript) =
                agents::run(cx, invocation(cx, &state, driver, &prompt)).await?;
            run.hat.clone_from(&driver.queue.hat_turn.hat);
            cx.note(render::turn_ending(&run));

            // If the agent changed files before it met a limit, that work is measured first. A
            // limit that is real stops the next turn too.
            let is_limited = matches!(run.end, RunEnd::RateLimited(_)) && backoffs < MOST_BACKOFFS;
            if !is_limited || files_before != measure::files_digest(cx, &state).await {
                return self.store_turn(&state, driver, run, &transcript, &prompt);
            }
            self.update(|state| {
                if let Some(driver) = state.driver_mut() {
                    driver.spent.add(&run);
                }
            })?;
            pause = limits.backoff_seconds.saturating_mul(1 << backoffs);
            cx.note(format!(
                "Waiting {}. That was not an iteration.",
                text::duration(pause.into())
            ));
        }
        Ok(())
    }

    fn store_turn(
        &mut self,
        state: &LoopState,
        driver: &Driver,
        run: AgentRun,
        transcript: &Transcript,
        prompt: &Prompt,
    ) -> Result<(), Error> {
        let (file, mut bytes_read) = driver.events_file.clone().unwrap_or_default();
        let emitted = store::events::read_from(&self.cx.root.join(&file), &mut bytes_read)?;
        let mut turn = read_turn(state, transcript, &prompt.text, emitted);
        turn.rewrite(&secrets::redact);
        self.update(|state| {
            if let Some(driver) = state.driver_mut() {
                driver.spent.add(&run);
                driver.events_file = Some((file, bytes_read));
            }
            state.progress.pending_turn = Some(Turn { run: Some(run), ..turn });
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

/// The prompt of one iteration, with the files that keep it and the agent's output.
struct Prompt {
    text: String,
    file: Utf8PathBuf,
    log: Utf8PathBuf,
    heartbeat: Utf8PathBuf,
}

impl Prompt {
    fn write(cx: &Context, outcome: &RoundOutcome) -> Result<Self, Error> {
        let LoopState { id, progress, .. } = &outcome.state;
        let store = LoopStore::open(&cx.root)?;
        let mut recalled = Vec::new();
        for number in progress.rounds.saturating_sub(ROUNDS_RECALLED) + 1..=progress.rounds {
            recalled.extend(store.round(id, number)?);
        }
        let text = render::prompt(outcome.view(), &recalled);
        let [file, log] = store.turn_files(id, progress.iteration);
        fs::write_atomic(&file, text.as_bytes())?;
        Ok(Self { text, file, log, heartbeat: store.heartbeat_file(id) })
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

/// `store` is the loop's store, if that lies outside the agent's tree.
pub fn agent_command_line(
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
    cx: &Context,
    state: &LoopState,
    driver: &'a Driver,
    prompt: &'a Prompt,
) -> AgentInvocation<'a> {
    let backend = driver.next_backend();
    let (events_file, _) = driver.events_file.clone().unwrap_or_default();
    let mut vars = env::loop_vars(&cx.root, &state.id, state.progress.iteration);
    vars.extend(env::agent_vars(
        backend.is_restricted(&driver.allowed_commands),
        &cx.root.join(events_file),
    ));
    let main_store = store::main_root(&cx.root).join(".moai");
    let store = state.spec.worktree.is_some().then_some(main_store.as_str());
    let command_line = agent_command_line(driver, &prompt.text, &prompt.file, store);
    AgentInvocation {
        backend,
        command_line,
        prompt: &prompt.text,
        vars,
        timeout: driver.turn_time(),
        log: &prompt.log,
        heartbeat: Some(&prompt.heartbeat),
    }
}

/// What the agent said and emitted. Tags in a prompt that it only repeats do not count.
fn read_turn(
    state: &LoopState,
    transcript: &Transcript,
    prompt: &str,
    mut events: Vec<HatEvent>,
) -> Turn {
    let finish = state.driver().and_then(|driver| driver.hat_config.finish.as_deref());
    let mut echoes = vec![prompt.trim().lines().collect::<Vec<_>>().join("\n")];
    if let Some(task) = state.spec.task.prompt.as_deref().map(str::trim)
        && Some(task) != finish
        && task.contains(['<', '\n'])
    {
        echoes.push(task.to_owned());
    }
    let without_echoes =
        |said: &str| echoes.iter().fold(said.to_owned(), |said, echo| said.replace(echo, "…"));

    let message = without_echoes(transcript.last_message());
    let mut stated = events::from_message(&without_echoes(&transcript.prose));
    if let Some(topic) = finish
        && tags::last_line(&message).as_deref() == finish
    {
        stated.push(HatEvent::new(topic, ""));
    }
    for event in stated {
        if !events.contains(&event) {
            events.push(event);
        }
    }
    Turn { events, ..Turn::from_message(&message, &state.spec.task) }
}
