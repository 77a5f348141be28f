//! What passes between a loop and the person who started it.

/// The messages between a person and the agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mailbox {
    /// What the loop waits to be told. A parked task keeps its question itself.
    pub question: Option<String>,
    /// What the person has said since the agent's turn began.
    pub unsent: Vec<String>,
    /// What the agent is shown in this turn.
    pub shown: Vec<String>,
}

/// What `ralph.notify` is told of.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Ended,
    Parked,
    Waiting,
    Question,
}

impl Mailbox {
    pub fn show_unsent(&mut self) {
        self.shown.append(&mut self.unsent);
    }
}
