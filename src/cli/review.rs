//! `justify` and `approve`.

use std::io::{IsTerminal, Write};

use camino::Utf8PathBuf;

use super::console::Console;
use crate::args::WhichLoop;
use crate::daemon::{DaemonMeasurer, Start};
use crate::model::{Error, ErrorKind, Exit, Finding};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::{app, text};

pub fn justify(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    reason: &str,
) -> Result<Exit, Error> {
    let state = app::justify(cx, which.loop_id.as_deref(), reason)?;
    let noted = "Noted. Once the other gates pass, the loop will stop for a person's review.\n";
    console.report(
        Audience::Agent,
        |_| noted.into(),
        || serde_json::json!({"schema": 1, "loop": {"id": state.id}, "reason": reason}),
    );
    Ok(Exit::Complete)
}

pub async fn approve(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    is_sure: bool,
    key: Option<Utf8PathBuf>,
) -> Result<Exit, Error> {
    let id = which.loop_id.as_deref();
    if cx.inherited().is_agent || cx.is_agent_shell {
        return Err(Error::for_people("`approve`"));
    }
    let (state, findings) = app::under_review(cx, id)?;
    if !is_sure && !ask(&findings).await? {
        console.note("Nothing was approved.");
        return Ok(Exit::Stopped);
    }
    let outcome =
        app::approve(cx, &DaemonMeasurer::new(Start::IfNeeded), &state, &findings, key).await?;
    console.round(&outcome);
    if outcome.state.status() == "interrupted" {
        console.note("`moai-loop resume` starts the agent again.");
    }
    Ok(outcome.exit())
}

async fn ask(findings: &[Finding]) -> Result<bool, Error> {
    if !std::io::stdin().is_terminal() {
        return Err(Error::new(
            ErrorKind::NotPermitted,
            "approval is a person's to give",
            "Run this in a terminal, use /moai:approve, or add --yes",
        ));
    }
    _ = write!(
        anstream::stderr(),
        "{}\nAccept these, and the configuration as it is now? [y/N] ",
        render::for_review(findings)
    );
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    Ok(matches!(answer, Ok(Some(Ok(line))) if text::boolean(&line) == Some(true)))
}
