//! Answers to agent clients. Whatever goes wrong here must neither trap the agent nor look like
//! success.

mod payload;
mod post_edit;
mod prompt;
mod reply;
mod session_start;
mod slash;
mod stop;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use camino::Utf8PathBuf;
use clap::{Args, Subcommand, ValueEnum};
use tokio::time::Instant;

use self::payload::Payload;
use self::reply::Reply;
use crate::config::hook_config::{QUICK_SECONDS, STOP_SECONDS};
use crate::model::Exit;
use crate::runtime::Site;
use crate::store;
use crate::sys::env;

#[derive(Debug, Subcommand)]
pub enum HookCommand {
    /// Judge the loop when the agent wants to stop, and send it back if work is left
    #[command(after_help = "Example:\n  moai-loop hook stop < /dev/null")]
    Stop(Options),
    /// Report the findings in the files that the agent has just edited
    #[command(
        after_help = "Example:\n  echo '{\"tool_input\": {\"file_path\": \"src/app.py\"}}' | moai-loop hook post-edit"
    )]
    PostEdit(Options),
    /// Tell a new or compacted conversation where its loop stands
    #[command(after_help = "Example:\n  moai-loop hook session-start --client claude < /dev/null")]
    SessionStart(Options),
    /// Carry out a slash command, or note how the files are as a turn starts
    #[command(
        after_help = "Example:\n  echo '{\"command_name\": \"moai:pause\"}' | moai-loop hook prompt --client claude"
    )]
    Prompt(Options),
}

#[derive(Debug, Args)]
pub struct Options {
    /// Answer in this client's own protocol
    #[arg(long, value_enum)]
    client: Option<Client>,
    /// Gate every turn that changed a file, with or without a loop
    #[arg(long)]
    always: bool,
    /// The client's limit on this hook; the answer comes inside it [default: 600, or 60 after an
    /// edit]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Client {
    Claude,
    Codex,
    Gemini,
    Cursor,
}

/// Where the hook was started.
pub struct StartingPoint {
    pub start: Utf8PathBuf,
    /// Whether `-C` named that folder.
    pub is_named: bool,
    pub config: Option<Utf8PathBuf>,
}

/// One call of a hook.
struct Call {
    site: Site,
    payload: Payload,
    options: Options,
    /// Leaves time to end the tools, store the round and answer.
    deadline: Instant,
}

impl Call {
    /// Whether a loop started this agent. Its driver then does all the counting.
    fn is_driven(&self) -> bool {
        env::Inherited::read(&self.site.root).is_agent
    }
}

pub async fn answer(event: HookCommand, origin: StartingPoint) -> anyhow::Result<Exit> {
    let started = Instant::now();
    let payload = Payload::read().await;
    let prepare = async |options: Options, usual_seconds: u32| {
        let limit = Duration::from_secs(options.timeout.unwrap_or(usual_seconds).into());
        let site = locate(origin, &payload, options.client).await;
        Call {
            site,
            payload,
            options,
            deadline: started + limit - (limit / 3).min(Duration::from_secs(20)),
        }
    };
    let (reply, call) = match event {
        HookCommand::Stop(options) => {
            let call = prepare(options, STOP_SECONDS).await;
            (if call.is_driven() { Reply::Silence } else { stop::stop(&call).await? }, call)
        }
        HookCommand::PostEdit(options) => {
            let call = prepare(options, QUICK_SECONDS).await;
            (post_edit::post_edit(&call).await?, call)
        }
        HookCommand::SessionStart(options) => {
            let call = prepare(options, QUICK_SECONDS).await;
            (
                if call.is_driven() {
                    Reply::Silence
                } else {
                    session_start::session_start(&call)?
                },
                call,
            )
        }
        HookCommand::Prompt(options) => {
            let call = prepare(options, STOP_SECONDS).await;
            (if call.is_driven() { Reply::Silence } else { prompt::prompt(&call).await? }, call)
        }
    };
    Ok(reply.send(call.options.client))
}

/// An agent that has wandered into another folder is still in its loop.
async fn locate(origin: StartingPoint, payload: &Payload, client: Option<Client>) -> Site {
    let project = env::path("CLAUDE_PROJECT_DIR").filter(|_| client == Some(Client::Claude));
    let told = payload
        .cwd
        .iter()
        .chain(&payload.workspace_roots)
        .chain(&project)
        .filter(|_| !origin.is_named);
    let mut sites = Vec::new();
    for start in told.filter_map(|dir| dir.canonicalize_utf8().ok()).chain([origin.start]) {
        let site = Site::find(&start, origin.config.clone()).await;
        if store::exists(&site.root) {
            return site;
        }
        sites.push(site);
    }
    sites.swap_remove(0)
}

/// Clients take exit 2, and some a panic's 101, as an order to go on for ever.
pub fn guarded(hook: impl FnOnce() -> anyhow::Result<Exit>) -> Exit {
    let (reply, exit) = match catch_unwind(AssertUnwindSafe(hook)) {
        Ok(Ok(exit)) => (Reply::Silence, exit),
        Ok(Err(error)) => (Reply::unverified(&format!("{error:#}")), Exit::Complete),
        Err(_) => (
            Reply::unverified("it crashed. Please report this, with what it printed"),
            Exit::Complete,
        ),
    };
    reply.send(None);
    exit
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_lets_the_agent_go() {
        assert_eq!(super::guarded(|| panic!("on purpose")), crate::model::Exit::Complete);
    }
}
