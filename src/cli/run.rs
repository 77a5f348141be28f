use camino::Utf8PathBuf;
use serde_json::json;

use super::console::Console;
use crate::args::{CheckArgs, RunArgs};
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::Turn;
use crate::model::Exit;
use crate::render::{self, Audience, LoopView};
use crate::runtime::manager::LoopManager;
use crate::runtime::options::LoopOptions;
use crate::runtime::round::{self, RoundOutcome};
use crate::runtime::{EngineError, Site, drive};
use crate::sys::env::Inherited;
use crate::{app, gates, text};

/// How the work between rounds comes to be measured, where moai-loop starts no agent.
#[derive(Clone, Copy, PartialEq)]
pub enum Work<'a> {
    /// By this command, with the agent's last message.
    Reported(&'a str),
    Watched,
}

/// `is_spelled_out` is false for the bare command.
pub async fn run(
    site: &Site,
    console: &Console,
    prompt: Option<String>,
    args: RunArgs,
    is_spelled_out: bool,
    dir: Utf8PathBuf,
) -> Result<Exit, EngineError> {
    gates::refuse_reentry(&site.root)?;
    if Inherited::read(&site.root).is_agent {
        console.note("This is a loop's agent, so the work is checked, and no round is played.");
        let args = CheckArgs { gates: args.gates, ..CheckArgs::default() };
        return super::check::check(site, console, args, dir).await;
    }
    let message = args.message.clone().unwrap_or_default();
    let is_dry = args.dry_run;
    let work = if args.watch { Work::Watched } else { Work::Reported(&message) };
    let mut options = args.options(prompt, site, &dir).await?;
    options.agent.may_drive = is_spelled_out && work != Work::Watched;
    if is_dry {
        dry_run(site, console, &options)
    } else {
        play(site, console, &options, work).await
    }
}

/// Plays one round; or all of them, where the loop starts its own agent or is watched.
pub async fn play(
    site: &Site,
    console: &Console,
    options: &LoopOptions,
    work: Work<'_>,
) -> Result<Exit, EngineError> {
    let mut manager = LoopManager::open(site)?;
    if let Some(cancelled) = manager.cancelled.take() {
        console.round(&RoundOutcome::as_stored(&mut manager, cancelled)?);
        return Ok(Exit::Stopped);
    }
    if manager.inherited.active == Some(false) {
        console.note("MOAI_LOOP_ACTIVE is false, so no loop was started. Unset it, or use `moai-loop check`.");
        console.no_loop();
        return Ok(Exit::Stopped);
    }
    let mut state = manager.begin(options)?;
    let driver_lock =
        state.driver().is_some().then(|| manager.lock_driver(&mut state)).transpose()?;
    console.notes(&manager.store.take_notices()?);
    drop(manager);
    // A driver keeps its own servers warm, and leaves no daemon behind in a worktree.
    let start = if driver_lock.is_some() && state.spec.worktree.is_some() {
        Start::Never
    } else {
        Start::IfNeeded
    };
    let measurer = DaemonMeasurer::new(start, None);
    let progress = &|event| console.progress(event);
    let outcome = match (driver_lock, work) {
        (Some(driver_lock), _) => {
            console.note(&format!(
                "Driving loop {}. After Ctrl-C, `moai-loop resume` goes on with it.",
                state.id
            ));
            drive::drive(site, &measurer, state, driver_lock, progress).await?
        }
        (None, Work::Watched) => {
            let show = |outcome: &RoundOutcome| {
                console.clear();
                console.round(outcome);
                console.note("Save a file for the next round. Ctrl-C leaves the loop active.");
            };
            app::watch::watch(site, &measurer, state, show, progress).await?
        }
        (None, Work::Reported(message)) => {
            let turn = Turn::from_message(message, &state.spec.task);
            round::play(site, &measurer, state, &turn, progress).await?
        }
    };
    console.round(&outcome);
    Ok(outcome.exit())
}

fn dry_run(site: &Site, console: &Console, options: &LoopOptions) -> Result<Exit, EngineError> {
    let settings = site.settings()?;
    console.notes(&settings.warnings);
    let mut state = options.new_loop(site, &settings)?;
    state.progress.iteration = 1;
    state.plan.iter_mut().for_each(|plan| _ = plan.take_next(""));
    let prompt =
        render::prompt(LoopView { state: &state, round: None, report_path: "".into() }, &[]);
    let driver = state.driver();
    let command =
        driver.map(|driver| drive::command_line(driver, "PROMPT", "PROMPT_FILE".into(), None));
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
