//! Turns flags and configuration into the loop that they ask for.

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::plan_file;
use super::worktree::WorktreeOrigin;
use crate::config::backend::{AllowedCommands, Backend, CUSTOM};
use crate::config::catalog::{self, LanguageSpec};
use crate::config::{self, Driving, GateFlags, Settings};
use crate::loops::{
    Commits, Conversation, Driver, LoopProgress, LoopSpec, LoopState, PullRequest, Task,
    TaskStatus, Worker,
};
use crate::model::{Error, Hash, Policy};
use crate::project::Context;
use crate::sys::{self, fs};
use crate::{agents, store};

const PLAN_PROMISE: &str = "DONE";
const PROMPT_FILE: &str = "PROMPT.md";
/// The agents that `cli.backend: auto` looks for, in order.
const USUAL_AGENTS: [&str; 8] =
    ["claude", "kiro", "gemini", "codex", "amp", "copilot", "opencode", "pi"];

/// The default limit under `--watch`. A person saves far more often than an agent stops.
const WATCHED_ITERATIONS: u32 = 1000;

/// How many iterations a plan's task may take by default. Each hat takes one for its part.
const TASK_ITERATIONS: u32 = 5;
const TASK_ITERATIONS_WITH_HATS: u32 = 20;
/// What each task of a plan adds to the default limit on run time.
const TASK_SECONDS: u32 = 30 * 60;

/// What the command line asks of a loop.
#[derive(Clone, Debug, Default)]
pub struct LoopOptions {
    pub gates: GateFlags,
    pub max_iterations: Option<u32>,
    pub auto_fix: bool,
    pub id: Option<String>,
    pub task: Task,
    /// The conversation that asks for the loop.
    pub owner: Option<String>,
    pub baseline: BaselineSource,
    /// Whether it takes over the task and the gates of a loop that has just stopped short.
    pub continues_unfinished: bool,
    pub agent: AgentOptions,
    /// The plan's file, as an absolute path.
    pub plan: Option<Utf8PathBuf>,
    pub commits: Option<Commits>,
    pub worktree: Option<WorktreeOrigin>,
    pub pull_request: Option<PullRequest>,
    /// Whether it may exceed the limit on loops.
    pub is_forced: bool,
    /// Whether a person's saves start its rounds.
    pub is_watched: bool,
    /// Whether `dispatch` is asking. Its loops do not count toward the limit.
    pub is_dispatched: bool,
}

/// The files that the integrity gate compares a loop's work with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BaselineSource {
    /// The files as the first round finds them.
    #[default]
    FirstRound,
    /// The last commit, for a loop that starts after the work did.
    Head,
    /// A snapshot that was stored before the work began.
    Snapshot(Hash),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentOptions {
    pub backend: Option<Backend>,
    pub preset: Option<String>,
    pub model: Option<String>,
    pub fallback: Option<Backend>,
    pub is_sandboxed: bool,
    /// Whether a file, or an earlier command, may choose an agent to start.
    pub may_drive: bool,
    pub is_unattended: bool,
    pub run_seconds: Option<u32>,
    pub turn_seconds: Option<u32>,
    pub failures: Option<u32>,
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
}

impl LoopOptions {
    /// A new loop, which is not stored yet.
    pub fn new_loop(&self, cx: &Context, settings: &Settings) -> Result<LoopState, Error> {
        let now = sys::now();
        let mut state = LoopState {
            id: self.loop_id(now),
            spec: self.spec(cx, settings)?,
            progress: LoopProgress { started: now, updated: now, ..LoopProgress::default() },
            worker: Worker::Conversation(Conversation::owned_by(self.owner.clone())),
            commits: self.commits.clone(),
            ..LoopState::default()
        };
        state.review.starts_at_head = self.baseline != BaselineSource::FirstRound;
        if let BaselineSource::Snapshot(snapshot) = self.baseline {
            state.review.baseline = Some(snapshot);
        }
        if let Some(file) = &self.plan {
            state.plan = Some(plan_file::open(&cx.root, file)?);
            state.spec.task.promise.get_or_insert(PLAN_PROMISE.into());
        }
        self.attach_driver(cx, settings, &mut state)?;
        if state.spec.task.is_ungated && state.spec.task.prompt.is_none() && state.plan.is_none() {
            return Err(Error::usage(
                "--no-gates needs a prompt",
                "Give the task: moai-loop run \"the task\" --no-gates",
            ));
        }
        if self.is_watched {
            state.spec.max_iterations = WATCHED_ITERATIONS;
        }
        fit_limits_to_plan(&mut state, settings);
        state.progress.pull_request.clone_from(&self.pull_request);
        self.adjust(&mut state)?;
        if self.id.is_none()
            && let Some(prompt) = &state.spec.task.prompt
        {
            // The configuration may have supplied the prompt that the id is named after.
            state.id = LoopState::generate_id(prompt, id_salt(now));
        }
        if let Some(origin) = &self.worktree {
            // A worktree's branch is of use only if the work is committed to it.
            state.commits = Some(Commits::default());
            state.spec.worktree = Some(origin.place(cx, &state.id)?);
        }
        Ok(state)
    }

    fn loop_id(&self, now: Timestamp) -> String {
        let topic = self.plan.as_ref().and_then(|file| file.file_stem()).unwrap_or("gates");
        self.id.clone().unwrap_or_else(|| LoopState::generate_id(topic, id_salt(now)))
    }

    fn spec(&self, cx: &Context, settings: &Settings) -> Result<LoopSpec, Error> {
        let configured =
            if self.task.is_ungated { Policy::default() } else { settings.policy.clone() };
        let mut policy = self.gates.apply(configured)?;
        policy.integrity = !policy.enabled().is_empty();
        Ok(LoopSpec {
            task: self.task.clone(),
            policy,
            config_file: cx.config_file.clone(),
            worktree: store::worktree_at(&cx.root),
            is_dispatched: self.is_dispatched,
            ..LoopSpec::from_settings(settings)
        })
    }

    /// Has moai-loop start the loop's agent, if a flag or the configuration names one.
    pub fn attach_driver(
        &self,
        cx: &Context,
        settings: &Settings,
        state: &mut LoopState,
    ) -> Result<(), Error> {
        let mut driving = settings.driving.clone();
        if let Some(preset) = self.agent.preset.as_deref().and_then(config::preset) {
            driving = driving.with_preset(preset.driving);
            state.spec.policy.mutation |= preset.policy.mutation && state.spec.policy.tests;
        }
        let Some(backend) = self.backend(cx, &driving)? else { return Ok(()) };

        let task = &mut state.spec.task;
        if task.prompt.is_none() && state.plan.is_none() && state.progress.rounds == 0 {
            task.prompt = configured_prompt(cx, &driving)?;
        }
        let mut hat_config = driving.hat_config.clone();
        let has_task = task.prompt.is_some() || !hat_config.hats.is_empty();
        if self.task.promise.is_some() || !has_task {
            hat_config.finish = None;
        }
        if task.promise.is_none() {
            task.promise.clone_from(&hat_config.finish);
        }
        if let Some(limit) = driving.max_iterations {
            state.spec.max_iterations = limit;
        }
        let allowed_commands = allowed_commands(cx, state, &driving);
        let mut driver = Driver {
            backend,
            hat_config,
            limits: driving.limits,
            fallback: driving.fallback,
            model: driving.model,
            allowed_commands,
            ..Driver::default()
        };
        driver.queue.start(&driver.hat_config);
        state.worker = Worker::Driver(Box::new(driver));
        state.progress.pending_turn = None;
        Ok(())
    }

    fn backend(&self, cx: &Context, driving: &Driving) -> Result<Option<Backend>, Error> {
        let may_use_configured = self.agent.may_drive || self.agent.preset.is_some();
        if self.agent.backend.is_some() || !may_use_configured {
            return Ok(self.agent.backend.clone());
        }
        if !driving.takes_any_backend {
            return Ok(driving.backend.clone());
        }
        for name in USUAL_AGENTS {
            let backend = Backend::named(name)?;
            if agents::check_installed(cx, &backend).is_ok() {
                return Ok(Some(backend));
            }
        }
        Err(Error::not_found("`cli.backend` is auto, and no agent is on PATH", "Install one"))
    }

    /// Applies the options that may change whenever a loop is resumed.
    pub fn adjust(&self, state: &mut LoopState) -> Result<(), Error> {
        state.spec.auto_fix |= self.auto_fix;
        if let Some(limit) = self.max_iterations {
            state.spec.max_iterations = limit;
        }
        let agent = &self.agent;
        let Some(driver) = state.driver_mut() else {
            if *agent == (AgentOptions { may_drive: agent.may_drive, ..AgentOptions::default() }) {
                return Ok(());
            }
            return Err(Error::usage(
                "these options are for a loop that starts an agent",
                "Add --agent NAME or --agent-command CMD, or set `cli.backend` and use `moai-loop run`",
            ));
        };
        if let Some(backend) = &agent.backend {
            driver.backend = backend.clone();
        }
        driver.allowed_commands.everything |= agent.is_unattended;
        driver.is_sandboxed |= agent.is_sandboxed;
        driver.fallback = agent.fallback.clone().or(driver.fallback.take());
        driver.model = agent.model.clone().or(driver.model.take());
        let backend = &driver.backend;
        if driver.model.is_some() && backend.model.is_empty() && backend.name != CUSTOM {
            let cause = format!("the {} agent cannot be told its model", backend.name);
            return Err(Error::usage(
                cause,
                "Drop --model, and choose one in the client's own settings",
            ));
        }
        let limits = &mut driver.limits;
        limits.run_seconds = agent.run_seconds.unwrap_or(limits.run_seconds);
        limits.turn_seconds = agent.turn_seconds.unwrap_or(limits.turn_seconds);
        limits.failures = agent.failures.unwrap_or(limits.failures);
        limits.cost_usd = agent.cost_usd.or(limits.cost_usd);
        limits.tokens = agent.tokens.or(limits.tokens);
        driver.check_limits_can_be_kept()
    }
}

/// Gives each task its budget, and raises the limits that nobody has set until all the tasks fit.
fn fit_limits_to_plan(state: &mut LoopState, settings: &Settings) {
    let has_hats = state.driver().is_some_and(|driver| !driver.hat_config.hats.is_empty());
    let usual = if has_hats { TASK_ITERATIONS_WITH_HATS } else { TASK_ITERATIONS };
    let Some(plan) = &mut state.plan else { return };
    plan.rounds_for_a_task = settings.rounds_for_a_task.unwrap_or(usual);
    let tasks = plan.count(&TaskStatus::Open) as u32;
    if !settings.driving.has_iteration_limit && state.spec.max_iterations > 0 {
        let needed = tasks.saturating_mul(plan.rounds_for_a_task.max(usual));
        state.spec.max_iterations = state.spec.max_iterations.max(needed);
    }
    if let Some(driver) = state.driver_mut().filter(|_| !settings.driving.has_time_limit) {
        driver.limits.run_seconds =
            driver.limits.run_seconds.max(tasks.saturating_mul(TASK_SECONDS));
    }
}

fn id_salt(now: Timestamp) -> Hash {
    Hash::of(format!("{now:?} {}", std::process::id()))
}

pub fn check_agents_installed(cx: &Context, state: &LoopState) -> Result<(), Error> {
    for backend in state.driver().into_iter().flat_map(Driver::backends) {
        agents::check_installed(cx, backend)?;
    }
    Ok(())
}

fn configured_prompt(cx: &Context, driving: &Driving) -> Result<Option<String>, Error> {
    let read = |name: &str| fs::read_text(&cx.root.join(name));
    let prompt = match (&driving.prompt, &driving.prompt_file) {
        (Some(prompt), _) => Some(prompt.clone()),
        (None, Some(name)) => Some(read(name).map_err(|error| {
            Error::configuration(
                format!("`event_loop.prompt_file`: {error}"),
                "Write the task there, or give it as an argument",
            )
        })?),
        (None, None) if driving.hat_config.finish.is_some() => fs::if_present(read(PROMPT_FILE))?,
        (None, None) => None,
    };
    Ok(prompt.filter(|prompt| !prompt.trim().is_empty()))
}

/// What an agent may run: the project's tests and gates, and the commands through which it speaks
/// to its loop.
fn allowed_commands(cx: &Context, state: &LoopState, driving: &Driving) -> AllowedCommands {
    let own = |commands: &'static [&str]| {
        ["moai-loop", "ralph"]
            .iter()
            .flat_map(move |name| commands.iter().map(move |word| format!("{name} {word}")))
    };
    let paths = fs::unignored_below(&cx.root);
    // A project with no code yet may turn out to be in any language.
    let is_bare = paths.iter().all(|path| LanguageSpec::of(path).is_none());
    let is_used =
        |language: &&LanguageSpec| is_bare || paths.iter().any(|path| language.owns(path));
    let tests =
        catalog::LANGUAGES.iter().filter(is_used).flat_map(|language| &language.test_commands);
    let checks =
        state.plan.iter().flat_map(|plan| &plan.tasks).flat_map(|task| &task.details.check);
    let checks: std::collections::BTreeSet<&String> = checks.collect();
    let gates = state.spec.policy.commands.iter().map(|gate| &gate.command).chain(checks);
    AllowedCommands {
        everything: false,
        with_arguments: own(&["emit", "status", "blocked", "justify", "tools", "wave"])
            .chain(tests.chain(&driving.allowed_commands).cloned())
            .collect(),
        exactly: own(&["check"])
            .chain(
                gates
                    .chain(state.spec.tool_settings.tests.iter().map(|tests| &tests.command))
                    .cloned(),
            )
            .collect(),
    }
}
