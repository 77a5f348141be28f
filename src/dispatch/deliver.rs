//! Checks a task's green branch once more, and then merges it, opens a pull request, or leaves it.

use super::options::Job;
use super::workspace::FOOTER;
use super::{Delivery, untracked};
use crate::gates::{self, LocalMeasurer, Measurer};
use crate::loops::{LoopState, Worktree};
use crate::model::{Error, Status, Verdict};
use crate::project::Context;
use crate::runtime::pull_request::{self, Request};
use crate::runtime::{self, worktree};
use crate::store::LoopStore;
use crate::store::dispatch::Part;
use crate::sys::fs;
use crate::workspace::AttemptOutcome;
use crate::{render, text};

const UNDELIVERED: &str = "not delivered";
const START_OVER: &str =
    "Mend or merge its branch, or delete that to start over, and dispatch again.";

/// Returns the commit to hand over, once a clean checkout of it is known to pass. That is the
/// task's branch as it is now, or for `Delivery::Merge` its merge with the repository's own branch.
pub async fn prove(
    cx: &Context,
    state: &LoopState,
    part: &Part,
    delivery: Delivery,
) -> Result<Result<String, AttemptOutcome>, Error> {
    let refuse = |kind, why: String| {
        Ok(Err(AttemptOutcome::failure(kind, format!("{} {START_OVER}", text::sentence(&why)))))
    };
    let Some(worktree @ Worktree { root, branch, .. }) = &state.spec.worktree else {
        return refuse(UNDELIVERED, "it has no branch".into());
    };
    let Some((tip, head)) = cx.git().tip(branch).await.zip(cx.git().head().await) else {
        return refuse(UNDELIVERED, format!("{branch} is gone"));
    };
    if worktree::open(cx, worktree, &state.spec.tool_settings).await? {
        untracked::copy_synced_files(cx, root).await?;
    }
    let own = &cx.for_loop(state);
    let git = own.git();
    let left_out = untracked::park(cx, state).await?;
    let target = part.target.as_deref().unwrap_or("HEAD");
    let needs_merge = delivery == Delivery::Merge && !git.is_ancestor(&head, &tip).await;
    let mut checked_out = git.force_checkout(if needs_merge { &head } else { &tip }).await;
    if needs_merge && checked_out.is_ok() {
        checked_out = git.merge(&tip, &format!("Merge {branch}")).await;
    }
    if let Err(why) = checked_out {
        let files = text::list(git.conflicts().await, 5);
        if files.is_empty() {
            return refuse(UNDELIVERED, format!("git said: {why}"));
        }
        return refuse(
            "conflict",
            format!("green, and not merged: it has a merge conflict with {target} in {files}"),
        );
    }

    let commit = git.head().await.unwrap_or(tip);
    if Some(&commit) != part.green_commit.as_ref() || left_out.is_some() {
        let verdict = measure_checkout(own, state).await?;
        if verdict.status() != Status::Pass {
            let what =
                if needs_merge { format!("merged with {target}") } else { "as committed".into() };
            let hint = left_out
                .map(|folder| format!(" Files that git does not carry are in {folder}."))
                .unwrap_or_default();
            return refuse(
                "red as delivered",
                format!("{what}, it does not pass: {}.{hint}", render::outcome(&verdict)),
            );
        }
    }
    if delivery == Delivery::Merge
        && let Err(why) = cx.git().check_fast_forward(&commit).await
    {
        return refuse(UNDELIVERED, format!("green, and not merged, since git said: {why}"));
    }
    Ok(Ok(commit))
}

async fn measure_checkout(cx: &Context, state: &LoopState) -> Result<Verdict, Error> {
    cx.note("Measuring what would be delivered.");
    let mut request = runtime::request_for(cx, state);
    // The agent's work has passed the integrity gate already, and any other change here is a
    // person's.
    request.policy.integrity = false;
    let mut measurement = LocalMeasurer::default().measure(cx, &request).await?;
    Ok(gates::verdict(&mut measurement, &request.policy))
}

pub async fn hand_over(
    job: &Job,
    cx: &Context,
    state: &LoopState,
    part: &mut Part,
    commit: &str,
) -> Result<AttemptOutcome, Error> {
    let current = cx.git().current_branch().await;
    let target = part.target.clone().or(current.clone()).unwrap_or_default();
    let worktree = state.spec.worktree.as_ref();
    let result = match (job.worker_options.delivery, worktree) {
        (_, Some(own)) if commit == own.base => Ok("Green, and no file was changed.".into()),
        (Delivery::Branch, _) | (_, None) => Ok("Green.".into()),
        (Delivery::Merge, _) if current.as_ref() != Some(&target) => {
            Err(format!("Green, and not merged: {target} is no longer checked out."))
        }
        // The user's branch only ever moves forward, to a commit whose files were measured.
        (Delivery::Merge, _) => match cx.git().fast_forward(commit).await {
            Ok(()) => Ok(format!("Merged into {target}.")),
            Err(why) => Err(format!("Green, and not merged, since git said: {why}")),
        },
        (Delivery::PullRequest, Some(own)) => {
            let report =
                fs::read_text(&LoopStore::open(&cx.root)?.report_path(&state.id, "".into()))
                    .unwrap_or_default();
            let footer = fs::if_present(fs::read_text(&job.root.join(FOOTER)))?.unwrap_or_default();
            let body = render::workspace::pull_request(&job.task, &report, &footer);
            let address = match part.pull_request.clone() {
                Some(address) => Ok(address),
                None => {
                    let request = Request {
                        branch: &own.branch,
                        target: &target,
                        title: &job.task.title,
                        body: &body,
                        is_draft: false,
                    };
                    pull_request::open(cx, commit, request).await
                }
            };
            part.pull_request = address.clone().ok();
            address.map(|address| format!("Green. Pull request: {address}"))
        }
    };
    Ok(result
        .map_or_else(|why| AttemptOutcome::failure(UNDELIVERED, why), AttemptOutcome::delivered))
}
