//! Source and diffs.

use maud::{Markup, html};

use super::{HtmlReportData, MOST_FILES};
use crate::model::{Finding, gate_names};
use crate::text;

const CONTEXT: u32 = 2;
const MOST_LINES: usize = 300;

pub fn around(html_data: &HtmlReportData, finding: &Finding) -> Markup {
    let source = finding.path.as_ref().and_then(|path| html_data.sources.get(path));
    let found = if finding.gate == gate_names::COVERAGE { None } else { source.zip(finding.line) };
    found.map_or(html! {}, |(source, line)| excerpt(source, &[(line, line)]))
}

pub fn uncovered(html_data: &HtmlReportData) -> Markup {
    let files = &html_data.verdict.uncovered;
    html! {
        @if !files.is_empty() {
            section #uncovered {
                h2 { "Uncovered lines " span.dim { "in " (text::count(files.len(), "file")) } }
                @for (path, gaps) in files.iter().take(MOST_FILES) {
                    details open[files.len() <= 5] {
                        summary { code { (text::plain(path.as_str())) } }
                        (excerpt(html_data.sources.get(path).map_or("", String::as_str), gaps))
                    }
                }
            }
        }
    }
}

/// The lines in and around `marked`.
fn excerpt(source: &str, marked: &[(u32, u32)]) -> Markup {
    let is_within = |number: u32, margin: u32| {
        marked.iter().any(|(first, last)| {
            (first.saturating_sub(margin)..=last.saturating_add(margin)).contains(&number)
        })
    };
    let lines = source.lines().zip(1..).filter(|(_, number)| is_within(*number, CONTEXT));
    html! {
        pre.source {
            @for (line, number) in lines.take(MOST_LINES) {
                span.marked[is_within(number, 0)] { i { (number) } (text::plain(&text::clip(line, 300))) }
            }
        }
    }
}

pub fn diff(diff: &str) -> Markup {
    let class = |line: &str| match line.as_bytes() {
        _ if line.starts_with("+++ ") || line.starts_with("--- ") => "file",
        [b'+', ..] => "added",
        [b'-', ..] => "marked",
        [b' ', ..] => "",
        _ => "dim",
    };
    html! { pre.source { @for line in diff.lines() { span class=(class(line)) { (text::plain(&text::clip(line, 300))) } } } }
}
