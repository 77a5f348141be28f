use super::args::CheckArgs;
use super::console::Console;
use crate::config::GateFlags;
use crate::engine::{self, EngineError, Local, Measurer, Request, Site};
use crate::gate::judge;
use crate::model::Exit;
use crate::render::{self, Look};

pub async fn check(site: &Site, console: &Console, args: CheckArgs) -> Result<Exit, EngineError> {
    let (settings, flags) = (site.settings()?, GateFlags::from(args.gates));
    console.notes(&settings.warnings);
    let policy = flags.apply(settings.policy).map_err(EngineError::Usage)?;
    engine::refuse_unknown_commands(&site.root, &flags.completion).await?;
    let request = Request {
        root: site.root.clone(),
        policy,
        tooling: settings.tooling,
        vars: Default::default(),
    };
    let measurement = Local::default().measure(&request, &|event| console.progress(event)).await?;
    let verdict = judge(&measurement, &request.policy);
    console.report(
        Look::Whole,
        |look| render::check(&verdict, look),
        || render::json::check(&verdict),
    );
    Ok(verdict.exit())
}
