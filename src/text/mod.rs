//! Positions, edits, and the small ways in which text is tidied for people.

mod edit;
mod position;
mod words;

pub use edit::{Edit, apply_edits};
pub use position::{Encoding, LineIndex};
pub use words::{clip, count, excerpt, head, list, nearest, plain, sentence, shell_word};

use std::borrow::Cow;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

pub const BOM: &str = "\u{feff}";

/// A file as people save it: UTF-8, or whatever its byte order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Resolves `.` and `..` without looking at the disk.
pub fn normalize_path(path: &Utf8Path) -> Utf8PathBuf {
    let mut normal = Utf8PathBuf::new();
    for component in path.components() {
        match component {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*COMPILED
    }};
}
pub(crate) use regex;
