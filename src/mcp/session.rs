//! How the files were when a session began. An agent may edit a test first and start its loop after.

use crate::app::turns;
use crate::model::Error;
use crate::project::Context;
use crate::runtime::BaselineSource;

/// Stores the files as they are, unless the last commit has just those.
pub async fn note_start(cx: &Context) -> Result<(), Error> {
    let is_committed = cx.git().changed_files().await.is_some_and(|files| files.is_empty());
    if is_committed || cx.inherited().is_agent || cx.require_trust().is_err() {
        return Ok(());
    }
    turns::note_start(cx, cx, &name(cx).await).await
}

pub async fn baseline(cx: &Context) -> Result<BaselineSource, Error> {
    let start = turns::start_of(cx, &name(cx).await)?;
    Ok(start.map_or(BaselineSource::Head, BaselineSource::Snapshot))
}

/// The name has the commit in it, so that a later commit takes the snapshot's place.
async fn name(cx: &Context) -> String {
    format!("mcp {} {}", std::process::id(), cx.git().head().await.unwrap_or_default())
}
