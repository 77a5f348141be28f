//! Carries the files that git does not track into a task's worktree, and out of it again.

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::LAYOUT;
use crate::loops::LoopState;
use crate::model::Error;
use crate::project::{self, Context};
use crate::runtime::{commit, worktree};
use crate::store::dispatch::Part;
use crate::sys::fs;
use crate::{store, text};

const SYNCED_DIRS: [&str; 3] = ["ai/outputs", "ai/steering", "ai/steering.local"];

/// Every file that is untracked or ignored, apart from caches, environments and build folders.
async fn untracked_and_ignored(cx: &Context) -> Vec<Utf8PathBuf> {
    let root = &cx.root;
    let git = cx.git();
    let (untracked, ignored) = tokio::join!(git.untracked_files(), git.ignored_paths());
    let is_disposable = |path: &Utf8Path| {
        let is_marked = |dir: &Utf8Path| {
            LAYOUT.skipped_if_holding.iter().any(|mark| root.join(dir).join(mark).exists())
        };
        project::is_junk(path) || path.ancestors().any(|dir| dir != "" && is_marked(dir))
    };
    let mut paths = Vec::new();
    for top in untracked.into_iter().flatten().chain(ignored) {
        if is_disposable(&top) || root.join(&top).is_symlink() {
            continue;
        }
        for file in fs::files_below(&root.join(top)) {
            if let Ok(path) = file.strip_prefix(root)
                && !is_disposable(path)
            {
                paths.push(path.to_owned());
            }
        }
    }
    paths
}

/// Copies the files that `workspace sync` put in the main checkout into a worktree, and returns
/// their paths.
pub async fn copy_synced_files(
    main: &Context,
    worktree_root: &Utf8Path,
) -> Result<Vec<Utf8PathBuf>, Error> {
    if !main.root.join("ai").exists() {
        return Ok(Vec::new());
    }
    let mut paths = untracked_and_ignored(main).await;
    paths.retain(|path| SYNCED_DIRS.iter().any(|dir| path.starts_with(dir)));
    for path in &paths {
        fs::write_atomic(&worktree_root.join(path), &fs_err::read(main.root.join(path))?)?;
    }
    Ok(paths)
}

/// Moves the untracked and ignored files that differ from the main checkout's out of the worktree.
/// Returns the folder that holds them, if there have ever been any.
pub async fn park(cx: &Context, state: &LoopState) -> Result<Option<Utf8PathBuf>, Error> {
    let own_cx = cx.for_loop(state);
    let root = &own_cx.root;
    let folder = store::parked_dir(&cx.root, &state.id);
    for path in untracked_and_ignored(&own_cx).await {
        let own = root.join(&path);
        let original = cx.root.join(&path);
        let kept = folder.join(&path);
        let own_size = fs::Stamp::of_file(&own).map(|stamp| stamp.size);
        let original_size = fs::Stamp::of_file(&original).map(|stamp| stamp.size);
        if own_size == original_size && std::fs::read(&own).ok() == std::fs::read(&original).ok() {
            continue;
        }
        fs_err::create_dir_all(kept.with_file_name(""))?;
        fs_err::copy(&own, &kept)?;
        match original_size {
            Some(_) => fs_err::copy(&original, &own).map(drop)?,
            None => fs_err::remove_file(&own)?,
        }
    }
    Ok(folder.exists().then_some(folder))
}

/// Keeps all the work of a loop that has ended, and removes its worktree. Returns a sentence about
/// whatever is not on its branch.
pub async fn clear(cx: &Context, state: &LoopState, part: &Part) -> Option<String> {
    let own = state
        .spec
        .worktree
        .as_ref()
        .filter(|own| own.checkout.exists() && state.ending().is_some())?;
    let cleared = async {
        if part.green_commit.is_none() {
            let title = state
                .plan
                .iter()
                .flat_map(|plan| &plan.tasks)
                .next()
                .map_or("Work", |task| &task.title);
            let reason = text::sentence(&state.reason().unwrap_or_default());
            let message = format!(
                "{}\n\nKept as loop {} left it. {reason}\n",
                text::clip(title, 72),
                state.id
            );
            commit::keep_all(&cx.for_loop(state), state, &message).await?;
            cx.git_in(&own.root).put_branch_at_head(&own.branch).await?;
        }
        let parked = park(cx, state).await.map_err(|error| error.to_string())?;
        worktree::remove(cx, own).await.map_err(|error| error.to_string())?;
        Ok::<_, String>(parked)
    };
    match cleared.await {
        Ok(parked) => {
            parked.map(|folder| format!(" What git does not carry was kept in {folder}."))
        }
        Err(why) => Some(format!(" Its work is in {}, since: {}", own.root, text::clip(&why, 200))),
    }
}
