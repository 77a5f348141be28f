//! The keys for a loop that starts its own agent.

use serde_json::Value as Json;

use super::backend::{Backend, CUSTOM, Choice};
use super::hat_warnings;
use super::hats::{Hat, HatConfig, is_reserved};
use super::store::Values;
use super::values::Value;
use super::yaml::Place;
use crate::model::{Error, HatEvent};

/// ralph-orchestrator's defaults, which its files rely on.
const FINISH: &str = "LOOP_COMPLETE";
const ITERATIONS: u32 = 100;
const SCRATCHPAD: &str = ".ralph/agent/scratchpad.md";
const MEMORY_TOKENS: u32 = 2000;
const ANSWER_SECONDS: u32 = 300;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Driving {
    pub backend: Option<Backend>,
    /// Whether `cli.backend` is `auto`.
    pub takes_any_backend: bool,
    pub hat_config: HatConfig,
    pub limits: Limits,
    /// It is `None` if the limit under `ralph:` applies.
    pub max_iterations: Option<u32>,
    /// Whether the configuration sets a limit on iterations, and one on run time.
    pub has_iteration_limit: bool,
    pub has_time_limit: bool,
    /// The agent that takes a turn while the main one cannot.
    pub fallback: Option<Backend>,
    pub model: Option<String>,
    pub prompt: Option<String>,
    pub prompt_file: Option<String>,
    pub allowed_commands: Vec<String>,
    /// What `validate` has to say about the hats.
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub run_seconds: u32,
    pub turn_seconds: u32,
    pub failures: u32,
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub cooldown_seconds: u32,
    pub backoff_seconds: u32,
    /// How long a question waits for its answer.
    pub answer_seconds: u32,
    pub goes_on_unanswered: bool,
}

impl Driving {
    pub fn read(values: &Values, has_own_limit: bool) -> Result<Self, Error> {
        let name = values.text("cli.backend");
        let takes_any_backend = name.as_deref() == Some("auto");
        let backend = backend(values, if takes_any_backend { None } else { name })?;
        let hats = hats(values)?;
        let is_orchestrated = backend.is_some() || takes_any_backend || !hats.is_empty();
        let mut hat_config = HatConfig {
            starting_event: values
                .text("event_loop.starting_event")
                .unwrap_or(HatEvent::START.into()),
            finish: values.text("event_loop.completion_promise"),
            required_events: values.texts("event_loop.required_events"),
            is_scoped: values.is_on("event_loop.enforce_hat_scope"),
            guardrails: values.texts("core.guardrails"),
            scratchpad: values.text("core.scratchpad"),
            specs_dir: values.text("core.specs_dir"),
            memory_tokens: memory_tokens(values),
            waits_for_tasks: !values.is_off("tasks.enabled"),
            hats: hats.iter().map(|(hat, _)| hat.clone()).collect(),
        };
        let mut max_iterations = values.count("event_loop.max_iterations");
        let has_iteration_limit = has_own_limit || max_iterations.is_some();
        if is_orchestrated {
            hat_config.finish.get_or_insert(FINISH.into());
            hat_config.scratchpad.get_or_insert(SCRATCHPAD.into());
            if !has_own_limit {
                max_iterations.get_or_insert(ITERATIONS);
            }
        }
        let mut remarks = Vec::new();
        for (about, remark) in hat_warnings::review(&hat_config) {
            match hats.iter().find(|(hat, _)| Some(hat) == about) {
                Some((_, place)) => remarks.push(format!("{place}: {remark}")),
                None => remarks.push(remark),
            }
        }
        Ok(Self {
            remarks,
            backend,
            takes_any_backend,
            hat_config,
            limits: limits(values),
            has_iteration_limit,
            has_time_limit: values.is_set_by_user("event_loop.max_runtime_seconds"),
            fallback: values.text("ralph.agent.fallback").as_deref().map(Backend::named_or_shell),
            model: values.text("ralph.agent.model"),
            max_iterations,
            prompt: values.text("event_loop.prompt"),
            prompt_file: values.text("event_loop.prompt_file"),
            allowed_commands: values.texts("ralph.agent.allow"),
        })
    }

    /// Takes a preset's hats and their protocol, and keeps the project's agent, limits and rules.
    pub fn with_preset(self, preset: Self) -> Self {
        let HatConfig { guardrails, specs_dir, scratchpad, .. } = self.hat_config;
        let scratchpad = scratchpad.or(preset.hat_config.scratchpad.clone());
        Self {
            hat_config: HatConfig { guardrails, specs_dir, scratchpad, ..preset.hat_config },
            max_iterations: (self.max_iterations.filter(|limit| *limit != ITERATIONS))
                .or(preset.max_iterations),
            ..self
        }
    }
}

fn limits(values: &Values) -> Limits {
    let count = |key| values.count(key).unwrap_or_default();
    Limits {
        run_seconds: count("event_loop.max_runtime_seconds"),
        turn_seconds: count("ralph.agent.turn_seconds"),
        failures: count("event_loop.max_consecutive_failures"),
        cost_usd: match values.get("event_loop.max_cost_usd") {
            Some(Value::Amount(dollars)) => Some(*dollars),
            _ => None,
        },
        tokens: values.count("ralph.agent.max_tokens").filter(|most| *most > 0).map(u64::from),
        cooldown_seconds: (values.count("event_loop.cooldown_delay_seconds"))
            .unwrap_or_else(|| count("ralph.loop.cooldown_seconds")),
        backoff_seconds: count("ralph.agent.backoff_seconds"),
        answer_seconds: (values.count("ralph.agent.answer_seconds"))
            .or(values.count("RObot.timeout_seconds"))
            .unwrap_or(ANSWER_SECONDS),
        goes_on_unanswered: values.is_on("RObot.enabled"),
    }
}

fn memory_tokens(values: &Values) -> u32 {
    let is_injected = values.text("memories.inject").is_none_or(|mode| mode == "auto");
    match values.count("memories.budget") {
        _ if values.is_off("memories.enabled") || !is_injected => 0,
        Some(0) => u32::MAX,
        budget => budget.unwrap_or(MEMORY_TOKENS),
    }
}

fn backend(values: &Values, name: Option<String>) -> Result<Option<Backend>, Error> {
    let Some(name) = name.or_else(|| values.text("cli.command").map(|_| CUSTOM.into())) else {
        return Ok(None);
    };
    let choice = Choice {
        name: Some(name),
        program: values.text("cli.command"),
        args: values.texts("cli.args"),
        persona: None,
        uses_stdin: values.text("cli.prompt_mode").as_deref() == Some("stdin"),
        prompt_flag: values.text("cli.prompt_flag"),
    };
    let place = values.place("cli.backend").or(values.place("cli.command"));
    place.map(|place| Backend::chosen(choice).map_err(|error| error.about(place))).transpose()
}

fn hats(values: &Values) -> Result<Vec<(Hat, &Place)>, Error> {
    let mut hats: Vec<(Hat, &Place)> = Vec::new();
    for (key, _, place) in values.entries("hats") {
        let hat = hat(values, key).map_err(|error| error.about(place))?;
        for (other, _) in &hats {
            if other.id == hat.id {
                return Err(place.error(format!("two hats are named `{}`", hat.id), "Rename one"));
            }
            if let Some(trigger) = hat.triggers.iter().find(|own| other.triggers.contains(own)) {
                return Err(place.error(
                    format!(
                        "the trigger `{trigger}` is ambiguous: both `{}` and `{}` have it",
                        other.id, hat.id
                    ),
                    "Keep it on one",
                ));
            }
        }
        hats.push((hat, place));
    }
    Ok(hats)
}

fn hat(values: &Values, key: &str) -> Result<Hat, Error> {
    let field = |name| values.field("hats", key, name);
    let text = |name| field(name).and_then(Value::text);
    let texts = |name| field(name).map(Value::texts).unwrap_or_default();
    let count = |name| field(name).and_then(Value::count);
    let is_listed = key.parse::<u32>().is_ok();
    let id = match text("name") {
        _ if !is_listed => key.to_owned(),
        Some(name) => name,
        None => return Err(Error::configuration("a hat in a list needs a `name`", "Add one")),
    };
    if let Some(topic) = texts("triggers").iter().find(|topic| is_reserved(topic)) {
        return Err(Error::configuration(
            format!("`{topic}` is the coordinator's"),
            format!("Give `{id}` another trigger, and name that in `event_loop.starting_event`"),
        ));
    }
    let args = [texts("backend_args"), texts("args")].concat();
    let main_backend = values.text("cli.backend").filter(|name| name != "auto" && !args.is_empty());
    Ok(Hat {
        name: text("name").unwrap_or_else(|| id.clone()),
        description: text("description"),
        triggers: texts("triggers"),
        publishes: texts("publishes"),
        instructions: [texts("instructions"), texts("extra_instructions")].concat().join("\n"),
        default_publishes: text("default_publishes"),
        max_activations: count("max_activations"),
        timeout_seconds: count("timeout"),
        concurrency: count("concurrency").unwrap_or(1),
        aggregate_seconds: count("aggregate.timeout"),
        backend: match field("backend") {
            Some(Value::Json(json)) => Some(
                hat_backend(json, args)
                    .map_err(|error| error.about(format!("the backend of `{id}`")))?,
            ),
            _ if args.is_empty() => None,
            _ if main_backend.is_some() || values.text("cli.command").is_some() => {
                let mut own = backend(values, main_backend)?;
                own.iter_mut().for_each(|backend| backend.args.extend(args.clone()));
                own
            }
            _ => {
                let cause = format!("`{id}` has arguments for an agent that nothing names");
                return Err(Error::configuration(cause, "Give the hat a `backend`"));
            }
        },
        id,
    })
}

fn hat_backend(json: &Json, more_args: Vec<String>) -> Result<Backend, Error> {
    const FIELDS: [&str; 6] = ["type", "agent", "args", "command", "prompt_mode", "prompt_flag"];
    let mut fields = json.as_object().into_iter().flat_map(|map| map.keys());
    if let Some(unknown) = fields.find(|field| !FIELDS.contains(&field.as_str())) {
        return Err(Error::configuration(
            format!("`{unknown}` is not one of {}", FIELDS.join(", ")),
            "Correct it, or remove it",
        ));
    }
    let word = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let args = json["args"].as_array().into_iter().flatten().map(word);
    Backend::chosen(Choice {
        name: json.as_str().map(str::to_owned).or(json.get("type").map(word)),
        program: json.get("command").map(word),
        args: args.chain(json["args"].as_str().map(str::to_owned)).chain(more_args).collect(),
        persona: json.get("agent").map(word),
        uses_stdin: json["prompt_mode"] == "stdin",
        prompt_flag: json.get("prompt_flag").map(word),
    })
}
