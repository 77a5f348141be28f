//! `pause`, `resume`, `cancel` and `blocked`.

use super::args::WhichLoop;
use super::console::Console;
use crate::engine::lifecycle::{Desk, Steer};
use crate::engine::round::Played;
use crate::engine::{EngineError, Site};
use crate::loops::Ending;
use crate::model::Exit;
use crate::render::{self, Look};

pub fn blocked(reason: &[String]) -> Result<Steer, EngineError> {
    match reason.join(" ").trim() {
        "" => {
            Err(EngineError::Usage("say what stands in the way: moai-loop blocked \"why\"".into()))
        }
        reason => Ok(Steer::End(Ending::Blocked(reason.to_owned()))),
    }
}

pub fn steer(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
    steer: Steer,
) -> Result<Exit, EngineError> {
    let id = which.loop_id.as_deref();
    if let Some(mut desk) = Desk::open_existing(site, id)? {
        console.notes(&desk.ledger.take_notices()?);
        if let Some(state) = desk.steer(id, steer)? {
            let played = Played::as_stored(&mut desk, state)?;
            if played.state.ending().is_none() {
                console.report(
                    Look::Brief,
                    |_| render::one_line(&played.state) + "\n",
                    || render::json::round(Some(played.view())),
                );
                return Ok(Exit::Complete);
            }
            // An agent may have run this, so the next hook tells the person.
            desk.announce_end(&played.state)?;
            console.round(&played);
            return Ok(Exit::Complete);
        }
    }
    console.no_loop();
    Ok(Exit::Complete)
}
