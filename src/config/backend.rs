//! An agent's command line.

use serde::{Deserialize, Serialize};

use super::catalog::embedded;
use crate::model::Error;
use crate::text;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Linux takes 128 KB in one argument, and macOS little more in all of them.
const LONGEST_ARGUMENT: usize = 100_000;
pub const CUSTOM: &str = "custom";

pub static BACKENDS: LazyLock<BTreeMap<String, Backend>> = embedded!("backends.yaml");

/// An entry of `config/backends.yaml`, which explains the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Backend {
    pub name: String,
    pub command: Vec<String>,
    pub guarded: Vec<String>,
    pub allow: Vec<String>,
    pub allow_exact: Vec<String>,
    pub unattended: Vec<String>,
    pub persona: Vec<String>,
    pub budget: Vec<String>,
    pub add_folder: Vec<String>,
    pub model: Vec<String>,
    pub reply_prefix: String,
    pub own_folders: Vec<String>,
    /// The arguments that the user adds.
    pub args: Vec<String>,
    pub prompt: Vec<String>,
    pub dialect: String,
    pub usage_reporting: UsageReporting,
}

/// What a client's output says about its usage. One that reports its cost also reports its tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UsageReporting {
    #[default]
    Nothing,
    Tokens,
    Cost,
}

/// A backend as a configuration describes it.
#[derive(Default)]
pub struct Choice {
    pub name: Option<String>,
    pub program: Option<String>,
    pub args: Vec<String>,
    pub persona: Option<String>,
    pub uses_stdin: bool,
    pub prompt_flag: Option<String>,
}

/// The shell commands that an agent may run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AllowedCommands {
    pub everything: bool,
    pub with_arguments: Vec<String>,
    pub exactly: Vec<String>,
}

/// What differs from one turn to the next.
pub struct TurnArguments<'a> {
    pub prompt: &'a str,
    pub prompt_file: &'a str,
    pub allowed_commands: &'a AllowedCommands,
    pub dollars_left: Option<f64>,
    pub model: Option<&'a str>,
    /// The loop's store, where it lies outside the agent's tree.
    pub store: Option<&'a str>,
}

impl Backend {
    pub fn named(name: &str) -> Result<Self, Error> {
        let found = BACKENDS.get(name).cloned().ok_or_else(|| {
            let known = text::list(BACKENDS.keys(), usize::MAX);
            Error::configuration(
                format!("there is no agent `{name}`"),
                format!("The agents are {known}; any other needs a command"),
            )
        })?;
        Ok(Self { name: name.into(), ..found })
    }

    pub fn shell(script: &str) -> Self {
        let command = ["/bin/sh", "-c", script].map(String::from).into();
        Self { name: CUSTOM.into(), command, ..Self::default() }
    }

    /// One of the known agents, or else a shell command.
    pub fn named_or_shell(words: &str) -> Self {
        Self::named(words).unwrap_or_else(|_| Self::shell(words))
    }

    pub fn chosen(choice: Choice) -> Result<Self, Error> {
        let mut backend = match (choice.name.as_deref(), &choice.program) {
            (None | Some(CUSTOM), None) => {
                return Err(Error::configuration("a custom agent needs a `command`", "Add one"));
            }
            (None | Some(CUSTOM), Some(_)) => {
                let mut prompt = Vec::new();
                if !choice.uses_stdin {
                    prompt.extend(choice.prompt_flag);
                    prompt.push("{prompt}".into());
                }
                Self { name: CUSTOM.into(), prompt, ..Self::default() }
            }
            (Some(name), _) => Self::named(name)?,
        };
        if let Some(program) = choice.program {
            match backend.command.first_mut() {
                Some(usual) => *usual = program,
                None => backend.command.push(program),
            }
        }
        if let Some(persona) = choice.persona {
            if backend.persona.is_empty() {
                return Err(Error::configuration(
                    format!("{} has no named agents", backend.name),
                    "Remove `agent`",
                ));
            }
            backend.args.extend(fill(&backend.persona, &persona));
        }
        backend.args.extend(choice.args);
        Ok(backend)
    }

    pub fn takes_stdin(&self) -> bool {
        !self.prompt.iter().any(|word| word == "{prompt}" || word == "{file}")
    }

    /// Whether the client holds its agent to a list of commands.
    pub fn is_restricted(&self, allowed_commands: &AllowedCommands) -> bool {
        !allowed_commands.everything && !self.allow.is_empty()
    }

    pub fn command_line(&self, turn: &TurnArguments) -> Vec<String> {
        let mut words = self.command.clone();
        words.extend(self.permissions(turn));
        if let Some(dollars) = turn.dollars_left {
            words.extend(fill(&self.budget, &format!("{:.4}", dollars.max(0.0001))));
        }
        // A hat's own arguments may name its model.
        if let Some(model) = turn.model
            && !self.args.iter().any(|word| word.starts_with("--model") || word == "-m")
        {
            words.extend(fill(&self.model, model));
        }
        words.extend(self.args.iter().cloned());
        words.extend(self.prompt.iter().map(|word| match word.as_str() {
            "{prompt}" => as_argument(turn),
            "{file}" => turn.prompt_file.to_owned(),
            _ => word.clone(),
        }));
        words
    }

    fn permissions(&self, turn: &TurnArguments) -> Vec<String> {
        let allowed = turn.allowed_commands;
        if allowed.everything {
            return self.unattended.clone();
        }
        let exact = if self.allow_exact.is_empty() { &self.allow } else { &self.allow_exact };
        let mut words = self.guarded.clone();
        for (template, commands) in
            [(&self.allow, &allowed.with_arguments), (exact, &allowed.exactly)]
        {
            for command in commands {
                // These characters are part of the clients' own syntax for rules.
                if !command.contains(['(', ')', ',', '*', '\n']) {
                    words.extend(fill(template, command));
                }
            }
        }
        if let Some(folder) = turn.store {
            words.extend(fill(&self.add_folder, folder));
        }
        words
    }
}

fn fill(template: &[String], value: &str) -> Vec<String> {
    template.iter().map(|word| word.replace("{}", value)).collect()
}

fn as_argument(turn: &TurnArguments) -> String {
    let prompt = turn.prompt;
    if prompt.len() > LONGEST_ARGUMENT || prompt.contains('\0') {
        format!(
            "Your instructions are in {}. Read all of that file, and follow it.",
            turn.prompt_file
        )
    } else if prompt.starts_with(['-', '@']) {
        // It would be taken for an option, or for a file to attach.
        format!("\n{prompt}")
    } else {
        prompt.to_owned()
    }
}
