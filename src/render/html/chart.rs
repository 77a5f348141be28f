//! A small chart for each figure. A round that did not measure it whole leaves a gap.

use maud::{Markup, html};

use crate::loops::Round;
use crate::model::{Verdict, gate_names};

const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 140.0;
const MARGIN: f64 = 26.0;
const MOST_LABELS: usize = 8;

type Figure = fn(&Verdict) -> Option<f64>;

pub fn charts(rounds: &[(Round, String)]) -> Markup {
    let figures: [(&str, &str, Figure); 3] = [
        ("Errors", "", |verdict| {
            if !verdict.is_complete(gate_names::ERRORS) {
                return None;
            }
            Some(verdict.errors? as f64)
        }),
        ("Failing tests", "", |verdict| {
            verdict
                .tests
                .filter(|tests| tests.total > 0 && !verdict.is_partial)
                .map(|tests| tests.failed as f64)
        }),
        ("Coverage", "%", |verdict| verdict.coverage.map(|lines| lines.percent().into())),
    ];
    html! {
        div.charts { @for (name, unit, figure) in figures { (chart(name, unit, rounds, figure)) } }
        p.dim { "Each point is what that iteration began with. A gap is a round that ended early, at its first failures, or could not measure." }
    }
}

fn chart(name: &str, unit: &str, rounds: &[(Round, String)], figure: Figure) -> Markup {
    let values: Vec<Option<f64>> = rounds.iter().map(|(round, _)| figure(&round.verdict)).collect();
    let top = if unit == "%" {
        100.0
    } else {
        values.iter().flatten().fold(1.0, |top, value| value.max(top))
    };
    let x = |at: usize| {
        (MARGIN + (WIDTH - 2.0 * MARGIN) * at as f64 / (values.len().max(2) - 1) as f64).round()
    };
    let y = |value: f64| (HEIGHT - MARGIN - (HEIGHT - 2.0 * MARGIN) * value / top).round();
    let points: Vec<(usize, f64)> =
        values.iter().enumerate().filter_map(|(at, value)| Some((at, (*value)?))).collect();
    let is_labelled =
        |at: usize| at.is_multiple_of(values.len().div_ceil(MOST_LABELS)) || at + 1 == values.len();
    html! {
        figure {
            figcaption { (name) @if points.is_empty() { span.dim { ": not measured" } } }
            svg viewBox={"0 0 " (WIDTH) " " (HEIGHT)} role="img" aria-label={(name) " by iteration"} {
                line.axis x1=(x(0)) x2=(WIDTH - MARGIN) y1=(y(0.0)) y2=(y(0.0)) {}
                @for (at, (round, _)) in rounds.iter().enumerate().filter(|(at, _)| is_labelled(*at)) {
                    text.dim x=(x(at)) y=(HEIGHT - 6.0) { @if round.is_last() { "end" } @else { (round.iteration) } }
                }
                @for pair in points.windows(2) {
                    line.gap[pair[1].0 > pair[0].0 + 1] x1=(x(pair[0].0)) y1=(y(pair[0].1)) x2=(x(pair[1].0)) y2=(y(pair[1].1)) {}
                }
                @for (at, value) in points {
                    circle cx=(x(at)) cy=(y(value)) r="3.5" { title { (value) (unit) } }
                    @if is_labelled(at) { text x=(x(at)) y=(y(value) - 9.0) { (value) (unit) } }
                }
            }
        }
    }
}
