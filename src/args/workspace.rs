//! The flags of `workspace` and `dispatch`.

use clap::{Args, Subcommand, value_parser};

use crate::config::backend::Backend;

pub const MODES: [&str; 3] = ["workspace", "per-repo", "auto"];
pub const DEPTHS: [&str; 4] = ["default", "normal", "hard", "ultra"];

#[derive(Debug, Subcommand)]
pub enum WorkspaceCommand {
    /// Prepare a folder of repositories, with an empty plan
    #[command(after_help = "Example:\n  moai-loop -C repos workspace enable")]
    Enable,
    /// Copy approved documents and steering into the repositories that they are for
    #[command(after_help = "Example:\n  moai-loop workspace sync --dry-run")]
    Sync {
        /// Say what would change, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Sync, have an agent write the plan, and check it
    #[command(after_help = "Example:\n  moai-loop workspace plan --engine claude --thinking hard")]
    Plan(Box<PlanArgs>),
}

#[derive(Debug, Args)]
pub struct EngineArgs {
    /// The agent, as for `run --agent`
    #[arg(long, alias = "agent", value_name = "NAME", value_parser = Backend::named)]
    engine: Option<Backend>,
    /// Any other agent: a shell command, with the prompt on its standard input
    #[arg(long, value_name = "CMD", conflicts_with = "engine")]
    pub agent_command: Option<String>,
}

impl EngineArgs {
    pub fn backend(&self) -> Option<Backend> {
        self.engine.clone().or(self.agent_command.as_deref().map(Backend::shell))
    }
}

#[derive(Debug, Args)]
pub struct PlanArgs {
    /// One agent for all repositories, or one for each [default: auto, which is workspace]
    #[arg(long, value_parser = MODES)]
    pub mode: Option<String>,
    #[command(flatten)]
    pub engine: EngineArgs,
    /// How hard the agent is asked to think
    #[arg(long, value_name = "DEPTH", value_parser = DEPTHS)]
    pub thinking: Option<String>,
    /// Show the command and the prompt, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Debug, Args)]
pub struct DispatchArgs {
    /// N workers at once [default: one a repository, at most 4]. `--parallel N M` also sets --max-tasks
    #[arg(long, value_names = ["N", "M"], num_args = 1..=2, value_parser = positive, action = clap::ArgAction::Set)]
    pub parallel: Vec<usize>,
    /// Continuous mode: stop after M attempts in all, green or red
    #[arg(long, value_name = "M", value_parser = positive)]
    pub max_tasks: Option<usize>,
    /// In continuous mode, give up on a task after K failures [default: 1]
    #[arg(long, value_name = "K", value_parser = positive)]
    pub max_task_attempts: Option<usize>,
    /// In continuous mode, wait this long before a worker's next task
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub respawn_delay: Option<std::time::Duration>,
    /// Only these repositories
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub repos: Option<Vec<String>>,
    /// All but these
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub exclude: Option<Vec<String>>,
    /// Take share I of N of the repositories, for one job of a CI matrix
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<(usize, usize)>,
    /// Merge each green task into its repository's current branch, once the merge measures green
    #[arg(long)]
    pub merge: bool,
    /// Push each green task's branch, and open a pull request with gh
    #[arg(long, conflicts_with = "merge")]
    pub pr: bool,
    /// Print plain lines in place of the live table
    #[arg(long)]
    pub no_tabs: bool,
    /// Show where each task stands, and start nothing
    #[arg(long, conflicts_with = "dry_run")]
    pub status: bool,
    /// Show what would be done, and start nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten, next_help_heading = "Each task's loop")]
    pub engine: EngineArgs,
    /// Rounds of guidance [default: the repository's own]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<u32>,
    /// Apply safe fixes each round
    #[arg(long)]
    pub auto_fix: bool,
    /// Let the agent run any command
    #[arg(long)]
    pub unattended: bool,
    /// Stop a task after this long
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub max_runtime: Option<u32>,
    /// End a turn after this long
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub turn_timeout: Option<u32>,
    /// Stop a task at this cost
    #[arg(long, value_name = "USD", value_parser = super::run::dollars)]
    pub max_cost: Option<f64>,
}

pub fn positive(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|count| *count > 0).ok_or("give a whole number, 1 or more".into())
}

pub fn seconds(text: &str) -> Result<std::time::Duration, String> {
    let duration =
        text.parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f32(seconds).ok());
    duration.ok_or("give a number of seconds, 0 or more".into())
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text
        .split_once('/')
        .and_then(|(index, count)| positive(index).ok().zip(positive(count).ok()));
    parts.filter(|(index, count)| index <= count).ok_or("give I/N, with I from 1 to N")
}
