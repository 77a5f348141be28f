use camino::Utf8PathBuf;

use super::args::CheckArgs;
use super::console::Console;
use crate::config::GateFlags;
use crate::daemon::{Remote, Start};
use crate::engine::{self, EngineError, Measurer, Request, Site, Supplied};
use crate::gate::judge;
use crate::model::Exit;
use crate::render::{self, Look};
use crate::sys::env;

pub async fn check(
    site: &Site,
    console: &Console,
    args: CheckArgs,
    dir: Utf8PathBuf,
) -> Result<Exit, EngineError> {
    let (settings, flags) = (site.settings()?, GateFlags::from(args.gates));
    console.notes(&settings.warnings);
    let policy = flags.apply(settings.policy).map_err(EngineError::Usage)?;
    engine::refuse_unknown_commands(&site.root, &flags.completion).await?;
    let request = Request {
        root: site.root.clone(),
        policy,
        tooling: settings.tooling,
        supplied: Supplied {
            dir,
            tests: args.tests_report,
            coverage: args.coverage_report,
            expected: args.expect_reports.unwrap_or(0),
        },
        is_cold: args.no_cache || env::flag("CI") == Some(true),
        ..Request::default()
    };
    let measurement =
        Remote::new(Start::Never, None).measure(&request, &|event| console.progress(event)).await?;
    let verdict = judge(&measurement, &request.policy);
    console.report(
        Look::Whole,
        |look| render::check(&verdict, look),
        || render::json::check(&verdict),
    );
    Ok(verdict.exit())
}
