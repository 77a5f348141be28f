//! The `report` command.

use camino::Utf8Path;
use serde_json::json;

use super::console::Console;
use super::outputs;
use crate::app::{self, html_data};
use crate::args::ReportArgs;
use crate::config::GateFlags;
use crate::daemon::{DaemonMeasurer, Start};
use crate::gates::MeasureRequest;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::runtime::LoopManager;
use crate::sys::fs;

/// The page is made whatever the verdict, so the exit code is 0.
pub async fn report(
    cx: &Context,
    console: &Console,
    args: ReportArgs,
    dir: &Utf8Path,
) -> Result<Exit, Error> {
    outputs::refuse_unwritable(&args.html, dir)?;
    let id = args.which.loop_id.as_deref();
    let mut stored = None;
    if !args.check {
        stored = LoopManager::with_existing(cx, id, |manager| manager.latest(id))?.flatten();
    }
    let html_data = match stored {
        Some(state) => html_data::of_loop(cx, state).await?,
        None => {
            if !args.check {
                cx.require_trust()?;
            }
            let measurer = DaemonMeasurer::new(Start::Never);
            let request = MeasureRequest::default();
            let checked = app::check(cx, &measurer, &GateFlags::default(), request).await?;
            html_data::of_check(cx, &checked.verdict)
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
