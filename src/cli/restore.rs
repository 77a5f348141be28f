//! The `restore` command.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::console::Console;
use crate::app::{self, Restored};
use crate::args::WhichLoop;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::runtime::LoopManager;
use crate::text;

pub async fn restore(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    name: Option<String>,
    paths: &[Utf8PathBuf],
    dir: &Utf8Path,
) -> Result<Exit, Error> {
    let id = which.loop_id.as_deref();
    let found = LoopManager::with_existing(cx, id, |manager| {
        console.notes(&manager.store.take_notices()?);
        let Some(state) = manager.latest(id)? else { return Ok(None) };
        let records = manager.store.checkpoint_records(&state.id)?;
        Ok(Some((state, records)))
    })?;
    const REMEDY: &str = "Each round of `moai-loop run` takes one";
    let Some((state, checkpoint_records)) = found.flatten() else {
        return Err(Error::not_found("no loop has run here, so there is no checkpoint", REMEDY));
    };
    if checkpoint_records.is_empty() {
        return Err(Error::not_found(
            format!("loop {} has had no round here, so it has no checkpoint", state.id),
            REMEDY,
        ));
    }
    let Some(name) = name else {
        let rows = checkpoint_records.iter().map(|point| {
            vec![
                point.name.clone(),
                point.at.strftime("%F %T UTC").to_string(),
                point.figures.clone(),
            ]
        });
        let listed = checkpoint_records
            .iter()
            .map(|point| json!({"name": point.name, "at": point.at, "figures": point.figures}));
        console.report(
            Audience::File,
            |audience| render::table(&["CHECKPOINT", "TAKEN", "MEASURED"], rows.collect(), audience),
            || json!({"schema": 1, "loop": {"id": state.id}, "checkpoints": listed.collect::<Vec<_>>()}),
        );
        return Ok(Exit::Complete);
    };
    let name = name.parse::<u32>().map_or(name, |number| number.to_string());
    let from_root = |path: &Utf8PathBuf| {
        let absolute = text::normalize_path(&dir.join(path));
        absolute.strip_prefix(&cx.root).unwrap_or(&absolute).to_owned()
    };
    let paths: Vec<_> = paths.iter().map(from_root).collect();
    let restored = app::restore(cx, &state, &name, &paths).await?;
    let subject = if paths.is_empty() { "The files" } else { "The named files" };
    let Restored { root, files, removed, saved_as, unsaved } = restored;
    let listed = |verb: &str, files: &[_]| {
        (!files.is_empty()).then(|| format!("{verb}: {}.", text::list(files, 10)))
    };
    let lines = [
        Some(format!("{subject} in {root} are as at checkpoint {name}.")),
        listed("Restored", &files),
        listed("Removed", &removed),
        (!unsaved.is_empty()).then(|| {
            format!(
                "Too large, or another repository, and left alone: {}.",
                text::list(&unsaved, 5)
            )
        }),
        Some(format!(
            "`moai-loop restore {saved_as} --loop-id {}` brings back what was there.",
            state.id
        )),
    ];
    console.report(
        Audience::File,
        |_| lines.into_iter().flatten().map(|line| line + "\n").collect(),
        || json!({"schema": 1, "loop": {"id": state.id}, "root": root, "restored": files, "removed": removed, "saved_as": saved_as, "left_alone": unsaved}),
    );
    Ok(Exit::Complete)
}
