use tokio::time::Instant;

use super::{Payload, Reply};
use crate::daemon::{Remote, Start};
use crate::engine::lifecycle::{Desk, Wishes};
use crate::engine::{self, EngineError, Site, round};
use crate::loops::Turn;
use crate::render::{self, Look};
use crate::store;
use crate::sys::env::Inherited;

pub async fn stop(site: &Site, payload: &Payload, deadline: Instant) -> Result<Reply, EngineError> {
    let may_start = Inherited::read(&site.root).active == Some(true);
    if !may_start && !store::exists(&site.root) {
        return Ok(Reply::Silence);
    }
    engine::refuse_reentry(&site.root)?;
    let mut desk = Desk::open(site)?;
    let state = match desk.current(None)? {
        // A loop obeys the switch as it was at its start, like its gates.
        Some(state) if state.stop_hook => state,
        None if may_start && desk.cancelled.is_none() && site.settings()?.stop_hook => {
            desk.start(&Wishes::default())?
        }
        _ => return Ok(Reply::telling(&desk.ledger.take_notices()?)),
    };
    drop(desk);
    let turn = Turn::from_message(payload.last_assistant_message.as_deref().unwrap_or_default());
    let (id, measurer) = (state.id.clone(), Remote::new(Start::IfNeeded, Some(deadline)));
    let mut played = match round::play(site, &measurer, state, &turn, &|_| {}).await {
        Err(EngineError::StillMeasuring) => return wait(site, &id),
        played => played?,
    };
    let text = render::round(played.view(), Look::Brief);
    if played.state.is_active() {
        return Ok(Reply::Block { guidance: text, notices: played.notices });
    }
    played.notices.push(text);
    Ok(Reply::telling(&played.notices))
}

/// Sends the agent back to wait, which is no iteration. It is not kept waiting for ever.
fn wait(site: &Site, id: &str) -> Result<Reply, EngineError> {
    const MOST_WAITS: u32 = 6;
    let mut desk = Desk::open(site)?;
    let Some(mut state) = desk.ledger.get(id).cloned() else {
        return Ok(Reply::telling(&desk.ledger.take_notices()?));
    };
    state.waits = (state.waits + 1) % (MOST_WAITS + 1);
    desk.ledger.save(&state)?;
    Ok(match state.waits {
        0 => Reply::Release("moai-loop verified nothing: the measurement keeps outlasting this hook. Run `moai-loop` to finish the round.".into()),
        _ => Reply::Block { guidance: render::STILL_MEASURING.into(), notices: Vec::new() },
    })
}
