use camino::Utf8Path;

use super::{Entry, entries};
use crate::model::Verdict;
use crate::text;

/// GitHub shows no more than this for a job.
const MOST_ANNOTATIONS: usize = 50;

/// Workflow commands, a line each.
pub fn annotations(verdict: &Verdict, prefix: &Utf8Path) -> String {
    entries(verdict, prefix).iter().take(MOST_ANNOTATIONS).map(annotation).collect()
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
