//! The `init` command.

use crate::languages::{self, Toolchains};
use serde_json::json;

use super::console::Console;
use crate::config;
use crate::model::{Error, Exit, Role, ToolSettings};
use crate::project::{self, Context, Package};
use crate::render::{self, Audience};
use crate::sys::fs;

const FILE: &str = "ralph.yaml";

pub async fn init(cx: &Context, console: &Console) -> Result<Exit, Error> {
    if let Some(existing) =
        config::FILES.iter().find(|name| cx.root.join(name).symlink_metadata().is_ok())
    {
        return Err(Error::usage(
            format!("{existing} exists, and was left as it is"),
            "`moai-loop validate` checks it",
        ));
    }
    let tool_settings = ToolSettings::default();
    let tree = project::scan_afresh(cx, &tool_settings).await;
    let packages = project::packages(&tree, &tool_settings);
    let found: Vec<String> = packages.iter().map(Package::to_string).collect();
    let has_tests = tree
        .under("".into())
        .any(|(path, role)| role == Role::Test || languages::has_inline_tests(path));
    let mut own_tools = Vec::new();
    for prepared in Toolchains::default().prepare(cx, &tree, &tool_settings).await {
        if prepared.target(cx, &tree, &tool_settings).toolchain.needs_own_tools() {
            own_tools.extend(prepared.package.usual_commands());
        }
    }
    let checks = crate::app::find_own_checks(cx, &tree, &tool_settings).await;
    fs::write_atomic(
        &cx.root.join(FILE),
        render::setup::starter_file(&found, has_tests, &own_tools, &checks).as_bytes(),
    )?;
    let text = format!("Wrote {}. `moai-loop doctor` shows what will run.\n", cx.root.join(FILE));
    console.report(
        Audience::File,
        |_| text,
        || json!({"schema": 1, "file": FILE, "packages": found}),
    );
    Ok(Exit::Complete)
}
