//! Questions for the `git` command. Each answers `None` outside a repository or without git.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::process::Command;

async fn ask(dir: &Utf8Path, args: &[&str]) -> Option<String> {
    // Without this, asking would refresh the user's index.
    let git = Command::new("git", dir).var("GIT_OPTIONAL_LOCKS", "0");
    git.args(args).run().await.ok().filter(|output| output.success()).map(|output| output.stdout)
}

async fn ask_paths(dir: &Utf8Path, args: &[&str]) -> Option<Vec<Utf8PathBuf>> {
    Some(ask(dir, args).await?.split_terminator('\0').map(Utf8PathBuf::from).collect())
}

/// Whether `dir` lies in a repository that ignores it.
pub async fn ignores(dir: &Utf8Path) -> bool {
    !dir.join(".git").exists() && ask(dir, &["check-ignore", "-q", dir.as_str()]).await.is_some()
}

/// The files below `dir` that are tracked, or untracked and not ignored.
pub async fn files(dir: &Utf8Path) -> Option<Vec<Utf8PathBuf>> {
    if !dir.ancestors().any(|above| above.join(".git").exists()) || ignores(dir).await {
        return None;
    }
    ask_paths(dir, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await
}

/// The files below `dir` that differ from HEAD, untracked ones included.
pub async fn changed_files(dir: &Utf8Path) -> Option<BTreeSet<Utf8PathBuf>> {
    let tracked = ["diff", "-z", "--name-only", "--relative", "--no-renames", "HEAD", "--"];
    let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
    let (tracked, untracked) = tokio::join!(ask_paths(dir, &tracked), ask_paths(dir, &untracked));
    Some(tracked?.into_iter().chain(untracked?).collect())
}

pub async fn tracks(dir: &Utf8Path, path: &str) -> bool {
    ask(dir, &["ls-files", "--error-unmatch", "--", path]).await.is_some()
}

/// The repository's `info/exclude`, and the path of `dir` as that file would write it.
pub async fn personal_ignore_file(dir: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
    let answer = ask(dir, &["rev-parse", "--git-path", "info/exclude", "--show-prefix"]).await?;
    let (file, prefix) = answer.split_once('\n')?;
    Some((crate::text::normalize_path(&dir.join(file)), prefix.trim_end_matches('\n').to_owned()))
}
