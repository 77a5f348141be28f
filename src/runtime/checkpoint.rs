//! A loop's past: the checkpoints of its files, and its memory of what cleared each failure.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;

use crate::loops::{CheckpointRecord, LoopState, RememberedChange, Round};
use crate::model::{Error, Hash, Status, Tree};
use crate::project::{self, Context};
use crate::store::{Checkpoint, Difference, LoopStore, Objects, Transaction};
use crate::sys::{
    fs, secrets, {self},
};
use crate::text;

/// How much of a diff is remembered, and how many of its files.
const DIFF_CHARACTERS: usize = 600;
const FILES_NAMED: usize = 20;
const FILES_SHOWN: usize = 2;

/// Stores the files of `tree`, and returns a record of them that is not saved yet.
pub fn take(
    name: &str,
    figures: &str,
    state: &LoopState,
    tree: &Tree,
) -> Result<(CheckpointRecord, Checkpoint), Error> {
    let objects = Objects::open(&tree.root)?;
    let checkpoint = Checkpoint::take(&objects, tree)?;
    let record = CheckpointRecord {
        name: name.to_owned(),
        at: sys::now(),
        checkpoint: checkpoint.store(&objects)?,
        baseline: state.review.baseline,
        figures: figures.to_owned(),
    };
    Ok((record, checkpoint))
}

/// Records checkpoint 0, which is from before anything was fixed. Returns its listing.
pub fn record_start(cx: &Context, state: &LoopState, tree: &Tree) -> Result<Hash, Error> {
    let (record, checkpoint) = take("0", "the files before the loop", state, tree)?;
    let store = LoopStore::open(&cx.root)?;
    // A first round that was killed may have left a fix in the files, so its checkpoint is kept.
    if store.checkpoint_records(&state.id)?.is_empty() {
        store.add_checkpoint_record(&state.id, &record)?;
    }
    Ok(checkpoint.tree)
}

/// Puts the files of the loop's last iteration into a checkout that has just been made again.
pub async fn restore_latest(cx: &Context, state: &LoopState) -> Result<(), Error> {
    let Some(latest) = LoopStore::open(&cx.root)?.last_iteration_checkpoint(&state.id)? else {
        return Ok(());
    };
    let objects = Objects::open(&cx.root)?;
    let tree = project::scan_afresh(cx, &state.spec.tool_settings).await;
    let wanted = Checkpoint::load(&objects, latest.checkpoint)?;
    let changes = Checkpoint::take(&objects, &tree)?.changes_to(&wanted, &objects)?;
    Transaction::require(&cx.root)?.replace(&changes)
}

/// A file that git ignored at the time of a checkpoint looks new afterwards, although it is older.
/// This takes such files out of the changes since then. A file in a folder that was renamed is as
/// old, and is told by its content.
pub fn drop_formerly_ignored(root: &Utf8Path, changes: &mut Vec<Difference>, since: Timestamp) {
    let removed = changes.iter().filter(|change| change.after.is_none());
    let removed: BTreeSet<Hash> = removed.filter_map(|change| Some(change.before?.hash)).collect();
    changes.retain(|change| match (change.before, change.after) {
        (None, Some(added)) => {
            removed.contains(&added.hash) || !fs::is_older(&root.join(&change.path), since)
        }
        _ => true,
    });
}

/// Adds a round to the loop's memory, and returns what memory knows about the round's failures.
pub fn remember(
    cx: &Context,
    store: &mut LoopStore,
    loop_id: &str,
    round: &Round,
) -> Result<Vec<String>, Error> {
    let objects = Objects::open(&cx.root)?;
    let change_since = |earlier: Hash, first: Option<&Utf8Path>| {
        let (before, after) = objects.where_different(earlier, round.tree).unwrap_or_default();
        let (files, diff) = describe_change(&objects, &before, &after, first);
        RememberedChange { iteration: round.iterations_done(), files, diff }
    };
    let verdict = &round.verdict;
    store.remember(loop_id, |memory, lessons| {
        memory.observe(verdict, round.tree, change_since);
        if verdict.status() == Status::Pass && verdict.excused.is_empty() {
            memory.teach(lessons, loop_id);
        }
        memory.hints(lessons, round.iterations_done())
    })
}

/// Returns the changed files and the start of their diff, with the file `first` ahead of the rest.
fn describe_change(
    objects: &Objects,
    before: &Tree,
    after: &Tree,
    first: Option<&Utf8Path>,
) -> (Vec<Utf8PathBuf>, String) {
    let is_data = |path: &Utf8Path| {
        [before, after].iter().any(|tree| tree.role(path).is_some_and(|role| !role.is_work()))
    };
    let mut files = after.changed_files(before);
    files.truncate(FILES_NAMED);
    files.sort_by_key(|path| (Some(path.as_path()) != first, is_data(path)));

    let text_in = |tree: &Tree, path: &Utf8Path| {
        String::from_utf8(objects.content(tree, path).unwrap_or_default()).unwrap_or_default()
    };
    let mut diff = String::new();
    // A data file may hold a secret, so it is only named.
    for path in files.iter().filter(|path| !is_data(path)).take(FILES_SHOWN) {
        diff += &text::diff(path, &text_in(before, path), &text_in(after, path));
    }
    let masked = secrets::known().mask(diff.trim_end());
    (files, text::plain(&text::clip(&masked, DIFF_CHARACTERS)))
}
