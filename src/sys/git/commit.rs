//! Commits that hold what they are given, whatever else is staged or changed.

use camino::{Utf8Path, Utf8PathBuf};

use super::{ask, git, order};
use crate::sys::fs::Scratch;

#[derive(Default)]
pub struct CommitContents {
    /// As they are on disk, or gone.
    pub files: Vec<Utf8PathBuf>,
    /// Files that are in HEAD, with other contents than those on disk.
    pub blended: Vec<(Utf8PathBuf, Vec<u8>)>,
    /// For work that is only being kept, which no hook may refuse.
    pub is_unfinished: bool,
}

/// Goes through an index of its own, with the user's hooks and signing. Returns the commit, or
/// `None` if there was nothing to commit.
pub async fn commit(
    dir: &Utf8Path,
    change: &CommitContents,
    message: &str,
) -> Result<Option<String>, String> {
    for operation in ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"] {
        if ask(dir, &["rev-parse", "-q", "--verify", operation]).await.is_some() {
            return Err("a merge, cherry-pick or revert is under way".into());
        }
    }
    let scratch = Scratch::new().map_err(|error| error.to_string())?;
    let apart = || {
        git(dir).var("GIT_INDEX_FILE", scratch.join("index")).args(["-c", "core.splitIndex=false"])
    };
    let no_hooks = ["-c", "core.hooksPath=/dev/null"].iter().filter(|_| change.is_unfinished);
    order(apart().args(["read-tree", "HEAD"])).await?;
    let adding = apart().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
    order(adding.input(joined(&change.files))).await?;
    for (path, content) in &change.blended {
        let hashing = git(dir).args(["hash-object", "-w", "--stdin", "--path", path.as_str()]);
        let blob = order(hashing.input(content.clone())).await?;
        let entry =
            order(apart().args(["ls-files", "-z", "-s", "--full-name", "--", path.as_str()]))
                .await?;
        let mode = entry.get(..6);
        let name = entry.split_once('\t').map(|(_, name)| name);
        let line =
            format!("{} {}\t{}", mode.unwrap_or_default(), blob.trim(), name.unwrap_or_default());
        order(apart().args(["update-index", "-z", "--index-info"]).input(line)).await?;
    }
    if order(apart().args(["diff", "--cached", "--quiet", "HEAD"])).await.is_ok() {
        return Ok(None);
    }
    order(
        super::as_author(apart(), dir)
            .await
            .args(no_hooks)
            .args(["commit", "-q", "-F", "-"])
            .input(message),
    )
    .await?;
    let paths = change.files.iter().chain(change.blended.iter().map(|(path, _)| path));
    let resetting = git(dir).args(["reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"]);
    order(resetting.input(joined(paths))).await?;
    Ok(super::head(dir).await)
}

fn joined<'a>(paths: impl IntoIterator<Item = &'a Utf8PathBuf>) -> String {
    paths.into_iter().map(|path| format!("{path}\0")).collect()
}

/// What HEAD's `path` becomes by the change from `before` to `after`, if that applies cleanly.
pub async fn blend(
    dir: &Utf8Path,
    path: &Utf8Path,
    before: &[u8],
    after: &[u8],
) -> Option<Vec<u8>> {
    let committed = ask(dir, &["cat-file", "--filters", &format!("HEAD:./{path}")]).await?;
    let scratch =
        Scratch::new().ok().filter(|_| !committed.contains(char::REPLACEMENT_CHARACTER))?;
    for (name, content) in [("head", committed.as_bytes()), ("before", before), ("after", after)] {
        std::fs::write(scratch.join(name), content).ok()?;
    }
    ask(&scratch, &["merge-file", "-q", "head", "before", "after"]).await?;
    std::fs::read(scratch.join("head")).ok()
}
