//! Every key that `ralph.yaml` may hold. The JSON Schema and the reference page are generated from
//! this table.

use super::values::Kind::{
    self, Amount, Any, Bool, Count, Json, OneOf, Seconds, Text, Texts, Threshold,
};

pub struct Key {
    /// Dotted, with `*` for a name that the user chooses or a place in a list.
    pub path: &'static str,
    pub kind: Kind,
    /// What the key means. For a key that has no effect, it is the reason why.
    pub doc: &'static str,
    pub has_effect: bool,
}

const fn key(path: &'static str, kind: Kind, doc: &'static str) -> Key {
    Key { path, kind, doc, has_effect: true }
}

/// A key of another tool, which is accepted and changes nothing here.
const fn inert(path: &'static str, why: &'static str) -> Key {
    Key { path, kind: Any, doc: why, has_effect: false }
}

const NO_TERMINAL: &str = "agents run headless, and `ralph.agent.turn_seconds` bounds a turn";
const NO_TELEGRAM: &str = "a person is reached through `ralph.notify`";
const ELSEWHERE: &str = "moai-loop has no such feature";

pub const KEYS: &[Key] = &[
    key(
        "ralph.enabled",
        Bool,
        "If false, the hooks stay silent. It applies to loops that start from then on.",
    ),
    key(
        "ralph.daemon",
        Bool,
        "Whether loops and hooks keep language servers running in a background process.",
    ),
    key(
        "ralph.test_retries",
        Count,
        "How often a failed test is run again. A test that then passes is forgiven, and counted \
         as flaky.",
    ),
    key(
        "ralph.exclude",
        Texts,
        "Files to leave out of checks, coverage and fixes, written as in .gitignore. `!vendor` \
         takes a vendored folder in.",
    ),
    key("ralph.mutation", Bool, "Whether the mutation gate is on, as with --include-mutation."),
    key(
        "ralph.notify",
        Text,
        "A shell command that gets a JSON object when a loop ends, parks a task, waits or has a \
         question.",
    ),
    key(
        "ralph.plan.task_iterations",
        Count,
        "How many iterations a plan's task may take before it is parked. It is 5 unless set, or 20 \
         with hats, and 0 means no limit.",
    ),
    key("ralph.agent.model", Text, "The agent's model, as with --model."),
    key(
        "ralph.agent.fallback",
        Text,
        "The name or the shell command of an agent that works while the main one cannot.",
    ),
    key(
        "ralph.agent.answer_seconds",
        Seconds,
        "How long an agent's question waits for `moai-loop answer`. It is 300 unless set.",
    ),
    key(
        "ralph.parallel_tests",
        Bool,
        "Whether pytest's suite is split over the cores. A failure is confirmed without the split.",
    ),
    key(
        "ralph.mutation_seconds",
        Seconds,
        "How long the mutation gate may try mutants for. It is 120 unless set.",
    ),
    key(
        "ralph.approvers",
        Texts,
        "Public SSH keys. `approve` signs with one of them, and `check --integrity` then accepts \
         what was approved.",
    ),
    key(
        "ralph.timeout_seconds",
        Seconds,
        "How long any one checker, test runner or command may run.",
    ),
    key(
        "ralph.commands.*",
        Text,
        "A gate of this name, which passes when this shell command exits with 0.",
    ),
    key(
        "ralph.lsp.timeout_seconds",
        Seconds,
        "How long a language server may be silent while it uses no processor time.",
    ),
    key(
        "ralph.lsp.graceful_degradation",
        Bool,
        "Whether the next checker is used when one does not work. The report says when that \
         happens.",
    ),
    inert("ralph.lsp.auto_start", "servers start whenever a gate needs them"),
    inert("ralph.lsp.poll_interval_ms", "nothing polls"),
    key(
        "ralph.coverage_exclude",
        Texts,
        "Files to leave out of coverage alone, written as in .gitignore.",
    ),
    key(
        "ralph.tools.*",
        Bool,
        "True requires a built-in tool that the project does not configure. False switches one \
         off.",
    ),
    key(
        "ralph.servers.*.command",
        Texts,
        "The command that starts a language server of your own on standard input and output.",
    ),
    key("ralph.servers.*.args", Texts, "More arguments for that command."),
    key("ralph.servers.*.extensions", Texts, "The extensions of the files that the server checks."),
    key(
        "ralph.servers.*.settings",
        Json,
        "What the server is told when it asks for its configuration.",
    ),
    key(
        "ralph.servers.*.initialization_options",
        Json,
        "The initialization options that the server is started with.",
    ),
    key(
        "ralph.checkers.*.command",
        Texts,
        "A command that prints SARIF, or lines such as `path:line:col: message`. `{files}` \
         stands for the files to check.",
    ),
    key(
        "ralph.checkers.*.extensions",
        Texts,
        "The extensions of the files that the command checks.",
    ),
    key(
        "ralph.tests.command",
        Text,
        "A shell command that runs in place of every built-in test runner, and writes JUnit \
         into $MOAI_LOOP_OUT.",
    ),
    key(
        "ralph.tests.reports",
        Texts,
        "Patterns for the test and coverage reports that the command writes into the project.",
    ),
    key(
        "ralph.ast_grep.enabled",
        Bool,
        "Whether ast-grep rules are run, both the project's own and the built-in ones.",
    ),
    key(
        "ralph.ast_grep.security_scan",
        Bool,
        "Whether the built-in security rules are run. They only ever warn.",
    ),
    key(
        "ralph.ast_grep.quality_scan",
        Bool,
        "Whether the built-in quality rules are run. They only ever warn.",
    ),
    key(
        "ralph.ast_grep.config_path",
        Text,
        "The project's sgconfig.yml, if it is not at the root.",
    ),
    key(
        "ralph.ast_grep.auto_fix",
        Bool,
        "Whether the rules' own fixes count as safe, outside tests.",
    ),
    key(
        "ralph.fix.annotations",
        Bool,
        "Whether plain return types are written although no checker asks for them.",
    ),
    key(
        "ralph.loop.max_iterations",
        Count,
        "How often the agent is given guidance before the loop stops short. 0 means no limit.",
    ),
    key("ralph.loop.auto_fix", Bool, "Whether each round applies safe fixes, as --auto-fix does."),
    inert("ralph.loop.require_confirmation", "unsafe fixes are never applied unasked"),
    key(
        "ralph.loop.cooldown_seconds",
        Count,
        "How long to wait between the turns of an agent that moai-loop starts.",
    ),
    key(
        "ralph.agent.turn_seconds",
        Seconds,
        "How long one turn of an agent that moai-loop starts may take.",
    ),
    key(
        "ralph.agent.backoff_seconds",
        Seconds,
        "The first wait after a rate limit. Each further wait is twice as long.",
    ),
    key(
        "ralph.agent.max_tokens",
        Count,
        "The loop stops short once its agent has used this many tokens.",
    ),
    key(
        "ralph.agent.allow",
        Texts,
        "More shell commands that an agent which moai-loop starts may run.",
    ),
    key(
        "ralph.loop.completion.zero_errors",
        Bool,
        "Whether the errors gate is on. If it is written as true, every error counts, even from a \
         checker that the project never chose.",
    ),
    key(
        "ralph.loop.completion.zero_warnings",
        Bool,
        "Whether the warnings gate is on. If it is written as false, a linter's lesser findings \
         do not count under the checks gate either.",
    ),
    key(
        "ralph.loop.completion.checks_pass",
        Bool,
        "Whether the checks gate is on. By default it is on when the errors gate is. If it is \
         written as true, findings that the baseline had count too.",
    ),
    key("ralph.loop.completion.tests_pass", Bool, "Whether the tests gate is on."),
    key(
        "ralph.loop.completion.coverage_threshold",
        Threshold,
        "The percentage that the coverage gate needs, such as 85 or 85%. 0 turns the gate off, \
         and 0.85 is refused.",
    ),
    key(
        "ralph.hooks.post_tool_lsp.enabled",
        Bool,
        "Whether the hook after an edit reports findings.",
    ),
    key(
        "ralph.hooks.post_tool_lsp.trigger_on",
        Texts,
        "The editing tools after which that hook reports.",
    ),
    key(
        "ralph.hooks.post_tool_lsp.severity_threshold",
        OneOf(&["error", "warning", "info", "hint"]),
        "The mildest findings that the hook after an edit reports.",
    ),
    key(
        "ralph.hooks.stop_loop_controller.enabled",
        Bool,
        "If false, the Stop hook stays silent. It applies to loops that start from then on.",
    ),
    key(
        "ralph.hooks.stop_loop_controller.check_completion",
        Bool,
        "If false, the Stop hook stays silent, just as with `enabled`.",
    ),
    inert("ralph.git", "a loop makes no branch or pull request on its own"),
    // MoAI's flat dialect.
    key(
        "ralph.max_iterations",
        Count,
        "MoAI's older name for ralph.loop.max_iterations, which wins if both are set.",
    ),
    inert("ralph.auto_converge", "a stall always stops the loop, and is never a success"),
    inert("ralph.human_review", "a loop has no review phase"),
    inert("ralph.lint_as_instruction", "guidance always lists the findings"),
    inert("ralph.warn_as_instruction", "guidance lists warnings unless --errors-only is given"),
    inert("ralph.stale_seconds", "every round measures the current files"),
    // ralph-orchestrator's sections.
    key(
        "backpressure.gates.*.name",
        Text,
        "The name of a gate, in ralph-orchestrator's form of ralph.commands.",
    ),
    key("backpressure.gates.*.command", Text, "The shell command that must exit with 0."),
    key("backpressure.gates.*.on_fail", Text, "What to tell the agent when that command fails."),
    key(
        "cli.backend",
        Text,
        "The agent that an explicit `run` starts: its name, `auto` for the first that is \
         installed, or `custom`.",
    ),
    key("cli.command", Text, "The agent's program, if it is not the usual one."),
    key("cli.args", Texts, "More arguments for the agent's program."),
    key(
        "cli.prompt_mode",
        OneOf(&["arg", "stdin"]),
        "Whether a custom agent takes its prompt as an argument or on standard input.",
    ),
    key("cli.prompt_flag", Text, "The flag that goes ahead of a custom agent's prompt argument."),
    inert("cli.default_mode", NO_TERMINAL),
    inert("cli.pty_mode", NO_TERMINAL),
    inert("cli.pty_interactive", NO_TERMINAL),
    inert("cli.idle_timeout_secs", NO_TERMINAL),
    key("event_loop.prompt", Text, "The task, if the command line gives none."),
    key(
        "event_loop.prompt_file",
        Text,
        "The file that holds the task, if the command line gives none. It is PROMPT.md by \
         default.",
    ),
    key(
        "event_loop.completion_promise",
        Text,
        "The event topic, or the exact last line of a message, with which the agent says that \
         it is done. It is LOOP_COMPLETE by default.",
    ),
    key(
        "event_loop.max_iterations",
        Count,
        "The iteration limit of a loop that starts its own agent. It wins over \
         ralph.loop.max_iterations.",
    ),
    key(
        "event_loop.max_runtime_seconds",
        Seconds,
        "How long such a loop may run. Time spent paused or interrupted does not count.",
    ),
    key(
        "event_loop.max_cost_usd",
        Amount,
        "The loop stops short once its agent has cost this many dollars.",
    ),
    key(
        "event_loop.max_consecutive_failures",
        Count,
        "The loop stops short after this many failed turns in a row.",
    ),
    key(
        "event_loop.cooldown_delay_seconds",
        Count,
        "How long to wait between turns. It wins over ralph.loop.cooldown_seconds.",
    ),
    key(
        "event_loop.starting_event",
        Text,
        "The topic of the first event. It is task.start by default, which the coordinator \
         takes.",
    ),
    key(
        "event_loop.required_events",
        Texts,
        "Topics that must have been accepted before the completion promise counts.",
    ),
    key(
        "event_loop.enforce_hat_scope",
        Bool,
        "Whether an event that its hat does not publish becomes `<hat>.scope_violation`.",
    ),
    inert("event_loop.checkpoint_interval", "every iteration has a checkpoint"),
    key("core.scratchpad", Text, "The file for the agent's notes. Every prompt names it."),
    key("core.specs_dir", Text, "The folder of specifications. Every prompt names it."),
    key("core.guardrails", Texts, "Rules that every prompt repeats."),
    key("hats.*.name", Text, "The hat's name in its prompt."),
    key("hats.*.description", Text, "What the hat is for. It is part of the prompt."),
    key(
        "hats.*.triggers",
        Texts,
        "The topics that the hat takes. `*` is one dot-separated part, and alone it is any \
         topic.",
    ),
    key("hats.*.publishes", Texts, "The topics that the hat is asked to emit."),
    key("hats.*.instructions", Texts, "The hat's part of the prompt."),
    key("hats.*.extra_instructions", Texts, "More text that follows the instructions."),
    key(
        "hats.*.default_publishes",
        Text,
        "The topic that is emitted for the hat when its turn ends well with no event.",
    ),
    key(
        "hats.*.max_activations",
        Count,
        "After this many turns, `<hat>.exhausted` is published and the coordinator takes the \
         hat's events.",
    ),
    key("hats.*.timeout", Seconds, "How many seconds one turn of the hat may take."),
    key(
        "hats.*.backend",
        Json,
        "The hat's own agent: a name, `{type, agent, args}` or `{command, args, prompt_mode, \
         prompt_flag}`.",
    ),
    key("hats.*.backend_args", Texts, "More arguments for the hat's agent."),
    key("hats.*.args", Texts, "Another name for `backend_args`."),
    key(
        "hats.*.concurrency",
        Count,
        "With more than 1, each of the hat's events gets an agent of its own, so many at a time.",
    ),
    key("hats.*.aggregate.mode", OneOf(&["wait_for_all"]), "The hat gets a whole wave's events."),
    key(
        "hats.*.aggregate.timeout",
        Seconds,
        "How long each agent of that wave may take, unless its own hat has a `timeout`.",
    ),
    key("hooks.enabled", Bool, "With false, no lifecycle hook runs."),
    key(
        "hooks.events",
        Json,
        "For each event, such as `pre.loop.complete`, a list of `{name, command, on_error}`.",
    ),
    key("hooks.defaults.timeout_seconds", Seconds, "How long a hook may run. It is 30 unless set."),
    inert("hooks.defaults.max_output_bytes", "the end of a hook's output is shown"),
    inert("hooks.defaults.suspend_mode", "`moai-loop resume` goes on with a suspended loop"),
    inert("hats.*.disallowed_tools", "every hat has the same permissions"),
    inert("skills", ELSEWHERE),
    key("memories.enabled", Bool, "With false, no memory goes into a prompt."),
    key(
        "memories.inject",
        OneOf(&["auto", "manual", "none"]),
        "Only with `auto`, the default, do memories go into each prompt.",
    ),
    key(
        "memories.budget",
        Count,
        "How many tokens of memories a prompt may hold. It is 2000 unless set, and 0 means all.",
    ),
    inert("memories.filter", "the newest memories are taken"),
    key(
        "tasks.enabled",
        Bool,
        "With false, an open task of `ralph tools task` holds no loop back.",
    ),
    inert("features", ELSEWHERE),
    key("RObot.enabled", Bool, "Whether a loop goes on when a question gets no answer in time."),
    key("RObot.timeout_seconds", Seconds, "Another name for `ralph.agent.answer_seconds`."),
    inert("RObot.checkin_interval_seconds", NO_TELEGRAM),
    inert("RObot.telegram", NO_TELEGRAM),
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
