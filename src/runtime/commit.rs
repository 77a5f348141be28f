//! `--commit`: each green step becomes a commit that holds the loop's work and none of the user's.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::loops::machine::CommitRequest;
use crate::loops::{Commits, LoopState, Worktree};
use crate::model::{Error, Hash, Tree};
use crate::project::{self, Context};
use crate::store::Objects;
use crate::sys::fs;
use crate::sys::git::CommitContents;
use crate::{render, text};

/// How alike a new file must be to a removed one to count as its new name.
const RENAME_SIMILARITY: f32 = 0.5;

/// Notes the user's own changes from before the loop, so that no commit takes them.
pub async fn prepare(cx: &Context) -> Result<Commits, Error> {
    let git = cx.git();
    let Some(changed) = git.changed_files().await else {
        return Err(Error::git(
            "--commit needs a git repository with a commit",
            "Make one, or drop the flag",
        ));
    };
    if !git.knows_the_user().await {
        return Err(Error::git(
            "--commit needs an author",
            "Set user.name and user.email with `git config`",
        ));
    }
    let mut commits = Commits { ignored: git.ignored_paths().await, ..Commits::default() };
    // The loop's later changes to a staged or untracked file cannot be separated from the user's.
    let (staged, untracked) = tokio::join!(git.staged_files(), git.untracked_files());
    for path in staged.into_iter().chain(untracked).flatten() {
        commits.user_changes.insert(path, None);
    }
    let objects = Objects::open(&cx.root)?;
    for path in changed {
        let store_content = || objects.put(&content(cx, &path)?).ok();
        commits.user_changes.entry(path.clone()).or_insert_with(store_content);
    }
    Ok(commits)
}

/// Commits one step, and returns the loop's new record of its commits with what to tell the person.
/// A commit that fails is reported, and its changes go into the next one.
pub async fn commit_step(
    cx: &Context,
    request: &CommitRequest,
) -> Result<(Commits, Vec<String>), Error> {
    let CommitRequest { state, verdict, tree, task } = request;
    let objects = Objects::open(&cx.root)?;
    let (contents, left_out) = choose_contents(cx, state, tree, &objects).await;
    let message = render::commit_message(state, verdict, task.as_deref(), &left_out);

    let mut commits = Commits { shortfall: None, ..state.commits.clone().unwrap_or_default() };
    let mut notices = Vec::new();
    if !left_out.is_empty() {
        let files = text::list(left_out, 5);
        commits.shortfall = Some(format!(
            "Not committed, since the loop's changes cannot be told from yours: {files}."
        ));
    }
    match cx.git().commit(&contents, &message).await {
        Ok(made) => {
            for (path, _) in &contents.blended {
                let stored = content(cx, path).map(|content| objects.put(&content)).transpose()?;
                commits.user_changes.insert(path.clone(), stored);
            }
            if let Some(commit) = made {
                notices
                    .push(format!("Committed {commit:.8}: {}.", text::list(contents.paths(), 10)));
                commits.made.push(commit);
            }
        }
        Err(why) => {
            commits.shortfall = Some(format!("The last step was not committed. git said: {why}"))
        }
    }
    if let Some(worktree) = &state.spec.worktree {
        let branch_trouble = cx.git().put_branch_at_head(&worktree.branch).await.err();
        commits.shortfall =
            commits.shortfall.or(branch_trouble).or(changes_outside(cx, worktree).await);
    }
    notices.extend(commits.shortfall.clone());
    Ok((commits, notices))
}

/// Where the project is one folder of its repository, names what was changed outside that folder.
async fn changes_outside(cx: &Context, worktree: &Worktree) -> Option<String> {
    if worktree.checkout == cx.root {
        return None;
    }
    let mut changed = cx.git_in(&worktree.checkout).changed_files().await?;
    changed.retain(|path| !worktree.checkout.join(path).starts_with(&cx.root));
    if changed.is_empty() {
        return None;
    }
    Some(format!("Outside this project, and not committed: {}.", text::list(changed, 5)))
}

/// What a commit of the loop's files would hold now.
pub async fn uncommitted(cx: &Context, state: &LoopState) -> Result<CommitContents, Error> {
    let tree = project::scan_afresh(cx, &state.spec.tool_settings).await;
    let (contents, _) = choose_contents(cx, state, &tree, &Objects::open(&cx.root)?).await;
    Ok(contents)
}

/// Commits everything that a loop has left in its worktree, green or not.
pub async fn keep_all(cx: &Context, state: &LoopState, message: &str) -> Result<(), String> {
    let contents = uncommitted(cx, state).await.map_err(|error| error.cause)?;
    if let Some(nested) = contents.files.iter().find(|path| cx.root.join(path).is_dir()) {
        return Err(format!("{nested} is a repository of its own"));
    }
    cx.git().commit(&CommitContents { skips_hooks: true, ..contents }, message).await.map(drop)
}

/// Returns what to commit, and the files that the loop changed but must leave out.
async fn choose_contents(
    cx: &Context,
    state: &LoopState,
    tree: &Tree,
    objects: &Objects,
) -> (CommitContents, Vec<Utf8PathBuf>) {
    let git = cx.git();
    let commits = state.commits.clone().unwrap_or_default();
    let (changed, untracked) = tokio::join!(git.changed_files(), git.untracked_files());
    let mut changed = changed.unwrap_or_default();
    let untracked: BTreeSet<_> = untracked.into_iter().flatten().collect();
    for path in build_output(cx, tree, &untracked).await {
        changed.remove(path);
    }
    changed.retain(|path| !path.ancestors().any(|above| commits.ignored.contains(above)));

    // If the agent renamed a file that held the user's changes, the new file holds them too.
    let removed = commits.user_changes.iter().filter(|(path, _)| !cx.root.join(path).exists());
    let removed: Vec<Vec<u8>> =
        removed.filter_map(|(_, hash)| objects.get((*hash)?).ok()).collect();
    let is_renamed = |path: &Utf8PathBuf| {
        untracked.contains(path)
            && removed.iter().any(|old| is_similar(old, &content(cx, path).unwrap_or_default()))
    };

    let mut contents = CommitContents::default();
    let mut left_out = Vec::new();
    for path in changed {
        if state.progress.user_edits.contains(&path) || is_renamed(&path) {
            left_out.push(path);
            continue;
        }
        match commits.user_changes.get(&path) {
            None => contents.files.push(path),
            Some(None) if state.progress.files_modified.contains(&path) => left_out.push(path),
            Some(None) => {}
            Some(Some(before)) => {
                let after = content(cx, &path);
                if after.as_ref().map(Hash::of) == Some(*before) {
                    continue;
                }
                if let (Ok(before), Some(after)) = (objects.get(*before), after)
                    && let Some(blended) = git.blend(&path, &before, &after).await
                {
                    contents.blended.push((path, blended));
                } else {
                    left_out.push(path);
                }
            }
        }
    }
    (contents, left_out)
}

/// The caches, logs and build output that git does not ignore. A file is not counted as build
/// output if the project commits other files in its folder.
async fn build_output<'a>(
    cx: &Context,
    tree: &Tree,
    untracked: &'a BTreeSet<Utf8PathBuf>,
) -> Vec<&'a Utf8PathBuf> {
    let mut is_tracked_dir = BTreeMap::new();
    let mut output = Vec::new();
    for path in untracked.iter().filter(|path| !tree.files.contains_key(*path)) {
        let Some(dir) = path.parent() else { continue };
        if project::is_junk(path) {
            output.push(path);
            continue;
        }
        if !is_tracked_dir.contains_key(dir) {
            is_tracked_dir.insert(dir, cx.git().tracks(dir.as_str()).await);
        }
        if !is_tracked_dir[dir] {
            output.push(path);
        }
    }
    output
}

fn is_similar(old: &[u8], new: &[u8]) -> bool {
    similar::TextDiff::from_lines(text::decode(old), text::decode(new)).ratio() >= RENAME_SIMILARITY
}

/// `None` for a link, or for anything else that is not a file.
fn content(cx: &Context, path: &Utf8Path) -> Option<Vec<u8>> {
    let file = cx.root.join(path);
    if !file.is_file() || file.is_symlink() {
        return None;
    }
    fs::read(&file).ok()
}
