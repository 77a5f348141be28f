//! Works through a workspace's plan, with a process for each task.

pub mod claims;
pub mod deliver;
pub mod untracked;
pub mod worker;
pub mod workspace;

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use self::claims::Claim;
use self::worker::{Job, Message, WorkerOptions};
use self::workspace::Workspace;
use crate::model::{Event, Progress};
use crate::runtime::{EngineError, Site, options};
use crate::store::dispatch::DispatchStore;
use crate::sys::process::{Command, Stream};
use crate::sys::{self, git};
use crate::workspace::AttemptOutcome;
use crate::workspace::queue::Task;
use crate::{render, text};

pub use self::claims::{overview, waiting};
pub use self::deliver::Delivery;

/// A worker's loop has limits of its own.
const WORKER_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

pub struct DispatchOptions {
    pub workers: usize,
    /// Whether two tasks of one repository may run at once.
    pub may_share_repo: bool,
    /// For the whole run. `None` is batch mode, which tries each task once.
    pub most_attempts: Option<usize>,
    pub attempts_each: u32,
    pub respawn_delay: Duration,
    /// Those whose own tasks are taken.
    pub repos: Vec<String>,
    /// Those that a cross-repo task may touch.
    pub reachable: Vec<String>,
    pub terms: WorkerOptions,
}

impl DispatchOptions {
    pub fn covers(&self, task: &Task) -> bool {
        let allowed = if task.is_cross_repo() { &self.reachable } else { &self.repos };
        task.repos.iter().all(|repo| allowed.contains(repo))
    }
}

/// What would fail every task of a repository is found before any is claimed.
pub async fn refuse_unworkable(
    workspace: &Workspace,
    orders: &DispatchOptions,
) -> Result<(), EngineError> {
    let tasks = waiting(workspace, orders)?;
    for name in
        workspace.names().iter().filter(|name| tasks.iter().any(|task| task.repos.contains(name)))
    {
        let refuse = |why: String| EngineError::Usage(format!("{name}: {why}"));
        if !workspace.is_cloned(name) {
            return Err(refuse(
                "it has tasks, and is not cloned. Clone it, or leave it out with --exclude".into(),
            ));
        }
        let site = Site { root: workspace.root.join(name).canonicalize_utf8()?, config: None };
        let mut options = orders.terms.options();
        options.task.prompt = Some(String::new());
        let state = site
            .settings()
            .map_err(EngineError::from)
            .and_then(|settings| options.new_loop(&site, &settings));
        let state = state.map_err(|error| refuse(error.to_string()))?;
        if state.driver().is_none() {
            return Err(refuse("no agent is named. Pass --engine or --agent-command, or set RALPH_EXECUTION_ENGINE".into()));
        }
        options::refuse_missing_agents(&site, &state)?;
        git::head(&site.root)
            .await
            .ok_or_else(|| refuse("it has no commit to start from. Make one".into()))?;
        orders.terms.delivery.refuse_impossible(&site.root).await.map_err(refuse)?;
    }
    Ok(())
}

/// Returns each task that was attempted, with how its last attempt ended and how many it had.
pub async fn dispatch(
    workspace: &Workspace,
    orders: &DispatchOptions,
    progress: Progress<'_>,
) -> Result<Vec<(Task, AttemptOutcome, u32)>, EngineError> {
    let roll = DispatchStore::open(&workspace.root)?;
    let mut workers = FuturesUnordered::new();
    let mut running = Vec::<Task>::new();
    let mut tries = BTreeMap::<String, u32>::new();
    let mut results = Vec::<(Task, AttemptOutcome, u32)>::new();
    let mut started = 0;
    loop {
        while running.len() < orders.workers
            && orders.most_attempts.is_none_or(|most| started < most)
        {
            let mut open = waiting(workspace, orders).unwrap_or_default();
            open.retain(|task| {
                tries.get(&task.key).is_none_or(|count| *count < orders.attempts_each)
            });
            // Every task gets a first attempt before any gets a second.
            open.sort_by_cached_key(|task| {
                let has_failed =
                    roll.record(&task.key).ok().flatten().is_some_and(|old| old.outcome.is_some());
                (tries.get(&task.key).copied(), has_failed)
            });
            let Some(claim) =
                Claim::next(workspace, &roll, &open, &running, orders.may_share_repo)?
            else {
                break;
            };
            let count = tries.entry(claim.task.key.clone()).or_default();
            let delay =
                if started < orders.workers { Duration::ZERO } else { orders.respawn_delay };
            running.push(claim.task.clone());
            workers.push(attempt(claim, orders, *count > 0, delay, progress));
            *count = *count + 1;
            started = started + 1;
        }
        let Some((task, outcome)) = workers.next().await else { return Ok(results) };
        running.retain(|other| other.key != task.key);
        results.retain(|(other, ..)| other.key != task.key);
        results.push((task.clone(), outcome, tries[&task.key]));
    }
}

async fn attempt(
    claim: Claim<'_>,
    orders: &DispatchOptions,
    is_retry: bool,
    delay: Duration,
    progress: Progress<'_>,
) -> (Task, AttemptOutcome) {
    tokio::time::sleep(delay).await;
    let task = claim.task.clone();
    let label = render::workspace::label(&claim.task);
    progress(Event::Note(format!("{label}: started")));
    progress(Event::Started { task: label.clone() });
    let job = Job {
        root: claim.workspace.root.clone(),
        task: task.clone(),
        terms: orders.terms.clone(),
        is_retry,
    };
    let on_status = |status| progress(Event::Moved { task: label.clone(), status });
    let outcome = work(&job, &claim, on_status).await.and_then(|outcome| claim.settle(outcome));
    let outcome = outcome.unwrap_or_else(|error| {
        AttemptOutcome::failure("error", text::sentence(&error.to_string()))
    });
    progress(Event::Finished { task: label, result: render::workspace::result(&outcome) });
    (task, outcome)
}

async fn work(
    job: &Job,
    claim: &Claim<'_>,
    on_status: impl Fn(String),
) -> Result<AttemptOutcome, EngineError> {
    let mut log = fs_err::OpenOptions::new().append(true).create(true).open(claim.log())?;
    let command =
        Command::new(sys::own_path()?, &job.root).arg(worker::COMMAND).timeout(WORKER_TIMEOUT);
    let mut outcome = None;
    let on_line = |stream, line: &str| match (stream, serde_json::from_str(line)) {
        (Stream::Out, Ok(Message::Status(status))) => on_status(status),
        (Stream::Out, Ok(Message::Ended(ended))) => outcome = Some(ended),
        _ => _ = log.write_all(format!("{line}\n").as_bytes()),
    };
    let ended = command
        .input(serde_json::to_vec(job).unwrap_or_default())
        .killed_with_parent()
        .follow(on_line)
        .await;
    Ok(outcome.unwrap_or_else(|| {
        let how = ended.map_or_else(|error| error.to_string(), |output| output.ending());
        AttemptOutcome::failure(
            "interrupted",
            format!("Its worker {how}. The next attempt goes on from there."),
        )
    }))
}
