//! Markdown for a site that renders it. Text from the project or its tools appears only in code
//! spans and blocks, where it cannot add links or markup.

use super::{Entry, entries};
use crate::model::{Status, Verdict};
use crate::text::{self, regex};

/// With these limits, the page stays far below the 1 MB that a step summary may have.
const MOST_FINDINGS: usize = 100;
const DESCRIPTION_CHARACTERS: usize = 1500;

pub fn markdown(verdict: &Verdict) -> String {
    let gates = verdict.gates.iter().map(|gate| match gate.status {
        Status::Off => format!("- {} is off\n", code(&gate.name)),
        status => format!("- {} **{status}**: {}\n", code(&gate.name), code(&gate.detail)),
    });
    let entries = entries(verdict, "".into());
    let hidden = entries.len().saturating_sub(MOST_FINDINGS) + verdict.left_out;
    let more = (hidden > 0).then(|| format!("And {hidden} more.\n"));
    let lines = |lines: &[String]| {
        lines.iter().take(MOST_FINDINGS).map(|line| format!("- {}\n", code(line))).collect()
    };
    let sections: [(&str, String); 3] = [
        ("Findings", entries.iter().take(MOST_FINDINGS).map(finding).chain(more).collect()),
        ("Excused", lines(&verdict.excused)),
        ("Notes", lines(&verdict.notes)),
    ];
    let title = format!(
        "## Ralph Check: {}\n\n{}",
        verdict.status().to_string().to_uppercase(),
        gates.collect::<String>()
    );
    let filled = sections.into_iter().filter(|(_, body)| !body.is_empty());
    filled.fold(title, |page, (heading, body)| {
        format!("{}\n\n### {heading}\n\n{body}", page.trim_end())
    })
}

fn finding(entry: &Entry) -> String {
    let place =
        entry.finding.place().map(|place| format!(" at {}", code(&place))).unwrap_or_default();
    let description = text::clip(&entry.description(), DESCRIPTION_CHARACTERS).into_owned();
    let fence = "`".repeat(longest_ticks(&description).max(2) + 1);
    format!("{}{place}\n\n{fence}text\n{description}\n{fence}\n\n", code(&entry.rule))
}

fn code(text: &str) -> String {
    let text = text::plain(&text::clip(text, 400)).replace('\n', " ");
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    if ticks.len() == 1 && !text.is_empty() {
        format!("`{text}`")
    } else {
        format!("{ticks} {text} {ticks}")
    }
}

fn longest_ticks(text: &str) -> usize {
    regex!("`+").find_iter(text).map(|run| run.len()).max().unwrap_or(0)
}
