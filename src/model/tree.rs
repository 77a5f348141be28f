//! A project's files at one moment, by their hashes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

/// A folder and the hashes of its files, by path from the root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub root: Utf8PathBuf,
    pub files: BTreeMap<Utf8PathBuf, Entry>,
    /// Code that git ignores or a build wrote. It is no part of the project, but may be imported.
    pub unlisted: BTreeMap<Utf8PathBuf, Entry>,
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
    pub touches: Hash,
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
        let names =
            Hash::of_parts(files.iter().map(|(path, entry)| format!("{path}{}", entry.role as u8)));
        let listed = digest(&files, |_| true);
        let digests = Digests {
            all: listed,
            listed,
            work: digest(&files, Role::is_work),
            config: digest(&files, |role| role == Role::Config),
            names,
            ..Digests::default()
        };
        Self { root: root.to_owned(), files, digests, ..Self::default() }
    }

    /// Adds the files that git ignores. `is_code` tells their code from their configuration.
    pub fn with_unlisted(
        mut self,
        unlisted: BTreeMap<Utf8PathBuf, Entry>,
        touches: Hash,
        is_code: impl Fn(&Utf8Path) -> bool,
    ) -> Self {
        let settings = unlisted.iter().filter(|(path, _)| !is_code(path));
        self.digests.surrounding_config = Hash::of_parts(settings.map(|(_, entry)| entry.hash.0));
        self.digests.all = Hash::of_parts([self.digests.all.0, digest(&unlisted, |_| true).0]);
        self.digests.touches = touches;
        self.unlisted = unlisted;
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

fn changes<'a>(
    before: &'a Files,
    after: &'a Files,
) -> impl Iterator<Item = (&'a Utf8Path, Role, Change)> {
    let present = after.iter().filter_map(|(path, entry)| {
        let change = match before.get(path) {
            None => Change::Added,
            Some(old) if old.hash != entry.hash => Change::Modified,
            Some(_) => return None,
        };
        Some((path.as_path(), entry.role, change))
    });
    let removed = before.iter().filter(|(path, _)| !after.contains_key(*path));
    present.chain(removed.map(|(path, entry)| (path.as_path(), entry.role, Change::Removed)))
}

fn digest(files: &Files, keep: impl Fn(Role) -> bool) -> Hash {
    let kept = files.iter().filter(|(_, entry)| keep(entry.role));
    Hash::of_parts(kept.flat_map(|(path, entry)| [path.as_str().as_bytes(), &entry.hash.0]))
}

/// The first 128 bits of a BLAKE3 hash.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Hash(pub [u8; 16]);

impl Hash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    /// Hashes each part with its length, so that no two sequences run together.
    pub fn of_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            let bytes = part.as_ref();
            hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
        }
        hasher.finalize().into()
    }
}

impl From<blake3::Hash> for Hash {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        hash.to_string()
    }
}

impl TryFrom<String> for Hash {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&hex, 16).map(|number| Self(number.to_be_bytes()))
    }
}
