//! `--commit`: each green step becomes a commit that holds what was measured. A step of which that
//! cannot be made is not committed at all.

use std::collections::BTreeSet;
use std::time::Duration;

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::commit_contents::{self, Choice, content};
use super::commit_proof::{self, Proof};
use crate::loops::machine::CommitRequest;
use crate::loops::{Commits, LoopState};
use crate::model::Error;
use crate::project::{self, Context};
use crate::store::{LoopStore, Objects};
use crate::sys::fs;
use crate::sys::git::{Checkout, CommitContents, Git};
use crate::{render, text};

const NO_BRANCH: &str = "HEAD";
/// A step that went green just before the loop's time ran out still gets this long.
const SHORTEST_COMMIT: Duration = Duration::from_secs(5);

/// Notes the user's own changes from before the loop, so that no commit takes them.
pub async fn prepare(cx: &Context) -> Result<Commits, Error> {
    let git = cx.git();
    let Some(changed) = git.changed_files().await else {
        let no_repository = Error::git(
            "--commit needs a git repository with a commit",
            "Make one, or drop the flag",
        );
        return Err(git.refusal().await.unwrap_or(no_repository));
    };
    if !git.knows_the_user().await {
        return Err(Error::git(
            "--commit needs an author",
            "Set user.name and user.email with `git config`",
        ));
    }
    if let Some(operation) = Checkout::of(&cx.root).and_then(|own| own.unfinished_operation()) {
        return Err(Error::git(
            format!("--commit cannot be used while a {operation} is under way"),
            "Finish or abort that, or drop the flag",
        ));
    }
    let mut commits = Commits {
        ignored: git.ignored_paths().await,
        branch: Some(branch(&git).await),
        ..Commits::default()
    };
    // The loop's later changes to a staged or untracked file cannot be separated from the user's.
    let (staged, untracked) = tokio::join!(git.staged_files(), git.untracked_files());
    for path in staged.into_iter().chain(untracked).flatten() {
        commits.user_changes.insert(path, None);
    }
    commits.changed_outside = changed_outside(cx).await;
    let objects = Objects::open(&cx.root)?;
    for path in changed {
        let store_content = || objects.put(&content(cx, &path)?).ok();
        commits.user_changes.entry(path.clone()).or_insert_with(store_content);
    }
    Ok(commits)
}

async fn branch(git: &Git) -> String {
    git.current_branch().await.unwrap_or(NO_BRANCH.into())
}

/// Whether the loop has changed a file that holds nothing of the user's.
pub fn is_loops_own(state: &LoopState, path: &Utf8PathBuf) -> bool {
    let is_users =
        state.commits.as_ref().is_some_and(|commits| commits.user_changes.contains_key(path));
    state.progress.files_modified.contains(path)
        && !is_users
        && !state.progress.user_edits.contains(path)
}

/// Keeps what the user edited while the loop was interrupted out of its commits.
pub async fn note_user_edits(
    cx: &Context,
    state: &mut LoopState,
    edited: &[Utf8PathBuf],
) -> Result<(), Error> {
    let Some(mut commits) = state.commits.clone() else { return Ok(()) };
    let changed = cx.git().changed_files().await.unwrap_or_default();
    let objects = Objects::open(&cx.root)?;
    let last_round = LoopStore::open(&cx.root)?.round(&state.id, state.progress.rounds)?;
    let measured =
        last_round.and_then(|round| objects.listing(round.tree).ok()).unwrap_or_default();
    for path in edited.iter().filter(|path| changed.contains(*path)) {
        // The loop's work that is not committed yet cannot be told from an edit on top of it.
        let has_loops_work = is_loops_own(state, path)
            && objects.content(&measured, path) != cx.git().committed_content(path).await;
        let mut stored = None;
        if !has_loops_work {
            stored = content(cx, path).map(|content| objects.put(&content)).transpose()?;
        }
        commits.user_changes.insert(path.clone(), stored);
    }
    // An edit that the user has committed since stands in nobody's way.
    state.progress.user_edits.retain(|path| changed.contains(path));
    for path in &state.progress.user_edits {
        commits.user_changes.entry(path.clone()).or_default();
    }
    state.commits = Some(commits);
    Ok(())
}

/// Commits one step, and returns the loop's new record of its commits with what to tell the person.
/// If the step is not committed, the record's `shortfall` says why. `measured_at` is when the step's
/// measurement began.
pub async fn commit_step(
    cx: &Context,
    request: &CommitRequest,
    measured_at: Timestamp,
) -> Result<(Commits, Vec<String>), Error> {
    let CommitRequest { state, tree, .. } = request;
    let mut commits = state.commits.clone().unwrap_or_default();
    if commits.shortfall.take().is_some() {
        // The person may have committed their own files since, as they were asked to.
        let changed = cx.git().changed_files().await.unwrap_or_default();
        commits
            .user_changes
            .retain(|path, _| changed.contains(path) || !cx.root.join(path).exists());
    }
    let mut step = Step { cx, request, commits, measured_at, notices: Vec::new() };
    let mut choice = commit_contents::choose(cx, state, tree, &Objects::open(&cx.root)?).await;
    let mut obstacle = step.wrong_branch().await.or(unfit_contents(&choice));
    if obstacle.is_none() {
        obstacle = step.work_outside().await;
    }
    if obstacle.is_none() {
        obstacle = step.prove(&mut choice).await?;
    }
    if obstacle.is_none() {
        obstacle = step.commit(&choice.contents).await?;
    }
    step.commits.shortfall = obstacle.map(|why| format!("The last step was not committed. {why}"));
    step.notices.extend(step.commits.shortfall.clone());
    Ok((step.commits, step.notices))
}

fn unfit_contents(choice: &Choice) -> Option<String> {
    if !choice.entangled.is_empty() {
        let files = text::list(&choice.entangled, 5);
        return Some(format!(
            "The loop's changes cannot be told from yours: {files}. Commit those files yourself."
        ));
    }
    let repository = choice.repositories.first()?;
    Some(format!(
        "{repository} is a repository of its own. Make it a submodule, or have git ignore it."
    ))
}

/// Each method returns why the step cannot be committed, if it cannot.
struct Step<'a> {
    cx: &'a Context,
    request: &'a CommitRequest,
    commits: Commits,
    measured_at: Timestamp,
    notices: Vec<String>,
}

impl Step<'_> {
    async fn wrong_branch(&self) -> Option<String> {
        let git = self.cx.git();
        if let Some(operation) =
            Checkout::of(&self.cx.root).and_then(|own| own.unfinished_operation())
        {
            return Some(format!("A {operation} is under way. Finish or abort it."));
        }
        if let Some(worktree) = self.request.state.own_worktree() {
            return git.put_branch_at_head(&worktree.branch).await.err();
        }
        let current = branch(&git).await;
        let own = self.commits.branch.as_ref().filter(|own| **own != current)?;
        Some(format!(
            "The loop started on {own}, and {current} is checked out now. Go back to {own}."
        ))
    }

    /// The changes may be a person's, so they stop the loop only once.
    async fn work_outside(&mut self) -> Option<String> {
        let changed = changed_outside(self.cx).await;
        let new = &changed - &self.commits.changed_outside;
        let is_once = self.request.state.own_worktree().is_none();
        if is_once {
            self.commits.changed_outside = changed;
        }
        let way_on = if is_once { ", or resume to go on without them" } else { "" };
        (!new.is_empty()).then(|| {
            format!(
                "Outside this project, and not committed: {}. Commit those yourself{way_on}.",
                text::list(new, 5)
            )
        })
    }

    async fn prove(&mut self, choice: &mut Choice) -> Result<Option<String>, Error> {
        let CommitRequest { state, tree, .. } = self.request;
        let mut new_files = commit_proof::new_files_left_out(self.cx, state, tree, choice).await;
        match commit_proof::prove(self.cx, state, tree, choice, &new_files).await? {
            Proof::Passes => {}
            Proof::PassesWith(needed) => {
                new_files.retain(|path| !needed.contains(path));
                choice.contents.files.extend(needed);
            }
            // A dispatcher measures a clean checkout before it delivers anything.
            Proof::Needs(_) | Proof::Undecided(_) if state.spec.is_dispatched => {}
            Proof::Needs(files) => {
                return Ok(Some(format!(
                    "The gates pass only with what git ignores or you have not committed, among {}. Commit what is needed.",
                    text::list(files, 5)
                )));
            }
            Proof::Undecided(lacking) => {
                if let Some(obstacle) = self.without_proof(choice, &mut new_files, lacking).await {
                    return Ok(Some(obstacle));
                }
            }
        }
        self.commits.left_in_folder = new_files;
        Ok(None)
    }

    /// Where no copy can tell, whatever the agent wrote is taken to be needed.
    async fn without_proof(
        &mut self,
        choice: &mut Choice,
        new_files: &mut Vec<Utf8PathBuf>,
        mut lacking: Vec<Utf8PathBuf>,
    ) -> Option<String> {
        let is_from_the_run = |path: &Utf8PathBuf| {
            fs::Stamp::of(&self.cx.root.join(path))
                .is_some_and(|stamp| stamp.changed >= self.measured_at.as_nanosecond())
        };
        lacking.retain(|path| !new_files.contains(path));
        let written: Vec<_> = new_files.extract_if(.., |path| !is_from_the_run(path)).collect();
        let untracked = self.cx.git().untracked_files().await.unwrap_or_default();
        let (unignored, ignored): (Vec<_>, Vec<_>) =
            written.into_iter().partition(|path| untracked.contains(path));
        if !ignored.is_empty() {
            return Some(format!(
                "The gates may need {}, which git ignores. Commit or remove that.",
                text::list(ignored, 5)
            ));
        }
        choice.contents.files.extend(unignored);
        if !lacking.is_empty() {
            self.notices.push(format!(
            "The commit lacks your changes to {}. The gates do not pass in a copy of the project, so whether they need those is not known.",
            text::list(lacking, 5)
        ));
        }
        None
    }

    async fn commit(&mut self, contents: &CommitContents) -> Result<Option<String>, Error> {
        let CommitRequest { state, verdict, task, .. } = self.request;
        let mut git = self.cx.git();
        if let Some(driver) = state.driver() {
            git = git.within(driver.time_left().max(SHORTEST_COMMIT));
        }
        let made = match git
            .commit(contents, &render::commit_message(state, verdict, task.as_deref()))
            .await
        {
            Ok(made) => made,
            Err(why) => return Ok(Some(format!("git said: {why}"))),
        };
        let objects = Objects::open(&self.cx.root)?;
        for (path, _) in &contents.blended {
            let stored = content(self.cx, path).map(|content| objects.put(&content)).transpose()?;
            self.commits.user_changes.insert(path.clone(), stored);
        }
        if let Some(commit) = made {
            self.notices
                .push(format!("Committed {commit:.8}: {}.", text::list(contents.paths(), 10)));
            self.commits.made.push(commit);
        }
        for dir in git.submodules().await {
            if contents.paths().any(|path| path.starts_with(&dir)) {
                self.notices.push(format!(
                    "The submodule {dir} has a new commit. Push that before you push this one."
                ));
            }
        }
        // A kill just after an earlier commit may have left the index behind it.
        let mut stale = git.staged_files().await.unwrap_or_default();
        let changed = git.changed_files().await.unwrap_or_default();
        stale.retain(|path| is_loops_own(state, path) && !changed.contains(path));
        _ = git.unstage(&stale).await;
        Ok(None)
    }
}

/// Where the project is one folder of its repository, the changed files outside that folder.
async fn changed_outside(cx: &Context) -> BTreeSet<Utf8PathBuf> {
    let Some(checkout) = Checkout::of(&cx.root).filter(|checkout| checkout.top != cx.root) else {
        return BTreeSet::new();
    };
    let mut changed = cx.git_in(&checkout.top).changed_files().await.unwrap_or_default();
    changed
        .retain(|path| !checkout.top.join(path).starts_with(&cx.root) && !project::is_junk(path));
    changed
}

/// What a commit of the loop's files would hold now.
pub async fn uncommitted(cx: &Context, state: &LoopState) -> Result<CommitContents, Error> {
    let tree = project::scan_afresh(cx, &state.spec.tool_settings).await;
    Ok(commit_contents::choose(cx, state, &tree, &Objects::open(&cx.root)?).await.contents)
}

/// Commits everything that a loop has left in its worktree, green or not.
pub async fn keep_all(cx: &Context, state: &LoopState, message: &str) -> Result<(), String> {
    let contents = uncommitted(cx, state).await.map_err(|error| error.cause)?;
    cx.git().commit(&CommitContents { skips_hooks: true, ..contents }, message).await.map(drop)
}
