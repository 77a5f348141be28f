//! What moai-loop keeps under `.moai/`: loops, their rounds, and the contents of files.

mod archive;
mod cache;
mod checkpoint;
pub mod dispatch;
pub mod events;
pub mod legacy;
mod link;
mod loop_store;
pub mod migration;
mod objects;
mod records;
mod registry;
mod state_file;
mod stored;
mod transaction;
mod v1;

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

pub use cache::Cache;
pub use checkpoint::{Checkpoint, Difference, Saved};
pub use link::{WorktreeLink, home, worktree_at};
pub use loop_store::LoopStore;
pub use objects::Objects;

pub use state_file::{MoaiStateFile, StateFileEdit};
pub use transaction::Transaction;

use crate::sys::fs;
use crate::sys::watch::Watch;

pub const STATE_FILE: &str = ".moai/cache/.moai_loop_state.json";
pub const STORE: &str = ".moai/ralph";
const REGISTRY: &str = "registry.json";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}. Check that the project can be written to and that its disk has room")]
    Io(#[from] io::Error),
    #[error("{path} has format version {version}, from a later moai-loop. Upgrade moai-loop")]
    TooNew { path: Utf8PathBuf, version: u64 },
    #[error(
        "{0} has just changed, or is ignored by git, so no file was replaced. Move it away, and try again"
    )]
    InTheWay(Utf8PathBuf),
}

/// Whether any loop has left a trace in `root`.
pub fn exists(root: &Utf8Path) -> bool {
    home(root).join(STORE).exists() || root.join(STATE_FILE).exists()
}

/// Tells when a loop starts, moves on or ends, and when someone edits the state file.
pub fn watch(root: &Utf8Path) -> io::Result<Watch> {
    let files = [home(root).join(STORE).join(REGISTRY), home(root).join(STATE_FILE)];
    let dirs = files.clone().map(|file| file.with_file_name(""));
    let mut watch = Watch::new(move |path| files.iter().any(|file| file == path))?;
    dirs.iter().try_for_each(|dir| hide_from_git(dir).and_then(|()| watch.add(dir)))?;
    Ok(watch)
}

/// The store's folder, made if need be.
pub fn open(root: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let dir = root.join(STORE);
    hide_from_git(&dir)?;
    Ok(dir)
}

fn hide_from_git(dir: &Utf8Path) -> io::Result<()> {
    let file = dir.join(".gitignore");
    if file.exists() { Ok(()) } else { fs::write_atomic(&file, b"*\n") }
}
