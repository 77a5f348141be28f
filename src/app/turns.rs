//! How the files were when a conversation's turn began, for a hook that gates every turn.

use crate::loops::LoopState;
use crate::model::Hash;
use crate::project::Scanner;
use crate::runtime::{EngineError, Site};
use crate::store::{LoopStore, Objects};
use crate::sys::git;

pub async fn note_start(site: &Site, conversation: Option<&str>) -> Result<(), EngineError> {
    let Some(conversation) = conversation else { return Ok(()) };
    let tree =
        Scanner::remembering(&site.root).scan(&site.root, &site.settings()?.tool_settings).await;
    let snapshot = Objects::open(&site.root)?.snapshot(&tree)?;
    Ok(LoopStore::open(&site.root)?.note_turn_start(conversation, snapshot)?)
}

pub fn start_of(site: &Site, conversation: Option<&str>) -> Result<Option<Hash>, EngineError> {
    Ok(LoopStore::open(&site.root)?.turn_start(conversation.unwrap_or_default()))
}

/// Where the start of the turn is not known, HEAD stands in for it.
pub async fn has_changed_since(site: &Site, start: Option<Hash>) -> Result<bool, EngineError> {
    let tree =
        Scanner::remembering(&site.root).scan(&site.root, &site.settings()?.tool_settings).await;
    Ok(match start.and_then(|listing| Objects::open(&site.root).ok()?.listing(listing).ok()) {
        Some(earlier) => earlier.digests.listed != tree.digests.listed,
        None => git::changed_files(&site.root).await.is_none_or(|files| !files.is_empty()),
    })
}

pub async fn work_digest(site: &Site, state: &LoopState) -> Hash {
    let root = &site.of(state).root;
    state.files_digest(&*Scanner::remembering(root).scan(root, &state.spec.tool_settings).await)
}
