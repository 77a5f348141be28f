//! What each file held when it had a certain stamp. Losing this costs only time.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Context, is_generated};
use crate::model::Hash;
use crate::sys;
use crate::sys::fs::{self, FileKind, Stamp};

/// File systems round their times, so a file this young could be written again and keep its stamp.
const YOUNG_NANOSECONDS: i128 = 2_000_000_000;
/// Enough of a large file to tell whether it was generated.
const HEAD_BYTES: u64 = 4096;
/// Reading a few files again is quicker than writing the whole index.
const UNSAVED_PERCENT: usize = 2;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub stamp: Stamp,
    pub hash: Hash,
    pub is_generated: bool,
    /// Whether it is neither a link, a program nor a private file.
    pub is_plain: bool,
    /// Whether it was read so soon after it was written that its stamp cannot vouch for it.
    pub is_young: bool,
}

impl Known {
    /// `stamp` must have been taken first.
    pub fn read(file: &Utf8Path, stamp: Stamp) -> Self {
        let is_young = stamp.changed >= sys::now().as_nanosecond() - YOUNG_NANOSECONDS;
        let is_plain = FileKind::of(file) == Some(FileKind::Plain);
        let content =
            if stamp.size <= fs::MAX_READ_BYTES { std::fs::read(file).ok() } else { None };
        let hash = content.as_ref().map_or_else(|| Hash::of(stamp.to_bytes()), Hash::of);
        let head = content.unwrap_or_else(|| fs::read_head(file, HEAD_BYTES).unwrap_or_default());
        Self { stamp, hash, is_generated: is_generated(&head), is_plain, is_young }
    }
}

#[derive(Default)]
pub struct Index {
    files: HashMap<String, Known>,
    /// Where it is kept between processes.
    home: Option<Utf8PathBuf>,
    /// How many files have been read since it was last written there.
    unsaved: usize,
}

impl Index {
    pub fn load(cx: &Context) -> Self {
        let name = concat!("files-", env!("CARGO_PKG_VERSION"));
        let home = cx.cache_dir().ok().map(|dir| dir.join(name));
        let files =
            home.as_ref().and_then(|file| postcard::from_bytes(&std::fs::read(file).ok()?).ok());
        Self { files: files.unwrap_or_default(), home, unsaved: 0 }
    }

    pub fn get(&self, path: &str) -> Option<Known> {
        self.files.get(path).copied()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// What the file holds. It is read unless its stamp shows that it is as it was.
    pub fn refresh(&mut self, root: &Utf8Path, path: &str, stamp: Stamp) -> Known {
        if let Some(known) = self.get(path)
            && known.stamp == stamp
            && !known.is_young
        {
            return known;
        }
        let known = Known::read(&root.join(path), stamp);
        self.unsaved += usize::from(!known.is_young);
        self.files.insert(path.to_owned(), known);
        known
    }

    pub fn retain(&mut self, is_listed: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| is_listed(path));
    }

    pub fn save_if_due(&mut self) {
        if self.unsaved * 100 > self.files.len() * UNSAVED_PERCENT
            && let Some(home) = &self.home
            && let Ok(bytes) = postcard::to_stdvec(&self.files)
        {
            _ = fs::write_atomic(home, &bytes);
            self.unsaved = 0;
        }
    }
}
