//! What ties a loop's worktree to the project that keeps its loops. It lies beside the checkout,
//! where no `git clean` reaches.

use camino::{Utf8Path, Utf8PathBuf};

use super::stored;
use crate::loops::Worktree;
use crate::model::Error;
use crate::sys::fs;

pub struct WorktreeLink {
    pub main_root: Utf8PathBuf,
    pub worktree: Worktree,
    /// The folders of dependencies that it was given.
    pub shared_dirs: Vec<Utf8PathBuf>,
}

fn file(checkout: &Utf8Path) -> Utf8PathBuf {
    format!("{checkout}.moai-loop.json").into()
}

impl WorktreeLink {
    pub fn at(root: &Utf8Path) -> Option<Self> {
        let link =
            root.ancestors().find_map(|dir| stored::read::<Self>(&file(dir)).ok()?.intact())?;
        (link.worktree.root == root).then_some(link)
    }

    pub fn write(&self) -> Result<(), Error> {
        stored::write(&file(&self.worktree.checkout), self)
    }

    pub fn remove(&self) -> std::io::Result<()> {
        fs::if_present(fs_err::remove_file(file(&self.worktree.checkout))).map(drop)
    }

    /// The top of the repository that the checkout is a copy of.
    pub fn main_top(&self) -> Utf8PathBuf {
        let depth = self.worktree.root.iter().count() - self.worktree.checkout.iter().count();
        self.main_root.ancestors().nth(depth).unwrap_or(&self.main_root).to_owned()
    }
}

pub fn worktree_at(root: &Utf8Path) -> Option<Worktree> {
    WorktreeLink::at(root).map(|link| link.worktree)
}

/// The root whose store holds the loops of `root`.
pub fn main_root(root: &Utf8Path) -> Utf8PathBuf {
    WorktreeLink::at(root).map_or_else(|| root.to_owned(), |link| link.main_root)
}
