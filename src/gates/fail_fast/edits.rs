//! What the agent has edited since an earlier round.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;

use crate::model::{Hash, Tree};
use crate::store::Objects;
use crate::sys::fs;
use crate::text;

/// After a wider change, no place is much likelier to fail than another.
const MOST_FILES_READ: usize = 30;

#[derive(Default)]
pub struct Edits {
    /// Every file that was added, changed or removed.
    pub files: BTreeMap<Utf8PathBuf, Edit>,
}

/// Each text is empty where there is no such file, or where it was not read.
#[derive(Default)]
pub struct Edit {
    pub old: String,
    pub new: String,
}

impl Edits {
    pub fn since(tree: &Tree, listing: Hash, ignored: &BTreeSet<Utf8PathBuf>) -> Self {
        let mut edits = Self::default();
        let Ok(objects) = Objects::open(&tree.root) else { return edits };
        let Ok(earlier) = objects.listing(listing) else { return edits };
        let mut changed = tree.changed_files(&earlier);
        changed.retain(|path| !ignored.contains(path));
        for path in changed {
            let mut edit = Edit::default();
            if edits.files.len() < MOST_FILES_READ {
                let old = objects.content(&earlier, &path).unwrap_or_default();
                edit.old = text::decode(&old).into_owned();
                edit.new = fs::read_text(&tree.root.join(&path)).unwrap_or_default();
            }
            edits.files.insert(path, edit);
        }
        edits
    }

    #[cfg(test)]
    pub fn of(path: &str, old: &str, new: &str) -> Self {
        Self { files: [(path.into(), Edit { old: old.into(), new: new.into() })].into() }
    }
}
