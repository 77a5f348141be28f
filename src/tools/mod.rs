//! Runs checkers and commands, and reads reports. Nothing here depends on a particular language.

pub mod build_steps;
pub mod check_command;
pub mod checks;
pub mod diagnose;
pub mod own_checks;
pub mod reports;
mod rules;
pub mod selection;
mod standing;
pub mod test_command;
pub mod version;
