//! The path by which hooks call moai-loop. It has to outlast an upgrade and a cleared cache.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::project::Context;
use crate::sys::{self, fs};
use crate::text::regex;

pub const NAME: &str = "moai-loop";

pub struct Program {
    pub path: Utf8PathBuf,
    /// This binary, if it has to be copied to `path` first.
    pub original: Option<Utf8PathBuf>,
}

impl Program {
    pub fn choose(cx: &Context) -> io::Result<Self> {
        let own = sys::own_path()?.canonicalize_utf8()?;
        // An installer keeps its link on PATH current, though each release may have its own folder.
        for link in which::which_in_all(NAME, cx.env.var("PATH"), &cx.root).into_iter().flatten() {
            let link = fs::utf8(link)?;
            if link.is_absolute() && !is_in_cache(&link) && link.canonicalize_utf8()? == own {
                return Ok(Self { path: link, original: None });
            }
        }
        if !is_in_cache(&own) {
            return Ok(Self { path: own, original: None });
        }
        Ok(Self { path: cx.env.data_dir()?.join("bin").join(NAME), original: Some(own) })
    }

    /// A hook that is running keeps the copy that it started from.
    pub fn put_in_place(&self) -> io::Result<()> {
        let Some(original) = &self.original else { return Ok(()) };
        fs::write_as(&self.path, fs::FileKind::Executable, &fs_err::read(original)?)
    }
}

/// Whether a client would find the program by its name. A launcher extends PATH only for this one call.
pub fn is_on_path(cx: &Context) -> bool {
    let mut found = which::which_in_all(NAME, cx.env.var("PATH"), &cx.root).into_iter().flatten();
    found.any(|path| {
        fs::utf8(path)
            .is_ok_and(|path| !is_in_cache(&path) && !path.ends_with("node_modules/.bin/moai-loop"))
    })
}

/// Whether the path is in a folder of uvx, `pipx run`, npx, pnpm or bunx, which may go at any time.
fn is_in_cache(path: &Utf8Path) -> bool {
    regex!(r"/(\.cache|Caches|archive-v\d+|_npx|\.pnpm|bunx-[^/]*)/").is_match(path.as_str())
}
