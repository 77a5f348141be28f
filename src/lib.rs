//! The library behind the `moai-loop` binary. It is hidden: the public interface is the command
//! line and its files. `docs/contributing/architecture.md` has a map of it.
#![doc(hidden)]

pub mod agents;
pub mod app;
pub mod args;
pub mod cli;
pub mod config;
pub mod daemon;
pub mod declared;
pub mod dispatch;
pub mod editor;
pub mod fix;
pub mod formats;
pub mod gates;
pub mod hook;
pub mod languages;
pub mod loops;
pub mod lsp;
pub mod mcp;
pub mod model;
pub mod project;
pub mod render;
pub mod runtime;
pub mod store;
pub mod syntax;
pub mod sys;
pub mod text;
pub mod tools;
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

/// Checks that a generated file of the repository is current, or writes it again.
#[cfg(test)]
fn assert_generated(path: &str, current: &str) {
    let file = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&file, current).unwrap();
    }
    let stored = std::fs::read_to_string(file).unwrap_or_default();
    assert!(stored == current, "{path} is out of date: run `UPDATE_GENERATED=1 cargo test --lib`");
}
