//! Confines an agent with bubblewrap. It can read what its user can, and write only to its tree, its
//! client's own folders and a temporary folder.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::backend::Backend;
use crate::model::Error;
use crate::project::Context;
use crate::sys::{env, fs};
use crate::text;

const PROGRAM: &str = "bwrap";
/// Without its own session, a process could type into the terminal that moai-loop runs in.
const ISOLATION: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc \
    --cap-drop ALL --new-session --die-with-parent";
/// What the tree holds of the loop's state, and what git would run.
const READ_ONLY: [&str; 2] = [".moai", ".git"];

pub async fn check_available(cx: &Context) -> Result<(), Error> {
    let trial = cx.command(PROGRAM).args(ISOLATION.split(' ')).arg("true").run().await;
    let why = match trial {
        Ok(output) if output.success() => return Ok(()),
        Ok(output) => text::excerpt(&output.printed()),
        Err(error) => error.to_string(),
    };
    Err(Error::not_found(
        format!("--sandbox needs bubblewrap, which does not work here: {why}"),
        "On Linux, install bubblewrap and allow user namespaces. Elsewhere, use a container in \
         place of this flag",
    ))
}

/// The words that go ahead of the agent's command line. `scratch` is its temporary folder.
pub fn command_prefix(
    cx: &Context,
    backend: &Backend,
    scratch: &Utf8Path,
) -> io::Result<Vec<String>> {
    let mut words: Vec<String> =
        [PROGRAM].into_iter().chain(ISOLATION.split(' ')).map(String::from).collect();
    // A daemon's socket lies there, and a daemon runs whatever it is asked to.
    let caches = [cx.cache_dir()?, fs::private_dir("/tmp".into(), &cx.root)?];
    for dir in caches.iter().filter_map(|cache| cache.parent()) {
        words.extend(["--tmpfs".into(), dir.to_string()]);
    }
    let mut mount = |how: &str, path: &Utf8Path| {
        words.extend([how, path.as_str(), path.as_str()].map(String::from))
    };
    for folder in own_folders(cx, backend)? {
        mount("--bind-try", &folder);
    }
    mount("--bind", scratch);
    mount("--bind", &cx.root);
    for name in READ_ONLY {
        mount("--ro-bind-try", &cx.root.join(name));
    }
    for name in ["TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_CACHE_HOME"] {
        words.extend(["--setenv", name, scratch.as_str()].map(String::from));
    }
    words.extend(
        ["--setenv", env::SANDBOX, "true", "--chdir", cx.root.as_str(), "--"].map(String::from),
    );
    Ok(words)
}

/// An entry that ends with a slash is made if need be, since the client could not do so itself.
fn own_folders(cx: &Context, backend: &Backend) -> io::Result<Vec<Utf8PathBuf>> {
    let mut folders = Vec::new();
    for entry in &backend.own_folders {
        let folder = match entry.strip_prefix('$') {
            Some(variable) => cx.env.path(variable),
            None => cx.env.path("HOME").map(|home| home.join(entry)),
        };
        if let Some(folder) = folder.as_ref().filter(|_| entry.ends_with('/')) {
            fs_err::create_dir_all(folder)?;
        }
        folders.extend(folder);
    }
    Ok(folders)
}
