//! The index of a project's loops. It can be rebuilt from the loops themselves.

use jiff::Timestamp;

use crate::loops::LoopState;
use crate::model::Hash;

const MOST_CONVERSATIONS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registry {
    pub active_loops: Vec<ListedLoop>,
    /// The loop that MoAI's state file shows, and the hash of that file as moai-loop wrote it.
    pub state_file: Option<(String, Hash)>,
    /// Messages for the next hook or command to show.
    pub notices: Vec<String>,
    /// The latest conversations that a hook has started a loop for, newest first.
    pub served: Vec<String>,
    /// For each of the latest conversations, a snapshot of the files from when its turn began.
    pub turns: Vec<(String, Hash)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListedLoop {
    pub loop_id: String,
    pub task_summary: String,
    pub status: String,
    pub started_at: Timestamp,
    pub iteration: u32,
    pub max_iterations: u32,
}

impl ListedLoop {
    pub fn of(state: &LoopState) -> Self {
        Self {
            loop_id: state.id.clone(),
            task_summary: state.topic(),
            status: state.status().into(),
            started_at: state.progress.started,
            iteration: state.progress.iteration,
            max_iterations: state.spec.max_iterations,
        }
    }
}

impl Registry {
    /// Notes that a hook wants to start a loop for this conversation, and returns whether that is
    /// the first time. Conversations without an id cannot be told apart, so each counts as new.
    pub fn note_served(&mut self, conversation: &str) -> bool {
        let is_first =
            conversation.is_empty() || self.served.iter().all(|known| known != conversation);
        self.served.insert(0, conversation.to_owned());
        self.served.truncate(MOST_CONVERSATIONS);
        is_first
    }

    pub fn note_turn_start(&mut self, conversation: &str, snapshot: Hash) {
        self.turns.retain(|(known, _)| known != conversation);
        self.turns.insert(0, (conversation.to_owned(), snapshot));
        self.turns.truncate(MOST_CONVERSATIONS);
    }

    pub fn turn_start(&self, conversation: &str) -> Option<Hash> {
        let (_, snapshot) = self.turns.iter().find(|(known, _)| known == conversation)?;
        Some(*snapshot)
    }
}
