//! Commands and flags.

mod gates;
mod hook;
pub mod lookup;
mod options;
mod output;
mod run;
pub mod tools;
pub mod workspace;

use std::ffi::OsString;

use camino::Utf8PathBuf;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::model::Error;
use crate::project::Context;
use crate::sys::env::Env;
use crate::text;

pub use self::gates::GateArgs;
pub use self::hook::{HookArgs, HookCommand};
pub use self::options::{
    CheckArgs, EmitArgs, FixArgs, InstallArgs, MigrateArgs, ReportArgs, StatusArgs, WhichLoop,
};
pub use self::output::{OutputFile, OutputFormat};
pub use self::run::{PlanArgs, RunArgs};

/// Measures a project with its real tools, and tells an agent what is left until every gate passes.
#[derive(Debug, Parser)]
#[command(
    name = "moai-loop",
    version,
    max_term_width = 100,
    after_help = "\
With no command, moai-loop does what `run` does.

Examples:
  moai-loop --max-iterations 5 --auto-fix
  moai-loop check --include-coverage --format json

Exit codes: 0 complete, 1 continue, 2 wrong usage, 3 could not measure, 4 stopped short"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Work as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<Utf8PathBuf>,
    /// Read this file in place of the project's ralph.yaml
    #[arg(short, long, global = true, value_name = "FILE")]
    pub config: Option<Utf8PathBuf>,
    /// The form of the report on standard output
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// Log each command, cache miss and step of the loop to standard error
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table", alias = "markdown")]
    Text,
    Json,
    /// Only the ids, for `tools`. Elsewhere it is text.
    #[value(hide = true)]
    Quiet,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start a loop, or play the next round of the active one
    #[command(
        after_help = "Examples:\n  moai-loop run --max-iterations 5 --auto-fix --completion \"make lint\"\n  \
                      moai-loop run \"Fix authentication\" --agent claude\n  \
                      moai-loop run --plan IMPLEMENTATION_PLAN.md --agent codex --commit"
    )]
    Run {
        /// The task, which is repeated unchanged ahead of each round's guidance
        #[arg(conflicts_with = "prompt_file")]
        prompt: Option<String>,
        /// The same, as ralph-orchestrator takes it
        #[arg(short = 'p', long = "prompt", value_name = "TEXT", conflicts_with_all = ["prompt", "prompt_file"])]
        named_prompt: Option<String>,
        #[command(flatten)]
        args: Box<RunArgs>,
    },
    /// Measure and judge once, changing nothing: the CI job
    #[command(
        after_help = "Examples:\n  moai-loop check --only errors,tests --format json\n  moai-loop check --since origin/main --integrity --output sarif=moai.sarif"
    )]
    Check(CheckArgs),
    /// Apply safe fixes once, and undo any that does harm
    #[command(after_help = "Examples:\n  moai-loop fix --diff\n  moai-loop fix src/")]
    Fix(FixArgs),
    /// Write an event for the hats
    #[command(
        after_help = "Example:\n  moai-loop emit build.done \"added the parser, with tests\""
    )]
    Emit(EmitArgs),
    /// Write several events at once, for a hat whose agents work side by side
    #[command(
        subcommand,
        after_help = "Example:\n  moai-loop wave emit review.file --payloads a.rs b.rs"
    )]
    Wave(tools::WaveCommand),
    /// An agent's own tasks and memories, as ralph-orchestrator has them
    #[command(subcommand, after_help = "Example:\n  moai-loop tools task list")]
    Tools(tools::ToolsCommand),
    /// Have an agent write or refresh a plan, with a check for each task, for you to read
    #[command(after_help = "Example:\n  moai-loop plan \"Add refunds\" --agent claude")]
    Plan(Box<PlanArgs>),
    /// Reply to an agent's question
    #[command(after_help = "Example:\n  moai-loop answer \"Keep the old table\"")]
    Answer {
        /// The reply
        #[arg(required = true)]
        text: Vec<String>,
        /// Words from the title of the task that asked [default: the first that did]
        #[arg(long, value_name = "WORDS")]
        task: Option<String>,
        #[command(flatten)]
        which: WhichLoop,
    },
    /// Add guidance to the agent's next turn
    #[command(after_help = "Example:\n  moai-loop steer \"Use the existing parser\"")]
    Steer {
        /// The guidance
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        which: WhichLoop,
    },
    /// Open a plan's parked tasks again
    #[command(after_help = "Examples:\n  moai-loop retry\n  moai-loop retry T012")]
    Retry {
        /// Words from one task's title [default: every parked task]
        #[arg(value_name = "WORDS")]
        task: Option<String>,
        #[command(flatten)]
        which: WhichLoop,
    },
    /// Prepare a folder of repositories, route documents to them, or plan their work
    #[command(subcommand, after_help = "Example:\n  moai-loop workspace enable")]
    Workspace(workspace::WorkspaceCommand),
    /// Work through a workspace's plan, and tick only the tasks that measure green
    #[command(
        after_help = "Examples:\n  moai-loop dispatch --engine claude --pr\n  moai-loop dispatch --parallel 3 30 --engine codex --merge\n\nFor continuous mode, give --parallel N M."
    )]
    Dispatch(Box<workspace::DispatchArgs>),
    #[command(hide = true, name = crate::dispatch::worker::COMMAND)]
    DispatchWorker,
    /// Write one self-contained page about a loop, or about a check
    #[command(after_help = "Example:\n  moai-loop report --html report.html")]
    Report(ReportArgs),
    /// Serve an editor: failing tests, uncovered changes, rule and integrity findings, safe fixes
    #[command(
        after_help = "Example, as an editor's command for a language server:\n  moai-loop lsp"
    )]
    Lsp {
        /// Show only what loops measure, and run no tests on opening or saving
        #[arg(long)]
        loop_only: bool,
        /// Some editors add this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve an agent that has no hooks, over MCP on standard input and output
    #[command(after_help = "Example:\n  moai-loop -C ~/shop mcp")]
    Mcp,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  moai-loop completions bash > ~/.local/share/bash-completion/completions/moai-loop"
    )]
    Completions { shell: clap_complete::Shell },
    /// Write a starting ralph.yaml for this project
    #[command(after_help = "Example:\n  moai-loop init")]
    Init,
    /// Show which tools will run, whether they work, and how to install what is missing
    #[command(after_help = "Example:\n  moai-loop doctor")]
    Doctor,
    /// Check a configuration file, and name the keys that have no effect
    #[command(after_help = "Example:\n  moai-loop validate ralph.yaml")]
    Validate {
        /// [default: the project's files]
        file: Option<Utf8PathBuf>,
    },
    /// Wire an agent client to moai-loop, in this project
    #[command(after_help = "Example:\n  moai-loop install claude")]
    Install {
        #[command(flatten)]
        args: InstallArgs,
        /// Gate every turn that changes a file, and not only those in a loop
        #[arg(long)]
        always: bool,
        /// Take back an earlier --always, which is otherwise kept
        #[arg(long, conflicts_with = "always")]
        no_always: bool,
    },
    /// Take out what `install` wrote
    #[command(after_help = "Example:\n  moai-loop uninstall claude --dry-run")]
    Uninstall(InstallArgs),
    /// Answer an agent client
    #[command(subcommand, after_help = "Example:\n  moai-loop hook stop < /dev/null")]
    Hook(HookCommand),
    /// Show or stop the process that keeps this project's servers warm
    #[command(subcommand, after_help = "Example:\n  moai-loop daemon status")]
    Daemon(DaemonCommand),
    /// Show where a loop stands, without measuring
    #[command(
        after_help = "Examples:\n  moai-loop status --format json\n  moai-loop status --all --watch"
    )]
    Status(StatusArgs),
    /// Put the files back as they were at an iteration, saving the present ones first
    #[command(
        after_help = "Examples:\n  moai-loop restore\n  moai-loop restore 3\n  moai-loop restore 0 src/app.py"
    )]
    Restore {
        /// An iteration, 0 for before the loop, or saved-N [default: list them]
        #[arg(value_name = "N")]
        checkpoint: Option<String>,
        /// Only these files and folders [default: all]
        #[arg(value_name = "PATH")]
        paths: Vec<Utf8PathBuf>,
        #[command(flatten)]
        which: WhichLoop,
    },
    /// Bring in the loops of aiwg and of the ralph-loop plugin
    #[command(after_help = "Examples:\n  moai-loop migrate --dry-run\n  moai-loop migrate")]
    Migrate(MigrateArgs),
    /// Make the index of loops again, from the loops themselves
    #[command(after_help = "Example:\n  moai-loop rebuild-registry")]
    RebuildRegistry,
    /// Have the hooks leave a loop alone until it is resumed
    #[command(after_help = "Example:\n  moai-loop pause")]
    Pause(WhichLoop),
    /// Go on with a loop: start its agent again, or hand it to the next conversation that stops
    #[command(after_help = "Example:\n  moai-loop resume")]
    Resume(WhichLoop),
    /// Say why a change to a test or a gate is right, for a person to review
    #[command(
        after_help = "Example:\n  moai-loop justify \"the task changes the tax rate to 21%\""
    )]
    Justify {
        /// Why the task calls for it
        #[arg(required = true)]
        reason: Vec<String>,
        #[command(flatten)]
        which: WhichLoop,
    },
    /// Accept the changes that a loop stopped for, and measure again
    #[command(after_help = "Example:\n  moai-loop approve")]
    Approve {
        /// Do not ask
        #[arg(long)]
        yes: bool,
        /// Sign the approval with this SSH key [default: the one in ~/.ssh that ralph.approvers lists]
        #[arg(long, value_name = "FILE")]
        key: Option<Utf8PathBuf>,
        #[command(flatten)]
        which: WhichLoop,
    },
    /// End a loop without completing it
    #[command(visible_alias = "abort", after_help = "Example:\n  moai-loop cancel")]
    Cancel(WhichLoop),
    /// End a loop because it cannot be finished honestly
    #[command(
        after_help = "Example:\n  moai-loop blocked \"the test needs a key that I do not have\""
    )]
    Blocked {
        /// What stands in the way
        #[arg(required = true)]
        reason: Vec<String>,
        #[command(flatten)]
        which: WhichLoop,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Subcommand)]
pub enum DaemonCommand {
    /// Say whether it runs, and which servers it holds
    #[command(after_help = "Example:\n  moai-loop daemon status --format json")]
    Status,
    /// End it and its servers
    #[command(after_help = "Example:\n  moai-loop daemon stop")]
    Stop,
    #[command(hide = true)]
    Serve,
}

pub fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    let cli = Cli::try_parse_from(words).map_err(suggest_run)?;
    // A flag of the bare command would otherwise be lost ahead of a subcommand.
    if cli.command.is_some() && cli.run != RunArgs::default() {
        return Err(Cli::command().error(
            ErrorKind::ArgumentConflict,
            "put the command first, and its options after it",
        ));
    }
    Ok(cli)
}

/// Clients call hooks all the time, and building the parsers of all the other commands would take a
/// good part of a call. They are built only for help and for errors.
pub fn parse_hook(words: &[OsString]) -> Result<Cli, clap::Error> {
    #[derive(Parser)]
    struct HookLine {
        #[command(subcommand)]
        hook: OnlyHook,
        #[command(flatten)]
        global: Global,
    }
    #[derive(Subcommand)]
    enum OnlyHook {
        #[command(subcommand)]
        Hook(HookCommand),
    }
    match HookLine::try_parse_from(words) {
        Ok(HookLine { hook: OnlyHook::Hook(hook), global }) => {
            Ok(Cli { command: Some(Command::Hook(hook)), run: RunArgs::default(), global })
        }
        Err(_) => Cli::try_parse_from(words),
    }
}

/// A mistyped command is never taken for a prompt, but a prompt may be what was meant.
fn suggest_run(mut error: clap::Error) -> clap::Error {
    let is_top_level = error
        .get(ContextKind::Usage)
        .is_some_and(|usage| usage.to_string().contains("moai-loop [OPTIONS]"));
    if let Some(word) = error.get(ContextKind::InvalidSubcommand)
        && is_top_level
    {
        let tip = format!(
            "to start a loop with this as its task: moai-loop run {}",
            text::shell_word(&word.to_string())
        );
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

impl Cli {
    /// Whether this is a hook, the MCP server or the daemon, whose standard error nobody reads.
    pub fn runs_unattended(&self) -> bool {
        matches!(
            self.command,
            Some(Command::Hook(_) | Command::Mcp | Command::Daemon(DaemonCommand::Serve))
        )
    }

    /// The folder that the command works from, which may be anywhere inside its project.
    pub fn starting_point(&self) -> Result<Context, Error> {
        const REMEDY: &str = "Point -C at the project's folder";
        let named = self.global.directory.as_deref().unwrap_or(".".into());
        let dir = named.canonicalize_utf8().map_err(|error| {
            Error::not_found(format!("cannot work in {named}: {error}"), REMEDY)
        })?;
        if !dir.is_dir() {
            return Err(Error::usage(format!("{named} is not a folder"), REMEDY));
        }
        let config_file = match &self.command {
            Some(Command::Validate { file: Some(file) }) => Some(file),
            _ => self.global.config.as_ref(),
        };
        let mut start = Context::new(&dir, Env::of_process());
        start.config_file = config_file.map(|file| text::normalize_path(&dir.join(file)));
        Ok(start)
    }
}

/// Whether the command is `hook`, however wrong the rest may be.
pub fn names_a_hook(words: &[OsString]) -> bool {
    let mut args = words.iter().skip(1);
    while let Some(arg) = args.next() {
        match arg.to_str().unwrap_or_default() {
            "-C" | "-c" | "--agent-command" | "--config" | "--format" | "--completion" => {
                _ = args.next()
            }
            word if Command::has_subcommand(word) => return word == "hook",
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod reference_tests;
