//! Slash commands. Their arguments come here as JSON, so no shell ever reads a prompt.

use clap::Parser;

use super::{Call, Reply, slash};
use crate::app::turns;
use crate::args::{RunArgs, WhichLoop};
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::{Ending, LoopState, Turn};
use crate::render::{self, Audience};
use crate::runtime::EngineError;
use crate::runtime::manager::{LoopManager, Steer};
use crate::runtime::options::LoopOptions;
use crate::runtime::round::{self, RoundOutcome};

#[derive(Parser)]
#[command(name = "the command", no_binary_name = true, disable_help_flag = true)]
struct Line<T: clap::Args> {
    #[command(flatten)]
    options: T,
}

pub async fn prompt(call: &Call) -> Result<Reply, EngineError> {
    let Some(name) = call.payload.command_name.as_deref() else {
        turns::note_start(&call.site, call.payload.conversation().filter(|_| call.options.always))
            .await?;
        // Said now, so that they do not stand in for this turn's judgement.
        let manager = LoopManager::open_existing(&call.site, None)?
            .filter(|manager| manager.store.live().is_empty());
        return Ok(Reply::telling(
            &manager
                .map(|mut manager| manager.store.take_notices())
                .transpose()?
                .unwrap_or_default(),
        ));
    };
    let slash::Line { prompt, words, doubt } =
        slash::split(call.payload.command_args.as_deref().unwrap_or_default());
    let owner = call.payload.conversation().map(str::to_owned);
    let done = match name.trim_start_matches('/') {
        "moai:loop" | "ralph-loop" | "moai:ralph-loop" => match doubt {
            Some(flag) => Err(EngineError::Usage(format!(
                "it is unclear whether {flag} is part of the prompt. Put the prompt in quotes, and options outside them"
            ))),
            None => run(call, prompt, &words).await,
        },
        "moai:cancel-loop" | "cancel-ralph" | "moai:cancel-ralph" => {
            steer(call, &words, Steer::End(Ending::Cancelled("by a slash command".into())))
        }
        "moai:approve" => approve(call, &words).await,
        "moai:pause" => steer(call, &words, Steer::Pause),
        "moai:resume" => steer(call, &words, Steer::Resume { owner }),
        _ => return Ok(Reply::Silence),
    };
    Ok(match done {
        Ok((text, notices)) => {
            Reply::Context { event: "UserPromptExpansion".into(), text, notices }
        }
        Err(error) => Reply::Refuse(format!("moai-loop did nothing: {error}")),
    })
}

fn options<T: clap::Args>(words: &[String]) -> Result<T, EngineError> {
    Line::try_parse_from(words).map(|line| line.options).map_err(|error| {
        let first = error
            .to_string()
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .to_owned();
        EngineError::Usage(format!(
            "{first}. If it is part of the prompt, put the prompt in quotes"
        ))
    })
}

/// What to tell the agent, and what to tell the person.
type Told = (String, Vec<String>);

async fn run(call: &Call, prompt: Option<String>, words: &[String]) -> Result<Told, EngineError> {
    let site = &call.site;
    let args = options::<RunArgs>(words)?;
    if args.agent != Default::default() || args.dry_run || args.watch {
        return Err(EngineError::Usage(
            "a slash command plays a loop in this conversation. For these options, use `moai-loop run` in a terminal"
                .into(),
        ));
    }
    let options = LoopOptions {
        owner: call.payload.conversation().map(str::to_owned),
        ..args.options(prompt, site, &site.root).await?
    };
    let state = LoopManager::open(site)?.begin(&options)?;
    play(call, state, &Turn::default()).await
}

async fn approve(call: &Call, words: &[String]) -> Result<Told, EngineError> {
    let id = options::<WhichLoop>(words)?.loop_id;
    let mut manager = LoopManager::open(&call.site)?;
    let (state, findings) = manager
        .under_review(id.as_deref())?
        .ok_or(EngineError::Usage("no loop is active or awaiting review".into()))?;
    let state = manager.approve(&call.site, state, &findings)?;
    drop(manager);
    play(call, state, &Turn::approval()).await
}

async fn play(call: &Call, state: LoopState, turn: &Turn) -> Result<Told, EngineError> {
    let site = &call.site;
    let measurer = DaemonMeasurer::new(Start::IfNeeded, Some(call.deadline));
    let mut outcome = match round::play(site, &measurer, state.clone(), turn, &|_| {}).await {
        Err(EngineError::StillMeasuring) => {
            RoundOutcome::as_stored(&mut LoopManager::open(site)?, state)?
        }
        outcome => outcome?,
    };
    outcome.notices.push(render::one_line(&outcome.state));
    Ok((render::round(outcome.view(), Audience::Agent), outcome.notices))
}

fn steer(call: &Call, words: &[String], steer: Steer) -> Result<Told, EngineError> {
    let id = options::<WhichLoop>(words)?.loop_id;
    let Some(mut manager) = LoopManager::open_existing(&call.site, id.as_deref())? else {
        return Ok(("No loop is active.".into(), Vec::new()));
    };
    let own = manager
        .store
        .live()
        .iter()
        .rfind(|state| state.owner().is_some() && state.owner() == call.payload.conversation());
    let id = id.or(own.map(|state| state.id.clone()));
    let Some(state) = manager.steer(id.as_deref(), steer)? else {
        return Ok(("No loop is active.".into(), Vec::new()));
    };
    let line = render::one_line(&state);
    let outcome = RoundOutcome::as_stored(&mut manager, state)?;
    Ok((
        if outcome.state.is_active() {
            render::round(outcome.view(), Audience::Agent)
        } else {
            line.clone()
        },
        vec![line],
    ))
}
