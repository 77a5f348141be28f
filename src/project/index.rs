//! What each file held when it had a certain stamp. Losing this costs only time.

use std::collections::HashMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Context;
use crate::model::Hash;
use crate::sys::fs::{self, Stamp};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub stamp: Stamp,
    pub hash: Hash,
    pub is_generated: bool,
}

#[derive(Default)]
pub struct Index {
    files: HashMap<String, Known>,
    /// Where it is kept between processes.
    home: Option<Utf8PathBuf>,
}

impl Index {
    pub fn load(cx: &Context) -> Self {
        let home =
            cx.cache_dir().ok().map(|dir| dir.join(concat!("index-", env!("CARGO_PKG_VERSION"))));
        let files =
            home.as_ref().and_then(|file| postcard::from_bytes(&std::fs::read(file).ok()?).ok());
        Self { files: files.unwrap_or_default(), home }
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn get(&self, path: &str, stamp: Stamp) -> Option<Known> {
        self.files.get(path).copied().filter(|known| known.stamp == stamp)
    }

    pub fn replace(&mut self, files: HashMap<String, Known>) {
        if files != self.files
            && let Some(home) = &self.home
            && let Ok(bytes) = postcard::to_stdvec(&files)
        {
            _ = fs::write_atomic(home, &bytes);
        }
        self.files = files;
    }
}
