//! The `daemon` command.

use serde_json::json;

use super::console::Console;
use crate::args::DaemonCommand;
use crate::daemon;
use crate::daemon::Answer;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::Audience;

pub async fn daemon(
    cx: &Context,
    console: &Console,
    command: DaemonCommand,
) -> Result<Exit, Error> {
    let found = match command {
        DaemonCommand::Status => daemon::status(cx).await,
        DaemonCommand::Stop => daemon::stop(cx).await,
        DaemonCommand::Serve => {
            daemon::serve(cx).await.map_err(|error| {
                Error::usage(
                    format!("the daemon cannot serve: {error}"),
                    "Leave it to loops and hooks, which start it when they need it",
                )
            })?;
            return Ok(Exit::Complete);
        }
    };
    let text = match (&found, command) {
        (Answer::Absent, _) => "No daemon is running for this project.\n".to_owned(),
        (Answer::Frozen, DaemonCommand::Stop) => {
            "The daemon did not answer, and was killed.\n".to_owned()
        }
        (Answer::Frozen, _) => "The daemon does not answer. The next measurement replaces it, \
            and `moai-loop daemon stop` ends it.\n"
            .to_owned(),
        (Answer::Status(status), DaemonCommand::Stop) => {
            format!("Stopped the daemon (pid {}).\n", status.pid)
        }
        (Answer::Status(status), _) => {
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
    let is_running = !matches!(found, Answer::Absent) && command == DaemonCommand::Status;
    let found = match found {
        Answer::Status(status) => Some(status),
        Answer::Absent | Answer::Frozen => None,
    };
    console.report(
        Audience::File,
        |_| text,
        || json!({"schema": 1, "running": is_running, "daemon": found}),
    );
    Ok(Exit::Complete)
}
