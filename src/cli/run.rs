use super::console::Console;
use crate::daemon::{Remote, Start};
use crate::engine::lifecycle::{Desk, Wishes};
use crate::engine::round::{self, Played};
use crate::engine::{self, EngineError, Site};
use crate::loops::Turn;
use crate::model::Exit;

pub async fn run(
    site: &Site,
    console: &Console,
    message: Option<String>,
    wishes: Wishes,
) -> Result<Exit, EngineError> {
    engine::refuse_reentry(&site.root)?;
    let mut desk = Desk::open(site)?;
    if let Some(cancelled) = desk.cancelled.take() {
        console.round(&Played::as_stored(&mut desk, cancelled)?);
        return Ok(Exit::Stopped);
    }
    if desk.inherited.active == Some(false) {
        console.note("MOAI_LOOP_ACTIVE is false, so no loop was started. Unset it, or use `moai-loop check`.");
        console.no_loop();
        return Ok(Exit::Stopped);
    }
    let state = desk.begin(&wishes)?;
    let turn = Turn::from_message(&message.unwrap_or_default(), &state.task);
    console.notes(&desk.ledger.take_notices()?);
    drop(desk);
    let played = round::play(site, &Remote::new(Start::IfNeeded, None), state, &turn, &|event| {
        console.progress(event)
    })
    .await?;
    console.round(&played);
    Ok(played.exit())
}
