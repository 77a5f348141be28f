//! Work that a loop must not lose unnoticed: the user's from before it, and each finished task's.

use super::{Difference, LoopStore, confine, stored};
use crate::model::{Error, Hash};

const FILE: &str = "protected.json";

#[derive(Clone, Debug, Default)]
pub struct ProtectedWork {
    /// The checkpoint that holds it.
    pub checkpoint: String,
    /// The stored listing of all the files at that time.
    pub listing: Hash,
    /// What the work did to each file.
    pub changes: Vec<Difference>,
    /// The user's files that no checkpoint holds, such as those that git ignores.
    pub unlisted: Vec<Difference>,
}

impl ProtectedWork {
    /// Whether it only holds what a restore replaced, so that the restore can be undone.
    pub fn is_undo(&self) -> bool {
        self.checkpoint.starts_with("saved")
    }
}

/// Oldest first.
#[derive(Default)]
pub struct ProtectedWorks {
    pub works: Vec<ProtectedWork>,
}

impl LoopStore {
    pub fn protected_work(&self, id: &str) -> Result<Vec<ProtectedWork>, Error> {
        let found: ProtectedWorks =
            stored::read(&self.folder(id).join(FILE))?.intact().unwrap_or_default();
        let changes = found.works.iter().flat_map(|work| work.changes.iter().chain(&work.unlisted));
        confine::check_paths(changes.map(|change| &change.path))?;
        Ok(found.works)
    }

    pub fn save_protected_work(&self, id: &str, works: Vec<ProtectedWork>) -> Result<(), Error> {
        self.back_up(crate::sys::mirror::Extras::Keep);
        stored::write(&self.folder(id).join(FILE), &ProtectedWorks { works })
    }
}
