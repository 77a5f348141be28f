//! `pause`, `resume`, `cancel` and `blocked`.

use super::console::Console;
use crate::args::WhichLoop;
use crate::loops::{Ending, LoopState};
use crate::model::Exit;
use crate::render::{self, Audience};
use crate::runtime::manager::{LoopManager, Steer};
use crate::runtime::options::{AgentOptions, LoopOptions};
use crate::runtime::round::RoundOutcome;
use crate::runtime::{EngineError, Site};
use crate::sys::env;

pub fn blocked(reason: &[String]) -> Result<Steer, EngineError> {
    match reason.join(" ").trim() {
        "" => {
            Err(EngineError::Usage("say what stands in the way: moai-loop blocked \"why\"".into()))
        }
        reason => {
            let mut reason = reason.to_owned();
            crate::gates::clean(&mut reason);
            Ok(Steer::End(Ending::Blocked(reason)))
        }
    }
}

/// A loop that starts its own agent, and has lost its driver, gets this process for one.
pub async fn resume(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
) -> Result<Exit, EngineError> {
    let id = which.loop_id.as_deref();
    let waiting = |manager: LoopManager| {
        manager.choose(id, manager.nearby(), |state| state.status() != "active")
    };
    let found = LoopManager::open_existing(site, id)?.map(waiting).transpose()?.flatten();
    let chosen = &WhichLoop { loop_id: found.as_ref().map(|state| state.id.clone()) };
    match found {
        None if let Some(id) = id => Err(EngineError::Usage(format!(
            "loop {id} has ended, and cannot be resumed. `moai-loop status --loop-id {id}` shows it, and `moai-loop run` starts another"
        ))),
        Some(state) if state.driver().is_some() && !state.is_driven() => {
            let agent = AgentOptions { may_drive: true, ..AgentOptions::default() };
            let options = LoopOptions { id: Some(state.id), agent, ..LoopOptions::default() };
            super::run::play(site, console, &options, super::run::Work::Reported("")).await
        }
        _ => steer(site, console, chosen, Steer::Resume { owner: env::conversation() }),
    }
}

fn what_follows(state: &LoopState) -> String {
    match (state.is_active(), state.is_driven()) {
        (true, true) => "Its driver is running.".into(),
        (true, false) => {
            format!("The Stop hook or `moai-loop run --loop-id {}` plays its next round.", state.id)
        }
        (false, true) => "Its agent is finishing this turn.".into(),
        (false, false) => "`moai-loop resume` goes on with it.".into(),
    }
}

pub fn steer(
    site: &Site,
    console: &Console,
    which: &WhichLoop,
    steer: Steer,
) -> Result<Exit, EngineError> {
    let id = which.loop_id.as_deref();
    if let Some(mut manager) = LoopManager::open_existing(site, id)? {
        console.notes(&manager.store.take_notices()?);
        if let Some(state) = manager.steer(id, steer)? {
            let outcome = RoundOutcome::as_stored(&mut manager, state)?;
            if outcome.state.ending().is_none() {
                console.report(
                    Audience::Agent,
                    |_| match outcome.state.progress.blocked {
                        Some(_) => "Noted. End your turn, or run `moai-loop`: the next round takes it in.\n".into(),
                        None => format!("{} {}\n", render::one_line(&outcome.state), what_follows(&outcome.state)),
                    },
                    || render::json::round(Some(outcome.view())),
                );
                return Ok(Exit::Complete);
            }
            // An agent may have run this, so the next hook tells the person.
            manager.announce_end(&outcome.state)?;
            console.round(&outcome);
            return Ok(Exit::Complete);
        }
    }
    console.no_loop();
    Ok(Exit::Complete)
}
