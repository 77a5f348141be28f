use super::{Call, Reply};
use crate::engine::EngineError;
use crate::engine::desk::Desk;
use crate::engine::round::Played;
use crate::loops::{Claim, LoopState};
use crate::render::{self, Look};
use crate::sys::{self, env};

pub fn session_start(call: &Call) -> Result<Reply, EngineError> {
    let desk = Desk::open_existing(&call.site, None)?
        .filter(|_| env::flag("MOAI_DISABLE_LOOP_CONTROLLER") != Some(true));
    let Some(mut desk) = desk else { return Ok(Reply::Silence) };
    let is_own = |state: &&LoopState| {
        state.is_active()
            && call
                .payload
                .conversation()
                .is_none_or(|own| matches!(state.claim(own, sys::now()), Claim::Own | Claim::Open))
    };
    let live: Vec<LoopState> =
        desk.nearby().into_iter().filter(|state| state.stop_hook && !state.is_driven).collect();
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
    let played = Played::as_stored(&mut desk, state.clone())?;
    let text = format!(
        "{} Its last report:\n\n{}",
        render::one_line(state),
        render::round(played.view(), Look::Brief)
    );
    Ok(Reply::Context { event: "SessionStart".into(), text, notices: played.notices })
}
