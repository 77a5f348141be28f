//! Pauses, resumes or ends a loop, without measuring.

use crate::loops::machine::Input;
use crate::model::Error;
use crate::project::Context;
use crate::runtime::{self, LoopManager, RoundOutcome};
use crate::sys::secrets;

pub fn blocked_input(cx: &Context, reason: &str) -> Result<Input, Error> {
    let reason = secrets::known().mask(reason.trim());
    if reason.is_empty() {
        return Err(Error::usage(
            "no reason was given",
            "Say what stands in the way: moai-loop blocked \"why\"",
        ));
    }
    Ok(Input::Blocked { reason, is_from_driven_agent: cx.inherited().is_agent })
}

/// Returns `None` if there is no loop.
pub async fn steer(
    cx: &Context,
    id: Option<&str>,
    input: Input,
) -> Result<Option<RoundOutcome>, Error> {
    let steered = LoopManager::with_existing(cx, id, |manager| {
        for notice in manager.store.take_notices()? {
            cx.note(notice);
        }
        let Some(mut state) = manager.current(id)? else { return Ok(None) };
        // An agent that ends a loop may have weakened a test since the last round.
        if cx.is_agent_shell && matches!(input, Input::Cancel(_) | Input::Blocked { .. }) {
            state.review.is_carried = true;
        }
        let state = manager.steer(state, input)?;
        let outcome = RoundOutcome::as_stored(manager, state)?;
        if outcome.state.ending().is_some() {
            // An agent may have run this command, so the next hook tells the person.
            manager.announce_end(&outcome.state)?;
        }
        Ok(Some(outcome))
    })?;
    let Some(mut outcome) = steered.flatten() else { return Ok(None) };
    if outcome.state.ending().is_some() && !outcome.state.is_driven() {
        runtime::wind_up(cx, &mut outcome).await?;
    }
    Ok(Some(outcome))
}
