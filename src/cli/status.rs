//! `status`.

use std::time::Duration;

use serde_json::{Value, json};

use super::console::Console;
use crate::args::StatusArgs;
use crate::loops::LoopState;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::runtime::{LoopManager, RoundOutcome};
use crate::store;

/// How often `--watch` looks again by itself. A driver that dies changes no file.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

pub async fn status(cx: &Context, console: &Console, args: &StatusArgs) -> Result<Exit, Error> {
    let mut id = args.which.loop_id.clone();
    let mut watch =
        if args.watch && store::exists(&cx.root) { Some(store::watch(&cx.root)?) } else { None };
    let mut shown = None;
    loop {
        let loops = LoopManager::with_existing(cx, id.as_deref(), |manager| {
            let loops = if args.all {
                all_loops(manager)?
            } else {
                Vec::from_iter(manager.latest(id.as_deref())?)
            };
            console.notes(&manager.store.take_notices()?);
            let standing: Vec<_> = loops
                .iter()
                .map(|state| (state.id.clone(), state.status(), state.progress.rounds))
                .collect();
            if shown.as_ref() != Some(&standing) {
                if shown.replace(standing).is_some() {
                    console.clear();
                }
                match loops.first() {
                    _ if args.all => show_all(console, &loops),
                    Some(state) => show(console, &RoundOutcome::as_stored(manager, state.clone())?),
                    None => console.no_loop(),
                }
            }
            Ok(loops)
        })?;
        let Some(loops) = loops else {
            if args.all {
                show_all(console, &[])
            } else {
                console.no_loop()
            }
            return Ok(Exit::Complete);
        };
        let Some(watch) = &mut watch else { return Ok(Exit::Complete) };
        if loops.iter().all(|state| state.ending().is_some()) {
            return Ok(Exit::Complete);
        }
        if !args.all {
            id = Some(loops[0].id.clone());
        }
        _ = tokio::time::timeout(LOOK_AGAIN, watch.settled()).await;
        if store::is_being_cleaned(&cx.root) {
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }
}

fn all_loops(manager: &LoopManager) -> Result<Vec<LoopState>, Error> {
    let archived = manager.store.archived()?.into_iter().map(|(state, _)| state);
    Ok(manager.store.live().iter().cloned().chain(archived).collect())
}

fn show(console: &Console, outcome: &RoundOutcome) {
    console.report(
        Audience::File,
        |audience| render::status(outcome.view(), audience),
        || render::json::round(Some(outcome.view())),
    );
}

fn show_all(console: &Console, loops: &[LoopState]) {
    console.report(
        Audience::File,
        |audience| render::loops(loops, audience),
        || json!({"schema": 1, "loops": loops.iter().map(render::json::summary).collect::<Value>()}),
    );
}
