//! Every key that `ralph.yaml` may hold.

use super::values::Kind::{
    self, Amount, Any, Bool, Count, Json, OneOf, Seconds, Text, Texts, Threshold,
};

pub struct Key {
    /// Dotted, with `*` for a name that the user chooses or a place in a list.
    pub path: &'static str,
    pub kind: Kind,
    /// Why the key changes nothing here, if it does not.
    pub inert: Option<&'static str>,
}

const fn key(path: &'static str, kind: Kind) -> Key {
    Key { path, kind, inert: None }
}

const fn inert(path: &'static str, why: &'static str) -> Key {
    Key { path, kind: Any, inert: Some(why) }
}

const NO_TERMINAL: &str = "agents run headless, and `ralph.agent.turn_seconds` bounds a turn";
const IN_TURN: &str = "hats work one at a time, each on all the events that wait for it";
const ELSEWHERE: &str = "moai-loop has no such feature";

pub const KEYS: &[Key] = &[
    key("ralph.enabled", Bool),
    key("ralph.daemon", Bool),
    key("ralph.test_retries", Count),
    key("ralph.exclude", Texts),
    key("ralph.timeout_seconds", Seconds),
    key("ralph.commands.*", Text),
    key("ralph.lsp.timeout_seconds", Seconds),
    key("ralph.lsp.graceful_degradation", Bool),
    inert("ralph.lsp.auto_start", "servers start whenever a gate needs them"),
    inert("ralph.lsp.poll_interval_ms", "nothing polls"),
    key("ralph.coverage_exclude", Texts),
    key("ralph.tools.*", Bool),
    key("ralph.servers.*.command", Texts),
    key("ralph.servers.*.args", Texts),
    key("ralph.servers.*.extensions", Texts),
    key("ralph.servers.*.settings", Json),
    key("ralph.servers.*.initialization_options", Json),
    key("ralph.checkers.*.command", Texts),
    key("ralph.checkers.*.extensions", Texts),
    key("ralph.tests.command", Text),
    key("ralph.tests.reports", Texts),
    key("ralph.ast_grep.enabled", Bool),
    key("ralph.ast_grep.security_scan", Bool),
    key("ralph.ast_grep.quality_scan", Bool),
    key("ralph.ast_grep.config_path", Text),
    key("ralph.ast_grep.auto_fix", Bool),
    key("ralph.fix.annotations", Bool),
    key("ralph.loop.max_iterations", Count),
    key("ralph.loop.auto_fix", Bool),
    inert("ralph.loop.require_confirmation", "unsafe fixes are never applied unasked"),
    key("ralph.loop.cooldown_seconds", Count),
    key("ralph.agent.turn_seconds", Seconds),
    key("ralph.agent.backoff_seconds", Seconds),
    key("ralph.agent.max_tokens", Count),
    key("ralph.agent.allow", Texts),
    key("ralph.loop.completion.zero_errors", Bool),
    key("ralph.loop.completion.zero_warnings", Bool),
    key("ralph.loop.completion.tests_pass", Bool),
    key("ralph.loop.completion.coverage_threshold", Threshold),
    key("ralph.hooks.post_tool_lsp.enabled", Bool),
    key("ralph.hooks.post_tool_lsp.trigger_on", Texts),
    key(
        "ralph.hooks.post_tool_lsp.severity_threshold",
        OneOf(&["error", "warning", "info", "hint"]),
    ),
    key("ralph.hooks.stop_loop_controller.enabled", Bool),
    key("ralph.hooks.stop_loop_controller.check_completion", Bool),
    inert("ralph.git", "a loop makes no branch or pull request on its own"),
    // MoAI's flat dialect.
    key("ralph.max_iterations", Count),
    inert("ralph.auto_converge", "a stall always stops the loop, and is never a success"),
    inert("ralph.human_review", "a loop has no review phase"),
    inert("ralph.lint_as_instruction", "guidance always lists the findings"),
    inert("ralph.warn_as_instruction", "guidance lists warnings unless --errors-only is given"),
    inert("ralph.stale_seconds", "every round measures the current files"),
    // ralph-orchestrator's sections.
    key("backpressure.gates.*.name", Text),
    key("backpressure.gates.*.command", Text),
    key("backpressure.gates.*.on_fail", Text),
    key("cli.backend", Text),
    key("cli.command", Text),
    key("cli.args", Texts),
    key("cli.prompt_mode", OneOf(&["arg", "stdin"])),
    key("cli.prompt_flag", Text),
    inert("cli.default_mode", NO_TERMINAL),
    inert("cli.pty_mode", NO_TERMINAL),
    inert("cli.pty_interactive", NO_TERMINAL),
    inert("cli.idle_timeout_secs", NO_TERMINAL),
    key("event_loop.prompt", Text),
    key("event_loop.prompt_file", Text),
    key("event_loop.completion_promise", Text),
    key("event_loop.max_iterations", Count),
    key("event_loop.max_runtime_seconds", Seconds),
    key("event_loop.max_cost_usd", Amount),
    key("event_loop.max_consecutive_failures", Count),
    key("event_loop.cooldown_delay_seconds", Count),
    key("event_loop.starting_event", Text),
    key("event_loop.required_events", Texts),
    key("event_loop.enforce_hat_scope", Bool),
    inert("event_loop.checkpoint_interval", "every iteration has a checkpoint"),
    key("core.scratchpad", Text),
    key("core.specs_dir", Text),
    key("core.guardrails", Texts),
    key("hats.*.name", Text),
    key("hats.*.description", Text),
    key("hats.*.triggers", Texts),
    key("hats.*.publishes", Texts),
    key("hats.*.instructions", Texts),
    key("hats.*.extra_instructions", Texts),
    key("hats.*.default_publishes", Text),
    key("hats.*.max_activations", Count),
    key("hats.*.timeout", Seconds),
    key("hats.*.backend", Json),
    key("hats.*.backend_args", Texts),
    inert("hats.*.concurrency", IN_TURN),
    inert("hats.*.aggregate", IN_TURN),
    inert("hats.*.disallowed_tools", "every hat has the same permissions"),
    inert("skills", ELSEWHERE),
    inert("memories", ELSEWHERE),
    inert("tasks", ELSEWHERE),
    inert("features", ELSEWHERE),
    inert("RObot", ELSEWHERE),
];

impl Key {
    /// Whether the key's path starts with `path`, and if so whether it goes on.
    fn fit(&self, path: &[String]) -> Option<bool> {
        let mut parts = self.path.split('.');
        let fits = path.iter().all(|name| parts.next().is_some_and(|p| p == "*" || p == name));
        fits.then(|| parts.next().is_some())
    }

    pub fn at(path: &[String]) -> Option<&'static Key> {
        KEYS.iter().find(|key| key.fit(path) == Some(false))
    }

    /// The names that may follow `path`; none unless it is a section.
    pub fn children(path: &[String]) -> impl Iterator<Item = &'static str> {
        (KEYS.iter().filter(|key| key.fit(path) == Some(true)))
            .filter_map(|key| key.path.split('.').nth(path.len()))
    }

    /// The known key that the unknown `path` was most likely meant to be.
    pub fn nearest(path: &[String]) -> Option<String> {
        let (name, section) = path.split_last()?;
        let misplaced = KEYS.iter().find(|key| {
            key.path.contains(&format!(".{name}.")) || key.path.ends_with(&format!(".{name}"))
        });
        if let Some(key) = misplaced {
            let depth = key.path.split('.').position(|part| part == name)?;
            return Some(key.path.split('.').take(depth + 1).collect::<Vec<_>>().join("."));
        }
        let sibling = crate::text::nearest(name, Self::children(section))?;
        Some([section, &[sibling.to_owned()]].concat().join("."))
    }
}
