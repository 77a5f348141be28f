pub mod cargo_test;
pub mod check;
pub mod coverage;
pub mod libtest;
pub mod messages;
pub mod results;
pub mod test_code;
pub mod workspace;
