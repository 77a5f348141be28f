//! Runs checkers and commands, and reads reports. Nothing here depends on a particular language.

pub mod checks;
pub mod diagnose;
pub mod reports;
mod rules;
pub mod selection;
pub mod test_command;
