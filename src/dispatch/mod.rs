//! Works through a workspace's plan, with a process for each task.

pub mod claims;
pub mod deliver;
mod options;
mod untracked;
pub mod worker;
pub mod workspace;

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use self::claims::Claim;
use self::workspace::Workspace;
use crate::model::{Error, Progress};
use crate::store::dispatch::DispatchStore;
use crate::sys::process::Stream;
use crate::workspace::AttemptOutcome;
use crate::workspace::queue::Task;
use crate::{render, runtime, sys, text};

pub use self::options::{Job, Message};

pub use self::claims::{overview, overview_with_pull_requests, waiting};
pub use self::options::{Delivery, DispatchOptions, WorkerOptions};

/// A worker needs no time limit here, because its loop has limits of its own.
const WORKER_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Finds whatever would fail every task of a repository, before any task is claimed.
pub async fn check_workable(workspace: &Workspace, options: &DispatchOptions) -> Result<(), Error> {
    let tasks = waiting(workspace, options)?;
    for name in workspace.names() {
        if tasks.iter().any(|task| task.repos.contains(&name)) {
            check_repository(workspace, &name, &options.worker_options)
                .await
                .map_err(|error| error.about(&name))?;
        }
    }
    Ok(())
}

async fn check_repository(
    workspace: &Workspace,
    name: &str,
    worker: &WorkerOptions,
) -> Result<(), Error> {
    if !workspace.is_cloned(name) {
        return Err(Error::not_found(
            "it has tasks, and is not cloned",
            "Clone it, or leave it out with --exclude",
        ));
    }
    let cx = &worker::in_repository(&workspace.cx, name).await?;
    let mut options = worker.options();
    options.task.prompt = Some(String::new());
    let state = options.new_loop(cx, &cx.settings()?)?;
    if state.driver().is_none() {
        return Err(Error::usage(
            "no agent is named",
            "Pass --engine or --agent-command, or set RALPH_EXECUTION_ENGINE",
        ));
    }
    runtime::check_agents_installed(cx, &state)?;
    if cx.git().head().await.is_none() {
        return Err(Error::git("it has no commit to start from", "Make one"));
    }
    worker.delivery.check_possible(cx).await
}

/// Returns each task that was attempted, with how its last attempt ended and how many it had.
pub async fn dispatch(
    workspace: &Workspace,
    options: &DispatchOptions,
) -> Result<Vec<(Task, AttemptOutcome, u32)>, Error> {
    let store = DispatchStore::open(&workspace.root)?;
    let mut workers = FuturesUnordered::new();
    let mut running = Vec::<Task>::new();
    let mut tries = BTreeMap::<String, u32>::new();
    let mut results = Vec::<(Task, AttemptOutcome, u32)>::new();
    let mut started = 0;
    loop {
        while running.len() < options.workers
            && options.most_attempts.is_none_or(|most| started < most)
        {
            let mut open = waiting(workspace, options).unwrap_or_default();
            open.retain(|task| {
                tries.get(&task.key).is_none_or(|count| *count < options.attempts_each)
            });
            // Every task gets a first attempt before any gets a second.
            open.sort_by_cached_key(|task| {
                let has_failed =
                    store.record(&task.key).ok().flatten().is_some_and(|old| old.outcome.is_some());
                (tries.get(&task.key).copied(), has_failed)
            });
            let Some(claim) =
                Claim::next(workspace, &store, &open, &running, options.may_share_repo)?
            else {
                break;
            };
            let count = tries.entry(claim.task.key.clone()).or_default();
            let delay =
                if started < options.workers { Duration::ZERO } else { options.respawn_delay };
            running.push(claim.task.clone());
            workers.push(attempt(claim, options, *count > 0, delay));
            *count += 1;
            started += 1;
        }
        let Some((task, outcome)) = workers.next().await else { return Ok(results) };
        running.retain(|other| other.key != task.key);
        results.retain(|(other, ..)| other.key != task.key);
        results.push((task.clone(), outcome, tries[&task.key]));
    }
}

async fn attempt(
    claim: Claim<'_>,
    options: &DispatchOptions,
    is_retry: bool,
    delay: Duration,
) -> (Task, AttemptOutcome) {
    tokio::time::sleep(delay).await;
    let cx = &claim.workspace.cx;
    let task = claim.task.clone();
    let label = render::workspace::label(&claim.task);
    cx.note(format!("{label}: started"));
    cx.report(Progress::Started { task: label.clone() });
    let job = Job {
        root: claim.workspace.root.clone(),
        task: task.clone(),
        worker_options: options.worker_options.clone(),
        is_retry,
    };
    let on_status = |status| cx.report(Progress::Updated { task: label.clone(), status });
    let outcome = work(&job, &claim, on_status).await.and_then(|outcome| claim.finish(outcome));
    let outcome = outcome.unwrap_or_else(|error| {
        AttemptOutcome::failure("error", text::sentence(&error.to_string()))
    });
    cx.report(Progress::Finished { task: label, result: render::workspace::result(&outcome) });
    (task, outcome)
}

async fn work(
    job: &Job,
    claim: &Claim<'_>,
    on_status: impl Fn(String),
) -> Result<AttemptOutcome, Error> {
    let mut log = fs_err::OpenOptions::new().append(true).create(true).open(claim.log())?;
    let command =
        claim.workspace.cx.command(sys::own_path()?).arg(worker::COMMAND).timeout(WORKER_TIMEOUT);
    let mut outcome = None;
    let on_line = |stream, line: &str| match (stream, serde_json::from_str(line)) {
        (Stream::Out, Ok(Message::Status(status))) => on_status(status),
        (Stream::Out, Ok(Message::Ended(ended))) => outcome = Some(ended),
        _ => _ = log.write_all(format!("{line}\n").as_bytes()),
    };
    let ended = command
        .input(serde_json::to_vec(job).unwrap_or_default())
        .killed_with_parent(None)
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
