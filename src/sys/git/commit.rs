//! Commits that hold exactly what they are given, whatever else is staged or changed.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Git, run};
use crate::sys::fs::Scratch;

#[derive(Default)]
pub struct CommitContents {
    /// Files to commit as they are on disk. One that is not there is committed as removed.
    pub files: Vec<Utf8PathBuf>,
    /// Files that are in HEAD, each with contents to commit in place of those on disk.
    pub blended: Vec<(Utf8PathBuf, Vec<u8>)>,
    /// Set for unfinished work that is only being kept, which no git hook may refuse.
    pub skips_hooks: bool,
}

impl CommitContents {
    pub fn paths(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.files.iter().chain(self.blended.iter().map(|(path, _)| path))
    }
}

impl Git {
    /// Commits through an index of its own, with the user's hooks and signing. Returns the commit,
    /// or `None` if there was nothing to commit.
    pub async fn commit(
        &self,
        contents: &CommitContents,
        message: &str,
    ) -> Result<Option<String>, String> {
        for operation in ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"] {
            if self.resolve(operation).await.is_some() {
                return Err("a merge, cherry-pick or revert is under way".into());
            }
        }
        let scratch = Scratch::new().map_err(|error| error.to_string())?;
        let own_index = || {
            self.command()
                .var("GIT_INDEX_FILE", scratch.join("index"))
                .args(["-c", "core.splitIndex=false"])
        };
        run(own_index().args(["read-tree", "HEAD"])).await?;
        let add =
            own_index().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        run(add.input(nul_separated(&contents.files))).await?;
        for (path, content) in &contents.blended {
            let hash =
                self.command().args(["hash-object", "-w", "--stdin", "--path", path.as_str()]);
            let blob = run(hash.input(content.clone())).await?;
            let entry =
                run(own_index().args(["ls-files", "-z", "-s", "--full-name", "--", path.as_str()]))
                    .await?;
            let mode = entry.get(..6).unwrap_or_default();
            let (_, name) = entry.split_once('\t').unwrap_or_default();
            let line = format!("{mode} {}\t{name}", blob.trim());
            run(own_index().args(["update-index", "-z", "--index-info"]).input(line)).await?;
        }
        if run(own_index().args(["diff", "--cached", "--quiet", "HEAD"])).await.is_ok() {
            return Ok(None);
        }

        let mut commit = self.as_author(own_index()).await;
        if contents.skips_hooks {
            commit = commit.args(["-c", "core.hooksPath=/dev/null"]);
        }
        run(commit.args(["commit", "-q", "-F", "-"]).input(message)).await?;
        // Without this, the user's index would show the commit as a staged change in reverse.
        let reset =
            self.command().args(["reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"]);
        run(reset.input(nul_separated(contents.paths()))).await?;
        Ok(self.head().await)
    }

    /// Applies the change from `before` to `after` to HEAD's version of `path`. Returns `None`
    /// unless it applies cleanly.
    pub async fn blend(&self, path: &Utf8Path, before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
        let committed = self.ask(&["cat-file", "--filters", &format!("HEAD:./{path}")]).await?;
        if committed.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        let scratch = Scratch::new().ok()?;
        for (name, content) in
            [("head", committed.as_bytes()), ("before", before), ("after", after)]
        {
            std::fs::write(scratch.join(name), content).ok()?;
        }
        Git::new(&self.env, &scratch).ask(&["merge-file", "-q", "head", "before", "after"]).await?;
        std::fs::read(scratch.join("head")).ok()
    }
}

fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a Utf8PathBuf>) -> String {
    paths.into_iter().map(|path| format!("{path}\0")).collect()
}
