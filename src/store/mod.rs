//! What moai-loop keeps under `.moai/`: loops, their rounds, and the contents of files.

mod archive;
mod cache;
mod checkpoint;
pub mod events;
mod ledger;
pub mod legacy;
pub mod migration;
mod mirror;
mod objects;
mod records;
mod stored;
mod transaction;

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

pub use cache::Cache;
pub use checkpoint::{Checkpoint, Difference, Saved};
pub use ledger::Ledger;
pub use mirror::{Mirror, MirrorEdit};
pub use objects::Objects;
pub use records::Waypoint;
pub use transaction::Transaction;

use crate::loops::Worktree;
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
    root.join(STORE).exists() || root.join(STATE_FILE).exists()
}

/// In a loop's worktree, this says which project keeps its loops.
#[derive(serde::Serialize, serde::Deserialize)]
struct Link {
    home: Utf8PathBuf,
    worktree: Worktree,
}

fn link_at(root: &Utf8Path) -> Option<Link> {
    let link: Link = stored::read(&root.join(STORE).join("home.json")).ok()?.whole()?;
    (link.worktree.root == root).then_some(link)
}

pub fn link(root: &Utf8Path, home: &Utf8Path, worktree: &Worktree) -> Result<(), StoreError> {
    stored::write(
        &open(root)?.join("home.json"),
        &Link { home: home.into(), worktree: worktree.clone() },
    )
}

pub fn worktree_at(root: &Utf8Path) -> Option<Worktree> {
    link_at(root).map(|link| link.worktree)
}

/// The root whose store holds the loops of `root`.
pub fn home(root: &Utf8Path) -> Utf8PathBuf {
    link_at(root).map_or_else(|| root.to_owned(), |link| link.home)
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
fn open(root: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let dir = root.join(STORE);
    hide_from_git(&dir)?;
    Ok(dir)
}

fn hide_from_git(dir: &Utf8Path) -> io::Result<()> {
    let file = dir.join(".gitignore");
    if file.exists() { Ok(()) } else { fs::write_atomic(&file, b"*\n") }
}
