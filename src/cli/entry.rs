//! Parses the command line, and hands the command to its front end.

use crate::sys::env::Env;
use crate::sys::log::{self, Destination, Filter};
use std::ffi::OsString;
use std::process::ExitCode;

use crate::args::{self, Cli, Command};
use crate::model::{Error, ErrorKind, Exit};
use crate::{cli, editor, hook, mcp, sys};

pub fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let exit = if args::names_a_hook(&words) { run_hook(&words) } else { run_command(words) };
    exit.into()
}

/// A hook must never exit with 2 for a usage error, which clients take as an order to go on.
fn run_hook(words: &[OsString]) -> Exit {
    hook::guarded(|| match args::parse_hook(words) {
        Ok(cli) => execute(cli).map_err(|error| error.to_string()),
        Err(usage) if usage.use_stderr() => Err(usage.to_string()),
        Err(help) => Ok(show(&help)),
    })
}

fn run_command(mut words: Vec<OsString>) -> Exit {
    let cli = match args::parse(&words) {
        Ok(cli) => cli,
        Err(usage) => return show(&usage),
    };
    // `validate` has a report of its own for a configuration that is wrong.
    let has_own_report = matches!(cli.command, Some(Command::Validate { .. }));
    let format = if has_own_report { args::Format::Text } else { cli.global.format };
    let error = match execute(cli) {
        Ok(exit) => return exit,
        Err(error) => error,
    };
    if let ErrorKind::AmbiguousLoop(loops) = &error.kind
        && let Some(id) = cli::choose_loop(loops)
    {
        words.extend(["--loop-id".into(), id.into()]);
        return run_command(words);
    }
    cli::show_error(&error, format);
    error.exit()
}

/// Prints clap's help or usage error.
fn show(message: &clap::Error) -> Exit {
    _ = message.print();
    if message.use_stderr() { Exit::Usage } else { Exit::Complete }
}

fn execute(cli: Cli) -> Result<Exit, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(sys::signal::unless_interrupted(Box::pin(route(cli))));
    // A thread may still be waiting for a lock or for input.
    runtime.shutdown_background();
    result.unwrap_or(Ok(Exit::Interrupted))
}

async fn route(cli: Cli) -> Result<Exit, Error> {
    let mut start = cli.starting_point()?;
    start.is_verbose = start_log(&cli, &start.env)?;
    match cli.command {
        Some(Command::Hook(command)) => hook::answer(command, &start, &cli.global).await,
        Some(Command::Lsp { loop_only, .. }) => {
            let measuring =
                if loop_only { editor::Measuring::Never } else { editor::Measuring::OnSave };
            editor::serve(start, measuring).await;
            Ok(Exit::Complete)
        }
        Some(Command::Mcp) => Box::pin(mcp::serve(start)).await.map(|()| Exit::Complete),
        _ => cli::run(cli, &start).await,
    }
}

/// Hooks and the daemon log to a file, and other commands only when asked. Returns whether the log
/// goes to standard error.
fn start_log(cli: &Cli, env: &Env) -> Result<bool, Error> {
    let asked = Filter::from_env(env);
    if cli.global.verbose {
        log::start(Filter::everything(), Destination::Stderr);
        return Ok(true);
    }
    if cli.runs_unattended() {
        // A mistake in the variable must not switch the gates off.
        let filter = asked.ok().flatten().unwrap_or_else(Filter::everything);
        if let Ok(file) = log::file(env) {
            log::start(filter, Destination::File(file));
            log_panics();
        }
        return Ok(false);
    }
    match asked? {
        Some(filter) if !filter.is_off() => {
            log::start(filter, Destination::Stderr);
            Ok(true)
        }
        _ => Ok(false),
    }
}

fn log_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(target: "moai_loop::panic", "{panic}");
        print(panic);
    }));
}
