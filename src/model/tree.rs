//! A project's files at one moment, by their hashes.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::Hash;

/// A folder and the hashes of its files, by path from the root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub root: Utf8PathBuf,
    #[serde(with = "as_pairs")]
    pub files: BTreeMap<Utf8PathBuf, Entry>,
    /// Code that git ignores or a build wrote. It is no part of the project, but may be imported.
    pub unlisted: BTreeMap<Utf8PathBuf, Entry>,
    /// The listed paths that are links, programs, private files or other repositories.
    pub special: BTreeSet<Utf8PathBuf>,
    /// Why some of the project's own code cannot be measured, a sentence for each file.
    pub unreadable: Vec<String>,
    pub digests: Digests,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Digests {
    /// A digest of every file, listed or not.
    pub all: Hash,
    /// A digest of every file that the project lists.
    pub listed: Hash,
    /// A digest of source, tests and configuration.
    pub work: Hash,
    pub config: Hash,
    /// A digest of the configuration that git ignores.
    pub surrounding_config: Hash,
    /// A digest of the paths and roles alone.
    pub names: Hash,
    /// It changes when code or configuration is written, even if it is then put back as it was.
    pub touches: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub hash: Hash,
    pub role: Role,
}

/// What a file is to its project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Code that is checked and counts toward coverage.
    Source,
    Test,
    /// Examples, benchmarks and build scripts: checked, but outside coverage.
    Auxiliary,
    Config,
    /// Vendored, generated or excluded: never checked, counted or fixed.
    Foreign,
    Data,
}

impl Role {
    /// Whether this is code that the project's own people write.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Source | Self::Test | Self::Auxiliary)
    }

    /// Whether this is code or configuration, as opposed to data.
    pub fn is_work(self) -> bool {
        self.is_code() || self == Self::Config
    }

    fn as_bytes(self) -> &'static [u8] {
        std::slice::from_ref(&b"012345"[self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Modified,
    Removed,
}

impl Tree {
    pub fn new(root: &Utf8Path, files: BTreeMap<Utf8PathBuf, Entry>) -> Self {
        let names = files
            .iter()
            .flat_map(|(path, entry)| [path.as_str().as_bytes(), entry.role.as_bytes()]);
        let digests = Digests { names: Hash::of_parts(names), ..Digests::default() };
        let mut tree = Self { root: root.to_owned(), files, digests, ..Self::default() };
        tree.digest_contents();
        tree
    }

    /// Brings the digests up to date after a file's hash has been changed.
    pub fn digest_contents(&mut self) {
        self.digests.listed = digest(&self.files, |_| true);
        self.digests.work = digest(&self.files, Role::is_work);
        self.digests.config = digest(&self.files, |role| role == Role::Config);
        self.digest_all();
    }

    fn digest_all(&mut self) {
        let unlisted = digest(&self.unlisted, |_| true);
        self.digests.all = Hash::of_parts([self.digests.listed.0, unlisted.0]);
    }

    /// Adds the files that git ignores. `is_code` tells their code from their configuration.
    pub fn with_unlisted(
        mut self,
        unlisted: BTreeMap<Utf8PathBuf, Entry>,

        is_code: impl Fn(&Utf8Path) -> bool,
    ) -> Self {
        let settings = unlisted.iter().filter(|(path, _)| !is_code(path));
        self.digests.surrounding_config = Hash::of_parts(settings.map(|(_, entry)| entry.hash.0));
        self.unlisted = unlisted;
        self.digest_all();
        self
    }

    /// Every file, listed or not, that differs from `earlier`.
    pub fn changes_since<'a>(
        &'a self,
        earlier: &'a Tree,
    ) -> impl Iterator<Item = (&'a Utf8Path, Role, Change)> {
        changes(&earlier.files, &self.files).chain(changes(&earlier.unlisted, &self.unlisted))
    }

    /// The listed files that differ from `earlier`, in order. Pages and data count like code.
    pub fn changed_files(&self, earlier: &Tree) -> Vec<Utf8PathBuf> {
        if self.digests.listed == earlier.digests.listed {
            return Vec::new();
        }
        let mut paths: Vec<_> =
            changes(&earlier.files, &self.files).map(|(path, ..)| path.to_owned()).collect();
        paths.sort();
        paths
    }

    /// A digest of the listed files, leaving out `ignored`.
    pub fn digest_without(&self, ignored: &BTreeSet<Utf8PathBuf>) -> Hash {
        if ignored.is_empty() {
            return self.digests.listed;
        }
        let kept = self.files.iter().filter(|(path, _)| !ignored.contains(*path));
        Hash::of_parts(kept.flat_map(|(path, entry)| [path.as_str().as_bytes(), &entry.hash.0]))
    }

    pub fn role(&self, path: &Utf8Path) -> Option<Role> {
        self.files.get(path).map(|entry| entry.role)
    }

    /// The files below `dir`.
    pub fn under<'a>(&'a self, dir: &'a Utf8Path) -> impl Iterator<Item = (&'a Utf8Path, Role)> {
        (self.files.range(dir.to_owned()..))
            .take_while(move |(path, _)| path.starts_with(dir))
            .map(|(path, entry)| (path.as_path(), entry.role))
    }

    /// Whether a file or a folder of the project has this name, apart from its extension.
    pub fn has_module(&self, name: &str) -> bool {
        let mut own = self.files.iter().filter(|(_, entry)| entry.role != Role::Foreign);
        own.any(|(path, _)| path.with_extension("").iter().any(|part| part == name))
    }

    /// `path`, as a tool that ran in `dir` wrote it, as a path from the root.
    pub fn locate(&self, dir: &Utf8Path, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let absolute = crate::text::normalize_path(&self.root.join(dir).join(path));
        Some(absolute.strip_prefix(&self.root).ok()?.to_owned())
    }
}

type Files = BTreeMap<Utf8PathBuf, Entry>;

/// The added and modified files in order, and then the removed ones.
fn changes<'a>(
    before: &'a Files,
    after: &'a Files,
) -> impl Iterator<Item = (&'a Utf8Path, Role, Change)> {
    let mut present = Vec::new();
    let mut removed = Vec::new();
    // Both are in order, so they are walked side by side. Equal text is far quicker to tell than
    // the order of two paths.
    let mut old_files = before.iter().peekable();
    for (path, entry) in after {
        let is_same = |old: &Utf8PathBuf| old.as_str() == path.as_str() || old == path;
        while let Some(gone) = old_files.next_if(|(old, _)| !is_same(old) && *old < path) {
            removed.push(gone);
        }
        match old_files.next_if(|(old, _)| is_same(old)) {
            None => present.push((path.as_path(), entry.role, Change::Added)),
            Some((_, old)) if old.hash == entry.hash => {}
            Some(_) => present.push((path.as_path(), entry.role, Change::Modified)),
        }
    }
    let removed = removed.into_iter().chain(old_files);
    present
        .into_iter()
        .chain(removed.map(|(path, old)| (path.as_path(), old.role, Change::Removed)))
}

/// A map is built from pairs that are in order far more quickly than by one key at a time.
mod as_pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Entry, Files, Hash, Role, Utf8PathBuf};

    pub fn serialize<S: Serializer>(files: &Files, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(files.iter().map(|(path, entry)| (path, entry.hash, entry.role)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Files, D::Error> {
        let rows = Vec::<(Utf8PathBuf, Hash, Role)>::deserialize(deserializer)?;
        Ok(rows.into_iter().map(|(path, hash, role)| (path, Entry { hash, role })).collect())
    }
}

fn digest(files: &Files, keep: impl Fn(Role) -> bool) -> Hash {
    let kept = files.iter().filter(|(_, entry)| keep(entry.role));
    Hash::of_parts(kept.flat_map(|(path, entry)| [path.as_str().as_bytes(), &entry.hash.0]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn files() -> impl Strategy<Value = Files> {
        let entry = (0..2u8).prop_map(|byte| Entry { hash: Hash::of([byte]), role: Role::Source });
        let path = "[ab](/[ab]|[.-]a){0,2}".prop_map(Utf8PathBuf::from);
        proptest::collection::btree_map(path, entry, 0..12)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_changes_turn_one_tree_into_the_other(before in files(), after in files()) {
            let mut rebuilt = before.clone();
            for (path, _, change) in changes(&before, &after) {
                let old = match change {
                    Change::Removed => rebuilt.remove(path),
                    _ => rebuilt.insert(path.to_owned(), after[path]),
                };
                prop_assert_eq!(old.is_none(), change == Change::Added);
                prop_assert_ne!(old.as_ref(), after.get(path));
            }
            prop_assert_eq!(rebuilt, after);
        }
    }
}
