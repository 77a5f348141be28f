//! Where git keeps a checkout's own files. This is read from the disk, with no process started.

use camino::{Utf8Path, Utf8PathBuf};

use crate::sys::fs;

/// The main checkout of a repository, one of its worktrees, or a submodule.
#[derive(Clone, Debug)]
pub struct Checkout {
    pub top: Utf8PathBuf,
    pub git_dir: Utf8PathBuf,
}

impl Checkout {
    /// The innermost checkout that `dir` lies in.
    pub fn of(dir: &Utf8Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    fn at(top: &Utf8Path) -> Option<Self> {
        let mut git_dir = top.join(".git");
        if git_dir.is_file() {
            let pointer = fs::read_text(&git_dir).ok()?;
            git_dir = top.join(pointer.strip_prefix("gitdir:")?.trim());
        }
        git_dir.join("HEAD").exists().then(|| Self { top: top.to_owned(), git_dir })
    }

    /// The folder that all the checkouts of this repository share.
    fn common_dir(&self) -> Option<Utf8PathBuf> {
        let pointer = fs::read_text(&self.git_dir.join("commondir")).unwrap_or_default();
        self.git_dir.join(pointer.trim()).canonicalize_utf8().ok()
    }

    /// Whether a rebase, a merge or the like has stopped halfway, and if so its name.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        const SIGNS: [(&str, &str); 6] = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisection"),
        ];
        let (_, name) = SIGNS.into_iter().find(|(file, _)| self.git_dir.join(file).exists())?;
        Some(name)
    }
}

/// The folder that corresponds to `root` in the checkout of the same repository that `dir` lies in.
pub fn counterpart(root: &Utf8Path, dir: &Utf8Path) -> Option<Utf8PathBuf> {
    let own = Checkout::of(root)?;
    let common_dir = own.common_dir()?;
    let mut enclosing = dir.ancestors().filter_map(Checkout::at);
    let other = enclosing.find(|other| other.common_dir().as_ref() == Some(&common_dir))?;
    other.top.join(root.strip_prefix(&own.top).ok()?).canonicalize_utf8().ok()
}

/// If `root` lies in a worktree, the folder that corresponds to it in the main checkout.
pub fn in_main_checkout(root: &Utf8Path) -> Option<Utf8PathBuf> {
    let checkout = Checkout::of(root)?;
    if checkout.git_dir == checkout.top.join(".git") {
        return None;
    }
    let common_dir = checkout.common_dir()?;
    counterpart(root, common_dir.parent()?).filter(|main| main != root)
}
