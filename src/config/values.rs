//! The values that keys take, in every spelling that people use.

use super::yaml::Node;
use crate::model::Percent;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bool,
    Count,
    /// A count above 0.
    Seconds,
    /// An amount of money above 0.
    Amount,
    Threshold,
    Text,
    OneOf(&'static [&'static str]),
    /// A list, or one text.
    Texts,
    /// Any value, which is handed to another program as it is.
    Json,
    /// Any value, which is accepted and never read.
    Any,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Count(u32),
    Amount(f64),
    Threshold(Percent),
    Text(String),
    Texts(Vec<String>),
    Json(serde_json::Value),
    Ignored,
}

impl Value {
    pub fn text(&self) -> Option<String> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }

    pub fn texts(&self) -> Vec<String> {
        if let Self::Texts(texts) = self { texts.clone() } else { Vec::new() }
    }

    pub fn count(&self) -> Option<u32> {
        if let Self::Count(count) = self { Some(*count) } else { None }
    }
}

fn json(node: &Node) -> serde_json::Value {
    match node {
        Node::Null => serde_json::Value::Null,
        Node::Scalar(text) => text
            .parse()
            .ok()
            .filter(|value: &serde_json::Value| value.is_number() || value.is_boolean())
            .unwrap_or_else(|| text.as_str().into()),
        Node::List(items) => items.iter().map(|item| json(&item.value)).collect(),
        Node::Map(entries) => {
            entries.iter().map(|(name, item)| (name.value.clone(), json(&item.value))).collect()
        }
    }
}

impl Kind {
    /// The error completes a sentence that starts with the key.
    pub fn read(self, node: &Node) -> Result<Value, String> {
        let expected = || format!("must be {}", self.describe());
        let text = match (self, node) {
            (Self::Any, _) => return Ok(Value::Ignored),
            (Self::Json, _) => return Ok(Value::Json(json(node))),
            (Self::Texts, Node::List(items)) => {
                let texts = items.iter().map(|item| match &item.value {
                    Node::Scalar(text) => Ok(text.clone()),
                    _ => Err(expected()),
                });
                return texts.collect::<Result<_, _>>().map(Value::Texts);
            }
            (_, Node::Scalar(text)) => text,
            _ => return Err(expected()),
        };
        let value = match self {
            Self::Bool => text::boolean(text).map(Value::Bool),
            Self::Count => whole(text).map(Value::Count),
            Self::Seconds => whole(text).filter(|seconds| *seconds > 0).map(Value::Count),
            Self::Amount => amount(text).map(Value::Amount),
            Self::Threshold => threshold(text)?.map(Value::Threshold),
            Self::OneOf(words) => Some(text.to_lowercase())
                .filter(|word| words.contains(&word.as_str()))
                .map(Value::Text),
            Self::Texts => Some(Value::Texts(vec![text.clone()])),
            Self::Text | Self::Json | Self::Any => {
                (!text.trim().is_empty()).then(|| Value::Text(text.clone()))
            }
        };
        value.ok_or_else(|| format!("{}, not `{text}`", expected()))
    }

    fn describe(self) -> String {
        String::from(match self {
            Self::OneOf(words) => return format!("one of {}", words.join(", ")),
            Self::Bool => "true or false",
            Self::Count => "a whole number, 0 or more",
            Self::Seconds => "a whole number of seconds, 1 or more",
            Self::Amount => "a number of dollars above 0",
            Self::Threshold => "a percentage from 0 to 100",
            Self::Text | Self::Json | Self::Any => "some text",
            Self::Texts => "a list of texts",
        })
    }
}

pub fn amount(text: &str) -> Option<f64> {
    let dollars = text.trim().trim_start_matches('$').parse().ok();
    dollars.filter(|dollars: &f64| dollars.is_finite() && *dollars > 0.0)
}

fn whole(text: &str) -> Option<u32> {
    text.trim().trim_end_matches(".0").parse().ok()
}

fn threshold(text: &str) -> Result<Option<Percent>, String> {
    let text = text.trim();
    let digits = text.trim_end_matches('%').trim_end();
    let Some(number) = digits.parse::<f64>().ok().filter(|number| (0.0..=100.0).contains(number))
    else {
        return Ok(None);
    };
    if digits == text && number > 0.0 && number <= 1.0 && text != "1" {
        let meant = Percent::from(number * 100.0);
        return Err(format!("is ambiguous: {text} could be {meant} or {text}%"));
    }
    Ok(Some(number.into()))
}
