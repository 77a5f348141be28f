//! The `git` command. A question is answered with `None` outside a repository or without git.

mod commit;
mod share;
mod worktree;

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::commit::{CommitContents, blend, commit};
pub use self::share::{
    check_out, conflicts, could_fast_forward, fast_forward, is_ahead_of_remote, is_ancestor, merge,
    push, remote,
};
pub use self::worktree::{
    add_worktree, branches, current_branch, prefix, put_branch_at_head, remove_worktree, tip,
};
use super::process::Command;

/// Hooks and large checkouts take their time.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(30 * 60);

fn git(dir: &Utf8Path) -> Command {
    let git = Command::new("git", dir).timeout(PATIENCE);
    git.var("GIT_LITERAL_PATHSPECS", "1").var("GIT_TERMINAL_PROMPT", "0")
}

/// For a command that makes a commit, and so runs the user's hooks.
async fn as_author(git: Command, dir: &Utf8Path) -> Command {
    let stand_in = ["-c", "user.name=moai-loop", "-c", "user.email=moai-loop@localhost"];
    let is_known = knows_the_user(dir).await;
    git.var("GIT_LITERAL_PATHSPECS", "0").args(stand_in.iter().filter(|_| !is_known))
}

/// The error is what git said.
async fn order(command: Command) -> Result<String, String> {
    match command.run().await.map_err(|error| error.to_string())? {
        output if output.success() => Ok(output.stdout),
        output => Err(crate::text::excerpt(&output.printed())),
    }
}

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
    let (tracked, untracked) = tokio::join!(ask_paths(dir, &tracked), untracked_files(dir));
    Some(tracked?.into_iter().chain(untracked?).collect())
}

/// The files below `dir` whose staged version differs from HEAD.
pub async fn staged_files(dir: &Utf8Path) -> Option<Vec<Utf8PathBuf>> {
    ask_paths(dir, &["diff", "-z", "--name-only", "--relative", "--no-renames", "--cached"]).await
}

pub async fn untracked_files(dir: &Utf8Path) -> Option<Vec<Utf8PathBuf>> {
    ask_paths(dir, &["ls-files", "-z", "--others", "--exclude-standard"]).await
}

/// A folder that is ignored whole is named once.
pub async fn ignored_paths(dir: &Utf8Path) -> BTreeSet<Utf8PathBuf> {
    let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let paths = ask_paths(dir, &args).await.unwrap_or_default();
    // So is one that merely holds nothing else, and there the files are named too.
    let is_leaf = |pair: &(usize, &Utf8PathBuf)| {
        paths.get(pair.0 + 1).is_none_or(|next| !next.starts_with(pair.1))
    };
    paths.iter().enumerate().filter(is_leaf).map(|(_, path)| path.clone()).collect()
}

pub async fn head(dir: &Utf8Path) -> Option<String> {
    Some(ask(dir, &["rev-parse", "-q", "--verify", "HEAD"]).await?.trim().to_owned())
}

pub async fn knows_the_user(dir: &Utf8Path) -> bool {
    ask(dir, &["var", "GIT_COMMITTER_IDENT"]).await.is_some()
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

/// The error says what to do about it.
pub async fn merge_base(dir: &Utf8Path, name: &str) -> Result<String, String> {
    if let Some(commit) = ask(dir, &["merge-base", "--end-of-options", name, "HEAD"]).await {
        return Ok(commit.trim().to_owned());
    }
    let branch = name.strip_prefix("origin/").unwrap_or(name);
    Err(match ask(dir, &["rev-parse", "--is-shallow-repository"]).await.as_deref().map(str::trim) {
        None => format!("comparing with {name} needs git, and {dir} is in no repository"),
        Some("true") => format!(
            "this clone is shallow, and lacks the merge base with {name}. Run `git fetch --unshallow origin +{branch}:refs/remotes/origin/{branch}` \
             and name origin/{branch}; on GitHub, check out with `fetch-depth: 0`"
        ),
        Some(_) => format!(
            "git knows no commit that {name} and HEAD share. Check the name, or run `git fetch origin {branch}`"
        ),
    })
}

pub async fn show(dir: &Utf8Path, commit: &str, path: &str) -> Option<String> {
    ask(dir, &["show", &format!("{commit}:./{path}")]).await
}

/// Writes what `commit` has below `dir` into `target`, through an index of its own.
pub async fn export(
    dir: &Utf8Path,
    commit: &str,
    index: &Utf8Path,
    target: &Utf8Path,
) -> Result<(), String> {
    let Some(tree) = ask(dir, &["rev-parse", &format!("{commit}:./")]).await else { return Ok(()) };
    let top = ask(dir, &["rev-parse", "--show-toplevel"])
        .await
        .map_or(dir.to_owned(), |top| top.trim_end_matches('\n').into());
    for args in [
        &["read-tree", "--no-sparse-checkout", tree.trim()][..],
        &["checkout-index", "--all", &format!("--prefix={target}/")],
    ] {
        let git = Command::new("git", &top).var("GIT_INDEX_FILE", index).args([
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.hooksPath=/dev/null",
        ]);
        order(git.args(args)).await.map_err(|why| format!("git cannot read {commit}: {why}"))?;
    }
    Ok(())
}
