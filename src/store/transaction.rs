//! The one way in which source files are written. The old contents and a journal reach the disk
//! first, so whatever was not kept is taken back: on drop, or by the next command after a kill.

use std::collections::BTreeSet;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Difference, Objects, Saved, confine, stored};
use crate::model::{Error, Hash};
use crate::sys::fs::{self, Attempt, FileKind, Lock};

const JOURNAL: &str = "pending-fix.json";
const LAST: &str = "last-fix.json";
const LOCK: &str = "fix.lock";

pub struct Transaction {
    root: Utf8PathBuf,
    journal_file: Utf8PathBuf,
    objects: Objects,
    pending: Journal,
    kept: Journal,
    _lock: Lock,
}

#[derive(Default)]
pub struct Journal {
    pub files: Vec<Rewrite>,
    pub replaced: Vec<Difference>,
}

#[derive(Clone)]
pub struct Rewrite {
    pub path: Utf8PathBuf,
    pub before: Hash,
    pub after: Hash,
}

impl Journal {
    /// A journal that names a file outside the project is not moai-loop's, and is passed over.
    fn read(file: &Utf8Path) -> Result<Self, Error> {
        let journal: Self = stored::read(file)?.intact().unwrap_or_default();
        if confine::check_paths(journal.paths()).is_err() {
            stored::set_aside(file, "damaged")?;
            return Ok(Self::default());
        }
        Ok(journal)
    }

    fn paths(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        let rewritten = self.files.iter().map(|file| &file.path);
        rewritten.chain(self.replaced.iter().map(|file| &file.path))
    }
}

impl Transaction {
    /// `None` while another process is fixing this project.
    pub fn begin(root: &Utf8Path) -> Result<Option<Self>, Error> {
        let dir = super::open(root)?;
        let Attempt::Taken(lock) = Lock::attempt(&dir.join(LOCK))? else { return Ok(None) };
        let journal_file = dir.join(JOURNAL);
        let pending = Journal::read(&journal_file)?;
        Ok(Some(Self {
            root: root.to_owned(),
            journal_file,
            objects: Objects::open(root)?,
            pending,
            kept: Journal::default(),
            _lock: lock,
        }))
    }

    /// Like `begin`, for a change that cannot be left out.
    pub fn require(root: &Utf8Path) -> Result<Self, Error> {
        Self::begin(root)?.ok_or_else(|| {
            Error::busy(
                "another moai-loop is changing this project's files",
                "Try again when it has ended",
            )
        })
    }

    /// Takes back what a killed process left unproven, and returns the files.
    pub fn recover(root: &Utf8Path) -> Result<Vec<Utf8PathBuf>, Error> {
        if !super::place::store_dir(root).join(JOURNAL).exists() {
            return Ok(Vec::new());
        }
        Self::begin(root)?.map_or(Ok(Vec::new()), |mut transaction| transaction.roll_back())
    }

    /// Replaces each file that still holds its old text, and returns those.
    pub fn write<'a>(
        &mut self,
        files: impl IntoIterator<Item = (&'a Utf8Path, &'a str, String)>,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let mut planned = Vec::new();
        for (path, before, after) in files {
            let before = self.objects.put_safely(before.as_bytes())?;
            let after = self.objects.put(after.as_bytes())?;
            planned.push(Rewrite { path: path.to_owned(), before, after });
        }
        self.pending.files.extend(planned.iter().cloned());
        stored::write(&self.journal_file, &self.pending)?;
        let mut written = Vec::new();
        for Rewrite { path, before, after } in planned {
            if self.swap(&path, before, after)? {
                written.push(path);
            }
        }
        self.pending.files.retain(|rewrite| written.contains(&rewrite.path));
        Ok(written)
    }

    /// Makes, replaces and removes files: all of them, or none.
    pub fn replace(&mut self, changes: &[Difference]) -> Result<(), Error> {
        let mut needed = Vec::new();
        for change @ Difference { path, before, after } in changes {
            after.iter().try_for_each(|saved| self.objects.get(saved.hash).map(drop))?;
            match self.on_disk(path)? {
                found if found == *before || is_renamed_in_case(change, found, changes) => {
                    needed.push(change.clone())
                }
                found if found == *after => {}
                _ => return Err(in_the_way(path)),
            }
        }
        self.pending.replaced = needed;
        // A file may have to make way for a folder of its name, or the other way round.
        self.pending.replaced.sort_by_key(|change| change.after.is_some());
        stored::write(&self.journal_file, &self.pending)?;
        for Difference { path, after, .. } in &self.pending.replaced {
            self.put(path, *after)?;
        }
        self.settle()
    }

    /// What is at `path`, once that is safely stored.
    pub fn on_disk(&self, path: &Utf8Path) -> io::Result<Option<Saved>> {
        let file = self.root.join(path);
        let save =
            |kind: FileKind| Ok(Saved { hash: self.objects.put_safely(&kind.read(&file)?)?, kind });
        if fs::is_behind_link(&self.root, path) {
            return Ok(None);
        }
        FileKind::of(&file).map(save).transpose()
    }

    fn put(&self, path: &Utf8Path, version: Option<Saved>) -> Result<(), Error> {
        let file = self.root.join(path);
        if fs::is_behind_link(&self.root, path) {
            return Err(in_the_way(path));
        }
        let Some(saved) = version else {
            fs_err::remove_file(&file)?;
            fs::remove_emptied_folders(&self.root, &file);
            return Ok(());
        };
        Ok(fs::write_as(&file, saved.kind, &self.objects.get(saved.hash)?)?)
    }

    /// Makes the changes permanent. `undo_last` takes back all that one transaction kept, together.
    pub fn keep(&mut self) -> Result<(), Error> {
        if !self.pending.files.is_empty() {
            self.kept.files.extend(self.pending.files.iter().cloned());
            stored::write(&self.journal_file.with_file_name(LAST), &self.kept)?;
        }
        self.settle()
    }

    /// Returns the files that were restored, and those that have been edited since.
    pub fn undo_last(&mut self) -> Result<(BTreeSet<Utf8PathBuf>, BTreeSet<Utf8PathBuf>), Error> {
        self.roll_back()?;
        let file = self.journal_file.with_file_name(LAST);
        self.pending = Journal::read(&file)?;
        let all: BTreeSet<Utf8PathBuf> =
            self.pending.files.iter().map(|rewrite| rewrite.path.clone()).collect();
        let mut left = self.pending.files.clone();
        let restored = BTreeSet::from_iter(self.roll_back()?);
        // Keep the old content of a file that was edited since. If that edit is reverted, the fix
        // can still be undone.
        left.retain(|rewrite| !restored.contains(&rewrite.path));
        stored::write(&file, &Journal { files: left, ..Journal::default() })?;
        Ok((restored.clone(), &all - &restored))
    }

    fn settle(&mut self) -> Result<(), Error> {
        fs::if_present(fs_err::remove_file(&self.journal_file))?;
        self.pending = Journal::default();
        Ok(())
    }

    /// A file that someone has edited since is left as they have it.
    pub fn roll_back(&mut self) -> Result<Vec<Utf8PathBuf>, Error> {
        let mut restored = Vec::new();
        for Rewrite { path, before, after } in self.pending.files.iter().rev() {
            if self.swap(path, *after, *before)? {
                restored.push(path.clone());
            }
        }
        for Difference { path, before, after } in self.pending.replaced.iter().rev() {
            if self.on_disk(path)? == *after && self.put(path, *before).is_ok() {
                restored.push(path.clone());
            }
        }
        let paths = self.pending.paths();
        let dirs: BTreeSet<_> = paths.map(|path| self.root.join(path).with_file_name("")).collect();
        dirs.iter().for_each(|dir| fs::sweep_drafts(dir));
        self.settle()?;
        Ok(restored)
    }

    /// Writes through a link, but never outside the root or to a file marked read-only.
    fn swap(&self, path: &Utf8Path, from: Hash, to: Hash) -> io::Result<bool> {
        let Some(file) = self
            .root
            .join(path)
            .canonicalize_utf8()
            .ok()
            .filter(|file| file.starts_with(&self.root))
        else {
            return Ok(false);
        };
        let is_unchanged =
            Hash::of(fs_err::read(&file)?) == from && !file.metadata()?.permissions().readonly();
        if is_unchanged {
            fs::write_atomic(&file, &self.objects.get(to)?)?;
        }
        Ok(is_unchanged)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // On failure the journal stays, and the next command tries again.
        _ = self.roll_back();
    }
}

/// Where names ignore case, as on macOS, a file that is about to be removed is also found under
/// the name that takes its place.
fn is_renamed_in_case(made: &Difference, found: Option<Saved>, changes: &[Difference]) -> bool {
    let name = made.path.as_str().to_lowercase();
    let is_old_name = |removed: &Difference| {
        removed.after.is_none()
            && removed.before == found
            && removed.path.as_str().to_lowercase() == name
    };
    made.before.is_none() && changes.iter().any(is_old_name)
}

fn in_the_way(path: &Utf8Path) -> Error {
    Error::busy(
        format!("{path} has just changed, or is ignored by git, so no file was replaced"),
        "Move it away, and try again",
    )
}
