//! Events that say that the work is good.

use super::hats::Hat;
use crate::model::gate_names;
use crate::text::regex;

/// Each of ralph-orchestrator's claims, with the topic that it becomes when it is refused.
const REFUSALS: [(&str, &str); 3] = [
    ("build.done", "build.blocked"),
    ("review.done", "review.blocked"),
    ("verify.passed", "verify.failed"),
];

/// What `topic` becomes when it is refused, if the topic alone claims success.
pub fn refusal(topic: &str, author: Option<&Hat>) -> Option<String> {
    if let Some((_, refusal)) = REFUSALS.iter().find(|(claim, _)| *claim == topic) {
        return Some((*refusal).to_owned());
    }
    let (subject, verb) = topic.rsplit_once('.')?;
    let opposite = match verb {
        "pass" => "fail",
        "passed" | "verified" => "failed",
        _ => return None,
    };
    Some(own_twin(subject, author).unwrap_or_else(|| format!("{subject}.{opposite}")))
}

/// What any topic becomes when it is refused because its payload claimed too much.
pub fn blocked_twin(topic: &str, author: Option<&Hat>) -> String {
    let subject = topic.rsplit_once('.').map_or(topic, |(subject, _)| subject);
    (refusal(topic, author).or_else(|| own_twin(subject, author)))
        .unwrap_or_else(|| format!("{subject}.blocked"))
}

pub fn is_complaint(topic: &str) -> bool {
    regex!(r"\.(blocked|failed|fail|rejected)$").is_match(topic)
}

fn own_twin(subject: &str, author: Option<&Hat>) -> Option<String> {
    let is_about_subject = |topic: &&String| {
        is_complaint(topic) && topic.rsplit_once('.').is_some_and(|(own, _)| own == subject)
    };
    author?.publishes.iter().find(is_about_subject).cloned()
}

/// The checks that a payload says have passed: `audit` for `audit: pass`, in text or in JSON.
pub fn checks(payload: &str) -> Vec<String> {
    let claims = regex!(r#"(?i)\b([a-z][\w-]*)"?\s*[:=]\s*"?pass(?:ed|es|ing)?\b"#);
    claims.captures_iter(payload).map(|claim| claim[1].to_lowercase()).collect()
}

/// The built-in gate that measures a check of this name.
pub fn built_in_gate(check: &str) -> Option<&'static str> {
    match check {
        "test" | "tests" => Some(gate_names::TESTS),
        "coverage" => Some(gate_names::COVERAGE),
        "lint" | "typecheck" | "types" | "build" | "errors" => Some(gate_names::ERRORS),
        _ => None,
    }
}
