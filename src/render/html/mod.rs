//! One page for a loop or a check, with no script and nothing to fetch. maud escapes every value.

mod chart;
mod code;

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{gate_lines, loop_lines};
use crate::loops::{Ending, LoopState, Round};
use crate::model::{Finding, Status, Verdict};
use crate::text;

pub const MOST_FINDINGS: usize = 500;
pub const MOST_FILES: usize = 100;

/// All that a page shows.
#[derive(Default)]
pub struct HtmlReportData {
    pub project: String,
    pub verdict: Verdict,
    /// When it was measured.
    pub at: jiff::Timestamp,
    /// Whether the files have changed since.
    pub is_outdated: bool,
    /// The files that the verdict names, as they were measured.
    pub sources: BTreeMap<Utf8PathBuf, String>,
    pub state: Option<LoopState>,
    /// Each round, with the diff that led to it.
    pub rounds: Vec<(Round, String)>,
}

pub fn page(html_data: &HtmlReportData) -> String {
    let HtmlReportData { project, verdict, state, rounds, .. } = html_data;
    let (word, status) = match state {
        None => (verdict.status().to_string(), verdict.status()),
        Some(state) if state.ending() == Some(&Ending::Complete) && !state.spec.task.is_ungated => {
            (state.status().into(), Status::Pass)
        }
        Some(state) if state.spec.task.is_ungated => {
            (format!("{}, unverified", state.status()), Status::Unknown)
        }
        Some(state) => {
            (state.status().into(), state.ending().map_or(Status::Unknown, |_| Status::Fail))
        }
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (project) ": " (word) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    p.dim { "moai-loop " @match state { Some(state) => { "loop " (state.id) } None => "check" } ", measured " (html_data.at.strftime("%F %R UTC")) }
                    h1 { (project) " " span class={"badge " (status)} { (word) } }
                    @if html_data.is_outdated {
                        p { span.badge.unknown { "outdated" } " Files have changed since. " code { "moai-loop report --check" } " measures them as they are." }
                    }
                    @if let Some(state) = state { (about(state)) }
                }
                (gates(verdict))
                @if !rounds.is_empty() { section #progress { h2 { "By iteration" } (chart::charts(rounds)) } }
                (findings(html_data))
                (code::uncovered(html_data))
                @if let Some(state) = state {
                    (list("changes", "Changed and fixed", loop_lines::changes(state)))
                    (list("plan", "Plan", state.plan.iter().flat_map(|plan| super::plan::lines(plan, super::Audience::Terminal)).collect()))
                }
                (list("excused", "Allowed and approved", verdict.excused.clone()))
                (list("notes", "Notes", verdict.notes.clone()))
                @if let Some(state) = state {
                    (iterations(rounds))
                    (list("cost", "Time and cost", [loop_lines::duration(state), loop_lines::agent(state)].concat()))
                }
            }
        }
    };
    page.into_string()
}

fn about(state: &LoopState) -> Markup {
    let best = loop_lines::best(state);
    html! {
        @if let Some(prompt) = &state.spec.task.prompt { blockquote { (text::plain(&text::clip(prompt, 2000))) } }
        p {
            "Iteration " (loop_lines::iteration(state)) ". "
            @for line in state.reason().into_iter().chain(best) { (text::sentence(&line)) " " }
        }
    }
}

fn gates(verdict: &Verdict) -> Markup {
    html! {
        section #gates {
            h2 { "Gates" }
            @if verdict.gates.is_empty() { p { "Nothing was measured." } }
            table {
                @for gate in &verdict.gates {
                    tr {
                        th { (gate.name) }
                        td { span class={"badge " (gate.status)} { (gate.status) } }
                        td { @if gate.status != Status::Off { (gate.detail) } }
                    }
                }
            }
            @if !verdict.tools.is_empty() { p.dim { "Measured with " (verdict.tools.join(", ")) } }
        }
    }
}

fn findings(html_data: &HtmlReportData) -> Markup {
    let verdict = &html_data.verdict;
    let all = verdict.findings.len() + verdict.left_out;
    let finding = |finding: &Finding| {
        let status = verdict.gate(&finding.gate).map_or(Status::Off, |gate| gate.status);
        html! {
            article {
                h3 {
                    span class={"badge " (status)} { (finding.gate) } " "
                    code { (finding.place().unwrap_or_default()) } " "
                    span.dim { (finding.source) " " (finding.code.as_deref().or(finding.test.as_deref()).unwrap_or_default()) }
                }
                p.message { (finding.message) }
                (code::around(html_data, finding))
                @if let Some(output) = &finding.output { pre.output { (output) } }
                @if let Some(action) = &finding.action { p.dim { (action) } }
            }
        }
    };
    html! {
        @if all > 0 {
            section #findings {
                h2 { "Findings " span.dim { (all) } }
                @for one in verdict.findings.iter().take(MOST_FINDINGS) { (finding(one)) }
                @if all > MOST_FINDINGS { p { "And " (all - MOST_FINDINGS) " more." } }
            }
        }
    }
}

fn iterations(rounds: &[(Round, String)]) -> Markup {
    let row = |(round, diff): &(Round, String), is_first: bool| {
        let name = if round.is_last() {
            "At the end".to_owned()
        } else {
            format!("Iteration {}", round.iteration)
        };
        html! {
            details open[diff.len() < 4000] {
                summary { b { (name) } " " span.dim { (round.at.strftime("%T UTC")) " · " (gate_lines::figures(&round.verdict)) } }
                @if let Some(run) = &round.agent { p { (super::turn_ending(run)) @if !run.said.is_empty() { ": " q { (run.said) } } } }
                @for fix in loop_lines::fixes(&round.fixes.applied) { p { (fix) } }
                @if !diff.is_empty() { (code::diff(diff)) } @else if !is_first { p.dim { "No file changed." } }
            }
        }
    };
    html! {
        section #iterations {
            h2 { "Iterations" }
            @for round in rounds { (row(round, round.0.number == 1)) }
        }
    }
}

fn list(id: &str, heading: &str, lines: Vec<String>) -> Markup {
    html! { @if !lines.is_empty() { section id=(id) { h2 { (heading) } ul { @for line in lines { li { (line) } } } } } }
}
