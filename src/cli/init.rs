use serde_json::json;

use super::console::Console;
use crate::model::{Exit, Package, Role, ToolSettings};
use crate::render::{self, Audience};
use crate::runtime::{EngineError, Site};
use crate::sys::fs;
use crate::{config, project};

const FILE: &str = "ralph.yaml";

pub async fn init(site: &Site, console: &Console) -> Result<Exit, EngineError> {
    if let Some(existing) =
        config::FILES.iter().find(|name| site.root.join(name).symlink_metadata().is_ok())
    {
        return Err(EngineError::Usage(format!(
            "{existing} exists, and was left as it is. `moai-loop validate` checks it"
        )));
    }
    let tool_settings = ToolSettings::default();
    let tree = project::scan(&site.root, &tool_settings).await;
    let packages = project::packages(&tree, &tool_settings);
    let found: Vec<String> = packages.iter().map(Package::to_string).collect();
    let has_tests = tree
        .under("".into())
        .any(|(path, role)| role == Role::Test || path.extension() == Some("rs"));
    let needs_own_tools = packages.iter().any(|package| package.language.checkers.is_empty());
    fs::write_atomic(
        &site.root.join(FILE),
        render::setup::starter_file(&found, has_tests, needs_own_tools).as_bytes(),
    )?;
    let text = format!("Wrote {}. `moai-loop doctor` shows what will run.\n", site.root.join(FILE));
    console.report(
        Audience::File,
        |_| text,
        || json!({"schema": 1, "file": FILE, "packages": found}),
    );
    Ok(Exit::Complete)
}
