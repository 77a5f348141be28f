//! The front end for people and scripts. Each command has a file that calls `app` and prints.

mod check;
mod completions;
mod console;
mod daemon;
mod dispatch;
mod doctor;
mod emit;
mod entry;
mod fix;
mod init;
mod install;
mod migrate;
mod outputs;
mod plan;
mod report;
mod restore;
mod review;
mod run;
mod status;
mod steer;
mod tools;
mod validate;
mod workspace;

use std::rc::Rc;

use self::console::Console;
pub use self::entry::main;
use crate::app::install::InstallAction;
use crate::args::{Cli, Command};
use crate::loops::machine::Input;
use crate::model::{Error, Exit, HatEvent};
use crate::project::{self, Context};
use crate::store;

pub use self::console::{choose_loop, show_error};

/// `start` is the folder that the command was given in.
pub async fn run(cli: Cli, start: &Context) -> Result<Exit, Error> {
    let console = Rc::new(Console::new(cli.global.format));
    let reporter = console.clone();
    let start = &start.with_progress(move |progress| reporter.progress(progress));
    let console = &*console;
    let mut cx = project::find(start).await;
    cx.is_agent_shell = crate::sys::is_agent_shell(&cx.env, &cx.root);
    let cx = &cx;
    let dir = start.root.as_path();
    open_project(cx, console, cli.command.as_ref()).await?;

    let Some(command) = cli.command else {
        return run::run(cx, console, None, cli.run, run::Spelling::Bare, dir).await;
    };
    let is_sandboxed = cx.inherited().is_sandboxed;
    match command {
        Command::Blocked { reason, .. } if is_sandboxed => {
            emit::from_sandbox(cx, console, HatEvent::BLOCKED, &reason.join(" ")).await
        }
        Command::Justify { reason, .. } if is_sandboxed => {
            emit::from_sandbox(cx, console, HatEvent::JUSTIFY, &reason.join(" ")).await
        }
        Command::Status(_) | Command::Cancel(_) | Command::Pause(_) | Command::Restore { .. }
            if is_sandboxed =>
        {
            Err(Error::for_people("in the sandbox, this command"))
        }
        Command::Wave(command) => emit::wave(cx, console, command).await,
        Command::Tools(command) => tools::tools(cx, console, command),
        Command::Plan(args) => Box::pin(plan::plan(cx, console, *args, dir)).await,
        Command::Answer { text, task, which } => {
            plan::answer(cx, console, &which, &text.join(" "), task.as_deref())
        }
        Command::Steer { text, which } => plan::steer(cx, console, &which, &text.join(" ")),
        Command::Retry { task, which } => plan::retry(cx, console, &which, task.as_deref()),
        Command::Run { prompt, named_prompt, args } => {
            let prompt = prompt.or(named_prompt);
            Box::pin(run::run(cx, console, prompt, *args, run::Spelling::Explicit, dir)).await
        }
        Command::Check(args) => check::check(cx, console, args, dir).await,
        Command::Fix(args) => fix::fix(cx, console, args, dir).await,
        Command::Emit(args) => emit::emit(cx, console, args).await,
        Command::Install { args, always, no_always } => {
            let action = InstallAction::Install { always: (always || no_always).then_some(always) };
            install::install(cx, console, &args, action).await
        }
        Command::Uninstall(args) => {
            install::install(cx, console, &args, InstallAction::Uninstall).await
        }
        Command::Daemon(command) => daemon::daemon(cx, console, command).await,
        Command::Workspace(command) => workspace::workspace(start, console, command).await,
        Command::Dispatch(args) => dispatch::dispatch(start, console, *args).await,
        Command::DispatchWorker => dispatch::worker(start).await,
        Command::Report(args) => report::report(cx, console, args, dir).await,
        Command::Completions { shell } => Ok(completions::print(shell)),
        Command::Init => init::init(cx, console).await,
        Command::Doctor => doctor::doctor(cx, console).await,
        Command::Validate { .. } => validate::validate(cx, console),
        Command::Status(args) => status::status(cx, console, &args).await,
        Command::Restore { checkpoint, paths, which } => {
            restore::restore(cx, console, &which, checkpoint, &paths, dir).await
        }
        Command::Migrate(args) => migrate::migrate(cx, console, &args),
        Command::RebuildRegistry => migrate::rebuild_registry(cx, console),
        Command::Pause(which) => {
            steer::steer(cx, console, which.loop_id.as_deref(), Input::Pause).await
        }
        Command::Resume(which) => steer::resume(cx, console, &which).await,
        Command::Cancel(which) => {
            steer::steer(
                cx,
                console,
                which.loop_id.as_deref(),
                Input::Cancel("by `moai-loop cancel`".into()),
            )
            .await
        }
        Command::Blocked { reason, which } => {
            steer::blocked(cx, console, &which, &reason.join(" ")).await
        }
        Command::Justify { reason, which } => {
            review::justify(cx, console, &which, &reason.join(" "))
        }
        Command::Approve { yes, key, which } => {
            review::approve(cx, console, &which, yes, key.map(|key| dir.join(key))).await
        }
        Command::Hook(_) | Command::Lsp { .. } | Command::Mcp => {
            unreachable!("these have front ends of their own")
        }
    }
}

/// Keeps stored files that came from git from being obeyed, and notes the user's trust.
async fn open_project(
    cx: &Context,
    console: &Console,
    command: Option<&Command>,
) -> Result<(), Error> {
    let screened = cx.screen().await;
    match command {
        // It reads no stored file, so it also works in a checkout that cannot be written to.
        Some(Command::Check(_)) if !cx.inherited().is_agent => {}
        // In the sandbox no stored file is read, and none can be written.
        _ if cx.inherited().is_sandboxed => {}
        _ => screened?,
    }
    match command {
        Some(Command::Check(_)) => cx.grant_trust(),
        Some(Command::Install { args, .. }) if !args.dry_run => cx.grant_trust(),
        None | Some(Command::Run { .. } | Command::Status(_) | Command::Doctor) => {
            console.notes(&store::passed_over(&cx.root))
        }
        _ => {}
    }
    Ok(())
}
