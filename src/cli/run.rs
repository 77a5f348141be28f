//! `run`, and the bare command.

use camino::Utf8Path;
use serde_json::json;

use super::console::Console;
use crate::args::{CheckArgs, RunArgs};
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::machine::Input;
use crate::loops::{LoopState, Turn};
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience, LoopView};
use crate::runtime::{self, LoopManager, LoopOptions, RoundOutcome};
use crate::sys::fs::Lock;
use crate::{app, gates, text};

/// How the work between rounds reaches a loop that starts no agent.
#[derive(Clone, Copy, PartialEq)]
pub enum Work<'a> {
    /// This command reports it, with the agent's last message.
    Reported(&'a str),
    /// Each save of a file reports it.
    Watched,
}

/// Only an explicit `run` starts an agent because the configuration names one.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Bare,
    Explicit,
}

pub async fn run(
    cx: &Context,
    console: &Console,
    prompt: Option<String>,
    args: RunArgs,
    spelling: Spelling,
    dir: &Utf8Path,
) -> Result<Exit, Error> {
    gates::check_not_reentered(cx)?;
    if cx.inherited().is_agent {
        console.note("This is a loop's agent, so the work is checked, and no round is played.");
        let args = CheckArgs { gates: args.gates, ..CheckArgs::default() };
        return super::check::check(cx, console, args, dir).await;
    }
    let message = args.message.clone().unwrap_or_default();
    let is_dry = args.dry_run;
    let work = if args.watch { Work::Watched } else { Work::Reported(&message) };
    let mut options = args.options(prompt, cx, dir).await?;
    options.agent.may_drive = spelling == Spelling::Explicit && work != Work::Watched;
    if is_dry { dry_run(cx, console, &options) } else { play(cx, console, &options, work).await }
}

/// Plays one round. If the loop starts its own agent or is watched, plays all of them.
pub async fn play(
    cx: &Context,
    console: &Console,
    options: &LoopOptions,
    work: Work<'_>,
) -> Result<Exit, Error> {
    let begun = LoopManager::with(cx, |manager| begin(manager, console, options))?;
    let Some((state, driver_lock)) = begun else { return Ok(Exit::Stopped) };

    // A driver keeps its own servers warm, so it leaves no daemon behind in a worktree.
    let is_driven_in_worktree = driver_lock.is_some() && state.spec.worktree.is_some();
    let measurer =
        DaemonMeasurer::new(if is_driven_in_worktree { Start::Never } else { Start::IfNeeded });
    let outcome = match (driver_lock, work) {
        (Some(driver_lock), _) => {
            console.note(&format!(
                "Driving loop {}. After Ctrl-C, `moai-loop resume` goes on with it.",
                state.id
            ));
            runtime::drive(cx, &measurer, state, driver_lock).await?
        }
        (None, Work::Watched) => {
            let show = |outcome: &RoundOutcome| {
                console.clear();
                console.round(outcome);
                console.note("Save a file for the next round. Ctrl-C leaves the loop active.");
            };
            app::watch(cx, &measurer, state, show).await?
        }
        (None, Work::Reported(message)) => {
            let turn = Turn::from_message(message, &state.spec.task);
            runtime::play(cx, &measurer, &state, Input::TurnEnded(turn)).await?
        }
    };
    console.round(&outcome);
    Ok(outcome.exit())
}

/// Starts or resumes the loop, with its driver lock if it needs one. Returns `None`, and says why,
/// if loops were switched off from outside.
fn begin(
    manager: &mut LoopManager,
    console: &Console,
    options: &LoopOptions,
) -> Result<Option<(LoopState, Option<Lock>)>, Error> {
    if let Some(cancelled) = manager.cancelled.take() {
        console.round(&RoundOutcome::as_stored(manager, cancelled)?);
        return Ok(None);
    }
    if manager.inherited.active == Some(false) {
        console.note("MOAI_LOOP_ACTIVE is false, so no loop was started. Unset it, or use `moai-loop check`.");
        console.no_loop();
        return Ok(None);
    }
    let mut state = manager.begin(options)?;
    let driver_lock =
        if state.driver().is_some() { Some(manager.lock_driver(&mut state)?) } else { None };
    console.notes(&manager.store.take_notices()?);
    Ok(Some((state, driver_lock)))
}

fn dry_run(cx: &Context, console: &Console, options: &LoopOptions) -> Result<Exit, Error> {
    let settings = cx.settings()?;
    console.notes(&settings.warnings);
    let mut state = options.new_loop(cx, &settings)?;
    state.progress.iteration = 1;
    if let Some(plan) = &mut state.plan {
        plan.take_next("");
    }
    let prompt =
        render::prompt(LoopView { state: &state, round: None, report_path: "".into() }, &[], &[]);
    let driver = state.driver();
    let command =
        driver.map(|driver| runtime::agent_command_line(driver, "PROMPT", "PROMPT_FILE".into()));
    let uses_stdin = driver.map(|driver| driver.next_backend().takes_stdin());
    let line = match &command {
        None => "none; no agent is named".to_owned(),
        Some(words) => {
            text::shell_line(words) + if uses_stdin == Some(true) { " < PROMPT" } else { "" }
        }
    };
    console.report(
        Audience::File,
        |_| format!("Command: {line}\n\nPrompt, to which each round adds what it measured:\n\n{prompt}"),
        || json!({"schema": 1, "dry_run": true, "command": command, "prompt_on_stdin": uses_stdin, "prompt": prompt}),
    );
    Ok(Exit::Complete)
}
