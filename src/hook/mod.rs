//! Answers to agent clients. Whatever goes wrong here must neither trap the agent nor look like
//! success.

mod locate;
mod payload;
mod post_edit;
mod prompt;

mod repeated_stop;
mod session_start;
mod slash;
mod stop;
mod transcript;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use self::locate::Location;
use camino::Utf8PathBuf;
use tokio::time::Instant;

use self::payload::Payload;
use crate::agents::Reply;
use crate::app::turns;
use crate::args::{Global, HookArgs, HookCommand};
use crate::config::hook_config::{QUICK_SECONDS, STOP_SECONDS};
use crate::loops::LoopState;
use crate::model::{Error, Exit};
use crate::project::{self, Context};
use crate::runtime;

/// One call of a hook.
struct Call {
    cx: Context,
    payload: Payload,
    options: HookArgs,
    /// The project's folder in the checkout that the agent is in, where that is known.
    agent_root: Option<Utf8PathBuf>,
}

impl Call {
    /// Records the files as they are now, so that `--always` can tell what the next turn changed.
    async fn note_turn_start(&self) -> Result<(), Error> {
        match self.payload.conversation() {
            Some(conversation) if self.options.always && self.cx.require_trust().is_ok() => {
                turns::note_start(&self.cx, &self.at_agent(), conversation).await
            }
            _ => Ok(()),
        }
    }

    /// The project as it is in the checkout that the agent is in.
    fn at_agent(&self) -> Context {
        self.cx.at(self.agent_root.as_ref().unwrap_or(&self.cx.root))
    }

    /// Moves a loop to the checkout that the agent is in.
    async fn follow_agent(&self, state: LoopState) -> Result<LoopState, Error> {
        match &self.agent_root {
            Some(root) => runtime::follow_agent(&self.cx, state, root).await,
            None => Ok(state),
        }
    }
}

pub async fn answer(command: HookCommand, start: &Context, global: &Global) -> Result<Exit, Error> {
    let started = Instant::now();
    let (options, usual_seconds) = match &command {
        HookCommand::Stop(options) | HookCommand::Prompt(options) => (options, STOP_SECONDS),
        HookCommand::PostEdit(options) | HookCommand::SessionStart(options) => {
            (options, QUICK_SECONDS)
        }
    };
    let payload = Payload::read().await;
    let Location { mut cx, agent_root } = match global.directory {
        Some(_) => Location { cx: project::find(start).await, agent_root: None },
        None => locate::locate(start, &payload, options.client()).await?,
    };
    cx.screen().await?;
    let limit = Duration::from_secs(options.timeout.unwrap_or(usual_seconds).into());
    let time_to_answer = (limit / 3).min(Duration::from_secs(20));
    cx.deadline = Some(started + limit - time_to_answer);

    // When a loop started this agent, that loop's driver does all the counting.
    let is_driven = cx.inherited().is_agent;
    tracing::info!(target: "moai_loop::hook", "{command:?} in {}", cx.root);
    let call = Call { cx, payload, options: options.clone(), agent_root };
    let reply = match command {
        HookCommand::PostEdit(_) => post_edit::post_edit(&call).await?,
        _ if is_driven => Reply::Silence,
        HookCommand::Stop(_) => stop::stop(&call).await?,
        HookCommand::SessionStart(_) => session_start::session_start(&call)?,
        HookCommand::Prompt(_) => prompt::prompt(&call).await?,
    };
    let milliseconds = started.elapsed().as_millis();
    tracing::info!(target: "moai_loop::hook", "answered {} after {milliseconds} ms", reply.name());
    let output = match call.options.client() {
        Some(client) => client.write_reply(reply),
        None => reply.into_exit_status(),
    };
    Ok(output.print())
}

/// Turns an error or a panic into a reply that lets the agent stop. Clients take exit 2, and some
/// take a panic's 101, as an order to go on for ever.
pub fn guarded(hook: impl FnOnce() -> Result<Exit, String>) -> Exit {
    let why = match catch_unwind(AssertUnwindSafe(hook)) {
        Ok(Ok(exit)) => return exit,
        Ok(Err(error)) => error,
        Err(_) => "it crashed. Please report this, with what it printed".to_owned(),
    };
    tracing::error!(target: "moai_loop::hook", "{why}");
    Reply::unverified(&why).into_json().print()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_lets_the_agent_go() {
        assert_eq!(super::guarded(|| panic!("on purpose")), crate::model::Exit::Complete);
    }
}
