//! A loop's past: its checkpoints, going back to one, and what it remembers.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::manager::LoopManager;
use super::{EngineError, Site};
use crate::loops::{CheckpointRecord, LoopState, RememberedChange};
use crate::model::{Hash, Progress, Status, Tree, Verdict};
use crate::store::{Checkpoint, LoopStore, Objects, Transaction};
use crate::sys::{self, fs};
use crate::{fix, project, text};

const DIFF_CHARACTERS: usize = 600;

pub fn checkpoint_record(
    name: String,
    figures: String,
    state: &LoopState,
    tree: &Tree,
) -> Result<(CheckpointRecord, Checkpoint), EngineError> {
    let objects = Objects::open(&tree.root)?;
    let checkpoint = Checkpoint::take(&objects, tree)?;
    let at = sys::now();
    let baseline = state.review.baseline;
    Ok((
        CheckpointRecord { name, at, checkpoint: checkpoint.store(&objects)?, baseline, figures },
        checkpoint,
    ))
}

/// Takes a round into memory, and returns what memory has to say about its failures. `listing` is
/// the stored one of `tree`.
pub fn remember(
    store: &mut LoopStore,
    state: &LoopState,
    verdict: &Verdict,
    tree: &Tree,
    listing: Hash,
) -> Result<Vec<String>, EngineError> {
    let objects = Objects::open(&tree.root)?;
    let mut earlier = BTreeMap::new();
    let since = |hash: Hash, first: Option<&Utf8Path>| {
        let (before, files) = earlier.entry(hash).or_insert_with(|| {
            let before = objects.listing(hash).unwrap_or_else(|_| tree.clone());
            let changed = tree.changes_since(&before).map(|(path, ..)| path.to_owned());
            let files: Vec<Utf8PathBuf> =
                changed.filter(|path| !tree.unlisted.contains_key(path)).take(20).collect();
            (before, files)
        });
        let mut files = files.clone();
        files.sort_by_key(|path| {
            (Some(path.as_path()) != first, tree.role(path).is_some_and(|role| !role.is_work()))
        });
        let text = |tree: &Tree, path| {
            let bytes = objects.content(tree, path);
            bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default()
        };
        // A data file may hold a secret, and is only named.
        let shown = files.iter().filter(|path| {
            tree.role(path).is_none_or(|role| role.is_work())
                && before.role(path).is_none_or(|role| role.is_work())
        });
        let diff: String = shown
            .take(2)
            .map(|path| fix::diff(path, &text(before, path), &text(tree, path)))
            .collect();
        RememberedChange {
            iteration: state.progress.iteration,
            diff: text::plain(&text::clip(
                &sys::env::secrets().mask(diff.trim_end()),
                DIFF_CHARACTERS,
            )),
            files,
        }
    };
    Ok(store.remember(&state.id, |memory, lessons| {
        memory.observe(verdict, listing, since);
        if verdict.status() == Status::Pass && verdict.excused.is_empty() {
            memory.teach(lessons, &state.id);
        }
        memory.hints(lessons)
    })?)
}

pub struct Restored {
    pub root: Utf8PathBuf,
    pub files: Vec<Utf8PathBuf>,
    pub removed: Vec<Utf8PathBuf>,
    /// The name of the checkpoint that holds what was there.
    pub saved_as: String,
    pub unsaved: Vec<Utf8PathBuf>,
}

/// Git's index, branch and stash are not touched, nor is any file that git ignores.
pub async fn restore(
    site: &Site,
    state: &LoopState,
    name: &str,
    progress: Progress<'_>,
) -> Result<Restored, EngineError> {
    let known = LoopManager::open(site)?.store.checkpoint_records(&state.id)?;
    let Some(target) = known.iter().find(|checkpoint_record| checkpoint_record.name == name) else {
        let names = text::list(known.iter().map(|checkpoint_record| &checkpoint_record.name), 30);
        let names = if names.is_empty() { "none".into() } else { names };
        return Err(EngineError::Usage(format!(
            "loop {} has no checkpoint {name}. It has: {names}",
            state.id
        )));
    };
    let site = super::worktree::enter(site, state, progress).await?;
    let mut manager = LoopManager::open(&site)?;
    let (mut state, known) =
        (manager.reread(&state.id)?, manager.store.checkpoint_records(&state.id)?);
    if let Some(busy) =
        manager.store.live().iter().find(|other| other.is_driven() && other.shares_tree(&state))
    {
        let remedy = if busy.is_active() {
            "Pause or cancel it first"
        } else {
            "Wait for its turn to end, or cancel it"
        };
        return Err(EngineError::Usage(format!(
            "the agent of loop {} is at work on these files. {remedy}",
            busy.id
        )));
    }
    let mut transaction = Transaction::begin(&site.root)?.ok_or_else(EngineError::busy)?;
    let objects = Objects::open(&site.root)?;
    let tree = project::scan(&site.root, &state.spec.tool_settings).await;
    let saved_as = format!(
        "saved-{}",
        known
            .iter()
            .filter(|checkpoint_record| checkpoint_record.name.starts_with("saved"))
            .count()
            + 1
    );
    let (saved, present) = checkpoint_record(
        saved_as.clone(),
        format!("the files before `restore {name}`"),
        &state,
        &tree,
    )?;
    let wanted = Checkpoint::load(&objects, target.checkpoint)?;
    let mut changes = present.changes_to(&wanted, &objects)?;
    // A file that was there, and is not in the checkpoint, was ignored then.
    changes.retain(|change| {
        change.after.is_some() || !fs::is_older(&site.root.join(&change.path), target.at)
    });
    manager.store.add_checkpoint_record(&state.id, &saved)?;
    transaction.replace(&changes)?;
    // Going back on purpose is no cycle, and undoes the tasks of a plan with their tests.
    state.progress.fingerprints.clear();
    if let Some(baseline) =
        target.baseline.filter(|baseline| state.review.baseline != Some(*baseline))
    {
        state.review.move_baseline(baseline, None);
    }
    state.plan.iter_mut().for_each(|plan| {
        plan.task_start = plan.task_start.and(Some((target.checkpoint, sys::now())))
    });
    manager.store.amend(&state)?;
    let unsaved = present.unsaved.union(&wanted.unsaved).cloned().collect();
    let (files, removed): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|change| change.after.is_some());
    let [files, removed] =
        [files, removed].map(|changes| changes.into_iter().map(|change| change.path).collect());
    Ok(Restored { root: site.root.clone(), files, removed, saved_as, unsaved })
}

/// Gives a new checkout the work that the loop had.
pub async fn refill(site: &Site, state: &LoopState) -> Result<(), EngineError> {
    let Some(last) = LoopStore::open(&site.root)?
        .checkpoint_records(&state.id)?
        .into_iter()
        .rfind(|point| point.name.parse::<u32>().is_ok())
    else {
        return Ok(());
    };
    let objects = Objects::open(&site.root)?;
    let tree = project::scan(&site.root, &state.spec.tool_settings).await;
    let changes = Checkpoint::take(&objects, &tree)?
        .changes_to(&Checkpoint::load(&objects, last.checkpoint)?, &objects)?;
    Ok(Transaction::begin(&site.root)?.ok_or_else(EngineError::busy)?.replace(&changes)?)
}
