//! For `hook stop --always`, which gates every turn: how the files were when a turn began.

use crate::model::{Error, Hash};
use crate::project::{self, Context};
use crate::store::{LoopStore, Objects};

/// `agent` is the project in the checkout that the agent is in.
pub async fn note_start(cx: &Context, agent: &Context, conversation: &str) -> Result<(), Error> {
    let tree = project::scan(agent, &cx.settings()?.tool_settings).await;
    let snapshot = Objects::open(&cx.root)?.snapshot(&tree)?;
    LoopStore::open(&cx.root)?.note_turn_start(conversation, snapshot)
}

/// The stored snapshot from the start of the conversation's turn, if one was taken.
pub fn start_of(cx: &Context, conversation: &str) -> Result<Option<Hash>, Error> {
    Ok(LoopStore::open(&cx.root)?.turn_start(conversation))
}

/// Whether any file differs from `start`. Without that snapshot, HEAD stands in for it.
pub async fn has_changed_since(
    cx: &Context,
    agent: &Context,
    start: Option<Hash>,
) -> Result<bool, Error> {
    if let Some(listing) = start
        && let Ok(earlier) = Objects::open(&cx.root)?.listing(listing)
    {
        let tree = project::scan(agent, &cx.settings()?.tool_settings).await;
        return Ok(earlier.digests.listed != tree.digests.listed);
    }
    Ok(agent.git().changed_files().await.is_none_or(|files| !files.is_empty()))
}
