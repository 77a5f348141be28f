//! Where a project's store is.
//!
//! It is `.moai/ralph`, with a backup in git's own folder, which no clone brings along and no
//! `git clean` reaches. What git tracks may have come from anyone. So if it tracks a part of the
//! store, the backup is used in its place, and the tracked files are never read.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::legacy::LEGACY_FILE;
use crate::model::Error;
use crate::sys::env::Env;
use crate::sys::fs::{self, Stamp};
use crate::sys::git::{Checkout, Git};

pub const STATE_FILE: &str = ".moai/cache/.moai_loop_state.json";
pub const STORE: &str = ".moai/ralph";
const TRACKED: &str = "tracked.json";
const BACKUP: &str = "store";

pub const STATE_FILE_BACKUP: &str = "state-file.json";

/// Which of the files that steer moai-loop are tracked by git.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Tracked {
    /// The stamp of git's index when this was worked out.
    index: Option<Stamp>,
    store: bool,
    state_file: bool,
    legacy_file: bool,
}

impl Tracked {
    fn read(private_dir: &Utf8Path) -> Self {
        let bytes = std::fs::read(private_dir.join(TRACKED)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
}

/// moai-loop's folder for this project inside git's own folder.
pub fn private_dir(root: &Utf8Path) -> Option<Utf8PathBuf> {
    let checkout = Checkout::of(root)?;
    let name =
        if checkout.top == root { "top".to_owned() } else { fs::identity(root)?.to_string() };
    Some(checkout.git_dir.join("moai-loop").join(name))
}

pub fn backup_dir(root: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(private_dir(root)?.join(BACKUP))
}

pub fn store_dir(root: &Utf8Path) -> Utf8PathBuf {
    match private_dir(root) {
        Some(dir) if Tracked::read(&dir).store => dir.join(BACKUP),
        _ => root.join(STORE),
    }
}

pub fn state_file(root: &Utf8Path) -> Utf8PathBuf {
    match private_dir(root) {
        Some(dir) if Tracked::read(&dir).state_file => dir.join("cache/state.json"),
        _ => root.join(STATE_FILE),
    }
}

pub fn is_legacy_file_tracked(root: &Utf8Path) -> bool {
    tracked(root).legacy_file
}

fn tracked(root: &Utf8Path) -> Tracked {
    private_dir(root).map(|dir| Tracked::read(&dir)).unwrap_or_default()
}

/// Finds out what git tracks. Every command does this before it looks at a project's store.
pub async fn screen(env: &Env, root: &Utf8Path) -> Result<(), Error> {
    let Some((checkout, dir)) = Checkout::of(root).zip(private_dir(root)) else { return Ok(()) };
    let is_there = |name: &str| root.join(name).symlink_metadata().is_ok();
    let known = tracked(root);
    let index = Stamp::of(&checkout.git_dir.join("index"));
    let flags =
        [(known.store, STORE), (known.state_file, STATE_FILE), (known.legacy_file, LEGACY_FILE)];
    let is_current = known.index == index
        && flags.iter().all(|(is_tracked, name)| !is_tracked || is_there(name));
    if is_current || !(is_there(".moai") || is_there(LEGACY_FILE) || dir.exists()) {
        return Ok(());
    }

    let git = Git::new(env, root);
    let Some(paths) = git.tracked_among(&[".moai", ".aiwg"]).await else {
        // A store that has a backup was made here. Of any other, only git could tell.
        let is_unknown = [STORE, STATE_FILE].into_iter().any(is_there) && !dir.exists();
        if !is_unknown {
            return Ok(());
        }
        let unreadable = Error::git(
            format!("git cannot tell whether it tracks {root}/.moai, so that is not obeyed"),
            "Put git on PATH, or repair what `git status` names",
        );
        return Err(git.refusal().await.unwrap_or(unreadable));
    };
    let paths: Vec<Utf8PathBuf> =
        paths.iter().map(|path| path.as_str().to_lowercase().into()).collect();
    // A tracked link or submodule may stand in the place of a folder on the way.
    let covers = |own: &str| {
        paths.iter().any(|path| path.starts_with(own) || Utf8Path::new(own).starts_with(path))
    };
    let found = Tracked {
        index,
        // `git rm --cached` does not make the files the user's own.
        store: covers(STORE) || (known.store && is_there(STORE)),
        state_file: covers(STATE_FILE) || (known.state_file && is_there(STATE_FILE)),
        legacy_file: covers(LEGACY_FILE) || (known.legacy_file && is_there(LEGACY_FILE)),
    };
    let saved =
        fs::write_atomic(&dir.join(TRACKED), &serde_json::to_vec(&found).unwrap_or_default());
    if found.store || found.state_file || found.legacy_file {
        saved?;
    }
    // The state file has moved, and its absence from the new place would cancel a loop.
    if found.state_file != known.state_file
        && let Ok(last) = std::fs::read(dir.join(BACKUP).join(STATE_FILE_BACKUP))
    {
        let file = state_file(root);
        super::hide_from_git(&file.with_file_name(""))?;
        fs::write_atomic(&file, &last)?;
    }
    Ok(())
}

/// A sentence for each tracked file that is being passed over.
pub fn passed_over(root: &Utf8Path) -> Vec<String> {
    let tracked = tracked(root);
    let mut sentences = Vec::new();
    for (name, is_tracked) in [(STORE, tracked.store), (STATE_FILE, tracked.state_file)] {
        if is_tracked {
            sentences.push(format!(
                "{name} came from git, so it is not obeyed. Remove it from the repository and from the disk."
            ));
        }
    }
    sentences
}
