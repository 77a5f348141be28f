//! Worktrees and their branches.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Checkout, Git, run};

impl Git {
    /// The path of this folder from the top of its repository.
    pub async fn prefix(&self) -> Option<Utf8PathBuf> {
        Some(self.ask(&["rev-parse", "--show-prefix"]).await?.trim_end_matches(['\n', '/']).into())
    }

    pub async fn branches(&self) -> Vec<String> {
        let list = self.ask(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await;
        list.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub async fn current_branch(&self) -> Option<String> {
        let reference = self.ask(&["symbolic-ref", "-q", "HEAD"]).await?;
        Some(reference.trim().strip_prefix("refs/heads/")?.to_owned())
    }

    pub async fn tip(&self, branch: &str) -> Option<String> {
        self.resolve(&format!("refs/heads/{branch}")).await
    }

    /// Checks `branch` out at `place`, in place of any worktree that git has registered there. A
    /// branch that does not exist is made from `base`.
    pub async fn add_worktree(
        &self,
        place: &Utf8Path,
        branch: &str,
        base: &str,
    ) -> Result<(), String> {
        let mut add = self.command().args(["worktree", "add", "-q", "--force", "--force"]);
        if self.tip(branch).await.is_some() {
            add = add.args([place.as_str(), branch]);
        } else {
            add = add.args(["--no-track", "-b", branch, place.as_str(), base]);
        }
        run(add.var("GIT_LITERAL_PATHSPECS", "0")).await?;
        let top = Checkout::of(&self.dir).map_or(self.dir.clone(), |own| own.top);
        self.below(&top).add_submodules_to(&self.below(place)).await
    }

    /// Removes the worktree at `place`, with whatever it holds.
    pub async fn remove_worktree(&self, place: &Utf8Path) -> Result<(), String> {
        run(self.command().args(["worktree", "remove", "--force", "--force", place.as_str()]))
            .await
            .map(drop)
    }

    /// Moves `branch` to HEAD and goes back to it, in case the agent has switched to another branch.
    /// Returns that commit. Commits that the move would orphan get a branch of their own.
    pub async fn put_branch_at_head(&self, branch: &str) -> Result<String, String> {
        if self.current_branch().await.as_deref() != Some(branch) {
            if let Some(old) = self.tip(branch).await
                && !self.is_ancestor(&old, "HEAD").await
            {
                run(self.command().args([
                    "branch",
                    "--force",
                    &format!("{branch}-{old:.8}"),
                    &old,
                ]))
                .await?;
            }
            run(self.command().args(["branch", "--force", branch, "HEAD"])).await?;
            run(self.command().args(["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]))
                .await?;
        }
        self.head().await.ok_or("it has no commit".into())
    }
}
