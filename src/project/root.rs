//! Finds the root of the project that a folder is in.

use crate::config::catalog::LANGUAGES;
use camino::{Utf8Path, Utf8PathBuf};

use super::Context;
use crate::config::catalog::LAYOUT;
use crate::sys::fs;
use crate::{config, store};

const STATE_MARKERS: [&str; 2] = [store::STATE_FILE, store::STORE];

/// Moves `start` to the root of the project that it lies in.
pub async fn find(start: &Context) -> Context {
    start.at(&find_root(start).await)
}

/// The nearest folder that moai-loop is set up in, else the repository, else the package.
async fn find_root(cx: &Context) -> Utf8PathBuf {
    let start = cx.root.as_path();
    let home = cx.env.path("HOME");
    // A stray file in the home folder, or in one such as /tmp, does not make that a project.
    let holds_many_projects = |dir: &Utf8Path| Some(dir) == home.as_deref() || fs::is_shared(dir);
    let above = start.ancestors().take_while(|dir| *dir == start || !holds_many_projects(dir));
    let mut dirs: Vec<&Utf8Path> = above.collect();
    let repository = dirs.iter().position(|dir| dir.join(".git").exists());
    dirs.truncate(repository.map_or(dirs.len(), |top| top + 1));

    let is_set_up = |dir: &Utf8Path| {
        config::FILES.iter().chain(&STATE_MARKERS).any(|name| dir.join(name).exists())
    };
    let set_up = dirs.iter().copied().find(|dir| is_set_up(dir));
    let top = set_up.or(repository.map(|top| dirs[top]));
    if top == Some(start) {
        return start.to_owned();
    }
    let package = outermost_owner(&dirs).filter(|dir| top.is_none_or(|top| dir.starts_with(top)));
    match (top, package) {
        // A project unpacked in an ignored folder is no part of the repository around it.
        (Some(top), Some(package)) if top != package && cx.git_in(package).is_ignored().await => {
            package
        }
        (Some(top), _) => top,
        (None, package) => package.unwrap_or(start),
    }
    .to_owned()
}

/// The nearest package, or the one that it is a member or an example of.
fn outermost_owner<'a>(dirs: &[&'a Utf8Path]) -> Option<&'a Utf8Path> {
    let has_manifest = |dir: &&Utf8Path| {
        fs::children(dir).iter().any(|path| path.file_name().is_some_and(super::is_manifest))
    };
    dirs.iter().copied().filter(has_manifest).reduce(|inner, outer| {
        let first = inner.strip_prefix(outer).ok().and_then(|below| below.iter().next());
        let is_aside = first.is_some_and(|name| {
            !name.starts_with('.')
                && (LAYOUT.auxiliary_folders.matches(name) || LAYOUT.test_folders.matches(name))
        });
        if is_aside || (is_workspace(outer) && !is_workspace(inner)) { outer } else { inner }
    })
}

fn is_workspace(dir: &Utf8Path) -> bool {
    let mut markers = LANGUAGES.iter().flat_map(|language| &language.workspaces);
    markers.any(|marker| super::marker::has_marker(dir, marker))
}
