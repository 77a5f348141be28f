//! The backup of a store, which brings its loops back after `git clean -x`.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::place;
use crate::sys::fs::Lock;
use crate::sys::mirror::{Extras, mirror};

/// What cannot be made again. A record comes after the objects that it names.
const ENTRIES: [&str; 10] = [
    "objects",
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

/// `None` outside git, and where the backup is itself the store.
fn separate_backup(root: &Utf8Path) -> Option<Utf8PathBuf> {
    place::backup_dir(root).filter(|backup| *backup != place::store_dir(root))
}

pub fn exists(root: &Utf8Path) -> bool {
    place::backup_dir(root).is_some_and(|backup| backup.join("loops").exists())
}

/// The caller must hold the lock on the loops.
pub fn update(root: &Utf8Path, extras: Extras) -> io::Result<()> {
    let Some(backup) = separate_backup(root) else { return Ok(()) };
    fs_err::create_dir_all(&backup)?;
    let store = place::store_dir(root);
    for name in ENTRIES {
        // Only loops are moved and removed as a matter of course. Pruning removes objects by name.
        let extras = if ["loops", "archive"].contains(&name) { extras } else { Extras::Keep };
        mirror(store.join(name).as_ref(), backup.join(name).as_ref(), extras)?;
    }
    mirror(place::state_file(root).as_ref(), backup.join(place::STATE_FILE_BACKUP).as_ref(), extras)
}

/// Brings back whatever has been deleted, if one of the store's main folders is gone.
pub fn restore(root: &Utf8Path) -> io::Result<()> {
    let store = place::store_dir(root);
    let is_lost = |backup: &Utf8Path| {
        let mut folders = ["loops", "objects"].into_iter();
        store.join(RESTORING).exists()
            || folders.any(|name| !store.join(name).exists() && backup.join(name).exists())
    };
    let Some(backup) = separate_backup(root).filter(|backup| is_lost(backup)) else {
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
    if let Some(backup) = separate_backup(root) {
        _ = std::fs::remove_file(backup.join("objects").join(name));
    }
}
