//! The flags of `run`, which the bare command and the slash commands share.

use camino::{Utf8Path, Utf8PathBuf};
use clap::{Args, value_parser};

use super::{GateArgs, WhichLoop, lookup};
use crate::agents;
use crate::config::backend::Backend;
use crate::config::catalog::PRESETS;
use crate::loops::Task;
use crate::model::Error;
use crate::project::Context;
use crate::runtime::worktree::WorktreeOrigin;
use crate::runtime::{AgentOptions, LoopOptions, commit, pull_request};
use crate::sys::fs;

#[derive(Debug, Default, PartialEq, Args)]
pub struct RunArgs {
    /// Rounds of guidance before the loop stops short; 0 for no limit [default: 10]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,
    /// Apply safe fixes each round, and undo any that does harm
    #[arg(long)]
    auto_fix: bool,
    /// The loop also needs the agent to end a message with <promise>TEXT</promise>
    #[arg(long, value_name = "TEXT")]
    completion_promise: Option<String>,
    /// Take the prompt from this file
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<Utf8PathBuf>,
    /// Work through this task list, prd.json or tasks.json, one task at a time
    #[arg(long, value_name = "FILE")]
    plan: Option<Utf8PathBuf>,
    /// Commit each green step, and none of the changes from before the loop
    #[arg(long)]
    commit: bool,
    /// Work in a git worktree and on a branch of the loop's own, and commit there
    #[arg(long)]
    worktree: bool,
    /// Work as with --worktree, then push the branch and open a pull request
    #[arg(long, conflicts_with = "no_gates")]
    pr: bool,
    /// Do the work yourself: saving a file starts the next round
    #[arg(long, conflicts_with_all = ["agent", "agent_command", "preset", "completion_promise", "no_gates", "message"])]
    pub watch: bool,
    /// Start a loop though 4 are active
    #[arg(long)]
    force: bool,
    /// The plain prompt loop: nothing is measured, and nothing is verified
    #[arg(long, conflicts_with_all = ["errors_only", "include_coverage", "completion", "only", "auto_fix", "since", "allow", "commit"])]
    no_gates: bool,
    /// The agent's last message, where no hook delivers it
    #[arg(long, value_name = "TEXT")]
    pub message: Option<String>,
    /// Show the first prompt and the agent's command, and start nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    which: WhichLoop,
    #[command(flatten)]
    pub agent: AgentArgs,
    #[command(flatten)]
    pub gates: GateArgs,
}

#[derive(Debug, Default, PartialEq, Args)]
#[command(next_help_heading = "Starting an agent")]
pub struct AgentArgs {
    /// Start claude, codex, gemini, kiro, devin, opencode, aider, amp, copilot or pi each round
    #[arg(long, value_name = "NAME", value_parser = Backend::named)]
    agent: Option<Backend>,
    /// Start this shell command each round, with the prompt on its standard input
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    agent_command: Option<String>,
    /// The model for the agent to use
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The name or the shell command of an agent that works while the main one cannot
    #[arg(long, value_name = "AGENT")]
    fallback: Option<String>,
    /// Let the agent write only to the project's files and its own folders. It needs bubblewrap
    #[arg(long)]
    sandbox: bool,
    /// Work with a ready-made set of hats
    #[arg(long, value_name = "NAME", value_parser = PRESETS.map(|(name, _)| name))]
    preset: Option<String>,
    /// Let the agent run any command, by passing its client's skip-all flag
    #[arg(long)]
    unattended: bool,
    /// Stop after this long [default: 14400]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    max_runtime: Option<u32>,
    /// End a turn after this long, and measure its work [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    turn_timeout: Option<u32>,
    /// Stop after this many failed turns in a row [default: 5]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_failures: Option<u32>,
    /// Stop once the agent has reported this cost
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Stop once the agent has reported this many tokens, in and out
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
}

#[derive(Debug, Args)]
pub struct PlanArgs {
    /// What the plan is to achieve
    pub goal: String,
    /// The plan to write or refresh [default: PLAN.md, or IMPLEMENTATION_PLAN.md if there is one]
    #[arg(long, value_name = "FILE")]
    pub plan: Option<Utf8PathBuf>,
    #[command(flatten)]
    pub agent: AgentArgs,
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    crate::config::amount(text).ok_or("give a number of dollars above 0")
}

impl AgentArgs {
    pub async fn options(self, cx: &Context) -> Result<AgentOptions, Error> {
        if self.sandbox {
            agents::sandbox::check_available(cx).await?;
        }
        if let Some(command) = self.fallback.as_ref().filter(|words| Backend::named(words).is_err())
        {
            lookup::check_agent_command(cx, command).await?;
        }
        if let Some(command) = &self.agent_command {
            lookup::check_agent_command(cx, command).await?;
        }
        Ok(AgentOptions {
            backend: self.agent.or(self.agent_command.as_deref().map(Backend::shell)),
            preset: self.preset,
            model: self.model,
            fallback: self.fallback.as_deref().map(Backend::named_or_shell),
            is_sandboxed: self.sandbox,
            may_drive: false,
            is_unattended: self.unattended,
            run_seconds: self.max_runtime,
            turn_seconds: self.turn_timeout,
            failures: self.max_failures,
            cost_usd: self.max_cost,
            tokens: self.max_tokens,
        })
    }
}

impl RunArgs {
    /// Files are looked for from `dir`.
    pub async fn options(
        self,
        prompt: Option<String>,
        cx: &Context,
        dir: &Utf8Path,
    ) -> Result<LoopOptions, Error> {
        let from_file = self.prompt_file.map(|file| fs::read_text(&dir.join(file))).transpose();
        let prompt = from_file
            .map_err(|error| {
                Error::not_found(
                    format!("--prompt-file: {error}"),
                    "Name a file that holds the task",
                )
            })?
            .or(prompt);
        let promise = self.completion_promise.map(|text| {
            let bare = text.trim_start_matches("<promise>").trim_end_matches("</promise>");
            bare.split_whitespace().collect::<Vec<_>>().join(" ")
        });
        if [&prompt, &promise].into_iter().flatten().any(|text| text.trim().is_empty()) {
            return Err(Error::usage(
                "a prompt or a promise cannot be empty",
                "Give it some text, or leave it out",
            ));
        }
        let real =
            |file: Utf8PathBuf| dir.join(&file).canonicalize_utf8().unwrap_or(dir.join(file));
        let mut options = LoopOptions {
            gates: self.gates.resolve(cx).await?,
            max_iterations: self.max_iterations,
            auto_fix: self.auto_fix,
            id: self.which.loop_id,
            task: Task { prompt, promise, is_ungated: self.no_gates },
            owner: cx.env.conversation(),
            agent: self.agent.options(cx).await?,
            plan: self.plan.map(real),
            pull_request: if self.pr { Some(pull_request::prepare(cx).await?) } else { None },
            worktree: if self.worktree || self.pr {
                Some(WorktreeOrigin::of(cx).await?)
            } else {
                None
            },
            is_forced: self.force,
            is_watched: self.watch,
            ..LoopOptions::default()
        };
        if self.commit && !self.dry_run {
            options.commits = Some(commit::prepare(cx).await?);
        }
        Ok(options)
    }
}
