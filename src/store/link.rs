//! What ties a loop's worktree to the project that keeps its loops. It lies beside the checkout,
//! where no `git clean` reaches. For a worktree that the agent made, it lies in git's own folder.

use camino::{Utf8Path, Utf8PathBuf};

use super::stored;
use crate::loops::Worktree;
use crate::model::Error;
use crate::sys::{fs, git};

pub struct WorktreeLink {
    pub main_root: Utf8PathBuf,
    pub worktree: Worktree,
    /// The folders of dependencies that it was given.
    pub shared_dirs: Vec<Utf8PathBuf>,
}

fn file(checkout: &Utf8Path) -> Utf8PathBuf {
    format!("{checkout}.moai-loop.json").into()
}

fn adopted_file(root: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(super::place::private_dir(root)?.join("link.json"))
}

impl WorktreeLink {
    pub fn at(root: &Utf8Path) -> Option<Self> {
        let read = |file: Utf8PathBuf| stored::read::<Self>(&file).ok()?.intact();

        let mut checkouts = root.ancestors().filter(|dir| dir.join(".git").is_file());
        let link =
            checkouts.find_map(|dir| read(file(dir))).or_else(|| read(adopted_file(root)?))?;
        // A clone may hold such a file, so the two must really be checkouts of one repository.
        let is_same_repository =
            || git::counterpart(root, &link.main_root).is_some_and(|main| main == link.main_root);
        (link.worktree.root == root && is_same_repository()).then_some(link)
    }

    fn file(&self) -> Utf8PathBuf {
        match adopted_file(&self.worktree.root) {
            Some(file) if self.worktree.is_adopted => file,
            _ => file(&self.worktree.checkout),
        }
    }

    pub fn write(&self) -> Result<(), Error> {
        stored::write(&self.file(), self)
    }

    pub fn remove(&self) -> std::io::Result<()> {
        fs::if_present(fs_err::remove_file(self.file())).map(drop)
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
