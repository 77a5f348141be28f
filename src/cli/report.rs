use camino::Utf8Path;
use serde_json::json;

use super::args::ReportArgs;
use super::console::Console;
use super::outputs;
use crate::config::GateFlags;
use crate::daemon::{Remote, Start};
use crate::engine::desk::Desk;
use crate::engine::{self, EngineError, Request, Site, dossier};
use crate::model::Exit;
use crate::render::{self, Look};
use crate::sys::fs;

/// The page is made whatever the verdict, so the exit code is 0.
pub async fn report(
    site: &Site,
    console: &Console,
    args: ReportArgs,
    dir: &Utf8Path,
) -> Result<Exit, EngineError> {
    outputs::refuse_unwritable(&args.html, dir)?;
    let id = args.which.loop_id.as_deref();
    let desk = if args.check { None } else { Desk::open_existing(site, id)? };
    let state = desk.as_ref().map(|desk| desk.latest(id)).transpose()?.flatten();
    let stored = desk.zip(state);
    let dossier = match stored {
        Some((desk, state)) => dossier::of_loop(site, desk, state).await?,
        None => {
            let (measurer, request) = (
                Remote::new(Start::Never, None),
                Request { root: site.root.clone(), ..Request::default() },
            );
            let checked =
                engine::check(site, &measurer, &GateFlags::default(), request, &|event| {
                    console.progress(event)
                })
                .await?;
            dossier::of_check(site, &checked.verdict)
        }
    };
    fs::write_output(&dir.join(&args.html), render::html::page(&dossier).as_bytes())?;
    let id = dossier.state.map(|state| state.id);
    let subject = id.as_ref().map_or("a check".to_owned(), |id| format!("loop {id}"));
    console.report(
        Look::Whole,
        |_| format!("Wrote {}, for {subject}.\n", args.html),
        || json!({"schema": 1, "file": args.html, "loop_id": id}),
    );
    Ok(Exit::Complete)
}
