//! A cache of compiled modules outside the project. Below it, each lies at its source's own path.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::project::Context;
use crate::sys::fs::{self, Stamp};

/// A source that was written this shortly before its bytecode may have been written after Python
/// read it.
const MARGIN_NANOSECONDS: i128 = 1_000_000_000;

/// Returns the cache's folder, once nothing in it is stale. Python itself would trust bytecode whose
/// source has the same size and the same time in seconds.
pub fn cache(cx: &Context) -> io::Result<Utf8PathBuf> {
    let dir = cx.cache_dir()?.join("bytecode");
    discard_stale(&dir, "/".into())?;
    Ok(dir)
}

fn discard_stale(dir: &Utf8Path, source_dir: &Utf8Path) -> io::Result<()> {
    for entry in fs::children(dir) {
        let name = entry.file_name().unwrap_or_default();
        let Some(found) = Stamp::of_file(&entry) else {
            discard_stale(&entry, &source_dir.join(name))?;
            // This fails unless the folder has become empty.
            _ = std::fs::remove_dir(&entry);
            continue;
        };
        let module = name.split('.').next().unwrap_or_default();
        let source = Stamp::of(&source_dir.join(format!("{module}.py")));
        if source.is_none_or(|source| source.changed + MARGIN_NANOSECONDS >= found.modified) {
            fs::if_present(fs_err::remove_file(&entry))?;
        }
    }
    Ok(())
}
