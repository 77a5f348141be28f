//! `justify` and `approve`.

use std::io::{IsTerminal, Write};

use super::console::Console;
use crate::args::WhichLoop;
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::Turn;
use crate::model::{Exit, Finding};
use crate::render::{self, Audience};
use crate::runtime::manager::LoopManager;
use crate::runtime::{EngineError, Site, round};
use crate::sys::env::Inherited;

pub fn justify(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
    reason: &str,
) -> Result<Exit, EngineError> {
    let id = which.loop_id.as_deref();
    let usage = || {
        EngineError::Usage(
            "this needs an active loop and a reason: moai-loop justify \"why the change is right\""
                .into(),
        )
    };
    let mut manager = LoopManager::open_existing(site, id)?.ok_or_else(usage)?;
    let mut state = manager.current(id)?.filter(|_| !reason.trim().is_empty()).ok_or_else(usage)?;
    state.review.offered = Some(crate::sys::env::secrets().mask(reason.trim()));
    manager.store.save(&state)?;
    let noted = "Noted. Once the other gates pass, the loop will stop for a person's review.\n";
    console.report(
        Audience::Agent,
        |_| noted.into(),
        || serde_json::json!({"schema": 1, "loop": {"id": state.id}, "reason": reason}),
    );
    Ok(Exit::Complete)
}

pub async fn approve(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
    is_sure: bool,
) -> Result<Exit, EngineError> {
    let id = which.loop_id.as_deref();
    if Inherited::read(&site.root).is_agent {
        return Err(EngineError::for_people("`approve`"));
    }
    let nothing = || EngineError::Usage("no loop is active or awaiting review".into());
    let (state, findings) = LoopManager::open_existing(site, id)?
        .ok_or_else(nothing)?
        .under_review(id)?
        .ok_or_else(nothing)?;
    if !is_sure && !ask(&findings).await? {
        console.note("Nothing was approved.");
        return Ok(Exit::Stopped);
    }
    let state = LoopManager::open(site)?.approve(site, state, &findings)?;
    let outcome = round::play(
        site,
        &DaemonMeasurer::new(Start::IfNeeded, None),
        state,
        &Turn::approval(),
        &|event| console.progress(event),
    )
    .await?;
    console.round(&outcome);
    if outcome.state.status() == "interrupted" {
        console.note("`moai-loop resume` starts the agent again.");
    }
    Ok(outcome.exit())
}

async fn ask(findings: &[Finding]) -> Result<bool, EngineError> {
    if !std::io::stdin().is_terminal() {
        return Err(EngineError::Usage("approval is a person's to give. Run this in a terminal, use /moai:approve, or add --yes".into()));
    }
    _ = write!(
        anstream::stderr(),
        "{}\nAccept these, and the configuration as it is now? [y/N] ",
        render::for_review(findings)
    );
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    Ok(matches!(answer, Ok(Some(Ok(line))) if crate::config::boolean(&line) == Some(true)))
}
