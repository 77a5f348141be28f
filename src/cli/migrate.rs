//! `migrate` and `rebuild-registry`.

use serde_json::json;

use super::console::Console;
use crate::args::MigrateArgs;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::Audience;
use crate::runtime::{LoopManager, MOST_LOOPS, import};
use crate::store::LoopStore;
use crate::store::migration::{Migration, MigrationStage};
use crate::text;

pub fn migrate(cx: &Context, console: &Console, args: &MigrateArgs) -> Result<Exit, Error> {
    let cx = &cx.main();
    let is_idle = |migration: &Migration| migration.entries.is_empty();
    let before = Migration::read(&cx.root)?;
    let mut lines = Vec::new();
    if args.rollback && !is_idle(&before) {
        lines.extend(import::roll_back(cx, &mut LoopStore::open(&cx.root)?)?.into_iter().map(Ok));
    } else if args.rollback {
        lines.push(Ok("Nothing has been brought in, so there is nothing to roll back.".into()));
    } else if args.dry_run || args.status {
        lines = preview(cx, &before, args.status)?;
    } else if !is_idle(&before) || !import::candidates(&cx.root, &before)?.is_empty() {
        cx.settings()?;
        let mut store = LoopStore::open(&cx.root)?;
        if Migration::read(&cx.root)?.stage == MigrationStage::RollingBack {
            import::roll_back(cx, &mut store)?;
        }
        let found = import::candidates(&cx.root, &Migration::read(&cx.root)?)?;
        lines = import::bring_in(cx, &mut store, found)?;
        lines.extend((store.live().len() >= MOST_LOOPS).then(|| {
            Ok(format!(
                "{} loops are unfinished. Cancel some before you start another, or use --force.",
                store.live().len()
            ))
        }));
        lines.extend(
            (before.stage == MigrationStage::Migrating)
                .then(|| Ok("Finished the interrupted migration.".into())),
        );
    }
    if lines.is_empty() {
        lines.push(Ok(
            "There is no loop of aiwg's or of the ralph-loop plugin's to bring in.".into()
        ));
    }
    let said: Vec<_> = lines.iter().flatten().collect();
    let refused: Vec<_> = lines.iter().filter_map(|line| line.as_ref().err()).collect();
    refused.iter().for_each(|why| console.note(&format!("error: {why}")));
    let after = Migration::read(&cx.root)?;
    console.report(
        Audience::File,
        |_| said.iter().map(|line| format!("{line}\n")).collect(),
        || json!({"schema": 1, "status": after.stage, "loops": after.entries, "notes": said, "errors": refused}),
    );
    Ok(if refused.is_empty() { Exit::Complete } else { Exit::Usage })
}

fn preview(
    cx: &Context,
    migration: &Migration,
    with_past: bool,
) -> Result<Vec<Result<String, String>>, Error> {
    let stage = match migration.stage {
        MigrationStage::NotStarted => "not started",
        MigrationStage::Migrating | MigrationStage::RollingBack => {
            "interrupted; the next command finishes it"
        }
        MigrationStage::Complete if !import::candidates(&cx.root, migration)?.is_empty() => {
            "complete for some loops"
        }
        MigrationStage::Complete => "complete",
        MigrationStage::RolledBack => "rolled back",
    };
    let past = migration
        .entries
        .iter()
        .map(|entry| format!("Loop {} came from {}.", entry.loop_id, entry.source));
    let past = [format!("Migration: {stage}")].into_iter().chain(past);
    let past: Vec<String> = if with_past { past.collect() } else { Vec::new() };
    let to_come = import::candidates(&cx.root, migration)?.into_iter().map(|one| {
        let imported = one.found.map_err(|why| import::refusal(&one.source, &why))?;
        let place = if imported.ended_as.is_some() { "ended" } else { "paused" };
        let iterations = text::count(imported.iteration, "iteration");
        Ok(format!(
            "Would bring in {} as loop {}: {place}, after {iterations}.",
            one.source, one.loop_id
        ))
    });
    Ok(past.into_iter().map(Ok).chain(to_come).collect())
}

/// Opening the loops is what mends the index.
pub fn rebuild_registry(cx: &Context, console: &Console) -> Result<Exit, Error> {
    let counts = LoopManager::with_existing(cx, None, |manager| {
        for state in manager.store.live().to_vec() {
            manager.store.save(&state)?;
        }
        console.notes(&manager.store.take_notices()?);
        Ok((manager.store.live().len(), manager.store.archived()?.len()))
    })?;
    let (live, ended) = counts.unwrap_or_default();
    console.report(
        Audience::File,
        |_| {
            format!(
                "Rebuilt the registry: {}, and {ended} in the archive.\n",
                text::count(live, "active loop")
            )
        },
        || json!({"schema": 1, "active": live, "archived": ended}),
    );
    Ok(Exit::Complete)
}
