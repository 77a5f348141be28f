//! Bringing in the loops of aiwg and of the ralph-loop plugin. Each step can be done twice, so
//! whatever was interrupted is simply run again.

use camino::{Utf8Path, Utf8PathBuf};

use super::options::LoopOptions;
use crate::formats::peer_loops;
use crate::loops::{Ending, LoopState, Phase, Task};
use crate::model::{Error, Hash, Imported};
use crate::project::Context;
use crate::store::legacy::{self, LEGACY_FILE};
use crate::store::migration::{self, Migration, MigrationEntry, MigrationStage};
use crate::store::{self, LoopStore};
use crate::sys::{self, fs};
use crate::text::{self, regex};

const AIWG: &str = ".aiwg/ralph";
const PLUGIN_FILE: &str = ".claude/ralph-loop.local.md";
const HISTORY: [&str; 3] = ["iterations", "checkpoints", "debug-memory"];

/// A loop that has not been brought in.
pub struct Candidate {
    pub loop_id: String,
    pub source: Utf8PathBuf,
    pub found: Result<Imported, String>,
    bytes: Vec<u8>,
}

pub fn has_legacy_loop(root: &Utf8Path) -> bool {
    fs::FileKind::of(&root.join(LEGACY_FILE)).is_some_and(|form| form != fs::FileKind::Link)
}

/// One that came from git is brought in only by `migrate`.
pub fn has_own_legacy_loop(root: &Utf8Path) -> bool {
    has_legacy_loop(root) && !store::is_legacy_file_tracked(root)
}

pub fn candidates(root: &Utf8Path, migration: &Migration) -> Result<Vec<Candidate>, Error> {
    let folders =
        ["loops", "archive"].iter().flat_map(|name| fs::children(&root.join(AIWG).join(name)));
    let states =
        folders.filter_map(|folder| Some(folder.strip_prefix(root).ok()?.join("state.json")));
    let is_new = |source: &Utf8PathBuf| {
        let folder =
            |path: &Utf8Path| path.parent().and_then(Utf8Path::file_name).map(str::to_owned);
        migration.entries.iter().all(|entry| folder(&entry.source) != folder(source))
    };
    // A link at that path is aiwg's own view of a loop in `loops/`.
    let legacy = has_legacy_loop(root).then(|| LEGACY_FILE.into());
    let mut found = Vec::new();
    for source in legacy.into_iter().chain(states.filter(is_new)).chain([PLUGIN_FILE.into()]) {
        let Some(bytes) = fs::if_present(fs_err::read(root.join(&source)))? else { continue };
        let is_known = |entry: &MigrationEntry| {
            entry.source == source
                && std::fs::read(migration::original(root, &entry.loop_id)).ok().as_ref()
                    == Some(&bytes)
        };
        if legacy::shown_in(&bytes)
            .is_none_or(|id| migration.entries.iter().all(|entry| entry.loop_id != id))
            && !migration.entries.iter().any(is_known)
        {
            let imported = read(root, &source, &bytes);
            found.push(Candidate {
                loop_id: name(&source, &bytes, &imported),
                found: imported,
                source,
                bytes,
            });
        }
    }
    Ok(found)
}

fn read(root: &Utf8Path, source: &Utf8Path, bytes: &[u8]) -> Result<Imported, String> {
    let files = fs::children(&root.join(source).with_file_name("iterations"));
    let imported = match source.as_str() {
        PLUGIN_FILE => peer_loops::plugin(&text::decode(bytes)),
        _ => peer_loops::aiwg(
            &text::decode(bytes),
            &files.iter().filter_map(|file| fs::read_text(file).ok()).collect::<Vec<_>>(),
        ),
    };
    let mut imported = imported?;
    if source.starts_with(format!("{AIWG}/archive")) {
        imported.ended_as.get_or_insert("archived".into());
    }
    Ok(Imported { source: source.to_string(), ..imported })
}

fn name(source: &Utf8Path, bytes: &[u8], imported: &Result<Imported, String>) -> String {
    let folder = source.parent().and_then(Utf8Path::file_name).unwrap_or_default();
    match (source.as_str(), imported) {
        (LEGACY_FILE, _) => LoopState::generate_id("default-loop", Hash::of(bytes)),
        (PLUGIN_FILE, Ok(imported)) => LoopState::generate_id(&imported.task, Hash::of(bytes)),
        _ if regex!(r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,89}$").is_match(folder) => folder.into(),
        _ => LoopState::generate_id(folder, Hash::of(folder)),
    }
}

/// What every command does first: it finishes what was interrupted, and brings in a legacy loop.
pub fn on_first_use(cx: &Context, store: &mut LoopStore) -> Result<(), Error> {
    let mut migration = Migration::read(&cx.root)?;
    match migration.stage {
        MigrationStage::RollingBack => return roll_back(cx, store).map(drop),
        MigrationStage::RolledBack => return Ok(()),
        // The next `migrate` says what is wrong with the configuration.
        _ if is_blocked_by_configuration(cx, &migration) => return Ok(()),
        MigrationStage::Migrating => finish(cx, store, &mut migration)?,
        MigrationStage::NotStarted | MigrationStage::Complete => {}
    }
    if has_own_legacy_loop(&cx.root) {
        let mut found = candidates(&cx.root, &migration)?;
        found.retain(|one| {
            one.source == LEGACY_FILE && !migration.refused.contains(&Hash::of(&one.bytes))
        });
        for line in bring_in(cx, store, found)? {
            store.add_notice(line.unwrap_or_else(|refusal| refusal));
        }
    }
    Ok(())
}

fn is_blocked_by_configuration(cx: &Context, migration: &Migration) -> bool {
    (migration.stage == MigrationStage::Migrating || has_legacy_loop(&cx.root))
        && cx.settings().is_err()
}

/// Returns a line about each, which is an error for one that could not be read.
pub fn bring_in(
    cx: &Context,
    store: &mut LoopStore,
    found: Vec<Candidate>,
) -> Result<Vec<Result<String, String>>, Error> {
    let root = &cx.root;
    let mut lines = Vec::new();
    let mut migration = Migration::read(root)?;
    for Candidate { loop_id, source, found, bytes } in found {
        let imported = match found {
            Ok(imported) => imported,
            Err(why) => {
                migration.refused.push(Hash::of(bytes));
                lines.push(Err(refusal(&source, &why)));
                continue;
            }
        };
        let is_free = |id: &str| {
            !store.folder(id).exists() && migration.entries.iter().all(|entry| entry.loop_id != id)
        };
        let loop_id = text::free_name(&loop_id, is_free);
        fs::write_atomic(&migration::original(root, &loop_id), &bytes)?;
        lines.push(Ok(match imported.ended_as {
            Some(_) => format!("Brought {source} into the archive, as loop {loop_id}."),
            None => format!("Brought in {source} as loop {loop_id}, paused. `moai-loop resume --loop-id {loop_id}` goes on with it."),
        }));
        migration.entries.push(MigrationEntry { loop_id, source, is_done: false });
        migration.stage = MigrationStage::Migrating;
    }
    if !lines.is_empty() {
        migration.write(root)?;
    }
    if migration.stage == MigrationStage::Migrating {
        finish(cx, store, &mut migration)?;
    }
    Ok(lines)
}

fn finish(cx: &Context, store: &mut LoopStore, migration: &mut Migration) -> Result<(), Error> {
    let root = &cx.root;
    for MigrationEntry { loop_id, source, .. } in
        migration.entries.iter().filter(|entry| !entry.is_done)
    {
        let original = fs_err::read(migration::original(root, loop_id))?;
        let state = match store.find(loop_id)? {
            Some(state) => state,
            None => {
                let folder = store::dir(root).join("loops").join(loop_id);
                let history: &[&str] = if source == PLUGIN_FILE { &[] } else { &HISTORY };
                for name in history {
                    migration::copy_folder(
                        &root.join(source).with_file_name(name),
                        &folder.join(name).join("imported"),
                    )?;
                }
                state_of(
                    cx,
                    loop_id,
                    read(root, source, &original).map_err(|why| {
                        Error::configuration(
                            format!("{source} {why}"),
                            "Run `moai-loop migrate --rollback`",
                        )
                    })?,
                )?
            }
        };
        if state.ending().is_none() || store.find(loop_id)?.is_none() {
            store.save(&state)?;
        }
        // The plugin's own hook would go on with the loop too.
        if source == PLUGIN_FILE && std::fs::read(root.join(source)).ok() == Some(original) {
            fs_err::remove_file(root.join(source))?;
        }
    }
    migration::copy_folder(
        &root.join(AIWG).join("shared"),
        &store::dir(root).join("shared/imported"),
    )?;
    migration.entries.iter_mut().for_each(|entry| entry.is_done = true);
    migration.stage = MigrationStage::Complete;
    migration.write(root)
}

fn state_of(cx: &Context, id: &str, imported: Imported) -> Result<LoopState, Error> {
    let task = Task {
        prompt: Some(imported.task.clone()),
        promise: imported.promise.clone(),
        is_ungated: false,
    };
    let options = LoopOptions {
        id: Some(id.into()),
        task,
        max_iterations: imported.max_iterations,
        ..LoopOptions::default()
    };
    let mut state = options.new_loop(cx, &cx.settings()?)?;
    state.phase = match &imported.ended_as {
        Some(how) => Phase::Ended(Ending::Imported(how.clone())),
        None => Phase::Paused,
    };
    state.progress.iteration = imported.iteration;
    state.progress.started =
        imported.started.unwrap_or(state.progress.started).min(state.progress.started);
    state.spec.imported = Some(imported);
    Ok(state)
}

/// Puts the originals back. A loop that has moved on since stays readable in the archive.
pub fn roll_back(cx: &Context, store: &mut LoopStore) -> Result<Vec<String>, Error> {
    let root = &cx.root;
    let mut lines = Vec::new();
    let mut migration = Migration::read(root)?;
    if let Some(entry) = migration
        .entries
        .iter()
        .find(|entry| store.get(&entry.loop_id).is_some_and(|state| state.is_driven()))
    {
        return Err(Error::busy(
            format!("loop {} is running", entry.loop_id),
            "Cancel it, then roll back",
        ));
    }
    migration.stage = MigrationStage::RollingBack;
    migration.write(root)?;
    for MigrationEntry { loop_id, source, .. } in migration.entries.iter().rev() {
        if let Some(mut state) = store.get(loop_id).cloned() {
            state.end(Ending::Cancelled("by `moai-loop migrate --rollback`".into()), sys::now());
            store.save(&state)?;
        }
        let file = root.join(source);
        let kept = migration::original(root, loop_id);
        let now = fs::if_present(fs_err::read(&file))?;
        let original = fs_err::read(&kept)?;
        let is_own = now
            .as_ref()
            .is_none_or(|now| *now == original || legacy::shown_in(now).as_ref() == Some(loop_id));
        let is_ours_to_restore = [LEGACY_FILE, PLUGIN_FILE].contains(&source.as_str());
        if is_ours_to_restore && is_own {
            // Another tool may have added to it since.
            let last = now
                .as_ref()
                .filter(|now| **now != original)
                .map(|now| (format!("{kept}.last"), now));
            last.iter().try_for_each(|(path, now)| fs::write_atomic(path.as_str().into(), now))?;
            fs::write_atomic(&file, &original)?;
            fs::sweep_drafts(&file.with_file_name(""));
            lines.push(format!(
                "Restored {source}.{}",
                last.map(|(path, _)| format!(" What it held is in {path}.")).unwrap_or_default()
            ));
        } else if is_ours_to_restore {
            lines.push(format!(
                "Left {source}, which holds another loop now. The original is {kept}."
            ));
        }
        let has_lost_history = HISTORY.iter().any(|name| {
            store.folder(loop_id).join(name).join("imported").exists()
                && !file.with_file_name(name).exists()
        });
        lines.push(match store.find(loop_id)? {
            Some(state) if state.progress.rounds > 0 => {
                format!("Loop {loop_id} had moved on, and stays in the archive.")
            }
            Some(_) if has_lost_history || !file.exists() => {
                format!("Loop {loop_id} stays in the archive, since aiwg's copy is gone.")
            }
            _ => store
                .forget(loop_id)
                .map(|()| format!("Removed loop {loop_id}, which is still in {source}."))?,
        });
    }
    if root.join(AIWG).join("shared").exists() {
        fs::if_present(fs_err::remove_dir_all(store::dir(root).join("shared/imported")))?;
    }
    Migration { stage: MigrationStage::RolledBack, ..Migration::default() }.write(root)?;
    Ok(lines)
}

/// What to say about a state file that could not be read.
pub fn refusal(source: &Utf8Path, why: &str) -> String {
    format!("{source} {why}, so it was not brought in. Repair or remove it.")
}
