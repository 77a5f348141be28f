use serde::{Deserialize, Serialize};

/// Something that happened while the user waits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Started {
        task: String,
    },
    Finished {
        task: String,
        result: String,
    },
    /// A task that has started has come this far.
    Moved {
        task: String,
        status: String,
    },
    Note(String),
    /// A line of an agent's.
    Said(String),
}

/// Where events go.
pub type Progress<'a> = &'a dyn Fn(Event);
