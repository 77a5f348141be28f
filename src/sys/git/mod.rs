//! The `git` command.
//!
//! A question is answered with `None` outside a repository, or where git is not installed. A
//! command that changes something fails with the end of what git printed.

mod commit;
mod share;
mod worktree;

use std::collections::BTreeSet;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::env::Env;
use super::process::Command;
use crate::model::Error;
use crate::text;

pub use self::commit::CommitContents;

/// The user's hooks and large checkouts can take a long time.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Runs git in one folder. Paths are from that folder.
pub struct Git {
    env: Env,
    dir: Utf8PathBuf,
}

impl Git {
    pub fn new(env: &Env, dir: &Utf8Path) -> Self {
        Self { env: env.clone(), dir: dir.to_owned() }
    }

    fn command(&self) -> Command {
        let git = Command::new(&self.env, "git", &self.dir).timeout(CHANGE_TIMEOUT);
        git.var("GIT_LITERAL_PATHSPECS", "1").var("GIT_TERMINAL_PROMPT", "0")
    }

    /// Prepares a command that may make a commit and run the user's hooks. Those expect the usual
    /// meaning of pathspecs.
    async fn as_author(&self, command: Command) -> Command {
        let command = command.var("GIT_LITERAL_PATHSPECS", "0");
        if self.knows_the_user().await {
            return command;
        }
        command.args(["-c", "user.name=moai-loop", "-c", "user.email=moai-loop@localhost"])
    }

    async fn ask(&self, args: &[&str]) -> Option<String> {
        // Without this variable, a question could refresh the user's index.
        let git = Command::new(&self.env, "git", &self.dir).var("GIT_OPTIONAL_LOCKS", "0");
        let output = git.args(args).run().await.ok()?;
        output.success().then_some(output.stdout)
    }

    async fn ask_paths(&self, args: &[&str]) -> Option<Vec<Utf8PathBuf>> {
        Some(self.ask(args).await?.split_terminator('\0').map(Utf8PathBuf::from).collect())
    }

    /// The commit that a name such as `HEAD` stands for.
    async fn resolve(&self, name: &str) -> Option<String> {
        Some(self.ask(&["rev-parse", "-q", "--verify", name]).await?.trim().to_owned())
    }

    /// Whether the folder lies in a repository that ignores it.
    pub async fn is_ignored(&self) -> bool {
        !self.dir.join(".git").exists()
            && self.ask(&["check-ignore", "-q", self.dir.as_str()]).await.is_some()
    }

    /// The files that are tracked, or untracked and not ignored.
    pub async fn files(&self) -> Option<Vec<Utf8PathBuf>> {
        let is_in_repository = self.dir.ancestors().any(|above| above.join(".git").exists());
        if !is_in_repository || self.is_ignored().await {
            return None;
        }
        self.ask_paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await
    }

    /// The files that differ from HEAD, untracked ones included.
    pub async fn changed_files(&self) -> Option<BTreeSet<Utf8PathBuf>> {
        let diff = ["diff", "-z", "--name-only", "--relative", "--no-renames", "HEAD", "--"];
        let (tracked, untracked) = tokio::join!(self.ask_paths(&diff), self.untracked_files());
        Some(tracked?.into_iter().chain(untracked?).collect())
    }

    /// The files whose staged version differs from HEAD.
    pub async fn staged_files(&self) -> Option<Vec<Utf8PathBuf>> {
        self.ask_paths(&["diff", "-z", "--name-only", "--relative", "--no-renames", "--cached"])
            .await
    }

    pub async fn untracked_files(&self) -> Option<Vec<Utf8PathBuf>> {
        self.ask_paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await
    }

    /// The ignored files. A folder that is ignored as a whole is named in place of its files.
    pub async fn ignored_paths(&self) -> BTreeSet<Utf8PathBuf> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let paths = self.ask_paths(&args).await.unwrap_or_default();
        let mut ignored = BTreeSet::new();
        for (index, path) in paths.iter().enumerate() {
            // Git also names a folder that only happens to hold nothing but ignored files, and then
            // names those files. Such a folder is not itself ignored.
            if paths.get(index + 1).is_none_or(|next| !next.starts_with(path)) {
                ignored.insert(path.clone());
            }
        }
        ignored
    }

    pub async fn head(&self) -> Option<String> {
        self.resolve("HEAD").await
    }

    pub async fn knows_the_user(&self) -> bool {
        self.ask(&["var", "GIT_COMMITTER_IDENT"]).await.is_some()
    }

    pub async fn tracks(&self, path: &str) -> bool {
        self.ask(&["ls-files", "--error-unmatch", "--", path]).await.is_some()
    }

    /// The repository's `info/exclude`, and the prefix that this folder's paths have in that file.
    pub async fn personal_ignore_file(&self) -> Option<(Utf8PathBuf, String)> {
        let answer =
            self.ask(&["rev-parse", "--git-path", "info/exclude", "--show-prefix"]).await?;
        let (file, prefix) = answer.split_once('\n')?;
        Some((text::normalize_path(&self.dir.join(file)), prefix.trim_end_matches('\n').to_owned()))
    }

    /// The latest commit that `name` and HEAD share.
    pub async fn merge_base(&self, name: &str) -> Result<String, Error> {
        if let Some(commit) = self.ask(&["merge-base", "--end-of-options", name, "HEAD"]).await {
            return Ok(commit.trim().to_owned());
        }
        let branch = name.strip_prefix("origin/").unwrap_or(name);
        let is_shallow = self.ask(&["rev-parse", "--is-shallow-repository"]).await;
        Err(match is_shallow.as_deref().map(str::trim) {
            None => Error::git(
                format!("comparing with {name} needs git, and {} is in no repository", self.dir),
                "Run `git init` and commit, or drop the flag",
            ),
            Some("true") => Error::git(
                format!("this clone is shallow, and lacks the merge base with {name}"),
                format!(
                    "Run `git fetch --unshallow origin +{branch}:refs/remotes/origin/{branch}` \
                     and name origin/{branch}; on GitHub, check out with `fetch-depth: 0`"
                ),
            ),
            Some(_) => Error::git(
                format!("git knows no commit that {name} and HEAD share"),
                format!("Check the name, or run `git fetch origin {branch}`"),
            ),
        })
    }

    /// The text that a file has in a commit.
    pub async fn show(&self, commit: &str, path: &str) -> Option<String> {
        self.ask(&["show", &format!("{commit}:./{path}")]).await
    }

    /// Writes the files that `commit` has in this folder into `target`. It uses the file `index` in
    /// place of the user's index.
    pub async fn export(
        &self,
        commit: &str,
        index: &Utf8Path,
        target: &Utf8Path,
    ) -> Result<(), String> {
        let Some(tree) = self.ask(&["rev-parse", &format!("{commit}:./")]).await else {
            return Ok(());
        };
        let top = self.ask(&["rev-parse", "--show-toplevel"]).await;
        let top = top.as_deref().map_or(self.dir.as_str(), |top| top.trim_end_matches('\n'));
        let git = Command::new(&self.env, "git", top.into()).var("GIT_INDEX_FILE", index).args([
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.hooksPath=/dev/null",
        ]);
        run(git.clone().args(["read-tree", "--no-sparse-checkout", tree.trim()])).await?;
        run(git.args(["checkout-index", "--all", &format!("--prefix={target}/")])).await?;
        Ok(())
    }
}

/// Returns what git printed on standard output.
async fn run(command: Command) -> Result<String, String> {
    let output = command.run().await.map_err(|error| error.to_string())?;
    if output.success() { Ok(output.stdout) } else { Err(text::excerpt(&output.printed())) }
}
