//! Merging and pushing.

use camino::{Utf8Path, Utf8PathBuf};

use super::{as_author, ask, ask_paths, git, order};

const REMOTE: &str = "origin";

pub async fn is_ancestor(dir: &Utf8Path, earlier: &str, later: &str) -> bool {
    ask(dir, &["merge-base", "--is-ancestor", earlier, later]).await.is_some()
}

pub async fn merge(dir: &Utf8Path, commit: &str, message: &str) -> Result<(), String> {
    let merging = as_author(git(dir), dir).await;
    order(merging.args(["merge", "-q", "--no-ff", "--no-edit", "-m", message, commit]))
        .await
        .map(drop)
}

pub async fn conflicts(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    ask_paths(dir, &["diff", "-z", "--name-only", "--diff-filter=U"]).await.unwrap_or_default()
}

/// Refuses to touch any file that the user has changed, an ignored one included.
pub async fn fast_forward(dir: &Utf8Path, commit: &str) -> Result<(), String> {
    let args = ["merge", "-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit];
    order(as_author(git(dir), dir).await.args(args)).await.map(drop)
}

pub async fn remote(dir: &Utf8Path) -> Option<String> {
    ask(dir, &["remote", "get-url", REMOTE]).await
}

pub async fn push(dir: &Utf8Path, commit: &str, branch: &str) -> Result<(), String> {
    let refspec = format!("{commit}:refs/heads/{branch}");
    order(as_author(git(dir), dir).await.args(["push", "-q", "--no-follow-tags", REMOTE, &refspec]))
        .await
        .map(drop)
}

pub async fn could_fast_forward(dir: &Utf8Path, commit: &str) -> Result<(), String> {
    // A file that was only touched would look changed.
    ask(dir, &["update-index", "-q", "--refresh"]).await;
    order(git(dir).args(["read-tree", "--dry-run", "-m", "-u", "HEAD", commit])).await.map(drop)
}

/// On no branch, and whatever was changed there is lost: for moai-loop's own worktrees only.
pub async fn check_out(dir: &Utf8Path, commit: &str) -> Result<(), String> {
    order(as_author(git(dir), dir).await.args(["checkout", "-q", "--force", "--detach", commit]))
        .await
        .map(drop)
}

/// Whether `branch` has commits that its counterpart on the remote lacks.
pub async fn is_ahead_of_remote(dir: &Utf8Path, branch: &str) -> bool {
    let theirs = format!("refs/remotes/{REMOTE}/{branch}");
    ask(dir, &["rev-parse", "-q", "--verify", &theirs]).await.is_some()
        && !is_ancestor(dir, "HEAD", &theirs).await
}
