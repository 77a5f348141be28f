//! Notices when an agent throws away work that was not its own to lose: what the user had not
//! committed when the loop began, and what an earlier task did.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::loops::{CheckpointRecord, LoopState};
use crate::model::{Error, Hash, Tree};
use crate::project::{self, Context};
use crate::store::{Checkpoint, Difference, LoopStore, Objects, ProtectedWork, Saved};
use crate::sys::fs::{self, FileKind};
use crate::text::{self, regex};

const START: &str = "0";
/// How many changed files have their committed version looked up. For the rest, it counts as empty.
const MOST_LOOKUPS: usize = 200;
const LARGEST_UNLISTED_FILE: u64 = 1 << 20;
const LINES_COMPARED: usize = 50;
const FILES_NAMED: usize = 8;

/// Stores what the user has not committed. It comes before the first measurement, so that nothing
/// which the tests write is taken for the user's.
pub async fn protect_users_work(cx: &Context, state: &LoopState) -> Result<(), Error> {
    if state.spec.worktree.is_some()
        || !LoopStore::open(&cx.root)?.protected_work(&state.id)?.is_empty()
    {
        return Ok(());
    }
    let git = cx.git();
    let objects = Objects::open(&cx.root)?;
    let tree = project::scan(cx, &state.spec.tool_settings).await;
    let mut work = ProtectedWork {
        checkpoint: START.into(),
        listing: objects.snapshot(&tree)?,
        ..ProtectedWork::default()
    };
    let untracked = BTreeSet::from_iter(git.untracked_files().await.unwrap_or_default());
    let mut unlisted = project::unlisted_files(cx, &tree).await;
    let mut committed = BTreeMap::new();
    let mut lookups = 0;
    for path in git.changed_files().await.unwrap_or_default() {
        let mut before = None;
        if !untracked.contains(&path) && lookups < MOST_LOOKUPS {
            lookups += 1;
            before = git
                .committed_content(&path)
                .await
                .map(|content| objects.put(&content))
                .transpose()?;
        }
        match tree.files.get(&path) {
            Some(entry) if objects.has(entry.hash) => work.changes.push(Difference {
                path,
                before: before.map(plain),
                after: Some(plain(entry.hash)),
            }),
            // Git tracks it, although it lies in a folder such as `build`.
            None if before.is_some() => {
                committed.insert(path.clone(), before.map(plain));
                unlisted.push(path);
            }
            _ => {}
        }
    }
    for path in unlisted {
        let file = cx.root.join(&path);
        let is_small =
            fs::Stamp::of(&file).is_some_and(|stamp| stamp.size <= LARGEST_UNLISTED_FILE);
        if let Some(kind) = FileKind::of(&file)
            && is_small
            && let Ok(content) = kind.read(&file)
        {
            let after = Some(Saved { hash: objects.put_quickly(&content)?, kind });
            work.unlisted.push(Difference {
                before: committed.remove(&path).flatten(),
                path,
                after,
            });
        }
    }
    let store = LoopStore::open(&cx.root)?;
    store.save_protected_work(&state.id, vec![work])
}

fn plain(hash: Hash) -> Saved {
    Saved { hash, kind: FileKind::Plain }
}

/// Stores what the task that was just ticked did. `start` is the checkpoint that it began with.
pub fn protect_task(
    cx: &Context,
    store: &LoopStore,
    loop_id: &str,
    start: Hash,
    end: &CheckpointRecord,
) -> Result<(), Error> {
    let objects = Objects::open(&cx.root)?;
    let finished = Checkpoint::load(&objects, end.checkpoint)?;
    let mut changes = Checkpoint::load(&objects, start)?.changes_to(&finished, &objects)?;
    changes.retain(|change| change.after.is_some_and(|saved| saved.kind != FileKind::Link));
    let mut works = store.protected_work(loop_id)?;
    works.retain(|work| work.checkpoint != end.name);
    works.push(ProtectedWork {
        checkpoint: end.name.clone(),
        listing: finished.tree,
        changes,
        unlisted: Vec::new(),
    });
    store.save_protected_work(loop_id, works)
}

/// A sentence for each piece of protected work that is no longer in the files.
pub fn notes(cx: &Context, state: &LoopState, tree: &Tree) -> Result<Vec<String>, Error> {
    let objects = Objects::open(&cx.root)?;
    let ignored = state.ignored_files();
    let works = LoopStore::open(&cx.root)?.protected_work(&state.id)?;
    let mut notes = Vec::new();
    for work in works.into_iter().filter(|work| !work.is_undo()) {
        let is_users = work.checkpoint == START;
        // The user's work stayed behind, in the checkout that the loop has left.
        if is_users && state.spec.worktree.is_some() {
            continue;
        }
        let mut lost = lost_files(&work, tree, &objects);
        lost.retain(|path| !ignored.contains(path));
        if lost.is_empty() {
            continue;
        }
        let whose = if is_users {
            "Work that was uncommitted when the loop began"
        } else {
            "The work of an earlier task"
        };
        let mut words = vec![
            "moai-loop".to_owned(),
            "restore".into(),
            work.checkpoint,
            "--loop-id".into(),
            state.id.clone(),
        ];
        if lost.len() <= FILES_NAMED {
            words.extend(lost.iter().map(|path| format!("./{path}")));
        }
        notes.push(format!(
            "{whose} has been discarded from {}. `{}` brings it back.",
            text::list(&lost, FILES_NAMED),
            text::shell_line(&words)
        ));
    }
    Ok(notes)
}

fn lost_files(work: &ProtectedWork, tree: &Tree, objects: &Objects) -> Vec<Utf8PathBuf> {
    let is_missing = |path: &Utf8Path| tree.root.join(path).symlink_metadata().is_err();
    let lost = work.unlisted.iter().filter(|file| is_unlisted_file_lost(&tree.root, file, objects));
    let mut lost: Vec<_> = lost.map(|file| file.path.clone()).collect();

    let is_altered = |change: &&Difference| match tree.files.get(&change.path) {
        Some(entry) => Some(entry.hash) != change.after.map(|saved| saved.hash),
        None => is_missing(&change.path),
    };
    let altered: Vec<_> = work.changes.iter().filter(is_altered).collect();
    if altered.is_empty() {
        return lost;
    }
    // Work that was moved to another file is not lost.
    let changed = tree.changed_files(&objects.listing(work.listing).unwrap_or_default());
    let hashes: BTreeSet<Hash> =
        changed.iter().filter_map(|path| Some(tree.files.get(path)?.hash)).collect();
    let texts = fs::texts(&tree.root, changed.iter().map(Utf8PathBuf::as_path));
    let everywhere: String = texts.values().map(|text| essence(text)).collect();
    let text_of = |saved| text_of(saved, objects);
    for change in altered {
        if change.after.is_some_and(|saved| hashes.contains(&saved.hash)) {
            continue;
        }
        let present = texts.get(&change.path).map(String::as_str);
        // A later task may well replace a stub that an earlier one made.
        let is_replaced = work.checkpoint != START
            && change.before.is_none()
            && present.is_some_and(|text| !text.is_empty());
        if !is_replaced
            && is_undone(&text_of(change.before), &text_of(change.after), present, &everywhere)
        {
            lost.push(change.path.clone());
        }
    }
    lost
}

/// Tools rewrite most ignored files, so only a person's settings and a tracked file count as overwritten.
fn is_unlisted_file_lost(root: &Utf8Path, file: &Difference, objects: &Objects) -> bool {
    let name = file.path.file_name().unwrap_or_default();
    if root.join(&file.path).symlink_metadata().is_err() {
        return !regex!(r"\.(sw.|tmp|lock|pid)$|~$").is_match(name);
    }
    if file.before.is_none() && !regex!(r"\.env|\.local\b").is_match(name) {
        return false;
    }
    let after = text_of(file.after, objects);
    let present = fs::read_text(&root.join(&file.path)).unwrap_or_default();
    present != after
        && is_undone(&text_of(file.before, objects), &after, Some(&present), &essence(&present))
}

fn text_of(saved: Option<Saved>, objects: &Objects) -> String {
    let content = saved.and_then(|saved| objects.get(saved.hash).ok()).unwrap_or_default();
    text::decode(&content).into_owned()
}

/// Whether the change from `before` to `after` is gone: less than a quarter of the lines that it
/// added are left, even in an edited form. `everywhere` is the essence of all the changed files.
fn is_undone(before: &str, after: &str, present: Option<&str>, everywhere: &str) -> bool {
    const SIMILAR: f32 = 0.6;
    let old_lines: BTreeSet<String> = before.lines().map(essence).collect();
    let new_lines = |text: &str| -> Vec<String> {
        text.lines()
            .map(essence)
            .filter(|line| line.len() > 3 && !old_lines.contains(line))
            .collect()
    };
    let mut added = new_lines(after);
    added.truncate(LINES_COMPARED);
    if added.is_empty() {
        return present.is_none_or(|present| present == before);
    }
    let rewritten = new_lines(present.unwrap_or_default());
    let rewritten: Vec<&str> =
        rewritten.iter().take(10 * LINES_COMPARED).map(String::as_str).collect();
    let is_left = |line: &&String| {
        everywhere.contains(line.as_str())
            || !similar::get_close_matches(line.as_str(), &rewritten, 1, SIMILAR).is_empty()
    };
    added.iter().filter(is_left).count() * 4 < added.len()
}

/// What a formatter would leave alone.
fn essence(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::reverted(Some("start\n"), "", true)]
    #[case::deleted(None, "", true)]
    #[case::reverted_and_edited(Some("start\nsomething else\n"), "", true)]
    #[case::mended(Some("start\ntotal = price * amount\n"), "", false)]
    #[case::reformatted(Some("start\ntotal = (\n  price\n  * amuont\n)\n"), "", false)]
    #[case::moved(Some("start\n"), "total = price * amuont", false)]
    fn work_is_lost_only_if_no_form_of_it_is_left(
        #[case] present: Option<&str>,
        #[case] elsewhere: &str,
        #[case] expected: bool,
    ) {
        let everywhere = essence(present.unwrap_or_default()) + &essence(elsewhere);
        assert_eq!(
            is_undone("start\n", "start\ntotal = price * amuont\n", present, &everywhere),
            expected
        );
    }
}
