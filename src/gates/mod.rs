//! Measures a project and judges the result. The hook, the loop and CI all get their verdict here.
//!
//! Each gate is a file or a folder that implements `Gate`, and has a line in `table.rs`.

mod baseline_findings;
mod changes;
mod checks;
mod commands;
mod compare;
mod coverage;
mod diagnostics;
mod evidence;
mod fail_fast;
mod gate;
mod imports;
mod integrity;
mod left_out;
mod matching;
mod mutation;
mod pending;
mod request;
mod schedule;
mod scratch_copy;
mod since;
mod table;
mod tests;
mod verdict;

pub use compare::{Baselines, Depth, compare, needs_baseline, passes_with};
pub use request::{Fault, MeasureRequest, Measurer, PreviousRound, Supplied};
pub use schedule::{LocalMeasurer, check_not_reentered};
pub use scratch_copy::{Content, Version, snapshot_commit};
pub use table::loosenings;
pub use verdict::{judge, verdict};

#[cfg(test)]
mod judge_tests;
