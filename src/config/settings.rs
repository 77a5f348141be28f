//! Merges a project's files over the defaults.

use std::collections::BTreeMap;

use super::catalog::{PRESETS, TOOLS};
use super::store::Values;
use super::values::Value;
use super::{ConfigFile, Driving, backend, own_tools};
use crate::model::{
    CommandGate, Error, OwnCheckRules, Percent, Policy, RuleSettings, Severity, TestCommand,
    ToolSettings,
};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub policy: Policy,
    pub tool_settings: ToolSettings,
    pub max_iterations: u32,
    pub auto_fix: bool,
    pub driving: Driving,
    pub stop_hook: bool,
    /// It is `None` if the hook after an edit is off.
    pub edit_hook: Option<EditHook>,
    /// The public SSH keys of the people whose approvals `check` accepts.
    pub approvers: Vec<String>,
    /// The shell command that is told when a loop needs a person.
    pub notify: Option<String>,
    pub hooks: Vec<super::lifecycle::Hook>,
    /// How many rounds one task of a plan may take, if the configuration says.
    pub rounds_for_a_task: Option<u32>,
    /// A sentence for each key that is not known.
    pub warnings: Vec<String>,
    /// A sentence for each known key that changes nothing here.
    pub inert: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EditHook {
    triggers: Vec<String>,
    /// The least severe finding that is reported.
    pub threshold: Severity,
}

impl EditHook {
    /// The triggers are Claude Code's names for its tools.
    pub fn is_for(&self, tool: Option<&str>) -> bool {
        let names: &[&str] = match tool {
            None => return true,
            Some("write_file") => &["Write"],
            Some("replace" | "edit" | "MultiEdit") => &["Edit"],
            Some("apply_patch") => &["Write", "Edit"],
            Some(_) => &[],
        };
        self.triggers
            .iter()
            .any(|trigger| names.contains(&trigger.as_str()) || Some(trigger.as_str()) == tool)
    }
}

impl Settings {
    pub fn read(files: &[ConfigFile]) -> Result<Self, Error> {
        let mut values = Values::default();
        let (lsp_json, files): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| file.name.ends_with(super::LSP_FILE));
        for file in files {
            values.add(&file.name, &file.text)?;
        }
        let flat_limit = values.count("ralph.max_iterations");
        let nested_limit = values.count("ralph.loop.max_iterations");
        let own_checks = own_check_rules(&values);
        values.fill_with_defaults()?;
        let driving = Driving::read(&values, nested_limit.or(flat_limit).is_some())?;
        if driving.backend.as_ref().is_none_or(|backend| backend.name != backend::CUSTOM) {
            for key in ["cli.prompt_mode", "cli.prompt_flag"] {
                values.disregard(key, "only a custom backend is told how to take its prompt");
            }
        }
        if driving.backend.is_none() {
            values.disregard("cli.args", "`cli.backend` names no agent");
        }

        let on = |key: &str| values.is_on(key);
        let count = |key: &str| values.count(key).unwrap_or_default();
        let policy = Policy {
            errors: on("ralph.loop.completion.zero_errors"),
            warnings: on("ralph.loop.completion.zero_warnings"),
            tests: on("ralph.loop.completion.tests_pass"),
            coverage: match values.get("ralph.loop.completion.coverage_threshold") {
                Some(Value::Threshold(percent)) if *percent > Percent::whole(0) => Some(*percent),
                _ => None,
            },
            commands: command_gates(&values)?,
            mutation: on("ralph.mutation"),
            own_checks: Some(own_checks),
            ..Policy::default()
        };
        let tool_settings = tool_settings(&values, lsp_json.first().copied())?;
        let edit_hook =
            (on("ralph.enabled") && on("ralph.hooks.post_tool_lsp.enabled")).then_some(EditHook {
                triggers: values.patterns("ralph.hooks.post_tool_lsp.trigger_on")?,
                threshold: match values
                    .text("ralph.hooks.post_tool_lsp.severity_threshold")
                    .as_deref()
                {
                    Some("error") => Severity::Error,
                    _ => Severity::Warning,
                },
            });
        Ok(Self {
            edit_hook,
            approvers: values.texts("ralph.approvers"),
            notify: values.text("ralph.notify"),
            hooks: super::lifecycle::read(&values)?,
            rounds_for_a_task: values.count("ralph.plan.task_iterations"),
            driving,
            policy,
            tool_settings,
            max_iterations: (nested_limit.or(flat_limit))
                .unwrap_or_else(|| count("ralph.loop.max_iterations")),
            auto_fix: on("ralph.loop.auto_fix"),
            stop_hook: on("ralph.enabled")
                && on("ralph.hooks.stop_loop_controller.enabled")
                && on("ralph.hooks.stop_loop_controller.check_completion"),
            warnings: values.warnings,
            inert: values.inert,
        })
    }
}

/// These depend on which keys are written down, so they are read before the defaults are added.
fn own_check_rules(values: &Values) -> OwnCheckRules {
    let written = |key: &str| match values.get(key) {
        Some(Value::Bool(is_on)) => Some(*is_on),
        _ => None,
    };
    let zero_errors = written("ralph.loop.completion.zero_errors");
    let checks_pass = written("ralph.loop.completion.checks_pass");
    let zero_warnings = written("ralph.loop.completion.zero_warnings");
    OwnCheckRules {
        is_on: checks_pass.or(zero_errors).unwrap_or(true),
        counts_every_error: zero_errors == Some(true),
        counts_old_findings: checks_pass == Some(true),
        spares_lint: zero_warnings == Some(false) && checks_pass != Some(true),
    }
}

fn command_gates(values: &Values) -> Result<Vec<CommandGate>, Error> {
    let mut found = Vec::new();
    for (name, value, place) in values.entries("ralph.commands") {
        if let Value::Text(command) = value {
            found.push((name.to_owned(), Some(command.clone()), None, place));
        }
    }
    for (index, _, place) in values.entries("backpressure.gates") {
        let field = |field| values.field("backpressure.gates", index, field).and_then(Value::text);
        let name = field("name").unwrap_or_else(|| index.to_owned());
        found.push((name, field("command"), field("on_fail"), place));
    }
    let mut commands: Vec<CommandGate> = Vec::new();
    for (mut name, command, on_fail, place) in found {
        let command =
            command.ok_or_else(|| place.error("this gate needs a `command`", "Add one"))?;
        if RESERVED_GATE_NAMES.contains(&name.as_str()) || name.parse::<u32>().is_ok() {
            name = format!("command-{name}");
        }
        if commands.iter().any(|gate| gate.name == name) {
            return Err(place.error(format!("two gates are named `{name}`"), "Rename one"));
        }
        commands.push(CommandGate { name, command, on_fail });
    }
    Ok(commands)
}

fn tool_settings(values: &Values, lsp_json: Option<&ConfigFile>) -> Result<ToolSettings, Error> {
    let mut own_tools = lsp_json.map(own_tools::from_lsp_json).transpose()?.unwrap_or_default();
    own_tools.extend(own_tools::from_yaml(values)?);
    let mut tools = BTreeMap::new();
    for (name, value, place) in values.entries("ralph.tools") {
        let known = || TOOLS.keys().chain(own_tools.keys()).map(String::as_str);
        if known().all(|known| known != name) {
            return Err(place.error(
                format!("there is no tool `{name}`"),
                format!("The tools are {}", text::list(known(), usize::MAX)),
            ));
        }
        tools.insert(name.to_owned(), *value == Value::Bool(true));
    }
    let reports = values.patterns("ralph.tests.reports")?;
    let tests = values.text("ralph.tests.command").map(|command| TestCommand { command, reports });
    if let (None, Some((.., place))) = (&tests, values.entries("ralph.tests").first()) {
        return Err(place.error("`ralph.tests` needs a `command`", "Add one"));
    }
    let rules = values.is_on("ralph.ast_grep.enabled").then(|| RuleSettings {
        security: values.is_on("ralph.ast_grep.security_scan"),
        quality: values.is_on("ralph.ast_grep.quality_scan"),
        auto_fix: values.is_on("ralph.ast_grep.auto_fix"),
        config_path: values.text("ralph.ast_grep.config_path"),
    });
    Ok(ToolSettings {
        mutation_seconds: values.count("ralph.mutation_seconds").map(u64::from),
        silence_seconds: values.count("ralph.lsp.timeout_seconds").unwrap_or_default().into(),
        timeout_seconds: values.count("ralph.timeout_seconds").unwrap_or_default().into(),
        allow_fallback: values.is_on("ralph.lsp.graceful_degradation"),
        daemon: values.is_on("ralph.daemon"),
        retries: values.count("ralph.test_retries").unwrap_or_default(),
        parallel_tests: values.is_on("ralph.parallel_tests"),
        annotate: values.is_on("ralph.fix.annotations"),
        exclude: values.patterns("ralph.exclude")?,
        coverage_exclude: values.patterns("ralph.coverage_exclude")?,
        switches: tools,
        own_tools,
        tests,
        rules,
    })
}

pub fn preset(name: &str) -> Option<Settings> {
    let (_, text) = PRESETS.iter().find(|(known, _)| *known == name)?;
    let file = ConfigFile { name: name.into(), text: (*text).into() };
    Settings::read(&[file]).ok()
}

/// A command gate with one of these names is renamed. The list never grows, so that a command gate
/// keeps its name when a later release has a built-in gate of that name.
const RESERVED_GATE_NAMES: [&str; 5] = ["errors", "warnings", "tests", "coverage", "integrity"];

#[cfg(test)]
#[path = "settings_tests.rs"]
mod tests;
