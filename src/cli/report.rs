use camino::Utf8Path;
use serde_json::json;

use super::console::Console;
use super::outputs;
use crate::app::{self, html_data};
use crate::args::ReportArgs;
use crate::config::GateFlags;
use crate::daemon::{DaemonMeasurer, Start};
use crate::gates::MeasureRequest;
use crate::model::Exit;
use crate::render::{self, Audience};
use crate::runtime::manager::LoopManager;
use crate::runtime::{EngineError, Site};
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
    let manager = if args.check { None } else { LoopManager::open_existing(site, id)? };
    let state = manager.as_ref().map(|manager| manager.latest(id)).transpose()?.flatten();
    let stored = manager.zip(state);
    let html_data = match stored {
        Some((manager, state)) => html_data::of_loop(site, manager, state).await?,
        None => {
            let measurer = DaemonMeasurer::new(Start::Never, None);
            let request = MeasureRequest { root: site.root.clone(), ..MeasureRequest::default() };
            let checked = app::check(site, &measurer, &GateFlags::default(), request, &|event| {
                console.progress(event)
            })
            .await?;
            html_data::of_check(site, &checked.verdict)
        }
    };
    fs::write_output(&dir.join(&args.html), render::html::page(&html_data).as_bytes())?;
    let id = html_data.state.map(|state| state.id);
    let subject = id.as_ref().map_or("a check".to_owned(), |id| format!("loop {id}"));
    console.report(
        Audience::File,
        |_| format!("Wrote {}, for {subject}.\n", args.html),
        || json!({"schema": 1, "file": args.html, "loop_id": id}),
    );
    Ok(Exit::Complete)
}
