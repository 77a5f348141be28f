use anyhow::Context;
use serde_json::json;

use super::console::Console;
use crate::args::DaemonCommand;
use crate::daemon;
use crate::model::Exit;
use crate::render::Audience;
use crate::runtime::Site;

pub async fn daemon(
    site: &Site,
    console: &Console,
    command: DaemonCommand,
) -> anyhow::Result<Exit> {
    let found = match command {
        DaemonCommand::Status => daemon::status(&site.root).await,
        DaemonCommand::Stop => daemon::stop(&site.root).await,
        DaemonCommand::Serve => {
            daemon::serve(&site.root)
                .await
                .context("loops and hooks start the daemon when they need it")?;
            return Ok(Exit::Complete);
        }
    };
    let text = match (&found, command) {
        (None, _) => "No daemon is running for this project.\n".to_owned(),
        (Some(status), DaemonCommand::Stop) => {
            format!("Stopped the daemon (pid {}).\n", status.pid)
        }
        (Some(status), _) => {
            let state = if status.callers > 0 { "measuring" } else { "idle" };
            let servers = if status.servers.is_empty() {
                "none".to_owned()
            } else {
                status.servers.join(", ")
            };
            format!(
                "The daemon is running (pid {}), and is {state}.\nWarm servers: {servers}\n",
                status.pid
            )
        }
    };
    let is_running = found.is_some() && command == DaemonCommand::Status;
    console.report(
        Audience::File,
        |_| text,
        || json!({"schema": 1, "running": is_running, "daemon": found}),
    );
    Ok(Exit::Complete)
}
