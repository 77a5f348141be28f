//! Findings as GitHub's workflow annotations.

use camino::Utf8Path;

use super::{Entry, entries};
use crate::model::Verdict;
use crate::text;

/// GitHub shows still fewer beside the code, and the rest in the log.
const MOST_ANNOTATIONS: usize = 50;

/// Workflow commands, a line each.
pub fn annotations(verdict: &Verdict, prefix: &Utf8Path) -> String {
    let entries = entries(verdict, prefix);
    let more = (entries.len() + verdict.left_out).saturating_sub(MOST_ANNOTATIONS);
    let notice = (more > 0).then(|| format!("::notice::And {more} more.\n"));
    entries.iter().take(MOST_ANNOTATIONS).map(annotation).chain(notice).collect()
}

fn annotation(entry: &Entry) -> String {
    let finding = &entry.finding;
    let properties = [
        ("file", entry.path.as_ref().map(ToString::to_string)),
        ("line", finding.line.map(|line| line.to_string())),
        ("col", finding.column.map(|column| column.to_string())),
        ("title", Some(entry.rule.clone())),
    ];
    let property = |(name, value): (&str, Option<String>)| {
        Some(format!("{name}={}", data(&value?).replace(':', "%3A").replace(',', "%2C")))
    };
    let properties: Vec<String> = properties.into_iter().filter_map(property).collect();
    let level = if entry.is_blocking { "error" } else { "warning" };
    format!(
        "::{level} {}::{}\n",
        properties.join(","),
        data(&text::clip(&entry.description(), 4000))
    )
}

fn data(text: &str) -> String {
    text::plain(text).replace('%', "%25").replace('\n', "%0A").replace("##[", "## [")
}
