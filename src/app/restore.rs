//! Puts a loop's files back as they were at a checkpoint.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::loops::{CheckpointRecord, LoopState};
use crate::model::{Error, Tree};
use crate::project::{self, Context};
use crate::runtime::{LoopManager, checkpoint, worktree};
use crate::store::{Checkpoint, Difference, Objects, ProtectedWork, Saved, Transaction};
use crate::sys::{self};
use crate::text;

pub struct Restored {
    pub root: Utf8PathBuf,
    pub files: Vec<Utf8PathBuf>,
    pub removed: Vec<Utf8PathBuf>,
    /// The name of the checkpoint that holds what was there before.
    pub saved_as: String,
    /// Files that no checkpoint holds, and that were left alone.
    pub unsaved: Vec<Utf8PathBuf>,
}

/// Git's index, branch and stash are not touched, nor is any file that git ignores, unless it has
/// been deleted. With `paths`, only what is at or below those is put back.
pub async fn restore(
    cx: &Context,
    state: &LoopState,
    name: &str,
    paths: &[Utf8PathBuf],
) -> Result<Restored, Error> {
    let records = LoopManager::with(cx, |manager| manager.store.checkpoint_records(&state.id))?;
    let Some(wanted) = records.iter().find(|record| record.name == name) else {
        let names = text::list(records.iter().map(|record| &record.name), 30);
        return Err(Error::not_found(
            format!("loop {} has no checkpoint {name}", state.id),
            format!("It has: {names}"),
        ));
    };
    let cx = &worktree::enter(cx, state).await?;
    let tree = project::scan_afresh(cx, &state.spec.tool_settings).await;
    LoopManager::with(cx, |manager| {
        let state = manager.reread(&state.id)?;
        check_no_agent_at_work(manager, &state)?;
        replace_files(manager, state, &tree, wanted, paths)
    })
}

fn check_no_agent_at_work(manager: &LoopManager, state: &LoopState) -> Result<(), Error> {
    let Some(busy) =
        manager.store.live().iter().find(|other| other.is_driven() && other.shares_tree(state))
    else {
        return Ok(());
    };
    let remedy = if busy.is_active() {
        "Pause or cancel it first"
    } else {
        "Wait for its turn to end, or cancel it"
    };
    Err(Error::busy(format!("the agent of loop {} is at work on these files", busy.id), remedy))
}

fn replace_files(
    manager: &mut LoopManager,
    mut state: LoopState,
    tree: &Tree,
    record: &CheckpointRecord,
    paths: &[Utf8PathBuf],
) -> Result<Restored, Error> {
    let root = &tree.root;
    let mut transaction = Transaction::require(root)?;
    let objects = Objects::open(root)?;
    let records = manager.store.checkpoint_records(&state.id)?;
    let saved_as = format!(
        "saved-{}",
        records.iter().filter(|known| known.name.starts_with("saved")).count() + 1
    );
    let (saved, present) = checkpoint::take(
        &saved_as,
        &format!("the files before `restore {}`", record.name),
        &state,
        tree,
    )?;
    let wanted = Checkpoint::load(&objects, record.checkpoint)?;
    let mut since = wanted.changes_to(&present, &objects)?;
    checkpoint::drop_formerly_ignored(root, &mut since, record.at);
    let mut changes: Vec<_> = since.into_iter().map(Difference::reversed).collect();
    let mut protected = manager.store.protected_work(&state.id)?;
    let mut unlisted = Vec::new();
    if state.spec.worktree.is_none()
        && let Some(work) = protected.iter().find(|work| work.checkpoint == record.name)
    {
        unlisted = unlisted_changes(root, work, paths, &transaction)?;
    }
    changes.extend(unlisted.iter().cloned());
    unlisted.retain(|change| change.before.is_some());
    if !unlisted.is_empty() {
        let overwritten = unlisted.into_iter().map(Difference::reversed).collect();
        protected.push(ProtectedWork {
            checkpoint: saved_as.clone(),
            unlisted: overwritten,
            ..ProtectedWork::default()
        });
        manager.store.save_protected_work(&state.id, protected.clone())?;
    }
    if !paths.is_empty() {
        check_known(paths, &wanted.files(&objects)?, &changes, record)?;
        changes.retain(|change| paths.iter().any(|path| change.path.starts_with(path)));
    }
    manager.store.add_checkpoint_record(&state.id, &saved)?;
    transaction.replace(&changes)?;

    // Going back on purpose does not count toward a stall.
    state.progress.fingerprints.clear();
    if paths.is_empty() {
        rewind(&mut state, record);
        // The person has given up the work of the later tasks.
        let is_later =
            |name: &str| records.iter().any(|known| known.name == name && known.at > record.at);
        protected.retain(|work| work.is_undo() || !is_later(&work.checkpoint));
        manager.store.save_protected_work(&state.id, protected)?;
    }
    manager.store.amend(&state)?;

    let mut restored = Restored {
        root: root.clone(),
        files: Vec::new(),
        removed: Vec::new(),
        saved_as,
        unsaved: present.unsaved.union(&wanted.unsaved).cloned().collect(),
    };
    for change in changes {
        match change.after {
            Some(_) => restored.files.push(change.path),
            None => restored.removed.push(change.path),
        }
    }
    Ok(restored)
}

/// A file that no checkpoint lists comes back if it is missing, is tracked by git, or is named.
fn unlisted_changes(
    root: &Utf8Path,
    work: &ProtectedWork,
    paths: &[Utf8PathBuf],
    transaction: &Transaction,
) -> Result<Vec<Difference>, Error> {
    let mut changes = Vec::new();
    for file in &work.unlisted {
        let is_missing = root.join(&file.path).symlink_metadata().is_err();
        let is_wanted = if paths.is_empty() {
            is_missing || file.before.is_some()
        } else {
            paths.iter().any(|path| file.path.starts_with(path))
        };
        if is_wanted {
            changes.push(Difference { before: transaction.on_disk(&file.path)?, ..file.clone() });
        }
    }
    Ok(changes)
}

/// The tests of a plan's later tasks are gone from the files, so they leave the baseline too.
fn rewind(state: &mut LoopState, record: &CheckpointRecord) {
    if let Some(baseline) = record.baseline
        && state.review.baseline != Some(baseline)
    {
        state.review.move_baseline(baseline, None);
    }
    if let Some(plan) = &mut state.plan
        && plan.task_start.is_some()
    {
        plan.task_start = Some((record.checkpoint, sys::now()));
    }
}

fn check_known(
    paths: &[Utf8PathBuf],
    files: &BTreeMap<Utf8PathBuf, Saved>,
    changes: &[Difference],
    record: &CheckpointRecord,
) -> Result<(), Error> {
    for path in paths {
        let mut known = files.keys().chain(changes.iter().map(|change| &change.path));
        if !known.any(|file| file.starts_with(path)) {
            return Err(Error::not_found(
                format!("checkpoint {} has no {path}", record.name),
                "Check the path, or name another checkpoint",
            ));
        }
    }
    Ok(())
}
