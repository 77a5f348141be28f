//! File contents and listings, stored by their hash.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::stored::Stored;
use crate::model::{Hash, Tree};
use crate::sys::fs;

/// Contents by their hash: the one store behind undo and a loop's listings.
#[derive(Clone)]
pub struct Objects {
    root: Utf8PathBuf,
    dir: Utf8PathBuf,
}

impl Objects {
    pub fn open(root: &Utf8Path) -> io::Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            dir: super::open(&super::main_root(root))?.join("objects"),
        })
    }

    /// In a folder of the caller's, for a command that leaves no trace in the project.
    pub fn outside(root: &Utf8Path, dir: &Utf8Path) -> Self {
        Self { root: root.to_owned(), dir: dir.to_owned() }
    }

    fn path(&self, hash: Hash) -> Utf8PathBuf {
        self.dir.join(hash.to_string())
    }

    pub fn has(&self, hash: Hash) -> bool {
        self.path(hash).exists()
    }

    /// Stores content and flushes it to the disk, for when this is about to be the only copy.
    pub fn put_safely(&self, content: &[u8]) -> io::Result<Hash> {
        let hash = self.put(content)?;
        fs_err::File::open(self.path(hash))?.sync_data()?;
        Ok(hash)
    }

    pub fn put(&self, content: &[u8]) -> io::Result<Hash> {
        let hash = Hash::of(content);
        if self.get(hash).is_err() {
            fs::write_atomic(&self.path(hash), content)?;
        }
        Ok(hash)
    }

    /// Stores content that only this user may read, and does not flush it to the disk. Flushing each of
    /// many files would take minutes, and one that a power cut damages is noticed when it is read.
    pub fn put_quickly(&self, content: &[u8]) -> io::Result<Hash> {
        let hash = Hash::of(content);
        fs_err::create_dir_all(&self.dir)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.dir)?;
        io::Write::write_all(&mut draft, content)?;
        draft.persist(self.path(hash))?;
        Ok(hash)
    }

    pub fn get(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let content = fs_err::read(self.path(hash))?;
        if Hash::of(&content) == hash {
            Ok(content)
        } else {
            Err(io::Error::other(format!("{} is damaged", self.path(hash))))
        }
    }

    pub fn put_record<T: Stored>(&self, value: &T) -> io::Result<Hash> {
        self.put(&serde_json::to_vec(&value.to_form())?)
    }

    pub fn record<T: Stored>(&self, hash: Hash) -> io::Result<T> {
        Ok(T::from_form(serde_json::from_slice(&self.get(hash)?)?))
    }

    /// Stores a tree's files and its listing.
    pub fn snapshot(&self, tree: &Tree) -> io::Result<Hash> {
        for (path, entry) in tree.files.iter().filter(|(_, entry)| !self.has(entry.hash)) {
            let file = tree.root.join(path);
            let is_small =
                fs::Stamp::of_file(&file).is_some_and(|stamp| stamp.size <= fs::MAX_READ_BYTES);
            if let Some(content) = is_small
                .then(|| std::fs::read(file).ok())
                .flatten()
                .filter(|content| Hash::of(content) == entry.hash)
            {
                self.put_quickly(&content)?;
            }
        }
        self.put_record(&tree.files)
    }

    /// What `path` held in a stored tree.
    pub fn content(&self, tree: &Tree, path: &Utf8Path) -> Option<Vec<u8>> {
        self.get(tree.files.get(path)?.hash).ok()
    }

    pub fn listing(&self, hash: Hash) -> io::Result<Tree> {
        let tree = Tree::new(&self.root, self.record(hash)?);
        super::confine::check_paths(tree.files.keys())?;
        Ok(tree)
    }
}
