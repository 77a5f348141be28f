use camino::Utf8PathBuf;

use super::args::CheckArgs;
use super::console::Console;
use crate::config::GateFlags;
use crate::daemon::{Remote, Start};
use crate::engine::{self, EngineError, Request, Site, Supplied};
use crate::model::Exit;
use crate::render::{self, Look};
use crate::sys::env;

pub async fn check(
    site: &Site,
    console: &Console,
    args: CheckArgs,
    dir: Utf8PathBuf,
) -> Result<Exit, EngineError> {
    let flags = GateFlags { integrity: args.integrity, ..args.gates.resolve(&site.root).await? };
    let request = Request {
        root: site.root.clone(),
        supplied: Supplied {
            dir,
            tests: args.tests_report,
            coverage: args.coverage_report,
            expected: args.expect_reports.unwrap_or(0),
        },
        is_cold: args.no_cache || env::flag("CI") == Some(true),
        ..Request::default()
    };
    let verdict =
        engine::check(site, &Remote::new(Start::Never, None), &flags, request, &|event| {
            console.progress(event)
        })
        .await?;
    console.report(
        Look::Whole,
        |look| render::check(&verdict, look),
        || render::json::check(&verdict),
    );
    Ok(verdict.exit())
}
