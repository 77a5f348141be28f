//! The `doctor` command.

use super::console::Console;
use crate::app::{self, install::clients};
use crate::model::{Error, Exit, ToolStatus, gate_names};
use crate::project::{self, Context};
use crate::render::{self, Audience};
use crate::sys::log;

pub async fn doctor(cx: &Context, console: &Console) -> Result<Exit, Error> {
    let settings = cx.settings()?;
    console.notes(&settings.warnings);
    let tree = project::scan_afresh(cx, &settings.tool_settings).await;
    let mut examined = app::examine(cx, &tree, &settings.tool_settings).await;
    let has_tools = !examined.is_empty();
    examined.extend(clients::examine(cx).await);
    let checks = app::find_own_checks(cx, &tree, &settings.tool_settings).await;
    let is_needed = |one: &ToolStatus| match one.gate {
        clients::HOOKS => true,
        clients::NO_HOOKS => false,
        gate_names::COVERAGE => settings.policy.coverage.is_some(),
        gate_names::TESTS => settings.policy.needs_test_run(),
        _ => settings.policy.needs_diagnostics(),
    };
    let root = cx.root.as_str();
    let log_file = log::file(&cx.env)?;
    console.report(
        Audience::File,
        |audience| {
            render::setup::doctor(root, log_file.as_str(), &examined, is_needed, audience)
                + &render::setup::own_checks(&checks, audience)
        },
        || render::setup::doctor_json(root, log_file.as_str(), &examined, &checks),
    );
    let is_well = has_tools && examined.iter().all(|one| one.outcome.is_ok() || !is_needed(one));
    Ok(if is_well { Exit::Complete } else { Exit::Unmeasured })
}
