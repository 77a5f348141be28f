//! Lists every file outside environments and build caches, whether git ignores it or not, and reads
//! none of them.

use camino::{Utf8DirEntry, Utf8Path};
use rayon::prelude::*;

use crate::config::catalog::{LAYOUT, LanguageSpec};
use crate::sys::fs::Stamp;

/// Each path from the root, in an order that depends only on the names.
pub type Survey = Vec<(String, Option<Stamp>)>;

/// Only a file that `needs_stamp` gets one, since there may be a great deal of ignored data.
pub fn survey(root: &Utf8Path, needs_stamp: &(dyn Fn(&str) -> bool + Sync)) -> Survey {
    below(root, "", needs_stamp)
}

/// `dir` is empty, or ends with a slash.
fn below(root: &Utf8Path, dir: &str, needs_stamp: &(dyn Fn(&str) -> bool + Sync)) -> Survey {
    let mut found = Survey::new();
    let mut entries: Vec<Utf8DirEntry> = Vec::new();
    for entry in root.join(dir).read_dir_utf8().into_iter().flatten() {
        match entry {
            Ok(entry) => entries.push(entry),
            // A name that is not UTF-8 can only be counted.
            Err(_) => found.push((dir.to_owned(), None)),
        }
    }
    let mut dirs = Vec::new();
    for entry in entries {
        let name = entry.file_name();
        if !dir.is_empty() && LAYOUT.skipped_if_holding.iter().any(|mark| mark == name) {
            return Survey::new();
        }
        let path = [dir, name].concat();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let stamp = if needs_stamp(&path) { Stamp::of_entry(&entry) } else { None };
            found.push((path, stamp));
        } else if !LAYOUT.skipped_folders.matches(name) {
            dirs.push(path + "/");
        }
    }
    found.sort_by(|(one, _), (other, _)| one.cmp(other));
    dirs.sort();
    let inner: Vec<Survey> = dirs.par_iter().map(|dir| below(root, dir, needs_stamp)).collect();
    found.extend(inner.into_iter().flatten());
    found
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
