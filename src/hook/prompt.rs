//! Slash commands. Their arguments come here as JSON, so no shell ever reads a prompt.

use clap::Parser;

use super::{Call, Reply, slash};
use crate::app;
use crate::args::{RunArgs, WhichLoop};
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::machine::Input;
use crate::loops::{LoopState, Turn};
use crate::model::Error;
use crate::render;
use crate::runtime::{self, LoopManager, LoopOptions, RoundOutcome};

#[derive(Parser)]
#[command(name = "the command", no_binary_name = true, disable_help_flag = true)]
struct Line<T: clap::Args> {
    #[command(flatten)]
    options: T,
}

pub async fn prompt(call: &Call) -> Result<Reply, Error> {
    let Some(name) = call.payload.command_name.as_deref() else {
        // Qwen Code also calls this hook after each tool, with no prompt. The turn goes on.
        if call.payload.prompt.as_deref() == Some("") {
            return Ok(Reply::Silence);
        }
        call.note_turn_start().await?;
        // With no loop running, notices are given now. At the Stop hook they would take the place
        // of this turn's judgement.
        let notices = LoopManager::with_existing(&call.cx, None, |manager| {
            if manager.store.live().is_empty() {
                manager.store.take_notices()
            } else {
                Ok(Vec::new())
            }
        })?;
        return Ok(Reply::telling(&notices.unwrap_or_default()));
    };
    let slash::Line { prompt, words, doubt } =
        slash::split(call.payload.command_args.as_deref().unwrap_or_default());
    let owner = call.payload.conversation().map(str::to_owned);
    let done = match name.trim_start_matches('/') {
        "moai:loop" | "ralph-loop" | "moai:ralph-loop" => match doubt {
            Some(flag) => Err(Error::usage(
                format!("it is unclear whether {flag} is part of the prompt"),
                "Put the prompt in quotes, and options outside them",
            )),
            None => run(call, prompt, &words).await,
        },
        "moai:cancel-loop" | "cancel-ralph" | "moai:cancel-ralph" => {
            steer(call, &words, Input::Cancel("by a slash command".into()))
        }
        "moai:approve" => approve(call, &words).await,
        "moai:pause" => steer(call, &words, Input::Pause),
        "moai:resume" => steer(call, &words, Input::Resume { owner }),
        _ => return Ok(Reply::Silence),
    };
    Ok(match done {
        Ok((text, notices)) => {
            Reply::Context { event: "UserPromptExpansion".into(), text, notices }
        }
        Err(error) => Reply::Refuse(format!("moai-loop did nothing: {error}")),
    })
}

fn options<T: clap::Args>(words: &[String]) -> Result<T, Error> {
    Line::try_parse_from(words).map(|line| line.options).map_err(|error| {
        let first = error
            .to_string()
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .to_owned();
        Error::usage(first, "If it is part of the prompt, put the prompt in quotes")
    })
}

/// What to tell the agent, and what to tell the person.
type Told = (String, Vec<String>);

async fn run(call: &Call, prompt: Option<String>, words: &[String]) -> Result<Told, Error> {
    let cx = &call.cx;
    let args = options::<RunArgs>(words)?;
    if args.agent != Default::default() || args.dry_run || args.watch {
        return Err(Error::usage(
            "a slash command plays a loop in this conversation",
            "For these options, use `moai-loop run` in a terminal",
        ));
    }
    let options = LoopOptions {
        owner: call.payload.conversation().map(str::to_owned),
        ..args.options(prompt, cx, &cx.root).await?
    };
    let state = LoopManager::with(cx, |manager| manager.begin(&options))?;
    let state = call.follow_agent(state).await?;
    let measurer = DaemonMeasurer::new(Start::IfNeeded);
    Ok(describe(runtime::play(cx, &measurer, &state, Input::TurnEnded(Turn::default())).await?))
}

async fn approve(call: &Call, words: &[String]) -> Result<Told, Error> {
    let id = options::<WhichLoop>(words)?.loop_id;
    let (state, findings) = app::under_review(&call.cx, id.as_deref())?;
    let measurer = DaemonMeasurer::new(Start::IfNeeded);
    Ok(describe(app::approve(&call.cx, &measurer, &state, &findings, None).await?))
}

fn describe(mut outcome: RoundOutcome) -> Told {
    outcome.notices.push(render::one_line(&outcome.state));
    (render::round_for_hook(outcome.view()), outcome.notices)
}

fn steer(call: &Call, words: &[String], input: Input) -> Result<Told, Error> {
    let named = options::<WhichLoop>(words)?.loop_id;
    let outcome = LoopManager::with_existing(&call.cx, named.as_deref(), |manager| {
        let is_own = |state: &&LoopState| {
            state.owner().is_some() && state.owner() == call.payload.conversation()
        };
        let own = manager.store.live().iter().rfind(is_own).map(|state| state.id.clone());
        let Some(state) = manager.current(named.clone().or(own).as_deref())? else {
            return Ok(None);
        };
        let state = manager.steer(state, input)?;
        RoundOutcome::as_stored(manager, state).map(Some)
    })?;
    let Some(outcome) = outcome.flatten() else {
        return Ok(("No loop is active.".into(), Vec::new()));
    };
    let line = render::one_line(&outcome.state);
    if outcome.state.is_active() {
        Ok((render::round_for_hook(outcome.view()), vec![line]))
    } else {
        Ok((line.clone(), vec![line]))
    }
}
