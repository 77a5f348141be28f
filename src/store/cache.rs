//! The cache of checkers' results.

use std::cell::RefCell;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::{Diagnostics, Hash};
use crate::sys::fs;

/// The latest result of each checker, outside the project. Losing it costs only time.
pub struct Cache {
    dir: Utf8PathBuf,
    pending: RefCell<Vec<(Utf8PathBuf, Vec<u8>)>>,
}

impl Cache {
    /// `cache_dir` is the project's own, from `Env::cache_dir`.
    pub fn open(cache_dir: &Utf8Path) -> Self {
        Self { dir: cache_dir.join("results"), pending: RefCell::default() }
    }

    fn file(&self, probe: &str) -> Utf8PathBuf {
        self.dir.join(Hash::of(probe).to_string())
    }

    /// `key` stands for everything that decides the result.
    pub fn get(&self, probe: &str, key: Hash) -> Option<Diagnostics> {
        let bytes = std::fs::read(self.file(probe)).ok()?;
        serde_json::from_slice(bytes.strip_prefix(&key.0)?).ok()
    }

    /// The file starts with the key, so that an outdated result need not be parsed.
    pub fn put(&self, probe: &str, key: Hash, found: &Diagnostics) {
        let mut bytes = key.0.to_vec();
        if serde_json::to_writer(&mut bytes, found).is_ok() {
            self.pending.borrow_mut().push((self.file(probe), bytes));
        }
    }

    /// Writes the results to the disk. Call this only once it is known that no file changed while
    /// they were measured.
    pub fn commit(self) {
        self.pending.take().iter().for_each(|(file, bytes)| _ = fs::write_derived(file, bytes));
    }
}
