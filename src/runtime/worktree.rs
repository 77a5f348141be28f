//! `--worktree`: a loop on a branch and in a folder of its own.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::checkpoint;
use crate::languages::Toolchains;
use crate::loops::{LoopState, Worktree};
use crate::model::{Error, Hash, ToolSettings};
use crate::project::{self, Context};
use crate::store::{self, Transaction, WorktreeLink};
use crate::sys::fs::{self, Lock};
use crate::text;

/// Git's own list of worktrees does not take two writers at once.
const LOCK: &str = "worktrees.lock";

/// What a new worktree starts from.
#[derive(Clone, Debug)]
pub struct WorktreeOrigin {
    pub base: String,
    /// The project's folder, from the top of its repository.
    pub prefix: Utf8PathBuf,
    /// The branches that exist already.
    pub branches: Vec<String>,
    /// A notice about the user's changes, which the worktree will not have.
    pub left_behind: Option<String>,
}

impl WorktreeOrigin {
    pub async fn of(cx: &Context) -> Result<Self, Error> {
        let git = cx.git();
        let Some((base, prefix)) = git.head().await.zip(git.prefix().await) else {
            if let Some(refusal) = git.refusal().await {
                return Err(refusal);
            }
            return Err(Error::git(
                format!(
                    "a worktree needs a git repository with a commit, and {} is in none",
                    cx.root
                ),
                "Make one first",
            ));
        };
        let changed = git.changed_files().await.filter(|files| !files.is_empty());
        let left_behind = changed.map(|files| {
            format!(
                "The worktree starts from HEAD, without your changes to {}.",
                text::list(files, 3)
            )
        });
        Ok(Self { base, prefix, branches: git.branches().await, left_behind })
    }

    /// Chooses a free branch and folder. The folder is outside the project, whose own tools would
    /// otherwise find the copy.
    pub fn place(&self, cx: &Context, loop_id: &str) -> Result<Worktree, Error> {
        let main_root = store::main_root(&cx.root);
        let project_key = Hash::of(main_root.as_str()).to_string();
        let parent = cx.env.data_dir()?.join(format!("worktrees/{project_key:.8}"));
        let name = text::free_name(&loop_id.replace('.', "-"), |name| {
            !self.branches.contains(&format!("moai-loop/{name}")) && !parent.join(name).exists()
        });
        let repository =
            main_root.ancestors().nth(self.prefix.iter().count()).and_then(Utf8Path::file_name);
        let checkout = parent.join(&name).join(repository.unwrap_or("project"));
        let root = text::normalize_path(&checkout.join(&self.prefix));
        Ok(Worktree {
            checkout,
            root,
            branch: format!("moai-loop/{name}"),
            base: self.base.clone(),
            is_adopted: false,
        })
    }
}

/// Moves to the tree that a loop works on, and makes its worktree if that is not there.
pub async fn enter(cx: &Context, state: &LoopState) -> Result<Context, Error> {
    let Some(worktree) = &state.spec.worktree else { return Ok(cx.for_loop(state)) };
    let main = cx.main();
    if worktree.is_adopted && !worktree.root.exists() {
        return Ok(cx.for_loop(state));
    }
    let is_new = open(&main, worktree, &state.spec.tool_settings).await?;
    let own = cx.for_loop(state);
    own.screen().await?;
    store::open(&own.root)?;
    Transaction::recover(&own.root)?;
    // The plan may not be committed, so the worktree gets the user's version before the first
    // round.
    if let Some(plan) = &state.plan
        && plan.last_seen.is_none()
        && plan.file.is_relative()
    {
        fs::write_atomic(&own.root.join(&plan.file), &fs_err::read(main.root.join(&plan.file))?)?;
    }
    if is_new && state.progress.rounds > 0 {
        checkpoint::restore_latest(&own, state).await?;
        cx.note("The worktree was gone, and has been made again from its last checkpoint.");
    }
    Ok(own)
}

/// Checks the branch out, and shares the main checkout's installed dependencies with it, unless
/// that has been done. Returns whether the checkout is new.
pub async fn open(
    main: &Context,
    worktree: &Worktree,
    tool_settings: &ToolSettings,
) -> Result<bool, Error> {
    let Worktree { checkout, root, branch, base, is_adopted } = worktree;
    // The link is written last, so a folder without one is half made, or has been damaged since.
    let existing = if checkout.exists() { WorktreeLink::at(root) } else { None };
    if existing.as_ref().is_some_and(|link| link.shared_dirs.iter().all(|dir| dir.exists())) {
        return Ok(false);
    }
    let is_new = existing.is_none() && !is_adopted;
    let tree = project::scan_afresh(main, tool_settings).await;
    let mut link = WorktreeLink {
        main_root: main.root.clone(),
        worktree: worktree.clone(),
        shared_dirs: Vec::new(),
    };
    if is_new {
        let lock = Lock::wait(&main.cache_dir()?.join(LOCK)).await?;
        link.remove()?;
        if checkout.exists() {
            let kept = store::set_aside(checkout, "incomplete")?;
            main.note(format!("The worktree was incomplete. What it held is in {kept}."));
        }
        fs_err::create_dir_all(checkout.with_file_name(""))?;
        main.git().add_worktree(checkout, branch, base).await.map_err(|why| {
            Error::git(
                format!("git cannot make the worktree {checkout}: {why}"),
                "Repair what it names",
            )
        })?;
        drop(lock);
        main.note(format!("Working in {root}, on the branch {branch}."));

        // The project may import generated code, which git ignores and so did not check out.
        for path in tree.unlisted.keys().filter(|path| !root.join(path).exists()) {
            fs_err::create_dir_all(root.join(path).with_file_name(""))?;
            fs::if_present(fs_err::copy(main.root.join(path), root.join(path)))?;
        }
    }
    fs_err::create_dir_all(root)?;
    for prepared in Toolchains::default().prepare(main, &tree, tool_settings).await {
        let shared = prepared.share_with(main, &link.main_top(), checkout, root).await?;
        link.shared_dirs.extend(shared);
    }
    link.write()?;
    Ok(is_new)
}

/// Deletes a worktree. Each of its files must be on its branch, or have a copy elsewhere.
pub async fn remove(main: &Context, worktree: &Worktree) -> io::Result<()> {
    let _lock = Lock::wait(&main.cache_dir()?.join(LOCK)).await?;
    // It is renamed first, so that a half-deleted checkout is never taken for the loop's work.
    let renamed = Utf8PathBuf::from(format!("{}.removed", worktree.checkout));
    _ = std::fs::remove_dir_all(&renamed);
    let link = WorktreeLink::at(&worktree.root);
    fs_err::rename(&worktree.checkout, &renamed)?;
    main.git().remove_worktree(&worktree.checkout).await.map_err(io::Error::other)?;
    _ = std::fs::remove_dir_all(renamed);
    _ = link.map(|link| link.remove());
    _ = std::fs::remove_dir(worktree.checkout.with_file_name(""));
    _ = std::fs::remove_dir_all(main.env.cache_dir(&worktree.root)?);
    Ok(())
}
