//! Visits every file outside environments and build caches, whether git ignores it or not, and reads
//! none of them.

use std::collections::HashMap;
use std::fs::DirEntry;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use camino::Utf8Path;
use rayon::prelude::*;

use crate::config::catalog::{LAYOUT, LanguageSpec};
use crate::sys::fs::Stamp;

/// Each path from the root, with its stamp if that was taken.
pub type Survey = HashMap<String, Option<Stamp>>;

/// A file that has been come across.
pub struct FoundFile<'a> {
    /// From the root. It has replacement characters where a name is not UTF-8.
    pub path: &'a str,
    entry: &'a DirEntry,
}

impl FoundFile<'_> {
    /// Returns `None` where `path` may not lead to the file.
    pub fn stamp(&self) -> Option<Stamp> {
        if self.path.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        Stamp::of_entry(self.entry)
    }
}

/// Only a file that `needs_stamp` gets one, since there may be a great deal of ignored data.
pub fn survey(root: &Utf8Path, needs_stamp: &(dyn Fn(&str) -> bool + Sync)) -> Survey {
    let found = Mutex::new(Survey::new());
    for_each_file(root, &|file| {
        let stamp = if needs_stamp(file.path) { file.stamp() } else { None };
        found.lock().unwrap_or_else(PoisonError::into_inner).insert(file.path.to_owned(), stamp);
    });
    found.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `visit` on every core, and in no order.
pub fn for_each_file(root: &Utf8Path, visit: &(dyn Fn(FoundFile) + Sync)) {
    visit_below(root.as_std_path(), "", visit);
}

/// `prefix` is the path of `dir` from the root. It is empty, or ends with a slash.
fn visit_below(dir: &Path, prefix: &str, visit: &(dyn Fn(FoundFile) + Sync)) {
    let mut entries = Vec::new();
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_mark = LAYOUT.skipped_if_holding.iter().any(|mark| name == mark.as_str());
        if is_mark && !prefix.is_empty() {
            return;
        }
        entries.push((name, entry));
    }
    let mut dirs = Vec::new();
    for (name, entry) in entries {
        let name = name.to_string_lossy();
        let path = [prefix, &name].concat();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            visit(FoundFile { path: &path, entry: &entry });
        } else if !LAYOUT.skipped_folders.matches(&name) {
            dirs.push((entry.path(), path + "/"));
        }
    }
    dirs.par_iter().for_each(|(dir, prefix)| visit_below(dir, prefix, visit));
}

/// Whether a tool may read this file though the project does not list it. Installed packages are
/// left to their toolchain.
pub fn can_matter(path: &str) -> bool {
    match LanguageSpec::of(Utf8Path::new(path)) {
        Some(language) => {
            let installed = language.installs_into.as_deref();
            installed.is_none_or(|folder| path.split('/').all(|name| name != folder))
        }
        None => LAYOUT.config_files.matches(path.rsplit('/').next().unwrap_or(path)),
    }
}
