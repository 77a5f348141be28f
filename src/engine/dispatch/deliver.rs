//! What becomes of a green branch.

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::worker::Job;
use crate::engine::lifecycle::Desk;
use crate::engine::workspace::FOOTER;
use crate::engine::worktree::{self, Origin};
use crate::engine::{EngineError, Local, Measurer, Request, Site, round};

use crate::loops::{LoopState, Worktree};
use crate::model::{Event, Progress, Status};
use crate::store::roll::Part;
use crate::sys::process::Command;
use crate::sys::{fs, git};
use crate::{render, text};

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
        }
        Ok(())
    }
}

/// Either way, the inner result is a sentence for the summary.
pub async fn deliver(
    job: &Job,
    site: &Site,
    state: &LoopState,
    part: &mut Part,
    progress: Progress<'_>,
) -> Result<Result<String, String>, EngineError> {
    let (Some(worktree), Some(commit)) = (&state.worktree, part.green.clone()) else {
        return Ok(Err("It has no green commit.".into()));
    };
    let target = part.target.clone().or(git::current_branch(&site.root).await).unwrap_or_default();
    Ok(match job.terms.delivery {
        _ if commit == worktree.base => Ok("Green, and no file was changed.".into()),
        Delivery::Branch => Ok("Green.".into()),
        Delivery::Merge => merge(site, state, &commit, &target, progress)
            .await?
            .map_err(|why| format!("Green, and not merged: {why}")),
        Delivery::PullRequest => {
            if part.pull_request.is_none() {
                let report =
                    fs::read_text(&Desk::open(site)?.ledger.report_path(&state.id, "".into()))
                        .unwrap_or_default();
                let footer =
                    fs::if_present(fs::read_text(&job.root.join(FOOTER)))?.unwrap_or_default();
                let body = render::workspace::pull_request(&job.task, &report, &footer);
                match propose(&site.root, worktree, &commit, &target, &job.task.title, &body).await
                {
                    Ok(address) => part.pull_request = Some(address),
                    Err(why) => {
                        return Ok(Err(format!("Green, and no pull request was opened: {why}")));
                    }
                }
            }
            Ok(format!("Green. Pull request: {}", part.pull_request.as_deref().unwrap_or_default()))
        }
    })
}

/// The user's branch only ever moves forward, to a commit whose files were measured.
async fn merge(
    site: &Site,
    state: &LoopState,
    commit: &str,
    target: &str,
    progress: Progress<'_>,
) -> Result<Result<String, String>, EngineError> {
    let (root, merged) = (&site.root, Ok(format!("Merged into {target}.")));
    if git::current_branch(root).await.as_deref() != Some(target) {
        return Ok(Err(format!("{target} is no longer checked out.")));
    }
    if git::is_ancestor(root, commit, "HEAD").await {
        return Ok(merged);
    }
    let result = if git::is_ancestor(root, "HEAD", commit).await {
        Ok(commit.to_owned())
    } else {
        let trial = Origin::of(root).await?.place(root, &format!("{}-merge", state.id))?;
        worktree::open(root, &trial, &state.tooling, progress).await?;
        worktree::inhabit(&trial.root);
        let result = try_merge(&trial, state, commit, target, progress).await;
        _ = worktree::remove(root, &trial).await.and(git::delete_branch(root, &trial.branch).await);
        result?
    };
    let Ok(measured) = result else { return Ok(result) };
    if git::current_branch(root).await.as_deref() != Some(target) {
        return Ok(Err(format!("{target} is no longer checked out.")));
    }
    Ok(git::fast_forward(root, &measured)
        .await
        .map_err(|why| format!("git said: {why}"))
        .and(merged))
}

/// Returns the merge commit, if it measures green.
async fn try_merge(
    trial: &Worktree,
    state: &LoopState,
    commit: &str,
    target: &str,
    progress: Progress<'_>,
) -> Result<Result<String, String>, EngineError> {
    progress(Event::Note(format!("Measuring the merge with {target}.")));
    let branch = state.worktree.as_ref().map_or(commit, |own| &own.branch);
    if let Err(why) = git::merge(&trial.root, commit, &format!("Merge {branch}")).await {
        return Ok(Err(match git::conflicts(&trial.root).await {
            files if files.is_empty() => format!("git said: {why}"),
            files => format!(
                "it has a merge conflict with {target} in {}. Merge the branch by hand, and dispatch again.",
                text::list(files, 5)
            ),
        }));
    }
    let mut request: Request =
        round::request(&Site { root: trial.root.clone(), config: None }, state);
    // Each side has been held against its own baseline.
    request.policy.integrity = false;
    let verdict = crate::engine::verdict(
        &mut Local::default().measure(&request, progress).await?,
        &request.policy,
    );
    Ok(match (verdict.status(), git::head(&trial.root).await) {
        (Status::Pass, Some(merge)) => Ok(merge),
        _ => {
            Err(format!("merged with {target}, it does not pass ({}).", render::figures(&verdict)))
        }
    })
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
    git::push(root, commit, &worktree.branch).await.map_err(|why| format!("git said: {why}"))?;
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
    Err(format!("gh {}: {}", output.ending(), text::excerpt(&printed)))
}
