//! Commands and flags.

use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::config::GateFlags;
use crate::engine::lifecycle::Wishes;
use crate::engine::{self, EngineError};
use crate::hook;
use crate::loops::Task;
use crate::model::Allowance;
use crate::sys::{env, fs};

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
    Run {
        /// The task, which is repeated unchanged ahead of each round's guidance
        #[arg(conflicts_with = "prompt_file")]
        prompt: Option<String>,
        #[command(flatten)]
        args: RunArgs,
    },
    /// Measure and judge once, changing nothing: the CI job
    #[command(after_help = "Example:\n  moai-loop check --only errors,tests --format json")]
    Check(CheckArgs),
    /// Apply safe fixes once, and undo any that does harm
    #[command(after_help = "Examples:\n  moai-loop fix --diff\n  moai-loop fix src/")]
    Fix(FixArgs),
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
    },
    /// Take out what `install` wrote
    #[command(after_help = "Example:\n  moai-loop uninstall claude --dry-run")]
    Uninstall(InstallArgs),
    /// Answer an agent client
    #[command(subcommand)]
    Hook(hook::Event),
    /// Show or stop the process that keeps this project's servers warm
    #[command(subcommand, after_help = "Example:\n  moai-loop daemon status")]
    Daemon(DaemonCommand),
    /// Show where a loop stands, without measuring
    #[command(after_help = "Example:\n  moai-loop status --format json")]
    Status(WhichLoop),
    /// Have the hooks leave a loop alone until it is resumed
    #[command(after_help = "Example:\n  moai-loop pause")]
    Pause(WhichLoop),
    /// Go on with a loop, and hand it to the next conversation that stops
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
    /// The loop also needs the agent to end a message with <promise>TEXT</promise>
    #[arg(long, value_name = "TEXT")]
    completion_promise: Option<String>,
    /// Take the prompt from this file
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<Utf8PathBuf>,
    /// The plain prompt loop: nothing is measured, and nothing is verified
    #[arg(long, conflicts_with_all = ["errors_only", "include_coverage", "completion", "only", "auto_fix", "since", "allow"])]
    no_gates: bool,
    /// The agent's last message, where no hook delivers it
    #[arg(long, value_name = "TEXT")]
    pub message: Option<String>,
    #[command(flatten)]
    which: WhichLoop,
    #[command(flatten)]
    pub gates: GateArgs,
}

impl RunArgs {
    /// A prompt's file is looked for from `dir`.
    pub async fn wishes(
        self,
        prompt: Option<String>,
        root: &Utf8Path,
        dir: &Utf8Path,
    ) -> Result<Wishes, EngineError> {
        let from_file = self.prompt_file.map(|file| fs::read_text(&dir.join(file))).transpose();
        let prompt = from_file
            .map_err(|error| EngineError::Usage(format!("--prompt-file: {error}")))?
            .or(prompt);
        let promise = self.completion_promise.map(|text| {
            text.trim_start_matches("<promise>")
                .trim_end_matches("</promise>")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        });
        if [&prompt, &promise].into_iter().flatten().any(|text| text.trim().is_empty()) {
            return Err(EngineError::Usage("a prompt or a promise cannot be empty".into()));
        }
        Ok(Wishes {
            gates: self.gates.resolve(root).await?,
            late: None,
            max_iterations: self.max_iterations,
            auto_fix: self.auto_fix,
            id: self.which.loop_id,
            task: Task { prompt, promise, is_ungated: self.no_gates },
            owner: env::conversation(),
        })
    }
}

#[derive(Debug, Args)]
pub struct FixArgs {
    /// Files or folders [default: those that differ from HEAD or have a finding]
    #[arg(value_name = "PATH")]
    pub paths: Vec<Utf8PathBuf>,
    /// Every source file
    #[arg(long, conflicts_with = "paths")]
    pub all: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    pub diff: bool,
    /// Also offer each fix that is not safe, for a yes or no
    #[arg(long = "unsafe", conflicts_with = "diff")]
    pub offer_unsafe: bool,
    /// Take back the last fix
    #[arg(long, conflicts_with_all = ["paths", "all", "diff", "offer_unsafe"])]
    pub undo: bool,
}

#[derive(Debug, Args)]
pub struct InstallArgs {
    /// `skill` is the protocol for an agent that has no hooks
    #[arg(value_parser = ["claude", "codex", "gemini", "cursor", "skill"])]
    pub client: String,
    /// The team's settings, to be committed, in place of your own
    #[arg(long)]
    pub shared: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    pub dry_run: bool,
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
    /// Fail if tests, suppressions or settings were changed to pass, since --since or HEAD
    #[arg(long)]
    pub integrity: bool,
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
    /// Count only what is new since the merge base with this revision
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Permit test-changes, suppressions, config-changes or old-failures
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    allow: Vec<Allowance>,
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

impl GateArgs {
    /// Looks up the commands and the revision that the flags name.
    pub async fn resolve(self, root: &Utf8Path) -> Result<GateFlags, EngineError> {
        let Self { errors_only, include_coverage, completion, only, since, allow } = self;
        engine::refuse_unknown_commands(root, &completion).await?;
        let since = match since {
            Some(name) => Some(engine::find_base(root, &name).await?),
            None => None,
        };
        Ok(GateFlags {
            errors_only,
            include_coverage,
            completion,
            only,
            since,
            allow,
            integrity: false,
        })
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
