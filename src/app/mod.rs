pub mod check;
pub mod doctor;
pub mod editor_diagnostics;
pub mod html_data;
pub mod install;
pub mod turns;
pub mod watch;

pub use check::{Checked, check, find_base};
pub use doctor::examine;
