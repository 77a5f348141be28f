//! A tree's files, with enough about each to put it back.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use camino::Utf8PathBuf;

use super::Objects;
use super::listing::Snapshot;
use crate::model::{Hash, Tree};
use crate::sys::fs::{self, FileKind};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// The stored listing, whose files are stored too.
    pub tree: Hash,
    /// The files that are executable, or links.
    pub special: BTreeMap<Utf8PathBuf, Saved>,
    /// Too large to be stored, or another repository. Restoring leaves these alone.
    pub unsaved: BTreeSet<Utf8PathBuf>,
}

/// One version of one file. A link's content is its target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Saved {
    pub hash: Hash,
    pub kind: FileKind,
}

/// A file that differs between two checkpoints. `None` is no file.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: Utf8PathBuf,
    pub before: Option<Saved>,
    pub after: Option<Saved>,
}

impl Checkpoint {
    pub fn take(objects: &Objects, tree: &Tree) -> io::Result<Self> {
        Self::take_after(objects, tree, None)
    }

    /// Like `take`, and quicker in a large project, given an earlier checkpoint of it.
    pub fn take_after(objects: &Objects, tree: &Tree, earlier: Option<Self>) -> io::Result<Self> {
        let earlier = earlier.map(|known| Snapshot { listing: known.tree, unsaved: known.unsaved });
        let Snapshot { listing, unsaved } = objects.snapshot_after(tree, earlier)?;
        let mut checkpoint = Self { tree: listing, unsaved, ..Self::default() };
        for path in &tree.special {
            let file = tree.root.join(path);
            match FileKind::of(&file) {
                Some(kind @ FileKind::Link) => {
                    let hash = objects.put(&kind.read(&file)?)?;
                    checkpoint.special.insert(path.clone(), Saved { hash, kind });
                    checkpoint.unsaved.remove(path);
                }
                Some(FileKind::Plain) => {}
                Some(kind) if !checkpoint.unsaved.contains(path) => {
                    let saved = Saved { hash: tree.files[path].hash, kind };
                    checkpoint.special.insert(path.clone(), saved);
                }
                _ => _ = checkpoint.unsaved.insert(path.clone()),
            }
        }
        Ok(checkpoint)
    }

    pub fn store(&self, objects: &Objects) -> io::Result<Hash> {
        objects.put_record(self)
    }

    pub fn load(objects: &Objects, hash: Hash) -> io::Result<Self> {
        let checkpoint: Self = objects.record(hash)?;
        super::confine::check_paths(checkpoint.special.keys())?;
        Ok(checkpoint)
    }

    pub fn files(&self, objects: &Objects) -> io::Result<BTreeMap<Utf8PathBuf, Saved>> {
        let listed = objects.listing(self.tree)?.files.into_iter();
        let plain =
            listed.map(|(path, entry)| (path, Saved { hash: entry.hash, kind: FileKind::Plain }));
        let all = plain.chain(self.special.clone());
        Ok(all.filter(|(path, _)| !self.unsaved.contains(path)).collect())
    }

    /// What it takes to get from this checkpoint to `other`.
    pub fn changes_to(&self, other: &Self, objects: &Objects) -> io::Result<Vec<Difference>> {
        let before = self.files(objects)?;
        let after = other.files(objects)?;
        let paths: BTreeSet<&Utf8PathBuf> = before.keys().chain(after.keys()).collect();
        let is_saved = |path: &&Utf8PathBuf| {
            !path
                .ancestors()
                .any(|above| self.unsaved.contains(above) || other.unsaved.contains(above))
        };
        let all = paths.into_iter().filter(is_saved).map(|path| Difference {
            path: path.clone(),
            before: before.get(path).copied(),
            after: after.get(path).copied(),
        });
        Ok(all.filter(|file| file.before != file.after).collect())
    }
}

impl Difference {
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }

    /// In git's format. `None` where either side is not text.
    pub fn patch(&self, objects: &Objects) -> Option<String> {
        let side = |saved: Option<Saved>, prefix: &str| match saved {
            None => Some(("/dev/null".to_owned(), String::new())),
            Some(Saved { kind: FileKind::Link, .. }) => None,
            Some(Saved { hash, .. }) => {
                let text = String::from_utf8(objects.get(hash).ok()?).ok();
                Some((format!("{prefix}/{}", self.path), text.filter(|text| !text.contains('\0'))?))
            }
        };
        let (old_name, old) = side(self.before, "a")?;
        let (new_name, new) = side(self.after, "b")?;
        let mut config = similar::TextDiff::configure();
        let diff = config.timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
        let mode = |saved: Saved| if saved.kind == FileKind::Executable { 100755 } else { 100644 };
        let modes = match (self.before.map(mode), self.after.map(mode)) {
            (None, Some(mode)) => format!("new file mode {mode}\n"),
            (Some(mode), None) => format!("deleted file mode {mode}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
            _ => String::new(),
        };
        let path = &self.path;
        let hunks = diff.unified_diff().header(&old_name, &new_name).to_string();
        Some(format!("diff --git a/{path} b/{path}\n{modes}{hunks}"))
    }

    /// Writes the file as it is afterwards below `dir`.
    pub fn copy_to(&self, dir: &camino::Utf8Path, objects: &Objects) -> io::Result<()> {
        let write = |saved: Saved| {
            fs::write_as(&dir.join(&self.path), saved.kind, &objects.get(saved.hash)?)
        };
        self.after.map_or(Ok(()), write)
    }
}
