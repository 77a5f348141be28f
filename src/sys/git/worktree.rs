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
