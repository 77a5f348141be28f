//! What a loop was asked to do: its gates, its tools, its agent and its hats.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Limits;
use crate::config::backend::{AllowedCommands, Backend, UsageReporting};
use crate::config::hats::{Hat, HatConfig};
use crate::config::lifecycle::{Hook, OnError};
use crate::model::{
    Allowance, Base, CommandGate, DoneSignal, Hash, OwnCheckRules, Percent, Policy, RuleSettings,
    TestCommand, ToolSettings, ToolSpec,
};
use crate::store::stored::{Stored, record, variants};

record! { Policy {
    "errors" => errors: bool,
    "warnings" => warnings: bool,
    "tests" => tests: bool,
    "coverage" => coverage: Option<Percent>,
    "commands" => commands: Vec<CommandGate>,
    "hide_warnings" => hide_warnings: bool,
    "integrity" => integrity: bool,
    #[serde(default)] "mutation" => mutation: bool,
    "allow" => allow: BTreeSet<Allowance>,
    "approved" => approved: BTreeSet<Hash>,
    "since" => since: Option<Base>,
    "own_checks" => own_checks: Option<OwnCheckRules>,
    ..pending,
} }

record! { OwnCheckRules {
    "is_on" => is_on: bool,
    "counts_every_error" => counts_every_error: bool,
    "counts_old_findings" => counts_old_findings: bool,
    "spares_lint" => spares_lint: bool,
} }

record! { CommandGate {
    "name" => name: String,
    "command" => command: String,
    "on_fail" => on_fail: Option<String>,
} }

variants! { Allowance {
    "test-changes" => TestChanges,
    "suppressions" => Suppressions,
    "config-changes" => ConfigChanges,
    "old-failures" => OldFailures,
    "hollow-code" => HollowCode,
    "no-change" => NoChange,
    "missing-tests" => MissingTests,
} }

record! { Base {
    "name" => name: String,
    "commit" => commit: String,
} }

record! { ToolSettings {
    "silence_seconds" => silence_seconds: u64,
    "timeout_seconds" => timeout_seconds: u64,
    "mutation_seconds" => mutation_seconds: Option<u64>,
    "degrade" => allow_fallback: bool,
    "retries" => retries: u32,
    #[serde(default)] "parallel_tests" => parallel_tests: bool,
    "annotate" => annotate: bool,
    "daemon" => daemon: bool,
    "exclude" => exclude: Vec<String>,
    "coverage_exclude" => coverage_exclude: Vec<String>,
    "tools" => switches: BTreeMap<String, bool>,
    "own_tools" => own_tools: BTreeMap<String, ToolSpec>,
    "tests" => tests: Option<TestCommand>,
    "rules" => rules: Option<RuleSettings>,
} }

record! { TestCommand {
    "command" => command: String,
    "reports" => reports: Vec<String>,
} }

record! { RuleSettings {
    "security" => security: bool,
    "quality" => quality: bool,
    "auto_fix" => auto_fix: bool,
    "config_path" => config_path: Option<String>,
} }

/// Only the tools that a project adds are stored, and these are all the fields that it can set.
#[derive(Serialize, Deserialize)]
pub struct OwnTool {
    server: Option<String>,
    command: Vec<String>,
    spare: bool,
    extensions: BTreeMap<String, String>,
    options: Value,
    settings: Value,
}

impl Stored for ToolSpec {
    type Form = OwnTool;

    fn to_form(&self) -> OwnTool {
        OwnTool {
            server: self.server.map(|_| "strongest".to_owned()),
            command: self.command.clone(),
            spare: self.optional,
            extensions: self.extensions.clone(),
            options: self.options.clone(),
            settings: self.settings.clone(),
        }
    }

    fn from_form(tool: OwnTool) -> Self {
        Self {
            server: tool.server.map(|_| DoneSignal::Strongest),
            command: tool.command,
            optional: tool.spare,
            extensions: tool.extensions,
            options: tool.options,
            settings: tool.settings,
            ..Self::default()
        }
    }
}

record! { Backend {
    "name" => name: String,
    "command" => command: Vec<String>,
    "guarded" => guarded: Vec<String>,
    "allow" => allow: Vec<String>,
    "allow_exact" => allow_exact: Vec<String>,
    "unattended" => unattended: Vec<String>,
    "persona" => persona: Vec<String>,
    "budget" => budget: Vec<String>,
    "add_folder" => add_folder: Vec<String>,
    "args" => args: Vec<String>,
    "prompt" => prompt: Vec<String>,
    "dialect" => dialect: String,
    "meters" => usage_reporting: UsageReporting,
    #[serde(default)] "model" => model: Vec<String>,
    #[serde(default)] "reply_prefix" => reply_prefix: String,
    #[serde(default)] "own_folders" => own_folders: Vec<String>,
} }

variants! { UsageReporting {
    "nothing" => Nothing,
    "tokens" => Tokens,
    "cost" => Cost,
} }

record! { AllowedCommands {
    "everything" => everything: bool,
    "with_arguments" => with_arguments: Vec<String>,
    "exactly" => exactly: Vec<String>,
} }

record! { Limits {
    "run_seconds" => run_seconds: u32,
    "turn_seconds" => turn_seconds: u32,
    "failures" => failures: u32,
    "cost_usd" => cost_usd: Option<f64>,
    "tokens" => tokens: Option<u64>,
    "cooldown_seconds" => cooldown_seconds: u32,
    "backoff_seconds" => backoff_seconds: u32,
    #[serde(default)] "answer_seconds" => answer_seconds: u32,
    #[serde(default)] "goes_on_unanswered" => goes_on_unanswered: bool,
} }

record! { HatConfig {
    "hats" => hats: Vec<Hat>,
    "starting_event" => starting_event: String,
    "finish" => finish: Option<String>,
    "required_events" => required_events: Vec<String>,
    "is_scoped" => is_scoped: bool,
    "guardrails" => guardrails: Vec<String>,
    "scratchpad" => scratchpad: Option<String>,
    "specs_dir" => specs_dir: Option<String>,
    #[serde(default)] "memory_tokens" => memory_tokens: u32,
    #[serde(default)] "waits_for_tasks" => waits_for_tasks: bool,
} }

record! { Hat {
    "id" => id: String,
    "name" => name: String,
    "description" => description: Option<String>,
    "triggers" => triggers: Vec<String>,
    "publishes" => publishes: Vec<String>,
    "instructions" => instructions: String,
    "default_publishes" => default_publishes: Option<String>,
    "max_activations" => max_activations: Option<u32>,
    "timeout_seconds" => timeout_seconds: Option<u32>,
    #[serde(default)] "concurrency" => concurrency: u32,
    "aggregate_seconds" => aggregate_seconds: Option<u32>,
    "backend" => backend: Option<Backend>,
} }

record! { Hook {
    "event" => event: String,
    "name" => name: String,
    "command" => command: Vec<String>,
    "cwd" => dir: Option<String>,
    "env" => vars: BTreeMap<String, String>,
    "on_error" => on_error: OnError,
    "timeout_seconds" => timeout_seconds: u32,
} }

variants! { OnError {
    "warn" => Warn,
    "block" => Block,
    "suspend" => Suspend,
} }
