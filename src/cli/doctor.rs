use super::console::Console;
use crate::model::{Exit, ToolStatus, gate_names};
use crate::render::{self, Audience};
use crate::runtime::{EngineError, Site};
use crate::{app, project};

pub async fn doctor(site: &Site, console: &Console) -> Result<Exit, EngineError> {
    let settings = site.settings()?;
    console.notes(&settings.warnings);
    let tree = project::scan(&site.root, &settings.tool_settings).await;
    let examined =
        app::examine(&tree, &settings.tool_settings, &|event| console.progress(event)).await;
    let is_needed = |one: &ToolStatus| match one.gate {
        gate_names::COVERAGE => settings.policy.coverage.is_some(),
        gate_names::TESTS => settings.policy.needs_test_run(),
        _ => settings.policy.needs_diagnostics(),
    };
    let root = site.root.as_str();
    console.report(
        Audience::File,
        |audience| render::setup::doctor(root, &examined, is_needed, audience),
        || render::setup::doctor_json(root, &examined),
    );
    let is_well =
        !examined.is_empty() && examined.iter().all(|one| one.outcome.is_ok() || !is_needed(one));
    Ok(if is_well { Exit::Complete } else { Exit::Unmeasured })
}
