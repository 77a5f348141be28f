//! What the JSON formats share: values that know their place in the text.

use std::ops::Range;

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;

use super::format::Problem;
use crate::text::BOM;

/// The text with spaces for its byte order mark, which the parser would refuse, and with line ends
/// that it knows. Every offset stays the same.
pub fn readable(text: &str) -> String {
    text.replacen(BOM, &" ".repeat(BOM.len()), 1).replace('\r', "\n")
}

pub fn parse(readable: &str) -> Option<Value<'_>> {
    jsonc_parser::parse_to_ast(readable, &Default::default(), &Default::default()).ok()?.value
}

pub fn syntax_problem(text: &str) -> Option<Problem> {
    let error =
        jsonc_parser::parse_to_ast(&readable(text), &Default::default(), &Default::default())
            .err()?;
    let cause = format!("this is not JSON: {}", error.kind());
    Some(Problem::at(text, error.range().start, cause, "Correct it"))
}

pub fn span(object: &Object) -> Range<usize> {
    object.range.start..object.range.end
}

/// A string or a number, as text. `3.0` is the same id as `3`.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::StringLit(text) => Some(text.value.to_string()),
        Value::NumberLit(number) => Some(number.value.trim_end_matches(".0").to_owned()),
        _ => None,
    }
}

/// It is empty if the object has no such member.
pub fn text_of(object: &Object, key: &str) -> String {
    object.get(key).and_then(|member| scalar(&member.value)).unwrap_or_default()
}

/// A list's strings and numbers. One of them alone counts as a list.
pub fn texts_of(object: &Object, key: &str) -> Vec<String> {
    match object.get(key).map(|member| &member.value) {
        Some(Value::Array(list)) => list.elements.iter().filter_map(scalar).collect(),
        other => Vec::from_iter(other.and_then(scalar)),
    }
}

pub fn elements_of<'a>(object: &'a Object<'a>, key: &str) -> &'a [Value<'a>] {
    object.get_array(key).map_or(&[], |list| &list.elements)
}

/// A number, a number after a `P`, or a word. A task with none comes with those of medium priority,
/// and after all that have a number.
pub fn priority(written: &str) -> u32 {
    const MEDIUM: u32 = 1_000_000;
    match written.to_lowercase().trim_start_matches('p') {
        "critical" => MEDIUM - 2,
        "high" => MEDIUM - 1,
        "low" => MEDIUM + 1,
        other => other.parse::<f64>().map_or(MEDIUM, |number| number as u32),
    }
}

/// The members with these keys, each under its label, as an agent is given them.
pub fn describe(object: &Object, labels: &[(&str, &str)]) -> String {
    let mut paragraphs = Vec::new();
    for (key, label) in labels {
        match &texts_of(object, key)[..] {
            [] => {}
            [text] if text.trim().is_empty() => {}
            [text] => paragraphs.push(format!("{label}: {text}")),
            list => paragraphs.push(format!("{label}:\n- {}", list.join("\n- "))),
        }
    }
    paragraphs.join("\n\n")
}

/// The edit that gives a member this JSON value, or adds it at the object's end.
pub fn setting(object: &Object, key: &str, value: &str) -> (Range<usize>, String) {
    if let Some(member) = object.get(key) {
        return (member.value.start()..member.value.end(), value.to_owned());
    }
    let end = object.properties.last().map_or(object.range.start + 1, |last| last.range.end);
    (end..end, format!(", \"{key}\": {value}"))
}

/// `at` is the start or the end of an object in a list. Anywhere else, nothing is inserted.
pub fn insert_object(text: &mut String, at: usize, source: &str) {
    if text[at..].starts_with('{') {
        text.insert_str(at, &format!("{source}, "));
    } else if text[..at].ends_with('}') && text[at..].trim_start().starts_with([',', ']']) {
        text.insert_str(at, &format!(", {source}"));
    }
}

/// A problem for each element that cannot be a task, since it is no object or has none of these keys.
pub fn untitled(text: &str, elements: &[Value], keys: &[&str]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for element in elements {
        let has =
            |key: &&str| element.as_object().is_some_and(|task| !text_of(task, key).is_empty());
        if !keys.iter().any(has) {
            let remedy = "Make it an object with a `title`";
            problems.push(Problem::at(text, element.start(), "this task has no title", remedy));
        }
    }
    problems
}
