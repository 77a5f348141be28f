//! Keeps what a stored file names inside the project. Each reader of a stored path or id asks here.

use std::io;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::loops::LoopState;

/// Whether a path stays below the folder that it starts from, and out of git's own files.
pub fn is_inside(path: &Utf8Path) -> bool {
    let is_plain =
        |part| matches!(part, Utf8Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    path != "" && path.components().all(is_plain)
}

/// Whether an id can be the name of a file in the store.
pub fn is_id(id: &str) -> bool {
    is_inside(id.into()) && !id.contains('/')
}

pub fn check_paths<'a>(paths: impl IntoIterator<Item = &'a Utf8PathBuf>) -> io::Result<()> {
    match paths.into_iter().find(|path| !is_inside(path)) {
        Some(path) => Err(io::Error::other(format!(
            "a stored file names {path}, which is outside the project"
        ))),
        None => Ok(()),
    }
}

/// Whether every place that a loop would write to is one that moai-loop could have chosen.
pub fn is_sound(state: &LoopState) -> bool {
    let events_file = state.driver().and_then(|driver| driver.events_file.as_ref());
    let is_own_worktree = state.spec.worktree.as_ref().is_none_or(|worktree| {
        let folder = worktree.checkout.ancestors().nth(3).and_then(Utf8Path::file_name);
        worktree.root.starts_with(&worktree.checkout)
            && (worktree.is_adopted || folder == Some("worktrees"))
    });
    // The user may name a plan anywhere, and it is then stored by its whole path.
    let is_own_plan =
        state.plan.as_ref().is_none_or(|plan| plan.file.is_absolute() || is_inside(&plan.file));
    is_own_worktree && is_own_plan && events_file.is_none_or(|(file, _)| is_inside(file))
}

/// moai-loop makes no link at the top of a store, or among its loops.
pub fn check_no_links(store: &Utf8Path) -> io::Result<()> {
    entries_without_links(store)?;
    for folder in entries_without_links(&store.join("loops"))? {
        entries_without_links(&folder)?;
    }
    Ok(())
}

/// What a folder holds. It fails if any of that is a link.
fn entries_without_links(dir: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
    let mut paths = Vec::new();
    for entry in dir.read_dir_utf8().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            let link = entry.path();
            return Err(io::Error::other(format!(
                "{link} is a link, and may lead out of the project. Remove it"
            )));
        }
        paths.push(entry.into_path());
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("src/a.py", true)]
    #[case("lib/", true)]
    #[case(".github/x", true)]
    #[case("", false)]
    #[case("../a", false)]
    #[case("src/../../a", false)]
    #[case("/etc/a", false)]
    #[case(".git/hooks/pre-commit", false)]
    #[case("lib/.GIT/config", false)]
    fn only_a_plain_relative_path_is_inside(#[case] path: &str, #[case] expected: bool) {
        assert_eq!(super::is_inside(path.into()), expected);
    }
}
