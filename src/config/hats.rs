//! Hats, and which of them takes an event.

use super::backend::Backend;
use crate::model::HatEvent;

/// With no hats, the coordinator does everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HatConfig {
    pub hats: Vec<Hat>,
    pub starting_event: String,
    /// The topic, or the last line of output, that says that the task is done.
    pub finish: Option<String>,
    pub required_events: Vec<String>,
    /// Whether a hat may emit only what it publishes.
    pub is_scoped: bool,
    pub guardrails: Vec<String>,
    pub scratchpad: Option<String>,
    pub specs_dir: Option<String>,
    /// How much of `ralph tools memory` each prompt holds.
    pub memory_tokens: u32,
    /// Whether an open task of `ralph tools task` keeps the loop from completing.
    pub waits_for_tasks: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hat {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub triggers: Vec<String>,
    pub publishes: Vec<String>,
    pub instructions: String,
    pub default_publishes: Option<String>,
    pub max_activations: Option<u32>,
    pub timeout_seconds: Option<u32>,
    /// With more than one, each of the hat's events gets an agent of its own, so many at a time.
    pub concurrency: u32,
    /// How long each of the agents may take whose events this hat gathers.
    pub aggregate_seconds: Option<u32>,
    pub backend: Option<Backend>,
}

impl HatConfig {
    pub fn hat(&self, id: Option<&str>) -> Option<&Hat> {
        self.hats.iter().find(|hat| Some(hat.id.as_str()) == id)
    }

    /// The hat whose trigger fits the topic most closely, or the first of several that fit equally.
    /// If none fits, the event goes to the coordinator.
    pub fn taker(&self, topic: &str) -> Option<&Hat> {
        let fitting = self.hats.iter().filter_map(|hat| Some((hat.distance(topic)?, hat)));
        fitting.min_by_key(|(distance, _)| *distance).map(|(_, hat)| hat)
    }
}

impl Hat {
    /// How many wildcards its closest trigger needs to take `topic`.
    pub fn distance(&self, topic: &str) -> Option<usize> {
        let fitting =
            self.triggers.iter().filter(|trigger| fits(trigger, topic) && !is_reserved(topic));
        fitting.map(|trigger| vagueness(trigger)).min()
    }

    pub fn topics(&self) -> impl Iterator<Item = &String> {
        self.publishes.iter().chain(&self.default_publishes)
    }

    pub fn exhausted_topic(&self) -> String {
        format!("{}.exhausted", self.id)
    }
}

pub fn is_reserved(topic: &str) -> bool {
    [HatEvent::START, HatEvent::RESUME].contains(&topic)
}

pub fn vagueness(trigger: &str) -> usize {
    if trigger == "*" { usize::MAX } else { trigger.matches('*').count() }
}

/// In a pattern, `*` stands for one dot-separated part. A pattern that is just `*` fits any topic.
pub fn fits(pattern: &str, topic: &str) -> bool {
    let wanted = pattern.split('.');
    let parts = topic.split('.');
    pattern == "*"
        || (wanted.clone().count() == parts.clone().count()
            && wanted.zip(parts).all(|(wanted, part)| wanted == "*" || wanted == part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_trigger_takes_an_event() {
        let hats = ["*", "build.*", "*.done", "build.done"].map(|trigger| Hat {
            id: trigger.into(),
            triggers: vec![trigger.into()],
            ..Hat::default()
        });
        let hat_config = HatConfig { hats: hats.into(), ..HatConfig::default() };
        let table = [
            ("build.done", Some("build.done")),
            ("build.task", Some("build.*")),
            ("review.done", Some("*.done")),
            ("build.task.big", Some("*")),
            ("task.start", None),
        ];
        for (topic, taker) in table {
            assert_eq!(hat_config.taker(topic).map(|hat| hat.id.as_str()), taker, "{topic}");
        }
    }
}
