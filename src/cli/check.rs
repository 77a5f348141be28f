use camino::Utf8PathBuf;

use super::console::Console;
use super::outputs;
use crate::app;
use crate::args::CheckArgs;
use crate::config::GateFlags;
use crate::daemon::{DaemonMeasurer, Start};
use crate::gates::{MeasureRequest, Supplied};
use crate::model::Exit;
use crate::render::{self, Audience};
use crate::runtime::{EngineError, Site};
use crate::sys::env;

pub async fn check(
    site: &Site,
    console: &Console,
    args: CheckArgs,
    dir: Utf8PathBuf,
) -> Result<Exit, EngineError> {
    if !args.output.is_empty() && env::Inherited::read(&site.root).is_restricted {
        return Err(EngineError::for_people("--output"));
    }
    outputs::prepare(
        &args.output,
        &[&args.tests_report[..], &args.coverage_report].concat(),
        &dir,
    )?;
    let flags = GateFlags { integrity: args.integrity, ..args.gates.resolve(&site.root).await? };
    let request = MeasureRequest {
        root: site.root.clone(),
        supplied: Supplied {
            dir: dir.clone(),
            tests: args.tests_report,
            coverage: args.coverage_report,
            expected: args.expect_reports.unwrap_or(0),
        },
        is_cold: args.no_cache || env::flag("CI") == Some(true),
        ..MeasureRequest::default()
    };
    let checked =
        app::check(site, &DaemonMeasurer::new(Start::Never, None), &flags, request, &|event| {
            console.progress(event)
        })
        .await?;
    let verdict = &checked.verdict;
    console.report(
        Audience::File,
        |audience| render::check(verdict, audience),
        || render::json::check(verdict),
    );
    outputs::write(site, &checked, &args.output, &dir).await?;
    Ok(verdict.exit())
}
