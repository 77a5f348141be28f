//! What an agent said at the end of its turn.

use super::Task;
use crate::formats::tags::stated;
use crate::model::{AgentRun, HatEvent, RunEnd};

/// What the agent did since the last round.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    pub blocked: Option<String>,
    /// Whether it said that the task is done.
    pub has_promised: bool,
    pub justification: Option<String>,
    /// Why the task needs no change to any file, if it said so.
    pub unchanged: Option<String>,
    /// What it asks a person.
    pub question: Option<String>,
    /// The titles of the tasks that it has left open in `ralph tools task`.
    pub open_tasks: Vec<String>,
    /// Whether this is a person's approval, and no turn of the agent's.
    pub is_approval: bool,
    pub events: Vec<HatEvent>,
    /// Where moai-loop started the agent.
    pub run: Option<AgentRun>,
}

impl Turn {
    pub fn approval() -> Self {
        Self { is_approval: true, ..Self::default() }
    }

    pub fn from_message(message: &str, task: &Task) -> Self {
        let promise = task.promise.as_deref();
        let message = &crate::text::plain(message);
        // An agent that repeats its prompt has said nothing of its own.
        let echo = task.prompt.as_deref().map(str::trim).filter(|prompt| prompt.contains('<'));
        let message = &echo.map_or(message.to_owned(), |prompt| message.replace(prompt, "…"));
        let is_kept = |tag| promise.is_some() && stated(message, tag).as_deref() == promise;
        // "why" is the guidance's own example, which an agent may echo.
        let reason = |tag| stated(message, tag).filter(|why| !why.is_empty() && why != "why");
        Self {
            blocked: reason("blocked"),
            justification: reason("justify"),
            unchanged: reason("unchanged"),
            question: reason("question").filter(|question| question != "what"),
            has_promised: is_kept("promise") || is_kept("moai"),
            ..Self::default()
        }
    }

    /// Applies `change` to each text from the agent that is stored.
    pub fn rewrite(&mut self, change: &impl Fn(&mut String)) {
        let payloads = self.events.iter_mut().map(|event| &mut event.payload);
        let reasons =
            [&mut self.blocked, &mut self.justification, &mut self.unchanged, &mut self.question];
        payloads.chain(reasons.into_iter().flatten()).for_each(change);
    }

    /// Whether the agent's process ended in an error. That is counted by itself, and is no stall.
    pub fn has_failed(&self) -> bool {
        let is_error =
            |run: &AgentRun| matches!(run.end, RunEnd::Failed(_) | RunEnd::RateLimited(_));
        self.run.as_ref().is_some_and(is_error)
    }
}
