//! The library behind the `moai-loop` binary. It is hidden: the public interface is the command
//! line and its files. `docs/architecture.md` explains the layers.
#![doc(hidden)]

// Front doors
pub mod cli;
pub mod daemon;
pub mod editor;
pub mod hook;

// Workflows
pub mod engine;

// Adapters
pub mod agent;
pub mod checkers;
pub mod lsp;
pub mod project;
pub mod runners;
pub mod store;

// System
pub mod sys;

// Pure
pub mod config;
pub mod fix;
pub mod gate;
pub mod integrity;
pub mod layout;
pub mod loops;
pub mod model;
pub mod parse;
pub mod render;
pub mod syntax;
pub mod text;
pub mod workspace;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x6d6f_6169),
        failure_persistence: None,
        ..Default::default()
    }
}
