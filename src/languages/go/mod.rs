pub mod go_test;
pub mod module;
pub mod test_log;
