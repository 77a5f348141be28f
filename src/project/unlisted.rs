//! The files that a `Tree` does not list, and that may still be someone's work.

use std::io;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;

use super::{Context, is_disposable};
use crate::config::catalog::LAYOUT;
use crate::model::Tree;
use crate::sys::fs;

/// More than this many are taken for a data set, and the rest are passed over.
const MOST_FILES: usize = 1000;

/// The untracked files that git ignores or that look like a run's output, less the disposable ones
/// and the ignored build folders.
pub async fn unlisted_files(cx: &Context, tree: &Tree) -> Vec<Utf8PathBuf> {
    let git = cx.git();
    let (untracked, mut ignored) = tokio::join!(git.untracked_files(), git.ignored_paths());
    ignored
        .retain(|path| !path.file_name().is_some_and(|name| LAYOUT.output_folders.matches(name)));
    let mut tops = untracked.unwrap_or_default();
    tops.retain(|path| !tree.files.contains_key(path));
    tops.extend(ignored);
    // Single files come first, so that a large folder cannot crowd them out.
    tops.sort_by_key(|top| top.as_str().ends_with('/'));
    let mut files = Vec::new();
    for top in tops.iter().filter(|top| !cx.root.join(top).join(".git").exists()) {
        let found = files_of_value(cx.root.as_ref(), top.as_ref(), MOST_FILES - files.len());
        files.extend(
            found.into_iter().flatten().filter_map(|path| Utf8PathBuf::try_from(path).ok()),
        );
    }
    files
}

/// Each file and link at or below `top` that is not disposable, by its path from `root`. It stops
/// once it has `most`.
pub fn files_of_value(root: &Path, top: &Path, most: usize) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    // Collecting the parts drops a closing slash, with which a link would be followed.
    let mut waiting: Vec<PathBuf> = vec![top.components().collect()];
    while files.len() < most
        && let Some(path) = waiting.pop()
    {
        let Some(found) = fs::if_present(fs_err::symlink_metadata(root.join(&path)))? else {
            continue;
        };
        if is_disposable(root, &path) {
            continue;
        }
        if found.is_dir() {
            for entry in fs_err::read_dir(root.join(&path))? {
                waiting.push(path.join(entry?.file_name()));
            }
        } else if found.is_file() || found.is_symlink() {
            files.push(path);
        }
    }
    Ok(files)
}
