//! From a folder to a `Tree`. A file is read again only if its stamp has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;

use camino::{Utf8Path, Utf8PathBuf};

use super::index::{Index, Known};
use super::survey::{Survey, can_matter, for_each_file, survey};
use super::{Context, Roles};
use crate::config::catalog::{LAYOUT, LanguageSpec};
use crate::model::{Entry, Hash, Role, ToolSettings, Tree};
use crate::sys::fs::{self, Stamp};
use crate::text;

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
    last: Option<LastScan>,
    hasher: SurveyHasher,
}

struct LastScan {
    /// A digest of what decides which files are listed, apart from the files themselves.
    rules: Hash,
    /// The sum of `SurveyHasher::hash` over the surveyed files, which come in no order.
    survey_digest: u64,
    tree: Rc<Tree>,
}

/// Tells whether files came or went, so that the last survey need not be kept.
#[derive(Default)]
struct SurveyHasher(RandomState);

impl SurveyHasher {
    /// The stamp counts only for a file that is not listed and that tools may still read. The index
    /// has the stamps of the listed ones.
    fn hash(&self, path: &str, is_listed: bool, stamp: impl FnOnce() -> Option<Stamp>) -> u64 {
        let stamp = if !is_listed && can_matter(path) { stamp() } else { None };
        self.0.hash_one((path, stamp))
    }
}

impl Scanner {
    /// A scanner that starts from what earlier processes have read.
    pub fn remembering(cx: &Context) -> Self {
        Self { index: Index::load(cx), ..Self::default() }
    }

    /// Lists and hashes the files that git does not ignore.
    pub async fn scan(&mut self, cx: &Context, tool_settings: &ToolSettings) -> Rc<Tree> {
        let rules = rules_digest(&cx.root, tool_settings);
        let last = self.last.take().filter(|last| last.rules == rules);
        let tree = match last.and_then(|last| self.update(last)) {
            Some(updated) => self.last.insert(updated).tree.clone(),
            None => Box::pin(self.start_over(cx, tool_settings, rules)).await,
        };
        self.index.save_if_due();
        tree
    }

    async fn start_over(&mut self, cx: &Context, settings: &ToolSettings, rules: Hash) -> Rc<Tree> {
        let index = &self.index;
        let is_first = index.paths().next().is_none();
        let needs_stamp = |path: &str| is_first || index.get(path).is_some() || can_matter(path);
        let survey = survey(&cx.root, &needs_stamp);
        let tree = Rc::new(self.list(cx, settings, &survey).await);
        // Git may list a file in a folder that a survey skips, and `update` would miss its edits.
        if self.index.paths().all(|path| survey.contains_key(path)) {
            let mut survey_digest = 0u64;
            for (path, stamp) in &survey {
                let hash = self.hasher.hash(path, self.index.get(path).is_some(), || *stamp);
                survey_digest = survey_digest.wrapping_add(hash);
            }
            self.last = Some(LastScan { rules, survey_digest, tree: tree.clone() });
        }
        tree
    }

    /// The listed files that must be read again. It returns `None` if anything else has changed.
    fn stale_files(&self, last: &LastScan) -> Option<Vec<String>> {
        let Self { index, hasher, .. } = self;
        let survey_digest = AtomicU64::new(0);
        let (sender, stale) = mpsc::channel();
        for_each_file(&last.tree.root, &|file| {
            let known = index.get(file.path);
            if known.is_some_and(|known| known.is_young || file.stamp() != Some(known.stamp)) {
                _ = sender.send(file.path.to_owned());
            }
            let hash = hasher.hash(file.path, known.is_some(), || file.stamp());
            survey_digest.fetch_add(hash, Ordering::Relaxed);
        });
        (survey_digest.into_inner() == last.survey_digest).then(|| stale.try_iter().collect())
    }

    /// Brings the last tree up to date, if nothing has changed but the content of listed files.
    fn update(&mut self, last: LastScan) -> Option<LastScan> {
        let stale = self.stale_files(&last)?;
        let mut tree = last.tree;
        let mut has_changed = false;
        for path in stale {
            let old = self.index.get(&path)?;
            let new =
                self.index.refresh(&tree.root, &path, Stamp::of_file(&tree.root.join(&path))?);
            if (old.stamp, old.hash) == (new.stamp, new.hash) {
                continue;
            }
            if changes_the_listing(&path, old, new) {
                return None;
            }
            let tree = Rc::make_mut(&mut tree);
            let entry = tree.files.get_mut(Utf8Path::new(&path))?;
            entry.hash = new.hash;
            if entry.role.is_work() {
                tree.digests.touches ^= touch(&path, old) ^ touch(&path, new);
            }
            has_changed = true;
        }
        if has_changed {
            Rc::make_mut(&mut tree).digest_contents();
        }
        Some(LastScan { tree, ..last })
    }

    async fn list(&mut self, cx: &Context, tool_settings: &ToolSettings, survey: &Survey) -> Tree {
        let root = cx.root.as_path();
        let git = cx.git();
        let (paths, submodules, tool_settings) =
            tokio::join!(git.files(), git.submodules(), excluding_submodules(cx, tool_settings));
        let paths = paths.unwrap_or_else(|| unignored(root));
        let stamp_of = |path: &str| Stamp::of_file(&root.join(path));
        let paths =
            spelled_as_on_disk(paths, survey, |one, other| stamp_of(one) == stamp_of(other));
        let roles = Roles::new(&paths, &tool_settings);
        let mut files = Vec::new();
        let mut special = BTreeSet::new();
        let mut touches = 0;
        let mut unreadable = Vec::new();
        for (path, role) in paths.iter().filter_map(|path| Some((path, roles.of(path)?))) {
            let surveyed = survey.get(path.as_str()).copied().flatten();
            let Some(stamp) = surveyed.or_else(|| stamp_of(path.as_str())) else {
                if role.is_code() && path.as_str().contains(char::REPLACEMENT_CHARACTER) {
                    unreadable.push(format!("{path} has a name that is not UTF-8"));
                }
                // Another repository is another project. It is listed so that reports can name it.
                if root.join(path).join(".git").exists()
                    && !submodules.iter().any(|dir| path.starts_with(dir))
                {
                    files.push((path.join(""), Entry { hash: Hash::of(""), role: Role::Foreign }));
                    special.insert(path.join(""));
                }
                continue;
            };
            let known = self.index.refresh(root, path.as_str(), stamp);
            if !known.is_plain {
                special.insert(path.clone());
            }
            let role = if known.is_generated && role.is_code() { Role::Foreign } else { role };
            if role.is_work() {
                touches ^= touch(path.as_str(), known);
            }
            if role.is_code() && stamp.size > fs::MAX_READ_BYTES {
                unreadable.push(format!("{path} is larger than 16 MB"));
            }
            files.push((path.clone(), Entry { hash: known.hash, role }));
        }
        let listed: HashSet<&str> = files.iter().map(|(path, _)| path.as_str()).collect();
        self.index.retain(|path| listed.contains(path));

        let mut unlisted = BTreeMap::new();
        for (path, stamp) in survey {
            if let Some(stamp) = stamp
                && !listed.contains(path.as_str())
                && can_matter(path)
            {
                let entry = Entry { hash: Hash::of(stamp.to_bytes()), role: Role::Foreign };
                unlisted.insert(path.into(), entry);
            }
        }
        let mut tree = Tree { unreadable, special, ..Tree::new(root, files.into_iter().collect()) };
        tree.digests.touches = touches;
        tree.with_unlisted(unlisted, |path| LanguageSpec::of(path).is_some())
    }
}

/// Where names ignore case, as on macOS, git goes on listing a renamed file under its old name.
fn spelled_as_on_disk(
    mut paths: Vec<Utf8PathBuf>,
    survey: &Survey,
    are_one_file: impl Fn(&str, &str) -> bool,
) -> Vec<Utf8PathBuf> {
    let mut doubtful = HashMap::new();
    for (position, path) in paths.iter().enumerate() {
        if !survey.contains_key(path.as_str()) {
            doubtful.insert(path.as_str().to_lowercase(), position);
        }
    }
    if doubtful.is_empty() {
        return paths;
    }
    for name in survey.keys() {
        if let Some(position) = doubtful.get(&name.to_lowercase())
            && are_one_file(paths[*position].as_str(), name)
        {
            paths[*position] = name.into();
        }
    }
    paths.sort();
    paths.dedup();
    paths
}

/// Whether this change to a file can change more of the tree than the file's own hash.
fn changes_the_listing(path: &str, old: Known, new: Known) -> bool {
    path.ends_with(".gitignore")
        || path.ends_with(".gitmodules")
        || (old.is_generated, old.is_plain) != (new.is_generated, new.is_plain)
        || old.stamp.size.max(new.stamp.size) > fs::MAX_READ_BYTES
}

/// One file's share in `Digests::touches`.
fn touch(path: &str, known: Known) -> u128 {
    u128::from_le_bytes(Hash::of([path.as_bytes(), &known.stamp.to_bytes()].concat()).0)
}

fn rules_digest(root: &Utf8Path, tool_settings: &ToolSettings) -> Hash {
    let git =
        root.ancestors().map(|dir| dir.join(".git")).find(|dir| dir.exists()).unwrap_or_default();
    let stamps = ["index", "info/exclude"].map(|name| Stamp::of_file(&git.join(name)));
    Hash::of(format!("{root} {tool_settings:?} {stamps:?}"))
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

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::*;
    use crate::sys::env::Env;
    use crate::sys::fs::{FileKind, Scratch};

    const FILES: [&str; 6] =
        ["a.py", "src/b.py", "src/data.json", "hidden.py", ".gitignore", "src/pyvenv.cfg"];
    const CONTENTS: [&str; 4] = ["one", "two", "# @generated", "hidden.py"];

    #[rstest::rstest]
    #[case(true, "a.py gone.py src/util.py")]
    #[case(false, "Src/Util.py a.py gone.py")]
    fn a_file_renamed_in_case_has_its_new_name_where_both_names_find_it(
        #[case] ignores_case: bool,
        #[case] expected: &str,
    ) {
        let listed = ["Src/Util.py", "a.py", "gone.py"].map(Utf8PathBuf::from).to_vec();
        let survey = Survey::from([("a.py".to_owned(), None), ("src/util.py".to_owned(), None)]);
        let paths = spelled_as_on_disk(listed, &survey, |_, _| ignores_case);
        assert_eq!(paths, Vec::from_iter(expected.split(' ')));
    }

    #[tokio::test]
    async fn an_ignored_cache_tag_hides_no_edit_to_a_tracked_file() {
        let root = Scratch::new().unwrap();
        let cx = Context::new(&root, Env::of_process());
        let script = "git init -q && mkdir src && echo one >src/a.py && git add src/a.py \
            && echo CACHEDIR.TAG >.gitignore && touch src/CACHEDIR.TAG";
        assert!(cx.shell(script).run().await.unwrap().success());
        let settings = ToolSettings::default();
        let mut scanner = Scanner::default();
        scanner.scan(&cx, &settings).await;
        fs_err::write(root.join("src/a.py"), "two").unwrap();
        let tree = scanner.scan(&cx, &settings).await;
        assert_eq!(tree.files[Utf8Path::new("src/a.py")].hash, Hash::of("two"));
    }

    #[tokio::test]
    async fn the_last_tree_is_used_again_until_a_file_comes() {
        let root = Scratch::new().unwrap();
        let cx = Context::new(&root, Env::default());
        for name in ["a.py", "hidden.py", ".gitignore"] {
            fs_err::write(root.join(name), "hidden.py").unwrap();
        }
        let settings = ToolSettings::default();
        let mut scanner = Scanner::default();
        let first = scanner.scan(&cx, &settings).await;
        assert!(Rc::ptr_eq(&first, &scanner.scan(&cx, &settings).await));

        // macOS refuses a name that is not UTF-8.
        let folder = root.as_std_path().join(OsStr::from_bytes(b"caf\xe9"));
        if std::fs::create_dir(&folder).is_ok() {
            scanner.scan(&cx, &settings).await;
            fs_err::write(folder.join("b.py"), "").unwrap();
            assert_eq!(scanner.scan(&cx, &settings).await.unreadable.len(), 1);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

        #[test]
        fn an_updated_tree_equals_a_new_one(edits in prop::collection::vec((0..FILES.len(), 0..6usize), 12)) {
            let root = Scratch::new().unwrap();
            let cx = Context::new(&root, Env::default());
            let settings = ToolSettings::default();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let mut scanner = Scanner::default();
            fs_err::create_dir(root.join("src")).unwrap();
            for (file, edit) in edits {
                let file = root.join(FILES[file]);
                match edit {
                    4 => _ = std::fs::remove_file(file),
                    5 => _ = FileKind::Executable.apply(&file),
                    _ => fs_err::write(file, CONTENTS[edit]).unwrap(),
                }
                let updated = runtime.block_on(scanner.scan(&cx, &settings));
                prop_assert_eq!(updated, runtime.block_on(scan_afresh(&cx, &settings)));
            }
        }
    }
}
