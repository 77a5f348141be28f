//! What a step's commit is to hold: all of the loop's work, and none of the user's.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::loops::LoopState;
use crate::model::{Hash, Tree};
use crate::project::{self, Context};
use crate::store::Objects;
use crate::sys::fs;
use crate::sys::git::CommitContents;
use crate::text;

/// How alike a new file must be to a removed one to count as its new name.
const RENAME_SIMILARITY: f32 = 0.5;

#[derive(Default)]
pub struct Choice {
    pub contents: CommitContents,
    /// The files in which the loop's changes cannot be told from the user's.
    pub entangled: Vec<Utf8PathBuf>,
    /// The files whose changes are the user's alone.
    pub users: Vec<Utf8PathBuf>,
    /// Repositories that the agent made, which a commit cannot hold.
    pub repositories: Vec<Utf8PathBuf>,
}

pub async fn choose(cx: &Context, state: &LoopState, tree: &Tree, objects: &Objects) -> Choice {
    let git = cx.git();
    let commits = state.commits.clone().unwrap_or_default();
    let (changed, untracked) = tokio::join!(git.changed_files(), git.untracked_files());
    let mut changed = changed.unwrap_or_default();
    let untracked: BTreeSet<_> = untracked.into_iter().flatten().collect();
    for path in run_output(cx, tree, &untracked).await {
        changed.remove(path);
    }
    changed.retain(|path| !path.ancestors().any(|above| commits.ignored.contains(above)));

    // If the agent renamed a file that held the user's changes, the new file holds them too.
    let removed = commits.user_changes.iter().filter(|(path, _)| !cx.root.join(path).exists());
    let at_start =
        |path: &Utf8Path| objects.content(&objects.listing(state.progress.start_tree?).ok()?, path);
    let users_text = |(path, hash): (&Utf8PathBuf, &Option<Hash>)| {
        hash.map_or_else(|| at_start(path), |hash| objects.get(hash).ok())
    };
    let removed: Vec<Vec<u8>> =
        removed.filter_map(users_text).filter(|text| !text.is_empty()).collect();
    let is_renamed = |path: &Utf8PathBuf| {
        untracked.contains(path)
            && removed.iter().any(|old| is_similar(old, &content(cx, path).unwrap_or_default()))
    };

    let not_agents = state.ignored_files();
    let mut choice = Choice::default();
    for path in git.overlooked_files().await {
        if state.progress.files_modified.contains(&path)
            && git.committed_content(&path).await != content(cx, &path)
        {
            choice.entangled.push(path);
        }
    }
    for path in changed {
        let is_touched =
            state.progress.files_modified.contains(&path) && !not_agents.contains(&path);
        let users_version = path.ancestors().find_map(|above| commits.user_changes.get(above));
        match users_version {
            None if path.as_str().ends_with('/') => choice.repositories.push(path),
            None if is_renamed(&path) => choice.entangled.push(path),
            None => choice.contents.files.push(path),
            Some(None) if is_touched => choice.entangled.push(path),
            Some(None) => choice.users.push(path),
            Some(Some(before)) => {
                let after = content(cx, &path);
                if after.as_ref().map(Hash::of) == Some(*before) {
                    choice.users.push(path);
                } else if let (Ok(before), Some(after)) = (objects.get(*before), after)
                    && let Some(blended) = git.blend(&path, &before, &after).await
                {
                    choice.contents.blended.push((path, blended));
                } else if not_agents.contains(&path) {
                    choice.users.push(path);
                } else {
                    choice.entangled.push(path);
                }
            }
        }
    }
    choice
}

/// The caches, logs and build output that git does not ignore. A file is not counted as build
/// output if the project commits other files in its folder.
async fn run_output<'a>(
    cx: &Context,
    tree: &Tree,
    untracked: &'a BTreeSet<Utf8PathBuf>,
) -> Vec<&'a Utf8PathBuf> {
    let roles = project::Roles::new(&[], &Default::default());
    let mut is_tracked_dir = BTreeMap::new();
    let mut output = Vec::new();
    for path in untracked.iter().filter(|path| !tree.files.contains_key(*path)) {
        let Some(dir) = path.parent() else { continue };
        if project::is_junk(path) {
            output.push(path);
            continue;
        }
        // A tree also leaves out a link to a folder, and a file whose name is not UTF-8.
        if !cx.root.join(path).is_file()
            && roles.of(path).is_some()
            && !project::is_disposable(cx.root.as_ref(), path.as_ref())
        {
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
pub fn content(cx: &Context, path: &Utf8Path) -> Option<Vec<u8>> {
    let file = cx.root.join(path);
    if !file.is_file() || file.is_symlink() {
        return None;
    }
    fs::read(&file).ok()
}
