//! A Cargo workspace, and the builds in it that cargo would wrongly take for fresh.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::{CargoWorkspace, Hash, Package, Toolchain, Tree};
use crate::sys::env;
use crate::sys::fs::{self, Stamp};
use crate::sys::process::Command;

/// How far below the build folder a profile's folder may be: llvm-cov-target/TRIPLE/debug.
const PROFILE_DEPTH: usize = 3;

/// A manifest that cargo cannot read leaves `cargo` empty; the checker and the runner report it.
pub async fn toolchain(tree: &Tree, package: &Package) -> Toolchain {
    // The user's settings must not change the text that is read.
    let plain = [
        ("CARGO_TERM_COLOR", "never"),
        ("CARGO_TERM_QUIET", "false"),
        ("CARGO_TERM_VERBOSE", "false"),
    ];
    let mut vars: BTreeMap<String, String> =
        plain.map(|(name, value)| (name.into(), value.into())).into();
    let metadata = Command::new(&env::current(), "cargo", &tree.root.join(&package.dir));
    let output = metadata.args(["metadata", "--no-deps", "--format-version", "1"]).run().await;
    let mut cargo: Option<CargoWorkspace> =
        output.ok().and_then(|output| serde_json::from_str(&output.stdout).ok());
    if let Some(workspace) = &mut cargo {
        let own = |dir: &Utf8Path| unshared(dir, &workspace.workspace_root);
        let target = own(&workspace.target_directory);
        let build = own(workspace.build_dir());
        if target != workspace.target_directory || build != workspace.build_dir() {
            vars.insert("CARGO_TARGET_DIR".into(), target.to_string());
            vars.insert("CARGO_BUILD_BUILD_DIR".into(), build.to_string());
        }
        workspace.target_directory = target;
        workspace.build_directory = Some(build);
    }
    Toolchain { vars, cargo, ..Toolchain::default() }
}

/// Two copies of a crate that share a folder take each other's builds for their own.
fn unshared(dir: &Utf8Path, workspace: &Utf8Path) -> Utf8PathBuf {
    if dir.starts_with(workspace) {
        return dir.to_owned();
    }
    dir.join("moai-loop").join(Hash::of(workspace.as_str()).to_string())
}

/// Cargo believes modification times, so it misses a file that was replaced by an older one. The
/// system's own change time tells: such a file claims to be older than a build, and is newer.
pub fn forget_stale_builds(tree: &Tree, workspace: &CargoWorkspace) {
    let mut backdated: BTreeMap<&str, Vec<Stamp>> = BTreeMap::new();
    let mut seen = std::collections::HashSet::new();
    // Folders too: renaming one changes no time of the files in it.
    for path in
        tree.files.keys().flat_map(|path| path.ancestors()).filter(|path| seen.insert(*path))
    {
        let path = tree.root.join(path);
        if let Some(member) = workspace.member_of(&path)
            && let Some(times) = Stamp::of(&path).filter(|times| times.modified < times.changed)
        {
            backdated.entry(&member.name).or_default().push(times);
        }
    }
    if backdated.is_empty() {
        return;
    }
    for unit in fingerprints(workspace.build_dir(), PROFILE_DEPTH) {
        let name = unit.file_name().and_then(|name| name.rsplit_once('-'));
        if let Some(files) = name.and_then(|(name, _)| backdated.get(name))
            && let Some(Stamp { modified: built, .. }) = Stamp::of(&unit.join("invoked.timestamp"))
            && files.iter().any(|file| file.modified <= built && built < file.changed)
        {
            _ = std::fs::remove_dir_all(&unit);
        }
    }
}

fn fingerprints(dir: &Utf8Path, depth: usize) -> Vec<Utf8PathBuf> {
    match dir.join(".fingerprint") {
        own if own.is_dir() => fs::children(&own),
        _ if depth == 0 => Vec::new(),
        _ => fs::children(dir).iter().flat_map(|child| fingerprints(child, depth - 1)).collect(),
    }
}
