//! Lays out rows of text in columns.

use super::{Audience, loop_lines};
use crate::loops::LoopState;
use crate::text;

pub fn table(headings: &[&str], rows: Vec<Vec<String>>, audience: Audience) -> String {
    let headings: Vec<String> = headings.iter().map(|heading| (*heading).into()).collect();
    let tidy = |cell: String| text::plain(&cell).split_whitespace().collect::<Vec<_>>().join(" ");
    let rows: Vec<Vec<String>> =
        rows.into_iter().map(|row| row.into_iter().map(tidy).collect()).collect();
    let width =
        |column: usize| rows.iter().chain([&headings]).map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..headings.len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    let lines = [audience.bold(&line(&headings))].into_iter().chain(rows.iter().map(line));
    lines.map(|line| super::escape_markers(&line) + "\n").collect()
}

pub fn loops(loops: &[LoopState], audience: Audience) -> String {
    if loops.is_empty() {
        return "No loop is active.\n".into();
    }
    let row = |state: &LoopState| {
        let started = state.progress.started.strftime("%F %R").to_string();
        vec![
            state.id.clone(),
            state.status().into(),
            loop_lines::iteration(state),
            started,
            state.topic(),
        ]
    };
    table(
        &["LOOP", "STATUS", "ITERATION", "STARTED (UTC)", "TASK"],
        loops.iter().map(row).collect(),
        audience,
    )
}
