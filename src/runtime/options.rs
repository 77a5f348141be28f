//! From flags and files to the loop that they ask for.

use camino::Utf8PathBuf;

use super::worktree::WorktreeOrigin;
use super::{EngineError, Site, commit, plan_file};
use crate::agents;
use crate::config::backend::{AllowedCommands, Backend};
use crate::config::catalog::{self, LanguageSpec};
use crate::config::{Driving, GateFlags, Settings};
use crate::loops::{Commits, Conversation, Driver, LoopSpec, LoopState, Task, Worker};
use crate::model::{Hash, Policy};
use crate::sys::{self, fs};

const PLAN_PROMISE: &str = "DONE";
const PROMPT_FILE: &str = "PROMPT.md";
/// What `cli.backend: auto` tries.
const USUAL_AGENTS: [&str; 8] =
    ["claude", "kiro", "gemini", "codex", "amp", "copilot", "opencode", "pi"];

/// A person saves far more often than an agent stops.
const WATCHED_ITERATIONS: u32 = 1000;

/// What the command line asks of a loop.
#[derive(Clone, Debug, Default)]
pub struct LoopOptions {
    pub gates: GateFlags,
    pub max_iterations: Option<u32>,
    pub auto_fix: bool,
    pub id: Option<String>,
    pub task: Task,
    /// The conversation that is asking.
    pub owner: Option<String>,
    /// For a loop that starts after the work did: the snapshot from before it, if there is one.
    pub late: Option<Option<Hash>>,
    pub agent: AgentOptions,
    /// Absolute.
    pub plan: Option<Utf8PathBuf>,
    pub commits: Option<Commits>,
    pub worktree: Option<WorktreeOrigin>,
    /// Whether it may exceed the limit on loops.
    pub is_forced: bool,
    /// Whether a person's saves start its rounds.
    pub is_watched: bool,
    /// A dispatcher keeps its own count.
    pub is_dispatched: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentOptions {
    pub backend: Option<Backend>,
    pub preset: Option<String>,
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
    pub async fn committing(self, site: &Site) -> Result<Self, EngineError> {
        Ok(Self { commits: Some(commit::prepare(&site.root).await?), ..self })
    }

    /// A new loop, which is not stored yet.
    pub fn new_loop(&self, site: &Site, settings: &Settings) -> Result<LoopState, EngineError> {
        let now = sys::now();
        let mut state =
            LoopState { spec: LoopSpec::from_settings(settings), ..LoopState::default() };
        state.progress.started = now;
        state.progress.updated = now;
        state.spec.task = self.task.clone();
        state.worker = Worker::Conversation(Conversation::owned_by(self.owner.clone()));
        if self.task.is_ungated {
            state.spec.policy = Policy::default();
        }
        state.spec.policy = self.gates.apply(state.spec.policy).map_err(EngineError::Usage)?;
        state.spec.policy.integrity = !state.spec.policy.enabled().is_empty();
        state.review.starts_at_head = self.late.is_some();
        state.review.baseline = self.late.flatten();
        state.spec.config_file = site.config.clone();
        state.commits = self.commits.clone();
        if let Some(file) = &self.plan {
            state.plan = Some(plan_file::open(&site.root, file)?);
            state.spec.task.promise.get_or_insert(PLAN_PROMISE.into());
        }
        self.attach_driver(site, settings, &mut state)?;
        if state.spec.task.is_ungated && state.spec.task.prompt.is_none() && state.plan.is_none() {
            return Err(EngineError::Usage("--no-gates needs a prompt".into()));
        }
        if self.is_watched {
            state.spec.max_iterations = WATCHED_ITERATIONS;
        }
        self.adjust(&mut state)?;
        let topic = state
            .spec
            .task
            .prompt
            .as_deref()
            .or(self.plan.as_ref().and_then(|file| file.file_stem()));
        let salt = Hash::of(format!("{now:?} {}", std::process::id()));
        state.id = self
            .id
            .clone()
            .unwrap_or_else(|| LoopState::generate_id(topic.unwrap_or("gates"), salt));
        state.spec.is_dispatched = self.is_dispatched;
        state.spec.worktree = crate::store::worktree_at(&site.root);
        if let Some(origin) = &self.worktree {
            // Its branch is of use only if the work gets onto it.
            state.commits = Some(Commits::default());
            state.spec.worktree = Some(origin.place(&site.home().root, &state.id)?);
        }
        Ok(state)
    }

    /// Has moai-loop start the loop's agent, if a flag or the configuration names one.
    pub fn attach_driver(
        &self,
        site: &Site,
        settings: &Settings,
        state: &mut LoopState,
    ) -> Result<(), EngineError> {
        let mut driving = settings.driving.clone();
        if let Some(preset) = self.agent.preset.as_deref().and_then(catalog::preset) {
            driving = driving.with_preset(preset);
        }
        let Some(backend) = self.backend(site, &driving)? else { return Ok(()) };
        let task = &mut state.spec.task;
        let mut hat_config = driving.hat_config.clone();
        if task.prompt.is_none() && state.plan.is_none() && state.progress.rounds == 0 {
            task.prompt = configured_prompt(site, &driving)?;
        }
        let has_task = task.prompt.is_some() || !hat_config.hats.is_empty();
        hat_config.finish.take_if(|_| self.task.promise.is_some() || !has_task);
        task.promise = task.promise.take().or(hat_config.finish.clone());
        state.spec.max_iterations = driving.max_iterations.unwrap_or(state.spec.max_iterations);
        let allowed_commands = allowed_commands(site, state, &driving);
        let mut driver = Driver {
            backend,
            hat_config,
            limits: driving.limits,
            allowed_commands,
            ..Driver::default()
        };
        driver.queue.start(&driver.hat_config);
        state.worker = Worker::Driver(Box::new(driver));
        Ok(())
    }

    fn backend(&self, site: &Site, driving: &Driving) -> Result<Option<Backend>, EngineError> {
        let AgentOptions { backend, preset, may_drive, .. } = &self.agent;
        if backend.is_some() || !(*may_drive || preset.is_some()) || !driving.takes_any_backend {
            let configured = driving.backend.as_ref().filter(|_| *may_drive || preset.is_some());
            return Ok(backend.as_ref().or(configured).cloned());
        }
        let mut usual = USUAL_AGENTS.iter().filter_map(|name| Backend::named(name).ok());
        usual.find(|backend| agents::is_installed(backend, &site.root)).map(Some).ok_or_else(|| {
            EngineError::Usage("`cli.backend` is auto, and no agent is on PATH. Install one".into())
        })
    }

    /// What may change whenever a loop is resumed.
    pub fn adjust(&self, state: &mut LoopState) -> Result<(), EngineError> {
        state.spec.auto_fix |= self.auto_fix;
        state.spec.max_iterations = self.max_iterations.unwrap_or(state.spec.max_iterations);
        let options = &self.agent;
        let Some(driver) = state.driver_mut() else {
            let idle = AgentOptions { may_drive: options.may_drive, ..AgentOptions::default() };
            return (*options == idle).then_some(()).ok_or_else(|| {
                EngineError::Usage(
                    "these options are for a loop that starts an agent. Add --agent NAME or --agent-command CMD, or set `cli.backend` and use `moai-loop run`".into(),
                )
            });
        };
        driver.backend = options.backend.clone().unwrap_or(driver.backend.clone());
        driver.allowed_commands.everything |= options.is_unattended;
        let limits = &mut driver.limits;
        limits.run_seconds = options.run_seconds.unwrap_or(limits.run_seconds);
        limits.turn_seconds = options.turn_seconds.unwrap_or(limits.turn_seconds);
        limits.failures = options.failures.unwrap_or(limits.failures);
        limits.cost_usd = options.cost_usd.or(limits.cost_usd);
        limits.tokens = options.tokens.or(limits.tokens);
        driver.unmeasurable_limit().map_or(Ok(()), |why| Err(EngineError::Usage(why)))
    }
}

/// Checked before a driver starts, and not for a dry run.
pub fn refuse_missing_agents(site: &Site, state: &LoopState) -> Result<(), EngineError> {
    let mut backends = state.driver().into_iter().flat_map(Driver::backends);
    let missing = backends.find(|backend| !agents::is_installed(backend, &site.root));
    missing.map_or(Ok(()), |backend| Err(EngineError::no_agent(backend)))
}

fn configured_prompt(site: &Site, driving: &Driving) -> Result<Option<String>, EngineError> {
    let read = |name: &str| fs::read_text(&site.root.join(name));
    let prompt = match (&driving.prompt, &driving.prompt_file) {
        (Some(prompt), _) => Some(prompt.clone()),
        (None, Some(name)) => Some(read(name).map_err(|error| {
            EngineError::Usage(format!(
                "`event_loop.prompt_file`: {error}. Write the task there, or give it as an argument"
            ))
        })?),
        (None, None) if driving.hat_config.finish.is_some() => fs::if_present(read(PROMPT_FILE))?,
        (None, None) => None,
    };
    Ok(prompt.filter(|prompt| !prompt.trim().is_empty()))
}

/// The project's tests and gates, and the commands through which an agent speaks to its loop.
fn allowed_commands(site: &Site, state: &LoopState, driving: &Driving) -> AllowedCommands {
    let own = |commands: &'static [&str]| {
        ["moai-loop", "ralph"]
            .iter()
            .flat_map(move |name| commands.iter().map(move |word| format!("{name} {word}")))
    };
    let paths = fs::unignored_below(&site.root);
    // A project with no code yet may turn out to be in any language.
    let is_bare = paths.iter().all(|path| LanguageSpec::of(path).is_none());
    let is_used =
        |language: &&LanguageSpec| is_bare || paths.iter().any(|path| language.owns(path));
    let tests =
        catalog::LANGUAGES.iter().filter(is_used).flat_map(|language| &language.test_commands);
    let gates = state.spec.policy.commands.iter().map(|gate| &gate.command);
    AllowedCommands {
        everything: false,
        with_arguments: own(&["emit", "status", "blocked", "justify"])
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
