//! `cancel` and `blocked`.

use super::args::WhichLoop;
use super::console::Console;
use crate::engine::lifecycle::Desk;
use crate::engine::round::Played;
use crate::engine::{EngineError, Site};
use crate::loops::Ending;
use crate::model::Exit;

pub fn cancel(site: &Site, console: &Console, which: &WhichLoop) -> Result<Exit, EngineError> {
    end(site, console, which, Ending::Cancelled("by `moai-loop cancel`".into()))
}

pub fn blocked(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
    reason: &str,
) -> Result<Exit, EngineError> {
    if reason.trim().is_empty() {
        return Err(EngineError::Usage(
            "say what stands in the way: moai-loop blocked \"why\"".into(),
        ));
    }
    end(site, console, which, Ending::Blocked(reason.trim().to_owned()))
}

fn end(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
    ending: Ending,
) -> Result<Exit, EngineError> {
    let id = which.loop_id.as_deref();
    if let Some(mut desk) = Desk::open_existing(site, id)? {
        console.notes(&desk.ledger.take_notices()?);
        if let Some(mut state) = desk.current(id)? {
            state.end(ending, crate::sys::now());
            desk.ledger.save(&state)?;
            let played = Played::as_stored(&mut desk, state)?;
            // An agent may have run this, so the next hook tells the person.
            desk.announce_end(&played.state)?;
            console.round(&played);
            return Ok(Exit::Complete);
        }
    }
    console.no_loop();
    Ok(Exit::Complete)
}
