use std::collections::BTreeMap;
use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

/// A folder and the hashes of its files, by path from the root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub root: Utf8PathBuf,
    pub files: BTreeMap<Utf8PathBuf, Entry>,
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

    /// Whether a change to such a file is a change to the project.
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
    /// Every file that differs from `earlier`.
    pub fn changes_since<'a>(
        &'a self,
        earlier: &'a Tree,
    ) -> impl Iterator<Item = (&'a Utf8Path, Role, Change)> {
        let present = self.files.iter().filter_map(|(path, entry)| {
            let change = match earlier.files.get(path) {
                None => Change::Added,
                Some(old) if old.hash != entry.hash => Change::Modified,
                Some(_) => return None,
            };
            Some((path.as_path(), entry.role, change))
        });
        let removed = (earlier.files.iter())
            .filter(|(path, _)| !self.files.contains_key(*path))
            .map(|(path, entry)| (path.as_path(), entry.role, Change::Removed));
        present.chain(removed)
    }

    /// The source, test and configuration files that differ from `earlier`.
    pub fn work_since(&self, earlier: &Tree) -> Vec<Utf8PathBuf> {
        let mut paths: Vec<_> = (self.changes_since(earlier))
            .filter(|(_, role, _)| role.is_work())
            .map(|(path, ..)| path.to_owned())
            .collect();
        paths.sort();
        paths
    }

    /// One hash for all the files that `keep` accepts.
    pub fn digest(&self, keep: impl Fn(&Utf8Path, Role) -> bool) -> Hash {
        let kept = self.files.iter().filter(|(path, entry)| keep(path, entry.role));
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

    /// `path`, as a tool that ran in `dir` wrote it, as a path from the root.
    pub fn locate(&self, dir: &Utf8Path, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let absolute = crate::text::normalize_path(&self.root.join(dir).join(path));
        Some(absolute.strip_prefix(&self.root).ok()?.to_owned())
    }
}

/// The first 128 bits of a BLAKE3 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
