//! Answers to agent clients. Whatever goes wrong here must neither trap the agent nor look like
//! success.

mod payload;
mod reply;
mod stop;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};
use tokio::time::Instant;

use self::payload::Payload;
use self::reply::Reply;
use crate::engine::Site;
use crate::model::Exit;
use crate::store;

#[derive(Debug, Subcommand)]
pub enum Event {
    /// Judge the active loop when the agent wants to stop: exit 1 sends it back, 0 lets it go
    #[command(after_help = "Example:\n  moai-loop hook stop < /dev/null")]
    Stop(Options),
}

#[derive(Debug, Args)]
pub struct Options {
    /// The client's limit on this hook; the answer comes inside it
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
}

impl Options {
    /// Leaves time to end the tools, store the round and answer.
    fn deadline(&self) -> Instant {
        let limit = Duration::from_secs(self.timeout.into());
        Instant::now() + limit - (limit / 3).min(Duration::from_secs(20))
    }
}

/// Where the hook was started.
pub struct Origin {
    pub start: Utf8PathBuf,
    /// Whether `-C` named that folder.
    pub is_named: bool,
    pub config: Option<Utf8PathBuf>,
}

pub async fn answer(event: Event, origin: Origin) -> anyhow::Result<Exit> {
    let payload = Payload::read().await;
    let from_client = payload
        .cwd
        .as_ref()
        .filter(|_| !origin.is_named)
        .and_then(|dir| dir.canonicalize_utf8().ok());
    let mut site = Site::find(&origin.start, origin.config.clone()).await;
    if let Some(dir) = from_client {
        // An agent that has wandered into another repository is still in its loop.
        let theirs = Site::find(&dir, origin.config).await;
        if store::exists(&theirs.root) || !store::exists(&site.root) {
            site = theirs;
        }
    }
    let reply = match event {
        Event::Stop(options) => stop::stop(&site, &payload, options.deadline()).await?,
    };
    Ok(reply.send())
}

/// Clients take exit 2, and some a panic's 101, as an order to go on for ever.
pub fn guarded(hook: impl FnOnce() -> anyhow::Result<Exit>) -> Exit {
    let why = match catch_unwind(AssertUnwindSafe(hook)) {
        Ok(Ok(exit)) => return exit,
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => "it crashed. Please report this, with what it printed".to_owned(),
    };
    let why = why.trim_start_matches("error: ").lines().next().unwrap_or_default();
    Reply::Release(format!("moai-loop verified nothing: {why}")).send()
}
