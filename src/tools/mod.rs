pub mod checks;
pub mod diagnose;
pub mod installed;
pub mod reports;
pub mod rules;
pub mod selection;
pub mod test_command;
