//! What becomes of a green branch.

use crate::gates::Measurer;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::untracked;
use super::worker::Job;
use super::workspace::FOOTER;
use crate::gates::LocalMeasurer;
use crate::loops::{LoopState, Worktree};
use crate::model::{Event, Progress, Status};
use crate::runtime::manager::LoopManager;
use crate::runtime::{EngineError, Site, round, worktree};
use crate::store::dispatch::Part;
use crate::sys::process::Command;
use crate::sys::{fs, git};
use crate::workspace::AttemptOutcome;
use crate::{render, text};

const UNDELIVERED: &str = "not delivered";
const START_OVER: &str =
    "Mend or merge its branch, or delete that to start over, and dispatch again.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    #[default]
    Branch,
    Merge,
    PullRequest,
}

impl Delivery {
    pub async fn refuse_impossible(self, root: &Utf8Path) -> Result<(), String> {
        if self != Self::Branch && git::current_branch(root).await.is_none() {
            return Err(
                "no branch is checked out, so there is none to deliver to. Check one out".into()
            );
        }
        if self == Self::PullRequest {
            Command::new("gh", root)
                .find()
                .ok_or("--pr needs `gh`, which was not found. Install it, and log in")?;
            git::remote(root).await.ok_or("--pr needs a remote named origin. Add one")?;
            let branch = git::current_branch(root).await.unwrap_or_default();
            if git::is_ahead_of_remote(root, &branch).await {
                return Err(format!(
                    "{branch} has commits that origin lacks, and each pull request would publish them. Push them first"
                ));
            }
        }
        Ok(())
    }
}

/// The commit to hand over, once a clean checkout of it is known to pass: the branch as it is now,
/// or with `Delivery::Merge` its merge with the repository's own.
pub async fn prove(
    site: &Site,
    state: &LoopState,
    part: &Part,
    delivery: Delivery,
    progress: Progress<'_>,
) -> Result<Result<String, AttemptOutcome>, EngineError> {
    let refuse = |kind, why: String| {
        Ok(Err(AttemptOutcome::failure(kind, format!("{} {START_OVER}", text::sentence(&why)))))
    };
    let Some(worktree @ Worktree { root, branch, .. }) = &state.spec.worktree else {
        return refuse(UNDELIVERED, "it has no branch".into());
    };
    let Some((tip, head)) = git::tip(&site.root, branch).await.zip(git::head(&site.root).await)
    else {
        return refuse(UNDELIVERED, format!("{branch} is gone"));
    };
    if worktree::open(&site.root, worktree, &state.spec.tool_settings, progress).await? {
        untracked::bring_context(&site.root, root).await?;
    }
    worktree::inhabit(root);
    let left_out = untracked::park(site, state).await?;
    let target = part.target.as_deref().unwrap_or("HEAD");
    let merges = delivery == Delivery::Merge && !git::is_ancestor(root, &head, &tip).await;
    let mut step = git::check_out(root, if merges { &head } else { &tip }).await;
    if merges && step.is_ok() {
        step = git::merge(root, &tip, &format!("Merge {branch}")).await;
    }
    if let Err(why) = step {
        return match git::conflicts(root).await {
            files if files.is_empty() => refuse(UNDELIVERED, format!("git said: {why}")),
            files => refuse(
                "conflict",
                format!(
                    "green, and not merged: it has a merge conflict with {target} in {}",
                    text::list(files, 5)
                ),
            ),
        };
    }
    let commit = git::head(root).await.unwrap_or(tip);
    if Some(&commit) != part.green_commit.as_ref() || left_out.is_some() {
        progress(Event::Note("Measuring what would be delivered.".into()));
        let mut request = round::request(&site.of(state), state);
        // The agent's work has been held against its baseline, and anything else here is a
        // person's.
        request.policy.integrity = false;
        let verdict = crate::gates::verdict(
            &mut LocalMeasurer::default().measure(&request, progress).await?,
            &request.policy,
        );
        if verdict.status() != Status::Pass {
            let what = if merges { format!("merged with {target}") } else { "as committed".into() };
            let hint = left_out
                .map(|folder| format!(" Files that git does not carry are in {folder}."))
                .unwrap_or_default();
            return refuse(
                "red as delivered",
                format!("{what}, it does not pass: {}.{hint}", render::outcome(&verdict)),
            );
        }
    }
    worktree::inhabit(&site.root);
    if delivery == Delivery::Merge
        && let Err(why) = git::could_fast_forward(&site.root, &commit).await
    {
        return refuse(UNDELIVERED, format!("green, and not merged, since git said: {why}"));
    }
    Ok(Ok(commit))
}

pub async fn hand_over(
    job: &Job,
    site: &Site,
    state: &LoopState,
    part: &mut Part,
    commit: &str,
) -> Result<AttemptOutcome, EngineError> {
    let root = &site.root;
    let current = git::current_branch(&site.root).await;
    let target = part.target.clone().or(current.clone()).unwrap_or_default();
    let worktree = state.spec.worktree.as_ref();
    let result = match (job.terms.delivery, worktree) {
        (_, Some(own)) if commit == own.base => Ok("Green, and no file was changed.".into()),
        (Delivery::Branch, _) | (_, None) => Ok("Green.".into()),
        (Delivery::Merge, _) if current.as_ref() != Some(&target) => {
            Err(format!("Green, and not merged: {target} is no longer checked out."))
        }
        // The user's branch only ever moves forward, to a commit whose files were measured.
        (Delivery::Merge, _) => {
            (git::fast_forward(root, commit).await.map(|()| format!("Merged into {target}.")))
                .map_err(|why| format!("Green, and not merged, since git said: {why}"))
        }
        (Delivery::PullRequest, Some(own)) => {
            let report =
                fs::read_text(&LoopManager::open(site)?.store.report_path(&state.id, "".into()))
                    .unwrap_or_default();
            let footer = fs::if_present(fs::read_text(&job.root.join(FOOTER)))?.unwrap_or_default();
            let body = render::workspace::pull_request(&job.task, &report, &footer);
            let address = match part.pull_request.clone() {
                Some(address) => Ok(address),
                None => propose(root, own, commit, &target, &job.task.title, &body).await,
            };
            part.pull_request = address.clone().ok();
            address.map(|address| format!("Green. Pull request: {address}"))
        }
    };
    Ok(result
        .map_or_else(|why| AttemptOutcome::failure(UNDELIVERED, why), AttemptOutcome::delivered))
}

/// Returns the pull request's address.
async fn propose(
    root: &Utf8Path,
    worktree: &Worktree,
    commit: &str,
    target: &str,
    title: &str,
    body: &str,
) -> Result<String, String> {
    git::push(root, commit, &worktree.branch)
        .await
        .map_err(|why| format!("Green, and not pushed, since git said: {why}"))?;
    let title = text::clip(title, 200);
    let args = [
        "pr",
        "create",
        "--head",
        &worktree.branch,
        "--base",
        target,
        "--title",
        &title,
        "--body",
        body,
    ];
    let output = Command::new("gh", root)
        .args(args)
        .var("GH_PROMPT_DISABLED", "1")
        .run()
        .await
        .map_err(|error| error.to_string())?;
    let printed = output.printed();
    // An earlier worker may have been killed just after it opened one.
    if output.success() || printed.contains("already exists") {
        return Ok(text::regex!(r"https?://\S+")
            .find(&printed)
            .map_or("opened", |address| address.as_str())
            .into());
    }
    Err(format!(
        "Green and pushed, with no pull request, since gh {}: {}",
        output.ending(),
        text::excerpt(&printed)
    ))
}
