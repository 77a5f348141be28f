//! `--commit`: each green step becomes a commit that holds the loop's work and none of the user's.

use camino::{Utf8Path, Utf8PathBuf};

use super::lifecycle::Desk;
use super::{EngineError, Site};
use crate::loops::{Commits, LoopState, Round};
use crate::model::{Hash, Tree};
use crate::store::Objects;
use crate::sys::{fs, git};
use crate::{render, text};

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
    let (mut commits, objects) = (Commits::default(), Objects::open(root)?);
    commits.theirs.extend(staged.into_iter().chain(untracked).flatten().map(|path| (path, None)));
    for path in changed {
        let stored = || objects.put(&content(root, &path)?).ok();
        commits.theirs.entry(path.clone()).or_insert_with(stored);
    }
    Ok(commits)
}

fn content(root: &Utf8Path, path: &Utf8Path) -> Option<Vec<u8>> {
    let file = root.join(path);
    fs::Stamp::of_file(&file)
        .filter(|stamp| stamp.size <= fs::MAX_READ_BYTES && !file.is_symlink())?;
    std::fs::read(file).ok()
}

/// A commit that fails is reported, and its changes go into the next.
pub async fn step<'a>(
    site: &'a Site,
    state: LoopState,
    tree: &Tree,
    round: &Round,
    title: Option<String>,
) -> Result<(Desk<'a>, LoopState), EngineError> {
    let (root, objects) = (&site.root, Objects::open(&site.root)?);
    let mut commits = state.commits.clone().unwrap_or_default();
    let (change, left_out) = gather(root, &state, tree, &objects).await;
    let message = render::commit_message(&state, round, title.as_deref());
    let mut notices = Vec::new();
    match git::commit(root, &change, &message).await {
        Ok(made) => {
            for (path, _) in &change.blended {
                let now = content(root, path).map(|content| objects.put(&content)).transpose()?;
                commits.theirs.insert(path.clone(), now);
            }
            notices.extend(made.iter().map(|commit| format!("Committed {commit:.8}.")));
            commits.made.extend(made);
        }
        Err(why) => notices.push(format!("This step was not committed. git said:\n{why}")),
    }
    notices.extend((!left_out.is_empty()).then(|| {
        format!(
            "Not committed, since the loop's changes cannot be told from yours: {}.",
            text::list(left_out, 5)
        )
    }));
    let mut desk = Desk::open(site)?;
    notices.into_iter().for_each(|notice| desk.ledger.tell(notice));
    let state = LoopState { commits: Some(commits), ..desk.reread(&state.id)? };
    desk.ledger.amend(&state)?;
    Ok((desk, state))
}

/// What to commit, and the files that the loop changed and must leave out.
async fn gather(
    root: &Utf8Path,
    state: &LoopState,
    tree: &Tree,
    objects: &Objects,
) -> (git::Change, Vec<Utf8PathBuf>) {
    let (changed, untracked) = tokio::join!(git::changed_files(root), git::untracked_files(root));
    let mut changed = changed.unwrap_or_default();
    // Caches and logs that the project does not ignore.
    for path in untracked.iter().flatten().filter(|path| !tree.files.contains_key(*path)) {
        changed.remove(path);
    }
    let (mut change, mut left_out) = (git::Change::default(), Vec::new());
    for path in changed {
        match state.commits.as_ref().and_then(|commits| commits.theirs.get(&path)) {
            None => change.files.push(path),
            Some(None) => left_out.extend(state.files_modified.contains(&path).then_some(path)),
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
