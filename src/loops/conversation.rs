//! Whose loop it is.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{LoopState, Phase, Turn};
use crate::model::Hash;

/// How long a loop that no conversation started waits for one.
const OPEN_FOR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub owner: Option<String>,
    /// The digest of the work when a hook last sent it back.
    pub sent_back_at: Option<Hash>,
    /// A turn whose work has not been measured yet.
    pub pending: Option<Turn>,
    /// The length and hash of the last message, from a client that sends all of a turn's each time.
    pub heard: Option<(usize, Hash)>,
}

impl Conversation {
    pub fn owned_by(owner: Option<String>) -> Self {
        Self { owner, ..Self::default() }
    }

    /// The part of `message` that is new, so that an old promise is not heard twice.
    pub fn unheard<'a>(&self, message: &'a str) -> &'a str {
        let split = self.heard.and_then(|(length, hash)| {
            message
                .split_at_checked(length)
                .filter(|(old, new)| Hash::of(old) == hash && !new.is_empty())
        });
        split.map_or(message, |(_, new)| new)
    }
}

/// What a loop is to a conversation that stops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    Own,
    /// Nobody's yet, so this one takes it.
    Open,
    /// Nobody's for too long: a conversation about something else must not be drawn in.
    Lapsed,
    Foreign,
}

impl LoopState {
    /// The new conversation does not inherit the old one's stall.
    pub fn hand_to(&mut self, owner: Option<String>) {
        (self.phase, self.conversation) = (Phase::Active, Conversation::owned_by(owner));
        self.marks.clear();
    }

    pub fn ownership(&self, conversation: &str, now: Timestamp) -> Ownership {
        match &self.conversation.owner {
            _ if self.driver.is_some() => Ownership::Foreign,
            Some(owner) if owner == conversation => Ownership::Own,
            Some(_) => Ownership::Foreign,
            None if now.duration_since(self.updated) > OPEN_FOR => Ownership::Lapsed,
            None => Ownership::Open,
        }
    }
}
