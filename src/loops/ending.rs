//! The ways in which a loop can end.

use crate::model::Exit;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Complete,
    Limit,
    Stalled,
    Cycling,
    Unmeasurable(String),
    /// With the agent's reasons.
    Review(Vec<String>),
    Blocked(String),
    Cancelled(String),
    /// With the limit that was reached.
    Budget(String),
    Failing(String),
    /// Every task that remains is parked.
    Parked,
    /// In another tool, with its word for how.
    Imported(String),
}

impl Ending {
    /// The first two are MoAI's own words.
    pub fn reason(&self) -> String {
        match self {
            Self::Complete => "All conditions met".into(),
            Self::Limit => "Max iterations reached".into(),
            Self::Stalled => "Stalled: no file or finding changed in 3 rounds".into(),
            Self::Cycling => {
                "Stalled: the work came back to an earlier state for the third time".into()
            }
            Self::Unmeasurable(cause) => format!("Could not measure, twice in a row: {cause}"),
            Self::Review(_) => "Awaiting review: tests or gates were changed".into(),
            Self::Blocked(why) => format!("Blocked: {why}"),
            Self::Cancelled(how) => format!("Cancelled {how}"),
            Self::Budget(limit) => format!("The limit on {limit} was reached"),
            Self::Failing(how) => format!("The agent failed {how}"),
            Self::Imported(how) => {
                format!("Ended in another tool as {how}; nothing was verified here")
            }
            Self::Parked => "Every task that remains is parked".into(),
        }
    }

    pub fn exit(&self) -> Exit {
        if *self == Self::Complete { Exit::Complete } else { Exit::Stopped }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Continue,
    End(Ending),
}
