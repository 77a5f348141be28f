//! One function for each thing that a user can ask for. The front ends call these, and print.

mod approvals;
mod check;
mod doctor;
pub mod editor_diagnostics;
mod fix;
pub mod html_data;
pub mod install;
mod plan;
mod restore;
mod review;
pub mod turns;
mod watch;

pub use check::{Checked, check, find_base};
pub use doctor::{examine, find_own_checks};
pub use fix::FixSession;
pub use plan::write_plan;
pub use restore::{Restored, restore};
pub use review::{approve, justify, under_review};
pub use watch::watch;
