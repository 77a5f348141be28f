//! Commands and flags.

use std::ffi::OsString;

use camino::Utf8PathBuf;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::config::GateFlags;
use crate::hook;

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
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<Utf8PathBuf>,
    /// The form of the report on standard output
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start a loop, or play the next round of the active one
    #[command(
        after_help = "Example:\n  moai-loop run --max-iterations 5 --auto-fix --completion \"make lint\""
    )]
    Run(RunArgs),
    /// Measure and judge once, changing nothing: the CI job
    #[command(after_help = "Example:\n  moai-loop check --only errors,tests --format json")]
    Check(CheckArgs),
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
    /// Answer an agent client
    #[command(subcommand)]
    Hook(hook::Event),
    /// Show or stop the process that keeps this project's servers warm
    #[command(subcommand, after_help = "Example:\n  moai-loop daemon status")]
    Daemon(DaemonCommand),
    /// Show where a loop stands, without measuring
    #[command(after_help = "Example:\n  moai-loop status --format json")]
    Status(WhichLoop),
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
    Status,
    /// End it and its servers
    Stop,
    #[command(hide = true)]
    Serve,
}

#[derive(Debug, Default, PartialEq, Args)]
pub struct RunArgs {
    /// Rounds of guidance before the loop stops short; 0 for no limit [default: 10]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<u32>,
    /// Apply safe fixes each round, and undo any that does harm
    #[arg(long)]
    pub auto_fix: bool,
    #[command(flatten)]
    pub gates: GateArgs,
}

#[derive(Debug, Default, PartialEq, Args)]
#[command(group = clap::ArgGroup::new("reports").multiple(true))]
pub struct CheckArgs {
    /// Judge these JUnit reports in place of running the tests (repeatable)
    #[arg(long, value_name = "GLOB", num_args = 1.., group = "reports")]
    pub tests_report: Vec<String>,
    /// Judge these coverage reports, merged (repeatable)
    #[arg(long, value_name = "GLOB", num_args = 1.., group = "reports")]
    pub coverage_report: Vec<String>,
    /// Call it unknown unless there are at least this many reports of each kind
    #[arg(long, value_name = "N", requires = "reports")]
    pub expect_reports: Option<usize>,
    /// Use no cached result and no warm server, as with CI=true
    #[arg(long)]
    pub no_cache: bool,
    #[command(flatten)]
    pub gates: GateArgs,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(next_help_heading = "Gates")]
pub struct GateArgs {
    /// Turn the warnings gate off and hide warnings; tests still run
    #[arg(long)]
    errors_only: bool,
    /// Turn the coverage gate on, at 85% unless ralph.yaml sets a threshold
    #[arg(long)]
    include_coverage: bool,
    /// One more gate: this shell command must exit with 0 (repeatable)
    #[arg(long, value_name = "CMD")]
    completion: Vec<String>,
    /// Judge only these gates: errors, warnings, tests, coverage, or a command's
    #[arg(long, value_name = "GATE,...", value_delimiter = ',')]
    only: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Args)]
pub struct WhichLoop {
    /// The loop [default: RALPH_LOOP_ID, else the only active one]
    #[arg(long, value_name = "ID", value_parser = loop_id)]
    pub loop_id: Option<String>,
}

fn loop_id(text: &str) -> Result<String, &'static str> {
    let is_name = crate::text::regex!(r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$").is_match(text);
    is_name
        .then(|| text.to_owned())
        .ok_or("an id is a name of letters, digits, `-`, `_` and `.`, never a path")
}

impl From<GateArgs> for GateFlags {
    fn from(GateArgs { errors_only, include_coverage, completion, only }: GateArgs) -> Self {
        Self { errors_only, include_coverage, completion, only }
    }
}

impl Cli {
    /// A flag of the bare command would otherwise be lost ahead of a subcommand.
    pub fn validate(self) -> Result<Self, clap::Error> {
        if self.command.is_some() && self.run != RunArgs::default() {
            return Err(Self::command().error(
                ErrorKind::ArgumentConflict,
                "put the command first, and its options after it",
            ));
        }
        Ok(self)
    }
}

/// Whether the command is `hook`, however wrong the rest may be.
pub fn names_a_hook(args: impl Iterator<Item = OsString>) -> bool {
    let mut args = args.skip(1);
    while let Some(arg) = args.next() {
        match arg.to_str().unwrap_or_default() {
            "-C" | "--config" | "--format" | "--completion" => _ = args.next(),
            word if Command::has_subcommand(word) => return word == "hook",
            _ => {}
        }
    }
    false
}
