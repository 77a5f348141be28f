//! Two versions of a project's files, side by side.

use camino::Utf8Path;

use crate::model::{Change, Role, Tree};

/// A tree, and a way to read its files.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub tree: &'a Tree,
    pub read: &'a dyn Fn(&Utf8Path) -> Option<String>,
}

impl Side<'_> {
    /// It is empty for a file that this side does not have.
    pub fn text(&self, path: &Utf8Path) -> String {
        self.tree.role(path).and_then(|_| (self.read)(path)).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub before: Side<'a>,
    pub after: Side<'a>,
}

impl<'a> Sides<'a> {
    /// The changes to files that either side lists.
    pub fn changes(&self) -> impl Iterator<Item = (&'a Utf8Path, Role, Change)> + use<'a> {
        let before = self.before.tree;
        let after = self.after.tree;
        after
            .changes_since(before)
            .filter(|(path, ..)| before.role(path).or(after.role(path)).is_some())
    }
}
