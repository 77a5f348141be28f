//! The `dispatch` command.

use std::io::Write;

use serde_json::json;

use super::console::Console;
use crate::args::lookup;
use crate::args::workspace::{DispatchArgs, positive, seconds};
use crate::dispatch::workspace::Workspace;
use crate::dispatch::{self, Delivery, DispatchOptions, Job, Message, WorkerOptions, worker};
use crate::formats::plans::{Item, Markdown, PlanFormat};
use crate::model::{Error, Exit, Progress};
use crate::project::Context;
use crate::render::workspace::{Line, TICKED};
use crate::render::{self, Audience};
use crate::sys::fs;
use crate::text;
use crate::workspace::{AttemptOutcome, queue};

const MOST_WORKERS: usize = 4;

pub async fn dispatch(
    start: &Context,
    console: &Console,
    args: DispatchArgs,
) -> Result<Exit, Error> {
    let workspace = &Workspace::find(start)?;
    console.notes(&strays(workspace)?);
    if args.status {
        let tasks = dispatch::overview_with_pull_requests(workspace).await?;
        console.report(
            Audience::File,
            |audience| render::workspace::tasks(&tasks, audience),
            || json!({"schema": 1, "tasks": tasks}),
        );
        return Ok(Exit::Complete);
    }
    let options = &options(workspace, console, &args)?;
    let is_open = |line: &&Line| line.state != TICKED;
    let elsewhere = dispatch::overview(workspace)?
        .iter()
        .filter(is_open)
        .count()
        .saturating_sub(dispatch::waiting(workspace, options)?.len());
    if elsewhere > 0 {
        console.note(&format!(
            "Left out, for touching other repositories: {}.",
            text::count(elsewhere, "open task")
        ));
    }
    if args.dry_run {
        return dry_run(workspace, console, options);
    }
    // A relative path is looked for in each task's worktree, which does not exist yet.
    if let Some(command) = &args.engine.agent_command
        && !command.starts_with('.')
    {
        lookup::check_agent_command(&workspace.cx, command).await?;
    }
    dispatch::check_workable(workspace, options).await?;
    let is_on = |text: &str| text::boolean(text).ok_or("give true or false".to_owned());
    if args.no_tabs || workspace.setting(&["WB_RALPH_DISABLE_TABS"], is_on)? == Some(true) {
        console.stop_drawing();
    }
    console
        .note("Dispatching. After Ctrl-C or a crash, the same command goes on where this one was.");
    let results = dispatch::dispatch(workspace, options).await?;
    let line = |(task, outcome, attempts): (queue::Task, AttemptOutcome, u32)| Line {
        state: render::workspace::result(&outcome),
        repo: task.section,
        task: task.title,
        attempts: Some(attempts),
        branches: outcome.branches,
        detail: outcome.detail,
        pull_requests: Vec::new(),
    };
    let mut tasks: Vec<Line> = results.into_iter().map(line).collect();
    tasks.sort_by(|a, b| a.repo.cmp(&b.repo));
    let still_open = dispatch::waiting(workspace, options)?.len();
    console.report(
        Audience::File,
        |audience| render::workspace::summary(&tasks, still_open, audience),
        || json!({"schema": 1, "tasks": tasks, "not_done": still_open}),
    );
    Ok(if tasks.iter().all(|line| line.state == TICKED) { Exit::Complete } else { Exit::Continue })
}

/// Open tasks that no run will ever take.
fn strays(workspace: &Workspace) -> Result<Vec<String>, Error> {
    let items = Markdown.tasks(&fs::read_text(&workspace.plan_file())?);
    let names = workspace.names();
    let strays = items.iter().filter(|item| {
        !item.is_done() && !item.is_optional && queue::section(item, &names).is_none()
    });
    let warning = |item: &Item| {
        format!(
            "warning: \"{}\" is under no repository's heading, and is skipped. Use one of: {}",
            text::clip(&item.title, 60),
            names.join(", ")
        )
    };
    Ok(strays.map(warning).collect())
}

/// A flag, else the environment, else `project.conf`.
fn options(
    workspace: &Workspace,
    console: &Console,
    args: &DispatchArgs,
) -> Result<DispatchOptions, Error> {
    let count = |flag: Option<usize>, name| {
        flag.map_or_else(|| workspace.setting(&[name], positive), |count| Ok(Some(count)))
    };
    let workers = count(args.parallel.first().copied(), "WB_RALPH_PARALLEL")?;
    if args.max_tasks.zip(args.parallel.get(1)).is_some_and(|(named, second)| named != *second) {
        return Err(Error::usage(
            "--parallel N M and --max-tasks give two values for M",
            "Keep one",
        ));
    }
    let most_attempts =
        count(args.max_tasks.or(args.parallel.get(1).copied()), "WB_RALPH_MAX_TASKS")?;
    let attempts_each = count(args.max_task_attempts, "WB_RALPH_MAX_TASK_ATTEMPTS")?;
    let delay = args.respawn_delay.map_or_else(
        || workspace.setting(&["WB_RALPH_RESPAWN_DELAY"], seconds),
        |delay| Ok(Some(delay)),
    )?;
    if most_attempts.is_none() && (args.max_task_attempts.is_some() || args.respawn_delay.is_some())
    {
        console.note("--max-task-attempts and --respawn-delay have no effect without --max-tasks.");
    }
    let only = names(workspace, &args.repos, "WB_RALPH_DISPATCH_REPOS")?;
    let excluded = names(workspace, &args.exclude, "WB_RALPH_DISPATCH_EXCLUDE")?;
    let mut chosen = workspace.names();
    chosen.retain(|name| (only.is_empty() || only.contains(name)) && !excluded.contains(name));
    let (index, shards) = args.shard.unwrap_or((1, 1));
    let repos = queue::shard(&chosen, index, shards);
    let delivery = match (args.merge, args.pr) {
        (true, _) => Delivery::Merge,
        (_, true) => Delivery::PullRequest,
        _ => Delivery::Branch,
    };
    Ok(DispatchOptions {
        workers: workers.unwrap_or(repos.len().clamp(1, MOST_WORKERS)),
        may_share_repo: workers.is_some(),
        most_attempts,
        attempts_each: most_attempts
            .and(attempts_each)
            .map_or(1, |count| count.try_into().unwrap_or(u32::MAX)),
        respawn_delay: most_attempts.and(delay).unwrap_or_default(),
        repos,
        reachable: if index == 1 { chosen } else { Vec::new() },
        worker_options: WorkerOptions {
            backend: workspace.engine(
                args.engine.backend(),
                &["WB_RALPH_ENGINE", "RALPH_EXECUTION_ENGINE", "RALPH_PLAN_ENGINE"],
            )?,
            max_iterations: args.max_iterations,
            auto_fix: args.auto_fix,
            is_unattended: args.unattended,
            run_seconds: args.max_runtime,
            turn_seconds: args.turn_timeout,
            cost_usd: args.max_cost,
            delivery,
        },
    })
}

fn names(
    workspace: &Workspace,
    flag: &Option<Vec<String>>,
    setting: &str,
) -> Result<Vec<String>, Error> {
    let list = |text: &str| Ok(text.split(',').map(str::to_owned).collect::<Vec<_>>());
    let named = flag
        .clone()
        .map_or_else(|| workspace.setting(&[setting], list), |names| Ok(Some(names)))?;
    let named: Vec<String> = named
        .iter()
        .flatten()
        .map(|name| name.trim().to_owned())
        .filter(|name| !name.is_empty())
        .collect();
    match named.iter().find(|name| !workspace.names().contains(name)) {
        Some(name) => Err(Error::usage(
            format!("there is no repository `{name}`"),
            format!("They are {}", workspace.names().join(", ")),
        )),
        None => Ok(named),
    }
}

fn dry_run(
    workspace: &Workspace,
    console: &Console,
    options: &DispatchOptions,
) -> Result<Exit, Error> {
    let tasks = dispatch::waiting(workspace, options)?;
    let engine = options.worker_options.backend.as_ref().map(|backend| &backend.name);
    let mode = options.most_attempts.map_or("batch", |_| "continuous");
    let limits = options.most_attempts.map(|most| {
        format!(
            ", at most {} in all and {} a task",
            text::count(most, "attempt"),
            options.attempts_each
        )
    });
    let rows = tasks.iter().map(|task| vec![task.repos.join(", "), task.title.clone()]).collect();
    console.report(
        Audience::File,
        |audience| {
            format!(
                "Mode: {mode}, {}{}\nEngine: {}\n\n{}",
                text::count(options.workers, "worker"),
                limits.unwrap_or_default(),
                engine.map_or("each repository's `cli.backend`", String::as_str),
                render::table(&["REPOSITORY", "TASK"], rows, audience)
            )
        },
        || {
            let tasks: Vec<_> = tasks.iter().map(|task| json!({"repo": task.section, "task": task.title})).collect();
            json!({
                "schema": 1, "dry_run": true, "mode": mode, "parallel": options.workers, "max_tasks": options.most_attempts,
                "max_task_attempts": options.attempts_each, "engine": engine, "repos": options.repos, "tasks": tasks,
            })
        },
    );
    Ok(Exit::Complete)
}

/// The process of one task. It takes its job on standard input, and reports on standard output.
pub async fn worker(start: &Context) -> Result<Exit, Error> {
    let job: Job = serde_json::from_reader(std::io::stdin()).map_err(|error| {
        Error::usage(
            format!("this is not a worker's job: {error}"),
            "Use `moai-loop dispatch`, which starts the workers",
        )
    })?;
    let send = |message: Message| _ = writeln!(std::io::stdout(), "{}", json!(message));
    let log = start.clone();
    let cx = start.with_progress(move |progress| {
        if let Progress::Note(note) = &progress
            && !note.starts_with("Working in")
        {
            send(Message::Status(note.trim().into()));
        }
        log.report(progress);
    });
    let outcome = worker::work(&cx, &job).await;
    send(Message::Ended(outcome.unwrap_or_else(|error| {
        AttemptOutcome::failure("error", text::sentence(&error.to_string()))
    })));
    Ok(Exit::Complete)
}
