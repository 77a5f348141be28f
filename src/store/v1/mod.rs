//! Format version 1. This is the only module that knows the names in stored files.
//!
//! A name here never changes. A key that is added needs `#[serde(default)]`, unless it is an
//! `Option`, so that files from earlier releases still open.

mod baseline;
mod files;
mod plan;
mod round;
mod settings;
mod state;
