//! A copy of a project that uses the dependencies installed for the original.
//!
//! Whatever points at the original's source must point at the copy's, and installing something in
//! the copy must leave the original alone.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::Hash;
use crate::project::Context;
use crate::sys::fs;

/// Marks a folder as made by moai-loop, and holds the digest of what it was made from.
pub const RECEIPT: &str = ".moai-loop-lent";

pub struct ProjectCopy<'a> {
    pub cx: &'a Context,
    /// The folder that was copied.
    pub from: &'a Utf8Path,
    pub to: &'a Utf8Path,
    /// The package's folder in the copy.
    pub package_dir: Utf8PathBuf,
    /// A digest of what is installed for the original.
    pub installed: Hash,
}

impl ProjectCopy<'_> {
    /// Makes `dir` ready to be filled. Returns false if it is up to date, or is someone else's.
    pub fn begin(&self, dir: &Utf8Path) -> io::Result<bool> {
        if dir.is_symlink() {
            fs_err::remove_file(dir)?;
        } else if let Ok(receipt) = fs::read_text(&dir.join(RECEIPT)) {
            if receipt == self.installed.to_string() {
                return Ok(false);
            }
            fs_err::remove_dir_all(dir)?;
        } else if !fs::children(dir).is_empty() {
            return Ok(false);
        }
        fs_err::create_dir_all(dir)?;
        // An empty receipt has the folder made again if filling it is interrupted.
        fs_err::write(dir.join(RECEIPT), "")?;
        fs_err::write(dir.join(".gitignore"), "*\n")?;
        Ok(true)
    }

    pub fn finish(&self, dir: &Utf8Path) -> io::Result<()> {
        fs_err::write(dir.join(RECEIPT), self.installed.to_string())
    }
}
