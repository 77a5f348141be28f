//! Files whose presence shows that a project uses a tool.

use camino::Utf8Path;

use crate::sys::fs;

/// A marker is a file's name, or `NAME#TEXT` for a file that holds the text outside a comment.
pub fn has_marker(dir: &Utf8Path, marker: &str) -> bool {
    let Some((name, wanted)) = marker.split_once('#') else { return dir.join(marker).is_file() };
    let text = fs::read_text(&dir.join(name)).unwrap_or_default();
    text.lines().any(|line| line.contains(wanted) && !line.trim_start().starts_with('#'))
}
