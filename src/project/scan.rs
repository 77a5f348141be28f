//! From a folder to a `Tree`. A file is read again only if its stamp has changed.

use std::collections::HashMap;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::index::{Index, Known};
use super::{Context, Roles};
use crate::config::catalog::{LAYOUT, LanguageSpec};
use crate::model::{Entry, Hash, Role, ToolSettings, Tree};
use crate::sys::fs::{self, Stamp};
use crate::{project, sys, text};

/// File systems round their times, so a file this young could be written again and keep its stamp.
const YOUNG_NANOSECONDS: i128 = 2_000_000_000;

/// Enough of a large file to tell whether it was generated.
const HEAD_BYTES: u64 = 4096;

/// Scans the project, trusting what earlier commands read from files whose stamp is the same.
pub async fn scan(cx: &Context, tool_settings: &ToolSettings) -> Rc<Tree> {
    Scanner::remembering(cx).scan(cx, tool_settings).await
}

/// Reads every file, and remembers nothing.
pub async fn scan_afresh(cx: &Context, tool_settings: &ToolSettings) -> Rc<Tree> {
    Scanner::default().scan(cx, tool_settings).await
}

/// The files of a submodule are listed like vendored code: kept and compared, but never checked.
pub async fn excluding_submodules(cx: &Context, tool_settings: &ToolSettings) -> ToolSettings {
    let mut tool_settings = tool_settings.clone();
    for dir in cx.git().submodules().await {
        let pattern = text::regex!(r"[\\*?\[\]{} ]").replace_all(dir.as_str(), r"\$0");
        tool_settings.exclude.insert(0, format!("/{pattern}/"));
    }
    tool_settings
}

#[derive(Default)]
pub struct Scanner {
    index: Index,
    /// The last tree, with the digest of the survey that it came from.
    last: Option<(Hash, Rc<Tree>)>,
}

impl Scanner {
    /// A scanner that starts from what earlier processes have read.
    pub fn remembering(cx: &Context) -> Self {
        Self { index: Index::load(cx), last: None }
    }

    /// Lists and hashes the files that git does not ignore.
    pub async fn scan(&mut self, cx: &Context, tool_settings: &ToolSettings) -> Rc<Tree> {
        let root = cx.root.as_path();
        let settled = sys::now().as_nanosecond() - YOUNG_NANOSECONDS;
        let survey = self.survey(root);
        let digest = digest(root, tool_settings, &survey);
        if let Some((_, tree)) = self.last.as_ref().filter(|(known, _)| *known == digest) {
            return tree.clone();
        }
        let mut stamps: HashMap<&str, Stamp> =
            survey.iter().filter_map(|(path, stamp)| Some((path.as_str(), (*stamp)?))).collect();
        let paths = cx.git().files().await.unwrap_or_else(|| unignored(root));
        let roles = Roles::new(&paths, &excluding_submodules(cx, tool_settings).await);
        let submodules = cx.git().submodules().await;
        let mut files = Vec::new();
        let mut known = HashMap::new();
        let mut touches = blake3::Hasher::new();
        let mut is_settled = true;
        let mut unreadable = Vec::new();
        for (path, role) in paths.iter().filter_map(|path| Some((path, roles.of(path)?))) {
            let file = root.join(path);
            let Some(stamp) = stamps.remove(path.as_str()).or_else(|| Stamp::of_file(&file)) else {
                if role.is_code() && path.as_str().contains(char::REPLACEMENT_CHARACTER) {
                    unreadable.push(format!("{path} has a name that is not UTF-8"));
                }
                // Another repository is another project. It is listed so that reports can name it.
                if file.join(".git").exists() && !submodules.iter().any(|dir| path.starts_with(dir))
                {
                    files.push((path.join(""), Entry { hash: Hash::of(""), role: Role::Foreign }));
                }
                continue;
            };
            let content =
                self.index.get(path.as_str(), stamp).unwrap_or_else(|| read(&file, stamp));
            if stamp.changed < settled {
                known.insert(path.to_string(), content);
            } else {
                is_settled = false;
            }
            if role.is_work() {
                touches.update(&stamp.to_bytes());
            }
            let role = if content.is_generated && role.is_code() { Role::Foreign } else { role };
            if role.is_code() && stamp.size > fs::MAX_READ_BYTES {
                unreadable.push(format!("{path} is larger than 16 MB"));
            }
            files.push((path.clone(), Entry { hash: content.hash, role }));
        }
        let unlisted = stamps.into_iter().filter(|(path, _)| can_matter(path));
        let unlisted = unlisted.map(|(path, stamp)| {
            (path.into(), Entry { hash: Hash::of(stamp.to_bytes()), role: Role::Foreign })
        });
        let tree = Tree { unreadable, ..Tree::new(root, files.into_iter().collect()) };
        let is_code = |path: &Utf8Path| LanguageSpec::of(path).is_some();
        let tree =
            Rc::new(tree.with_unlisted(unlisted.collect(), touches.finalize().into(), is_code));
        self.index.replace(known);
        self.last = is_settled.then(|| (digest, tree.clone()));
        tree
    }

    /// Lists every file outside environments and build caches, whether git ignores it or not.
    /// Ignored data is listed without its stamp, since there may be a great deal of it.
    fn survey(&self, root: &Utf8Path) -> Vec<(String, Option<Stamp>)> {
        let mut found = Vec::new();
        let mut dirs = vec![String::new()];
        while let Some(dir) = dirs.pop() {
            let (entries, odd): (Vec<_>, Vec<_>) =
                root.join(&dir).read_dir_utf8().into_iter().flatten().partition(Result::is_ok);
            let entries: Vec<_> = entries.into_iter().flatten().collect();
            // Names that are not UTF-8 can only be counted.
            found.extend(odd.iter().map(|_| (dir.clone(), None)));
            let is_mark = |name: &str| LAYOUT.skipped_if_holding.iter().any(|mark| mark == name);
            if !dir.is_empty() && entries.iter().any(|entry| is_mark(entry.file_name())) {
                continue;
            }
            for entry in entries {
                let path = [&dir, entry.file_name()].concat();
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    let matters = self.last.is_none() || self.index.has(&path) || can_matter(&path);
                    found.push((path, matters.then(|| Stamp::of_entry(&entry)).flatten()));
                } else if !LAYOUT.skipped_folders.matches(entry.file_name()) {
                    dirs.push(path + "/");
                }
            }
        }
        found
    }
}

/// Whether a tool may read this file though the project does not list it.
fn can_matter(path: &str) -> bool {
    LanguageSpec::of(Utf8Path::new(path)).is_some()
        || LAYOUT.config_files.matches(path.rsplit('/').next().unwrap_or(path))
}

fn digest(
    root: &Utf8Path,
    tool_settings: &ToolSettings,
    survey: &[(String, Option<Stamp>)],
) -> Hash {
    let git =
        root.ancestors().map(|dir| dir.join(".git")).find(|dir| dir.exists()).unwrap_or_default();
    let mut bytes = format!(
        "{tool_settings:?} {:?}",
        ["index", "info/exclude"].map(|name| fs::Stamp::of_file(&git.join(name)))
    )
    .into_bytes();
    for (path, stamp) in survey {
        bytes.extend(path.as_bytes());
        bytes.extend(stamp.map(Stamp::to_bytes).unwrap_or([0; Stamp::BYTES]));
    }
    Hash::of(bytes)
}

/// What git would list, where there is no repository.
fn unignored(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let files = walk(root).filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files
        .filter_map(|entry| {
            Some(entry.path().strip_prefix(root).ok()?.to_string_lossy().as_ref().into())
        })
        .collect()
}

/// The folders that may hold the project's files, the root included.
pub fn folders(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let dirs = walk(root).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
    dirs.filter_map(|entry| fs::utf8(entry.into_path()).ok()).collect()
}

fn walk(root: &Utf8Path) -> impl Iterator<Item = ignore::DirEntry> {
    let is_skipped = |entry: &ignore::DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && (LAYOUT.skipped_folders.matches(&entry.file_name().to_string_lossy())
                || LAYOUT.skipped_if_holding.iter().any(|name| entry.path().join(name).exists()))
    };
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).git_ignore(true).require_git(false).sort_by_file_name(Ord::cmp);
    walker.filter_entry(move |entry| !is_skipped(entry)).build().flatten()
}

fn read(file: &Utf8Path, stamp: Stamp) -> Known {
    match (stamp.size <= fs::MAX_READ_BYTES).then(|| std::fs::read(file).ok()).flatten() {
        Some(content) => {
            Known { stamp, is_generated: project::is_generated(&content), hash: Hash::of(content) }
        }
        None => {
            let head = fs::read_head(file, HEAD_BYTES).unwrap_or_default();
            Known {
                stamp,
                is_generated: project::is_generated(&head),
                hash: Hash::of(stamp.to_bytes()),
            }
        }
    }
}
