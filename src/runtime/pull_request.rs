//! Pushes a branch and opens a pull request for it, through GitHub's `gh`.

use crate::loops::{Ending, PullRequest};
use crate::model::Error;
use crate::project::Context;
use crate::render::{self, Audience, LoopView};
use crate::sys::process::Command;
use crate::text;

pub struct Request<'a> {
    pub branch: &'a str,
    pub target: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub is_draft: bool,
}

/// Finds what would keep `--pr` from working, before a night is spent on the loop.
pub async fn prepare(cx: &Context) -> Result<PullRequest, Error> {
    let Some(target) = cx.git().current_branch().await else {
        return Err(Error::git(
            "--pr needs a branch to open the pull request against",
            "Check one out",
        ));
    };
    let remotes = cx.command("git").arg("remote").run().await;
    if !remotes.is_ok_and(|output| !output.stdout.trim().is_empty()) {
        return Err(Error::git(
            "--pr needs a remote to push to",
            "Add one with `git remote add origin URL`",
        ));
    }
    if gh(cx).find().is_none() {
        cx.note(
            "warning: `gh` is not installed, so the branch will be pushed with no pull request.",
        );
    }
    Ok(PullRequest { target, ..PullRequest::default() })
}

/// Offers the commits of a loop that has ended. If it stopped short, they are offered as a draft.
/// Returns `None` if there is nothing to offer.
pub async fn deliver(cx: &Context, view: LoopView<'_>) -> Option<PullRequest> {
    let state = view.state;
    let wanted = state.progress.pull_request.clone()?;
    let commit = state.commits.as_ref()?.made.last()?;
    if matches!(state.ending()?, Ending::Cancelled(_)) {
        return None;
    }
    let first_line =
        state.spec.task.prompt.as_ref().and_then(|prompt| prompt.trim().lines().next());
    let title = match (first_line, &state.plan) {
        (Some(line), _) => line.to_owned(),
        (None, Some(plan)) => format!("Work through {}", plan.file),
        (None, None) => "Pass the gates".to_owned(),
    };
    let request = Request {
        branch: &state.own_worktree()?.branch,
        target: &wanted.target,
        title: &title,
        body: &render::for_pull_request(&render::round(view, Audience::File)),
        is_draft: state.ending() != Some(&Ending::Complete),
    };
    let opened = open(&cx.main(), commit, request).await;
    Some(PullRequest { address: opened.clone().ok(), failure: opened.err(), ..wanted })
}

/// Returns the pull request's address, or a sentence on what went wrong.
pub async fn open(cx: &Context, commit: &str, request: Request<'_>) -> Result<String, String> {
    let Request { branch, target, title, body, is_draft } = request;
    let pushed = cx.git().push(commit, branch).await;
    pushed.map_err(|why| format!("Green, and not pushed, since git said: {why}"))?;
    let command = gh(cx)
        .args(["pr", "create", "--head", branch, "--base", target])
        .args(["--title", &text::clip(title, 200), "--body", body])
        .args(is_draft.then_some("--draft"));
    let unopened = |why: String| format!("Green and pushed, with no pull request, since {why}");
    let output = command.run().await.map_err(|error| unopened(error.to_string()))?;
    let printed = output.printed();
    // The loop may have stopped short before, or have been killed just after it opened one.
    let exists = printed.contains("already exists");
    if exists {
        update(cx, branch, body, is_draft).await;
    }
    if output.success() || exists {
        let address = text::regex!(r"https?://\S+").find(&printed);
        return Ok(address.map_or("opened", |address| address.as_str()).into());
    }
    Err(unopened(format!("gh {}: {}", output.ending(), text::excerpt(&printed))))
}

async fn update(cx: &Context, branch: &str, body: &str, is_draft: bool) {
    let mut commands = vec![gh(cx).args(["pr", "edit", branch, "--body", body])];
    if !is_draft {
        commands.push(gh(cx).args(["pr", "ready", branch]));
    }
    for command in commands {
        if !command.run().await.is_ok_and(|output| output.success()) {
            cx.note(
                "warning: the commits were pushed, and `gh` did not update their pull request.",
            );
        }
    }
}

/// "open", "merged" or "closed". It is `None` if `gh` cannot tell.
pub async fn state_of(cx: &Context, address: &str) -> Option<String> {
    let viewing = gh(cx).args(["pr", "view", address, "--json", "state"]);
    let output = viewing.timeout(std::time::Duration::from_secs(20)).run().await.ok()?;
    let answer: serde_json::Value = serde_json::from_str(&output.stdout).ok()?;
    Some(answer["state"].as_str()?.to_lowercase())
}

fn gh(cx: &Context) -> Command {
    cx.command("gh").var("GH_PROMPT_DISABLED", "1")
}
