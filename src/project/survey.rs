//! Visits every file outside environments and build caches, whether git ignores it or not, and reads
//! none of them.

use std::collections::HashMap;
use std::fs::DirEntry;
use std::sync::{Mutex, PoisonError};

use camino::Utf8Path;
use rayon::prelude::*;

use crate::config::catalog::{LAYOUT, LanguageSpec};
use crate::sys::fs::Stamp;

/// Each path from the root, with its stamp if that was taken.
pub type Survey = HashMap<String, Option<Stamp>>;

/// Only a file that `needs_stamp` gets one, since there may be a great deal of ignored data.
pub fn survey(root: &Utf8Path, needs_stamp: &(dyn Fn(&str) -> bool + Sync)) -> Survey {
    let found = Mutex::new(Survey::new());
    for_each_file(root, &|path, entry| {
        let stamp = if needs_stamp(path) { Stamp::of_entry(entry) } else { None };
        found.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned(), stamp);
    });
    found.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `visit` with each file's path from the root, on every core and in no order.
pub fn for_each_file(root: &Utf8Path, visit: &(dyn Fn(&str, &DirEntry) + Sync)) {
    visit_below(root, "", visit);
}

/// `dir` is empty, or ends with a slash.
fn visit_below(root: &Utf8Path, dir: &str, visit: &(dyn Fn(&str, &DirEntry) + Sync)) {
    let mut entries = Vec::new();
    for entry in root.join(dir).read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        if !dir.is_empty() && LAYOUT.skipped_if_holding.iter().any(|mark| name == mark.as_str()) {
            return;
        }
        entries.push((name, entry));
    }
    let mut dirs = Vec::new();
    for (name, entry) in entries {
        let name = name.to_string_lossy();
        let path = [dir, &name].concat();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            visit(&path, &entry);
        } else if !LAYOUT.skipped_folders.matches(&name) {
            dirs.push(path + "/");
        }
    }
    dirs.par_iter().for_each(|dir| visit_below(root, dir, visit));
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
