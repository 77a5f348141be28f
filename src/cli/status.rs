use super::args::WhichLoop;
use super::console::Console;
use crate::engine::lifecycle::Desk;
use crate::engine::round::Played;
use crate::engine::{EngineError, Site};
use crate::model::Exit;
use crate::render::{self, Look};

pub fn status(site: &Site, console: &Console, which: &WhichLoop) -> Result<Exit, EngineError> {
    let Some(mut desk) = Desk::open_existing(site, which.loop_id.as_deref())? else {
        console.no_loop();
        return Ok(Exit::Complete);
    };
    let shown = match (desk.current(which.loop_id.as_deref())?, &which.loop_id) {
        (Some(state), _) => Some(state),
        (None, Some(id)) => desk.ledger.find(id)?,
        (None, None) => desk.ledger.newest()?,
    };
    console.notes(&desk.ledger.take_notices()?);
    match shown.map(|state| Played::as_stored(&mut desk, state)).transpose()? {
        Some(played) => console.report(
            Look::Whole,
            |look| render::status(played.view(), look),
            || render::json::round(Some(played.view())),
        ),
        None => console.no_loop(),
    }
    Ok(Exit::Complete)
}
