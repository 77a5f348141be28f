//! The session-start hook: tells a new or compacted conversation where its loop stands.

use super::{Call, Reply};
use crate::loops::{LoopState, Ownership};
use crate::model::Error;
use crate::render;
use crate::runtime::{LoopManager, RoundOutcome};
use crate::sys;

pub fn session_start(call: &Call) -> Result<Reply, Error> {
    if call.cx.env.flag("MOAI_DISABLE_LOOP_CONTROLLER") == Some(true) {
        return Ok(Reply::Silence);
    }
    let reply =
        LoopManager::with_existing(&call.cx, None, |manager| describe_loops(call, manager))?;
    Ok(reply.unwrap_or(Reply::Silence))
}

fn describe_loops(call: &Call, manager: &mut LoopManager) -> Result<Reply, Error> {
    let is_own = |state: &&LoopState| {
        state.is_active()
            && call.payload.conversation().is_none_or(|own| {
                matches!(state.ownership(own, sys::now()), Ownership::Own | Ownership::Open)
            })
    };
    let live: Vec<LoopState> = manager
        .nearby()
        .into_iter()
        .filter(|state| state.spec.stop_hook && !state.is_driven())
        .collect();
    let Some(state) = live.iter().rfind(is_own) else {
        let hint = |state: &LoopState| {
            format!(
                "{} It is not this conversation's; `moai-loop resume --loop-id {}` hands it over.",
                render::one_line(state),
                state.id
            )
        };
        return Ok(Reply::telling(&live.iter().map(hint).collect::<Vec<_>>()));
    };
    let outcome = RoundOutcome::as_stored(manager, state.clone())?;
    let text = format!(
        "{} Its last report:\n\n{}",
        render::one_line(state),
        render::round_for_hook(outcome.view())
    );
    Ok(Reply::Context { event: "SessionStart".into(), text, notices: outcome.notices })
}
