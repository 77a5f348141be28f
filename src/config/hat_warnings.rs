//! Warns about settings of hats that are allowed, and probably not meant.

use std::collections::BTreeSet;

use super::claims;
use super::hats::{Hat, HatConfig, fits, vagueness};
use crate::model::HatEvent;

/// Each remark, with the hat that it is about.
pub fn review(hat_config: &HatConfig) -> Vec<(Option<&Hat>, String)> {
    let published = published(hat_config);
    let mut remarks = Vec::new();
    for (index, hat) in hat_config.hats.iter().enumerate() {
        let mut own = Vec::from_iter(unreachable(hat_config, hat, &published));
        for earlier in &hat_config.hats[..index] {
            own.extend(ambiguity(earlier, hat));
        }
        own.extend(untaken(hat_config, hat));
        remarks.extend(own.into_iter().map(|remark| (Some(hat), remark)));
    }
    if hat_config.hats.is_empty() {
        return remarks;
    }
    for topic in &hat_config.required_events {
        if !published.iter().any(|known| fits(known, topic)) {
            remarks.push((None, format!("`{topic}` is a required event, and no hat publishes it")));
        }
    }
    remarks
}

/// The topics that can follow from the starting event. Where the coordinator takes that, it may
/// hand work to any hat.
fn published(hat_config: &HatConfig) -> BTreeSet<String> {
    let mut topics =
        BTreeSet::from([hat_config.starting_event.clone(), HatEvent::MALFORMED.into()]);
    let starts_at_coordinator = hat_config.taker(&hat_config.starting_event).is_none();
    loop {
        let known = topics.len();
        for hat in &hat_config.hats {
            if !hat.triggers.is_empty()
                && (starts_at_coordinator || takes_any(hat_config, hat, &topics))
            {
                topics.extend(hat.topics().cloned());
                topics.extend(hat.topics().filter_map(|topic| claims::refusal(topic, Some(hat))));
                topics.extend(hat.max_activations.map(|_| hat.exhausted_topic()));
            }
        }
        if topics.len() == known {
            return topics;
        }
    }
}

fn takes_any(hat_config: &HatConfig, hat: &Hat, topics: &BTreeSet<String>) -> bool {
    topics.iter().any(|topic| {
        hat_config.taker(topic) == Some(hat)
            || hat.triggers.iter().any(|trigger| fits(topic, trigger))
    })
}

fn unreachable(hat_config: &HatConfig, hat: &Hat, published: &BTreeSet<String>) -> Option<String> {
    let id = &hat.id;
    let start = &hat_config.starting_event;
    if hat.triggers.is_empty() {
        Some(format!("hat `{id}` is unreachable: it has no triggers"))
    } else if takes_any(hat_config, hat, published) {
        None
    } else if hat_config.taker(start).is_some() {
        Some(format!("hat `{id}` is unreachable: no event that follows from `{start}` triggers it"))
    } else {
        Some(format!(
            "hat `{id}` is unreachable unless the coordinator emits {}: no hat publishes that",
            hat.triggers.join(" or ")
        ))
    }
}

fn ambiguity(first: &Hat, second: &Hat) -> Option<String> {
    let overlap = |a: &str, b: &str| {
        vagueness(a) == vagueness(b)
            && a.split('.').count() == b.split('.').count()
            && a.split('.').zip(b.split('.')).all(|(a, b)| a == b || a == "*" || b == "*")
    };
    let (a, b) = first
        .triggers
        .iter()
        .find_map(|a| second.triggers.iter().find(|b| overlap(a, b)).map(|b| (a, b)))?;
    Some(format!(
        "the triggers `{a}` and `{b}` are ambiguous: an event that fits both goes to `{}`, never to `{}`",
        first.id, second.id
    ))
}

fn untaken(hat_config: &HatConfig, hat: &Hat) -> Option<String> {
    let is_untaken = |topic: &&String| {
        hat_config.taker(topic).is_none()
            && hat_config.finish.as_ref() != Some(topic)
            && !hat_config.required_events.contains(topic)
    };
    let topics: BTreeSet<&str> = hat.topics().filter(is_untaken).map(String::as_str).collect();
    (!topics.is_empty()).then(|| {
        let list = crate::text::list(topics, usize::MAX);
        format!("no hat takes {list} from `{}`, so the coordinator does", hat.id)
    })
}
