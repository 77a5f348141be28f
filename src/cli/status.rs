use std::time::Duration;

use serde_json::{Value, json};

use super::console::Console;
use crate::args::StatusArgs;
use crate::loops::LoopState;
use crate::model::Exit;
use crate::render::{self, Audience};
use crate::runtime::manager::LoopManager;
use crate::runtime::round::RoundOutcome;
use crate::runtime::{EngineError, Site};
use crate::store;

/// A driver that dies changes no file.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

pub async fn status(
    site: &Site,
    console: &Console,
    args: &StatusArgs,
) -> Result<Exit, EngineError> {
    let mut id = args.which.loop_id.clone();
    let mut last = None;
    let mut watch =
        (args.watch && store::exists(&site.root)).then(|| store::watch(&site.root)).transpose()?;
    loop {
        let Some(mut manager) = LoopManager::open_existing(site, id.as_deref())? else {
            if args.all {
                show_all(console, &[])
            } else {
                console.no_loop()
            }
            return Ok(Exit::Complete);
        };
        let loops: Vec<LoopState> = match args.all {
            true => manager
                .store
                .live()
                .iter()
                .cloned()
                .chain(manager.store.archived()?.into_iter().map(|(state, _)| state))
                .collect(),
            false => manager.latest(id.as_deref())?.into_iter().collect(),
        };
        console.notes(&manager.store.take_notices()?);
        let now: Vec<_> = loops
            .iter()
            .map(|state| (state.id.clone(), state.status(), state.progress.rounds))
            .collect();
        if last.as_ref() != Some(&now) {
            last.replace(now).inspect(|_| console.clear());
            match loops.first() {
                _ if args.all => show_all(console, &loops),
                Some(state) => {
                    show(console, &RoundOutcome::as_stored(&mut manager, state.clone())?)
                }
                None => console.no_loop(),
            }
        }
        drop(manager);
        let Some(watch) =
            watch.as_mut().filter(|_| loops.iter().any(|state| state.ending().is_none()))
        else {
            return Ok(Exit::Complete);
        };
        id = loops.first().filter(|_| !args.all).map(|state| state.id.clone());
        _ = tokio::time::timeout(LOOK_AGAIN, watch.changed()).await;
    }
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
