//! Whether this user has let moai-loop run a project's commands. Measuring runs its tests and its
//! scripts, so what merely opens a project must not measure it.

use camino::{Utf8Path, Utf8PathBuf};

use super::{main_root, place};
use crate::model::{Error, Hash};
use crate::sys::env::Env;
use crate::sys::{fs, git};

/// Another project that is later put at the same path has another file.
fn record(env: &Env, root: &Utf8Path) -> Option<Utf8PathBuf> {
    let name = Hash::of(format!("{root} {}", fs::identity(root)?));
    Some(env.data_dir().ok()?.join("trusted").join(name.to_string()))
}

/// Where that cannot be recorded, the project just stays untrusted.
pub fn grant(env: &Env, root: &Utf8Path) {
    if let Some(file) = record(env, root).filter(|file| !file.exists()) {
        _ = fs::write_atomic(&file, root.as_str().as_bytes());
    }
}

pub fn require(env: &Env, root: &Utf8Path) -> Result<(), Error> {
    let root = &main_root(root);
    let has_had_loop = ["loops", "archive"]
        .iter()
        .any(|name| !fs::children(&place::store_dir(root).join(name)).is_empty());
    let is_recorded = |root: &Utf8Path| record(env, root).is_some_and(|file| file.exists());
    let is_trusted_above = git::in_main_checkout(root).is_some_and(|main| is_recorded(&main));
    if has_had_loop || is_recorded(root) || is_trusted_above {
        return Ok(());
    }
    Err(Error::usage(
        format!(
            "measuring would run the commands of {root}, and you have not used moai-loop there yet"
        ),
        "If you trust the project, run `moai-loop check` in it once",
    ))
}
