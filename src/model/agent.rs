//! What an agent that moai-loop started did in one turn.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentRun {
    pub backend: String,
    pub hat: Option<String>,
    pub end: RunEnd,
    pub seconds: f64,
    pub usage: Option<Usage>,
    /// The end of its last message.
    pub said: String,
    pub log: Utf8PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEnd {
    #[default]
    Finished,
    TimedOut,
    Failed(String),
    RateLimited(String),
}

impl RunEnd {
    /// Completes a sentence that starts with "the agent".
    pub fn trouble(&self) -> Option<String> {
        match self {
            Self::Finished => None,
            Self::TimedOut => Some("ran out of time".into()),
            Self::Failed(why) => Some(why.clone()),
            Self::RateLimited(said) => Some(format!("met a rate limit: {said}")),
        }
    }
}

/// As the backend reports it. Cached input counts as input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b),
        }
    }
}

/// What one hat tells the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HatEvent {
    pub topic: String,
    pub payload: String,
    /// The id that it shares with the other events of one `ralph wave emit`.
    pub wave: Option<String>,
}

impl HatEvent {
    pub const START: &str = "task.start";
    pub const RESUME: &str = "task.resume";
    pub const MALFORMED: &str = "event.malformed";
    pub const QUESTION: &str = "human.interact";
    pub const ANSWER: &str = "human.response";
    pub const GUIDANCE: &str = "human.guidance";
    /// What `blocked` and `justify` write where they cannot reach the loop's store.
    pub const BLOCKED: &str = "moai-loop.blocked";
    pub const JUSTIFY: &str = "moai-loop.justify";

    pub fn new(topic: impl Into<String>, payload: impl Into<String>) -> Self {
        Self { topic: topic.into(), payload: payload.into(), wave: None }
    }
}
