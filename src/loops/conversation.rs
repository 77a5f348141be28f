//! Whose loop it is.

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
