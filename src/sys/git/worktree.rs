//! Worktrees and their branches.

use camino::{Utf8Path, Utf8PathBuf};

use super::{ask, git, order};

/// The folder of `dir` from the top of its repository.
pub async fn prefix(dir: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(ask(dir, &["rev-parse", "--show-prefix"]).await?.trim_end_matches(['\n', '/']).into())
}

pub async fn branches(dir: &Utf8Path) -> Vec<String> {
    let list = ask(dir, &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await;
    list.unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Checks `branch` out at `place`, making it from `base` if need be. Whatever was registered at
/// that place is replaced.
pub async fn add_worktree(
    dir: &Utf8Path,
    place: &Utf8Path,
    branch: &str,
    base: &str,
) -> Result<(), String> {
    let adding = git(dir).args(["worktree", "add", "-q", "--force", "--force"]);
    let adding = match branches(dir).await.iter().any(|known| known == branch) {
        true => adding.args([place.as_str(), branch]),
        false => adding.args(["--no-track", "-b", branch, place.as_str(), base]),
    };
    order(adding.var("GIT_LITERAL_PATHSPECS", "0")).await.map(drop)
}

/// Forgets the worktree at `place`, with whatever it holds.
pub async fn remove_worktree(dir: &Utf8Path, place: &Utf8Path) -> Result<(), String> {
    order(git(dir).args(["worktree", "remove", "--force", "--force", place.as_str()]))
        .await
        .map(drop)
}

pub async fn current_branch(dir: &Utf8Path) -> Option<String> {
    Some(
        ask(dir, &["symbolic-ref", "-q", "HEAD"])
            .await?
            .trim()
            .strip_prefix("refs/heads/")?
            .to_owned(),
    )
}

/// For a worktree whose agent has moved to another branch. Commits that this would orphan get a
/// branch of their own. Returns the commit.
pub async fn put_branch_at_head(dir: &Utf8Path, branch: &str) -> Result<String, String> {
    if current_branch(dir).await.as_deref() != Some(branch) {
        if let Some(old) = tip(dir, branch).await
            && !super::is_ancestor(dir, &old, "HEAD").await
        {
            order(git(dir).args(["branch", "--force", &format!("{branch}-{old:.8}"), &old]))
                .await?;
        }
        order(git(dir).args(["branch", "--force", branch, "HEAD"])).await?;
    }
    super::head(dir).await.ok_or("it has no commit".into())
}

pub async fn tip(dir: &Utf8Path, branch: &str) -> Option<String> {
    Some(
        ask(dir, &["rev-parse", "-q", "--verify", &format!("refs/heads/{branch}")])
            .await?
            .trim()
            .into(),
    )
}
