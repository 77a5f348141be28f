//! The `git` command.
//!
//! A question is answered with `None` outside a repository, or where git is not installed. A
//! command that changes something fails with the end of what git printed.

mod checkout;
mod commit;
mod export;
mod share;
mod submodules;
mod worktree;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::env::Env;
use super::process::Command;
use crate::model::Error;
use crate::text;

pub use self::checkout::{Checkout, counterpart, in_main_checkout};
pub use self::commit::CommitContents;

/// The user's hooks and large checkouts can take a long time.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Runs git in one folder. Paths are from that folder.
#[derive(Clone)]
pub struct Git {
    env: Env,
    dir: Utf8PathBuf,
    /// How long a command that changes something may take.
    timeout: Duration,
}

impl Git {
    pub fn new(env: &Env, dir: &Utf8Path) -> Self {
        Self { env: env.clone(), dir: dir.to_owned(), timeout: CHANGE_TIMEOUT }
    }

    pub fn within(self, time: Duration) -> Self {
        Self { timeout: time.min(self.timeout), ..self }
    }

    fn command(&self) -> Command {
        let git = Command::new(&self.env, "git", &self.dir).timeout(self.timeout);
        git.var("GIT_LITERAL_PATHSPECS", "1").var("GIT_TERMINAL_PROMPT", "0")
    }

    /// Prepares a command that may make a commit and run the user's hooks. Those expect the usual
    /// meaning of pathspecs.
    async fn as_author(&self, command: Command) -> Command {
        let command = command.var("GIT_LITERAL_PATHSPECS", "0").as_if_typed();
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

    /// Like `ask_paths`, and keeps a name that is not UTF-8 as it is.
    async fn ask_exact_paths(&self, args: &[&str]) -> Result<Vec<PathBuf>, String> {
        let git = self.command().var("GIT_OPTIONAL_LOCKS", "0").args(args);
        let (output, bytes) = git.run_for_bytes().await.map_err(|error| error.to_string())?;
        if !output.success() {
            return Err(text::excerpt(&output.tail));
        }
        let names = bytes.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Why git will not work in this folder, if it lies in a repository all the same.
    pub async fn refusal(&self) -> Option<Error> {
        let top = Checkout::of(&self.dir)?.top;
        let output = self.command().args(["rev-parse", "--git-dir"]).run().await.ok()?;
        output.tail.contains("safe.directory").then(|| {
            Error::git(
                format!("git refuses to work in {top}, because another user owns it"),
                format!(
                    "If you trust it, run `git config --global --add safe.directory {}`",
                    text::shell_word(top.as_str())
                ),
            )
        })
    }

    /// The tracked files at or below these paths, in any mix of upper and lower case.
    pub async fn tracked_among(&self, paths: &[&str]) -> Option<Vec<Utf8PathBuf>> {
        let patterns: Vec<String> = paths.iter().map(|path| format!(":(icase){path}")).collect();
        let git = self.command().var("GIT_LITERAL_PATHSPECS", "0").args(["ls-files", "-z", "--"]);
        let listed = run(git.args(patterns)).await.ok()?;
        Some(listed.split_terminator('\0').map(Utf8PathBuf::from).collect())
    }

    /// Everything here that HEAD does not hold as it is, ignored or not, submodules included. A folder
    /// of which git tracks nothing is named in place of its files.
    pub async fn uncommitted_paths(&self) -> Result<Vec<PathBuf>, String> {
        let mut paths =
            self.ask_exact_paths(&["ls-files", "-z", "--others", "--directory"]).await?;
        let diff =
            ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", "HEAD", "--"];
        paths.extend(self.ask_exact_paths(&diff).await?);
        for dir in self.submodules().await {
            let inner = Box::pin(self.below(&dir).uncommitted_paths()).await?;
            paths.extend(inner.into_iter().map(|path| dir.as_std_path().join(path)));
        }
        Ok(paths)
    }

    /// The files whose staged text is neither HEAD's nor the one on the disk. In a git hook, this is
    /// about the index that is being committed.
    pub async fn partly_staged_files(&self) -> Vec<Utf8PathBuf> {
        let Some(checkout) = Checkout::of(&self.dir) else { return Vec::new() };
        let mut status = self.command().var("GIT_OPTIONAL_LOCKS", "0");
        if let Some(index) = self.env.path("GIT_INDEX_FILE") {
            status = status.var("GIT_INDEX_FILE", checkout.top.join(index));
        }
        status = status.args([
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uno",
            "--ignore-submodules",
            ".",
        ]);
        let listed = run(status).await.unwrap_or_default();
        let is_partly_staged = |entry: &&str| text::regex!("^[MAT][MDT] ").is_match(entry);
        listed.split('\0').filter(is_partly_staged).map(|entry| entry[3..].into()).collect()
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
        self.ask_paths_deeply(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
            .await
    }

    /// The files that differ from HEAD, untracked ones included.
    pub async fn changed_files(&self) -> Option<BTreeSet<Utf8PathBuf>> {
        let diff = [
            "diff",
            "-z",
            "--name-only",
            "--relative",
            "--no-renames",
            "--ignore-submodules=dirty",
            "HEAD",
            "--",
        ];
        let (tracked, untracked, renames) = tokio::join!(
            self.ask_paths_deeply(&diff),
            self.untracked_files(),
            self.renames_in_case()
        );
        let renamed = renames.into_iter().flat_map(|(old, new)| [old, new]);
        Some(tracked?.into_iter().chain(untracked?).chain(renamed).collect())
    }

    /// The old and the new name of each file whose name changed only in case. Where names ignore
    /// case, as on macOS, git does not see that as a change.
    async fn renames_in_case(&self) -> Vec<(Utf8PathBuf, Utf8PathBuf)> {
        if self.ask(&["config", "--bool", "core.ignoreCase"]).await.as_deref() != Some("true\n") {
            return Vec::new();
        }
        let mut tracked = std::collections::HashMap::new();
        for path in self.ask_paths(&["ls-files", "-z"]).await.unwrap_or_default() {
            tracked.insert(path.as_str().to_lowercase(), path);
        }
        let others =
            ["-c", "core.ignoreCase=false", "ls-files", "-z", "--others", "--exclude-standard"];
        let mut renames = Vec::new();
        for new in self.ask_paths(&others).await.unwrap_or_default() {
            if let Some(old) = tracked.remove(&new.as_str().to_lowercase()) {
                renames.push((old, new));
            }
        }
        renames
    }

    /// The files whose staged version differs from HEAD.
    pub async fn staged_files(&self) -> Option<Vec<Utf8PathBuf>> {
        self.ask_paths_deeply(&[
            "diff",
            "-z",
            "--name-only",
            "--relative",
            "--no-renames",
            "--cached",
        ])
        .await
    }

    /// The files whose changes git has been told to overlook, as with `--skip-worktree`.
    pub async fn overlooked_files(&self) -> Vec<Utf8PathBuf> {
        let entries = self.ask(&["ls-files", "-z", "-v"]).await.unwrap_or_default();
        let overlooked = entries.split('\0').filter(|entry| entry.starts_with(['S', 's', 'h']));
        overlooked.map(|entry| entry[2..].into()).collect()
    }

    pub async fn untracked_files(&self) -> Option<Vec<Utf8PathBuf>> {
        self.ask_paths_deeply(&["ls-files", "-z", "--others", "--exclude-standard"]).await
    }

    /// The ignored files. A folder that is ignored as a whole is named in place of its files.
    pub async fn ignored_paths(&self) -> BTreeSet<Utf8PathBuf> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let paths = self.ask_paths_deeply(&args).await.unwrap_or_default();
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
        if let Some(refusal) = self.refusal().await {
            return Err(refusal);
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

    /// What HEAD holds for a file, as it would be checked out. The file may be in a submodule.
    pub async fn committed_content(&self, path: &Utf8Path) -> Option<Vec<u8>> {
        let dir = path.ancestors().skip(1).find(|dir| self.dir.join(dir).is_dir())?;
        let object = format!("HEAD:./{}", path.strip_prefix(dir).ok()?);
        let git = self.below(dir).command().args(["cat-file", "--filters", &object]);
        let (output, content) = git.run_for_bytes().await.ok()?;
        output.success().then_some(content)
    }
}

/// Returns what git printed on standard output.
async fn run(command: Command) -> Result<String, String> {
    let output = command.run().await.map_err(|error| error.to_string())?;
    if output.success() { Ok(output.stdout) } else { Err(text::excerpt(&output.printed())) }
}
