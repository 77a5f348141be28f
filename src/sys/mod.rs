//! The operating system: processes, files, git, the environment and the clock.

pub mod env;
pub mod fs;
pub mod git;
mod group;
mod output;
pub mod process;
pub mod procfs;
pub mod signal;

pub use output::Tail;

pub fn now() -> jiff::Timestamp {
    jiff::Timestamp::now()
}
