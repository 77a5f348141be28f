//! The numbered issues and actions of a report, chosen to fit a budget.

use std::collections::BTreeMap;

use super::Audience;
use crate::config::catalog::Advice;
use crate::model::{Finding, Status, Unavailable, Verdict, gate_names};
use crate::text;

/// After this many, a file's syntax errors are most likely effects of the first ones.
const SYNTAX_ERRORS_PER_FILE: usize = 3;
const UNGATED_IN_BRIEF: usize = 10;
/// The room that the numbers of an entry and of its action take.
const NUMBERING_BYTES: usize = 32;

#[derive(Default)]
pub struct Issues {
    pub entries: Vec<String>,
    pub actions: Vec<String>,
    /// The findings of gates that are off. They have no numbers and no actions.
    pub not_blocking: Vec<String>,
    /// "12 errors", and the like.
    pub left_out: Vec<String>,
}

struct Entry {
    /// The gate, or "unknown".
    group: String,
    is_gated: bool,
    text: String,
    action: String,
    /// How many findings it stands for.
    weight: usize,
}

/// Each gate gets a turn at the budget, so that a flood of one kind hides no other. Findings of a
/// gate that is off get what is left.
pub fn select(verdict: &Verdict, audience: Audience, mut budget: usize) -> Issues {
    let entries = entries(verdict, audience);
    let mut turns: BTreeMap<&str, usize> = BTreeMap::new();
    let mut queue: Vec<(bool, usize, usize)> = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let turn = turns.entry(&entry.group).or_default();
        queue.push((!entry.is_gated, *turn, index));
        *turn += 1;
    }
    queue.sort_unstable();
    let mut is_shown = vec![false; entries.len()];
    let mut said = std::collections::BTreeSet::new();
    for (is_ungated, turn, index) in queue {
        let entry = &entries[index];
        let cost = entry.text.len()
            + NUMBERING_BYTES
            + if said.contains(&entry.action) { 0 } else { entry.action.len() };
        let is_noise = audience == Audience::Agent && is_ungated && turn >= UNGATED_IN_BRIEF;
        if !entry.text.is_empty() && !is_noise && cost <= budget {
            budget -= cost;
            is_shown[index] = true;
            said.insert(&entry.action);
        }
    }
    let mut issues = number(entries.iter().zip(is_shown));
    issues.left_out.extend(
        (verdict.left_out > 0)
            .then(|| format!("{} beyond the limit on findings", verdict.left_out)),
    );
    issues
}

fn number<'a>(entries: impl Iterator<Item = (&'a Entry, bool)>) -> Issues {
    let mut issues = Issues::default();
    let mut left_out: BTreeMap<&str, usize> = BTreeMap::new();
    let mut actions: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (entry, is_shown) in entries {
        if is_shown && !entry.is_gated {
            issues.not_blocking.push(format!("- {}", entry.text));
        } else if is_shown {
            issues.entries.push(format!("{}. {}", issues.entries.len() + 1, entry.text));
            actions.entry(&entry.action).or_default().push(issues.entries.len());
        } else {
            *left_out.entry(&entry.group).or_default() += entry.weight;
        }
    }
    let mut actions: Vec<_> = actions.into_iter().collect();
    actions.sort_by_key(|(_, numbers)| numbers[0]);
    for (place, (action, numbers)) in actions.into_iter().enumerate() {
        let noun = if numbers.len() == 1 { "Issue" } else { "Issues" };
        issues.actions.push(format!("{}. {noun} {}: {action}", place + 1, text::list(numbers, 8)));
    }
    let noun = |group| match group {
        gate_names::ERRORS => "error",
        gate_names::WARNINGS => "warning",
        gate_names::TESTS => "failing test",
        gate_names::COVERAGE => "uncovered file",
        _ => "other finding",
    };
    issues.left_out =
        left_out.into_iter().map(|(group, count)| text::count(count, noun(group))).collect();
    issues
}

fn entries(verdict: &Verdict, audience: Audience) -> Vec<Entry> {
    // Coverage that waits for a failing test run is no issue of its own.
    let obstacles = verdict.obstacles().into_iter().filter(|obstacle| {
        **obstacle != Unavailable::needs_whole_run() || verdict.status() != Status::Fail
    });
    let mut entries: Vec<Entry> =
        obstacles.map(|obstacle| obstacle_entry(obstacle, audience)).collect();
    let mut syntax_errors = BTreeMap::new();
    for alike in group_alike(&verdict.findings) {
        let finding = alike[0];
        let seen = syntax_errors.entry(&finding.path).or_insert(0);
        *seen += usize::from(Advice::kind_of(finding) == Some("syntax"));
        let is_echo = audience == Audience::Agent
            && *seen > SYNTAX_ERRORS_PER_FILE
            && Advice::kind_of(finding) == Some("syntax");
        entries.push(Entry {
            group: finding.gate.clone(),
            is_gated: finding.gate != gate_names::ADVICE
                && verdict.gate(&finding.gate).is_none_or(|gate| gate.status != Status::Off),
            text: if is_echo { String::new() } else { describe(&alike, audience) },
            action: text::clip(finding.action.as_deref().unwrap_or_default(), 400)
                .replace('\n', " "),
            weight: alike.len(),
        });
    }
    entries
}

/// Tests that fail with the same words are one entry.
fn group_alike(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    let mut places = BTreeMap::new();
    for finding in findings {
        // A bare assertion says too little to show a common cause.
        let is_telling =
            finding.test.is_some() && (finding.output.is_some() || finding.message.len() > 60);
        let place = if is_telling {
            *places.entry(&finding.message).or_insert(groups.len())
        } else {
            groups.len()
        };
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(finding);
    }
    groups
}

fn obstacle_entry(obstacle: &Unavailable, audience: Audience) -> Entry {
    let heading = format!(
        "{} {}",
        audience.by_status(Status::Unknown, "[UNKNOWN]"),
        text::clip(&obstacle.cause, 400)
    );
    let text = indent(heading, obstacle.output.iter().map(|output| quote(output, audience)));
    Entry {
        group: "unknown".into(),
        is_gated: true,
        text,
        action: text::clip(&obstacle.remedy, 1000).into_owned(),
        weight: 1,
    }
}

fn describe(alike: &[&Finding], audience: Audience) -> String {
    let finding = alike[0];
    let tag = match finding.gate.as_str() {
        gate_names::ERRORS => audience.by_status(Status::Fail, "[ERROR]"),
        gate_names::WARNINGS => audience.by_status(Status::Unknown, "[WARNING]"),
        gate_names::TESTS => audience.by_status(Status::Fail, "[TEST]"),
        gate_names::ADVICE => audience.dim("[ADVICE]"),
        gate => audience.by_status(Status::Fail, &format!("[{}]", gate.to_uppercase())),
    };
    let place = finding
        .place()
        .map(|place| format!("{} - ", audience.bold(&text::clip(&place, 300))))
        .unwrap_or_default();
    let (headline, rest) = match &finding.test {
        Some(test) => (format!("{} failed", text::clip(test, 200)), finding.message.as_str()),
        None => (
            text::clip(finding.headline(), 400).into_owned(),
            finding.message.split_once('\n').map_or("", |(_, rest)| rest),
        ),
    };
    let of_checkers = [
        gate_names::ERRORS,
        gate_names::WARNINGS,
        gate_names::CHECKS,
        gate_names::PROJECT_CHECKS,
        gate_names::ADVICE,
    ];
    let is_from_checker =
        of_checkers.contains(&finding.gate.as_str()) && finding.source != "command";
    let origin = match (finding.gate.as_str(), &finding.code) {
        (gate_names::INTEGRITY, Some(kind)) => audience.dim(&format!(" ({kind})")),
        (_, Some(code)) if is_from_checker => {
            audience.dim(&format!(" ({} {})", finding.source, text::clip(code, 80)))
        }
        (_, None) if is_from_checker => audience.dim(&format!(" ({})", finding.source)),
        _ => String::new(),
    };
    let others = alike[1..].iter().filter_map(|other| Some(text::clip(other.test.as_ref()?, 120)));
    let mut details = Vec::new();
    if !rest.is_empty() {
        details.push(first_lines(rest, audience));
    }
    details.extend(audience.snippet(finding));
    if let Some(output) = &finding.output {
        details.push(quote(output, audience));
    }
    if alike.len() > 1 {
        let most = if audience == Audience::File { usize::MAX } else { 3 };
        details.push(format!("The same in: {}", text::list(others, most)));
    }
    if let Some(command) = &finding.rerun
        && command.len() < 500
    {
        details.push(format!("Rerun: {command}"));
    }
    indent(format!("{tag} {place}{headline}{origin}"), details.into_iter())
}

fn indent(heading: String, details: impl Iterator<Item = String>) -> String {
    details.fold(heading, |text, detail| format!("{text}\n   {}", detail.replace('\n', "\n   ")))
}

/// The lines that fit a share of a brief report.
fn fitting<'a>(lines: impl Iterator<Item = &'a str>, audience: Audience) -> Vec<&'a str> {
    let mut room: isize = if audience == Audience::Agent { 700 } else { isize::MAX };
    let fits = |line: &&str| {
        let had_room = room > 0;
        room -= line.len() as isize + 6;
        had_room
    };
    lines.take_while(fits).collect()
}

fn first_lines(message: &str, audience: Audience) -> String {
    fitting(message.lines().map(str::trim), audience).join("\n")
}

/// A tool explains itself at the end, unless it starts with the error.
fn quote(output: &str, audience: Audience) -> String {
    let lines = if output.starts_with("error") {
        fitting(output.lines(), audience)
    } else {
        fitting(output.lines().rev(), audience).into_iter().rev().collect()
    };
    lines.iter().map(|line| audience.dim(&format!("> {line}"))).collect::<Vec<_>>().join("\n")
}
