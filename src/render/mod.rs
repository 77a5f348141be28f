//! Text for agents, people and programs.

mod audience;
pub mod ci;
mod gate_lines;
pub mod html;
mod issues;
pub mod json;
mod loop_lines;
mod markdown;
mod page;
mod plan;
mod prompt;
pub mod setup;
mod table;
pub mod workspace;

use camino::Utf8Path;

pub use audience::Audience;
pub use gate_lines::figures;
pub use markdown::{
    after_edit, check, diagnostics, ending_notice, fixes, for_pull_request, for_review, one_line,
    round, round_for_hook, status,
};
pub use page::escape_markers;
pub use plan::{new_plan, planning_prompt};
pub use prompt::{commit_message, outcome, prompt, turn_ending, turn_heading};
pub use table::{loops, table};

use crate::loops::{LoopState, Round};

pub const STILL_MEASURING: &str = "## Ralph Loop: still measuring\n\nThe measurement is still running, so nothing is verified yet. \
    Change no file and end your turn again: the next stop gets the result. This was not an iteration.\n";

/// A loop and its latest round.
#[derive(Clone, Copy)]
pub struct LoopView<'a> {
    pub state: &'a LoopState,
    pub round: Option<&'a Round>,
    /// Where the round's whole text is.
    pub report_path: &'a Utf8Path,
}
