use super::{Payload, Reply};
use crate::engine::lifecycle::{Desk, Wishes};
use crate::engine::{self, EngineError, Local, Site, round};
use crate::loops::Turn;
use crate::render::{self, Look};
use crate::store;
use crate::sys::env::Inherited;

pub async fn stop(site: &Site, payload: &Payload) -> Result<Reply, EngineError> {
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
    let mut played = round::play(site, &Local::default(), state, &turn, &|_| {}).await?;
    let text = render::round(played.view(), Look::Brief);
    if played.state.is_active() {
        return Ok(Reply::Block { guidance: text, notices: played.notices });
    }
    played.notices.push(text);
    Ok(Reply::telling(&played.notices))
}
