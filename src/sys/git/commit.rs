//! Commits that hold exactly what they are given, whatever else is staged or changed.

use std::os::unix::ffi::OsStrExt;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Checkout, Git, run};
use crate::sys::fs::Scratch;

#[derive(Clone, Default)]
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

    /// Takes out what lies below `dir`, and returns it with paths from there.
    fn split_off(&mut self, dir: &Utf8Path) -> Self {
        let inside = |path: &Utf8Path| {
            Some(path.strip_prefix(dir).ok()?.to_owned()).filter(|rest| rest != "")
        };
        let files = self.files.iter().filter_map(|path| inside(path)).collect();
        let blended = self
            .blended
            .iter()
            .filter_map(|(path, content)| Some((inside(path)?, content.clone())))
            .collect();
        self.files.retain(|path| inside(path).is_none());
        self.blended.retain(|(path, _)| inside(path).is_none());
        Self { files, blended, skips_hooks: self.skips_hooks }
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
        if let Some(operation) = Checkout::of(&self.dir).and_then(|own| own.unfinished_operation())
        {
            return Err(format!("a {operation} is under way"));
        }
        let mut own = contents.clone();
        for dir in self.submodules().await {
            let inner = own.split_off(&dir);
            if inner.paths().next().is_some() {
                Box::pin(self.below(&dir).commit(&inner, message)).await?;
                own.files.push(dir);
            }
        }
        self.keep_submodule_commits().await?;
        self.commit_here(&own, message).await
    }

    async fn commit_here(
        &self,
        contents: &CommitContents,
        message: &str,
    ) -> Result<Option<String>, String> {
        let scratch = Scratch::new().map_err(|error| error.to_string())?;
        let own_index = || {
            self.command()
                .var("GIT_INDEX_FILE", scratch.join("index"))
                .args(["-c", "core.splitIndex=false"])
        };
        run(own_index().args(["read-tree", "HEAD"])).await?;
        // git would still find a file that was renamed in case under its old name.
        let renames = self.renames_in_case().await;
        let mut files = contents.files.clone();
        let old_names =
            Vec::from_iter(files.extract_if(.., |path| renames.iter().any(|(old, _)| old == path)));
        if !old_names.is_empty() {
            let remove = own_index().args(["update-index", "--force-remove", "-z", "--stdin"]);
            run(remove.input(self.exact_names(&old_names).await?)).await?;
        }
        let add =
            own_index().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        run(add.input(self.exact_names(&files).await?)).await?;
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
            // A kill just after the commit may have left the user's index behind it.
            self.unstage(&Vec::from_iter(contents.paths().cloned())).await?;
            return Ok(None);
        }

        let mut commit = self.as_author(own_index()).await;
        if contents.skips_hooks {
            commit = commit.args(["-c", "core.hooksPath=/dev/null"]);
        }
        run(commit.args(["commit", "-q", "-F", "-"]).input(message)).await?;
        // Without this, the user's index would show the commit as a staged change in reverse.
        self.unstage(&Vec::from_iter(contents.paths().cloned())).await?;
        Ok(self.head().await)
    }

    /// Makes the user's index agree with HEAD about these files.
    pub async fn unstage(&self, paths: &[Utf8PathBuf]) -> Result<(), String> {
        let names = self.exact_names(paths).await?;
        if names.is_empty() {
            return Ok(());
        }
        let reset =
            self.command().args(["reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"]);
        run(reset.input(names)).await.map(drop)
    }

    /// The paths as git reads them, each ended by a zero byte. A name that is not UTF-8 has lost some
    /// of its bytes by now, so it is looked up again.
    async fn exact_names(&self, paths: &[Utf8PathBuf]) -> Result<Vec<u8>, String> {
        let (lossy, plain): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| path.as_str().contains(char::REPLACEMENT_CHARACTER));
        let mut names: Vec<std::path::PathBuf> = plain.into_iter().map(Into::into).collect();
        if !lossy.is_empty() {
            let listed = self
                .ask_exact_paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
                .await?;
            names.extend(
                listed.into_iter().filter(|exact| {
                    lossy.iter().any(|path| exact.to_string_lossy() == path.as_str())
                }),
            );
        }
        Ok(names.iter().flat_map(|name| [name.as_os_str().as_bytes(), b"\0"].concat()).collect())
    }

    /// Applies the change from `before` to `after` to HEAD's version of `path`. Returns `None`
    /// unless it applies cleanly.
    pub async fn blend(&self, path: &Utf8Path, before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
        let committed = self.committed_content(path).await?;
        let scratch = Scratch::new().ok()?;
        for (name, content) in
            [("head", committed.as_slice()), ("before", before), ("after", after)]
        {
            std::fs::write(scratch.join(name), content).ok()?;
        }
        Git::new(&self.env, &scratch).ask(&["merge-file", "-q", "head", "before", "after"]).await?;
        std::fs::read(scratch.join("head")).ok()
    }
}
