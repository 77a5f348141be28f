//! File contents and records, stored by their hash.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::backup::ObjectBackup;
use super::stored::Stored;
use crate::model::{Hash, Tree};
use crate::sys::fs;

/// Contents by their hash: the one store behind undo and a loop's listings.
#[derive(Clone)]
pub struct Objects {
    root: Utf8PathBuf,
    dir: Utf8PathBuf,
    backup: Option<ObjectBackup>,
}

impl Objects {
    pub fn open(root: &Utf8Path) -> io::Result<Self> {
        let main = super::main_root(root);
        let store = super::open(&main)?;
        let backup = ObjectBackup::of(&main, &store);
        Ok(Self { root: root.to_owned(), dir: store.join("objects"), backup })
    }

    /// In a folder of the caller's, for a command that leaves no trace in the project.
    pub fn outside(root: &Utf8Path, dir: &Utf8Path) -> Self {
        Self { root: root.to_owned(), dir: dir.to_owned(), backup: None }
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    fn back_up(&self, hash: Hash) {
        if let Some(backup) = &self.backup {
            backup.add(&self.path(hash));
        }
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
        self.back_up(hash);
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
        self.back_up(hash);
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

    /// What `path` held in a stored tree.
    pub fn content(&self, tree: &Tree, path: &Utf8Path) -> Option<Vec<u8>> {
        self.get(tree.files.get(path)?.hash).ok()
    }
}
