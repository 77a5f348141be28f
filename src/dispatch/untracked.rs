//! Carries the files that git does not track into a task's worktree, and out of it again.

use std::collections::BTreeSet;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};

use crate::loops::LoopState;
use crate::model::Error;
use crate::project::{self, Context};
use crate::runtime::{commit, worktree};
use crate::store::dispatch::Part;
use crate::store::{LoopStore, WorktreeLink};
use crate::sys::mirror::Extras;
use crate::sys::{copies, fs};
use crate::{store, text};

const SYNCED_DIRS: [&str; 3] = ["ai/outputs", "ai/steering", "ai/steering.local"];

/// Each file of a checkout that HEAD does not hold as it is, apart from the disposable ones.
async fn uncommitted_files(cx: &Context, checkout: &Utf8Path) -> Result<Vec<PathBuf>, Error> {
    let tops = cx.git_in(checkout).uncommitted_paths().await.map_err(|why| {
        Error::git(
            format!("git cannot list the files of {checkout}: {why}"),
            "Repair what it names",
        )
    })?;
    let mut files = Vec::new();
    for top in tops {
        files.extend(project::files_of_value(checkout.as_ref(), &top, usize::MAX)?);
    }
    Ok(files)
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
    let mut paths = Vec::new();
    for dir in SYNCED_DIRS {
        for file in fs::files_below(&main.root.join(dir)) {
            paths.extend(file.strip_prefix(&main.root).ok().map(Utf8Path::to_owned));
        }
    }
    let tracked =
        BTreeSet::from_iter(main.git().tracked_among(&SYNCED_DIRS).await.unwrap_or_default());
    paths.retain(|path| !tracked.contains(path) && !project::is_junk(path));
    for path in &paths {
        fs::write_atomic(&worktree_root.join(path), &fs_err::read(main.root.join(path))?)?;
    }
    Ok(paths)
}

/// Takes every change that no commit holds out of the worktree, each once its copy has been read
/// back. What it was given from the main checkout stays. Returns the folder that holds the copies,
/// if there have ever been any.
pub async fn park(cx: &Context, state: &LoopState) -> Result<Option<Utf8PathBuf>, Error> {
    let folder = store::parked_dir(&cx.root, &state.id);
    let Some(link) = WorktreeLink::at(&cx.root_of(state)) else {
        return Err(Error::git(
            format!("the worktree of loop {} is damaged", state.id),
            "Take your work out of it by hand",
        ));
    };
    let checkout = &link.worktree.checkout;
    let generated = project::scan(cx, &state.spec.tool_settings).await.unlisted.clone();
    let synced = state.commits.clone().unwrap_or_default().ignored;
    let given: BTreeSet<PathBuf> =
        generated.keys().chain(&synced).map(|path| link.worktree.root.join(path).into()).collect();
    for path in uncommitted_files(cx, checkout).await? {
        let own = checkout.as_std_path().join(&path);
        let original = link.main_top().as_std_path().join(&path);
        let is_lent = link.shared_dirs.iter().any(|dir| own.starts_with(dir));
        let is_given = given.contains(&own);
        if is_lent || (is_given && copies::are_same(&own, &original)) {
            continue;
        }
        copies::keep(&own, &folder.as_std_path().join(&path))?;
        fs_err::remove_file(&own)?;
        if is_given {
            fs_err::copy(&original, &own)?;
        }
    }
    LoopStore::open(&cx.root)?.back_up(Extras::Keep);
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
            cx.git_in(&own.root).put_branch_at_head(&own.branch).await?;
            commit::keep_all(&cx.for_loop(state), state, &message).await?;
        }
        cx.git_in(&own.checkout).keep_submodule_commits().await?;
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
