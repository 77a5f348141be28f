//! One turn of a driven loop: the prompt, the agent or the wave of agents, and what they said.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::RoundOutcome;
use crate::agents::{self, AgentInvocation, Transcript};
use crate::config::backend::{Backend, TurnArguments};
use crate::formats::{agent_memories, events, tags};
use crate::loops::{Driver, LoopState, Round, Turn};
use crate::model::{AgentRun, Error, HatEvent, RunEnd, Usage};
use crate::project::Context;
use crate::render::{self, LoopView};
use crate::store::{self, LoopStore, agent_notes};
use crate::sys::{env, fs, secrets};

/// How many earlier rounds the agent's prompt tells of.
const ROUNDS_RECALLED: u32 = 6;

pub struct TakenTurn {
    pub turn: Turn,
    /// What a person has written to the events file meanwhile.
    pub guidance: Vec<String>,
    /// How much of the loop's events file has now been read.
    pub events_read: u64,
}

/// What the agents of one turn have in common.
struct Setting<'a> {
    cx: &'a Context,
    outcome: &'a RoundOutcome,
    driver: &'a Driver,
    backend: &'a Backend,
    /// `--model` is for the main agent, and a fallback would not know the name.
    model: Option<&'a str>,
    recalled: Vec<Round>,
    prompt_file: Utf8PathBuf,
    log: Utf8PathBuf,
    heartbeat: Utf8PathBuf,
}

pub async fn take(
    cx: &Context,
    outcome: &RoundOutcome,
    driver: &Driver,
    fallback: Option<&Backend>,
) -> Result<TakenTurn, Error> {
    let state = &outcome.state;
    let setting = Setting::new(cx, outcome, driver, fallback)?;
    cx.note(render::turn_heading(outcome.view(), driver, setting.backend));
    let (events_file, mut events_read) = driver.events_file.clone().unwrap_or_default();
    let events_file = cx.root.join(events_file);
    let mut turn = if driver.is_wave() {
        setting.run_wave(&events_file).await?
    } else {
        setting.run_one(state, "", &events_file, BTreeMap::new()).await?
    };
    turn.run.iter().for_each(|run| cx.note(render::turn_ending(run)));

    let mut emitted = store::events::read_from(&events_file, &mut events_read)?;
    turn.events.retain(|stated| !emitted.contains(stated));
    emitted.append(&mut turn.events);
    let mut guidance = Vec::new();
    for event in emitted {
        match event.topic.as_str() {
            HatEvent::QUESTION => turn.question = Some(event.payload),
            HatEvent::BLOCKED => turn.blocked = Some(event.payload),
            HatEvent::JUSTIFY => turn.justification = Some(event.payload),
            HatEvent::GUIDANCE | HatEvent::ANSWER => {
                guidance.push(secrets::known().mask(&event.payload))
            }
            _ => turn.events.push(event),
        }
    }
    turn.open_tasks = open_tasks(cx, &state.id);
    turn.rewrite(&secrets::redact);
    Ok(TakenTurn { turn, guidance, events_read })
}

/// A list that cannot be read may hold any task, so it counts as one.
fn open_tasks(cx: &Context, loop_id: &str) -> Vec<String> {
    let mut tasks = match agent_notes::tasks(&cx.root) {
        Ok(tasks) => tasks,
        Err(error) => return vec![error.cause],
    };
    tasks.retain(|task| task.is_unfinished() && task.loop_id.as_deref() == Some(loop_id));
    tasks
        .iter()
        .map(|task| secrets::known().mask(&format!("{} ({})", task.title, task.id)))
        .collect()
}

impl<'a> Setting<'a> {
    fn new(
        cx: &'a Context,
        outcome: &'a RoundOutcome,
        driver: &'a Driver,
        fallback: Option<&'a Backend>,
    ) -> Result<Self, Error> {
        let LoopState { id, progress, .. } = &outcome.state;
        let store = LoopStore::open(&cx.root)?;
        let mut recalled = Vec::new();
        for number in progress.rounds.saturating_sub(ROUNDS_RECALLED) + 1..=progress.rounds {
            recalled.extend(store.round(id, number)?);
        }
        let [prompt_file, log] = store.turn_files(id, progress.iteration);
        Ok(Self {
            cx,
            outcome,
            driver,
            backend: fallback.unwrap_or(driver.next_backend()),
            model: if fallback.is_some() { None } else { driver.model.as_deref() },
            recalled,
            prompt_file,
            log,
            heartbeat: store.heartbeat_file(id),
        })
    }

    /// Runs one agent on the prompt for `state`. `suffix` keeps its files apart from other agents'.
    /// The turn has the events that it stated, and not those that it wrote to `events_file`.
    async fn run_one(
        &self,
        state: &LoopState,
        suffix: &str,
        events_file: &Utf8Path,
        mut vars: BTreeMap<String, String>,
    ) -> Result<Turn, Error> {
        let Self { cx, driver, backend, .. } = *self;
        let memories = agent_notes::memories(&cx.root).unwrap_or_default();
        let memories = agent_memories::newest_within(memories, driver.hat_config.memory_tokens);
        let prompt =
            render::prompt(LoopView { state, ..self.outcome.view() }, &self.recalled, &memories);
        let prompt_file = with_suffix(&self.prompt_file, suffix);
        fs::write_atomic(&prompt_file, prompt.as_bytes())?;

        vars.extend(env::loop_vars(&cx.root, &state.id, state.progress.iteration));
        vars.extend(env::agent_vars(backend.is_restricted(&driver.allowed_commands), events_file));
        vars.extend(self.model.map(|model| (env::MODEL.to_owned(), model.to_owned())));
        let main_store = store::main_root(&cx.root).join(".moai");
        let command_line = backend.command_line(&TurnArguments {
            model: self.model,
            store: state.spec.worktree.is_some().then_some(main_store.as_str()),
            ..turn_arguments(driver, &prompt, &prompt_file)
        });
        let invocation = AgentInvocation {
            backend,
            command_line,
            prompt: &prompt,
            vars,
            timeout: driver.turn_time(),
            log: &with_suffix(&self.log, suffix),
            heartbeat: Some(&self.heartbeat),
            is_sandboxed: driver.is_sandboxed,
        };
        let (mut run, transcript) = agents::run(cx, invocation).await?;
        run.hat.clone_from(&driver.queue.hat_turn.hat);
        Ok(Turn { run: Some(run), ..read_turn(state, &transcript, &prompt) })
    }

    /// Gives each of the hat's events to an agent of its own. Together they are one turn.
    async fn run_wave(&self, events_file: &Utf8Path) -> Result<Turn, Error> {
        let started = std::time::Instant::now();
        let at_once = self.driver.hat().map_or(1, |hat| hat.concurrency as usize);
        let workers = self.driver.queue.hat_turn.events.iter().enumerate();
        let workers = workers.map(|(index, event)| self.run_worker(index, event, events_file));
        let turns: Vec<Turn> = stream::iter(workers).buffered(at_once).try_collect().await?;

        let runs: Vec<&AgentRun> = turns.iter().flat_map(|turn| &turn.run).collect();
        // The wave has failed only if no agent of it has finished.
        let telling = runs.iter().find(|run| run.end == RunEnd::Finished).or(runs.first());
        let run = telling.map(|run| AgentRun {
            seconds: started.elapsed().as_secs_f64(),
            usage: runs.iter().filter_map(|run| run.usage).reduce(Usage::plus),
            ..(*run).clone()
        });
        let mut wave = Turn { run, ..Turn::default() };
        if wave.has_failed() {
            return Ok(wave);
        }
        for turn in turns {
            wave.blocked = wave.blocked.or(turn.blocked);
            wave.justification = wave.justification.or(turn.justification);
            wave.question = wave.question.or(turn.question);
            wave.events.extend(turn.events);
        }
        super::effects::log_events(self.cx, &self.outcome.state, wave.events.clone())?;
        Ok(wave)
    }

    async fn run_worker(
        &self,
        index: usize,
        event: &HatEvent,
        events_file: &Utf8Path,
    ) -> Result<Turn, Error> {
        let mut state = self.outcome.state.clone();
        if let Some(driver) = state.driver_mut() {
            driver.queue.hat_turn.events = vec![event.clone()];
        }
        let suffix = format!("-{index}");
        let own_events = with_suffix(events_file, &suffix);
        _ = std::fs::remove_file(&own_events);
        let vars = [
            (env::WAVE_WORKER, "1".to_owned()),
            (
                "RALPH_WAVE_ID",
                event.wave.clone().unwrap_or(format!("w-{}", state.progress.iteration)),
            ),
            ("RALPH_WAVE_INDEX", index.to_string()),
        ];
        let vars = vars.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let mut turn = self.run_one(&state, &suffix, &own_events, vars).await?;
        turn.events.extend(store::events::read_from(&own_events, &mut 0)?);
        _ = std::fs::remove_file(&own_events);

        // The hat that gathers the results must hear of each agent that gave none.
        if let Some(topic) = self.driver.hat().and_then(|hat| hat.topics().next())
            && turn.events.is_empty()
        {
            let how = turn
                .run
                .as_ref()
                .and_then(|run| run.end.trouble())
                .unwrap_or("gave no result".into());
            turn.events
                .push(HatEvent::new(topic, format!("The agent for \"{}\" {how}.", event.payload)));
        }
        Ok(turn)
    }
}

fn with_suffix(file: &Utf8Path, suffix: &str) -> Utf8PathBuf {
    let stem = file.file_stem().unwrap_or_default();
    file.with_file_name(format!("{stem}{suffix}.{}", file.extension().unwrap_or_default()))
}

fn turn_arguments<'a>(
    driver: &'a Driver,
    prompt: &'a str,
    prompt_file: &'a Utf8Path,
) -> TurnArguments<'a> {
    TurnArguments {
        prompt,
        prompt_file: prompt_file.as_str(),
        allowed_commands: &driver.allowed_commands,
        dollars_left: driver.dollars_left(),
        model: driver.model.as_deref(),
        store: None,
    }
}

pub fn agent_command_line(driver: &Driver, prompt: &str, prompt_file: &Utf8Path) -> Vec<String> {
    driver.next_backend().command_line(&turn_arguments(driver, prompt, prompt_file))
}

/// What the agent said. Tags in a prompt that it only repeats do not count.
fn read_turn(state: &LoopState, transcript: &Transcript, prompt: &str) -> Turn {
    let finish = state.driver().and_then(|driver| driver.hat_config.finish.as_deref());
    let mut echoes = vec![prompt.trim().lines().collect::<Vec<_>>().join("\n")];
    if let Some(task) = state.spec.task.prompt.as_deref().map(str::trim)
        && Some(task) != finish
        && task.contains(['<', '\n'])
    {
        echoes.push(task.to_owned());
    }
    let without_echoes = |said: &str| {
        echoes.iter().fold(said.to_owned(), |said, echo| {
            said.replace(&crate::text::plain(echo), "…").replace(echo, "…")
        })
    };

    let message = without_echoes(transcript.last_message());
    let mut stated = events::from_message(&without_echoes(&transcript.prose));
    if let Some(topic) = finish
        && tags::last_line(&message).as_deref() == finish
    {
        stated.push(HatEvent::new(topic, ""));
    }
    let mut turn = Turn::from_message(&message, &state.spec.task);
    for event in stated {
        if !turn.events.contains(&event) {
            turn.events.push(event);
        }
    }
    turn
}
