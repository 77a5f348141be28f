use std::io::Write;

use serde_json::{Value, json};

use crate::args::Client;
use crate::model::Exit;

pub enum Reply {
    Silence,
    /// Lets the agent go on its way, and tells the person this.
    Release(String),
    /// Sends the agent back with guidance. Notices are for the person.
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
    /// The same, after an edit.
    Findings {
        event: String,
        text: String,
    },
    /// Keeps a slash command from reaching the agent, and tells the person why.
    Refuse(String),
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

    pub fn send(self, client: Option<Client>) -> Exit {
        let is_cursor = client == Some(Client::Cursor);
        let context = |event: String, text: String| match is_cursor {
            true => json!({"additional_context": text}),
            false => {
                json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
            }
        };
        let exit = if client.is_none() && matches!(self, Self::Block { .. }) {
            Exit::Continue
        } else {
            Exit::Complete
        };
        let (mut answer, notices): (Value, _) = match self {
            Self::Silence => return exit,
            Self::Findings { text, .. } if client.is_none() => {
                _ = writeln!(std::io::stderr(), "{text}");
                return Exit::Usage;
            }
            Self::Findings { event, text } => (context(event, text), Vec::new()),
            Self::Context { event, text, notices } => (context(event, text), notices),
            Self::Release(message) => (json!({}), vec![message]),
            Self::Block { guidance, notices } if is_cursor => {
                (json!({"followup_message": guidance}), notices)
            }
            Self::Block { guidance, notices } => {
                (json!({"decision": "block", "reason": guidance}), notices)
            }
            Self::Refuse(why) => (json!({"decision": "block", "reason": why}), Vec::new()),
        };
        match notices.join("\n") {
            message if message.is_empty() => {}
            // Cursor has no field for the person; it shows this in its hooks panel.
            message if is_cursor => _ = writeln!(std::io::stderr(), "{message}"),
            message => answer["systemMessage"] = message.into(),
        }
        _ = writeln!(std::io::stdout(), "{answer}");
        exit
    }
}
