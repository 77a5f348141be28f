use super::{Call, Reply};
use crate::loops::{LoopState, Ownership};
use crate::render::{self, Audience};
use crate::runtime::EngineError;
use crate::runtime::manager::LoopManager;
use crate::runtime::round::RoundOutcome;
use crate::sys::{self, env};

pub fn session_start(call: &Call) -> Result<Reply, EngineError> {
    let manager = LoopManager::open_existing(&call.site, None)?
        .filter(|_| env::flag("MOAI_DISABLE_LOOP_CONTROLLER") != Some(true));
    let Some(mut manager) = manager else { return Ok(Reply::Silence) };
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
    let outcome = RoundOutcome::as_stored(&mut manager, state.clone())?;
    let text = format!(
        "{} Its last report:\n\n{}",
        render::one_line(state),
        render::round(outcome.view(), Audience::Agent)
    );
    Ok(Reply::Context { event: "SessionStart".into(), text, notices: outcome.notices })
}
