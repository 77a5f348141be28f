//! The `check` command.

use camino::Utf8Path;

use super::console::Console;
use super::outputs;
use crate::app;
use crate::args::CheckArgs;
use crate::config::GateFlags;
use crate::daemon::{DaemonMeasurer, Start};
use crate::gates::{MeasureRequest, Supplied};
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};

pub async fn check(
    cx: &Context,
    console: &Console,
    args: CheckArgs,
    dir: &Utf8Path,
) -> Result<Exit, Error> {
    if !args.output.is_empty() && cx.inherited().is_restricted {
        return Err(Error::for_people("--output"));
    }
    outputs::prepare(&args.output, &[&args.tests_report[..], &args.coverage_report].concat(), dir)?;
    let flags = GateFlags { integrity: args.integrity, ..args.gates.resolve(cx).await? };
    let request = MeasureRequest {
        supplied: Supplied {
            dir: dir.to_owned(),
            tests: args.tests_report,
            coverage: args.coverage_report,
            expected: args.expect_reports.unwrap_or(0),
        },
        is_cold: args.no_cache || cx.env.flag("CI") == Some(true),
        ..MeasureRequest::default()
    };
    let checked = app::check(cx, &DaemonMeasurer::new(Start::Never), &flags, request).await?;
    let verdict = &checked.verdict;
    console.report(
        Audience::File,
        |audience| render::check(verdict, audience),
        || render::json::check(verdict),
    );
    outputs::write(cx, &checked, &args.output, dir).await?;
    Ok(verdict.exit())
}
