//! `pause`, `resume`, `cancel` and `blocked`.

use super::console::Console;
use super::run::{self, Work};
use crate::app;
use crate::args::WhichLoop;
use crate::loops::LoopState;
use crate::loops::machine::Input;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::runtime::{AgentOptions, LoopManager, LoopOptions};

pub async fn blocked(
    cx: &Context,
    console: &Console,
    which: &WhichLoop,
    reason: &str,
) -> Result<Exit, Error> {
    steer(cx, console, which.loop_id.as_deref(), app::blocked_input(cx, reason)?).await
}

/// If the loop starts its own agent and has lost its driver, this process becomes its driver.
pub async fn resume(cx: &Context, console: &Console, which: &WhichLoop) -> Result<Exit, Error> {
    let id = which.loop_id.as_deref();
    let needs_resuming = |state: &LoopState| state.status() != "active";
    let found = LoopManager::with_existing(cx, id, |manager| {
        manager.choose(id, manager.nearby(), needs_resuming)
    })?;
    match (found.flatten(), id) {
        (None, Some(id)) => Err(Error::usage(
            format!("loop {id} has ended, and cannot be resumed"),
            format!(
                "`moai-loop status --loop-id {id}` shows it, and `moai-loop run` starts another"
            ),
        )),
        (Some(state), _) if state.driver().is_some() && !state.is_driven() => {
            let agent = AgentOptions { may_drive: true, ..AgentOptions::default() };
            let options = LoopOptions { id: Some(state.id), agent, ..LoopOptions::default() };
            run::play(cx, console, &options, Work::Reported("")).await
        }
        (found, _) => {
            let id = found.map(|state| state.id);
            steer(cx, console, id.as_deref(), Input::Resume { owner: cx.env.conversation() }).await
        }
    }
}

pub async fn steer(
    cx: &Context,
    console: &Console,
    id: Option<&str>,
    input: Input,
) -> Result<Exit, Error> {
    match app::steer(cx, id, input).await? {
        None => console.no_loop(),
        Some(outcome) if outcome.state.ending().is_some() => console.round(&outcome),
        Some(outcome) => console.report(
            Audience::Agent,
            |_| what_follows(&outcome.state),
            || render::json::round(Some(outcome.view())),
        ),
    }
    Ok(Exit::Complete)
}

fn what_follows(state: &LoopState) -> String {
    if state.progress.blocked.is_some() {
        return "Noted. End your turn, or run `moai-loop`: the next round takes it in.\n".into();
    }
    let next = match (state.is_active(), state.is_driven()) {
        (true, true) => "Its driver is running.".into(),
        (true, false) => {
            format!("The Stop hook or `moai-loop run --loop-id {}` plays its next round.", state.id)
        }
        (false, true) => "Its agent is finishing this turn.".into(),
        (false, false) => "`moai-loop resume` goes on with it.".into(),
    };
    format!("{} {next}\n", render::one_line(state))
}
