use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::LAYOUT;
use crate::layout::{self, Roles};
use crate::model::{Entry, Hash, Role, Tooling, Tree};
use crate::sys::fs::Times;
use crate::sys::git;

/// A larger file is told from its earlier self by its size and times, and is never read.
const MAX_READ_BYTES: u64 = 16 << 20;

/// Lists and hashes the files that git does not ignore.
pub async fn scan(root: &Utf8Path, tooling: &Tooling) -> Tree {
    let paths = git::files(root).await.unwrap_or_else(|| walk(root));
    let roles = Roles::new(&paths, tooling);
    let entry = |path: &Utf8PathBuf| match read(&root.join(path), roles.of(path)?) {
        Some(entry) => Some((path.clone(), entry)),
        // Another repository is another project. It is listed so that reports can name it.
        None => root
            .join(path)
            .join(".git")
            .exists()
            .then(|| (path.join(""), Entry { hash: Hash::of(""), role: Role::Foreign })),
    };
    Tree { root: root.to_owned(), files: paths.iter().filter_map(entry).collect() }
}

fn walk(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let is_skipped = |entry: &ignore::DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && (LAYOUT.skipped_folders.matches(&entry.file_name().to_string_lossy())
                || LAYOUT.skipped_if_holding.iter().any(|name| entry.path().join(name).exists()))
    };
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).git_ignore(true).require_git(false);
    (walker.filter_entry(move |entry| !is_skipped(entry)).build().flatten())
        .filter_map(|entry| {
            Some(Utf8Path::from_path(entry.path().strip_prefix(root).ok()?)?.to_owned())
        })
        .collect()
}

/// `None` for what is not a file: a folder, a pipe, a broken link, or one that was deleted.
fn read(path: &Utf8Path, role: Role) -> Option<Entry> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return Some(Entry { hash: Hash::of("unreadable"), role });
        }
        found => found.ok().filter(|metadata| metadata.is_file())?,
    };
    let content = (metadata.len() <= MAX_READ_BYTES).then(|| std::fs::read(path).ok()).flatten();
    Some(match content {
        Some(content) if role.is_code() && layout::is_generated(&content) => {
            Entry { hash: Hash::of(content), role: Role::Foreign }
        }
        Some(content) => Entry { hash: Hash::of(content), role },
        None => Entry {
            hash: Hash::of(format!("{} {:?}", metadata.len(), Times::from(&metadata))),
            role,
        },
    })
}
