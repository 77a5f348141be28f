//! Copies that are proven to be whole, for files that are about to be deleted.

use std::io;
use std::path::Path;

use super::fs::if_present;

/// Whether two files have the same bytes, or two links the same target.
pub fn are_same(one: &Path, other: &Path) -> bool {
    if one.is_symlink() || other.is_symlink() {
        return one
            .read_link()
            .is_ok_and(|target| other.read_link().is_ok_and(|own| own == target));
    }
    let digest = |file: &Path| {
        let opened = std::fs::File::open(file).ok()?;
        Some(blake3::Hasher::new().update_reader(opened).ok()?.finalize())
    };
    other.is_file() && digest(one).is_some_and(|own| Some(own) == digest(other))
}

/// Copies a file or a link to `place`. If something else is there, a number is added to the name.
pub fn keep(file: &Path, place: &Path) -> io::Result<()> {
    let mut copy = place.to_owned();
    let mut number = 1;
    while if_present(copy.symlink_metadata())?.is_some() {
        if are_same(file, &copy) {
            return Ok(());
        }
        number += 1;
        copy = place.with_added_extension(number.to_string());
    }
    fs_err::create_dir_all(place.with_file_name(""))?;
    if file.is_symlink() {
        std::os::unix::fs::symlink(fs_err::read_link(file)?, &copy)?;
    } else {
        fs_err::copy(file, &copy)?;
        fs_err::File::open(&copy)?.sync_data()?;
    }
    if are_same(file, &copy) {
        Ok(())
    } else {
        Err(io::Error::other(format!("{} changed while it was copied", file.display())))
    }
}
