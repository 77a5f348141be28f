//! One task of a loop's plan.

use crate::formats::plans::{Details, Item};
use crate::model::{AgentRun, Finding};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanTask {
    pub title: String,
    /// The title that it had when the loop first saw it, if it has been reworded since.
    pub first_title: Option<String>,
    /// Its lines as they were last seen.
    pub source: String,
    pub headings: Vec<String>,
    pub status: TaskStatus,
    pub details: Details,
    pub effort: Effort,
    /// What its agent asked, until a person answers.
    pub question: Option<String>,
    /// The integrity findings for which it was parked, until a person approves them.
    pub findings: Vec<Finding>,
    /// What the agent is told about an earlier attempt at it.
    pub history: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum TaskStatus {
    #[default]
    Open,
    Optional,
    Done,
    /// With why, and where its work is.
    Parked(String),
}

/// What a task has taken.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effort {
    pub rounds: u32,
    /// How many of them were before it was last tried again.
    pub earlier_rounds: u32,
    pub seconds: f64,
    pub cost_usd: Option<f64>,
    pub commit: Option<String>,
}

impl PlanTask {
    pub fn of(item: &Item, text: &str) -> Self {
        let status = match (item.is_done(), item.is_optional) {
            (true, _) => TaskStatus::Done,
            (_, true) => TaskStatus::Optional,
            _ => TaskStatus::Open,
        };
        Self {
            title: item.title.clone(),
            source: text[item.span.clone()].into(),
            headings: item.headings.clone(),
            status,
            details: item.details.clone(),
            ..Self::default()
        }
    }

    pub fn remains(&self) -> bool {
        matches!(self.status, TaskStatus::Open | TaskStatus::Parked(_))
    }

    pub fn is_parked(&self) -> bool {
        matches!(self.status, TaskStatus::Parked(_))
    }

    pub fn needs(&self, other: &Self) -> bool {
        let is_needed = |id: &String| other.details.is_part_of(id) && !self.details.is_part_of(id);
        self.details.needs.iter().any(is_needed)
    }

    /// Opens a parked task again, with a whole budget. `news` is what a person has said about it.
    pub fn reopen(&mut self, news: Option<String>) {
        if let TaskStatus::Parked(why) = std::mem::take(&mut self.status) {
            self.history.push(format!("An earlier attempt was parked. {why}"));
        }
        self.history.extend(news);
        self.question = None;
        self.findings.clear();
        self.effort.earlier_rounds = self.effort.rounds;
    }
}

impl Effort {
    /// `seconds` is how long the round took in all. It serves where moai-loop did not start the agent.
    pub fn add_round(&mut self, run: Option<&AgentRun>, seconds: f64) {
        self.rounds += 1;
        self.seconds += run.map_or(seconds, |run| run.seconds);
        if let Some(dollars) = run.and_then(|run| run.usage?.cost_usd) {
            *self.cost_usd.get_or_insert(0.0) += dollars;
        }
    }
}
