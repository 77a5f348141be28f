//! The operating system: processes, files, git, the environment and the clock.

mod agent_shell;
pub mod copies;
pub mod env;
mod file_kind;
pub mod fs;
pub mod git;
mod group;
mod lock;
pub mod log;
pub mod mirror;
mod outcome;
mod output;
pub mod process;
pub mod process_table;
pub mod secrets;
pub mod signal;
mod terminal;
pub mod watch;

pub use agent_shell::is_agent_shell;
pub use output::Tail;

pub fn now() -> jiff::Timestamp {
    jiff::Timestamp::now()
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, std::num::NonZero::get)
}

/// Linux reports a binary that has been replaced under another name.
pub fn own_path() -> std::io::Result<camino::Utf8PathBuf> {
    let path = fs::utf8(std::env::current_exe()?)?;
    Ok(path.as_str().trim_end_matches(" (deleted)").into())
}

/// Tells this binary from one that has replaced it.
pub fn build() -> crate::model::Hash {
    static BUILD: std::sync::LazyLock<crate::model::Hash> = std::sync::LazyLock::new(|| {
        let binary = std::env::current_exe().and_then(fs::utf8).unwrap_or_default();
        crate::model::Hash::of(format!(
            "{:?}",
            fs::Stamp::of(&binary).map(|stamp| (stamp.inode, stamp.size, stamp.modified))
        ))
    });
    *BUILD
}
