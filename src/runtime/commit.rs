//! `--commit`: each green step becomes a commit that holds the loop's work and none of the user's.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::manager::LoopManager;
use super::{EngineError, Site};
use crate::loops::{Commits, LoopState, Round, Worktree};
use crate::model::{Hash, Tree};
use crate::store::Objects;
use crate::sys::{fs, git};
use crate::{project, render, text};

/// Notes the changes that are there before the loop.
pub async fn prepare(root: &Utf8Path) -> Result<Commits, EngineError> {
    let Some(changed) = git::changed_files(root).await else {
        return Err(EngineError::Usage(
            "--commit needs a git repository with a commit. Make one, or drop the flag".into(),
        ));
    };
    if !git::knows_the_user(root).await {
        return Err(EngineError::Usage(
            "--commit needs an author. Set user.name and user.email with `git config`".into(),
        ));
    }
    let (staged, untracked) = tokio::join!(git::staged_files(root), git::untracked_files(root));
    let mut commits = Commits::default();
    let objects = Objects::open(root)?;
    commits
        .user_changes
        .extend(staged.into_iter().chain(untracked).flatten().map(|path| (path, None)));
    commits.ignored = git::ignored_paths(root).await;
    for path in changed {
        let stored = || objects.put(&content(root, &path)?).ok();
        commits.user_changes.entry(path.clone()).or_insert_with(stored);
    }
    Ok(commits)
}

fn content(root: &Utf8Path, path: &Utf8Path) -> Option<Vec<u8>> {
    let file = root.join(path);
    (file.is_file() && !file.is_symlink()).then(|| fs::read(&file).ok())?
}

/// A commit that fails is reported, and its changes go into the next.
pub async fn step(
    site: &Site,
    state: LoopState,
    tree: &Tree,
    round: &Round,
    title: Option<String>,
) -> Result<LoopState, EngineError> {
    let root = &site.root;
    let objects = Objects::open(&site.root)?;
    let mut commits = state.commits.clone().unwrap_or_default();
    let (change, left_out) = gather(root, &state, tree, &objects).await;
    let message = render::commit_message(&state, round, title.as_deref(), &left_out);
    let mut notices = Vec::new();
    commits.shortfall = (!left_out.is_empty()).then(|| {
        format!(
            "Not committed, since the loop's changes cannot be told from yours: {}.",
            text::list(left_out, 5)
        )
    });
    match git::commit(root, &change, &message).await {
        Ok(made) => {
            for (path, _) in &change.blended {
                let now = content(root, path).map(|content| objects.put(&content)).transpose()?;
                commits.user_changes.insert(path.clone(), now);
            }
            let files = text::list(
                change.files.iter().chain(change.blended.iter().map(|(path, _)| path)),
                10,
            );
            notices.extend(made.iter().map(|commit| format!("Committed {commit:.8}: {files}.")));
            commits.made.extend(made);
        }
        Err(why) => {
            commits.shortfall = Some(format!("The last step was not committed. git said: {why}"))
        }
    }
    if let Some(Worktree { checkout, branch, .. }) = &state.spec.worktree {
        let outside =
            git::changed_files(checkout).await.filter(|_| checkout != root).unwrap_or_default();
        let outside =
            text::list(outside.iter().filter(|path| !checkout.join(path).starts_with(root)), 5);
        let left = (!outside.is_empty())
            .then(|| format!("Outside this project, and not committed: {outside}."));
        commits.shortfall =
            commits.shortfall.or(git::put_branch_at_head(root, branch).await.err()).or(left);
    }
    let mut manager = LoopManager::open(site)?;
    notices
        .into_iter()
        .chain(commits.shortfall.clone())
        .for_each(|notice| manager.store.add_notice(notice));
    let state = LoopState { commits: Some(commits), ..manager.reread(&state.id)? };
    manager.store.amend(&state)?;
    Ok(state)
}

/// Commits all that a loop has left in its worktree, whatever state that is in.
pub async fn keep_all(root: &Utf8Path, state: &LoopState, message: &str) -> Result<(), String> {
    let objects = Objects::open(root).map_err(|error| error.to_string())?;
    let tree = crate::project::scan(root, &state.spec.tool_settings).await;
    let (change, _) = gather(root, state, &tree, &objects).await;
    if let Some(nested) = change.files.iter().find(|path| root.join(path).is_dir()) {
        return Err(format!("{nested} is a repository of its own"));
    }
    git::commit(root, &git::CommitContents { is_unfinished: true, ..change }, message)
        .await
        .map(drop)
}

/// What to commit, and the files that the loop changed and must leave out.
async fn gather(
    root: &Utf8Path,
    state: &LoopState,
    tree: &Tree,
    objects: &Objects,
) -> (git::CommitContents, Vec<Utf8PathBuf>) {
    let (changed, untracked) = tokio::join!(git::changed_files(root), git::untracked_files(root));
    let mut changed = changed.unwrap_or_default();
    // Caches, logs and build output that the project does not ignore, unless it commits such
    // things.
    let mut is_committed_in = BTreeMap::new();
    for path in untracked.iter().flatten().filter(|path| !tree.files.contains_key(*path)) {
        let dir = path.parent().filter(|_| !project::is_junk(path));
        if let Some(dir) = dir.filter(|dir| !is_committed_in.contains_key(dir)) {
            is_committed_in.insert(dir, git::tracks(root, dir.as_str()).await);
        }
        if dir.is_none_or(|dir| !is_committed_in[dir]) {
            changed.remove(path);
        }
    }
    let commits = state.commits.clone().unwrap_or_default();
    changed.retain(|path| !path.ancestors().any(|above| commits.ignored.contains(above)));
    let gone = commits.user_changes.iter().filter(|(path, _)| !root.join(path).exists());
    let gone: Vec<Vec<u8>> = gone.filter_map(|(_, hash)| objects.get((*hash)?).ok()).collect();
    let is_renamed = |path: &Utf8Path| {
        let is_like = |old: &Vec<u8>| {
            let new = content(root, path).unwrap_or_default();
            similar::TextDiff::from_lines(text::decode(old), text::decode(&new)).ratio() >= 0.5
        };
        !gone.is_empty()
            && untracked.iter().flatten().any(|new| new == path)
            && gone.iter().any(is_like)
    };
    let mut change = git::CommitContents::default();
    let mut left_out = Vec::new();
    for path in changed {
        match commits.user_changes.get(&path) {
            _ if state.progress.user_edits.contains(&path) || is_renamed(&path) => {
                left_out.push(path)
            }
            None => change.files.push(path),
            Some(None) => {
                left_out.extend(state.progress.files_modified.contains(&path).then_some(path))
            }
            Some(Some(before)) => {
                let after = content(root, &path);
                if after.as_ref().map(Hash::of) == Some(*before) {
                    continue;
                }
                let blended = match objects.get(*before).ok().zip(after) {
                    Some((before, after)) => git::blend(root, &path, &before, &after).await,
                    None => None,
                };
                match blended {
                    Some(content) => change.blended.push((path, content)),
                    None => left_out.push(path),
                }
            }
        }
    }
    (change, left_out)
}
