//! What moai-loop keeps under `.moai/`: loops, their rounds, and the contents of files.

pub mod agent_notes;
mod archive;
mod backup;
mod cache;
mod checkpoint;
mod confine;
pub mod dispatch;
pub mod events;
pub mod legacy;
mod link;
mod listing;
mod loop_store;
pub mod migration;
mod objects;
mod place;
mod protected;
mod records;
mod registry;
mod state_file;
mod stored;
mod transaction;
pub mod trust;
mod v1;

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

pub use cache::Cache;
pub use checkpoint::{Checkpoint, Difference, Saved};
pub use link::{WorktreeLink, main_root, worktree_at};
pub use loop_store::LoopStore;
pub use objects::Objects;
pub use place::{STATE_FILE, STORE, is_legacy_file_tracked, passed_over};
pub use protected::ProtectedWork;

pub use state_file::{MoaiStateFile, StateFileEdit};
pub use stored::set_aside;
pub use transaction::Transaction;

use crate::model::Error;
use crate::sys::env::Env;
use crate::sys::fs;
use crate::sys::watch::Watch;

const REGISTRY: &str = "registry.json";

/// Finds out which of the project's stored files came from git, so that they are not obeyed. Every
/// command does this before it looks at the store.
pub async fn screen(env: &Env, root: &Utf8Path) -> Result<(), Error> {
    place::screen(env, root).await?;
    let main = main_root(root);
    if main != root {
        place::screen(env, &main).await?;
    }
    Ok(())
}

/// The folder that holds the loops of `root`.
pub fn dir(root: &Utf8Path) -> Utf8PathBuf {
    place::store_dir(&main_root(root))
}

/// Whether any loop has left a trace in `root`.
pub fn exists(root: &Utf8Path) -> bool {
    dir(root).exists() || place::state_file(root).exists() || backup::exists(&main_root(root))
}

/// Changes when a loop starts, moves on or ends, and when someone edits the state file.
pub fn revision(root: &Utf8Path) -> [Option<fs::Stamp>; 2] {
    [fs::Stamp::of(&dir(root).join(REGISTRY)), fs::Stamp::of(&place::state_file(&main_root(root)))]
}

/// Changes whenever one loop is saved.
pub fn loop_revision(root: &Utf8Path, id: &str) -> Option<fs::Stamp> {
    fs::Stamp::of(&dir(root).join("loops").join(id).join(loop_store::STATE))
}

/// Whether a `git clean` may be under way. It takes the state file's folder first, and whatever
/// watches the store must not take that for someone who cancels.
pub fn is_being_cleaned(root: &Utf8Path) -> bool {
    let state_file = place::state_file(&main_root(root));
    !state_file.exists() && !state_file.with_file_name(".gitignore").exists()
}

/// Where a loop's parked work is kept.
pub fn parked_dir(root: &Utf8Path, loop_id: &str) -> Utf8PathBuf {
    dir(root).join("parked").join(loop_id)
}

/// The plan of one task that `dispatch` gives to a loop.
pub fn task_file(root: &Utf8Path, loop_id: &str) -> Utf8PathBuf {
    dir(root).join(format!("tasks/{loop_id}.md"))
}

/// Tells when a loop starts, moves on or ends, and when someone edits the state file.
pub fn watch(root: &Utf8Path) -> io::Result<Watch> {
    let files = [dir(root).join(REGISTRY), place::state_file(&main_root(root))];
    let dirs = files.clone().map(|file| file.with_file_name(""));
    let mut watch = Watch::new(move |path| files.iter().any(|file| file == path))?;
    dirs.iter().try_for_each(|dir| hide_from_git(dir).and_then(|()| watch.add(dir)))?;
    Ok(watch)
}

/// The store's folder, made or brought back from its backup if need be.
pub fn open(root: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let dir = place::store_dir(root);
    confine::check_no_links(&dir)?;
    hide_from_git(&dir)?;
    backup::restore(root, &dir)?;
    Ok(dir)
}

fn hide_from_git(dir: &Utf8Path) -> io::Result<()> {
    let file = dir.join(".gitignore");
    if file.exists() { Ok(()) } else { fs::write_atomic(&file, b"*\n") }
}
