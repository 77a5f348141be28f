use std::io::Write;

use serde_json::json;

use crate::model::Exit;

pub enum Reply {
    Silence,
    /// Lets the agent stop, and tells the person this.
    Release(String),
    /// Sends the agent back with guidance. Notices are for the person.
    Block {
        guidance: String,
        notices: Vec<String>,
    },
}

impl Reply {
    /// The notices, or silence if there are none.
    pub fn telling(notices: &[String]) -> Self {
        if notices.is_empty() { Self::Silence } else { Self::Release(notices.join("\n")) }
    }

    pub fn send(self) -> Exit {
        let (answer, exit) = match self {
            Self::Silence => return Exit::Complete,
            Self::Release(message) => (json!({"systemMessage": message}), Exit::Complete),
            Self::Block { guidance, notices } => {
                let mut answer = json!({"decision": "block", "reason": guidance});
                if !notices.is_empty() {
                    answer["systemMessage"] = notices.join("\n").into();
                }
                (answer, Exit::Continue)
            }
        };
        _ = writeln!(std::io::stdout(), "{answer}");
        exit
    }
}
