//! What a run of `dispatch` was asked to do, and what it says to its worker processes.

use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::config::backend::Backend;
use crate::model::Error;
use crate::project::Context;
use crate::runtime::{AgentOptions, LoopOptions};
use crate::workspace::AttemptOutcome;
use crate::workspace::queue::Task;

pub struct DispatchOptions {
    pub workers: usize,
    /// Whether two tasks of one repository may run at once.
    pub may_share_repo: bool,
    /// The most attempts in the whole run. `None` is batch mode, which tries each task once.
    pub most_attempts: Option<usize>,
    pub attempts_each: u32,
    pub respawn_delay: Duration,
    /// The repositories whose own tasks are taken.
    pub repos: Vec<String>,
    /// The repositories that a cross-repo task may touch.
    pub reachable: Vec<String>,
    pub worker_options: WorkerOptions,
}

impl DispatchOptions {
    pub fn covers(&self, task: &Task) -> bool {
        let allowed = if task.is_cross_repo() { &self.reachable } else { &self.repos };
        task.repos.iter().all(|repo| allowed.contains(repo))
    }
}

/// The options that are the same for every task of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WorkerOptions {
    /// `None` leaves it to each repository's `cli.backend`.
    pub backend: Option<Backend>,
    pub max_iterations: Option<u32>,
    pub auto_fix: bool,
    pub is_unattended: bool,
    pub run_seconds: Option<u32>,
    pub turn_seconds: Option<u32>,
    pub cost_usd: Option<f64>,
    pub delivery: Delivery,
}

impl WorkerOptions {
    pub fn options(&self) -> LoopOptions {
        let Self { is_unattended, run_seconds, turn_seconds, cost_usd, .. } = *self;
        let backend = self.backend.clone();
        let rest = AgentOptions::default();
        let agent = AgentOptions {
            backend,
            may_drive: true,
            is_unattended,
            run_seconds,
            turn_seconds,
            cost_usd,
            ..rest
        };
        LoopOptions {
            agent,
            max_iterations: self.max_iterations,
            auto_fix: self.auto_fix,
            is_dispatched: true,
            ..LoopOptions::default()
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub root: Utf8PathBuf,
    pub task: Task,
    pub worker_options: WorkerOptions,
    /// Whether this run has tried the task already.
    pub is_retry: bool,
}

/// A line of a worker's standard output.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Status(String),
    Ended(AttemptOutcome),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    #[default]
    Branch,
    Merge,
    PullRequest,
}

impl Delivery {
    pub async fn check_possible(self, cx: &Context) -> Result<(), Error> {
        if self == Self::Branch {
            return Ok(());
        }
        let git = cx.git();
        let Some(branch) = git.current_branch().await else {
            return Err(Error::git(
                "no branch is checked out, so there is none to deliver to",
                "Check one out",
            ));
        };
        if self == Self::Merge {
            return Ok(());
        }
        if cx.command("gh").find().is_none() {
            return Err(Error::not_found(
                "--pr needs `gh`, which was not found",
                "Install it, and log in",
            ));
        }
        if git.remote().await.is_none() {
            return Err(Error::git("--pr needs a remote named origin", "Add one"));
        }
        if git.is_ahead_of_remote(&branch).await {
            return Err(Error::git(
                format!(
                    "{branch} has commits that origin lacks, and each pull request would publish them"
                ),
                "Push them first",
            ));
        }
        Ok(())
    }
}
