pub mod checkers;
pub mod environment;
pub mod manifest;
pub mod report;
pub mod results;
pub mod suite;
