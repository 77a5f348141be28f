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
pub use link::{WorktreeLink, main_root, worktree_at};
pub use loop_store::LoopStore;
pub use objects::Objects;

pub use state_file::{MoaiStateFile, StateFileEdit};
pub use transaction::Transaction;

use crate::sys::fs;
use crate::sys::watch::Watch;

pub const STATE_FILE: &str = ".moai/cache/.moai_loop_state.json";
pub const STORE: &str = ".moai/ralph";
const REGISTRY: &str = "registry.json";

/// Whether any loop has left a trace in `root`.
pub fn exists(root: &Utf8Path) -> bool {
    main_root(root).join(STORE).exists() || root.join(STATE_FILE).exists()
}

/// Where a loop's parked work is kept.
pub fn parked_dir(root: &Utf8Path, loop_id: &str) -> Utf8PathBuf {
    main_root(root).join(STORE).join("parked").join(loop_id)
}

/// The plan of one task that `dispatch` gives to a loop.
pub fn task_file(root: &Utf8Path, loop_id: &str) -> Utf8PathBuf {
    root.join(STORE).join(format!("tasks/{loop_id}.md"))
}

/// Tells when a loop starts, moves on or ends, and when someone edits the state file.
pub fn watch(root: &Utf8Path) -> io::Result<Watch> {
    let files = [main_root(root).join(STORE).join(REGISTRY), main_root(root).join(STATE_FILE)];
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
