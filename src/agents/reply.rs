//! A hook's answer, and the two ways of writing it that are not particular to one client.

use std::io::Write;

use serde_json::{Value, json};

use crate::model::Exit;

pub enum Reply {
    Silence,
    /// Lets the agent stop, and tells the person this.
    Release(String),
    /// Sends the agent back with guidance. The notices are for the person.
    Block {
        guidance: String,
        notices: Vec<String>,
    },
    /// Something for the agent to know, under the client's name for this event.
    Context {
        event: String,
        text: String,
        notices: Vec<String>,
    },
    /// What is wrong in the files that the agent has just edited.
    Findings {
        event: String,
        text: String,
    },
    /// Keeps a slash command from reaching the agent, and tells the person why.
    Refuse(String),
}

/// What a hook prints, and how it exits.
pub struct HookOutput {
    pub stdout: Option<Value>,
    pub stderr: Option<String>,
    pub exit: Exit,
}

impl Reply {
    /// The notices, or silence if there are none.
    pub fn telling(notices: &[String]) -> Self {
        if notices.is_empty() { Self::Silence } else { Self::Release(notices.join("\n")) }
    }

    pub fn unverified(why: &str) -> Self {
        let why = why.trim_start_matches("error: ").lines().next().unwrap_or_default();
        Self::Release(format!("moai-loop verified nothing: {why}"))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Silence => "silence",
            Self::Release(_) => "release",
            Self::Block { .. } => "block",
            Self::Context { .. } => "context",
            Self::Findings { .. } => "findings",
            Self::Refuse(_) => "refuse",
        }
    }

    /// What the person is to be told, if anything.
    pub fn message_for_person(&self) -> Option<String> {
        match self {
            Self::Release(message) => Some(message.clone()),
            Self::Block { notices, .. } | Self::Context { notices, .. } if !notices.is_empty() => {
                Some(notices.join("\n"))
            }
            _ => None,
        }
    }

    /// Writes the reply in Claude Code's protocol, which most other clients have taken over.
    pub fn into_json(self) -> HookOutput {
        let message = self.message_for_person();
        let mut answer = match self {
            Self::Silence => {
                return HookOutput { stdout: None, stderr: None, exit: Exit::Complete };
            }
            Self::Release(_) => json!({}),
            Self::Block { guidance: reason, .. } | Self::Refuse(reason) => {
                json!({"decision": "block", "reason": reason})
            }
            Self::Context { event, text, .. } | Self::Findings { event, text } => {
                json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
            }
        };
        if let Some(message) = message {
            answer["systemMessage"] = message.into();
        }
        HookOutput { stdout: Some(answer), stderr: None, exit: Exit::Complete }
    }

    /// Writes the reply for a hook that was given no `--client`. Its caller goes by the exit
    /// status, as MoAI does.
    pub fn into_exit_status(self) -> HookOutput {
        match self {
            Self::Findings { text, .. } => {
                HookOutput { stdout: None, stderr: Some(text), exit: Exit::Usage }
            }
            Self::Block { .. } => HookOutput { exit: Exit::Continue, ..self.into_json() },
            _ => self.into_json(),
        }
    }
}

impl HookOutput {
    pub fn print(self) -> Exit {
        if let Some(message) = self.stderr {
            _ = writeln!(std::io::stderr(), "{message}");
        }
        if let Some(answer) = self.stdout {
            _ = writeln!(std::io::stdout(), "{answer}");
        }
        self.exit
    }
}
