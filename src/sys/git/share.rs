//! Merging and pushing.

use camino::Utf8PathBuf;

use super::{Git, run};

const REMOTE: &str = "origin";

impl Git {
    async fn run_as_author(&self, args: &[&str]) -> Result<(), String> {
        run(self.as_author(self.command()).await.args(args)).await.map(drop)
    }

    pub async fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.ask(&["merge-base", "--is-ancestor", earlier, later]).await.is_some()
    }

    pub async fn merge(&self, commit: &str, message: &str) -> Result<(), String> {
        let earlier = self.head().await.unwrap_or_default();
        self.run_as_author(&["merge", "-q", "--no-ff", "--no-edit", "-m", message, commit]).await?;
        self.update_submodules(&earlier).await
    }

    pub async fn conflicts(&self) -> Vec<Utf8PathBuf> {
        self.ask_paths(&["diff", "-z", "--name-only", "--diff-filter=U"]).await.unwrap_or_default()
    }

    /// Fails if it would touch a file that the user has changed, even an ignored one.
    pub async fn fast_forward(&self, commit: &str) -> Result<(), String> {
        let earlier = self.head().await.unwrap_or_default();
        self.run_as_author(&[
            "merge",
            "-q",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            commit,
        ])
        .await?;
        self.update_submodules(&earlier).await
    }

    /// Fails as `fast_forward` would, and changes no file.
    pub async fn check_fast_forward(&self, commit: &str) -> Result<(), String> {
        // Without a refresh, a file that was only touched would look changed.
        self.ask(&["update-index", "-q", "--refresh"]).await;
        run(self.command().args(["read-tree", "--dry-run", "-m", "-u", "HEAD", commit]))
            .await
            .map(drop)
    }

    /// Checks out a commit on no branch, and discards every change. Use it only in moai-loop's own
    /// worktrees.
    pub async fn force_checkout(&self, commit: &str) -> Result<(), String> {
        let earlier = self.head().await.unwrap_or_default();
        self.run_as_author(&["checkout", "-q", "--force", "--detach", commit]).await?;
        self.update_submodules(&earlier).await
    }

    pub async fn remote(&self) -> Option<String> {
        self.ask(&["remote", "get-url", REMOTE]).await
    }

    pub async fn push(&self, commit: &str, branch: &str) -> Result<(), String> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.run_as_author(&["push", "-q", "--no-follow-tags", REMOTE, &refspec]).await
    }

    /// Whether HEAD has commits that the remote's `branch` lacks.
    pub async fn is_ahead_of_remote(&self, branch: &str) -> bool {
        let remote_branch = format!("refs/remotes/{REMOTE}/{branch}");
        self.resolve(&remote_branch).await.is_some()
            && !self.is_ancestor("HEAD", &remote_branch).await
    }
}
