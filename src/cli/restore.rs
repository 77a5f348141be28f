use serde_json::json;

use super::console::Console;
use crate::args::WhichLoop;
use crate::model::Exit;
use crate::render::{self, Audience};
use crate::runtime::checkpoint::{self, Restored};
use crate::runtime::manager::LoopManager;
use crate::runtime::{EngineError, Site};
use crate::text;

pub async fn restore(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
    name: Option<String>,
) -> Result<Exit, EngineError> {
    let id = which.loop_id.as_deref();
    let none = || EngineError::Usage("no loop has run here, so there is no checkpoint".into());
    let (state, checkpoint_records) = {
        let mut manager = LoopManager::open_existing(site, id)?.ok_or_else(none)?;
        console.notes(&manager.store.take_notices()?);
        let state = manager.latest(id)?.ok_or_else(none)?;
        (state.clone(), manager.store.checkpoint_records(&state.id)?)
    };
    if checkpoint_records.is_empty() {
        return Err(EngineError::Usage(format!(
            "loop {} has had no round here, so it has no checkpoint",
            state.id
        )));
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
    let restored =
        checkpoint::restore(site, &state, &name, &|event| console.progress(event)).await?;
    let Restored { root, files, removed, saved_as, unsaved } = restored;
    let listed = |verb: &str, files: &[_]| {
        (!files.is_empty()).then(|| format!("{verb}: {}.", text::list(files, 10)))
    };
    let lines = [
        Some(format!("The files in {root} are as at checkpoint {name}.")),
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
