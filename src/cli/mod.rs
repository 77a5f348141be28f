//! The command line. Each command has a file, and stays thin.

mod check;
mod completions;
mod console;
mod daemon;
mod dispatch;
mod doctor;
mod emit;
mod fix;
mod init;
mod install;
mod migrate;
pub mod outputs;
mod report;
mod restore;
mod review;
mod run;
mod status;
mod steer;
mod validate;
mod workspace;

use std::ffi::OsString;

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use clap::Parser;

use self::console::Console;
use crate::args::{self, Cli, Command, Global};
use crate::loops::Ending;
use crate::model::Exit;
use crate::runtime::manager::Steer;
use crate::runtime::{EngineError, Site};
use crate::sys::{self, fs};
use crate::{editor, hook};

pub fn main() -> Exit {
    if args::names_a_hook(std::env::args_os()) {
        return hook::guarded(|| match Cli::try_parse() {
            Err(help) if !help.use_stderr() => Ok(show(&help)),
            parsed => execute(parsed?),
        });
    }
    run_command(std::env::args_os().collect())
}

fn run_command(mut words: Vec<OsString>) -> Exit {
    match Cli::try_parse_from(&words).and_then(Cli::validate).map(execute) {
        Ok(Ok(exit)) => exit,
        Ok(Err(error))
            if let Some(EngineError::Several(loops)) = error.downcast_ref()
                && let Some(id) = console::choose(loops) =>
        {
            words.extend(["--loop-id".into(), id.into()]);
            run_command(words)
        }
        Ok(Err(error)) => {
            console::error(&error);
            error.downcast_ref::<EngineError>().map_or(Exit::Usage, EngineError::exit)
        }
        Err(usage) => show(&usage),
    }
}

fn show(message: &clap::Error) -> Exit {
    _ = message.print();
    if message.use_stderr() { Exit::Usage } else { Exit::Complete }
}

fn execute(cli: Cli) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(sys::signal::unless_interrupted(Box::pin(carry_out(cli))));
    // A thread may still be waiting for a lock or for input.
    runtime.shutdown_background();
    result.unwrap_or(Ok(Exit::Interrupted))
}

async fn carry_out(cli: Cli) -> anyhow::Result<Exit> {
    let Global { directory, config, format } = cli.global;
    let start = existing_folder(directory.as_deref().unwrap_or(".".into()))?;
    let is_spelled_out = cli.command.is_some();
    let bare = Command::Run { prompt: None, named_prompt: None, args: Box::new(cli.run) };
    let command = cli.command.unwrap_or(bare);
    let config = if let Command::Validate { file: Some(file) } = &command {
        Some(file.clone())
    } else {
        config
    };
    let config = config.map(|file| crate::text::normalize_path(&start.join(file)));
    if let Command::Hook(event) = command {
        return hook::answer(
            event,
            hook::StartingPoint { start, is_named: directory.is_some(), config },
        )
        .await;
    }
    let site = &Site::find(&start, config).await;
    let console = &Console::new(format);
    Ok(match command {
        Command::Run { prompt, named_prompt, args } => {
            run::run(site, console, prompt.or(named_prompt), *args, is_spelled_out, start).await?
        }
        Command::Emit(args) => emit::emit(site, console, args).await?,
        Command::Install { args, always } => {
            install::install(site, console, &args, true, always).await?
        }
        Command::Uninstall(args) => install::install(site, console, &args, false, false).await?,
        Command::Check(args) => check::check(site, console, args, start).await?,
        Command::Daemon(command) => daemon::daemon(site, console, command).await?,
        Command::Fix(args) => fix::fix(site, console, args, &start).await?,
        Command::Workspace(command) => workspace::workspace(&start, console, command).await?,
        Command::Dispatch(args) => dispatch::dispatch(&start, console, *args).await?,
        Command::DispatchWorker => dispatch::worker(console).await?,
        Command::Report(args) => report::report(site, console, args, &start).await?,
        Command::Lsp { loop_only, .. } => {
            editor::serve(editor::Options {
                start,
                config: site.config.clone(),
                is_passive: loop_only,
            })
            .await;
            Exit::Complete
        }
        Command::Completions { shell } => completions::print(shell),
        Command::Init => init::init(site, console).await?,
        Command::Doctor => doctor::doctor(site, console).await?,
        Command::Validate { .. } => validate::validate(site, console)?,
        Command::Status(args) => status::status(site, console, &args).await?,
        Command::Restore { checkpoint, which } => {
            restore::restore(site, console, &which, checkpoint).await?
        }
        Command::Migrate(args) => migrate::migrate(site, console, &args)?,
        Command::RebuildRegistry => migrate::rebuild_registry(site, console)?,
        Command::Pause(which) => steer::steer(site, console, &which, Steer::Pause)?,
        Command::Resume(which) => steer::resume(site, console, &which).await?,
        Command::Cancel(which) => steer::steer(
            site,
            console,
            &which,
            Steer::End(Ending::Cancelled("by `moai-loop cancel`".into())),
        )?,
        Command::Blocked { reason, which } => {
            steer::steer(site, console, &which, steer::blocked(&reason)?)?
        }
        Command::Justify { reason, which } => {
            review::justify(site, console, &which, &reason.join(" "))?
        }
        Command::Approve { yes, which } => review::approve(site, console, &which, yes).await?,
        Command::Hook(_) => unreachable!("answered above"),
    })
}

fn existing_folder(path: &Utf8Path) -> anyhow::Result<Utf8PathBuf> {
    let folder =
        path.canonicalize().and_then(fs::utf8).with_context(|| format!("cannot work in {path}"))?;
    anyhow::ensure!(folder.is_dir(), "{path} is not a folder. Point -C at the project's folder");
    Ok(folder)
}
