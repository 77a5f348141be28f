//! Positions, edits, and the small ways in which text is tidied for people.

mod edit;
mod position;
mod saved;
mod secrets;
mod words;

pub use edit::{Edit, apply_edits};
pub use position::{Encoding, LineIndex};
pub use saved::SavedAs;
pub use secrets::Secrets;
pub use words::{
    boolean, clip, count, duration, excerpt, free_name, head, list, nearest, plain, sentence,
    shell_line, shell_word,
};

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

/// A regular expression that is compiled once. Each `\w` in it can take 100 KB or more, so a pattern
/// for ASCII names turns Unicode off with `(?-u)`.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*COMPILED
    }};
}
pub(crate) use regex;

/// The numbers of the lines of `new` that `old` did not have.
pub fn changed_lines(old: &str, new: &str) -> std::collections::BTreeSet<u32> {
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(10))
        .diff_lines(old, new);
    diff.iter_all_changes()
        .filter(|change| change.old_index().is_none())
        .filter_map(|change| Some(change.new_index()? as u32 + 1))
        .collect()
}

pub fn diff(path: &camino::Utf8Path, before: &str, after: &str) -> String {
    let mut config = similar::TextDiff::configure();
    let diff = config.timeout(std::time::Duration::from_secs(2)).diff_lines(before, after);
    diff.unified_diff()
        .context_radius(2)
        .header(&format!("a/{path}"), &format!("b/{path}"))
        .to_string()
}

/// Returns `None` for an empty text.
pub fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.to_owned()) }
}
