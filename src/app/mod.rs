//! One function for each thing that a user can ask for. The front ends call these, and print.

mod approvals;
mod check;
mod diagnostics;
mod doctor;
pub mod editor_diagnostics;
mod fix;
pub mod html_data;
pub mod install;
mod plan;
mod restore;
mod review;
mod steer;
pub mod turns;
mod watch;

pub use check::{Checked, check, check_loop, find_base};
pub use diagnostics::{FileDiagnostics, diagnose};
pub use doctor::{examine, find_own_checks};
pub use fix::FixSession;
pub use plan::write_plan;
pub use restore::{Restored, restore};
pub use review::{approve, justify, under_review};
pub use steer::{blocked_input, steer};
pub use watch::watch;
