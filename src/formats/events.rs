//! Events: a line of JSON each, or the older tag in an agent's message.

use serde_json::{Value, json};

use super::tags::{is_mid_quote, without_quotations};
use crate::model::HatEvent;
use crate::text::{self, regex};

/// Marks the lines that moai-loop adds for the record, which it does not read back.
const OWN_SOURCE: &str = "moai-loop";

pub fn is_topic(word: &str) -> bool {
    !word.is_empty() && word.len() <= 200 && !word.contains(char::is_control)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author<'a> {
    Agent,
    /// An agent, as a part of the wave with this id.
    Wave(&'a str),
    Loop,
}

pub fn line(topic: &str, payload: Value, at: jiff::Timestamp, author: Author) -> String {
    let mut event = json!({"topic": topic, "payload": payload, "ts": at});
    match author {
        Author::Agent => {}
        Author::Wave(id) => event["wave_id"] = id.into(),
        Author::Loop => event["source"] = OWN_SOURCE.into(),
    }
    format!("{event}\n")
}

pub fn from_lines(lines: &str) -> Vec<HatEvent> {
    let event = |line: &str| {
        let json: Value = serde_json::from_str(line).unwrap_or_default();
        let Some(topic) = json["topic"].as_str().filter(|topic| is_topic(topic)) else {
            let why = format!("This line is not JSON with a topic: {}", text::clip(line, 300));
            return Some(HatEvent::new(HatEvent::MALFORMED, why));
        };
        let payload = match &json["payload"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let wave = json["wave_id"].as_str().map(str::to_owned);
        (json["source"] != OWN_SOURCE).then(|| HatEvent { wave, ..HatEvent::new(topic, payload) })
    };
    lines.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(event).collect()
}

/// The events that a message states. One that it only quotes does not count.
pub fn from_message(message: &str) -> Vec<HatEvent> {
    let prose = without_quotations(message);
    let tags = regex!(r#"(?s)<event\s+topic=["']([^"'<>\n]+)["'][^<>]*?(?:/>|>(.*?)</event>)"#);
    let is_stated = |tag: &regex::Captures| {
        let before = &prose[..tag.get_match().start()];
        !is_mid_quote(before.rsplit('\n').next().unwrap_or_default())
    };
    let event = |tag: regex::Captures| {
        HatEvent::new(&tag[1], tag.get(2).map_or("", |payload| payload.as_str().trim()))
    };
    tags.captures_iter(&prose).filter(is_stated).map(event).collect()
}
