//! Puts a loop's files back as they were at a checkpoint.

use camino::Utf8PathBuf;

use crate::loops::{CheckpointRecord, LoopState};
use crate::model::{Error, Tree};
use crate::project::{self, Context};
use crate::runtime::{LoopManager, checkpoint, worktree};
use crate::store::{Checkpoint, Objects, Transaction};
use crate::sys::{self, fs};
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

/// Git's index, branch and stash are not touched, nor is any file that git ignores.
pub async fn restore(cx: &Context, state: &LoopState, name: &str) -> Result<Restored, Error> {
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
        replace_files(manager, state, &tree, wanted)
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
    let mut changes = present.changes_to(&wanted, &objects)?;
    // A file that is older than the checkpoint and missing from it was ignored by git then. It is
    // not the loop's work, so it is not removed.
    changes.retain(|change| {
        change.after.is_some() || !fs::is_older(&root.join(&change.path), record.at)
    });
    manager.store.add_checkpoint_record(&state.id, &saved)?;
    transaction.replace(&changes)?;

    // Going back on purpose does not count toward a stall.
    state.progress.fingerprints.clear();
    // The tests of a plan's later tasks are gone from the files, so they leave the baseline too.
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
