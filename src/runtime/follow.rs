//! Moves a loop to the checkout that its agent works in. A client may take its agent into a git
//! worktree of its own making, and the checkout that it left says nothing about the work.

use camino::Utf8Path;

use super::{LoopManager, measure, worktree};
use crate::loops::{LoopState, Worktree};
use crate::model::Error;
use crate::project::Context;
use crate::store::{self, Objects, WorktreeLink};
use crate::sys::fs;
use crate::sys::git::Checkout;
use crate::text;

/// `agent_root` is the project's folder in the agent's checkout. The loop keeps its baseline.
pub async fn follow_agent(
    cx: &Context,
    state: LoopState,
    agent_root: &Utf8Path,
) -> Result<LoopState, Error> {
    let main = &cx.main();
    let own_root = state.spec.worktree.as_ref().map_or(&main.root, |worktree| &worktree.root);
    let is_gone = !own_root.exists();
    let is_in_place = own_root == agent_root;
    let is_for_another_loop = store::worktree_at(agent_root).is_some_and(|other| !other.is_adopted);
    if is_in_place || state.own_worktree().is_some() || is_for_another_loop {
        return Ok(state);
    }

    let mut notice = format!(
        "The agent works in {agent_root} now, so loop {} measures the files there.",
        state.id
    );
    if is_gone {
        let checkpoint = state.progress.iteration;
        notice += &format!(
            " {own_root} is gone. Its files as they were last measured are in checkpoint {checkpoint}, for `moai-loop restore`."
        );
    }
    let mut adopted = None;
    if agent_root != main.root {
        let worktree = describe(main, agent_root).await?;
        worktree::open(main, &worktree, &state.spec.tool_settings).await?;
        adopted = Some(worktree);
        if let Some(files) = main.git().changed_files().await.filter(|files| !files.is_empty()) {
            notice += &format!(
                " The uncommitted changes to {} stay in {}.",
                text::list(files, 3),
                main.root
            );
        }
    } else if !is_gone && !has_changed_since_start(main, &state).await {
        // The agent has left its worktree, and its work is still only there.
        return Ok(state);
    }

    let left = state.spec.worktree.as_ref().and_then(|worktree| WorktreeLink::at(&worktree.root));
    // Commits follow into a worktree that was made for this work, and not into an older one.
    let is_for_this_work = adopted.as_ref().is_none_or(|worktree| {
        !fs::is_older(&worktree.checkout.join(".git"), state.progress.started)
    });
    let branch = main.git_in(agent_root).current_branch().await;
    let moved = LoopManager::with(main, |manager| {
        let mut state = manager.reread(&state.id)?;
        if is_for_this_work
            && branch.is_some()
            && let Some(commits) = &mut state.commits
        {
            commits.branch = branch;
        }
        state.spec.worktree = adopted;
        manager.store.add_notice(notice);
        manager.store.amend(&state)?;
        Ok(state)
    })?;
    if let Some(link) = left {
        link.remove()?;
    }
    Ok(moved)
}

async fn describe(main: &Context, root: &Utf8Path) -> Result<Worktree, Error> {
    let git = main.git_in(root);
    let Some((checkout, base)) = Checkout::of(root).zip(git.head().await) else {
        return Err(Error::git(
            format!("git cannot read the worktree {root}"),
            "Run `git worktree repair` there",
        ));
    };
    Ok(Worktree {
        checkout: checkout.top,
        root: root.to_owned(),
        branch: git.current_branch().await.unwrap_or("HEAD".into()),
        base,
        is_adopted: true,
    })
}

async fn has_changed_since_start(main: &Context, state: &LoopState) -> bool {
    let start = state
        .progress
        .start_tree
        .and_then(|hash| Objects::open(&main.root).ok()?.listing(hash).ok());
    let mut in_main = state.clone();
    in_main.spec.worktree = None;
    // A worktree below the root is listed, by its folder's name alone.
    if let Some(below) =
        state.spec.worktree.as_ref().and_then(|own| own.checkout.strip_prefix(&main.root).ok())
    {
        in_main.progress.tool_outputs.insert(below.to_owned());
    }
    start.map(|start| in_main.files_digest(&start))
        != Some(measure::files_digest(main, &in_main).await)
}
