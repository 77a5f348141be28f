//! The files in a task's worktree that git does not carry, on their way in and out.

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::LAYOUT;
use crate::loops::LoopState;
use crate::runtime::{EngineError, Site, commit, worktree};
use crate::store::dispatch::Part;
use crate::sys::{fs, git};
use crate::{project, store, text};

const CONTEXT: [&str; 3] = ["ai/outputs", "ai/steering", "ai/steering.local"];

/// Every file that is untracked or ignored, less caches, environments and builds that say what they
/// are.
async fn untracked_and_ignored(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let (untracked, ignored) = tokio::join!(git::untracked_files(root), git::ignored_paths(root));
    let is_disposable = |path: &Utf8Path| {
        let is_marked = |dir: &Utf8Path| {
            LAYOUT.skipped_if_holding.iter().any(|mark| root.join(dir).join(mark).exists())
        };
        project::is_junk(path) || path.ancestors().any(|dir| dir != "" && is_marked(dir))
    };
    let tops = untracked.into_iter().flatten().chain(ignored).filter(|path| !is_disposable(path));
    let files = tops
        .filter(|path| !root.join(path).is_symlink())
        .flat_map(|path| fs::files_below(&root.join(path)));
    let paths = files.filter_map(|file| Some(file.strip_prefix(root).ok()?.to_owned()));
    paths.filter(|path| !is_disposable(path)).collect()
}

/// Copies in what `workspace sync` put in the checkout, and returns its paths.
pub async fn bring_context(
    home: &Utf8Path,
    tree: &Utf8Path,
) -> Result<Vec<Utf8PathBuf>, EngineError> {
    let mut paths =
        if home.join("ai").exists() { untracked_and_ignored(home).await } else { Vec::new() };
    paths.retain(|path| CONTEXT.iter().any(|dir| path.starts_with(dir)));
    paths
        .iter()
        .try_for_each(|path| fs::write_atomic(&tree.join(path), &fs_err::read(home.join(path))?))?;
    Ok(paths)
}

/// Moves those that the user's checkout does not have too out of the worktree. Returns the folder
/// that holds them, if there ever were any.
pub async fn park(site: &Site, state: &LoopState) -> Result<Option<Utf8PathBuf>, EngineError> {
    let root = site.of(state).root;
    let folder = site.root.join(store::STORE).join("parked").join(&state.id);
    for path in untracked_and_ignored(&root).await {
        let own = root.join(&path);
        let theirs = site.root.join(&path);
        let kept = folder.join(&path);
        let [own_size, their_size] =
            [&own, &theirs].map(|file| fs::Stamp::of_file(file).map(|stamp| stamp.size));
        if own_size == their_size && std::fs::read(&own).ok() == std::fs::read(&theirs).ok() {
            continue;
        }
        fs_err::create_dir_all(kept.with_file_name(""))?;
        fs_err::copy(&own, &kept)?;
        match their_size {
            Some(_) => fs_err::copy(&theirs, &own).map(drop)?,
            None => fs_err::remove_file(&own)?,
        }
    }
    Ok(folder.exists().then_some(folder))
}

/// Keeps all the work of a loop that has ended, and removes its worktree. Returns a sentence about
/// whatever is not on its branch.
pub async fn clear(site: &Site, state: &LoopState, part: &Part) -> Option<String> {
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
            commit::keep_all(&own.root, state, &message).await?;
            git::put_branch_at_head(&own.root, &own.branch).await?;
        }
        let parked = park(site, state).await.map_err(|error| error.to_string())?;
        worktree::remove(&site.root, own).await.map(|()| parked)
    };
    match cleared.await {
        Ok(parked) => {
            parked.map(|folder| format!(" What git does not carry was kept in {folder}."))
        }
        Err(why) => Some(format!(" Its work is in {}, since: {}", own.root, text::clip(&why, 200))),
    }
}
