//! Keeps a second copy of a folder. It is made of hard links where it can be, which take no space.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::os::unix::fs::DirEntryExt;
use std::path::Path;

use super::fs::if_present;

/// What becomes of a file that only the copy has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extras {
    #[default]
    Keep,
    Remove,
}

/// Makes `copy` hold what the file or folder `original` does. If that is missing, nothing is done.
pub fn mirror(original: &Path, copy: &Path, extras: Extras) -> io::Result<()> {
    let Some(found) = if_present(original.symlink_metadata())? else { return Ok(()) };
    if !found.is_dir() {
        return mirror_file(original, copy);
    }
    fs_err::create_dir_all(copy)?;
    let mut copied = entries(copy)?;
    for (name, entry) in entries(original)? {
        if copied.remove(&name).is_none_or(|known| known.ino() != entry.ino()) {
            mirror(&entry.path(), &copy.join(name), extras)?;
        }
    }
    if extras == Extras::Remove {
        for extra in copied.into_values() {
            if extra.file_type()?.is_dir() {
                fs_err::remove_dir_all(extra.path())?;
            } else {
                fs_err::remove_file(extra.path())?;
            }
        }
    }
    Ok(())
}

fn entries(dir: &Path) -> io::Result<HashMap<OsString, DirEntry>> {
    std::fs::read_dir(dir)?.map(|entry| entry.map(|entry| (entry.file_name(), entry))).collect()
}

/// Replaces the copy in one step, unless it has the same size and time.
fn mirror_file(original: &Path, copy: &Path) -> io::Result<()> {
    let found = original.symlink_metadata()?;
    match copy.symlink_metadata() {
        Ok(known) if is_same_version(&found, &known) => return Ok(()),
        Err(_) if std::fs::hard_link(original, copy).is_ok() => return Ok(()),
        _ => {}
    }
    let make = |draft: &Path| {
        if std::fs::hard_link(original, draft).is_ok() {
            return Ok(());
        }
        if found.is_symlink() {
            return std::os::unix::fs::symlink(std::fs::read_link(original)?, draft);
        }
        fs_err::copy(original, draft)?;
        std::fs::File::open(draft)?.set_modified(found.modified()?)
    };
    let draft = tempfile::Builder::new().make_in(copy.with_file_name(""), make)?;
    Ok(draft.persist(copy)?)
}

fn is_same_version(original: &std::fs::Metadata, copy: &std::fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    if original.dev() == copy.dev() && copy.nlink() > 1 {
        return original.ino() == copy.ino();
    }
    // A copy that nothing else links to is out of date, unless links cannot be made here at all.
    original.dev() != copy.dev()
        && original.len() == copy.len()
        && original.modified().ok() == copy.modified().ok()
}
