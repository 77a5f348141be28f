//! A report under construction, which keeps to its reader's budget.

use super::{Audience, issues, loop_lines};
use crate::model::{FixReport, Status, Verdict};
use crate::text::{self, regex};

/// Kept for the headings and the closing lines that follow the issues.
const RESERVE: usize = 850;
const NOTES_SHOWN: usize = 5;

pub struct Page {
    audience: Audience,
    title: String,
    body: String,
    /// How much of the budget goes to text that will stand ahead of the page.
    reserved: usize,
}

impl Page {
    pub fn new(audience: Audience, status: Status, title: &str) -> Self {
        Self {
            audience,
            title: audience.bold(&audience.by_status(status, &format!("## {title}"))),
            body: String::new(),
            reserved: 0,
        }
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.reserved = bytes.min(self.audience.budget() / 2);
    }

    pub fn paragraph(&mut self, text: &str) {
        self.body.extend(["\n", text, "\n"]);
    }

    fn section(&mut self, heading: &str, lines: &[String]) {
        if !lines.is_empty() {
            self.paragraph(&self.audience.bold(&format!("### {heading}")));
            self.paragraph(&untagged(&lines.join("\n")));
        }
    }

    pub fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        self.section(
            heading,
            &items.into_iter().map(|item| format!("- {item}")).collect::<Vec<_>>(),
        );
    }

    pub fn notes<'a>(&mut self, notes: impl IntoIterator<Item = &'a String>) {
        let shown = if self.audience == Audience::Agent { NOTES_SHOWN } else { usize::MAX };
        self.list(
            "Notes",
            notes.into_iter().take(shown).map(|note| text::clip(note, 320).into_owned()),
        );
    }

    pub fn excused(&mut self, verdict: &Verdict) {
        let shown = if self.audience == Audience::Agent { 2 * NOTES_SHOWN } else { usize::MAX };
        let lines =
            verdict.excused.iter().take(shown).map(|line| text::clip(line, 200).into_owned());
        let more = (verdict.excused.len() > shown)
            .then(|| format!("and {} more", verdict.excused.len() - shown));
        self.list("Excused", lines.chain(more));
    }

    pub fn fixes(&mut self, fixes: &FixReport, list_applied: bool) {
        const BRIEF_DIFF: usize = 1200;
        let applied = if list_applied { loop_lines::fixes(&fixes.applied) } else { Vec::new() };
        let undone = fixes.undone.iter().take(3).map(|undone| {
            text::clip(&format!("Undid {}, as {}", undone.step, undone.harm), 240).into_owned()
        });
        let mut lines: Vec<String> =
            applied.into_iter().chain(undone).map(|line| format!("- {line}")).collect();
        if !fixes.diff.is_empty()
            && (self.audience != Audience::Agent || fixes.diff.len() <= BRIEF_DIFF)
        {
            let gap = if lines.is_empty() { "" } else { "\n" };
            lines.push(format!(
                "{gap}````diff\n{}\n````",
                self.audience.diff(&text::plain(&fixes.diff))
            ));
        }
        self.section("Auto-Fixes", &lines);
    }

    pub fn issues(&mut self, heading: &str, verdict: &Verdict, where_rest_is: &str) {
        let room = self.audience.budget().saturating_sub(self.body.len() + self.reserved + RESERVE);
        let issues = issues::select(verdict, self.audience, room);
        self.section(heading, &issues.entries);
        self.section("Suggested Actions", &issues.actions);
        self.section("Outside the Gates", &issues.not_blocking);
        if !issues.left_out.is_empty() {
            let limit = if verdict.left_out > 0 { ", up to 10,000 a gate" } else { "" };
            self.paragraph(&format!(
                "Left out: {}; {where_rest_is}{limit}.",
                issues.left_out.join(", ")
            ));
        }
    }

    pub fn finish(self) -> String {
        format!("{}\n{}", self.title, escape_markers(&self.body))
    }
}

/// Quoted text must not pass for the title or the closing signal, which scripts look for, nor for a
/// command to GitHub's runner.
pub fn escape_markers(text: &str) -> String {
    let text = text
        .replace("Ralph Loop:", "Ralph Loop -")
        .replace("Ralph Check:", "Ralph Check -")
        .replace("█RALPH_", "█RALPH ")
        .replace("##[", "## [");
    let mut escaped = String::new();
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with("::") {
            escaped += &line.replacen("::", ": :", 1);
        } else {
            escaped += line;
        }
    }
    escaped
}

/// An agent that repeats a test's message has not thereby promised, or given up. Guidance has `why`
/// in its own examples.
fn untagged(text: &str) -> String {
    let tags = regex!(
        r"<(?:blocked|justify)>why</(?:blocked|justify)>|<(/?(?:promise|blocked|justify|moai|event)\b)"
    );
    let inert = |found: &regex::Captures| {
        found.get(1).map_or(found[0].to_owned(), |tag| format!("‹{}", tag.as_str()))
    };
    tags.replace_all(text, inert).into_owned()
}
