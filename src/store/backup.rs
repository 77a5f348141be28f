//! The backup of a store, which brings its loops back after `git clean -x`.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::place;
use crate::sys::fs::Lock;
use crate::sys::mirror::{Extras, mirror};

const OBJECTS: &str = "objects";
/// What cannot be made again. A record comes after the objects that it names.
const ENTRIES: [&str; 10] = [
    OBJECTS,
    "parked",
    "originals",
    "tasks",
    "shared",
    "migration.json",
    "last-fix.json",
    "registry.json",
    "archive",
    "loops",
];

/// It is there while the store is being brought back, so that a kill halfway does no harm.
const RESTORING: &str = "restoring";

/// It is in the store while the backup may lack some of the objects.
const BEHIND: &str = "backup-is-behind";

/// Backs up each object as it is stored. A project may have so many that comparing the two folders
/// would take longer than the rest of a round.
#[derive(Clone)]
pub struct ObjectBackup {
    dir: Utf8PathBuf,
    behind: Utf8PathBuf,
}

impl ObjectBackup {
    pub fn of(root: &Utf8Path, store: &Utf8Path) -> Option<Self> {
        let dir = separate_backup(root, store)?.join(OBJECTS);
        Some(Self { dir, behind: store.join(BEHIND) })
    }

    /// A sandbox may keep git's folder read-only. The next `update` outside it catches up.
    pub fn add(&self, object: &Utf8Path) {
        let copy = self.dir.join(object.file_name().unwrap_or_default());
        if mirror(object.as_ref(), copy.as_ref(), Extras::Keep).is_err() {
            _ = std::fs::write(&self.behind, "");
        }
    }
}

/// `None` outside git, and where the backup is itself the store.
fn separate_backup(root: &Utf8Path, store: &Utf8Path) -> Option<Utf8PathBuf> {
    place::backup_dir(root).filter(|backup| backup != store)
}

pub fn exists(root: &Utf8Path) -> bool {
    place::backup_dir(root).is_some_and(|backup| backup.join("loops").exists())
}

/// The caller must hold the lock on the loops.
pub fn update(root: &Utf8Path, extras: Extras) -> io::Result<()> {
    let store = place::store_dir(root);
    let Some(backup) = separate_backup(root, &store) else { return Ok(()) };
    fs_err::create_dir_all(&backup)?;
    // When a loop ends, there is time to make sure.
    let has_all_objects =
        extras == Extras::Keep && backup.join(OBJECTS).exists() && !store.join(BEHIND).exists();
    for name in ENTRIES.into_iter().filter(|name| *name != OBJECTS || !has_all_objects) {
        // Only loops are moved and removed as a matter of course. Pruning removes objects by name.
        let extras = if ["loops", "archive"].contains(&name) { extras } else { Extras::Keep };
        mirror(store.join(name).as_ref(), backup.join(name).as_ref(), extras)?;
    }
    _ = std::fs::remove_file(store.join(BEHIND));
    mirror(place::state_file(root).as_ref(), backup.join(place::STATE_FILE_BACKUP).as_ref(), extras)
}

/// Brings back whatever has been deleted, if one of the store's main folders is gone.
pub fn restore(root: &Utf8Path, store: &Utf8Path) -> io::Result<()> {
    let is_lost = |backup: &Utf8Path| {
        let mut folders = ["loops", "objects"].into_iter();
        store.join(RESTORING).exists()
            || folders.any(|name| !store.join(name).exists() && backup.join(name).exists())
    };
    let Some(backup) = separate_backup(root, store).filter(|backup| is_lost(backup)) else {
        return Ok(());
    };
    let _lock = Lock::take(&store.join("restore.lock"))?;
    if !is_lost(&backup) {
        return Ok(());
    }
    fs_err::write(store.join(RESTORING), "")?;
    let state_file = place::state_file(root);
    let kept = backup.join(place::STATE_FILE_BACKUP);
    if !state_file.exists() && kept.exists() {
        super::hide_from_git(&state_file.with_file_name(""))?;
        mirror(kept.as_ref(), state_file.as_ref(), Extras::Keep)?;
    }
    for name in ENTRIES {
        mirror(backup.join(name).as_ref(), store.join(name).as_ref(), Extras::Keep)?;
    }
    fs_err::remove_file(store.join(RESTORING))
}

pub fn remove_object(root: &Utf8Path, name: &str) {
    if let Some(backup) = separate_backup(root, &place::store_dir(root)) {
        _ = std::fs::remove_file(backup.join("objects").join(name));
    }
}
