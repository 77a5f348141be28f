//! Which of a client's conversations a loop belongs to.

use jiff::SignedDuration;

use crate::model::Hash;

/// How long a loop that no conversation started waits for one.
const OPEN_FOR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub owner: Option<String>,
    /// The digest of the work when a hook last sent it back.
    pub files_when_sent_back: Option<Hash>,

    /// The length and hash of the last message, from a client that sends all of a turn's each time.
    pub last_message_seen: Option<(usize, Hash)>,
}

impl Conversation {
    pub fn owned_by(owner: Option<String>) -> Self {
        Self { owner, ..Self::default() }
    }

    /// `idle` is the time since the loop last changed.
    pub fn ownership(&self, conversation: &str, idle: SignedDuration) -> Ownership {
        match &self.owner {
            Some(owner) if owner == conversation => Ownership::Own,
            Some(_) => Ownership::Foreign,
            None if idle > OPEN_FOR => Ownership::Lapsed,
            None => Ownership::Open,
        }
    }

    /// The part of `message` that is new, so that an old promise is not heard twice.
    pub fn new_part_of<'a>(&self, message: &'a str) -> &'a str {
        let split = self.last_message_seen.and_then(|(length, hash)| {
            message
                .split_at_checked(length)
                .filter(|(old, new)| Hash::of(old) == hash && !new.is_empty())
        });
        split.map_or(message, |(_, new)| new)
    }
}

/// How a loop relates to a conversation whose agent wants to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    Own,
    /// The loop has no conversation yet, so this one takes it over.
    Open,
    /// The loop has waited too long. This conversation is probably about something else.
    Lapsed,
    Foreign,
}
